"""Adapting a policy's calls to real measurements, in place of the simulator's sensors."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from swarmsim.engine import Array, Call, Constant, Noise, over
from swarmsim.engine.primitives.arrays import entry_to_row
from swarmsim.engine.records import Selection
from swarmsim.policies.attention import attend, remember
from swarmsim.policies.layers import dense, take_actions
from swarmsim.sensing.records import Sensor


def without_errors(calls: Iterable[Call], sensor: Sensor) -> list[Call]:
    """Less the simulated noise, dropouts and delay, since measurements bring their own.

    A real tracker may lose any pose, even in a task that never does, so observations blank NaN.
    """
    streams, kept = (sensor.blurring.stream, sensor.misplacing.stream), []
    for call in calls:
        given = call.arguments
        if isinstance(noise := given.get("noise"), Noise) and noise.stream in streams:
            continue
        if _has(call, "sensor", "dropout"):
            call = _with_fields(call, "sensor", dropout=None)
        if {"history", "delay"} <= given.keys() and not call.foreign:
            call = replace(call, arguments=given | {"delay": Constant(0.0)})
        if call.kernel is entry_to_row:
            call = replace(call, kernel=_known_entry_to_row, on_cpu=())
        kept.append(call)
    return kept


@over("items", "entries")
def _known_entry_to_row(columns: Array, rows: Array, i: int, entry: int, w: int) -> None:
    value = columns[i, entry, w]
    rows[w, i, entry] = 0 if math.isnan(value) else value


def alone(calls: Sequence[Call], herder: int) -> list[Call]:
    """Those that one herder needs. It is told just what it sees, so nothing need be masked."""
    sights = [call.arguments["slots"]["sight"] for call in calls if _has(call, "slots", "sight")]
    unused, kept = {id(sight["sees"]) for sight in sights if sight}, []
    for call in calls:
        if call.owner is None:
            is_network = call.kernel in (attend, remember, dense, take_actions)
            if unused.isdisjoint(map(id, call.leaves)):
                kept.append(call.for_item("slots", herder) if is_network else call)
        elif call.owner == herder:
            is_masking = _has(call, "slots", "sight")
            kept.append(
                _with_fields(call, "slots", sight=None, range=math.inf) if is_masking else call
            )
    return kept


def _has(call: Call, argument: str, field: str) -> bool:
    record = call.arguments.get(argument)
    return isinstance(record, Selection) and field in record and not call.foreign


def _with_fields(call: Call, argument: str, **fields: object) -> Call:
    record = Selection(call.arguments[argument] | fields)
    return replace(call, arguments=call.arguments | {argument: record}, on_cpu=())
