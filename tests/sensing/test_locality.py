"""Two worlds that differ only in what a herder cannot sense give it the same row and command."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import swarmsim as ss
from swarmsim.controllers.evolved import SHAPE
from swarmsim.engine import once
from swarmsim.policies import load_policy

RADIUS, HALF_VIEW = 7, np.radians(110)
WALL = [[3, -4], [3, 4]]
OPEN = {
    "environment": {"goal_radius": 2},
    "populations": {
        "targets": {"type": "BrownianMotion", "count": 5, "start": {"radius": 9, "type": "Disc"}},
        "herders": {"type": "SimpleIntegrators", "count": 3, "max_speed": 8},
    },
    "task": {"sensing_radius": RADIUS, "observation_noise": 0.1},
}
ZONE = {"type": "Avoid", "region": {"type": "Circle", "center": [-3, 3], "radius": 1.5}}
HOME = {"type": "Reach", "region": {"type": "Circle", "center": [0, 0], "radius": 2}}
ROBOTS = {"type": "Unicycles", "count": 3, "max_speed": 8, "body_radius": 0.6}
# Both safety filters and the search are at work here.
WALLED = {
    "environment": {
        "obstacles": [{"type": "Fence", "points": WALL, "opaque": True}],
        "goals": {"home": HOME, "pond": ZONE},
    },
    "populations": {
        "targets": OPEN["populations"]["targets"] | {"body_radius": 0.4},
        "herders": ROBOTS | {"start": {"type": "Disc", "radius": 9}},
    },
    "task": OPEN["task"] | {"field_of_view": 220, "pose_noise": 0.05, "sensing_delay": 1},
}
ROCKS = [{"type": "Circle", "center": [x, -6], "radius": 1} for x in (-8, 0, 8)]
MAPLESS = OPEN | {
    "environment": {"goal_radius": 2, "obstacles": ROCKS},
    "task": OPEN["task"] | {"map": "unknown", "dropout": 0.2, "sensing_nearest": 2},
}
GUARDED = OPEN | {"environment": {"goals": {"pond": ZONE}}}
PEN = {"type": "Circle", "radius": 2, "center": {"type": "Ring", "inner": 9, "outer": 10}}
MAZE = {
    "environment": {
        "boundary": {"type": "Walls", "low": [-12, -12], "high": [12, 12]},
        "levels": {"type": "Maze", "columns": 5, "rows": 5},
        "goals": {"home": {"type": "Reach", "region": PEN}},
    },
    "populations": OPEN["populations"],
    "task": OPEN["task"] | {"map": "unknown", "hidden_goals": True},
}
# Every message is lost, since those that arrive do tell a herder of what it cannot sense.
PENNED = {
    "environment": {
        "goals": {"pens": {"type": "Pens", "count": 2, "seen_by": "drone", "region": PEN}}
    },
    "populations": OPEN["populations"] | {"drone": {"type": "SimpleIntegrators", "max_speed": 8}},
    "task": OPEN["task"] | {"herders": ["herders", "drone"], "messages": {"size": 3, "loss": 1}},
}
WORLDS = {"open": OPEN, "walled": WALLED, "mapless": MAPLESS, "guarded": GUARDED}
WORLDS |= {"maze": MAZE, "penned": PENNED}

RICH = ss.Egocentric(claimed=2, nearest=2, fellows=2, herd=True, search=True, rays=4)
OBSERVATIONS = [RICH, ss.Positions(), ss.AgentSet(), ss.TopDown(size=4), ss.Sightings(rays=4)]
ACTIONS = [ss.Velocity(safe=True), ss.Residual(), ss.TargetSelection()]
CONTROLLERS = [
    *(ss.Lama(search=True), ss.Assign(), ss.SoftLama(), ss.Strombom(), ss.Kubo()),
    *(ss.Arc(), ss.Random()),
    *(ss.Auletta(rule=rule) for rule in ("global", "peer")),
    *(ss.Caging(), ss.Lead()),
]


def could_sense(world, pose, places):
    """By geometry alone, whether a herder at this pose might sense something at each place."""
    offsets = places - pose[:2]
    sensed = np.linalg.norm(offsets, axis=1) <= RADIUS
    if world is WALLED:
        bearings = np.angle((offsets @ [1, 1j]) * np.exp(-1j * pose[2]))
        lines = [shapely.LineString([pose[:2], place]) for place in places]
        sensed &= (abs(bearings) <= HALF_VIEW) & ~shapely.intersects(
            lines, shapely.LineString(WALL)
        )
    return sensed


def pose_twins(task, world, generator):
    """Scatter the agents. The second world's are elsewhere, wherever herder 0 senses neither."""
    targets, herders = (each.x for each in task.simulator.populations[:2])
    for x in herders, targets:
        x[:] = generator.uniform(-8, 8, x.shape[1:])
    for x, first in (herders, 1), (targets, 0):
        other = generator.uniform(-12, 12, x[0, first:].shape)
        known = [could_sense(world, herders[0, 0], each[:, :2]) for each in (x[0, first:], other)]
        hidden = ~(known[0] | known[1])
        x[1, first:][hidden] = other[hidden]


