"""What is compared with what, and the targets that we hold ourselves to."""

import json
from dataclasses import dataclass


@dataclass(frozen=True)
class Contender:
    label: str
    function: str
    arguments: str
    python: str


def contender(label, function, python="own", **arguments):
    module = "ours" if python == "own" else f"peer_{label.split()[0].split('-')[0].lower()}"
    return Contender(label, f"benchmarks.speed.{module}:{function}", json.dumps(arguments), python)


@dataclass(frozen=True)
class Case:
    """`faster` is the least speed-up over the peer, `slower` the most time relative to it."""

    title: str
    unit: str
    ours: Contender
    peer: Contender
    faster: float | None = None
    slower: float | None = None
    rounds: int = 5
    megabytes: float | None = None
    # Whether the first release can run it, and the most time relative to that, if not the usual.
    in_release: bool = True
    allowance: float | None = None


def ours(function, **arguments):
    return contender("swarmsim", function, **arguments)


GATHER, CROWD = {"task": "Gather-v0", "worlds": 4096}, {"task": "Crowd-v0", "worlds": 256}
SMALL, LARGE = (
    {"herders": 2, "targets": 5, "worlds": 4096},
    {"herders": 10, "targets": 100, "worlds": 256},
)
JAX_GATHER = contender("JAX", "batch", "pip", **SMALL, horizon=2000)
JAX_CROWD = contender("JAX", "batch", "pip", **LARGE, horizon=4000)
BIG = {"task": "Crowd-v0", "worlds": 4096, "steps": 100}
OWN_LAW = {"type": "benchmarks.speed.ours:OwnRepulsion", "strength": 3, "range": 2.5}
OWN_LAW |= {"target": "targets", "source": "herders"}
ONE_THREAD = CROWD | {"threads": 1, "steps": 1000}
SHADOW, LAMA = {"type": "examples.kernels:Shadow"}, {"type": "Lama"}
# For each kind of component: a user's kernels, and the built-in that does the like.
OWN_KERNELS = {
    "population": ({"populations.targets": {"type": "examples.kernels:Walkers", "count": 100}}, {}),
    "reward": ({"reward": {"type": "examples.kernels:Progress"}}, {}),
    "success rule": ({"task.success": {"type": "examples.kernels:AllNear"}}, {}),
    "observation": (
        {"observation": {"type": "examples.kernels:Sight"}},
        {"observation": {"type": "Egocentric", "claimed": 1, "nearest": 0, "fellows": 0}},
    ),
}


def tenfold(title, function, **arguments):
    large, small = ({"count": count} | arguments for count in (10**4, 1000))
    return Case(
        title,
        "step",
        ours(function, **large),
        contender("1,000", function, **small),
        slower=15,
        rounds=3,
    )


def restarting(title, **arguments):
    plain = contender("no restarts", "restarts", **arguments, share=False)
    return Case(
        f"{title}, a tenth restarting",
        "world-step",
        ours("restarts", **arguments),
        plain,
        slower=1.5,
        rounds=9,
    )


def against_the_open(task):
    arguments = {
        "task": f"{task}-v0",
        "worlds": 256,
        "threads": 1,
        "positions": False,
        "steps": 500,
    }
    peer = contender("in the open", "in_the_open", **arguments)
    title = f"256 {task} worlds"
    return Case(title, "world-step", ours("batch", **arguments), peer, slower=3, in_release=False)


