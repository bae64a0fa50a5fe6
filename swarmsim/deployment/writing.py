"""Writing `controller.py` and its arrays."""

import ast
import hashlib
import inspect
import textwrap
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

import numpy as np
from numpy.lib.array_utils import byte_bounds

import swarmsim
from swarmsim.config import formats
from swarmsim.config.documents import Document
from swarmsim.deployment import loops, runtime
from swarmsim.deployment.pipeline import Pipeline
from swarmsim.deployment.ports import identifier
from swarmsim.deployment.runtime import Boxes, Port, Program, Rule
from swarmsim.deployment.source import NoSource, Source
from swarmsim.deployment.substitutes import SUBSTITUTES
from swarmsim.engine import Array, Call
from swarmsim.engine.records import Selection
from swarmsim.errors import KernelError
from swarmsim.policies.archives import write_archive
from swarmsim.support.files import write_text

CODE, ARRAYS = "controller.py", "controller.npz"
_WIDTH = 100

_TEMPLATE = '''\
"""A herding policy, from measured poses to commands. It needs Python 3.10 and NumPy 2, or later.

    controller = Controller()
    controller.reset()
    commands = controller.act(herders, targets)  # once in each PERIOD

Lengths and times are in the units of the task's file, and positions are in its coordinates. Angles
are in radians, anticlockwise from the x axis. A row of the result is (v, ω) for a herder with a
heading, and else its control along x and y. It is finite and within that herder's limits.

{inputs}

`Controller(herder=0)` is the first robot's own copy, which runs on its own sightings.

swarmsim {version} wrote this file from its own kernels. Keep {arrays} beside it.
"""

{imports}

FORMAT_VERSION = {format_version}
TASK = {task!r}
POLICY = {policy!r}
PERIOD = {period!r}
# The population of each row.
HERDERS = {herders}
TARGETS = {targets}


# ---- Checking measurements and commands ----

{runtime}


class Controller(Deployed):
    """The policy of this file, for the team or for one `herder`. Each has its own memory."""

    task, policy = TASK, POLICY

    def __init__(self, herder: int | None = None) -> None:
        super().__init__(program(), herder)


# ---- The steps of a decision ----

{loops}


def stored():
    digest = {digest!r}
    return load_arrays(Path(__file__).with_name({arrays!r}), digest)


def program():
    arrays = stored()
{program}


# ---- The kernels ----
# Each is a function of one item, such as herder h, in world w. There is one world here, number 0.

{definitions}
'''


