"""Errors whose message is meant for the user. The command line shows them with no traceback."""

import linecache
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

Key = tuple[str | int, ...]


class SwarmSimError(Exception):
    """Something that the user can put right."""


class ConfigError(SwarmSimError, ValueError):
    """A bad setting or file. `key` grows as the error passes up through nested blocks."""

    def __init__(self, problem: str, key: Key = (), source: str = "") -> None:
        super().__init__(problem, key, source)
        self.problem, self.key, self.source = problem, key, source

    def __str__(self) -> str:
        parts = self.source, ".".join(map(str, self.key)), self.problem
        return ": ".join(part for part in parts if part)


class FixedError(ConfigError, AttributeError):
    """A change that could not take effect, since kernels already hold the old value."""


class KernelError(ConfigError):
    """A kernel that cannot be bound, compiled or run. It quotes the line, if that is known."""

    @classmethod
    def at(cls, file: str, line: int, problem: str) -> "KernelError":
        text = linecache.getline(file, line).strip()
        return cls(problem + (f"\n    {text}" if text else ""), (), f"{file}, line {line}")


class ActionError(SwarmSimError, ValueError):
    """An action of the wrong shape, or one that is not finite. `row` is the first bad one."""

    def __init__(self, problem: str, row: int | None = None) -> None:
        super().__init__(problem)
        self.row = row


class DivergenceError(SwarmSimError, FloatingPointError):
    """The state stopped being finite in these `worlds`. The others have taken their whole step.

    From a vector env, `result` is what `step` would have returned.
    """

    def __init__(self, problem: str, worlds: Sequence[int] = (), result: Any = None) -> None:
        super().__init__(problem)
        self.worlds, self.result = list(worlds), result


class PolicyError(SwarmSimError, ValueError):
    """A policy cannot be loaded, does not fit the task, or failed while acting."""


class TrialError(SwarmSimError):
    """Some of a benchmark's trials failed, so there is no result yet."""


class OutputError(SwarmSimError, OSError):
    """Results cannot be written where they were asked for."""


def unknown(what: str, name: object, choices: Iterable[str]) -> str:
    """Say that `name` is not among `choices`, and which of them is nearest."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if not by_lower_case:
        return f"unknown {what} {name!r}; none is expected here"
    (nearest,) = get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0)
    listing = ", ".join(by_lower_case.values())
    return f"unknown {what} {name!r}; did you mean {by_lower_case[nearest]!r}? (valid: {listing})"
