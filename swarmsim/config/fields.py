"""The types that components declare their parameters with."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, PlainValidator

from swarmsim.config.documents import has_removed, resolve_path
from swarmsim.errors import ConfigError, unknown


def _number(value: object) -> object:
    if isinstance(value, str | bytes | bool | np.bool_):
        raise ValueError(f"expected a number, found {value!r}")
    return value.item() if isinstance(value, np.generic) else value


def _sequence(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray) else value


def _path(value: object) -> object:
    return resolve_path(value) if isinstance(value, str | Path) else value


def without_nulls(block: object, own: Collection[str] = ()) -> object:
    """Less the entries that nulls remove. Nulls for the names that are a component's `own` stay."""
    if not isinstance(block, Mapping):
        return {} if block is None else block
    kept = {name: value for name, value in block.items() if value is not None or name in own}
    for name in block:
        if name not in kept and not has_removed(name):
            problem = unknown("name", name, map(str, [*kept, *own]))
            raise ConfigError(f"null removes nothing: {problem}", (name,))
    return kept


def _section(block: object) -> object:
    if not isinstance(block, Mapping | None):
        raise ValueError(f"expected a block of 'key: value' pairs, found {block!r:.60}")
    return block


def _names(value: object) -> str | tuple[str, ...]:
    if isinstance(value, list | tuple) and value and all(isinstance(x, str) for x in value):
        if len(set(value)) < len(value):
            raise ValueError("a name is repeated")
        return tuple(map(str, value))
    if not isinstance(value, str):
        raise ValueError(f"expected a name or a list of names, found {value!r:.60}")
    return value


def listed(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


# For a block of named entries, in which a null removes one that was inherited.
Sparse = BeforeValidator(without_nulls)
# A block that a higher layer checks when it is used. Its keys still know their file and line.
Section = Annotated[Mapping[str, Any] | None, PlainValidator(_section)]
Names = Annotated[str | tuple[str, ...], BeforeValidator(_names)]
_NUMERIC = BeforeValidator(_number)

Number = Annotated[float, Field(allow_inf_nan=False), _NUMERIC]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), _NUMERIC]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False), _NUMERIC]
Fraction = Annotated[float, Field(ge=0, le=1), _NUMERIC]
Count = Annotated[int, Field(ge=1, le=10**15), _NUMERIC]
Natural = Annotated[int, Field(ge=0, lt=2**63), _NUMERIC]
Point = Annotated[tuple[Number, Number], BeforeValidator(_sequence)]
Size = Annotated[tuple[Positive, Positive], BeforeValidator(_sequence)]
Points = Annotated[list[list[Number]], BeforeValidator(_sequence)]
# Relative to the file that names it.
FilePath = Annotated[Path, BeforeValidator(_path)]
