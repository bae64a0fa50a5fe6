"""The kernels that a component has as methods, and the memory that it declares for them."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from swarmsim.config.component import DECLARED, Component
from swarmsim.engine import Array, Call, Record, Row, Single, Stage, Vec, Vectors, bind, once, zeros
from swarmsim.engine.code import Function, names_in
from swarmsim.engine.kernel import is_kernel, parameters_of
from swarmsim.engine.primitives.arrays import fill
from swarmsim.engine.primitives.neighbours import each_nearest, each_within
from swarmsim.errors import KernelError, unknown
from swarmsim.state.batch import State
from swarmsim.state.memory import Memory
from swarmsim.support.origins import is_ours


class _WithWorldAxis(dict[str, Any]):
    """Declared fields that keep the axis of a lone world, as the arrays of a `View` do."""


@dataclass(frozen=True)
class _Declared:
    """Outside kernels it reads as a view `[world, item]`, which lacks a lone world as `x` does."""

    per: str
    kind: type
    lasting: bool = True

    def __get__(self, component: object, owner: type) -> Any:
        if component is None:
            return self
        name = next(k for kind in owner.__mro__ for k, v in vars(kind).items() if v is self)
        if name not in (fields := vars(component).get(DECLARED, {})):
            raise AttributeError(f"{owner.__name__}.{name} exists only within a simulator")
        array, every = fields[name].array.T, slice(None)
        world = every if len(array) > 1 or isinstance(fields, _WithWorldAxis) else 0
        item = 0 if self.per == "worlds" else every
        return array[world, item, every if self.kind is Vec else 0, ...]


def memory(per: str = "worlds", kind: type = float) -> Any:
    """Declare a field of a component, for its kernels or its NumPy hooks.

    It is zero when an episode begins, and snapshots hold it.

    Args:
        per: `worlds` for one value in each, or the name of a group for one for each of its items.
        kind: `float`, `int`, `bool` or `Vec`.
    """
    if kind not in (float, int, bool, Vec):
        raise KernelError(f"memory holds a float, int, bool or Vec, not {kind!r}")
    return _Declared(per, kind)


def total(per: str = "agents", kind: type = float) -> Any:
    """Declare a field like `memory`, for sums: it is zero as each step's kernels begin.

    Args:
        per: `worlds` for one value in each, or the name of a group for one for each of its items.
        kind: `float`, `int`, `bool` or `Vec`.
    """
    return replace(memory(per, kind), lasting=False)


def _members(component: Component | type) -> dict[str, Any]:
    """In the order in which they were first defined."""
    kinds = (component if isinstance(component, type) else type(component)).__mro__
    return {name: value for kind in reversed(kinds) for name, value in vars(kind).items()}


def _declarations(component: Component) -> dict[str, _Declared]:
    return {k: v for k, v in _members(component).items() if isinstance(v, _Declared)}


def kernels_of(component: Component | type) -> list[Any]:
    return list(filter(is_kernel, _members(component).values()))


def has_users_kernels(component: Component) -> bool:
    return not all(map(is_ours, kernels_of(component)))


def names_field(component: Component, name: str) -> bool:
    return any(name in names_in(kernel) for kernel in kernels_of(component))


def runs_in_numpy(component: Component, hook: Function) -> bool:
    """Whether it has its own version of a NumPy hook, which then stands in for its kernels."""
    if not component.overrides(hook):
        return False
    reached = False
    for kind in (each for each in type(component).__mro__ if not is_ours(each)):
        for name, value in vars(kind).items():
            if isinstance(value, _Declared):
                unused = has_users_kernels(component) or not value.lasting
            else:
                unused = is_kernel(value) and (value.loops.when == "start" or not reached)
            if unused:
                problem = f"{kind.__name__}.{name} would go unused, as {hook.__name__} runs instead"
                raise KernelError(f"{problem}; write the class in NumPy or in kernels, not both")
        reached |= hook.__name__ in vars(kind)
    return True


@dataclass
class Bound:
    """A component's kernels at work."""

    # What they read, which the caller must bring up to date before `step` and before `before`.
    measurements: list[Stage] = field(default_factory=list)
    step: list[Stage] = field(default_factory=list)
    before: list[Stage] = field(default_factory=list)
    memory: list[Array] = field(default_factory=list)

    @property
    def stages(self) -> list[Stage]:
        return [*self.measurements, *self.step]


