"""Every parameter of every built-in component changes some output."""

import numpy as np
import pytest

import swarmsim as ss
from swarmsim.config.component import parameters_of
from swarmsim.config.documents import load_document, override
from swarmsim.evaluation.episodes import Episodes
from swarmsim.tasks.observations.terms import EgocentricTerm
from swarmsim.tasks.rewards.base import HerderTerm, TeamTerm
from tests.helpers import write

CLOSE = {"populations.targets.start.radius": 7, "populations.herders.start.radius": 7}
BASE = override(
    load_document("Gather-v0"), CLOSE | {"task.horizon": 25, "task.hold": 5, "renderer.size": 64}
)
PAIR = {"target": "targets", "source": "herders"}
BOX = {"low": [-7, -7], "high": [7, 7]}
ROCK = {"type": "Rectangle", "center": [4, 0], "size": [5, 1]}
ROCKY = {"environment.obstacles": [ROCK]}
HEAVY = {
    "type": "DampedDoubleIntegrators",
    "count": 3,
    "sigma": 1,
    "start": {"type": "Disc", "radius": 6},
}
INERTIAL = {"populations.targets": HEAVY, "populations.herders": HEAVY | {"max_acceleration": 5}}
MYOPIC = {"task.sensing_radius": 5}
MOVING = {"environment.goal_velocity": [1, 0]}
SHARED = {"count": 4, "start": {"type": "Disc", "radius": 3}, "sigma": 0.3, "diffusion": 0.3}
SHARED |= {"noise_axes": [1, 2], "limits": [[-1, 1]] * 2, "min_count": 1, "body_radius": 0.9}
FOUR_LIMITS = {"limits": [[-1, 1]] * 4}
DRIFT = {"drift": [1, 0]}
ENVIRONMENT = {"boundary": {"type": "Walls", "low": [-3, -3], "high": [3, 3]}, "obstacles": []}
ENVIRONMENT |= {"obstacle_strength": 1, "obstacle_range": 1, "obstacle_max_force": 1}
FENCE = {"type": "Fence", "points": [[1, -3], [1, 3]]}
ENVIRONMENT |= {"layouts": [[FENCE]], "fields": {"wind": {"type": "Flow", "velocity": [1, 0]}}}
MAZE = {"columns": 4, "rows": 4, "count": 100}
WALLED = {"environment.boundary": BOX | {"type": "Walls"}}
SPOT, OTHER_SPOT = ({"type": "Circle", "center": [x, 0], "radius": 3} for x in (0, 3))
GOAL, FIELD = "environment.goals.own", "environment.fields.own"
TWO_KINDS = {"populations.lambs": {"type": "BrownianMotion"}, "task.targets": ["targets", "lambs"]}
TWO_GOALS = TWO_KINDS | {
    "environment.goals.rest": {"type": "Avoid", "region": SPOT | {"center": [90, 0]}}
}
DRAWN, ROVING = SPOT | {"center": {"type": "Disc", "radius": 4}}, {"velocity": [1, 0]}
ANY_GOAL = {"who": "lambs", "velocity": [0, 1], "turn_rate": 1}
COPIES = {"region": OTHER_SPOT, "count": 3}
EVENT, TIMED = "events.own", {"at": 0.05, "every": 0.3, "times": 2}
REPEATED, CHOICE = TIMED | {"who": "targets"}, {"who": "herders", "count": 2, "which": [0]}
TIMING = {"at": 0.1, "every": 0.1, "times": 1, "wait": True, "when": {"type": "TargetsInside"}}
SOON_WON = {"task.success.fraction": 0.6}
ROBOT = {
    "type": "Unicycles",
    "count": 2,
    "body_radius": 0.2,
    "start": {"type": "Disc", "radius": 4},
}
ROBOTS = {"populations.herders": ROBOT}
TARGETS, FEAR, START = "populations.targets", "interactions.fear", "populations.targets.start"
SIGMA = "populations.targets.sigma"
HERD = {"count": 6, "start": {"type": "Disc", "radius": 6}}

