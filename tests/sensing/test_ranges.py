"""Range sensors sit on a herder's body, wherever it believes that is."""

import pytest

import swarmsim as ss

ROCK = {"type": "Circle", "center": [6, 0], "radius": 2}
ERRORS = {"task.pose_noise": 1, "task.heading_noise": 0.5}


class Passing(ss.Stack):
    def compute(self, view):
        return super().compute(view)


def ranges(kind, information, errors):
    """Of a robot at the origin with a rock ahead, a sheep to its left and a fellow behind it."""

    def at(*positions):
        return {"count": len(positions), "start": {"type": "Explicit", "positions": positions}}

    robots = {"type": "Unicycles", "max_speed": 1, "initial_heading": 0, "body_radius": 1}
    config = {
        "environment": {"goal_position": [0, -30], "obstacles": [ROCK]},
        "populations": {
            "targets": {"type": "BrownianMotion", "body_radius": 1} | at([0, 3]),
            "herders": robots | at([0, 0], [-7, 0]),
        },
        "task": {"information": information},
        "observation": kind(terms={"rays": ss.Rays(count=4, range=10)}, frame="body"),
    }
    return 10 * (1 - ss.SwarmEnv(config, errors).reset(seed=1)[0][:4])


@pytest.mark.parametrize("kind", [ss.Stack, Passing])
@pytest.mark.parametrize("information", ["local", "shared"])
def test_rays_leave_from_the_true_pose(kind, information, either_backend):
    assert ranges(kind, information, ERRORS) == pytest.approx([4, 2, 6, 10], abs=1e-5)


@pytest.mark.parametrize("information", ["local", "shared"])
def test_the_nearest_terrain_is_measured_from_the_true_position(information, either_backend):
    class Feeler(ss.Observation):
        def compute(self, view):
            return view.nearest_terrain

    overrides = {
        "environment.obstacles": [ROCK],
        "populations.herders.start": {"type": "Explicit", "positions": [[0, 0]]},
        "task": {"information": information, "map": "unknown", "pose_noise": 1},
        "observation": Feeler(),
    }
    observation, _ = ss.SwarmEnv("Drive-v0", overrides).reset(seed=0)
    assert observation.ravel() == pytest.approx([4, 0])
