"""An undeclared number in a NumPy hook, in a batch whose episodes all began at different times."""

import math
from contextlib import suppress

import numpy as np
import pytest

import swarmsim as ss
from tests.own_code.test_numpy_memory import staggered

pytestmark = [
    pytest.mark.usefixtures("either_backend"),
    pytest.mark.filterwarnings("ignore:.*must run many times"),
]

WORLDS = 20


def added_in_place(n, d):
    total = d[:, 0].copy()
    total -= 0.5 * n
    return total


def forgiving(rule):
    """As a user's hook might, it takes any error for "nothing on this step"."""

    def reward(n, d):
        with suppress(BaseException):
            return d[:, 0] * rule(n)
        return d[:, 0] * 0

    return reward


# Rewards from a count of steps n, and the targets' coordinates d as `[world, axis]`.
POOLED = {
    "full": lambda n, d: np.full(len(d), -0.01 * n),
    "rows": lambda n, d: (d * 0.99**n - n).sum(axis=1),
    "in place": added_in_place,
    "branch": lambda n, d: d[:, 0] if n > 5 else -d[:, 1] / n,
    "min": lambda n, d: d[:, 0] * min(n, 7),
    "where": lambda n, d: np.where(d > n, n % 3, np.sqrt(n))[:, 1],
    "instance": lambda n, d: d[:, 0] * isinstance(n, int) * n,
    "int or float": lambda n, d: d[:, 0] * (max(n - 9.5, 0) + 1),
    "caught branch": forgiving(lambda n: 1 if n == 9 else 0),
}
NOT_POOLED = {
    "math": lambda n, d: d[:, 0] * math.log(n),
    "table": lambda n, d: d[:, 0] * (3, 1, 4)[n % 3],
    "any": lambda n, d: d[:, 0] * np.any(n - 9),
    "mixing worlds": lambda n, d: np.full(len(d), n).cumsum() + d[:, 0],
    "vector": lambda n, d: d @ (n * np.array([1, 2])),
    "loop": lambda n, d: d[:, 0] * sum(1 for k in range(30) if k < n),
    "text": lambda n, d: d[:, 0] * {"step 4": 1}.get(f"step {n}", 0),
    "caught lookup": forgiving(lambda n: {4: 1}[n]),
}
RULES = POOLED | NOT_POOLED
CALLS = []


class Counted(ss.Reward):
    rule: str
    steps = 0

    def compute(self, view):
        CALLS.append(view.targets[:, 0, :2].copy())
        self.steps += 1
        return RULES[self.rule](self.steps, view.targets[:, 0, :2])


@pytest.mark.parametrize("rule", RULES)
def test_each_world_gets_what_its_own_count_gives(rule):
    for envs, _, rewards in staggered({"reward": Counted(rule=rule)}, WORLDS, WORLDS + 2):
        counts, calls = envs.simulator.steps.tolist(), len(CALLS)
        expected = [RULES[rule](n, CALLS[-1])[w] for w, n in enumerate(counts)]
        np.testing.assert_array_equal(rewards, expected)
        CALLS.clear()
    assert calls <= 8 if rule in POOLED else calls == WORLDS


class Helper:
    def is_whole(self, n):
        return type(n) is int


class Gated(ss.Reward):
    """It pays what is `due`, if its count passes a test that every plain count does."""

    steps, due = 0, np.zeros(WORLDS)

    def compute(self, view):
        self.steps += 1
        return np.where(self.passes(), self.due, 0)


class ByType(Gated):
    def passes(self):
        return self.is_whole

    @property
    def is_whole(self):
        return type(self.steps) is int


class ByHelper(Gated):
    def check(self):
        self.helper = Helper()

    def passes(self):
        return self.helper.is_whole(self.steps)


class ByInstance(Gated):
    def passes(self):
        return isinstance(self.steps, int) and np.isscalar(self.steps)


class ByAttribute(Gated):
    def passes(self):
        return hasattr(self.steps, "real")


class ByIdentity(Gated):
    def passes(self):
        return (self.steps > 0) is True


class ByInverse(Gated):
    def passes(self):
        return not ~(np.sqrt(self.steps) > 0.5)


@pytest.mark.parametrize("kind", Gated.__subclasses__())
def test_a_count_acts_as_a_plain_number_in_the_worlds_that_are_not_checked(kind, monkeypatch):
    monkeypatch.setattr(Gated, "due", due := np.zeros(WORLDS))
    for step, (_, _, rewards) in enumerate(staggered({"reward": kind()}, WORLDS, 17)):
        np.testing.assert_array_equal(rewards, due)
        due[5] = step == 14  # once, in a world whose count is neither the least nor the greatest


class Remembering(ss.ShepherdingReward):
    """With a counter, an array, and what the built-in's kernels remember."""

    steps, last = 0, None

    def compute(self, view):
        self.steps += 1
        here = np.linalg.norm(view.targets[:, 0], axis=-1)
        gain, self.last = 0 if self.last is None else self.last - here, here
        return (super().compute(view) + gain) * (2 if self.steps > 4 else self.steps)


class Declared(ss.ShepherdingReward):
    steps, last = ss.memory(kind=int), ss.memory()

    def compute(self, view):
        self.steps += 1
        here = np.linalg.norm(view.targets[:, 0], axis=-1)
        gain, self.last = np.where(self.steps == 1, 0, self.last - here), here
        return (super().compute(view) + gain) * np.where(self.steps > 4, 2, self.steps)


def test_it_agrees_with_declared_memory_and_survives_a_snapshot():
    runs = [staggered({"reward": kind()}, 10, 12) for kind in (Remembering, Declared)]
    for (envs, _, found), (_, _, expected) in zip(*runs, strict=True):  # noqa: B007
        np.testing.assert_array_equal(found, expected)
    snapshot, still = envs.snapshot(), np.zeros((10, 2))
    first = [envs.step(still)[1] for _ in range(3)]
    envs.restore(snapshot)
    np.testing.assert_array_equal([envs.step(still)[1] for _ in range(3)], first)


class Restless(ss.SimpleIntegrators):
    steps = 0

    def get_drift(self):
        self.steps += 1
        return np.ones_like(self.x) * self.steps


def test_a_population_counts_too_and_shows_a_plain_number():
    agents = Restless(start=ss.Explicit(positions=[[0, 0]]))
    simulator = ss.Simulator([agents], integrator=ss.EulerMaruyamaIntegrator(dt=1), worlds=10)
    for world in range(10):
        simulator.step()
        simulator.reset_worlds([world])
    steps = simulator.steps
    np.testing.assert_array_equal(agents.x[:, 0, 0], steps * (steps + 1) / 2)
    assert type(agents.steps) is int and agents.steps == 9


class Released(ss.Reward):
    """Each target has a step of its own, at which it is counted."""

    steps = 0

    def compute(self, view):
        self.steps += 1
        due = np.where(np.arange(view.targets.shape[1]) == 0, 5, -1) == self.steps
        return np.zeros(len(view.targets)) + due.sum()


def test_as_many_agents_as_worlds_are_not_taken_for_worlds():
    changes = {"reward": Released(), "populations.targets.count": 12}
    for envs, _, rewards in staggered(changes, 12, 16):
        np.testing.assert_array_equal(rewards, envs.simulator.steps == 5)