# For each type: where it goes, the block to start from, new values, and other settings needed.
CASES = {
    "Maze": (
        "environment.levels",
        MAZE,
        {"columns": 5, "rows": 5, "width": 0.5, "opaque": False, "count": 200, "seed": 1}
        | {"split": "test", "shapes": "prim", "loops": 0.5},
        WALLED,
    ),
    "BrownianMotion": (TARGETS, {}, SHARED | DRIFT | {"max_speed": 0.1}, ROCKY),
    "Unicycles": (
        "populations.herders",
        ROBOT | {"sigma": 0.1},
        SHARED
        | {
            "limits": [[-1, 1]] * 3,
            "max_speed": 1,
            "max_reverse": 1,
            "max_turn_rate": 1,
            "initial_heading": 9,
        },
        {},
    ),
    "SimpleIntegrators": (
        "populations.herders",
        {"sigma": 1},
        SHARED | DRIFT | {"max_speed": 1},
        {},
    ),
    "DampedDoubleIntegrators": (
        "populations.herders",
        {},
        SHARED | DRIFT | FOUR_LIMITS | {"damping": 3, "max_speed": 0.1, "max_acceleration": 1},
        INERTIAL,
    ),
    "StrombomSheep": (
        TARGETS,
        HERD | {"sigma": 0.1},
        SHARED
        | FOUR_LIMITS
        | {
            "neighbours": 1,
            "spacing": 4,
            "speed": 2,
            "inertia": 2,
            "cohesion": 2,
            "separation": 0,
            "fear": 3,
            "heading_noise": 1,
            "grazing": 1,
        },
        ROCKY,
    ),
    "HarmonicRepulsion": (FEAR, PAIR, {"strength": 1, "range": 1}, {}),
    "ConstantRepulsion": (FEAR, PAIR | {"range": 9}, {"strength": 2, "range": 1}, {}),
    "PowerLawRepulsion": (
        FEAR,
        PAIR,
        {"strength": 2, "range": 2, "power": 1, "max_force": 0.01},
        {},
    ),
    "PowerLawInteraction": (
        FEAR,
        PAIR,
        {
            "range": 2,
            "repulsion": 2,
            "repulsion_power": 3,
            "attraction": 2,
            "attraction_power": 1,
            "max_force": 0.01,
        },
        {},
    ),
    "LennardJones": (FEAR, PAIR, {"range": 2, "epsilon": 2, "sigma": 2, "max_force": 0.01}, {}),
    "Cohesion": (FEAR, PAIR, {"range": 2, "strength": 2}, {}),
    "VelocityAlignment": (FEAR, PAIR, {"range": 2, "strength": 2}, INERTIAL),
    "EulerMaruyamaIntegrator": ("integrator", {}, {"dt": 0.1, "control_period": 0.1}, {}),
    "HeunIntegrator": ("integrator", {}, {"dt": 0.1, "control_period": 0.1}, {}),
    "EmptyEnvironment": ("environment", {"obstacles": [ROCK]}, ENVIRONMENT, {}),
    "ShepherdingEnvironment": (
        "environment",
        {},
        ENVIRONMENT
        | {"goal_position": [1, 0], "goal_radius": 2, "goal_velocity": [0, 1], "goal_turn_rate": 1},
        ROCKY | MOVING,
    ),
    "Walls": ("environment.boundary", BOX, {"low": [-1, -1], "high": [1, 1]}, {}),
    "Periodic": ("environment.boundary", BOX, {"low": [-1, -1], "high": [1, 1]}, {}),
    "Circle": (
        "environment.obstacles.0",
        {"center": [4, 0], "radius": 1},
        {"center": [0, 4], "radius": 2},
        ROCKY,
    ),
    "Rectangle": (
        "environment.obstacles.0",
        {},
        {"center": [0, 4], "size": [2, 2], "angle": 10, "rounding": 0.5, "opaque": True},
        ROCKY,
    ),
    "Fence": (
        "environment.obstacles.0",
        FENCE,
        {"points": [[0, 0], [1, 1]], "width": 2, "opaque": True, "repels": True},
        ROCKY,
    ),
    "RoundWall": (
        "environment.obstacles.0",
        {"radius": 7.5},
        {"radius": 7.2, "center": [0.3, 0], "repels": True},
        ROCKY,
    ),
    "Polygon": (
        START,
        {"points": [[0, 0], [4, 0], [0, 4]]},
        {"points": [[0, 0], [2, 0], [0, 2]]},
        {},
    ),
    "Slow": (FIELD, {"factor": 0.5}, {"factor": 0.2, "region": SPOT, "who": "targets"}, {}),
    "Flow": (
        FIELD,
        {"velocity": [1, 0]},
        {"velocity": [0, 1], "region": SPOT, "who": "targets"},
        {},
    ),
    "Potential": (
        FIELD,
        {"gradient": [1, 0]},
        {"gradient": [0, 1], "strength": 2, "region": SPOT, "who": "targets"},
        {},
    ),
    "Reach": (GOAL, {"region": DRAWN} | ROVING, ANY_GOAL | COPIES | {"each": True}, TWO_GOALS),
    "Exit": (GOAL, {"region": DRAWN} | ROVING, ANY_GOAL | COPIES, TWO_GOALS),
    "Avoid": (
        GOAL,
        {"region": DRAWN, "fails": False} | ROVING,
        ANY_GOAL | COPIES | {"fails": True, "cost": 1},
        TWO_GOALS,
    ),
    "Waypoints": (
        GOAL,
        {"regions": [SPOT, OTHER_SPOT], "fraction": 0.1} | ROVING,
        ANY_GOAL | {"regions": [OTHER_SPOT, SPOT], "fraction": 1, "hold": 5, "exit": True},
        TWO_GOALS,
    ),
    "Density": (
        GOAL,
        {"of": {"type": "Gaussian", "std": 3}} | ROVING,
        {"of": {"type": "Disc"}, "cell": 1, "velocity": [0, 1], "turn_rate": 1},
        {},
    ),
    "Anywhere": (f"{GOAL}.region", {"radius": 1}, {"radius": 2}, {}),
    "Remove": (EVENT, REPEATED, TIMING | CHOICE, SOON_WON),
    "Freeze": (EVENT, REPEATED, TIMING | CHOICE, SOON_WON),
    "Join": (EVENT, REPEATED | {"wait": False}, TIMING | {"who": "herders", "count": 2}, SOON_WON),
    "MoveGoal": (EVENT, TIMED | {"by": [1, 0]}, TIMING | {"by": [0, 1], "to": [2, 2]}, SOON_WON),
    "Disc": (START, {}, {"radius": 2, "center": [1, 1]}, {}),
    "Ring": (START, {"inner": 1, "outer": 5}, {"inner": 2, "outer": 6, "center": [1, 1]}, {}),
    "Box": (START, BOX, {"low": [0, 0], "high": [1, 1]}, {}),
    "Gaussian": (START, {"std": 3}, {"std": [1, 2], "center": [1, 1]}, {}),
    "Mixture": (
        START,
        {"parts": [{"type": "Disc"}, {"type": "Box"} | BOX]},
        {"parts": [{"type": "Disc"}] * 2, "weights": [1, 1000], "counts": [4, 1]},
        {},
    ),
    "Explicit": (START, {"positions": [[0, 1]] * 5}, {"positions": [[1, 1]] * 5}, {}),
    "FromFile": (START, {"file": "a.csv"}, {"file": "b.csv"}, {}),
    "BehindObstacle": (
        START,
        {},
        {"share": 0, "gap": 2, "depth": 1, "otherwise": {"type": "Disc", "radius": 1}},
        ROCKY,
    ),
    "Uniform": (SIGMA, {"low": 0, "high": 2}, {"low": 1, "high": 3, "shared": True}, {}),
    "Normal": (
        SIGMA,
        {"mean": 1, "std": 1, "low": 0},
        {"mean": 2, "std": 2, "low": 1, "shared": True},
        {},
    ),
    "Column": (SIGMA, {"file": "a.csv", "column": "x"}, {"file": "b.csv", "column": "y"}, {}),
    "TargetsInside": ("task.success", {}, {"fraction": 0.2}, {}),
    "ShepherdingReward": (
        "reward",
        {},
        {"progress": 2, "distance": 1, "approach": 0, "outside": 1},
        {},
    ),
    "HerderReward": (
        "reward",
        {"imitation": 1},
        {
            "clearance": 0,
            "progress": 2,
            "approach": 1,
            "imitation": 2,
            "imitation_radius": 0.5,
            "together": 1,
            "focus": 3,
            "routed": True,
            "reach": 1,
            "standoff": 2,
            "core": 0.9,
            "distance_weight": 5,
        },
        {"populations.targets.start.radius": 5.2} | ROCKY,
    ),
    "SuccessReward": ("reward", {}, {"rule": {"fraction": 0.2}, "cost": 2}, {}),
    "Positions": ("observation", {}, {"scale": 1, "speed": 3}, INERTIAL),
    "Egocentric": (
        "observation",
        {"ways": True, "rays": 2},
        {
            "claimed": 1,
            "nearest": 1,
            "fellows": 0,
            "obstacles": 0,
            "herd": True,
            "own_velocity": False,
            "target_velocity": False,
            "goal_velocity": False,
            "distance_weight": 5,
            "near": 1,
            "far": 1,
            "speed": 2,
            "ways": False,
            "clearance": 0.5,
            "goals": True,
            "herder_kinds": 1,
            "target_kinds": 1,
            "rays": 3,
            "ray_range": 3,
            "routed": True,
            "frame": "compass",
        },
        INERTIAL | ROCKY | MOVING,
    ),
    "Sightings": (
        "observation",
        {},
        {"targets": 1, "fellows": 0, "bodies": 1, "goals": 0, "target_kinds": 1, "rays": 3}
        | {"ray_range": 3, "own_velocity": False, "near": 1, "far": 1, "speed": 2},
        INERTIAL | ROCKY | {"populations.targets.body_radius": 0.1},
    ),
    "AgentSet": (
        "observation",
        {"rays": 4},
        {"targets": 1, "fellows": 0, "near": 1, "far": 1, "speed": 2, "frame": "compass"}
        | {"rays": 3, "ray_range": 3},
        INERTIAL | ROCKY,
    ),
    "TopDown": ("observation", {}, {"size": 8, "half_width": 3, "frame": "compass"}, {}),
    "Residual": ("action", {}, {"base": {"type": "Idle"}, "scale": 0.1}, {}),
    "DiscreteVelocity": ("action", {}, {"directions": 3}, {}),
    "TargetSelection": ("action", {}, {"driver": {"alpha": 1}}, {}),
    "ShepherdingRenderer": (
        "renderer",
        {},
        {"size": 80, "trail": 0, "caption": False, "center": [3, 3], "half_width": 50}
        | {"links": False},
        MYOPIC,
    ),
    "Lama": (
        "policy",
        {},
        {"alpha": 1, "delta": 2, "clearance": 0, "search": True, "distance_weight": 5},
        ROCKY | MYOPIC,
    ),
    "Guard": (
        "policy",
        {},
        {
            "alpha": 1,
            "delta": 2,
            "clearance": 0,
            "search": True,
            "leash": 0.1,
            "distance_weight": 5,
        },
        ROCKY | MYOPIC | {GOAL: {"type": "Avoid", "region": SPOT | {"radius": 0.5}}},
    ),
    "Strombom": (
        "policy",
        {"spacing": 0.2},
        {"spacing": 0.1, "heading_noise": 0, "clearance": 0, "search": True},
        ROCKY | MYOPIC,
    ),
    "Mppi": (
        "policy",
        {},
        {"samples": 5, "horizon": 2, "spread": 1, "temperature": 1, "approach": 2, "standoff": 2},
        {},
    ),
    "Rules": (
        "task",
        {},
        {
            "horizon": 7,
            "hold": 1,
            "success": {"type": "CentreInside"},
            "sensing_radius": 2,
            "observation_noise": 1,
            "escape_radius": 1,
            "field_of_view": 90,
            "map": "unknown",
            "action_delay": 2,
            "sensing_nearest": 1,
            "dropout": 0.5,
            "bearings_only": True,
            "pose_noise": 1,
            "heading_noise": 1,
            "sensing_delay": 2,
            "collisions_fail": True,
            "distances": "route",
            "time_scale": 3,
        },
        {"populations.targets.start.radius": 5.2} | ROBOTS | ROCKY,
    ),
}
FLOCK = SHARED | {"limits": [[-1, 1]] * 4}
HEADED = SHARED | {"limits": [[-1, 1]] * 3, "initial_heading": 9, "speed": 2, "heading_noise": 2}
WEIGHTS = {"separation": 5, "alignment": 4, "cohesion": 4}
LAW = {"strength": 2, "range": 2}
DECAYING = PAIR | {"length": 2}
CASES |= {
    "ActiveParticles": (
        *CASES["DampedDoubleIntegrators"][:1],
        {"count": 2, "max_acceleration": 5, "sigma": 1, "start": HERD["start"]},
        CASES["DampedDoubleIntegrators"][2] | {"cruise_speed": 3},
        INERTIAL,
    ),
    "KuboSheep": (
        TARGETS,
        HERD | {"sigma": 0.1},
        FLOCK | WEIGHTS | {"sight": 3, "max_speed": 0.1},
        ROCKY,
    ),
    "JadhavSheep": (
        TARGETS,
        HERD | {"sigma": 0.1},
        FLOCK
        | WEIGHTS
        | {"neighbours": 4, "attracting": 2, "aligning": 2, "spacing": 4, "speed": 2}
        | {"inertia": 2, "fear": 3, "heading_noise": 1},
        ROCKY,
    ),
    "Vicsek": (TARGETS, HERD | {"sigma": 0.1}, HEADED | {"radius": 5}, ROCKY),
    "Couzin": (
        TARGETS,
        HERD | {"sigma": 0.1, "max_turn_rate": 99},
        HEADED
        | {
            "repulsion": 3,
            "orientation": 2,
            "attraction": 5,
            "field_of_view": 90,
            "max_turn_rate": 1,
        },
        ROCKY,
    ),
    "InverseSquareRepulsion": (FEAR, PAIR, LAW, {}),
    "ExponentialRepulsion": (FEAR, DECAYING, LAW | {"length": 1}, {}),
    "Looming": (FEAR, DECAYING, LAW | {"length": 1}, INERTIAL),
    "CentreInside": ("task.success", {}, {"spread": 1}, {}),
    "Kubo": (
        "policy",
        {},
        {
            "chase": 1,
            "caution": 1,
            "outflank": 1,
            "mutual": 1,
            "sight": 3,
            "summed": True,
            "search": True,
        },
        MYOPIC | {"populations.herders.count": 3},
    ),
    "Arc": (
        "policy",
        {"gain": 0.2},
        {"radius": 1, "offset": 1, "gain": 0.1, "alpha": 1, "search": True},
        MYOPIC,
    ),
    "Auletta": (
        "policy",
        {},
        {"rule": "peer", "offset": 2, "period": 1, "radial_damping": 5, "radial_stiffness": 50}
        | {"angular_damping": 5, "angular_stiffness": 30, "search": True},
        MYOPIC,
    ),
    "SoftLama": (
        "policy",
        {},
        {"alpha": 1, "gamma": 1, "delta": 2, "radius": 2, "search": True},
        MYOPIC,
    ),
}
for name in "BrownianMotion", "SimpleIntegrators", "Unicycles", "DampedDoubleIntegrators":
    CASES[name][2].update(lag=0.3, slip=0.3, max_acceleration=1)
