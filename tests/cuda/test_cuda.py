"""The cuda back end against the host's own."""

import copy

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecNormalize

import swarmsim as ss
from swarmsim.experiments.workers import visible_gpus
from tests.cuda.conftest import REAL
from tests.helpers import TASKS, random_actions, slow_for

HOST = "cpu" if REAL else "python"
BRIEF = {"task.horizon": 3, "task.hold": 1}


def small(task):
    """The stand-in runs Python, so it gets few agents."""
    populations = ss.TaskConfig.load(task).populations.items()
    fewer = {f"populations.{name}.count": min(each.count, 4) for name, each in populations}
    return BRIEF | ({} if REAL else fewer)


def assert_alike(ours, theirs):
    if isinstance(theirs, dict):
        ours, theirs = [ours[name] for name in theirs], list(theirs.values())
    if isinstance(theirs, tuple | list):
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair)
    else:
        np.testing.assert_allclose(ours.cpu().numpy(), theirs, atol=1e-5)


@pytest.mark.parametrize("task", slow_for(TASKS, "Cluttered", "Maze"))
def test_steps_and_restarts_agree_with_the_host(task):
    options = {"overrides": small(task), "per_herder": True}
    ours, theirs = (
        gym.make_vec(f"swarmsim/{task}", 2, backend=x, **options) for x in ("cuda", HOST)
    )
    assert_alike(ours.reset(seed=3), theirs.reset(seed=3))
    for actions in random_actions(theirs.action_space, 6):
        assert_alike(ours.step(torch.as_tensor(actions)), theirs.step(actions))
    assert_alike(ours.state(), theirs.state())


def test_a_world_with_no_room_is_laid_out_again_as_on_the_host():
    rock = {"type": "Circle", "radius": 3, "center": {"type": "Disc", "radius": 6}}
    crowded = {"environment.obstacles": [rock, rock], "task.horizon": 1, "task.hold": 1}
    ours, theirs = (ss.SwarmVectorEnv("Drive-v0", 4, crowded, backend=x) for x in ("cuda", HOST))
    ours.reset(seed=0), theirs.reset(seed=0)
    for actions in random_actions(theirs.action_space, 4):
        assert_alike(ours.step(actions), theirs.step(actions))


def test_restarts_in_the_same_step_keep_the_last_observations():
    options = {"overrides": BRIEF, "autoreset_mode": "SameStep"}
    ours, theirs = (ss.SwarmVectorEnv("Gather-v0", 2, backend=x, **options) for x in ("cuda", HOST))
    ours.reset(seed=0), theirs.reset(seed=0)
    for actions in random_actions(theirs.action_space, 6):
        (*mine, infos), (*expected, known) = ours.step(actions), theirs.step(actions)
        assert_alike(mine, expected)
        assert_alike(infos["fraction_captured"], known["fraction_captured"])
    assert_alike(infos["final_obs"], np.stack(known["final_obs"]))


def test_a_rollout_copies_nothing_and_the_host_can_step_in_between(copies):
    ours, theirs = (ss.SwarmVectorEnv("Gather-v0", 2, backend=x) for x in ("cuda", HOST))
    ours.reset(seed=0), theirs.reset(seed=0)
    still = np.zeros((2, 4))
    ours.step(still), theirs.step(still)
    before = len(copies)
    for _ in range(5):
        ours.step(still), theirs.step(still)
    assert len(copies) == before
    snapshot, twin = ours.snapshot(), copy.deepcopy(ours)
    for env in ours, theirs:
        env.simulator.targets.x[...] += 1
    assert_alike(ours.step(still), theirs.step(still))
    assert_alike(ours.step(ours.expert("lama")), theirs.step(theirs.expert("lama")))
    assert_alike(ours.restore(snapshot), theirs.restore(snapshot))
    assert_alike(twin.step(still), theirs.step(still))


def test_a_large_world_takes_cell_lists_and_no_thread_goes_through_it_all():
    def swarm(backend):
        agents = ss.BrownianMotion(count=150, start=ss.Disc(radius=20))
        repulsion = ss.HarmonicRepulsion(agents, agents, strength=3, range=2.5)
        simulator = ss.Simulator([agents], [repulsion], backend=backend)
        simulator.reset(0)
        simulator.advance(3)
        return simulator

    ours = swarm("cuda")
    np.testing.assert_allclose(ours.populations[0].x, swarm(HOST).populations[0].x, atol=1e-9)
    calls = ours._schedule.stages
    assert any(call.on_cuda for call in calls)
    assert all(call.kernel.loops.parallel for call in calls if 150 in call.counts)


@pytest.mark.parametrize("policy", ["lama", "pretrained"])
def test_scores_agree_with_the_hosts_in_any_batch(policy):
    near = {"populations.targets.start.radius": 6, "task.horizon": 20, "task.hold": 2}
    rows = [
        ss.evaluate(policy, "Drive-v0", 3, overrides=near, backend=name, batch_size=size).episodes
        for name, size in (("cuda", 2), ("cuda", 3), (HOST, 3))
    ]
    assert rows[0] == rows[1] == [pytest.approx(row, rel=1e-4) for row in rows[2]]


