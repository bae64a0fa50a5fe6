"""The infos of a Stable-Baselines3 env's step, which are made only if somebody reads them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from swarmsim.engine import Array

Info = dict[str, Any]


class Endings(NamedTuple):
    """How the episodes of some slots ended. Each field has a row for each of the `slots`."""

    slots: Array
    observations: Array
    fraction_captured: Array
    won: Array
    terminated: Array
    steps: Array
    returns: Array
    elapsed: Array  # seconds since the env was made
    left: Array  # whether its herder has left or frozen, so that the episode has no result for it

    def only(self, rows: Array) -> "Endings":
        return Endings(*(each[rows] for each in self))

    def infos(self) -> list[Info]:
        numbers = zip(*(each.tolist() for each in self[2:]), strict=True)
        return [
            {
                "fraction_captured": captured,
                "terminal_observation": observation,
                "TimeLimit.truncated": not terminated,
            }
            | ({} if left else {"is_success": won, "episode": {"r": total, "l": steps, "t": time}})
            for observation, (captured, won, terminated, steps, total, time, left) in zip(
                self.observations, numbers, strict=True
            )
        ]


class Report(NamedTuple):
    """What a step's infos are made from."""

    absent: Array  # for each slot, as the step began
    endings: Endings | None

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """That of the parts' slots, one after another."""
        ended, first = [], 0
        for absent, endings in parts:
            if endings:
                ended.append(endings._replace(slots=endings.slots + first))
            first += len(absent)
        columns = map(np.concatenate, zip(*ended, strict=True))
        absent = np.concatenate([each.absent for each in parts])
        return cls(absent, Endings(*columns) if ended else None)

    def infos(self) -> list[Info]:
        infos: list[Info] = [{} for _ in range(len(self.absent))]
        if endings := self.endings:
            for slot, info in zip(endings.slots.tolist(), endings.infos(), strict=True):
                infos[slot] = info
        for slot in self.absent.nonzero()[0].tolist():
            infos[slot]["absent"] = True
            infos[slot].pop("episode", None)
        return infos


class Infos(Sequence[Info]):
    """A list of a dict for each slot, which is made when it is first read."""

    def __init__(self, slots: int, report: Callable[[], Report]) -> None:
        self._slots, self.report = slots, report

    @cached_property
    def listed(self) -> list[Info]:
        return self.report().infos()

    @property
    def were_read(self) -> bool:
        """If so, they may have been edited, and the `report` no longer speaks for them."""
        return "listed" in vars(self)

    def __len__(self) -> int:
        return self._slots

    def __iter__(self) -> Iterator[Info]:
        return iter(self.listed)

    def __getitem__(self, slot: Any) -> Any:
        return self.listed[slot]

    def __setitem__(self, slot: Any, info: Any) -> None:
        self.listed[slot] = info

    def __repr__(self) -> str:
        return repr(self.listed)

    def __reduce__(self) -> tuple[object, ...]:
        """A copy is a plain list."""
        return list, (self.listed,)


def cut_off(infos: Sequence[Info], dones: Array) -> tuple[Array, Array]:
    """The slots whose episodes have met the time limit, and their last observations."""
    if isinstance(infos, Infos) and not infos.were_read and (endings := infos.report().endings):
        cut = ~endings.terminated & dones[endings.slots]
        return endings.slots[cut], endings.observations[cut]
    slots = [
        slot
        for slot in dones.nonzero()[0].tolist()
        if infos[slot].get("terminal_observation") is not None
        and infos[slot].get("TimeLimit.truncated")
    ]
    return np.array(slots, int), np.array([infos[slot]["terminal_observation"] for slot in slots])
