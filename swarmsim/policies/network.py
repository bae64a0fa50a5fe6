"""Learned policies as plain weights, which run without torch."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, Self

import numpy as np

from swarmsim.config import formats
from swarmsim.config.documents import Document
from swarmsim.engine import Array, Call, Schedule, backend_named, bind, default_backend, zeros
from swarmsim.engine.primitives.arrays import fill
from swarmsim.errors import PolicyError
from swarmsim.policies.archives import read_archive, write_archive
from swarmsim.policies.attention import OWN, WIDTH, pooled_size, pooling, remembering, rows_of
from swarmsim.policies.base import Policy, PolicyStages
from swarmsim.policies.layers import ACTIVATIONS, Layer, forward, take_actions
from swarmsim.policies.sources import SourceCheck
from swarmsim.tasks import Action, AgentSet, Observation, Task
from swarmsim.tasks.encoding import Encoding
from swarmsim.tasks.rows import regrouping

# Each list of a network's layers, with what its names in a file begin with.
_PARTS = {"attention": "attention_", "gates": "gate_", "layers": ""}
_MISFIT = "the network's layers do not fit together"


class Saved(Policy):
    """A learned policy that is all arrays and plain data."""

    about: dict[str, Any]

    def description(self) -> Document:
        """All but the weights, as plain data."""
        raise NotImplementedError

    def arrays(self) -> dict[str, Array]:
        """The weights, by the names that they are saved under."""
        raise NotImplementedError

    def save(self, path: str | Path) -> None:
        """Write it to an `.npz` file at `path`, with nothing pickled."""
        write_archive(Path(path), formats.POLICY, self.description(), self.arrays())

    def check_side(self, task: Task) -> None:
        """Refuse to steer the herders of a `task`, if it was trained for another side."""
        if (team := self.about.get("team")) and not task.side.lineup.team:
            advice = f"give it as teams.{team}.policy, or set task.learners={team}"
            raise PolicyError(f"it was trained to steer {team}, not herders; {advice}")


def _checked(layers: Sequence[Layer]) -> list[Layer]:
    """As float32. The kernels check no bounds."""
    layers = [
        Layer(np.array(weight, np.float32, order="C"), np.array(bias, np.float32), activation)
        for weight, bias, activation in layers
    ]
    inputs = len(layers[0].weight) if layers else 0
    for weight, bias, activation in layers:
        if bias.ndim != 1 or weight.shape != (inputs, len(bias)) or activation not in ACTIVATIONS:
            raise PolicyError(_MISFIT)
        if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
            raise PolicyError("the network's weights hold NaN or infinity")
        inputs = len(bias)
    return layers


@dataclass(eq=False)
class Network(Saved):
    """A multilayer perceptron with the encoding that it was trained on.

    Attention and then a memory may come before its layers.

    Args:
        layers: Each one's weight `[input, output]`, bias, and `identity`, `tanh` or `relu`.
        observation: What it observes; by default the task's.
        action: How it acts; by default the task's.
        per_herder: Whether each herder runs it on its own observation; by default, whichever fits.
        choices: The number of options, if its action is discrete.
        about: Notes that are saved with it.
        name: Its label in results.
        attention: For an `AgentSet`: two `relu` layers for each row, and one for its scores.
        gates: For a memory: a `tanh` layer that gives each cell's gate, and then its candidate.
    """

    layers: Sequence[Layer]
    observation: Observation | None = None
    action: Action | None = None
    per_herder: bool | None = None
    choices: int | None = None
    about: dict[str, Any] = field(default_factory=dict)
    name: str = "network"
    attention: Sequence[Layer] = ()
    gates: Sequence[Layer] = ()

    def __post_init__(self) -> None:
        for part in _PARTS:
            setattr(self, part, _checked(getattr(self, part)))
        self._sources = SourceCheck()
        features = len(self.layers[0].weight) - self._cells
        gates = [(x.weight.shape, x.activation) for x in self.gates]
        if gates not in ([], [((features, 2 * self._cells), "tanh")]):
            raise PolicyError(_MISFIT)
        if self.attention:
            form = len(self.attention[0].weight), [each.activation for each in self.attention]
            if form != (WIDTH + 1, ["relu", "relu", "identity"]) or self.sizes[0] < WIDTH:
                raise PolicyError(_MISFIT)

    @property
    def _cells(self) -> int:
        return sum(len(each.bias) for each in self.gates) // 2

    @property
    def sizes(self) -> tuple[int, int]:
        """The number of entries in an observation and in an action.

        With attention, that is for a set with no row but the herder's own.
        """
        pooled = pooled_size(self.attention) if self.attention else 0
        inputs = len(self.layers[0].weight) - self._cells - pooled
        return inputs, len(self.layers[-1].bias) // (self.choices or 1)

    def __call__(self, observation: Array) -> Array:
        """The action for one observation, or for each in a batch.

        A shared perceptron also takes the joint observation of a `SwarmEnv`, if that is Egocentric.
        """
        if self.gates:
            raise PolicyError(f"{self.name} has memory, so call its predict(observation, state)")
        return self.predict(observation)[0]

    def predict(
        self,
        observation: Array,
        state: Array | None = None,
        episode_start: Array | None = None,
        *_: object,
        **__: object,
    ) -> tuple[Array, Array | None]:
        """As an SB3 model's deterministic `predict`.

        Args:
            observation: One, or a batch.
            state: With memory: what the last call returned, or None as episodes begin.
            episode_start: With memory: for each observation, whether its episode has just begun.
        """
        x, inputs = np.array(observation, np.float32, order="C"), self.sizes[0]
        if misfit := self._sources.misfit(x, self.observation, self.action):
            raise PolicyError(f"{self.name} {misfit}")
        if self.attention:
            inputs = self._size_of_set(x)
        if x.shape[-1] % inputs or (x.shape[-1] != inputs and not self.per_herder):
            raise PolicyError(f"{self.name} takes {inputs} numbers, found shape {x.shape}")
        memory = np.zeros((x.size // inputs, self._cells), np.float32)
        if self.gates and state is not None:
            if np.shape(state) != memory.shape:
                raise PolicyError(f"{self.name} needs a state of shape {memory.shape}")
            memory[:] = state
        if self.gates and episode_start is not None:
            memory.reshape(np.size(episode_start), -1)[np.flatnonzero(episode_start)] = 0
        actions = self._act(x.reshape(1, -1, inputs), memory)
        scalar = self.choices and self.sizes[1] == 1 and x.shape[-1] == inputs
        actions = actions.reshape(x.shape[:-1] if scalar else (*x.shape[:-1], -1))
        return actions, memory if self.gates else None

    def _size_of_set(self, x: Array) -> int:
        """The entries of one herder's observation, of which `x` must not hold several in a row."""
        others = x.shape[-1] - self.sizes[0]
        if others < 0 or others % WIDTH or x[..., WIDTH + OWN : WIDTH + others : WIDTH].any():
            problem = "takes one herder's AgentSet, as an env with per_herder=True gives it"
            raise PolicyError(f"{self.name} {problem}; found shape {x.shape}")
        return x.shape[-1]

    def _act(self, x: Array, memory: Array) -> Array:
        """Binding costs more than a small batch does, so the calls for the last shape are kept."""
        layers = *self.attention, *self.gates, *self.layers
        key = x.shape, default_backend(), [id(part) for layer in layers for part in layer]
        bound = vars(self).pop("_bound", None)  # meanwhile, another thread binds its own
        if bound is None or bound[0] != key:
            inputs, cells = np.empty_like(x), np.empty_like(memory[..., None])
            actions = np.empty((*x.shape[:2], self.sizes[1]), np.int64 if self.choices else x.dtype)
            schedule = Schedule(self._calls(inputs, cells, actions), 1, backend_named())
            bound = key, inputs, cells, schedule, actions
        _, inputs, cells, schedule, actions = bound
        inputs[...], cells[..., 0] = x, memory
        schedule.run()
        memory[...] = cells[..., 0]
        result, self._bound = actions[0].copy(), bound
        return result

    def _calls(self, x: Array, memory: Array, actions: Array) -> list[Call]:
        """The memory is `[slot, cell, world]`, and the other two `[world, slot, entry]`."""
        attending: list[Call] = []
        recalling: list[Call] = []
        if self.attention:
            attending, x = pooling(self.attention, x, 1 + (x.shape[2] - self.sizes[0]) // WIDTH)
        if self.gates:
            recalling, x = remembering(self.gates[0], x, memory)
        calls, outputs = forward(self.layers, x)
        sizes = {
            "slots": actions.shape[1],
            "entries": actions.shape[2],
            "choices": self.choices or 0,
        }
        taking = bind(take_actions, outputs=outputs, values=actions, **sizes)
        return [*attending, *recalling, *calls, taking]

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_bound"}

    def encoding(self, task: Task) -> Encoding:
        self.check_side(task)
        encode = partial(task.encoding, self.observation, self.action)
        per_herder = True if self.attention else self.per_herder
        return fitting_encoding(encode, per_herder, *self.sizes, self.choices, self._observed_size)

    def _observed_size(self, encoding: Encoding) -> int:
        size, observation = encoding.observations.shape[1], encoding.observation
        if not self.attention:
            return size
        if not isinstance(observation, AgentSet):
            raise PolicyError(f"its attention needs an AgentSet, not {type(observation).__name__}")
        return size - WIDTH * (rows_of(observation) - 1)

    def stages(self, task: Task) -> PolicyStages:
        encoding, state = self.encoding(task), task.senses.state
        observed, values = encoding.observer.values, encoding.actuator.values
        memory = zeros(encoding.slots_per_world, self._cells, task.worlds, dtype=np.float32)
        if encoding.slots_per_world == values.shape[1]:
            acting = self._calls(observed, memory, values)
        else:  # the team's rows are one slot
            x, actions = (each.reshape(task.worlds, 1, -1).copy() for each in (observed, values))
            acting = [
                regrouping(observed, x),
                *self._calls(x, memory, actions),
                regrouping(actions, values),
            ]
        decide = [*encoding.observe, *acting, *encoding.actuator.decode]
        if self.gates:
            state.arrays["network/memory"] = memory
            state.starters["network"] = [fill(memory).only(state.restarting)]
        return PolicyStages(
            decide, encoding.actuator.drive, encoding=encoding, local=encoding.is_local
        )

    def description(self) -> Document:
        """All but the weights, as plain data."""
        activations = {
            f"{prefix}activations": [layer.activation for layer in getattr(self, part)]
            for part, prefix in _PARTS.items()
        }
        return {
            "observation": self.observation and self.observation.to_config(),
            "action": self.action and self.action.to_config(),
            "per_herder": self.per_herder,
            "choices": self.choices,
            **activations,
            "about": self.about,
        }

    def arrays(self) -> dict[str, Array]:
        """The weights, by the names that they are saved under."""
        return {
            f"{prefix}{name}_{n}": getattr(layer, name)
            for part, prefix in _PARTS.items()
            for n, layer in enumerate(getattr(self, part))
            for name in ("weight", "bias")
        }

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """The network that `save` wrote to `path`."""
        return cls.from_archive(path, *read_archive(Path(path), formats.POLICY))

    @classmethod
    def from_archive(cls, path: str | Path, saved: Document, arrays: dict[str, Array]) -> Self:
        """From the description that was `saved` at `path`, and its `arrays`."""
        if "design" in saved:
            raise PolicyError(f"{path} holds a torch module's weights; open it with load_policy")
        with reading_policy(path):
            parts: dict[str, Any] = {
                part: [
                    Layer(arrays[f"{prefix}weight_{n}"], arrays[f"{prefix}bias_{n}"], activation)
                    for n, activation in enumerate(saved.get(f"{prefix}activations", ()))
                ]
                for part, prefix in _PARTS.items()
            }
            return cls(
                observation=saved["observation"] and Observation.from_config(saved["observation"]),
                action=saved["action"] and Action.from_config(saved["action"]),
                per_herder=saved["per_herder"],
                choices=saved["choices"],
                about=saved["about"],
                name=str(path),
                **parts,
            )


@contextmanager
def reading_policy(path: str | Path) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError) as error:
        raise PolicyError(f"{path} is not a usable saved policy: {error}") from None


def fitting_encoding(
    encode: Callable[..., Encoding],
    per_herder: bool | None,
    inputs: int,
    outputs: int,
    choices: int | None,
    observed_size: Callable[[Encoding], int] = lambda encoding: encoding.observations.shape[1],
) -> Encoding:
    """The encoding, joint or per herder, whose sizes are those of a policy.

    One that was trained without messages neither sends nor hears any.
    """
    found = []
    for mute, candidate in product(
        (False, True), (False, True) if per_herder is None else [per_herder]
    ):
        encoding = encode(candidate, mute)
        actions = encoding.actions.size // encoding.slots
        found.append((observed_size(encoding), actions, encoding.actuator.choices))
        if found[-1] == (inputs, outputs, choices):
            return encoding

    def describe(inputs: int, outputs: int, choices: int | None) -> str:
        kind = "continuous" if choices is None else f"{choices}-way"
        return f"{inputs} observed numbers and {outputs} {kind} action(s)"

    raise PolicyError(
        f"it has {describe(inputs, outputs, choices)}; the task has {describe(*found[0])}"
    )