class _Arrays:
    """The arrays to store. One that lies within another stays a view of that."""

    def __init__(self, names: dict[int, str]) -> None:
        self._known = {key: identifier(name) for key, name in names.items()}
        self.stored: dict[str, Array] = {}

    def expression(self, array: Array, like: str) -> str:
        low, high = byte_bounds(array)
        for name, whole in self.stored.items():
            if whole is array:
                return f"arrays[{name!r}]"
            start, end = byte_bounds(whole)
            is_part = array.size and start <= low and high <= end and array.dtype == whole.dtype
            if is_part and whole.flags.c_contiguous:
                first = (array.ctypes.data - start) // array.itemsize
                steps = tuple(stride // array.itemsize for stride in array.strides)
                return f"view_of(arrays[{name!r}], {first}, {array.shape}, {steps})"
        # The state's arrays keep their names, and `np.savez` has two keywords of its own.
        others = [name for key, name in self._known.items() if key != id(array)]
        taken = {*self.stored, *others, "file", "allow_pickle"}
        name = identifier(self._known.get(id(array), like), taken)
        self.stored[name] = array
        return f"arrays[{name!r}]"


class _Writer:
    """The text of a pipeline's `program` and of its kernels."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.arrays = _Arrays({id(x): name for name, x in pipeline.task.state.arrays.items()})
        own = ("arrays", "program", "stored", "Controller", "Record", "enum", "collections")
        constants = "FORMAT_VERSION", "TASK", "POLICY", "PERIOD", "HERDERS", "TARGETS"
        reserved = (*vars(runtime), *vars(loops), *own, *constants)
        self.source = Source(reserved, SUBSTITUTES, self._global_array)
        self._records: dict[tuple[str, ...], str] = {}
        self.lines: list[str] = []
        self._store_wholes(pipeline.calls)
        program = pipeline.program(self._phase)
        fields = [f"{name}={self._field(name, x)}" for name, x in program._asdict().items()]
        self.lines.append(_wrapped("return Program(", fields))

    def _store_wholes(self, calls: Sequence[Call]) -> None:
        """The largest first, so that each view finds the array that it is part of."""
        found = [
            pair
            for call in calls
            for name, argument in call.arguments.items()
            for pair in _named_arrays(argument, name)
        ]
        for array, name in sorted(found, key=lambda pair: -pair[0].nbytes):
            self.arrays.expression(array, name)

    def _global_array(self, array: Array, like: str) -> str:
        return self.arrays.expression(array, like).replace("arrays[", "stored()[")

    def _value(self, value: object, like: str) -> str:
        if isinstance(value, np.ndarray):
            return self.arrays.expression(value, like)
        if isinstance(value, Selection):
            fields = tuple(f"{name}={self._value(x, name)}" for name, x in value.items())
            if fields not in self._records:
                self._records[fields] = name = self.source.new_name(f"the_{like}")
                self.lines.append(_wrapped(f"{name} = Record(", fields))
            return self._records[fields]
        # As a NumPy number, it can be divided by zero.
        number = np.float64(value) if type(value) is float else value
        return self.source.expression(number, like, self._value)

    def _phase(self, calls: Sequence[Call]) -> str:
        return _wrapped("in_order(", [self._call(call) for call in calls])

    def _call(self, call: Call) -> str:
        try:
            given = [f"{name}={self._value(x, name)}" for name, x in call.arguments.items()]
        except NoSource as error:
            raise KernelError(f"{call.kernel.__qualname__} cannot be exported: {error}") from None
        parts = [self.source.expression(call.kernel, "kernel")]
        parts += map(repr, call.ranges)
        parts += [] if call.where is None else [f"where={self._value(call.where, 'mask')}"]
        return _wrapped("call(", [*parts, _wrapped("arguments=dict(", given)])

    def _field(self, name: str, value: object) -> str:
        if isinstance(value, dict):
            ports = [f"{key!r}: {self._field(key, port)}" for key, port in value.items()]
            return _wrapped("{", ports, "}")
        if isinstance(value, Port):
            views = _wrapped("[", [self._value(each, name) for each in value.parts], "]")
            given = {key: getattr(value, key) for key in Port._field_defaults}
            more = [f"{key}={x!r}" for key, x in given.items() if x != Port._field_defaults[key]]
            return _wrapped("Port(", [repr(value.shape), views, *more])
        if isinstance(value, Rule | Boxes):
            parts = [f"{key}={self._field(key, each)}" for key, each in value._asdict().items()]
            return _wrapped(f"{type(value).__name__}(", parts)
        if isinstance(value, tuple):
            return _wrapped("[", [self._field(name, each) for each in value], "]")
        return value if isinstance(value, str) else self._value(value, name)


def _named_arrays(value: object, name: str) -> list[tuple[Array, str]]:
    if isinstance(value, Selection):
        return [pair for key, each in value.items() for pair in _named_arrays(each, key)]
    if isinstance(value, tuple):
        return [pair for each in value for pair in _named_arrays(each, name)]
    return [(value, name)] if isinstance(value, np.ndarray) else []


def _wrapped(opening: str, parts: Sequence[str], closing: str = ")") -> str:
    """On one line if that is short, and else with a line for each part."""
    line = opening + ", ".join(parts) + closing
    if len(line) <= _WIDTH - 20 and "\n" not in line:
        return line
    return "\n".join([opening, *(_indented(f"{part},") for part in parts), closing])


def _indented(text: str) -> str:
    return textwrap.indent(text, "    ")


def _split(module: ModuleType) -> tuple[list[str], str]:
    """A module's imports, and the text that follows them."""
    text = inspect.getsource(module)
    imports = [x for x in ast.parse(text).body if isinstance(x, ast.Import | ast.ImportFrom)]
    rest = text.splitlines()[imports[-1].end_lineno :]
    return list(map(ast.unparse, imports)), "\n".join(rest).strip()


def describe_inputs(program: Program) -> str:
    """A line for each argument of `reset` and `act`."""
    lines = []
    for name, port in program.ports().items():
        usual = (
            "optional" if name in program.poses | program.facts else "estimated unless given to act"
        )
        use = f"needed by {port.needed}" if port.needed else usual
        is_pose = name in program.poses or port.angled
        rows = f", rows {'(x, y, θ)' if port.shape[1] == 3 else '(x, y)'}" if is_pose else ""
        lines.append(f"{name}: shape {port.shape}{rows}; {use}")
    return "\n".join(lines)


def write_controller(pipeline: Pipeline, folder: Path) -> None:
    writer, simulator = _Writer(pipeline), pipeline.task.simulator
    about = {"task": pipeline.task.config.name, "policy": pipeline.policy.name}
    write_archive(folder / ARRAYS, formats.EXPORT, about, writer.arrays.stored)
    (first, checking), (second, looping) = _split(runtime), _split(loops)
    imports = {*first, *second, "from types import SimpleNamespace as Record"}
    imports |= {f"import {name}" for name in ("cmath", "collections", "enum", "math", "operator")}
    rows = {
        role: " + ".join(f"{[x.agents.name]!r} * {x.count}" for x in team.populations)
        for role, team in (("herders", simulator.herder_team), ("targets", simulator.target_team))
    }
    text = _TEMPLATE.format(
        inputs=_indented(describe_inputs(pipeline.program(list))),
        version=swarmsim.__version__,
        arrays=ARRAYS,
        imports="\n".join(sorted(imports, key=lambda line: (line.startswith("from"), line))),
        format_version=formats.EXPORT.version,
        period=pipeline.period,
        runtime=checking,
        loops=looping,
        digest=hashlib.sha256((folder / ARRAYS).read_bytes()).hexdigest(),
        program=_indented("\n".join(writer.lines)),
        definitions="\n\n\n".join(writer.source.definitions),
        **about,
        **rows,
    )
    write_text(folder / CODE, text)


def read_controller(folder: Path) -> Document:
    """The names that its file defines. Unlike an import, this leaves no cache behind."""
    path = (folder / CODE).absolute()
    names = {"__name__": path.stem, "__file__": str(path)}
    exec(compile(path.read_bytes(), path, "exec"), names)
    return names
