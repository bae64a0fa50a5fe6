"""What standard wrappers do between an env and a model, as plain data that can be done again."""

from collections import deque
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from swarmsim.config.documents import Document
from swarmsim.engine import Array


@dataclass
class Adapter:
    """Observations and actions have a leading axis of slots."""

    def begin(self) -> None:
        """An episode begins."""

    def observation(self, observations: Array) -> Array:
        return observations

    def action(self, actions: Array) -> Array:
        return actions

    def to_data(self) -> Document:
        return {"type": type(self).__name__} | asdict(self)


@dataclass
class Normalize(Adapter):
    mean: list[Any]
    deviation: list[Any]
    clip: float

    def observation(self, observations: Array) -> Array:
        scaled = (observations - np.array(self.mean)) / np.array(self.deviation)
        return np.clip(scaled, -self.clip, self.clip).astype(np.float32)


@dataclass
class RescaleObservation(Adapter):
    gain: list[Any]
    offset: list[Any]

    def observation(self, observations: Array) -> Array:
        return (observations * np.array(self.gain) + self.offset).astype(np.float32)


@dataclass
class RescaleAction(Adapter):
    gain: list[Any]
    offset: list[Any]

    def action(self, actions: Array) -> Array:
        return actions * np.array(self.gain) + self.offset


@dataclass
class Flatten(Adapter):
    def observation(self, observations: Array) -> Array:
        return observations.reshape(len(observations), -1)


@dataclass
class Stack(Adapter):
    """The last `count` observations, oldest first, joined along an `axis` or else on a new one.

    Those from before the episode are the `padding`, or with none its first observation.
    """

    count: int
    axis: int | None
    padding: Any

    def begin(self) -> None:
        self._frames: deque[Array] = deque(maxlen=self.count)

    def observation(self, observations: Array) -> Array:
        if not self._frames:
            padding = observations if self.padding is None else self.padding
            self._frames.extend([np.full_like(observations, padding)] * self.count)
        self._frames.append(observations)
        if self.axis is None:
            return np.stack(self._frames, axis=1)
        return np.concatenate(self._frames, axis=self.axis)


def adapter_from(data: Document) -> Adapter:
    kinds = {kind.__name__: kind for kind in Adapter.__subclasses__()}
    return kinds[data["type"]](**{key: value for key, value in data.items() if key != "type"})
