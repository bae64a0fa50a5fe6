import numpy as np
import pytest

import swarmsim as ss
from tests.helpers import write


def staged(herders, targets, **overrides):
    """A Gather env with no noise, and agents where they are told to be."""
    settings = {"populations.targets.sigma": 0}
    for name, x in ("herders", herders), ("targets", targets):
        settings[f"populations.{name}"] = {
            "count": len(x),
            "start": {"type": "Explicit", "positions": x},
        }
    env = ss.SwarmEnv(
        "Gather-v0",
        settings | {k.replace("__", "."): v for k, v in overrides.items()},
        backend="python",
    )
    return env, env.reset(seed=0)[0]


@pytest.mark.parametrize(
    ("task", "success", "gathering", "settling"),
    [("Drive-v0", 1, 176, 200), ("Gather-v0", 0.94, 612, 900)],
)
def test_lama_agrees_with_an_independent_implementation(task, success, gathering, settling):
    summary = ss.evaluate("lama", task, 4000).summary
    assert summary["success_rate"]["value"] == pytest.approx(success, abs=0.015)
    assert summary["gathering_steps"]["value"] == pytest.approx(gathering, rel=0.04)
    assert summary["settling_steps"]["value"] == pytest.approx(settling, rel=0.04)


@pytest.mark.parametrize("policy", ["lama", "pretrained"])
def test_shifting_goal_and_starts_together_changes_no_score(policy):
    keys = (
        "environment.goal_position",
        "populations.targets.start.center",
        "populations.herders.start.center",
    )
    here, there = (
        ss.evaluate(policy, "Drive-v0", 30, overrides=dict.fromkeys(keys, at))
        for at in ([0, 0], [300, -70])
    )
    for a, b in zip(here.episodes, there.episodes, strict=True):
        assert a == pytest.approx(b, rel=1e-4)


def test_a_hold_must_be_unbroken_and_the_horizon_truncates():
    env, _ = staged([[20, 0]], [[1, 0]], task__hold=3, task__horizon=6)
    endings = []
    for x in 1, 1, 9, 1, 1, 1:
        env.simulator.targets.x[0, 0] = x
        endings.append(env.step([0, 0])[2:4])
    assert endings == [(False, False)] * 5 + [(True, False)]
    env, _ = staged([[20, 0]], [[9, 0]], task__horizon=2)
    assert [env.step([0, 0])[2:4] for _ in range(2)] == [(False, False), (False, True)]


def test_going_on_after_success_never_earns_more():
    envs = ss.SwarmVectorEnv(
        "Gather-v0", 200, {"populations.targets.start.radius": 2, "task.hold": 10**6}
    )
    envs.reset(seed=0)
    earned = np.cumsum([envs.step(envs.action_space.sample())[1] for _ in range(400)], axis=0)
    assert earned.max() <= 1e-12 and earned.min() < -1


def test_egocentric_values_and_frame_worked_by_hand():
    env, observation = staged([[0, 10]], [[-2.5, 10]])
    beyond = np.hypot(2.5, 10) - 5
    np.testing.assert_allclose(
        observation, [5 / 7.5, 5 / 20, 0, 1, 0.5, beyond / (beyond + 2.5)], atol=1e-5
    )
    env.step([1, 0])
    np.testing.assert_allclose(env.simulator.herders.x, [[0, 10.4]], atol=1e-12)
    env, _ = staged([[0, 10]], [[-9, 10]], observation={"type": "Positions"})
    env.step([7, 0])  # clipped to 1
    np.testing.assert_allclose(env.simulator.herders.x, [[0.4, 10]])


