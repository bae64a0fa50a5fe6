"""Declaring a kernel, and binding it to its arguments by name."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from types import FunctionType
from typing import Any, Literal, NamedTuple, TypeVar

from swarmsim.engine.code import Function, lost_results, reachable
from swarmsim.engine.fields import Array, Row, Vectors
from swarmsim.engine.records import Selection, parts_of, recorded
from swarmsim.errors import KernelError, unknown
from swarmsim.support.origins import is_ours

Kernel = TypeVar("Kernel", bound=Function)
When = Literal["step", "start", "before"]


class Loops(NamedTuple):
    """What `over` declares."""

    groups: tuple[str, ...]
    parallel: bool
    by_world: bool
    by_tile: bool
    registers: int
    when: When
    within: str | None
    nearest: str | None

    @property
    def indices(self) -> int:
        return len(self.groups) + bool(self.within or self.nearest) + (2 if self.by_tile else 1)


def over(
    *groups: str,
    parallel: bool = False,
    by_world: bool = False,
    by_tile: bool = False,
    registers: int = 4,
    when: When = "step",
    within: str | None = None,
    nearest: str | None = None,
) -> Callable[[Kernel], Kernel]:
    """Declare a kernel. Its last parameters are an index into each of `groups`, and the world.

    `over("worlds")` has no other index. A kernel touches only its own world, whose items it
    meets in order, so it may add them up.

    Args:
        *groups: The names of the groups, such as `herders`, outermost first.
        parallel: No item of the last group depends on another, so threads may share them out.
        by_world: Finish one world before the next, which suits a kernel that jumps about in memory.
        by_tile: For the cpu's own kernels, which take a short range of worlds in place of one.
        registers: For tuning: the cpu takes as many worlds at once as fill so many vector
            registers. More hide long chains of dependent instructions; fewer leave room for values.
        when: For a component's kernel, the moment at which it runs: `step`, `start` or `before`.
        within: The name of the component's attribute that holds a radius. The kernel then has one
            more index, for each neighbour of an item within that distance.
        nearest: The same for a number of nearest neighbours.
    """

    def declare(function: Any) -> Any:
        items = tuple(group for group in groups if group != "worlds")
        function.loops = Loops(items, parallel, by_world, by_tile, registers, when, within, nearest)
        return function

    if not groups or not all(isinstance(group, str) for group in groups):
        raise KernelError('name what the kernel runs over, as in @over("herders")')
    return declare


def is_kernel(value: object) -> bool:
    return isinstance(value, FunctionType) and hasattr(value, "loops")


def parameters_of(kernel: Any) -> tuple[str, ...]:
    """Those that come before the indices."""
    code = kernel.__code__
    return code.co_varnames[: max(0, code.co_argcount - kernel.loops.indices)]


class Sort(NamedTuple):
    """A stable sort of each row of `keys`: its `order`, and where each key `starts`."""

    keys: Array
    order: Array
    starts: Array


@dataclass(frozen=True, eq=False)
class Call:
    """A kernel with its arguments, and what it runs over."""

    kernel: Any
    arguments: dict[str, Any]
    # The groups that it runs over, outermost first, and the items of each that it runs for.
    groups: tuple[str, ...]
    ranges: tuple[range, ...]
    # A mask of the worlds to run in, which is read as it runs.
    where: Array | None = None
    # For a primitive: calls that give the same result sooner in a batch on the cpu.
    on_cpu: tuple["Call", ...] = ()
    # The same on a GPU, where one thread must not go through all the items of a large world.
    on_cuda: tuple["Call | Sort", ...] = ()
    # A call whose results this one gives too.
    covers: "Call | None" = None
    # The one item, such as a herder, that needs it. None if it serves them all.
    owner: int | None = None

    def only(self, worlds: Array) -> "Call":
        return replace(self, where=worlds, on_cpu=(), on_cuda=())

    def for_item(self, group: str, item: int) -> "Call":
        """A new call that runs for just one item of a group, if it runs over that group at all."""
        ranges = tuple(
            range(item, item + 1) if name == group else items
            for name, items in zip(self.groups, self.ranges, strict=True)
        )
        on_cpu = tuple(each.for_item(group, item) for each in self.on_cpu)
        return replace(self, ranges=ranges, on_cpu=on_cpu)

    def renamed(self, old: str, new: str) -> "Call":
        """For a general kernel: say what one of the groups that it runs over stands for."""
        groups = tuple(new if name == old else name for name in self.groups)
        return replace(self, groups=groups, on_cpu=tuple(x.renamed(old, new) for x in self.on_cpu))

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(map(len, self.ranges))

    @property
    def leaves(self) -> list[object]:
        """The numbers, arrays and functions among its arguments, at any depth."""
        parts = (part for argument in self.arguments.values() for part in parts_of(argument))
        return [part for part in parts if not isinstance(part, Selection | tuple)]

    @property
    def functions(self) -> list[Function]:
        """Its kernel, and the functions that it was given."""
        return [self.kernel, *(leaf for leaf in self.leaves if isinstance(leaf, FunctionType))]

    @property
    def foreign(self) -> list[Function]:
        """All the functions that it may run which are not ours."""
        return [each for root in self.functions for each in reachable(root) if not is_ours(each)]

    def check_shapes(self, worlds: int) -> None:
        for name, argument in self.arguments.items():
            for field in parts_of(argument):
                if isinstance(field, Vectors | Row):
                    shape, rows = field.array.shape, field.row + 1 + isinstance(field, Vectors)
                    if len(shape) != 3 or shape[0] < rows or shape[2] != worlds:
                        wanted = f"{rows} rows or more, and {worlds} worlds"
                        raise _refusal(self.kernel, f"{name} has shape {shape}, and needs {wanted}")


# A call, which a back end runs, or Python code that handles the whole batch.
Stage = Call | Callable[[], None]


def are_calls(stages: Iterable[Stage]) -> bool:
    """Whether they all run with no Python code."""
    return all(isinstance(stage, Call) for stage in stages)


def bind(kernel: Any, /, **offered: Any) -> Call:
    """Give a kernel those of the arguments that it names. A group is a number, or has a `count`."""
    groups, parameters = kernel.loops.groups, parameters_of(kernel)
    _check_form(kernel, offered)
    for name in (*groups, *parameters):
        if name not in offered:
            raise _refusal(kernel, unknown("argument", name, offered))
    counts = tuple(getattr(offered[group], "count", offered[group]) for group in groups)
    if not all(isinstance(count, int) for count in counts):
        raise _refusal(kernel, f"{' or '.join(groups)} has no items to run over")
    arguments = recorded(kernel, {name: offered[name] for name in parameters})
    return Call(kernel, arguments, groups, tuple(map(range, counts)))


def _check_form(kernel: Any, offered: dict[str, object]) -> None:
    code, parameters, wanted = kernel.__code__, parameters_of(kernel), kernel.loops.indices
    indices = code.co_varnames[len(parameters) : code.co_argcount]
    misplaced = {"w", "world"} & {*parameters, *indices[:-1]}
    if len(indices) < wanted or indices[0] in offered or misplaced:
        problem = f"{kernel.__name__} must end in {wanted} indices, the last for the world"
        raise _refusal(kernel, problem)
    for name, line in lost_results(code).items():
        if name == "return" or (name in parameters and hasattr(offered.get(name), "__setitem__")):
            problem = "this has no effect: a kernel gives its result by index, as in reward[w] = 1"
            raise KernelError.at(code.co_filename, line, problem)


def _refusal(kernel: Function, problem: str) -> KernelError:
    return KernelError.at(kernel.__code__.co_filename, kernel.__code__.co_firstlineno, problem)


def once(stages: Iterable[Stage]) -> list[Stage]:
    """The stages without repeats, and with one that covers another in that one's place."""
    stages = list(stages)
    fuller: dict[object, Stage] = {each.covers: each for each in stages if isinstance(each, Call)}
    return list(dict.fromkeys(fuller.get(each, each) for each in stages))