CASES = [
    Case(
        "4,096 Gather worlds, Positions",
        "world-step",
        ours("batch", **GATHER),
        JAX_GATHER,
        faster=3,
    ),
    Case(
        "256 Crowd worlds, Positions",
        "world-step",
        ours("batch", **CROWD),
        JAX_CROWD,
        rounds=15,
    ),
    Case(
        "4,096 Gather worlds, Egocentric",
        "world-step",
        ours("batch", **GATHER, positions=False),
        JAX_GATHER,
        faster=1,
    ),
    Case(
        "256 Crowd worlds, Egocentric",
        "world-step",
        ours("batch", **CROWD, positions=False),
        JAX_CROWD,
        faster=2,
        rounds=15,
    ),
    Case(
        "4,096 Gather worlds, against NumPy",
        "world-step",
        ours("batch", **GATHER),
        contender("NumPy", "numpy_batch", **SMALL, steps=50),
    ),
    Case(
        "4,096 Gather worlds, against another task",
        "world-step",
        ours("batch", **GATHER),
        contender("VMAS simple_tag", "batch", "pip", worlds=4096),
    ),
    Case(
        "One Gather SwarmEnv",
        "step",
        ours("single", name="swarmsim/Gather-v0"),
        contender("CartPole", "single", name="CartPole-v1"),
        slower=1.5,
    ),
    Case(
        "100,000 repelling agents, 1 thread",
        "agent-step",
        ours("gas", agents=10**5),
        contender("HOOMD-blue", "gas", "conda", agents=10**5),
        faster=6,
    ),
    Case(
        "1,000,000 repelling agents, 1 thread",
        "agent-step",
        ours("gas", agents=10**6),
        contender("10,000 agents", "gas", agents=10**4),
        slower=3,
        megabytes=600,
    ),
    Case(
        "1,000 × 10,000 under lama",
        "agent-step",
        ours("herding", herders=1000, targets=10**4),
        contender("100 × 1,000", "herding", herders=100, targets=1000),
        slower=3,
    ),
    Case(
        "4,096 Crowd worlds, 2 threads",
        "world-step",
        ours("batch", **BIG),
        contender("1 thread", "batch", **BIG, threads=1),
        faster=1.7,
    ),
    Case(
        "100,000 repelling agents, 2 threads",
        "agent-step",
        ours("gas", agents=10**5, threads=2),
        contender("1 thread", "gas", agents=10**5),
    ),
    Case(
        "Simulator and adapter in PPO on Gather",
        "herder-step",
        ours("training", part="simulator"),
        contender("all of training", "training", part="all"),
        slower=0.1,
        rounds=1,
    ),
    Case(
        "512 × 512 Crowd frames",
        "frame",
        ours("frames"),
        contender("bare pygame", "bare_frames"),
        faster=0.5,
    ),
    Case(
        "Import, make and first step",
        "start",
        ours("start_up", program="swarmsim"),
        contender("numba and gymnasium", "start_up", program="bare"),
        slower=2,
    ),
    Case(
        "The same with a cold cache",
        "start",
        ours("start_up", program="swarmsim", cold=True),
        contender("numba and gymnasium", "start_up", program="bare"),
        rounds=3,
        allowance=1,
    ),
    Case(
        "Evaluating lama on 1,000 Gather episodes",
        "evaluation",
        ours("evaluation"),
        contender("SB3 evaluate_policy", "sb3_evaluation"),
        faster=50,
        rounds=1,
    ),
    Case(
        "A user's force law, 256 Crowd worlds",
        "world-step",
        ours("batch", **ONE_THREAD, overrides={"interactions.fear": OWN_LAW}),
        contender("built-in law", "batch", **ONE_THREAD),
        slower=1.2,
    ),
    *(
        Case(
            f"A user's {kind} in kernels",
            "world-step",
            ours("batch", **ONE_THREAD, overrides=own),
            contender("built-in", "batch", **ONE_THREAD, overrides=builtin),
            slower=1.3,
            in_release=False,
        )
        for kind, (own, builtin) in OWN_KERNELS.items()
    ),
    Case(
        "A user's controller in kernels",
        "world-step",
        ours("steered", controller=SHADOW),
        contender("built-in", "steered", controller=LAMA),
        slower=1.3,
        in_release=False,
    ),
    Case(
        "256 Crowd worlds, gathered and ringed",
        "world-step",
        ours("gathered", worlds=256),
        contender("JAX", "batch", "pip", **LARGE, horizon=4000, gathered=True),
        faster=4,
        rounds=9,
    ),
    tenfold("10,000 herders in a ring round as many targets", "outskirts", layout="ring"),
    tenfold("10,000 herders beside as many targets", "outskirts", layout="side"),
    tenfold("10,000 StrombomSheep, all neighbours", "flock", neighbours=None),
    tenfold("10,000 StrombomSheep, 10 neighbours", "flock", neighbours=10),
    restarting("4,096 Gather worlds", **GATHER),
    restarting("256 Crowd worlds", **CROWD),
    *(
        Case(
            f"100,000 of {kind}",
            "agent-step",
            ours("model", kind=kind, count=10**5, spacing=spacing),
            contender("10,000", "model", kind=kind, count=10**4, spacing=spacing),
            slower=1.5,
            rounds=3,
            in_release=False,
        )
        for kind, spacing in {"KuboSheep": 8, "JadhavSheep": 3, "Vicsek": 0.5, "Couzin": 6}.items()
    ),
    *map(against_the_open, ("Pen", "Maze", "Sort", "Guard", "Course", "Robots")),
    Case(
        "Maze's agents among 1,000 opaque segments",
        "world-step",
        ours("fenced", segments=1000),
        contender("10 segments", "fenced", segments=10),
        in_release=False,
    ),
]
