"""Observations and actions for only some of a side's agents, whose fellows others steer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from swarmsim.engine import Array, Call, bind, over
from swarmsim.engine.code import Function
from swarmsim.tasks.actions import Actuator
from swarmsim.tasks.observations.base import Observer


def observing_for(agents: Sequence[int], observer: Observer) -> Observer:
    """One that has a single row for the whole team stays as it is."""
    if observer.values.shape[1] == 1:
        return observer
    values = np.ascontiguousarray(observer.values[:, agents])
    stages = [*observer.stages, _moving(_gather, observer.values, agents, values)]
    return replace(observer, values=values, stages=stages)


def acting_for(agents: Sequence[int], actuator: Actuator) -> Actuator:
    """It still writes the controls of the others, which the caller must put back."""
    whole, values = actuator.values, np.ascontiguousarray(actuator.values[:, agents])
    scattering = _moving(_scatter, whole, agents, values)
    encode = actuator.encode and [*actuator.encode, _moving(_gather, whole, agents, values)]
    return replace(actuator, values=values, decode=[scattering, *actuator.decode], encode=encode)


def regrouping(source: Array, target: Array) -> Call:
    """It copies `[world, row, entry]` into another shape. A view would not outlast pickling."""
    _, rows, entries = target.shape
    return bind(_regroup, source=source, target=target, rows=rows, entries=entries)


def _moving(kernel: Function, whole: Array, agents: Sequence[int], part: Array) -> Call:
    sizes = {"rows": len(agents), "entries": part.shape[2]}
    return bind(kernel, whole=whole, agents=np.array(agents), part=part, **sizes)


@over("rows", "entries", parallel=True, by_world=True)
def _gather(whole: Array, agents: Array, part: Array, row: int, entry: int, w: int) -> None:
    part[w, row, entry] = whole[w, agents[row], entry]


@over("rows", "entries", parallel=True, by_world=True)
def _scatter(whole: Array, agents: Array, part: Array, row: int, entry: int, w: int) -> None:
    whole[w, agents[row], entry] = part[w, row, entry]


@over("rows", "entries", parallel=True, by_world=True)
def _regroup(source: Array, target: Array, row: int, entry: int, w: int) -> None:
    place, width = row * target.shape[2] + entry, source.shape[2]
    target[w, row, entry] = source[w, place // width, place % width]
