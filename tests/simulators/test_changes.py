"""What is done to a simulator once it is built takes effect, or raises."""

import numpy as np
import pytest

import swarmsim as ss
from tests.helpers import placed


def herding(sheep=None, dogs=None, environment=None, strength=3, **options):
    sheep, dogs = (
        sheep or ss.BrownianMotion(count=3),
        dogs or ss.SimpleIntegrators(count=2, max_speed=8),
    )
    options = {"controllers": [ss.Lama()], "logger": ss.ShepherdingLogger(hold=3)} | options
    fear = ss.HarmonicRepulsion(sheep, dogs, strength=strength)
    return ss.Simulator(
        [sheep, dogs], [fear], environment or ss.ShepherdingEnvironment(), **options
    )


@pytest.mark.parametrize(
    "change",
    [
        "sim.interactions.append(None)",
        "sim.populations[0] = None",
        "sim.controllers.clear()",
        "sim.integrator = ss.HeunIntegrator()",
        "sim.environment = ss.EmptyEnvironment()",
        "sim.logger = None",
        "sim.horizon = 5",
        "sim.settings.horizon = 5",
        "sim.targets.sigma[0] = 5",
        "sim.targets.start.positions[0][0] = 5",
        "sim.targets.get_drift = print",
        "sim.controllers[0].alpha = 1",
        "env.goal_radius = 9",
        "env.config.populations['targets'] = None",
    ],
)
def test_a_change_that_kernels_would_not_see_is_refused(change):
    sim = herding(placed([9, 9], kind=ss.BrownianMotion, sigma=[1]))
    with pytest.raises(ss.FixedError):
        exec(change, {"ss": ss, "sim": sim, "env": ss.SwarmEnv()})


def test_controls_that_would_do_nothing_are_refused():
    dogs, sheep = ss.SimpleIntegrators(max_speed=1), ss.BrownianMotion()
    with pytest.raises(ss.ActionError, match="BrownianMotion, takes no controls"):
        ss.GymSimulator([dogs, sheep]).step([[1, 1]])
    with pytest.raises(ValueError, match="read-only"):
        sheep.u[0] = 1
    with pytest.raises(ss.ActionError, match="a controller steers"):
        ss.GymSimulator([sheep, dogs], controllers=[ss.Lama()]).step([[1, 1]])
    with pytest.raises(ss.ConfigError, match="give one"):
        ss.Simulator([sheep, dogs], controllers=[ss.Lama(), ss.Idle()])


def test_components_in_several_simulators_run_as_fresh_ones_do():
    def ground():
        return ss.ShepherdingEnvironment(goal_position=[15, 0], goal_velocity=[0, 0.1])

    sheep, dogs = ss.BrownianMotion(count=3), ss.SimpleIntegrators(count=2, max_speed=8)
    shared = {"environment": ground(), "logger": ss.ShepherdingLogger(), "controllers": [ss.Lama()]}
    ours = [herding(sheep, dogs, strength=k, **shared) for k in (2, 6)]
    fresh = [herding(environment=ground(), strength=k) for k in (2, 6)]
    for simulator in *ours, *fresh:
        simulator.reset(seed=0)
    for _ in range(100):
        for simulator in *ours, *fresh:
            simulator.step()
    for a, b in zip(ours, fresh, strict=True):
        np.testing.assert_array_equal(a.targets.x, b.targets.x)
        np.testing.assert_array_equal(sheep.x, b.targets.x)
    assert not np.array_equal(ours[0].targets.x, ours[1].targets.x)


def test_each_simulate_runs_an_episode_of_its_own():
    simulator, seeds = herding(), set()
    simulator.reset(seed=0)
    for _ in range(4):
        simulator.simulate()
        seeds.add(seed := int(simulator.state.seed[0]))
        (again := herding()).simulate(seed)
        assert simulator.steps == again.steps
    assert len(seeds) == 4 and 0 in seeds


def test_a_batch_simulates_each_world_to_its_own_end():
    batch, alone = herding(worlds=8, horizon=400), herding(horizon=400)
    batch.simulate(seed=0)
    for world in range(8):
        alone.simulate(seed=world)
        assert batch.steps[world] == alone.steps[0]
        np.testing.assert_array_equal(batch.targets.x[world], alone.targets.x)
    assert len(set(batch.steps)) > 2


def test_simulate_calls_a_subclasss_step():
    class Counting(ss.Simulator):
        count = 0

        def step(self):
            self.count += 1
            super().step()

    simulator = Counting([ss.BrownianMotion()], horizon=3)
    simulator.simulate()
    assert simulator.count == 3


@pytest.mark.parametrize("worlds", [[3], [-1], [], [0.5]])
def test_a_world_that_does_not_exist_cannot_be_reset(worlds):
    with pytest.raises(ss.ConfigError, match="worlds from 0 to 2"):
        herding(worlds=3).reset_worlds(worlds)


@pytest.mark.parametrize("reward", ["ShepherdingReward", "HerderReward"])
@pytest.mark.parametrize("observes", [False, True])
def test_an_edit_pays_what_starting_there_would(reward, observes):
    places = {"targets": [[12, 0]], "herders": [[13, 1]]}
    common = {"reward": {"type": reward}}
    starts = {f"populations.{k}.start": ss.Explicit(positions=x) for k, x in places.items()}
    edited, started = ss.SwarmEnv("Drive-v0", common), ss.SwarmEnv("Drive-v0", common | starts)
    views = [edited.simulator.named[name].x for name in places]
    edited.reset(seed=0), started.reset(seed=0)
    for view, x in zip(views, places.values(), strict=True):
        view[:] = x
    if observes:
        edited.observe()
    assert edited.step([-1, 0])[1] == started.step([-1, 0])[1] != 0


def test_moving_the_goal_pays_nothing():
    env = ss.SwarmEnv("Drive-v0", {"populations.targets.sigma": 0, "interactions.fear": None})
    env.reset(seed=0)
    env.simulator.environment.goal = env.simulator.targets.x[0]
    assert env.step([0, 0])[1] == 0


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (
            {
                "environment": {
                    "goal_position": [40, 0],
                    "boundary": ss.Walls(low=[-30, -30], high=[30, 30]),
                }
            },
            "outside the walls",
        ),
        ({"environment.obstacles": [ss.Circle(center=[1, 0], radius=7)]}, "within obstacle 0"),
        ({"populations.targets.limits": [[6, None], [None, None]]}, "beyond the targets' limits"),
        ({"task.horizon": 190}, "hold of 200 steps exceeds the horizon of 190"),
    ],
)
def test_an_impossible_task_is_refused(overrides, message):
    with pytest.raises(ss.ConfigError, match=message):
        ss.evaluate("lama", "Drive-v0", 2, overrides=overrides)


def test_a_brief_trial_runs_and_says_that_it_cannot_succeed(cli):
    with pytest.warns(UserWarning, match="no episode can succeed"):
        result = ss.evaluate("lama", "Drive-v0", 2, overrides={"task.horizon": 5})
    assert "none can succeed" in str(result)
    assert cli("check", "Drive-v0", "--set", "task.horizon=5")[0] == 2
