"""Exporting a policy, and replaying the simulator's episodes through the written file."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from swarmsim.config.documents import Overrides
from swarmsim.deployment.pipeline import Pipeline
from swarmsim.deployment.runtime import velocity_of
from swarmsim.deployment.writing import CODE, describe_inputs, read_controller, write_controller
from swarmsim.engine import Array, Stage
from swarmsim.evaluation.suites import Suite
from swarmsim.policies import load_policy
from swarmsim.simulators.phases import StepStages
from swarmsim.support.checks import check_count
from swarmsim.support.folders import check_free
from swarmsim.tasks.config import TaskSource

# The most by which an exported command may differ from the simulator's.
TOLERANCE = 1e-5
# The check leaves it to the controller to keep these up to date, unless events may change them.
_FOLLOWED = "goal", "goal_velocity", "legs"


class Decision(NamedTuple):
    """One step of the simulator."""

    reset: dict[str, Any] | None  # the arguments of `reset`, if an episode begins here
    measured: dict[str, Array]  # those of `act`
    commands: Array


def decisions(pipeline: Pipeline, seed: int) -> Iterator[Decision]:
    """Those of one episode, with sensors that make no errors."""
    task, acting, ports = pipeline.task, pipeline.acting, pipeline.ports
    deciding = pipeline.adapted(acting.decide)
    # Commands are noted on each substep, where the physics is about to read the controls.
    noted: list[Array] = []
    noting: list[Stage] = [*pipeline.adapted([*acting.drive, *pipeline.commanding])]
    noting.append(lambda: noted.append(pipeline.commands.read()))
    steering = [*noting, *pipeline.opponents.drive]
    added = StepStages(policy=deciding, decode=pipeline.opponents.decide, steer=steering)
    step = task.stepper(added=added)
    inputs = ports.poses | ports.facts
    measured = {name: port for name, port in inputs.items() if port.needed == "act"}
    followed = () if task.simulator.timetable.stages else _FOLLOWED
    measured |= {x: y for x, y in ports.facts.items() if not y.needed and x not in followed}
    measured |= {velocity_of(x): port for x, port in ports.velocities.items() if x in measured}
    task.reset(task.state.everywhere, [seed])
    drawn = {name: port.read() for name, port in inputs.items() if port.needed == "reset"}
    reset: dict[str, object] | None = {"seed": seed, **drawn}
    while not task.ended[0]:
        given = {name: port.read() for name, port in measured.items()}
        noted.clear()
        step.run()
        task.simulator.check_finite()
        absent = np.isnan(given["herders"][:, :1])
        yield Decision(reset, given, np.where(absent, 0, noted[0]))
        reset = None


@dataclass(frozen=True)
class Export:
    """A written controller, and how it compared with the simulator."""

    path: Path
    inputs: str
    episodes: int
    steps: int
    difference: float  # the largest, in any entry of any command
    decision_ms: float  # the mean
    slowest_ms: float
    period: float

    @property
    def agrees(self) -> bool:
        return self.difference <= TOLERANCE

    def __str__(self) -> str:
        return (
            f"Wrote {self.path}, to be run with a period of {self.period:g}. It takes:\n"
            + "".join(f"  {line}\n" for line in self.inputs.splitlines())
            + f"Over {self.episodes} episode(s) and {self.steps:,} steps, its commands differ from "
            f"the simulator's by at most {self.difference:.1e}.\n"
            f"A decision took {self.decision_ms:.2f} ms on average, and {self.slowest_ms:.2f} ms "
            "at most."
        )


def export(
    policy: object,
    task: TaskSource,
    out: str | Path,
    *,
    episodes: int = 2,
    overrides: Overrides | None = None,
    backend: str | None = None,
    trust: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Export:
    """Write `controller.py`, which needs NumPy alone, and check it against the simulator.

    Args:
        policy: Whatever `load_policy` takes, if it is made of kernels.
        task: A built-in task, a YAML file or a config.
        out: A new folder.
        episodes: How many of the task's test episodes to replay through the file.
        overrides: Changes to the task, by dotted key.
        backend: That of the simulator in the check.
        trust: Whether to load an SB3 `.zip`, which can run code.
        progress: Is called with the episodes done, and their number.

    Returns:
        The file's `path`, the largest `difference` in a command, and whether it `agrees`.
    """
    check_count("episodes", episodes)
    check_free(folder := Path(out))
    suite = Suite(task, overrides)
    seeds = suite.seeds("test", episodes)
    pipeline = Pipeline(load_policy(policy, suite.config, trust=trust), suite.config, backend)
    with pipeline.task.simulator:
        write_controller(pipeline, folder)
        controller = read_controller(folder)["Controller"]()
        differences, seconds = [], []
        for done, seed in enumerate(seeds, 1):
            for reset, measured, expected in decisions(pipeline, int(seed)):
                if reset:
                    controller.reset(**reset)
                began = time.perf_counter()
                commands = controller.act(**measured)
                seconds.append(time.perf_counter() - began)
                differences.append(abs(commands - expected).max())
            if progress:
                progress(done, len(seeds))
    return Export(
        path=folder / CODE,
        inputs=describe_inputs(pipeline.program(list)),
        episodes=len(seeds),
        steps=len(seconds),
        difference=float(np.max(differences)),
        decision_ms=1e3 * float(np.mean(seconds)),
        slowest_ms=1e3 * max(seconds),
        period=pipeline.period,
    )