def test_egocentric_herd_velocity_and_obstacle_blocks_worked_by_hand():
    """The herder's first axis is +y, and its second −x."""
    blocks = {"claimed": 1, "nearest": 0, "herd": True, "goal_velocity": True, "speed": 2}
    env, _ = staged(
        [[0, 10]],
        [[-3, 10], [-5, 10]],
        observation=blocks,
        environment__goal_velocity=[0, -6],
        environment__obstacles=[
            {"type": "Rectangle", "center": [0, 16], "size": [8, 2], "angle": 0}
        ],
        populations__targets__type="DampedDoubleIntegrators",
    )
    env.simulator.targets.x[0, 2:] = 2, 0  # the more urgent
    herd, velocities, obstacle = np.split(env.observe()[6:], [4, 8])
    beyond = (np.hypot(3, 10) + np.hypot(5, 10)) / 2 - 5
    np.testing.assert_allclose(herd, [0, 1, 15 / 19, beyond / (beyond + 15)], atol=1e-5)
    np.testing.assert_allclose(velocities, [0, -2 / 4, -6 / 8, 0], atol=1e-5)
    np.testing.assert_allclose(obstacle, [1, 0, 2.5 / 7.5, 1, 0, 15 / 21, -1, 0], atol=1e-5)


@pytest.mark.parametrize(
    ("term", "x", "expected"),
    [
        # The herder moves to 11.6, and the near target from 10 to 9.925. The far one stays at 20.
        ({"progress": 2}, [10, 20], 2 * 0.075),
        ({"progress": 2, "focus": 2}, [10, 20], 2 * 0.075 * (10 / 20) ** 2),
        ({"progress": 2, "core": 1.99}, [10, 20], 2 * 0.05),
        ({"progress": 2, "reach": 1.9}, [10, 20], 0),
        ({"approach": 3}, [10, 20], -3 * (21.25 - 11.6)),
        ({"approach": 3, "distance_weight": 2}, [10, 20], -3 * (11.6 - 11.175)),
        ({"together": 4}, [10, 20], 0),
        ({"together": 4}, [1, 2], 4),
        # It moves at -8, where lama asks for 5 × (11.25 - 12), or for full speed outward.
        ({"imitation": 1, "imitation_radius": 3}, [1, 10], -((8 - 3.75) ** 2) / 64),
        ({"imitation": 1, "imitation_radius": 5}, [10, 20], -(16**2) / 64),
        ({"imitation": 1, "imitation_radius": 3}, [10, 20], 0),
    ],
)
def test_each_term_of_the_shaping_worked_by_hand(term, x, expected):
    nothing = {"type": "HerderReward", "progress": 0, "approach": 0, "together": 0}
    env, _ = staged([[12, 0]], [[each, 0] for each in x], reward=nothing | term)
    assert env.step([-1, 0])[1] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("herder", "target", "there", "home"),
    [
        ((20, 0), (20, 15), (0, 15), (-20, -15)),
        ((20, 0), (16, 2), (-4, 2), (12.5 - 16, 7 - 2)),
        ((20, 0), (6, -1), (12.5 - 20, -7), (-6, 1)),
    ],
)
@pytest.mark.usefixtures("either_backend")
def test_the_ways_lead_past_an_obstacles_nearer_corner(herder, target, there, home):
    """With the clearance, the wall's corners are at (10 ± 2.5, ±7)."""
    wall = {"type": "Rectangle", "size": [10, 1], "center": [10, 0], "angle": 90}
    overrides = {"environment.obstacles": [wall], "observation": {"ways": True, "clearance": 2}}
    for name, position in ("herders", herder), ("targets", target):
        overrides[f"populations.{name}.start"] = {"type": "Explicit", "positions": [position]}
    ways = ss.SwarmEnv("Drive-v0", overrides).reset(seed=0)[0][-4:].reshape(2, 2)
    expected = [np.divide(each, np.hypot(*each)) for each in (there, home)]
    np.testing.assert_allclose(ways, expected, atol=1e-5)


def test_ways_need_a_claimed_target():
    with pytest.raises(ss.ConfigError, match="claimed"):
        ss.Egocentric(ways=True, claimed=0)


def test_egocentric_does_not_change_when_the_world_turns():
    herders, targets = np.split(np.random.default_rng(0).uniform(-20, 20, (9, 2)), [3])
    turn = np.array([[0.6, 0.8], [-0.8, 0.6]])
    plain, turned = (
        staged(herders @ m, targets @ m, observation__herd=True)[1] for m in (np.eye(2), turn)
    )
    np.testing.assert_allclose(plain, turned, atol=1e-5)


