"""Fields wrap round a periodic box, in the physics and in pictures."""

import numpy as np
import pytest

import swarmsim as ss
from swarmsim.errors import ConfigError
from tests.helpers import placed

POINTS = np.array([[9.0, 0], [-9, 0], [-5, 0]])
# It lies across the right edge, and so also covers x up to -7.
STRIP = ss.Polygon(points=[[8, -5], [13, -5], [13, 5], [8, 5]])
# The flow along y is a tenth of the x of the grid, which has -9 at 11 and -5 at 15.
RAMP = ss.FieldGrid(low=[0, -10], high=[20, 10], values=[[[0, 0], [0, 2]]] * 2)


def flows(field):
    agents = placed(*POINTS.tolist())
    box = ss.Periodic(low=[-10, -10], high=[10, 10])
    environment = ss.EmptyEnvironment(fields={"wind": field}, boundary=box)
    ss.Simulator([agents], (), environment, ss.EulerMaruyamaIntegrator(dt=1)).step()
    return agents.x[:, 1]


@pytest.mark.parametrize(
    ("field", "expected"),
    [(ss.Flow(region=STRIP, velocity=[0, 1]), [1, 1, 0]), (ss.Flow(grid=RAMP), [0.9, 1.1, 1.5])],
)
def test_a_field_wraps(field, expected, either_backend):
    assert flows(field) == pytest.approx(expected)
    assert field.patch.at(POINTS, (20, 20))[:, 1] == pytest.approx(expected)


def test_a_field_that_would_overlap_itself_is_refused():
    with pytest.raises(ConfigError, match=r"wind\.grid: is 25 by 20"):
        flows(ss.Flow(grid=ss.FieldGrid(low=[0, -10], high=[25, 10], values=RAMP.values)))
