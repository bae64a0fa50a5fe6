import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmsim.kernels.compiler import GroupKernel
from swarmsim.kernels.lanes import cast, halves, view, where
from swarmsim.kernels.observations import to_rows
from swarmsim.kernels.schedule import _Programs

UNTOUCHED = -7.0


@GroupKernel
def exercise(x, table, out, w):
    a, b = x[0, w], x[1, w]
    out[0, w] = math.sqrt(abs(a)) / b - 2 * a
    out[1, w] = where((a < b) | ~(b >= 0), np.rint(-a), min(a, max(b, 0.5)))
    out[2, w] = cast(a, np.float32)
    out[3, w], out[4, w] = halves(view(a, np.uint64))
    out[5, w] = table[cast(abs(a), np.int64) & 3, w]
    total = 0.0
    for row in range(table.shape[0]):
        total += table[row, w]
    out[6, w] = total


def in_numpy(x, table):
    a, b = x
    return [
        np.sqrt(abs(a)) / b - 2 * a,
        np.where((a < b) | (b < 0), np.rint(-a), np.minimum(a, np.maximum(b, 0.5))),
        a.astype(np.float32),
        *np.divmod(a.view(np.uint64), 2**32),
        table[abs(a).astype(int) % 4, np.arange(len(a))],
        np.cumsum(table, axis=0)[-1],
    ]


@st.composite
def slices(draw, worlds):
    lo = draw(st.integers(0, worlds - 1))
    return lo, draw(st.integers(lo + 1, worlds))


@pytest.mark.parametrize("worlds", [3, 13, 150])
@given(st.data(), st.integers(0, 999))
def test_lanes_compute_as_numpy_does_and_write_only_their_own_worlds(worlds, data, seed):
    x, table = np.split(np.random.default_rng(seed).normal(0, 5, (6, worlds)), [2])
    (lo, hi), out = data.draw(slices(worlds)), np.full((7, worlds), UNTOUCHED)
    _Programs([exercise.bind(x, table, out)], [(lo, hi)]).run()
    expected = np.full_like(out, UNTOUCHED)
    expected[:, lo:hi] = np.array(in_numpy(x, table))[:, lo:hi]
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("worlds", [3, 13, 150])
@given(st.data(), st.integers(1, 20), st.integers(1, 3))
def test_columns_turn_into_rows(worlds, data, width, herders):
    columns = np.arange(width * herders * worlds, dtype=np.float32).reshape(width, herders, worlds)
    (lo, hi), out = data.draw(slices(worlds)), np.full(columns.T.shape, UNTOUCHED, np.float32)
    _Programs([to_rows.bind(columns, out)], [(lo, hi)]).run()
    expected = np.full_like(out, UNTOUCHED)
    expected[lo:hi] = columns.T[lo:hi]
    np.testing.assert_array_equal(out, expected)
