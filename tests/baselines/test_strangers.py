"""The scripted partners and evaders, and the solver that adapts to a partner."""

import math

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import swarmsim as ss
from swarmsim.evaluation.episodes import Episodes
from swarmsim.policies.certifying import Certified
from tests.helpers import placed

pytestmark = pytest.mark.usefixtures("either_backend")

DT = 0.05
ANYWHERE = {"goals": {"flock": {"type": "Reach", "region": {"type": "Anywhere", "radius": 5}}}}


def played(policy, herders, targets, steps, seeds=(0,), **sections):
    """The task after some steps, in a world where nobody fears anyone."""
    populations = {
        "herders": placed(*herders, max_speed=8),
        "targets": placed(*targets, max_speed=2),
    }
    rules = {"task": {"horizon": steps, "hold": None}, "integrator": {"dt": DT}}
    config = ss.TaskConfig.load({"populations": populations} | rules | sections)
    episodes = Episodes(ss.Task(config, len(seeds)), ss.load_policy(policy))
    episodes.finish(np.array(seeds, np.uint64))
    return episodes.task


def spots(task):
    """In each world, that of the first controller which has one, as a complex number."""
    x, y = next(array for name, array in task.state.arrays.items() if name.endswith("/spot"))
    return x[0] + 1j * y[0]


def partners_spots(steps, wrap=lambda policy: policy, **habits):
    policy = wrap(ss.load_policy(ss.Partner(distance=12, **habits)))
    task = played(policy, [[0, 9]], [[2, 1], [4, 1]], steps, range(8), environment=ANYWHERE)
    return spots(task) - (3 + 1j)


def test_a_partners_spot_is_drawn_for_the_episode_and_moves_as_told():
    first = partners_spots(1)
    assert abs(first) == pytest.approx(12) and len(set(first.round(3))) == 8
    assert partners_spots(3, Certified, change_after=1) == pytest.approx(first)
    jumps = np.angle(partners_spots(4, change_after=2.5 * DT) / first)
    assert abs(jumps) == pytest.approx(math.pi / 2) and np.ptp(jumps) > 3
    arcs = 12 * np.angle(partners_spots(4, roaming=3) / first)
    assert abs(arcs) == pytest.approx(3 * 4 * DT)


@pytest.mark.parametrize(("fetches", "side"), [("left", 1), ("right", -1), ("none", 0)])
def test_a_partner_goes_for_the_targets_of_its_side_or_else_to_its_spot(fetches, side):
    policy = ss.Partner(distance=30, leash=1, fetches=fetches, pace=0.5)
    task = played(policy, [[0, 0]], [[40, 0], [-40, 0]], 1, range(8), environment=ANYWHERE)
    velocity = task.simulator.herders.x[:, 0] @ [1, 1j] / DT
    inward = -spots(task) / 30
    assert abs(velocity) == pytest.approx(4)
    if side:  # the target at +x is on the left of one who looks down the y axis
        assert (np.sign(velocity.real) == -side * np.sign(inward.imag)).all()
    else:
        assert velocity == pytest.approx(-4 * inward)


@pytest.mark.parametrize(("fellow", "expected"), [([9, 6], 14 + 6j), ([11, 6], 8 + 6j)])
def test_adapts_spot_settles_on_the_ray_of_a_fellows_push(fellow, expected):
    """It starts at (14, 0). That is beside the first ray, and behind the second."""
    policy = ss.Adapt(inference=10, smoothing=DT, margin=3, contact=2, attraction=0)
    teams = {"herders": {"policy": "idle", "partners": 1}}
    task = played(policy, [[-20, 0], fellow], [[10, 6], [18, -6]], 20, teams=teams)
    assert spots(task) == pytest.approx(expected, abs=1e-3)


WEIGHT = st.floats(0.1, 3) | st.just(0)


@settings(max_examples=8, suppress_health_check=list(HealthCheck))
@given(st.floats(0.1, 3), WEIGHT, WEIGHT, WEIGHT)
def test_an_evader_runs_along_the_sum_of_its_unit_vectors(outward, scatter, flee, dodge):
    weights = {"outward": outward, "scatter": scatter, "flee": flee, "dodge": dodge}
    teams = {"targets": {"policy": {"type": "evader", "wary": 6, "pace": 0.5} | weights}}
    task = played("idle", [[7, 4]], [[10, 0], [10, -20]], 1, teams=teams)
    near, far = (task.simulator.named["targets"].x @ [1, 1j] - [10, 10 - 20j]) / DT
    course = outward + scatter * 1j + flee * (0.6 - 0.8j) + dodge * (0.8 + 0.6j)
    assert near == pytest.approx(course / abs(course))
    course = outward * (1 - 2j) / math.sqrt(5) - scatter * 1j
    assert far == pytest.approx(course / abs(course))