CASES["ActiveParticles"][2].update(lag=0.3, slip=0.3)
CASES["DifferentialDrive"] = (
    "populations.herders",
    CASES["Unicycles"][1] | {"type": "DifferentialDrive", "wheel_base": 0.4},
    CASES["Unicycles"][2] | {"wheel_base": 2},
    {},
)
FEARFUL = {"terms": {"fear": {"of": "away", "from": "herders"}}, "max_turn_rate": 20}
CASES["Boids"] = (
    TARGETS,
    HERD | FEARFUL | {"sigma": 0.1},
    HEADED
    | {"limits": [[-1, 1]] * 5, "max_speed": 0.1, "max_turn_rate": 1}
    | {"terms": {"apart": {"of": "away"}}, "moods": {"resting": {"speed": 0}}},
    ROCKY,
)
CASES["Implicit"] = (
    "policy",
    {},
    {"gain": 1, "rate": 1, "damping": 1, "sweeps": 1, "search": True},
    MYOPIC
    | {
        "interactions.fear": {
            "type": "InverseSquareRepulsion",
            "target": "targets",
            "source": "herders",
        }
    },
)
CASES["Caging"] = (
    "policy",
    {},
    {"distance": 4, "press": 1, "circling": 2, "sharpness": 1, "tolerance": 5, "search": True},
    MYOPIC,
)
CASES["Lead"] = (
    "policy",
    {},
    {"contact": 1, "pace": 3, "release": 1, "otherwise": {"type": "Lama"}, "search": True},
    MYOPIC,
)
CASES["Assign"] = (
    "policy",
    {},
    {"alpha": 1, "delta": 2, "rest": 2, "taper": 1, "urgency": 9, "containment": 9, "haul": 0.1}
    | {"lead": 1, "foresight": 9, "berth": 1, "tightness": 2, "swing": 0.3, "detour": 0}
    | {"clearance": 0, "search": True},
    ROCKY | MYOPIC | {TARGETS: HEAVY | {"count": 6}, "environment.goal_radius": 2},
)
CASES["Evolved"] = (
    *CASES["Assign"][:2],
    CASES["Assign"][2] | {"weights": [[0.1] * 16] * 10},
    CASES["Assign"][3],
)
CASES["Crews"] = (
    "policy",
    {"crew": 2},
    {"crew": 1, "fixed": True},
    {"populations.herders.count": 3},
)
CASES["Partner"] = (
    "policy",
    {"distance": 20, "fetches": "left", "clumsiness": 0.1},
    {"distance": 5, "fetches": "none", "leash": 99, "pace": 0.5, "laziness": 0.5, "courtesy": 0}
    | {"clumsiness": 1, "spell": 0.1, "ignores": 4, "roaming": 9, "change_after": 0.1},
    {"populations.herders.count": 6, "populations.herders.start.radius": 3}
    | {"populations.targets.start.radius": 3},
)
CASES["Adapt"] = (
    "policy",
    {},
    {"inference": 0, "margin": 9, "smoothing": 0.1, "contact": 9, "attraction": 1, "following": 9}
    | {"courtesy": 0},
    CASES["Partner"][3],
)
CASES["Evader"] = (
    "policy",
    {"feint": 1, "wary": 50},
    dict.fromkeys(["outward", "circle", "scatter", "flee", "dodge", "feint", "wary"], 2)
    | {"spell": 0.1, "pace": 0.5, "laziness": 0.5},
    {},
)
CASES["Explore"] = (
    "policy",
    {},
    {"strategy": "wall", "standoff": 2, "orbit": 4},
    WALLED | {"environment.levels": MAZE},
)
CASES["Parallax"] = (
    "policy",
    {},
    {"recall": 0, "weave": 0.5, "release": 0},
    {"task.bearings_only": True},
)
CASES["Strombom"][2].update(caution=9, creep=0.5)
for law in ss.PairInteraction.builtin_types():
    CASES[law][2]["averaged"] = True

