import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swarmsim as ss
from swarmsim.kernels.claims import claim_targets
from swarmsim.kernels.nearest import Nearest
from swarmsim.kernels.pairs import _all_pairs, _sifted_pairs, pair_forces
from tests import reference
from tests.helpers import batch_last, run_calls

LAYOUTS = "spread", "outlier", "one spot", "lattice", "two clumps", "line"


def scatter(layout, count, seed, worlds=2):
    generator = np.random.default_rng(seed)
    x = generator.uniform(-10, 10, (worlds, count, 2))
    if layout == "outlier":
        x[:, 0] = 1e12, -3e9
    if layout == "two clumps":
        x[:, ::2] += 1e5
    return {"one spot": 0 * x + 3, "lattice": x.round(), "line": x * (1, 0)}.get(layout, x)


@st.composite
def arrangements(draw):
    layout, seed = draw(st.sampled_from(LAYOUTS)), draw(st.integers(0, 999))
    a = scatter(layout, draw(st.integers(1, 150)), seed)
    b = a if draw(st.booleans()) else scatter(layout, draw(st.integers(1, 150)), seed + 1)
    periodic = draw(st.booleans()) and layout not in ("outlier", "two clumps", "lattice")
    first = batch_last(a)
    return a, b, first, first if b is a else batch_last(b), (20.0, 23.0) if periodic else None


@pytest.mark.parametrize("use_cells", [False, True])
@given(arrangements(), st.sampled_from([0.5, 1.0, 2.5, 9.0]), st.integers(1, 3))
def test_forces_match_numpy(use_cells, arrangement, cutoff, threads):
    a, b, target, source, period = arrangement
    force, law = np.zeros_like(target), ss.HarmonicRepulsion.magnitude
    calls = pair_forces(
        law, (3.0, cutoff), cutoff, target, source, force, period, use_cells=use_cells
    )
    run_calls(calls, 2, threads)
    expected = reference.pair_forces(a, b, lambda d: 3 * (cutoff - d), cutoff, period)
    np.testing.assert_allclose(force.T, expected, atol=1e-10)


@pytest.mark.parametrize("use_cells", [False, True])
@given(arrangements(), st.sampled_from([1, 2]), st.sampled_from([np.inf, 3.0]), st.integers(1, 3))
def test_nearest_neighbours_match_numpy(use_cells, arrangement, k, reach, threads):
    a, b, queries, points, period = arrangement
    nearest = Nearest(queries, points, k, period, reach, use_cells)
    run_calls(nearest.calls, 2, threads)
    squared = (reference.offsets(a, b, period) ** 2).sum(axis=-1)
    if b is a:
        squared[:, np.eye(a.shape[1], dtype=bool)] = np.inf
    squared[squared > reach**2] = np.inf
    squared = np.pad(squared, ((0, 0), (0, 0), (0, k)), constant_values=np.inf)
    order = np.argsort(squared, kind="stable")[..., :k]
    expected = np.where(np.isinf(np.take_along_axis(squared, order, -1)), -1, order)
    np.testing.assert_array_equal(nearest.index.T, expected)
    distances = np.sqrt(np.take_along_axis(squared, order, -1))
    np.testing.assert_allclose(nearest.distance.T[expected >= 0], distances[expected >= 0])


@pytest.mark.parametrize("in_lanes", [False, True])
@given(st.integers(1, 60), st.integers(1, 20), st.sampled_from([np.inf, 3.0]), st.integers(1, 3))
def test_claims_match_numpy_even_among_ties(in_lanes, count, herders, reach, threads):
    worlds, ranks = 45, 3
    targets = scatter("lattice", count, count, worlds) // 4
    owners = Nearest(batch_last(targets), batch_last(scatter("lattice", herders, 0, worlds)), 1)
    radius, claimed = np.hypot(*targets.T), np.zeros((ranks, herders, worlds), np.int64)
    calls = claim_targets(owners, radius.copy(), reach, 0.5, claimed, in_lanes=in_lanes)
    run_calls([*owners.calls, *calls], worlds, threads)
    owned = (owners.index == np.arange(herders)[:, None, None]) & (owners.distance <= reach)
    urgency = np.where(owned, radius - 0.5 * owners.distance, -np.inf).transpose(1, 0, 2)
    urgency = np.pad(urgency, ((0, ranks), (0, 0), (0, 0)), constant_values=-np.inf)
    order = np.argsort(-urgency, axis=0, kind="stable")[:ranks]
    expected = np.where(np.isinf(np.take_along_axis(urgency, order, 0)), -1, order)
    np.testing.assert_array_equal(claimed, expected)


@given(
    st.sampled_from(LAYOUTS),
    st.sampled_from([2, 45]),
    st.integers(1, 40),
    st.sampled_from([1e-3, 1.0, 2.5, 30.0]),
    st.sampled_from([0, -1e9, 2560.0]),
)
def test_the_sieve_changes_no_bit_of_the_forces(layout, worlds, sources, cutoff, shift):
    target = batch_last(scatter(layout, 70, 0, worlds)) + shift
    source = batch_last(scatter(layout, sources, 1, worlds)) + shift
    # Some pairs a hair inside the cutoff, on each side of each axis, and one a whole grid away.
    edges = cutoff * np.array([[1, -1, 0, 0, 256], [0, 0, 1, -1, 0]]) * (1 - 1e-9)
    target[:, -5:] = source[:, -1:] + edges[..., None]
    forces = []
    for driver in _sifted_pairs, _all_pairs:
        forces.append(np.zeros_like(target))
        kernel = driver.using(law=ss.ConstantRepulsion.magnitude)
        run_calls([kernel.bind(target, source, (1.0,), cutoff, None, None, forces[-1])], worlds)
    np.testing.assert_array_equal(*forces)


def test_a_large_world_gets_cell_lists_and_the_same_lama_controls():
    sizes = {"populations.herders.count": 300, "populations.targets.count": 2000}
    task = ss.Task(ss.TaskConfig.load("Crowd-v0", sizes))
    task.reset(task.state.everywhere, [0])
    stages = ss.Lama().stages(task.senses)
    run_calls(stages, 1)
    used = {stage.kernel.function.__name__ for stage in [*stages, *task.simulator.stages()]}
    assert {"_search_rings", "_near_pairs"} <= used
    herders, targets = task.simulator.herders, task.simulator.targets
    np.testing.assert_allclose(herders.u, reference.lama(herders.x, targets.x), atol=1e-9)
