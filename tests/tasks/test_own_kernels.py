"""Components that a user writes as kernels, on both back ends."""

import copy
import math
import pickle

import numpy as np
import pytest

import swarmsim as ss
from examples.kernels import AllNear, Progress, Shadow, Sight, Walkers
from swarmsim import Vec, memory, over
from tests.helpers import placed, random_actions, rollout

BOTH = pytest.mark.parametrize("backend", ["python", "cpu"])
OWN = {
    "populations.targets": Walkers(count=5, start=ss.Disc(radius=6), tiring=1),
    "populations.herders.start.radius": 6,
    "reward": Progress(),
    "observation": Sight(),
    "task.success": AllNear(),
}


@BOTH
def test_the_examples_give_what_their_docstrings_say(backend):
    envs = ss.SwarmVectorEnv("Gather-v0", 9, OWN, backend=backend)
    envs.reset(seed=0)
    before = envs.batch.task.truth.view()
    observations, rewards, *_ = envs.step(np.zeros((9, 4)))
    now = envs.batch.task.truth.view()
    radius = np.linalg.norm(now.targets, axis=-1)
    gaps = np.linalg.norm(now.targets[:, :, None] - now.herders[:, None], axis=-1).min(axis=2)
    gained = np.linalg.norm(before.targets, axis=-1) - radius
    np.testing.assert_allclose(rewards, (gained - 0.005 * gaps).mean(axis=1), atol=1e-12)
    np.testing.assert_allclose(observations.reshape(9, 2, 6)[..., :2], -now.herders / 25, atol=1e-6)
    np.testing.assert_array_equal(envs.batch.task.met, radius.max(axis=1) <= 6)


def test_a_controller_in_kernels_solves_the_task():
    assert ss.evaluate(Shadow(), "Gather-v0", 20).summary["success_rate"]["value"] > 0.8


class Unicycles(ss.Population):
    state_dim, scalars = 3, ("heading",)

    speed: ss.Parameter = 2

    @over("agents")
    def roll(self, agents, rate, i, w):
        heading = agents.heading[i, w]
        rate.position[i, w] = self.speed[i, w] * Vec(math.cos(heading), math.sin(heading))
        rate.heading[i, w] = agents.control[i, w].x


@BOTH
def test_a_population_names_its_own_coordinates(backend):
    robots = placed((0, 0), (0, 0), kind=Unicycles, speed=[1, 2])
    simulator = ss.GymSimulator([robots], integrator=ss.HeunIntegrator(dt=0.01), backend=backend)
    for _ in range(100):
        simulator.step([[1, 0], [1, 0]])
    arc = np.array([math.sin(1), 1 - math.cos(1)])
    np.testing.assert_allclose(robots.x, [[*arc, 1], [*2 * arc, 1]], atol=1e-4)


class Stopwatch(ss.Observation):
    size = 2
    looks = memory("herders", int)
    origin = memory("herders", Vec)

    @over("herders", when="start")
    def begin(self, herders, h, w):
        self.origin[h, w] = herders.position[h, w]

    @over("herders")
    def observe(self, herders, observation, h, w):
        observation[h, 0, w] = self.looks[h, w]
        observation[h, 1, w] = ss.norm(herders.position[h, w] - self.origin[h, w])
        self.looks[h, w] += 1


@BOTH
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_declared_memory_is_of_one_episode_of_one_world(backend, mode):
    overrides = {"observation": Stopwatch(), "task.horizon": 4}
    envs = ss.SwarmVectorEnv("Drive-v0", 9, overrides, autoreset_mode=mode, backend=backend)
    envs.reset(seed=0)
    for step in range(12):
        observations = envs.step(np.tile([1, 0], (9, 1)))[0]
        steps = envs.simulator.steps
        np.testing.assert_allclose(observations, np.column_stack([steps, 0.4 * steps]), atol=1e-6)
        if step < 2:
            envs.reset(options={"reset_mask": np.arange(9) % 3 == step})


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_snapshots_and_copies_hold_declared_memory(duplicate):
    env = ss.SwarmEnv("Gather-v0", OWN | {"observation": Stopwatch()}, backend="python")
    actions = random_actions(env.action_space, 10)
    rollout(env, actions, seed=0)
    snapshot, twin = env.snapshot(), duplicate(env)
    expected = rollout(env, actions)
    env.restore(snapshot)
    for each in env, twin:
        np.testing.assert_array_equal(rollout(each, actions), expected)


class Half(ss.Lama):
    @over("herders")
    def halve(self, herders, h, w):
        herders.control[h, w] /= 2


def test_a_subclasss_kernel_follows_those_that_it_inherits():
    task = ss.Task(ss.TaskConfig.load("Gather-v0"), 3, backend="python")
    task.reset(task.state.everywhere, [0, 1, 2])
    view = task.senses.view()
    np.testing.assert_allclose(Half().control(view), ss.Lama().control(view) / 2)


