"""Memory in NumPy, declared or not, where a batch's worlds began at different times."""

import copy
import warnings

import numpy as np
import pytest

import swarmsim as ss
from swarmsim import Vec, memory, total

pytestmark = pytest.mark.usefixtures("either_backend")

LONG = {"task.horizon": 50, "task.hold": 50}


def staggered(overrides, worlds=3, steps=5):
    """After each step it gives the envs and the step's results, and then restarts one world."""
    envs = ss.SwarmVectorEnv("Drive-v0", worlds, LONG | overrides)
    envs.reset(seed=0)
    for step in range(steps):
        yield envs, *envs.step(np.zeros((worlds, 2)))[:2]
        envs.reset(options={"reset_mask": np.arange(worlds) == step % worlds})


class Counting(ss.Reward):
    steps = calls = 0

    def compute(self, view):
        Counting.calls += 1
        self.steps += 1
        return np.zeros(len(view.herders)) + self.steps


class Declaring(Counting):
    steps = memory(kind=int)


class Mixed(Declaring):
    """Its plain counter has it run several times, and its declared one must count just once."""

    plain = 0

    def compute(self, view):
        self.plain += 1
        return 2 * super().compute(view) - self.plain


class OnBuiltin(ss.ShepherdingReward):
    steps = memory()

    def compute(self, view):
        self.steps += 0.5
        super().compute(view)
        self.steps += 0.5
        return self.steps


@pytest.mark.parametrize("worlds", [1, 3])
@pytest.mark.parametrize("kind", [Counting, Declaring, Mixed, OnBuiltin])
def test_a_counter_follows_each_worlds_own_episode(kind, worlds):
    Counting.calls = 0
    for envs, _, rewards in staggered({"reward": kind()}, worlds):
        np.testing.assert_array_equal(rewards, envs.simulator.steps)
    assert kind is not Declaring or Counting.calls == 5


def test_many_runs_a_step_bring_advice_that_ends_them():
    class Converting(Counting):
        def compute(self, view):
            return super().compute(view) + float(self.steps)

    with pytest.warns(UserWarning, match=r"Converting must run many.*steps = swarmsim\.memory"):
        list(staggered({"reward": Converting()}, 18, 18))
    with warnings.catch_warnings(action="error"):
        list(staggered({"reward": Declaring()}, 18, 18))


def test_each_run_may_edit_its_view():
    class Editing(Counting):
        def compute(self, view):
            self.steps += 1
            view.targets[...] += self.steps
            view.previous.targets[...] -= self.steps
            return (view.targets - view.previous.targets)[:, 0, 0]

    still = {"populations.targets": ss.FixedPopulation(start=ss.Ring(inner=9, outer=10))}
    for envs, _, rewards in staggered(still | {"reward": Editing()}):
        np.testing.assert_allclose(rewards, 2 * envs.simulator.steps)


class Trail(ss.Observation):
    seen, summed = memory(kind=int), memory("herders", Vec)

    def compute(self, view):
        self.seen += 1
        self.summed += [1, 2]
        return np.column_stack([self.seen, self.summed[:, 0]])


def test_an_observations_is_spared_by_other_worlds_restarts_and_is_in_snapshots():
    for envs, observations, _ in staggered({"observation": Trail()}):
        np.testing.assert_array_equal(observations, np.outer(envs.simulator.steps + 1, [1, 1, 2]))
        snapshot, twin = envs.snapshot(), copy.deepcopy(envs)
        following = envs.step(idle := np.zeros((3, 2)))[0]
        np.testing.assert_array_equal(twin.step(idle)[0], following)
        np.testing.assert_array_equal(envs.restore(snapshot), observations)


class Ageing(ss.Population):
    age = memory("agents")

    def get_drift(self):
        self.age += 1
        return self.f + self.age[..., None]


class Gusts(ss.Interaction):
    age = memory()

    def get_interaction(self):
        self.age += 10
        return self.age[..., None, None]


class Sliding(ss.ShepherdingEnvironment):
    age = memory()

    def update(self):
        self.age += 1
        self.goal[..., 0] = self.age


class Ramp(ss.Controller):
    speed = memory("herders")

    def reset(self, seeds):
        self.speed += 1

    def control(self, view):
        self.speed += 1
        return self.speed[..., None] * [1, 0]


@pytest.mark.parametrize("worlds", [1, 2])
def test_the_parts_of_a_simulator_declare_it_too(worlds):
    leaf, dog = Ageing(start=ss.Disc(radius=0)), ss.SimpleIntegrators()
    environment = Sliding()
    simulator = ss.Simulator(
        [leaf, dog],
        interactions=[Gusts(leaf, dog)],
        controllers=[Ramp()],
        environment=environment,
        worlds=worlds,
        horizon=3,
    )
    for _ in range(2):
        simulator.simulate()
        np.testing.assert_allclose(leaf.x, 0.05 * (11 + 22 + 33))
        np.testing.assert_allclose(dog.u[..., 0], 4)
        np.testing.assert_allclose(environment.goal[..., 0], 3)


class Summing(Counting):
    steps = total("worlds")


class Assigned(Declaring):
    def __init__(self):
        super().__init__()
        self.steps = 0


@pytest.mark.parametrize(("kind", "cause"), [(Summing, "go unused"), (Assigned, "do not assign")])
def test_a_declaration_that_would_have_no_effect_is_refused(kind, cause):
    with pytest.raises(ss.SwarmSimError, match=rf"{kind.__name__}\.steps.*{cause}"):
        ss.SwarmEnv("Drive-v0", {"reward": kind()})


def test_a_large_array_is_of_one_episode_whenever_it_first_changes():
    class Marking(Counting):
        def __init__(self):
            super().__init__()
            self.marks = np.zeros(200_000)

        def compute(self, view):
            self.steps += 1
            np.add.at(self.marks, 0, self.steps == 3)
            return np.full(len(view.herders), self.marks[0])

    overrides = {"reward": Marking(), "task.horizon": 5, "task.hold": 5}
    env, returns = ss.SwarmEnv("Drive-v0", overrides), []
    with pytest.warns(UserWarning, match=r"Marking\.marks is large.*class attribute"):
        for seed in range(2):
            env.reset(seed=seed)
            returns.append([env.step([0, 0])[1] for _ in range(5)])
    assert returns == [[0, 0, 1, 1, 1]] * 2