@pytest.mark.parametrize(
    "observation", [{"type": "Egocentric", "herd": True}, {"type": "Positions"}]
)
def test_unseen_targets_leave_no_trace_and_differ_from_one_on_the_goal(observation):
    def seen(x):
        return staged([[3, 0]], [[4, 1], x], task__sensing_radius=5, observation=observation)[1]

    np.testing.assert_array_equal(seen([20, 0]), seen([0, -30]))
    assert not np.array_equal(seen([20, 0]), seen([0, 0]))


def test_observation_noise_has_its_size_and_leaves_the_world_alone():
    noisy, clean = (
        ss.SwarmVectorEnv(
            "Crowd-v0",
            100,
            {"task.observation_noise": noise, "observation": {"type": "Positions", "scale": 1}},
        )
        for noise in (0.5, 0)
    )
    for envs in noisy, clean:
        envs.reset(seed=0)
    (a, rewards, *_), (b, true_rewards, *_) = (
        envs.step(np.zeros((100, 20))) for envs in (noisy, clean)
    )
    assert (a - b)[:, 20:].std() == pytest.approx(0.5, rel=0.03) and not (a - b)[:, :20].any()
    np.testing.assert_array_equal(rewards, true_rewards)


def test_limited_senses_bind_heuristics_and_users_controllers():
    class Watcher(ss.Controller):
        def control(self, view):
            self.unseen = np.isnan(view.targets).mean()
            return np.zeros_like(view.herders)

    watcher, blind = Watcher(), {"task.sensing_radius": 0.01, "task.horizon": 600}
    assert (
        ss.evaluate(["lama", watcher], "Drive-v0", 20, overrides=blind).summary["success_rate"][
            "value"
        ]
        < 0.3
    )
    assert watcher.unseen == 1


def test_discrete_actions_are_directions():
    env, _ = staged([[10, 0]], [[0, 0]], action={"type": "DiscreteVelocity", "directions": 4})
    assert env.action_space.n == 5
    env.step(0)
    env.step(2)
    np.testing.assert_allclose(env.simulator.herders.x, [[10, 0.4]], atol=1e-12)
    for bad in 5, -1, 1.5:
        with pytest.raises(ss.ActionError, match="from 0 to 4"):
            env.step(bad)


@pytest.mark.parametrize("observation", ["Egocentric", "Positions"])
def test_selecting_the_only_target_is_lama(observation):
    selecting = {"action": {"type": "TargetSelection"}, "observation.type": observation}
    chosen, lama = ss.evaluate([lambda _: 0, "lama"], "Drive-v0", 3, overrides=selecting).results
    assert chosen.episodes == lama.episodes


def test_users_reward_observation_and_success_rule_come_from_yaml():
    write(
        "lab/own_rules.py",
        """
import swarmsim
class Left(swarmsim.SuccessRule):
    def is_met(self, view): return view.herders[:, 0, 0] < 0
class Height(swarmsim.Reward):
    gain: float
    def compute(self, view): return self.gain * view.herders[:, 0, 1]
class Own(swarmsim.Observation):
    def compute(self, view): return view.herders[:, 0]
""",
    )
    path = write(
        "lab/task.yaml",
        """
extends: Drive-v0
populations: {herders: {start: {type: Explicit, positions: [[0.2, 3]]}}}
task: {hold: 1, success: {type: "own_rules:Left"}}
reward: {type: "own_rules:Height", gain: 2}
observation: {type: "own_rules:Own"}
""",
    )
    env = ss.SwarmEnv(path)
    env.reset()
    observation, reward, terminated, *_ = env.step([-1, 0])
    assert (observation.tolist(), reward, terminated) == (pytest.approx([-0.2, 3]), 6, True)


@pytest.mark.usefixtures("either_backend")
def test_shaping_stays_finite_for_a_herder_that_cannot_move():
    overrides = {"reward": {"type": "HerderReward"}, "populations.herders.max_speed": [8, 0]}
    env = ss.SwarmEnv("Gather-v0", overrides)
    env.reset(seed=0)
    assert np.isfinite([env.step(np.ones(4))[1] for _ in range(3)]).all()