class Twins:
    """Two worlds with one seed, and something that decides in them."""

    def __init__(self, world, part, information="local"):
        self.world = WORLDS[world]
        config = ss.TaskConfig.load(self.world, {"task.information": information})
        self.task, self.encoding = ss.Task(config, 2), None
        if isinstance(part, ss.Controller):
            stages = load_policy(part, config).stages(self.task).decide
        else:
            observation, action = (RICH, part) if isinstance(part, ss.Action) else (part, None)
            self.encoding = encoding = self.task.encoding(observation, action, per_herder=True)
            encoding.actions[:] = 0 if encoding.actuator.choices else 0.7
            stages = [
                *once([*encoding.observe, *encoding.actuator.decode]),
                *encoding.actuator.drive,
            ]
        self.decide = self.task.simulator.schedule([*stages, self.task.state.clock.advancing()])

    def histories(self, seed, steps=3):
        """`[world, entry]`: all that herder 0 was shown and commanded."""
        self.task.reset(np.arange(2), [seed, seed])
        generator, entries = np.random.default_rng(seed), []
        for _ in range(steps):
            pose_twins(self.task, self.world, generator)
            self.decide.run()
            entries.append(self.task.simulator.populations[1].u[:, 0].copy())
            if self.encoding:
                entries.append(self.encoding.observer.values[:, 0].copy())
        return np.concatenate(entries, axis=1)


CASES = [
    *((world, part) for world in ("open", "mapless") for part in (*OBSERVATIONS, *CONTROLLERS)),
    *(("walled", part) for part in (*OBSERVATIONS, *ACTIONS, *CONTROLLERS[:5])),
    ("guarded", ss.Guard()),
    *(
        ("open", part)
        for part in (ss.Crews(), ss.Evader(), ss.Parallax(), ss.Partner(), ss.Adapt())
    ),
    ("open", ss.Evolved(weights=np.full(SHAPE, 0.1).tolist())),
    ("maze", ss.Explore()),
    ("penned", ss.Scouting()),
]


def name_of(value):
    return value if isinstance(value, str) else type(value).__name__


def test_every_built_in_is_among_the_cases():
    tested = {type(part) for _, part in CASES} | {ss.Idle, ss.Stack, ss.Mppi}
    exported = [getattr(ss, name) for name in ss.__all__]
    kinds = [x for x in exported if isinstance(x, type) and not vars(x).get("is_base")]
    whole = [x for x in kinds if issubclass(x, ss.Controller | ss.Observation)]
    central = {x for x in whole if getattr(x, "central", False)}  # their scores say so
    assert {x for x in whole if not hasattr(x, "describe")} - central <= tested


@pytest.mark.parametrize(("world", "part"), CASES, ids=name_of)
def test_what_a_herder_cannot_sense_changes_nothing_for_it(world, part):
    with ss.using_backend("python"):
        twins = Twins(world, part)

    @settings(max_examples=5)
    @given(st.integers(0, 2**32))
    def check(seed):
        first, second = twins.histories(seed)
        assert np.isfinite(first).all()
        np.testing.assert_array_equal(first, second)

    check()


@pytest.mark.slow
@pytest.mark.parametrize("part", [RICH, CONTROLLERS[0]], ids=name_of)
def test_compiled_kernels_keep_to_it_too(part):
    twins = Twins("walled", part)
    for seed in range(200):
        np.testing.assert_array_equal(*twins.histories(seed, steps=6))


@pytest.mark.parametrize("part", [RICH, ss.Positions(), CONTROLLERS[0]], ids=name_of)
def test_the_twins_would_show_a_leak(part):
    with ss.using_backend("python"):
        twins = Twins("open", part, "shared")
    assert any(not np.array_equal(*twins.histories(seed)) for seed in range(20))
