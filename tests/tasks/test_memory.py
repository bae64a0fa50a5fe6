"""What hooks keep in their component's attributes belongs to one episode of one world."""

import copy
import pickle
from collections import deque

import gymnasium as gym
import numpy as np
import pytest

import swarmsim as ss
from tests.helpers import placed, random_actions, rollout


class Tiring(ss.Population):
    def get_drift(self):
        self.age = getattr(self, "age", 0) + 1
        return (self.f + 4) / (1 + self.age)


class Counter:
    count = 0


class Gusts(ss.Interaction):
    """Its memory is in a helper object."""

    def __init__(self, *arguments, **parameters):
        super().__init__(*arguments, **parameters)
        self.clock = Counter()

    def get_interaction(self):
        self.clock.count += 1
        return np.array([self.clock.count, 0])


class Travel(ss.Observation):
    """Its memory changes in place."""

    def __init__(self):
        super().__init__()
        self.seen = deque(maxlen=3)

    def compute(self, view):
        self.seen.append(view.targets[:, 0])
        return self.seen[-1] - self.seen[0]


class Record(ss.Reward):
    def compute(self, view):
        self.best = np.maximum(getattr(self, "best", 0), view.targets[:, 0, 0])
        return self.best


class Drifting(ss.ShepherdingEnvironment):
    ticks = 0

    def update(self):
        self.ticks += 1
        self.goal += [0, 0.01 * self.ticks]


REMEMBERING = {
    "populations.targets": Tiring(sigma=3, start=ss.Disc(radius=6)),
    "interactions.gusts": Gusts("targets", "herders"),
    "environment": Drifting(),
    "observation": Travel(),
    "reward": Record(),
    "task": {"horizon": 7, "hold": 2},
}


def test_scores_do_not_depend_on_the_batch_size():
    alone, together = (
        ss.evaluate("lama", "Drive-v0", 9, overrides=REMEMBERING, batch_size=size).episodes
        for size in (1, 4)
    )
    assert alone == together


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_worlds_that_restart_at_different_times_are_as_separate_envs(mode):
    ours = ss.SwarmVectorEnv("Drive-v0", 6, REMEMBERING, autoreset_mode=mode)
    separate = [lambda: ss.SwarmEnv("Drive-v0", REMEMBERING)] * 6
    theirs = gym.vector.SyncVectorEnv(separate, autoreset_mode=mode)
    actions = random_actions(ours.action_space, 30)
    np.testing.assert_array_equal(ours.reset(seed=0)[0], theirs.reset(seed=0)[0])
    np.testing.assert_array_equal(rollout(ours, actions), rollout(theirs, actions))
    assert len(set(ours.simulator.steps)) > 1


def test_snapshots_and_copies_hold_it_and_a_reset_clears_it():
    env = ss.SwarmEnv("Drive-v0", REMEMBERING)
    actions = random_actions(env.action_space, 3)
    first = rollout(env, actions, seed=0)
    snapshot, copies = env.snapshot(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = rollout(env, actions)
    np.testing.assert_array_equal(env.restore(snapshot), first[-3:-1])
    for each in env, *copies:
        np.testing.assert_array_equal(rollout(each, actions), expected)
        np.testing.assert_array_equal(rollout(each, actions, seed=0), first)


def test_what_the_user_sets_from_outside_lasts():
    class Blown(ss.Population):
        def get_drift(self):
            self.age += 1
            return self.wind * self.age

    leaf = placed([0, 0], kind=Blown)
    leaf.wind, leaf.age = np.array([20.0, 0]), 0
    simulator = ss.Simulator([leaf], horizon=2)
    simulator.simulate()
    assert leaf.x.tolist() == [[1 + 2, 0]]
    leaf.wind[1], leaf.age = 40, 10
    for _ in range(2):
        simulator.simulate()
        assert leaf.x.tolist() == [[11 + 12, 2 * (11 + 12)]]


def test_a_generator_of_its_own_is_not_rewound():
    class Jittery(ss.Population):
        def get_drift(self):
            return self.generator.normal(size=2)

    agent, ends = placed([0, 0], kind=Jittery), set()
    agent.generator = np.random.default_rng(0)
    simulator = ss.Simulator([agent], horizon=2)
    for _ in range(3):
        simulator.simulate()
        ends.add(agent.x[0, 0])
    assert len(ends) == 3


def test_a_partial_reset_leaves_the_other_worlds_controllers_alone():
    class Ramp(ss.Controller):
        def reset(self, seeds):
            self.steps = np.zeros(len(seeds))

        def control(self, view):
            self.steps += 1
            return self.steps[:, None, None] * np.ones_like(view.herders)

    dog = ss.SimpleIntegrators()
    simulator = ss.Simulator([dog], controllers=[Ramp()], worlds=3, horizon=4)
    simulator.simulate()
    simulator.reset_worlds([1])
    simulator.step()
    assert dog.u[:, 0, 0].tolist() == [5, 1, 5]


def test_a_planners_model_has_the_memory_of_its_episode():
    class Prober(ss.Planner):
        def control(self, view):
            still = np.zeros((len(view.herders), 2, 1, 1, 2))
            seen.append((view.targets, self.model.rollout(still).final.targets[::2]))
            return still[:, 0, 0]

    seen = []
    ss.evaluate(
        Prober(), "Drive-v0", 3, overrides={"populations.targets": Tiring(), "task.horizon": 5}
    )
    real, predicted = np.swapaxes(seen, 0, 1)
    np.testing.assert_allclose(predicted[:-1], real[1:])


def test_a_callable_with_no_reset_starts_each_episode_afresh():
    class Sprinter:
        steps = 0

        def __call__(self, observation):
            self.steps += 1
            return [self.steps <= 3, 0.0]

    policy = Sprinter()
    for _ in range(2):
        rows = ss.evaluate(policy, "Drive-v0", 3, overrides={"task.horizon": 5}).episodes
        assert [row["path_length"] for row in rows] == pytest.approx([3 * 0.4] * 3)


class Lazy:
    weights = None

    def __call__(self, observation):
        if self.weights is None:
            self.weights = np.zeros((2, len(observation)))
        return self.weights @ observation


def test_an_edit_in_place_between_evaluations_lasts():
    def returns(policy):
        result = ss.evaluate(policy, "Drive-v0", 2, overrides={"task.horizon": 5, "task.hold": 1})
        return [row["return"] for row in result.episodes]

    policy = Lazy()
    idle = returns(policy)
    policy.weights += 1
    assert returns(policy) == returns(lambda seen: np.ones((2, len(seen))) @ seen) != idle
