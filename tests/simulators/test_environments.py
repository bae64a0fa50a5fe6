import numpy as np
import pytest

import swarmsim as ss
from tests.helpers import placed

BOX = {"low": [-5, -5], "high": [5, 5]}
WHOLE_STEPS = ss.EulerMaruyamaIntegrator(dt=1)


def after_one_step(agents, **environment):
    ss.Simulator(
        [agents], [], ss.EmptyEnvironment(**environment), WHOLE_STEPS, horizon=1
    ).simulate()
    return agents.x


def test_walls_reflect_position_and_velocity():
    balls = placed([4, 0, 3, 1], [0, 0, 0, -22], kind=ss.DampedDoubleIntegrators, damping=0)
    np.testing.assert_allclose(
        after_one_step(balls, boundary=ss.Walls(**BOX)), [[3, 1, -3, 1], [0, -2, 0, -22]]
    )


def test_a_periodic_box_wraps_positions_and_forces():
    np.testing.assert_allclose(
        after_one_step(placed([4, 0], drift=[3, 0]), boundary=ss.Periodic(**BOX)), [[-3, 0]]
    )
    pair = placed([4.5, 0], [-4.5, 0])
    push = ss.HarmonicRepulsion(pair, pair, strength=1, range=2)
    ss.Simulator(
        [pair], [push], ss.EmptyEnvironment(boundary=ss.Periodic(**BOX)), WHOLE_STEPS
    ).step()
    np.testing.assert_allclose(pair.x, [[3.5, 0], [-3.5, 0]])


@pytest.mark.parametrize(
    "obstacle",
    [
        ss.Circle(center=[0, 0], radius=1),
        ss.Rectangle(center=[0, 0], size=[10, 2], angle=90, rounding=0.5),
    ],
)
def test_obstacle_force_is_the_gradient_of_the_potential(obstacle):
    # At s = 2: 12 (1/2 - 1/3) / 4 = 1/2.
    x = after_one_step(placed([3, 0], [-4.5, 0]), obstacles=[obstacle], obstacle_strength=12)
    np.testing.assert_allclose(x, [[3.5, 0], [-4.5, 0]], atol=1e-12)


@pytest.mark.parametrize("kind", [ss.SimpleIntegrators, ss.DampedDoubleIntegrators])
@pytest.mark.parametrize("integrator", [ss.EulerMaruyamaIntegrator(), ss.HeunIntegrator()])
def test_nothing_tunnels_through_a_thin_wall(kind, integrator):
    bullets = kind(count=200, sigma=1, drift=[5000, 0], start=ss.Box(low=[-9, -5], high=[-1, 5]))
    wall = ss.Rectangle(center=[0, 0], size=[1000, 0.01], angle=90)
    ss.Simulator(
        [bullets], [], ss.EmptyEnvironment(obstacles=[wall]), integrator, horizon=50
    ).simulate(0)
    assert -0.1 < bullets.x[:, 0].min() <= bullets.x[:, 0].max() < -0.005


def test_nobody_starts_in_or_enters_a_drawn_obstacle():
    rock = ss.Circle(radius=3, center=ss.Disc(radius=9))
    agents = ss.BrownianMotion(count=50, sigma=5, start=ss.Disc(radius=10))
    ground = ss.EmptyEnvironment(obstacles=[rock, rock], obstacle_strength=0)
    simulator = ss.Simulator([agents], [], ground, worlds=40)
    simulator.reset(seed=0)
    centres = np.array([simulator.scene(world).obstacles[:, :2] for world in range(40)])
    assert len(np.unique(centres)) == centres.size
    assert np.linalg.norm(centres[:, 0] - centres[:, 1], axis=1).min() >= 6
    for _ in range(50):
        assert np.linalg.norm(agents.x[:, :, None] - centres[:, None], axis=-1).min() > 3
        simulator.step()


@pytest.mark.parametrize(
    "environment",
    [{"obstacles": [ss.Circle(center=[9, 9], radius=2)]}, {"boundary": ss.Walls(**BOX)}],
)
def test_an_impossible_start_fails_clearly(environment):
    with pytest.raises(ss.ConfigError, match=r"start: cannot be placed"):
        after_one_step(ss.BrownianMotion(start=ss.Disc(center=[9, 9], radius=1)), **environment)


def test_half_of_the_obstacle_episodes_start_behind_it():
    overrides = {"populations.targets.start.otherwise.radius": 1}
    envs = ss.SwarmVectorEnv("Obstacle-v0", 2000, overrides)
    envs.reset(seed=0)
    x, obstacles = envs.simulator.targets.x[:, 0], envs.batch.task.truth.view().obstacles[:, 0]
    beyond = (x * obstacles[:, :2]).sum(axis=1) > (obstacles[:, :2] ** 2).sum(axis=1)
    assert beyond.mean() == pytest.approx(0.5, abs=0.04)
    np.testing.assert_allclose((obstacles[:, :2] * obstacles[:, 2:4]).sum(axis=1), 0, atol=1e-12)


@pytest.mark.parametrize(("turn_rate", "expected"), [(0, [1, 2 * np.pi]), (1, [-3, 0])])
def test_the_goal_follows_a_line_or_a_circle(turn_rate, expected):
    ground = ss.ShepherdingEnvironment(
        goal_position=[1, 0], goal_velocity=[0, 2], goal_turn_rate=turn_rate
    )
    integrator = ss.EulerMaruyamaIntegrator(dt=np.pi / 10)
    ss.Simulator([ss.BrownianMotion()], [], ground, integrator, horizon=10).simulate()
    np.testing.assert_allclose(ground.goal, expected, atol=1e-12)


def test_obstacles_are_laid_out_again_when_the_first_leaves_no_room():
    def lay_out(radius):
        rock = ss.Circle(radius=radius, center=ss.Box(low=[10, 0], high=[20, 0]))
        ground = ss.EmptyEnvironment(obstacles=[rock, rock])
        simulator = ss.Simulator([placed([0, 0])], [], ground, worlds=50)
        simulator.reset(seed=0)
        return np.array([simulator.scene(world).obstacles[:, 0] for world in range(50)])

    assert np.ptp(lay_out(3), axis=1).min() >= 6
    with pytest.raises(ss.ConfigError, match="no room"):
        lay_out(6)
