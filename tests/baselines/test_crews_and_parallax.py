"""A force's quorum, the crews that meet it, and ranges by parallax."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swarmsim as ss
from tests.helpers import placed


@given(st.integers(0, 2**32), st.integers(1, 4), st.booleans())
def test_a_force_acts_only_with_a_quorum_in_range(seed, quorum, averaged):
    targets, sources = np.random.default_rng(seed).uniform(-3, 3, (2, 4, 2))
    bulls, herders = placed(*targets.tolist()), placed(*sources.tolist())
    fear = ss.HarmonicRepulsion(bulls, herders, range=3, quorum=quorum, averaged=averaged)
    ss.Simulator([bulls, herders], [fear], backend="python").reset(0)

    away = targets[:, None] - sources
    distance = np.linalg.norm(away, axis=-1, keepdims=True)
    near = (distance < 3).sum(axis=1)
    total = (3 * np.maximum(3 - distance, 0) * away / distance).sum(axis=1)
    expected = total / (np.maximum(near, 1) if averaged else 1) * (near >= quorum)
    np.testing.assert_allclose(fear.get_interaction(), expected, atol=1e-12)


def test_a_quorum_that_can_never_be_met_is_refused():
    with pytest.raises(ss.ConfigError, match=r"bulls_fear.quorum.*count of its source \(3\)"):
        ss.TaskConfig.load("Bulls-Easy-v0", {"interactions.bulls_fear.quorum": 4})


@pytest.mark.usefixtures("either_backend")
@pytest.mark.parametrize(
    ("gains", "gone", "eastward"),
    [
        ({}, None, [True, True, False]),
        ({}, 0, [True, True]),
        ({"fixed": True}, 0, [False, False]),
        ({"crew": 3}, None, [True, True, True]),
        ({"crew": 1}, None, [True, False, False]),
    ],
)
def test_the_nearest_two_herders_go_to_the_bull(gains, gone, eastward):
    """The bull is in the east, and the sheep in the west. An idle herder heads for the goal."""
    herders = [[9, 0], [8, 0], [7, 0]]
    populations = {
        "bulls": placed([14, 0], kind=ss.BrownianMotion),
        "sheep": placed([-15, 0], kind=ss.BrownianMotion),
        "herders": placed(*herders, max_speed=8),
    }
    changes = {"populations": populations, "events": None, "task.sensing_radius": None}
    envs = ss.SwarmVectorEnv("Bulls-Easy-v0", 1, changes, per_herder=True)
    envs.reset(seed=0)
    if gone is not None:
        envs.batch.task.state.arrays["herders/x"][:, gone] = np.nan
    velocities = envs.expert(ss.Crews(**gains))[0 if gone is None else 1 :]
    assert (velocities[:, 0] > 0).tolist() == eastward


@pytest.mark.usefixtures("either_backend")
@pytest.mark.parametrize(("recall", "arrives"), [(0.8, True), (0, False)])
def test_parallax_finds_the_station_behind_a_target_by_its_bearing(recall, arrives):
    targets, herders = placed([12, 0]), placed([16, 9], max_speed=8)
    rule = ss.Parallax(delta=4, recall=recall, weave=0.1)
    simulator = ss.Simulator(
        [targets, herders], [], ss.ShepherdingEnvironment(), controllers=[rule], bearings_only=True
    )
    simulator.reset(0)
    simulator.advance(50)
    assert (np.linalg.norm(herders.x[0] - (16, 0)) < 0.3) == arrives
