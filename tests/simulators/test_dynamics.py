import numpy as np
import pytest

import swarmsim as ss
from tests import reference
from tests.helpers import placed, write

INTEGRATORS = [ss.EulerMaruyamaIntegrator, ss.HeunIntegrator]
ORIGIN = ss.Disc(radius=0)


def simulate(population, steps, worlds=1, dt=0.05, integrator=ss.EulerMaruyamaIntegrator, **parts):
    ss.Simulator(
        [population], integrator=integrator(dt=dt), worlds=worlds, horizon=steps, **parts
    ).simulate(seed=0)
    return population.x


@pytest.mark.parametrize("integrator", INTEGRATORS)
@pytest.mark.parametrize(
    "noise", [{"sigma": 2}, {"diffusion": 2}, {"diffusion": ss.Uniform(low=2, high=2)}]
)
def test_free_diffusion_has_variance_sigma_squared_t(integrator, noise):
    walkers = ss.BrownianMotion(
        count=40_000, start=ORIGIN, drift=[1, -2], noise_axes=[1, 0.5], **noise
    )
    x = simulate(walkers, 60, integrator=integrator)
    np.testing.assert_allclose(x.var(axis=0), [4 * 3, 1 * 3], rtol=0.03)
    np.testing.assert_allclose(x.mean(axis=0), [3, -6], atol=0.07)


def test_damped_velocities_reach_their_stationary_variance():
    x = simulate(ss.DampedDoubleIntegrators(count=20_000, damping=2, sigma=3), 300, dt=0.01)
    np.testing.assert_allclose(x[:, 2:].var(axis=0), 3**2 / (2 * 2), rtol=0.05)


@pytest.mark.parametrize(("integrator", "order"), [*zip(INTEGRATORS, (1, 2), strict=True)])
def test_order_of_convergence(integrator, order):
    def error(steps):  # x'' = -x from x = 1 is a cosine
        mass = placed([1, 0, 0, 0], kind=ss.DampedDoubleIntegrators, damping=0)
        anchor = placed([0, 0], kind=ss.FixedPopulation)
        parts = [mass, anchor], [ss.Cohesion(mass, anchor)], None, integrator(dt=1 / steps)
        ss.Simulator(*parts, horizon=steps).simulate()
        return np.hypot(mass.x[0, 0] - np.cos(1), mass.x[0, 2] + np.sin(1))

    assert np.log2(error(40) / error(80)) == pytest.approx(order, abs=0.05)


@pytest.mark.parametrize(
    ("integrator", "variance"), [*zip(INTEGRATORS, (2 / 3, 6 / 13), strict=True)]
)
def test_a_noisy_spring_has_the_variance_of_its_scheme(integrator, variance):
    # With dt = 1/2, Euler gives x/2 + ΔW and Heun 5x/8 + 3ΔW/4. The exact variance is 1/2.
    walkers, anchor = ss.BrownianMotion(count=100_000), placed([0, 0], kind=ss.FixedPopulation)
    parts = [walkers, anchor], [ss.Cohesion(walkers, anchor)], None, integrator(dt=0.5)
    ss.Simulator(*parts, horizon=40).simulate(seed=0)
    assert walkers.x.var() == pytest.approx(variance, rel=0.01)


@pytest.mark.parametrize("count", [10, 19])
def test_a_herding_step_matches_numpy(count):
    quiet = {"populations.targets.sigma": 0, "observation": {"type": "Positions"}}
    envs = ss.SwarmVectorEnv("Crowd-v0", 21, quiet | {"populations.herders.count": count})
    envs.reset(seed=0)
    targets, herders = envs.simulator.populations
    for actions in np.random.default_rng(0).uniform(-1, 1, (10, 21, 2 * count)):
        before = targets.x.copy()
        x, h = reference.herding_step(before, herders.x, 8 * actions.reshape(21, count, 2), 0)
        observations, rewards, *_ = envs.step(actions)
        np.testing.assert_allclose(observations, np.hstack([h, x]).reshape(21, -1) / 25, atol=1e-6)
        np.testing.assert_allclose(targets.x, x, atol=1e-12)
        np.testing.assert_allclose(rewards, reference.reward(before, x, h), atol=1e-12)


def test_the_choice_of_observation_changes_no_bit_of_the_reward():
    rewards = []
    for observation in "Positions", "Egocentric":
        envs = ss.SwarmVectorEnv("Crowd-v0", 21, {"observation": {"type": observation}})
        envs.reset(seed=0)
        rewards.append([envs.step(np.zeros((21, 20)))[1] for _ in range(10)])
    np.testing.assert_array_equal(*rewards)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4", "i1", np.longdouble])