@pytest.mark.skipif(REAL, reason="a GPU draws other actions from the same seed")
@pytest.mark.parametrize("action", ["Velocity", "DiscreteVelocity"])
def test_a_rollout_and_an_update_equal_those_of_sb3(action):
    def learned(algorithm, backend):
        overrides = BRIEF | {"action.type": action}
        env = ss.make_vec_env("Gather-v0", 2, per_herder=True, overrides=overrides, backend=backend)
        env = VecNormalize(env, norm_obs=False)
        settings = {"n_steps": 8, "batch_size": 16, "n_epochs": 2, "device": "cpu"}
        return algorithm("MlpPolicy", env, seed=1, **settings).learn(64)

    ours, theirs = learned(ss.PPO, "cuda"), learned(sb3.PPO, HOST)
    for mine, other in zip(ours.policy.parameters(), theirs.policy.parameters(), strict=True):
        torch.testing.assert_close(mine, other, atol=2e-5, rtol=0)
    assert ours.env.ret_rms.var == pytest.approx(theirs.env.ret_rms.var, rel=1e-5)
    assert ours.ep_info_buffer[-1]["r"] == pytest.approx(theirs.ep_info_buffer[-1]["r"], rel=1e-4)


def test_a_callback_reads_the_present_state():
    class Watch(BaseCallback):
        def _on_step(self):
            steps.append(self.training_env.simulator.steps[0])
            return True

    steps, env = [], ss.make_vec_env("Drive-v0", 2, backend="cuda")
    device = env.batch.state.backend.gpu.device
    ss.PPO("MlpPolicy", env, n_steps=4, batch_size=8, device=device).learn(8, Watch())
    assert steps == [1, 2, 3, 4]


def test_a_policy_that_is_trained_there_resumes_and_runs_on_the_host():
    recipe = {"slots": 2, "layers": [4], "PPO": {"n_steps": 4}, "validation": {"episodes": 1}}
    options = {"overrides": BRIEF | {"training": recipe}, "backend": "cuda"}
    first = ss.train("Drive-v0", "run", steps=8, **options)
    ss.train("Drive-v0", "run", steps=16, resume=True, **options)
    last = ss.Network.load("run/final.npz")
    assert last.about["steps"] == 16 and (last.layers[0].weight != first.layers[0].weight).any()
    assert (
        ss.evaluate(last, "Drive-v0", 1, overrides=BRIEF, backend=HOST).episodes[0]["length"] == 3
    )


def test_a_bad_action_and_a_divergence_are_raised_soon():
    envs = ss.SwarmVectorEnv("Drive-v0", 2, backend="cuda")
    envs.reset(seed=0)
    with pytest.raises(ss.ActionError, match=r"shape \(2, 2\)"):
        envs.step(torch.zeros(3, 2))
    envs.step(torch.full((2, 2), torch.nan))
    with pytest.raises(ss.ActionError, match="NaN"):
        envs.reset(seed=0)
    envs.simulator.targets.x[1] = np.inf
    with pytest.raises(ss.DivergenceError) as caught:
        for _ in range(33):
            envs.step(torch.zeros(2, 2))
    assert caught.value.worlds == [1]


class InNumpy(ss.Reward):
    def compute(self, view):
        return np.zeros(len(view.targets))


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: ss.SwarmVectorEnv("Drive-v0", 2, {"reward": InNumpy()}), "InNumpy.*NumPy"),
        (lambda: ss.SwarmVectorEnv("Drive-v0", 2, {"logger": {"type": "MetricsLogger"}}), "logger"),
        (lambda: ss.evaluate(lambda x: x[:2], "Drive-v0", 1), "<lambda>.*Python"),
        (lambda: ss.evaluate("mppi", "Drive-v0", 1), "(?i)mppi"),
    ],
)
def test_what_would_run_on_the_host_is_refused(attempt, cause):
    with ss.using_backend("cuda"), pytest.raises(ss.SwarmSimError, match=cause):
        attempt()


@pytest.mark.skipif(REAL, reason="it needs the stand-in's small memory and two devices")
def test_a_batch_must_fit_and_workers_share_out_the_visible_gpus(monkeypatch):
    with pytest.raises(ss.ConfigError, match="the GPU has 1 GB"):
        ss.SwarmVectorEnv("Crowd-v0", 100_000, backend="cuda")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert visible_gpus() == ["0", "1"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,2")
    assert visible_gpus() == ["5", "2"]


def test_with_no_gpu_nothing_falls_back(no_gpu, cli):
    for command in "evaluate Drive-v0 --policy lama", "train Drive-v0 --out run":
        status, _, errors = cli(*command.split(), "--backend", "cuda")
        assert status == 2 and "cuda needs" in errors
