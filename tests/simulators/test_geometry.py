"""Shifting a periodic world changes nothing, and scaling every length scales what happens."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swarmsim as ss
from swarmsim.evaluation.episodes import Episodes
from tests.helpers import placed

SIDE = 30


def world(seed, boundary, obstacles, rule, scale=1.0, shift=(0, 0)):
    """A small task with everything close together, as a config. The box is never shifted."""
    generator = np.random.default_rng(seed)

    def point():
        moved = generator.uniform(-8, 8, 2) + shift
        return (scale * ((moved + SIDE / 2) % SIDE - SIDE / 2)).tolist()

    def disc(radius):
        return {"type": "Disc", "center": point(), "radius": scale * radius}

    shapes = {
        "none": [],
        "rock": [{"type": "Circle", "center": point(), "radius": scale * 1.5}],
        "wall": [
            {"type": "Rectangle", "center": point(), "size": [scale * 22, scale], "angle": 30}
        ],
        "drawn": [
            {"type": "Rectangle", "center": disc(5), "size": [scale * 3, scale]} for _ in "ab"
        ],
    }
    half = scale * SIDE / 2
    start = {"type": "BehindObstacle", "gap": scale, "depth": scale, "otherwise": disc(5)}
    return {
        "environment": {
            "boundary": boundary
            and {"type": boundary, "low": [-half, -half], "high": [half, half]},
            "obstacles": shapes[obstacles],
            "goal_position": point(),
            "goal_radius": scale * 4,
            "obstacle_strength": scale**4 * 10,
            "obstacle_range": scale * 3,
            "obstacle_max_force": scale * 5,
        },
        "populations": {
            "targets": {
                "type": "BrownianMotion",
                "count": 5,
                "sigma": scale,
                "start": start if obstacles == "drawn" else disc(5),
            },
            "herders": {
                "type": "SimpleIntegrators",
                "count": 2,
                "max_speed": scale * 8,
                "start": disc(5),
            },
        },
        "interactions": {
            "fear": {
                "type": "HarmonicRepulsion",
                "target": "targets",
                "source": "herders",
                "range": scale * 2.5,
            }
        },
        "task": {
            "horizon": 15,
            "hold": 10,
            "success": {"type": rule},
            "sensing_radius": scale * 25,
        },
        "reward": {"progress": 1 / scale, "distance": 0.005 / scale, "approach": 0.005 / scale},
        "observation": {
            "type": "Egocentric",
            "herd": True,
            "ways": obstacles != "none",
            "near": scale * 2.5,
            "far": scale * 15,
            "clearance": scale * 2.5,
        },
    }


def policy(name, scale):
    return {
        "lama": ss.Lama(delta=scale * 1.25, clearance=scale * 2.5),
        "strombom": ss.Strombom(spacing=scale * 0.5),
        "random": ss.Random(),
        "mppi": ss.Mppi(samples=4, standoff=scale * 1.25, temperature=scale * 1e3),
    }[name]


def play(config, controller, scale=1.0):
    """On each step: offsets from the goal in units of `scale`, rewards, verdicts, observations."""
    task = ss.Task(ss.TaskConfig.load(config))
    encoding, record = task.encoding(), []
    observe = task.simulator.schedule(encoding.observe)
    for _ in Episodes(task, ss.load_policy(controller)).play(np.array([1], np.uint64)):
        observe.run()
        view = task.truth.view()
        offsets = np.concatenate([view.herders, view.targets], axis=1) / scale
        record.append(
            np.concatenate([offsets.ravel(), task.rewards[0], task.met, encoding.observations[0]])
        )
    return np.array(record)


SEEDS = st.integers(0, 999)
OBSTACLES = st.sampled_from(["none", "rock", "wall", "drawn"])
RULES = st.sampled_from(["TargetsInside", "CentreInside"])
SHIFTS = st.tuples(st.floats(-SIDE, SIDE), st.floats(-SIDE, SIDE))


@given(SEEDS, OBSTACLES, RULES, st.sampled_from(["lama", "strombom", "random", "mppi"]), SHIFTS)
@pytest.mark.slow
def test_shifting_a_periodic_world_changes_nothing(seed, obstacles, rule, name, shift):
    here, there = (
        play(world(seed, "Periodic", obstacles, rule, shift=each), policy(name, 1))
        for each in ((0, 0), shift)
    )
    np.testing.assert_allclose(there, here, atol=1e-4)


@given(
    SEEDS,
    st.sampled_from([None, "Walls", "Periodic"]),
    OBSTACLES,
    RULES,
    st.sampled_from(["lama", "strombom", "random"]),
    st.sampled_from([1e-9, 1e-6, 1e-3, 0.37, 1e3, 1e6]),
)
@pytest.mark.slow
def test_scaling_every_length_scales_what_happens(seed, boundary, obstacles, rule, name, scale):
    plain, scaled = (
        play(world(seed, boundary, obstacles, rule, each), policy(name, each), each)
        for each in (1.0, scale)
    )
    np.testing.assert_allclose(scaled, plain, atol=1e-4)


@pytest.mark.parametrize(
    ("start", "move", "periodic", "end"),
    [
        ([-5, 4.5], [10, 0], False, [5, 4.5]),  # it passes the disc
        ([-9, 2.4], [10, 0], False, [-3.2, 2.4]),  # it meets the disc, at a 3-4-5 triangle
        ([9, 0], [8, 0], True, [-4, 0]),  # it meets the next image
    ],
)
@pytest.mark.usefixtures("either_backend")
def test_a_move_stops_exactly_where_it_meets_an_obstacle(start, move, periodic, end):
    agent, box = placed(start, drift=move), ss.Periodic(low=[-10, -10], high=[10, 10])
    rock = ss.Circle(center=[0, 0], radius=4)
    ground = ss.EmptyEnvironment(
        boundary=box if periodic else None, obstacles=[rock], obstacle_strength=0
    )
    ss.Simulator([agent], [], ground, ss.EulerMaruyamaIntegrator(dt=1)).step()
    np.testing.assert_allclose(agent.x[0], end, atol=1e-5)


def test_nothing_enters_any_image_of_an_obstacle_at_any_speed():
    agents = ss.BrownianMotion(count=500, sigma=300, start=ss.Box(low=[-10, -10], high=[10, 10]))
    rock, box = ss.Circle(center=[9, -9], radius=4), ss.Periodic(low=[-10, -10], high=[10, 10])
    simulator = ss.Simulator([agents], [], ss.EmptyEnvironment(boundary=box, obstacles=[rock]))
    for _ in range(10):
        simulator.step()
        assert np.linalg.norm((agents.x - [9, -9] + 10) % 20 - 10, axis=1).min() > 4


def test_a_flock_across_the_far_edges_is_not_centred_on_the_goal():
    box = {"environment.boundary": ss.Periodic(low=[0, 0], high=[225, 225]), "task.horizon": 20}
    assert ss.evaluate("idle", "Flock-v0", 50, overrides=box).summary["success_rate"]["value"] == 0
    round_the_corner = box | {"populations.targets.start": ss.Disc(radius=30)}
    assert (
        ss.evaluate("idle", "Flock-v0", 50, overrides=round_the_corner).summary["success_rate"][
            "value"
        ]
        == 1
    )


@pytest.mark.usefixtures("either_backend")
def test_lama_ignores_an_obstacle_that_is_not_in_its_way():
    sheep, dog = placed([-8, 0]), placed([1, 0], max_speed=8)
    ground = ss.ShepherdingEnvironment(
        goal_position=[-15, 0],
        boundary=ss.Periodic(low=[-25, -25], high=[25, 25]),
        obstacles=[ss.Circle(center=[22, 0], radius=2)],
    )
    ss.Simulator([sheep, dog], [], ground, controllers=[ss.Lama()]).step()
    np.testing.assert_allclose(dog.u, [[5 * (-8 + 1.25 - 1), 0]])