# These name other parts of a config, or belong to types that are tested with their own files.
ROLES = {"target", "source", "herders", "targets", "heuristic", "learners"}
# These need another setting than their type's case, and are tested with their subject.
APART = {
    "Unicycles": {"direct"},
    "DifferentialDrive": {"direct"},
    "Polygon": {"opaque", "repels"},
    "RoundWall": {"opaque"},
    "Anywhere": {"opaque"},
    "Density": {"who"},
    "Circle": {"opaque"},
    "ShepherdingEnvironment": {"goals"},
    "HerderReward": {"failure", "chase", "station", "shared", "harm", "brink", "near_miss"},
    "Egocentric": {"battery", "heading", "search", "terms", "zones"},
    "Sightings": {"frame", "heading", "terms", "zones"},
    "AgentSet": {"terms", "zones"},
    "Velocity": {"safe", "sparing"},
    **{name: {"file", "grid"} for name in ("Slow", "Flow", "Potential")},
    "Rules": {"limits", "messages", "information"},
}
# Those of maps are tested in tests/maps.
OF_MAPS = {"file", "feature", "crs", "tolerance", "parts", "holes"}
for name in "Circle Rectangle Fence Polygon Disc Ring Gaussian Explicit".split():  # noqa: SIM905
    APART[name] = APART.get(name, set()) | OF_MAPS