def test_actions_of_any_real_type_and_order_move_the_herders(dtype):
    envs = ss.SwarmVectorEnv("Gather-v0", 3, {"observation": {"type": "Positions"}})
    envs.reset(seed=0)
    before = envs.simulator.herders.x.copy()
    actions = np.array([[1, 0, 0, -1], [0, 1, 0, 0], [-1, 0, 0, 1]], dtype, order="F")
    envs.step(actions)
    moves = 8 * 0.05 * actions.astype(float).reshape(3, 2, 2)
    np.testing.assert_allclose(envs.simulator.herders.x - before, moves, atol=1e-12)


def test_limits_on_speed_and_state():
    dog = placed([0, 0], max_speed=5)
    ss.GymSimulator([dog], integrator=ss.EulerMaruyamaIntegrator(dt=1)).step([[30, 40]])
    np.testing.assert_allclose(dog.x, [[3, 4]])
    pushed = {"kind": ss.DampedDoubleIntegrators, "drift": [30, 40], "damping": 0}
    np.testing.assert_allclose(
        simulate(placed([0, 0], max_speed=1, **pushed), 9)[0, 2:], [0.6, 0.8]
    )
    penned = placed([0, 0], drift=[1, -1], limits=[[None, 0.1], [None, None]])
    np.testing.assert_allclose(simulate(penned, 20), [[0.1, -1]])


def test_a_control_period_holds_the_action_for_whole_steps():
    def final(steps, **timing):
        dog = placed([0, 0], sigma=1)
        simulator = ss.GymSimulator([dog], integrator=ss.EulerMaruyamaIntegrator(dt=0.1, **timing))
        simulator.reset(seed=0)
        for _ in range(steps):
            simulator.step([[1, 0]])
        return dog.x

    np.testing.assert_array_equal(final(2, control_period=0.3), final(6))
    with pytest.raises(ss.ConfigError, match=r"control_period.*whole number"):
        final(1, control_period=0.25)


def test_parameters_per_agent_per_episode_and_from_files():
    def speeds(value, worlds=1):
        return simulate(
            ss.SimpleIntegrators(count=3, start=ORIGIN, drift=[value, 0]), 1, worlds, dt=1
        )[..., 0]

    np.savez("speeds.npz", speed=[4, 5, 6])
    assert speeds([1, 2, 3]).tolist() == [1, 2, 3]
    assert speeds(ss.Column(file="speeds.npz", column="speed")).tolist() == [4, 5, 6]
    assert speeds(ss.Column(file=write("s.csv", "v\n7\n8\n9\n"), column="V")).tolist() == [7, 8, 9]
    own, shared = (speeds(ss.Normal(mean=2, std=3, shared=each), 4000) for each in (False, True))
    assert (own.mean(), own.std()) == pytest.approx((2, 3), abs=0.1)
    assert np.ptp(own, axis=1).all() and not np.ptp(shared, axis=1).any() and np.ptp(shared) > 0
    with pytest.raises(ss.ConfigError, match="2 values for 3 agents"):
        speeds([1, 2])
    with pytest.raises(ss.ConfigError, match=r"sigma.*negative"):
        ss.BrownianMotion(sigma=ss.Normal(mean=1, std=1))


def test_starts_are_uniform_by_area():
    def starts(start):
        agents = ss.FixedPopulation(count=50_000, start=start)
        return simulate(agents, 1)

    disc = np.linalg.norm(starts(ss.Disc(radius=2, center=[5, 5])) - 5, axis=1)
    assert disc.max() <= 2 and np.mean(disc < 1) == pytest.approx(1 / 4, abs=0.01)
    ring = np.linalg.norm(starts(ss.Ring(inner=1, outer=3)), axis=1)
    assert ring.min() >= 1 and np.mean(ring < 2) == pytest.approx(3 / 8, abs=0.01)
    box = starts(ss.Box(low=[0, -4], high=[2, 0]))
    np.testing.assert_allclose([box.min(axis=0), box.mean(axis=0)], [[0, -4], [1, -2]], atol=0.02)


def test_divergence_is_an_error_that_suggests_a_smaller_dt():
    stiff = placed([0, 0, 1, 1], kind=ss.DampedDoubleIntegrators, damping=1000)
    with pytest.raises(ss.DivergenceError, match="smaller dt"):
        simulate(stiff, 500)
