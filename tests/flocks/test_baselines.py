"""The field's controllers, against their published and exact values."""

import numpy as np
import pytest

import swarmsim as ss
from swarmsim.controllers.arc import span_of_arc, speed_of_arc
from tests.helpers import ROOT, placed


def run(controller, targets, herders, steps, interactions=(), dt=0.05):
    integrator, ground = ss.EulerMaruyamaIntegrator(dt=dt), ss.ShepherdingEnvironment()
    simulator = ss.Simulator(
        [targets, herders], interactions, ground, integrator, [controller], horizon=steps
    )
    simulator.simulate(0)


@pytest.mark.parametrize(("count", "radius"), [(2, 15), (3, 19.7148)])
def test_kubos_dogs_settle_on_a_ring(count, radius):
    dogs = ss.SimpleIntegrators(count=count)
    run(ss.Kubo(summed=True), placed([0, 0], kind=ss.FixedPopulation), dogs, 8000)
    np.testing.assert_allclose(np.hypot(*dogs.x.T), radius, atol=1e-3)


def test_kubos_dogs_are_quicker_when_they_keep_apart():
    policies = [{"type": "kubo", "mutual": gain} for gain in (0, 1000)]
    results = ss.evaluate(
        policies, "Pack-v0", 8, overrides={"populations.targets.count": 30}
    ).results
    seconds = [0.05 * each.summary["solved_steps"]["value"] for each in results]
    assert seconds == pytest.approx([84, 50], rel=0.3)  # from an independent script


def test_the_arc_gives_the_speed_that_is_asked_of_it():
    assert speed_of_arc(4, 1, np.pi / 2) == pytest.approx(3.3461, abs=1e-4)
    assert span_of_arc(4, 1, 3.3461) == pytest.approx(np.pi / 2, abs=1e-3)
    sheep, dogs = placed([3, 4], kind=ss.FixedPopulation), ss.SimpleIntegrators(count=4)
    run(ss.Arc(radius=1, offset=1, gain=0.5), sheep, dogs, 200)
    push = ss.InverseSquareRepulsion(sheep, dogs).get_interaction()
    np.testing.assert_allclose(push, [[-1.2, -1.6]], atol=1e-6)


def test_the_arc_brings_a_sheep_home():
    sheep, dogs = (
        placed([6, 8]),
        ss.SimpleIntegrators(count=4, start=ss.Disc(center=[9, 12], radius=1)),
    )
    run(
        ss.Arc(radius=1, offset=0.2, alpha=30),
        sheep,
        dogs,
        3000,
        [ss.InverseSquareRepulsion(sheep, dogs)],
        dt=0.01,
    )
    assert np.hypot(*sheep.x[0]) < 0.5


@pytest.mark.parametrize(("herders", "time"), [([[4, 0], [-4, 0]], 8.5), (None, 5.9)])
def test_aulettas_herders_take_as_long_as_in_an_independent_script(herders, time):
    two = {"populations.herders": {"count": 2, "start": {"positions": herders}}} if herders else {}
    result = ss.evaluate(
        {"type": "auletta", "offset": 1}, ROOT / "configs/auletta.yaml", 64, overrides=two
    )
    assert result.summary["success_rate"]["value"] == 1
    assert 0.006 * result.summary["solved_steps"]["value"] == pytest.approx(time, rel=0.12)


@pytest.mark.parametrize(
    ("rule", "chosen"),
    [("global", [0, 1]), ("static", [0, 1]), ("leader", [1, 0]), ("peer", [2, 0])],
)
def test_aulettas_rules_share_the_targets_out(rule, chosen):
    def at(radii, degrees):
        points = np.multiply(radii, np.exp(1j * np.radians(degrees)))
        return np.column_stack([points.real, points.imag])

    # Static sectors split at ±90°, the leader's at 10° and 190°, the peers' at 130° and 310°.
    targets = placed(*at([9, 8, 7, 3], [-60, 150, 60, 200]), kind=ss.FixedPopulation)
    herders = placed(*at(12, [100, 160]))
    simulator = ss.Simulator(
        [targets, herders], controllers=[ss.Auletta(rule=rule)], backend="python"
    )
    simulator.step()
    assert simulator.state.arrays["controller/chosen"].ravel().tolist() == chosen


def test_the_soft_choice_is_its_formula_and_tends_to_lama():
    x = np.array([[4.0, 1], [2, -3], [3, 3.2], [20, 0]])

    def control(controller, targets):
        herder = placed([2, 0], max_speed=1e3)
        run(controller, placed(*targets), herder, 1)
        return herder.u[0]

    size = np.linalg.norm(x[:3], axis=1, keepdims=True)
    weights = np.exp(2 * size)
    expected = -3 * (weights * ((2, 0) - x[:3] - 2.5 * x[:3] / size)).sum(axis=0) / weights.sum()
    np.testing.assert_allclose(control(ss.SoftLama(gamma=2, delta=2.5, radius=5), x), expected)
    np.testing.assert_allclose(control(ss.SoftLama(gamma=1e4), x), control(ss.Lama(alpha=3), x))
    assert not control(ss.SoftLama(radius=1), x).any()
