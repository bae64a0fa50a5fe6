"""What planners know of events, what rewards make of them, and where a goal may jump to."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import swarmsim as ss
from swarmsim.policies.planning import ForwardModel
from tests.worlds.test_events import DT, absent, event, started, task


def steps_to_loss(built, steps):
    """For each world, the step of a model's rollout on which the first target leaves."""
    model = ForwardModel(built)
    simulated, stepper = model._start(1)
    there = []
    for _ in range(steps):
        stepper.run()
        there.append(~absent(simulated.simulator.targets)[:, 0])
    return np.sum(there, axis=0) + 1


def test_a_model_keeps_the_time_of_its_episode(either_backend):
    built, step = started(task({"loss": event("Remove", which=[0], at=5 * DT)}), 2)
    for _ in range(3):
        step()
    assert steps_to_loss(built, 4).tolist() == [2, 2]


def test_a_model_draws_a_time_of_its_own_among_those_still_to_come():
    at = {"type": "Uniform", "low": 0, "high": 8 * DT}
    built, step = started(task({"loss": event("Remove", which=[0], at=at)}), 400)
    for _ in range(4):
        step()
    pending = ~absent(built.simulator.targets)[:, 0]
    imagined = steps_to_loss(built, 5)[pending]
    real = np.ceil(built.state.arrays["events/loss/earliest"][pending] / DT) - 4
    assert set(imagined) == set(real) == {1, 2, 3, 4}
    assert stats.chisquare(np.bincount(imagined)[1:]).pvalue > 0.01
    assert (imagined == real).mean() == pytest.approx(1 / 4, abs=0.1)


class Passing(ss.ProgressReward):
    def compute(self, view):
        return super().compute(view)


class Nearer(ss.ProgressReward):
    """It is shown each target one unit nearer to the goal than it is."""

    def compute(self, view):
        return super().compute(replace(view, targets=view.targets - (1, 0)))


def progress(reward, happening):
    at = {"type": "Uniform", "low": 0, "high": 3 * DT}
    drifting = {"populations__targets__drift": [-2, 0], "reward": reward}
    config = task({"it": happening | {"at": at}}, targets=[(10, 0), (30, 0)], **drifting)
    built, step = started(config, 4)
    return np.array([(step(), built.team_rewards())[1] for _ in range(4)])


@pytest.mark.parametrize(
    "happening", [{"type": "MoveGoal", "by": [-7, 0]}, event("Remove", which=[1])]
)
def test_super_pays_for_the_move_and_not_for_an_event(happening, either_backend):
    assert progress(Passing(weight=1), happening) == pytest.approx(np.full((4, 4), 2 * DT))


def test_super_goes_by_an_edited_view_where_no_event_happens(either_backend):
    paid = progress(Nearer(weight=1), {"type": "MoveGoal", "by": [-7, 0]})
    assert np.sort(paid, axis=0)[1:] == pytest.approx(np.full((3, 4), 1 + 2 * DT))


class Sampled(ss.Box):
    def sample(self, count, draws):
        return super().sample(count, draws)


def goals_after_jump(to, worlds):
    rock = {"type": "Rectangle", "center": [-30, 0], "size": [10, 30], "angle": 0}
    jump = {"type": "MoveGoal", "to": to, "at": 0}
    built, step = started(task({"jump": jump}, environment__obstacles=[rock]), worlds)
    step()
    return built.simulator.environment.goal


@pytest.mark.parametrize("kind", [ss.Box, Sampled])
def test_a_goal_is_drawn_clear_of_obstacles(kind, either_backend):
    x = goals_after_jump(kind(low=[-35, -5], high=[-20, 5]), 30)[:, 0]
    assert stats.kstest(x, stats.uniform(-25, 5).cdf).pvalue > 0.01
    assert x.min() > -25


def test_a_goal_with_nowhere_to_go_stays(either_backend):
    assert not goals_after_jump(ss.Box(low=[-32, -5], high=[-28, 5]), 2).any()