class Peek(ss.Observation):
    size = 12

    @over("targets")
    def observe(self, targets, observation, i, w):
        observation[0, i, w] = math.isnan(targets.position[i, w].x)


def test_a_kernel_finds_nan_for_a_target_that_nobody_sees():
    env = ss.SwarmEnv("Myopic-v0", {"observation": Peek(), "task.sensing_radius": 6})
    hidden = env.reset(seed=0)[0][:12]
    assert 0 < hidden.sum() < 12
    np.testing.assert_array_equal(hidden, np.isnan(env.batch.task.senses.view().targets[0, :, 0]))


class Misspelt(ss.Controller):
    @over("herders")
    def steer(self, herders, h, w):
        herders.control[h, w] = herders.positon[h, w]


class Unoffered(ss.Controller):
    @over("herders")
    def steer(self, herders, sheep, h, w):
        herders.control[h, w] = sheep.position[0, w]


class WithMethod(ss.Controller):
    def push(self):
        return 1.0

    @over("herders")
    def steer(self, herders, h, w):
        herders.control[h, w] = Vec(self.push(), 0)


class WithDist(ss.Controller):
    @over("herders")
    def steer(self, herders, h, w):
        here = herders.position[h, w]
        far = math.dist(here, (0.0, 0.0))
        herders.control[h, w] = Vec(far, 0)


class WithArray(ss.Controller):
    @over("herders")
    def steer(self, herders, h, w):
        zeros = np.zeros(2)
        herders.control[h, w] = Vec(zeros[0], 0)


class NoWorld(ss.Controller):
    @over("herders")
    def steer(self, herders, h):
        pass


class Swapped(ss.Controller):
    @over("herders")
    def steer(self, herders, w, h):
        herders.control[h, w] = Vec(1, 0)


class Returning(ss.Controller):
    @over("herders")
    def steer(self, h, w):
        return Vec(1, 0)


class Sharing(ss.Controller):
    table = np.zeros(1)

    @over("herders")
    def steer(self, h, w):
        self.table[0] = 1.0


class Both(Half):
    steps = memory()

    def control(self, view):
        return super().control(view)


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (Misspelt, r"line \d+: .*did you mean 'position'.*\n.*herders.positon"),
        (Unoffered, r"line \d+: unknown argument 'sheep'.*targets"),
        (WithMethod, r"line \d+: .*function outside the class\n.*self.push"),
        (WithDist, r"line \d+: .*formula.\n.*math.dist"),
        (WithArray, r"line \d+: .*declared memory.*\n.*np.zeros"),
        (NoWorld, "must end in 2 indices"),
        (Swapped, "the last for the world"),
        (Returning, r"no effect.*\n.*return Vec"),
        (Sharing, r"declared memory.*\n.*self.table"),
        (Both, "Both.steps would go unused"),
    ],
)
def test_what_a_kernel_cannot_do_is_refused_with_its_line(kind, message):
    with pytest.raises(ss.SwarmSimError, match=message):
        ss.evaluate(kind(), "Drive-v0", 1)


def test_a_kernel_on_a_component_that_runs_none_is_refused():
    with pytest.raises(ss.KernelError, match="runs no kernels"):
        type("Wider", (ss.Positions,), {"observe": Peek.observe})


def test_a_plain_method_cannot_replace_a_kernel():
    with pytest.raises(ss.KernelError, match="needs @over"):
        type("Quiet", (ss.Lama,), {"steer": lambda self: None})


class Sprinters(ss.Population):
    clock = memory("agents")

    @over("agents")
    def sprint(self, rate, dt, i, w):
        if self.clock[i, w] < 0.99:
            rate.position[i, w] += Vec(1, 0)
        self.clock[i, w] += dt


@pytest.mark.parametrize("integrator", [ss.EulerMaruyamaIntegrator(), ss.HeunIntegrator()])
def test_a_rate_starts_at_zero_and_memory_advances_once_a_step(integrator):
    runner = placed((0, 0), kind=Sprinters)
    ss.Simulator([runner], integrator=integrator, horizon=40, backend="python").simulate()
    assert runner.x[0, 0] == pytest.approx(1, abs=0.03)


class Undefined(ss.Reward):
    @over("worlds")
    def pay(self, reward, w):
        reward[w] = math.nan if w == 3 else 1.0


def test_a_reward_that_is_not_finite_names_its_episode():
    with pytest.raises(ss.DivergenceError, match=r"episode 3 .* step 1;"):
        ss.evaluate("idle", "Drive-v0", 5, overrides={"reward": Undefined()}, backend="python")


def test_an_attribute_that_a_kernel_holds_is_fixed():
    class Constant(ss.Controller):
        push = 1.0

        @over("herders")
        def steer(self, herders, h, w):
            herders.control[h, w] = Vec(self.push, 0)

    ss.evaluate(controller := Constant(), "Drive-v0", 1, backend="python")
    with pytest.raises(ss.FixedError, match="push"):
        controller.push = 2.0
