"""Noticing that a saved policy is being called on the observations of another encoding."""

from weakref import WeakKeyDictionary

import numpy as np

from swarmsim.config.documents import Document
from swarmsim.engine import Array
from swarmsim.support.origins import is_ours
from swarmsim.tasks import Action, Observation
from swarmsim.tasks.encoding import Encoding, live_encodings


class SourceCheck:
    """An array does not say what it encodes, so its numbers are looked for in the live envs.

    That finds an env's latest observations however they were copied, cast, sliced or stacked.
    """

    def __init__(self) -> None:
        self._differences: WeakKeyDictionary[Encoding, str | None] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[object, ...]:
        return SourceCheck, ()

    def misfit(
        self, x: Array, observation: Observation | None, action: Action | None
    ) -> str | None:
        """What is wrong, if `x` comes only from envs whose encodings are not the policy's."""
        if observation is None or not x.size:
            return None
        fitting: list[Encoding] = []
        others: list[Encoding] = []
        for each in live_encodings():
            if each.latest is None:
                continue
            if each not in self._differences:
                self._differences[each] = _difference(each, observation, action)
            (others if self._differences[each] else fitting).append(each)
        if not others:
            return None
        rows = x.reshape(-1, x.shape[-1])
        # A row of zeros, which is an absent herder's or padding, could be from anywhere.
        row = next((each for each in rows if each.any()), None)
        if row is None or any(_has_given(each, row) for each in fitting):
            return None
        return next((self._differences[each] for each in others if _has_given(each, row)), None)


def _difference(encoding: Encoding, observation: Observation, action: Action | None) -> str | None:
    for name, part in ("observation", observation), ("action", action):
        own, given = part.to_config() if part else {}, getattr(encoding, name).to_config()
        if (
            name == "observation"
            and is_ours(type(observation))
            and not _shows_velocities(encoding, given)
        ):
            own.pop("speed", None)  # their scale
        if differing := [k for k in own if own[k] is not None and own[k] != given.get(k)]:
            problem = f"was trained on another {name}, whose {differing[0]} is {own[differing[0]]}"
            return f'{problem}; make the env with overrides={{"{name}": policy.{name}}}'
    return None


def _shows_velocities(encoding: Encoding, parameters: Document) -> bool:
    switches = [on for name, on in parameters.items() if name.endswith("_velocity")]
    return any(switches) if switches else encoding.has_velocities


def _has_given(encoding: Encoding, row: Array) -> bool:
    latest = encoding.latest
    if latest is None or latest.size % len(row):
        return False
    rows, entry = latest.reshape(-1, len(row)), np.abs(row).argmax()
    return row.tolist() in rows[rows[:, entry] == row[entry]].tolist()