def bind_kernels(
    component: Component,
    state: State,
    role: str,
    scope: Mapping[str, Any],
    looks_back: bool = False,
    initialises: bool = False,
) -> Bound:
    """Bind each kernel to what it names in the `scope`, and enter those that start an episode.

    A `partial` in the scope is called if it is named. A value may have `stages` that update it.
    `own` holds fields that kernels see as the component's. Only one that `looks_back` may have
    kernels that run before a step. One that `initialises` starts before the world is measured.
    """
    kernels, offered = kernels_of(component), {"noise": state.noise(role), **scope}
    declared = _declarations(component)
    named = [name for each in kernels for name in (*each.loops.groups, *parameters_of(each))]
    values = {
        name: offered[name]() if isinstance(offered[name], partial) else offered[name]
        for name in dict.fromkeys([*named, *(each.per for each in declared.values())])
        if name in offered
    }
    if has_users_kernels(component):
        values = {name: _with_memory(value) for name, value in values.items()}
    if DECLARED not in component.wiring:  # or else it was given them as it joined the simulator
        allocate_memory(component, state, role, values)
    fields = vars(component)[DECLARED]
    itself = copy(component)
    vars(itself).update(offered.pop("own", {}), **fields)
    measurements = once(each for value in values.values() for each in getattr(value, "stages", ()))

    lasting = {name: each for name, each in fields.items() if declared[name].lasting}
    bound = Bound(measurements, memory=[each.array for each in lasting.values()])
    clearing = [fill(array).only(state.restarting) for array in bound.memory]
    moments: dict[str, list[Any]] = {"step": bound.step, "start": []}
    moments |= {"before": bound.before} if looks_back else {}
    used = {when: set[str]() for when in ("before", "step", "start")}
    for kernel in kernels:
        call, when = bind(kernel, **offered | values | {"self": itself}), kernel.loops.when
        if when not in moments:
            raise KernelError(f"{kernel.__qualname__}: {unknown('when', when, moments)}")
        used[when].update(call.arguments.get("self", ()))
        moments[when] += _with_neighbours(call, component, values, state)
    component.fix(name for names in used.values() for name in names)
    for name in reversed([name for name in fields if name not in lasting]):
        first = _moment_to_clear(f"{type(component).__name__}.{name}", name, used)
        moments[first].insert(0, fill(fields[name].array))
    starting = [each.only(state.restarting) for each in moments["start"]]
    # Memory that a built-in writes before each step needs no clearing.
    clearing = [] if bound.before and not has_users_kernels(component) else clearing
    phase = state.initialisers if initialises else state.starters
    phase[role] = [*clearing, *(measurements if starting else ()), *starting]
    return bound


def _moment_to_clear(label: str, total: str, used: Mapping[str, set[str]]) -> str:
    """Just ahead of the first kernels that use the total, given what those of each moment use."""
    first, *later = [when for when, names in used.items() if total in names] or ["step"]
    if "start" in later:
        problem = f'{label} is cleared on each step, so it keeps nothing from when="start"'
        raise KernelError(f"{problem}; declare it with memory")
    return first


def _with_neighbours(
    call: Call, component: Component, groups: Mapping[str, Any], state: State
) -> list[Call]:
    loops, space = call.kernel.loops, state.terrain.space
    if not (name := loops.within or loops.nearest):
        return [call]
    size, kind = getattr(component, name, None), int | float if loops.within else int
    if (
        len(loops.groups) != 1
        or (loops.within and loops.nearest)
        or not isinstance(size, kind)
        or size <= 0
    ):
        problem = f"it needs one group, and {name} must be a positive number, not {size!r}"
        raise KernelError(f"{call.kernel.__qualname__}: {problem}")
    component.fix([name])
    position = groups[loops.groups[0]].position
    if loops.within:
        return each_within(call, position, position, float(size), space)
    return each_nearest(call, position, position, int(size), space)


def _with_memory(group: object) -> Any:
    """A population's group, with the memory that it declares among its fields."""
    declared = vars(group).get(DECLARED) if isinstance(group, Record) else None
    return type(group)(**declared | vars(group)) if declared else group


def allocate_memory(
    component: Component, state: State, role: str, groups: Mapping[str, object]
) -> dict[str, object]:
    """Give a component all the fields that it declares. Returns those of them that last."""
    declared = _declarations(component)
    fields = {k: _allocate(state, f"{role}/{k}", v, groups) for k, v in declared.items()}
    vars(component)[DECLARED] = fields
    return {name: fields[name] for name, each in declared.items() if each.lasting}


def declare_for_hooks(
    component: Component, state: State, role: str, groups: object = None, world_axis: bool = False
) -> Memory:
    """Give a component in NumPy the memory that it declares, for the attributes of `groups`."""
    kept = state.memory_of(role, component)
    users = {name for kind in type(component).__mro__ if not is_ours(kind) for name in vars(kind)}
    fields = {
        name: _allocate(state, f"{role}/{name}", each, {each.per: getattr(groups, each.per, None)})
        for name, each in _declarations(component).items()
        if name in users
    }
    for name in fields.keys() & vars(component).keys():
        problem = f"{type(component).__name__}.{name} is declared memory, which starts at zero"
        raise KernelError(f"{problem}; do not assign it before an episode begins")
    kept.declared = _WithWorldAxis(fields) if world_axis else fields
    kept.show_declared()
    return kept


def _allocate(
    state: State, name: str, declared: _Declared, groups: Mapping[str, object]
) -> Single | Row | Vectors:
    count = 1 if declared.per == "worlds" else getattr(groups.get(declared.per), "count", None)
    if count is None:
        raise KernelError(f"{name} is declared for {declared.per!r}, which is no group here")
    field = remembered(state, name, count, declared.kind)
    if not declared.lasting:
        del state.arrays[name]
    return Single(field.array) if declared.per == "worlds" and declared.kind is not Vec else field


def remembered(state: State, name: str, count: int, kind: type) -> Any:
    """A field in the state. The caller clears it when episodes begin."""
    fresh = zeros(1 + (kind is Vec), count, state.worlds, dtype=float if kind is Vec else kind)
    kept = state.arrays.get(name)
    if kept is None or (kept.shape, kept.dtype) != (fresh.shape, fresh.dtype):
        state.arrays[name] = fresh
    return (Vectors if kind is Vec else Row)(state.arrays[name])


def memories(state: State, name: str, count: int, **kinds: type) -> dict[str, Any]:
    """Fields `[item, world]` of these kinds, which are zero as each episode begins."""
    fields = {key: remembered(state, f"{name}/{key}", count, kind) for key, kind in kinds.items()}
    state.starters[name] = [fill(each.array).only(state.restarting) for each in fields.values()]
    return fields
