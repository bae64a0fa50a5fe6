"""A controller's parameters as a box for an optimiser, with the given values at its centre."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from swarmsim.config.component import schema_of
from swarmsim.config.documents import Document
from swarmsim.controllers import Controller

# A number ranges from so many times less to so many times more.
_SPAN = 30
# Within so much of the centre, a parameter that is 0 or None stays so.
_UNCHANGED = 0.2

# From a coordinate between -1 and 1 to a parameter's value.
Axis = Callable[[float], Any]


def axes_of(controller: Controller) -> dict[str, Axis]:
    """One for each parameter that is a number, a flag or one of some choices."""
    schema = schema_of(type(controller)).model_json_schema()
    axes: dict[str, Axis] = {}
    for name, described in schema["properties"].items():
        start, kinds = getattr(controller, name), described.get("anyOf", [described])
        for kind in kinds:
            if choices := kind.get("enum", kind.get("type") == "boolean" and [False, True]):
                axes[name] = partial(_choice, start, [x for x in choices if x != start])
            elif name == "clearance" and start and isinstance(start, int | float):
                axes[name] = partial(_doubling, start)
            elif kind.get("type") in ("number", "integer") and isinstance(
                start, int | float | None
            ):
                axes[name] = partial(_number, start, kind)
    return axes


def _choice(start: object, others: Sequence[object], x: float) -> Any:
    beyond = (abs(x) - 2 * _UNCHANGED) / (1 - 2 * _UNCHANGED)
    if beyond <= 0 or not others:
        return start
    return others[int((0.5 + beyond / 2 * (1 if x > 0 else -1)) * 0.999 * len(others))]


def _doubling(start: float, x: float) -> float:
    """One of five values, since each clearance needs routes of its own, which may take seconds."""
    return start * 2.0 ** min(max(round(4 * x), -2), 2)


def _number(start: float | None, kind: Document, x: float) -> float | None:
    """On a logarithmic scale, to two digits. One that is 0 or None has no size, so 1 stands in."""
    if x == 0 or (not start and abs(x) < _UNCHANGED):
        return start
    if not start:
        x = (x - _UNCHANGED * (1 if x > 0 else -1)) / (1 - _UNCHANGED)
    value = float(f"{(start or 1) * _SPAN**x:.2g}")
    value = min(max(value, kind.get("minimum", value)), kind.get("maximum", value))
    return round(value) if kind["type"] == "integer" else value
