"""The TorchRL env and the BenchMARL task, by those libraries' own checks and against our envs."""

from pathlib import Path

import numpy as np
import pytest

import swarmsim as ss
from swarmsim.state.seeds import training_seeds
from tests.envs.test_events import ABSENT, CHANGES

ROBOTS = {"populations.herders": {"type": "Unicycles", "count": 2, "max_speed": 5}}

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:No episode terminated")]


SHORT = {"task.horizon": 5}
DISCRETE = {"action.type": "DiscreteVelocity"}
GAME = SHORT | {
    "task.learners": ["herders", "targets"],
    "populations.targets": {"type": "SimpleIntegrators", "count": 3, "max_speed": 2},
    "events.lame": {"type": "Freeze", "who": "targets", "at": 0.1},
}


@pytest.fixture
def make():
    """The import takes seconds, which the quick tests are spared."""
    pytest.importorskip("benchmarl")
    from swarmsim.envs.torchrl import SwarmTorchRLEnv

    return SwarmTorchRLEnv


@pytest.mark.parametrize(
    "overrides",
    [SHORT, SHORT | DISCRETE, CHANGES, GAME],
    ids=["plain", "discrete", "events", "game"],
)
@pytest.mark.parametrize("worlds", [1, 3])
def test_it_passes_torchrls_checks(make, overrides, worlds):
    from torchrl.envs.utils import check_env_specs, check_marl_grouping

    env = make("Gather-v0", worlds, overrides, backend="python")
    check_env_specs(env, seed=0, break_when_any_done="both")
    check_marl_grouping(env.group_map, [name for each in env.group_map.values() for name in each])


def test_its_episodes_are_those_of_the_vector_env(make):
    """Some are won at once, so the worlds restart at different times."""
    uneven = SHORT | {"task.hold": 2, "populations.targets": {"count": 1, "start": {"radius": 7}}}
    env = make("Gather-v0", 4, uneven, seed=3, backend="python")
    rollout = env.rollout(12, break_when_any_done=False)
    assert len(rollout["next", "done"].sum(dim=1).unique()) > 1

    options = {"autoreset_mode": "SameStep", "per_herder": True, "backend": "python"}
    envs = ss.SwarmVectorEnv("Gather-v0", 4, uneven, **options)
    observations, _ = envs.reset(seed=training_seeds(3, 4).tolist())
    for step in rollout.unbind(1):
        np.testing.assert_array_equal(step["herders", "observation"].flatten(0, 1), observations)
        np.testing.assert_array_equal(step["state"], envs.state())
        actions = step["herders", "action"].flatten(0, 1).numpy()
        observations, rewards, terminated, truncated, _ = envs.step(actions)
        np.testing.assert_allclose(step["next", "herders", "reward"].ravel(), rewards, rtol=1e-6)
        assert step["next", "terminated"].ravel().tolist() == terminated[::2].tolist()
        assert step["next", "truncated"].ravel().tolist() == truncated[::2].tolist()


def test_a_herder_that_freezes_is_masked_and_terminated_while_its_world_goes_on(make):
    (rollout,) = make("Gather-v0", 1, CHANGES, backend="python").rollout(9)
    assert (~rollout["herders", "mask"]).tolist() == ABSENT.tolist()
    assert rollout["next", "herders", "terminated"][:, 0, 0].tolist() == [0, 1, 1, 1, 1]
    assert not rollout["next", "herders", "reward"][ABSENT].any()


def test_a_world_that_is_done_waits_for_the_others(make):
    uneven = SHORT | {"task.hold": 2, "populations.targets": {"count": 1, "start": {"radius": 7}}}
    env = make("Gather-v0", 4, uneven, seed=3, backend="python")
    rollout = env.rollout(9, break_when_any_done=False, break_when_all_done=True)
    lengths = (rollout["next", "done"][..., 0].int().argmax(dim=1) + 1).tolist()
    assert min(lengths) < 5 == max(lengths) and env.simulator.steps.tolist() == lengths


def test_a_world_that_has_waited_acts_in_the_frame_that_it_was_shown(make):
    import torch

    def after_a_step(waits):
        env = make("Gather-v0", 1, {"observation.frame": "body"} | ROBOTS, seed=0, backend="python")
        start = env.reset()
        start["herders", "action"] = torch.ones(1, 2, 2)
        if waits:
            env._step(start.clone().set("_step", torch.tensor([False])))
        env.step(start)
        return env.simulator.herders.x

    np.testing.assert_array_equal(after_a_step(waits=True), after_a_step(waits=False))