for name in ss.Population.builtin_types():
    APART[name] = APART.get(name, set()) | {"battery_life", "idle_drain", "initial_battery"}
for name in ss.PairInteraction.builtin_types():
    APART[name] = {"quorum"}
APART["Crews"] = APART["Partner"] = APART["Adapt"] = {*parameters_of(ss.Assign)}
APART["Parallax"] = {*parameters_of(ss.Lama)}
APART["Rules"] |= {"unseen", "hidden_goals"}
APART["MoveGoal"] = {"who", "goal"}  # the first is refused
APART["EmptyEnvironment"] = {"origin", "levels"}
APART["ShepherdingEnvironment"] |= {"origin", "levels"}
# Each of their values would compile the step anew, which takes far longer than to run it in Python.
# The tests of their subjects compile them.
UNCOMPILED = {*ss.Field.builtin_types(), *ss.Goal.builtin_types(), *ss.Event.builtin_types()}
UNCOMPILED |= {"Anywhere", "Boids", "Gaussian", "Mixture", "RoundWall"}
ELSEWHERE = {"EvasionReward", "Recorded", "FromTracks", *ss.Metric.builtin_types()}
ELSEWHERE |= {"Pens", "Scouting"}
REWARD_TERMS = {*TeamTerm.builtin_types(), *HerderTerm.builtin_types()}
ELSEWHERE |= {"Sum", "Stack", *REWARD_TERMS, *EgocentricTerm.builtin_types()}
ELSEWHERE |= {"FixedPopulation", "ShepherdingLogger", "MetricLogger", "TrajectoryLogger"}


