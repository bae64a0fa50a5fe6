import numpy as np
import pytest

import swarmsim as ss
from tests import reference
from tests.helpers import placed

# A law, its parameters, its magnitude at distance 2 worked out by hand, and its equation.
LAWS = [
    (ss.HarmonicRepulsion, {"strength": 3, "range": 2.5}, 1.5, lambda d: 3 * (2.5 - d)),
    (ss.ConstantRepulsion, {"strength": 2, "range": 3}, 2, lambda d: 2 + 0 * d),
    (
        ss.PowerLawRepulsion,
        {"strength": 8, "power": 2, "range": 4},
        1.5,
        lambda d: np.minimum(8 / d**2 - 0.5, 100),
    ),
    (
        ss.PowerLawInteraction,
        {"repulsion": 16, "repulsion_power": 3, "attraction": 8, "attraction_power": 1, "range": 4},
        -0.25,
        lambda d: np.clip(16 / d**3 - 8 / d + 1.75, -100, 100),
    ),
    (
        ss.LennardJones,
        {"epsilon": 2, "sigma": 1, "range": 3},
        -93 / 256,
        lambda d: np.clip(48 * (2 / d**13 - 1 / d**7), -100, 100),
    ),
    (ss.Cohesion, {"strength": 0.5, "range": 3}, -1, lambda d: -0.5 * d),
]
each_law = pytest.mark.parametrize(
    ("law", "parameters", "at_two", "equation"), LAWS, ids=[each[0].__name__ for each in LAWS]
)


@each_law
def test_two_agents_feel_the_value_worked_by_hand(law, parameters, at_two, equation):
    targets, source = placed([2.2, 2.6], [1, 1], [50, 1]), placed([1, 1])
    expected = [[0.6 * at_two, 0.8 * at_two], [0, 0], [0, 0]]
    np.testing.assert_allclose(
        law(targets, source, **parameters).get_interaction(), expected, atol=1e-12
    )


@each_law
def test_a_batch_matches_numpy(law, parameters, at_two, equation):
    agents = ss.SimpleIntegrators(count=30, start=ss.Disc(radius=6))
    simulator = ss.Simulator([agents], [law(agents, agents, **parameters)], worlds=19)
    simulator.reset(seed=0)
    expected = agents.x + 0.05 * reference.pair_forces(
        agents.x, agents.x, equation, parameters["range"]
    )
    simulator.step()
    np.testing.assert_allclose(agents.x, expected, atol=1e-10)


def test_alignment_pulls_velocities_together():
    birds = placed([0, 0, 1, 0], [1, 0, 0, 2], [9, 0, 5, 5], kind=ss.DampedDoubleIntegrators)
    force = ss.VelocityAlignment(birds, birds, strength=0.5, range=2).get_interaction()
    np.testing.assert_allclose(force, [[-0.5, 1], [0.5, -1], [0, 0]])


@pytest.mark.parametrize("count", [20, 400])
def test_alignment_matches_numpy(count):
    birds = ss.DampedDoubleIntegrators(count=count, start=ss.Disc(radius=count**0.5))
    birds.x = np.random.default_rng(0).normal(size=(count, 4)) * 4
    near = np.linalg.norm(reference.offsets(birds.x, birds.x), axis=-1) < 2
    expected = near @ birds.x[:, 2:] - near.sum(axis=1)[:, None] * birds.x[:, 2:]
    np.testing.assert_allclose(
        ss.VelocityAlignment(birds, birds, range=2).get_interaction(), expected, atol=1e-10
    )


def test_alignment_needs_velocities():
    walkers = ss.BrownianMotion(count=2)
    with pytest.raises(ss.ConfigError, match="need velocities"):
        ss.Simulator([walkers], [ss.VelocityAlignment(walkers, walkers)])


@pytest.mark.parametrize("neighbours", [4, 29])
def test_sheep_match_numpy(neighbours):
    quiet = {"heading_noise": 0, "grazing": 0, "neighbours": neighbours}
    sheep = ss.StrombomSheep(count=30, start=ss.Box(low=[20, 0], high=[60, 8]), **quiet)
    dogs = placed([0, 0], [0, 20], kind=ss.FixedPopulation)
    fear = ss.ConstantRepulsion(sheep, dogs, range=45)
    simulator = ss.Simulator([sheep, dogs], [fear], integrator=ss.EulerMaruyamaIntegrator(dt=1))
    simulator.reset(seed=0)
    for _ in range(10):
        expected = reference.sheep_step(sheep.x[:, :2], sheep.x[:, 2:], dogs.x, neighbours)
        simulator.step()
        np.testing.assert_allclose(sheep.x[:, :2], expected, atol=1e-9)


def test_calm_sheep_graze_at_their_rate():
    sheep = ss.StrombomSheep()
    simulator = ss.Simulator([sheep], integrator=ss.EulerMaruyamaIntegrator(dt=1), worlds=20_000)
    simulator.reset(seed=0)
    before = sheep.x[:, 0, :2].copy()
    simulator.step()
    moved = np.linalg.norm(sheep.x[:, 0, :2] - before, axis=1)
    assert set(moved.round(9)) == {0, 1}
    assert moved.mean() == pytest.approx(0.05, abs=0.006)


@each_law
@pytest.mark.parametrize("change", ["mirror", "reorder"])
def test_symmetries_carry_over_to_the_result(law, parameters, at_two, equation, change):
    start = reference.disc(np.random.default_rng(0), 12, 5)
    order = np.random.default_rng(1).permutation(12)
    transform = {"mirror": lambda x: x * (-1, 1), "reorder": lambda x: x[order]}[change]

    def final(x):
        agents = placed(*x.tolist())
        slow = ss.EulerMaruyamaIntegrator(dt=1e-4)
        ss.Simulator(
            [agents], [law(agents, agents, **parameters)], integrator=slow, horizon=50
        ).simulate()
        return agents.x

    np.testing.assert_allclose(final(transform(start)), transform(final(start)), atol=1e-9)


class Fussy(ss.PairInteraction):
    @staticmethod
    def magnitude(d):
        if d < 2:
            raise ValueError("too close")
        return 1.0


def test_an_error_in_a_users_law_names_the_law():
    agents = placed([0, 0], [1, 0])
    with pytest.raises(ss.ConfigError, match=r"Fussy\.magnitude raised"):
        ss.Simulator([agents], [Fussy(agents, agents)]).step()