def test_two_groups_get_what_their_pettingzoo_agents_do(make):
    env = make("Gather-v0", 1, GAME, seed=3, backend="python")
    theirs = ss.parallel_env("Gather-v0", GAME, backend="python")
    theirs.reset(seed=int(training_seeds(3, 1)[0]))
    places = {x: (group, n) for group, names in env.group_map.items() for n, x in enumerate(names)}
    assert list(places) == theirs.possible_agents
    for step in env.rollout(5)[0].unbind(0):
        actions = {x: step[places[x][0], "action"][places[x][1]].numpy() for x in theirs.agents}
        observations, rewards, *_ = theirs.step(actions)
        for agent, (group, n) in ((x, places[x]) for x in actions):
            np.testing.assert_array_equal(
                step["next", group, "observation"][n], observations[agent]
            )
            assert step["next", group, "reward"][n].item() == pytest.approx(rewards[agent])
    assert len(actions) == 4


def experiment(task, algorithm, **changes):
    from benchmarl.experiment import Experiment, ExperimentConfig
    from benchmarl.models import MlpConfig

    config, model = ExperimentConfig.get_from_yaml(), MlpConfig.get_from_yaml()
    model.num_cells = [32]
    vars(config).update({"loggers": ["csv"], "save_folder": ".", "render": False} | changes)
    return Experiment(task, algorithm.get_from_yaml(), model, seed=0, config=config)


def test_benchmarls_mappo_learns_and_our_evaluator_scores_it(make):
    from benchmarl.algorithms import MappoConfig

    from swarmsim.envs.benchmarl import SwarmTask

    copying = {"type": "ImitationCost", "weight": 1, "radius": 100}  # which is quick to learn from
    task = SwarmTask("Gather-v0", {"reward": copying, "task.horizon": 200})
    run = experiment(
        task,
        MappoConfig,
        max_n_frames=40_000,
        lr=3e-3,
        gamma=0.1,
        on_policy_n_envs_per_worker=128,
        on_policy_collected_frames_per_batch=128 * 25,
        on_policy_minibatch_size=800,
        on_policy_n_minibatch_iters=4,
        evaluation=False,
    )

    def captured():
        summary = ss.evaluate(task.policy(run), "Gather-v0", episodes=64).summary
        return summary["fraction_captured"]["value"]

    before = captured()
    run.run()
    assert captured() > before + 0.3 and list(Path().rglob("*success_rate.csv"))


def test_benchmarl_trains_two_groups_that_can_then_be_scored_against_each_other(make):
    from benchmarl.algorithms import MappoConfig

    from swarmsim.envs.benchmarl import SwarmTask

    with pytest.raises(ss.ConfigError, match=r"targets may be absent.*ignore_mask"):
        SwarmTask("Gather-v0", GAME, backend="python")
    task = SwarmTask("Gather-v0", GAME, backend="python", ignore_mask=True)
    sizes = {"n_envs_per_worker": 2, "collected_frames_per_batch": 10, "n_minibatch_iters": 1}
    sizes = {f"on_policy_{name}": size for name, size in sizes.items()}
    run = experiment(task, MappoConfig, max_n_frames=10, evaluation=False, **sizes)
    run.run()
    match = GAME | {"task.learners": "herders", "teams.targets.policy": task.policy(run, "targets")}
    scores = ss.evaluate(task.policy(run), "Gather-v0", 2, overrides=match, backend="python")
    assert scores.summary["path_length"]["value"] > 0


def test_benchmarl_evaluates_films_and_resumes_a_discrete_task_with_events(make):
    from benchmarl.algorithms import QmixConfig
    from benchmarl.experiment import Experiment

    from swarmsim.envs.benchmarl import SwarmTask

    small = CHANGES | {"renderer.size": 64}
    with pytest.raises(ValueError, match="not compatible"):
        experiment(SwarmTask("Gather-v0", small, ignore_mask=True), QmixConfig)
    run = experiment(
        SwarmTask("Gather-v0", small | DISCRETE, backend="python", ignore_mask=True),
        QmixConfig,
        max_n_frames=20,
        off_policy_n_envs_per_worker=2,
        off_policy_collected_frames_per_batch=10,
        off_policy_n_optimizer_steps=2,
        off_policy_memory_size=100,
        evaluation_interval=20,
        evaluation_episodes=2,
        render=True,
        loggers=[],
        checkpoint_at_end=True,
    )
    run.run()
    assert "herders_return" in next(Path().rglob("qmix*.json")).read_text()
    (checkpoint,) = Path().resolve().rglob("checkpoint_20.pt")
    assert Experiment.reload_from_file(str(checkpoint)).task == run.task