def outputs(name, block):
    place, _, _, settings = CASES[name]
    block = block if name == "Rules" else {"type": name} | block
    document = override(BASE, settings)
    config = ss.TaskConfig.load(document, {} if place == "policy" else {place: block})
    episodes = Episodes(ss.Task(config, 8), ss.load_policy(block if place == "policy" else "lama"))
    frames = [episodes.task.simulator.scene() for _ in episodes.play(np.arange(8, dtype=np.uint64))]
    rows = [row | {"decision_ms": 0} for row in episodes.rows()]
    envs = ss.SwarmVectorEnv(config, 8)
    envs.reset(seed=0)
    observed = envs.step(np.full(envs.action_space.shape, 1 + (name == "DiscreteVelocity")))[
        0
    ].tolist()
    return (
        rows,
        observed,
        [config.renderer.draw(scene).tobytes() for scene in frames]
        if place == "renderer"
        else None,
    )


@pytest.mark.parametrize("name", CASES)
@pytest.mark.slow
def test_each_parameter_changes_some_output(name):
    write("a.csv", "x,y\n" + "1,2\n" * 5)
    write("b.csv", "x,y\n" + "3,4\n" * 5)
    _, block, changes, _ = CASES[name]
    with ss.using_backend("python" if name in UNCOMPILED else None):
        before = outputs(name, block)
        for key, value in changes.items():
            exclusive = {"diffusion": {"sigma": None}, "to": {"by": None}}.get(key, {})
            assert outputs(name, block | exclusive | {key: value}) != before, key


def test_no_parameter_is_left_out():
    kinds = {"Rules": type(ss.TaskConfig.task)}
    for family in ss.Population.__base__.__subclasses__():
        if family.__name__ != "NamedTest":
            kinds |= family.builtin_types()
    for name, kind in kinds.items():
        if name not in ELSEWHERE:
            assert set(parameters_of(kind)) - ROLES - APART.get(name, set()) == (
                set(CASES[name][2] if name in CASES else ()) - ROLES
            ), name
