"""From measurements to commands. An exported file holds this module, so it imports only NumPy."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy import ma
from numpy.typing import ArrayLike

# A coordinate beyond this is no measurement, and its square would soon overflow.
FARTHEST = 1e12
# Commands are this much inside their limits, so that rounding cannot take them over.
JUST_INSIDE = 1 - 1e-12


class Port(NamedTuple):
    """An array as the caller sees it, and where its parts lie in the kernels' arrays."""

    shape: tuple[int, ...]
    parts: tuple[tuple[Any, np.ndarray], ...]  # each an index into the caller's array, and a view
    needed: str = ""  # "reset" or "act", if it must be given there
    choices: int | np.ndarray | None = None  # if it holds whole numbers: how many each entry can be
    least: float | None = None  # a bound on its entries
    angled: bool = False  # whether its last column is an angle, of which kernels hold (cos, sin)

    def write(self, values: np.ndarray) -> None:
        if self.angled:
            values = np.column_stack([values[:, :-1], np.cos(values[:, -1]), np.sin(values[:, -1])])
        for index, view in self.parts:
            view[...] = values[index]

    def read(self) -> np.ndarray:
        values = np.full((self.shape[0], self.shape[1] + 1) if self.angled else self.shape, np.nan)
        for index, view in self.parts:
            values[index] = view
        if self.angled:
            return np.column_stack([values[:, :-2], np.arctan2(values[:, -1], values[:, -2])])
        return values


class Rule(NamedTuple):
    """A policy's kernels."""

    start: Callable[[], None]  # before the first decision: begin its memory
    decide: Callable[[], None]


class Boxes(NamedTuple):
    """The herders' messages."""

    inbox: np.ndarray  # [slot, entry, herder]
    sender: np.ndarray  # [slot, herder]; -1 if the slot is empty
    outbox: np.ndarray  # [entry, herder]; NaN for silence


class Program(NamedTuple):
    """The kernels of one policy in one task, and their arrays."""

    period: float
    poses: dict[str, Port]  # of the herders, the targets, and any other agents that count
    velocities: dict[str, Port]  # of those among them that have momentum
    facts: dict[str, Port]  # all else that kernels read of the world
    commands: Port
    seed: np.ndarray
    state: tuple[np.ndarray, ...]  # the arrays that change during an episode
    boxes: Boxes | None
    team: Rule
    alone: tuple[Rule, ...]  # each herder's share of that, if it knows only what it senses itself
    # Between two decisions:
    advance: Callable[[], None]  # move the clock and the goal on by one period
    follow: Callable[[], None]  # carry the team's messages, and note the waypoints that are passed

    def ports(self) -> dict[str, Port]:
        """All that may be given, by keyword."""
        velocities = {velocity_of(name): port for name, port in self.velocities.items()}
        return self.poses | velocities | self.facts


def velocity_of(name: str) -> str:
    """The keyword for the velocities of the agents of this name."""
    return f"{name}_velocity"


class Deployed:
    """A policy that is fed by measurements. Call `act` once in each `period`.

    It steers the whole team or, given the number of a `herder`, is that robot's own copy. If the
    task has messages, such a copy's latest is in `said`, which is None for silence.
    """

    def __init__(self, program: Program, herder: int | None = None) -> None:
        count = program.commands.shape[0]
        if herder is not None and not (isinstance(herder, Integral) and herder in range(count)):
            raise ValueError(f"herder must be a number from 0 to {count - 1}, not {herder!r}")
        self._program, self.period, self.herder = program, program.period, herder
        self.said: np.ndarray | None = None
        self._rule = program.alone[herder] if herder is not None and program.alone else program.team
        self._ports = program.ports()
        if self._rule is not program.team and "legs" in self._ports:
            # One robot's sightings cannot tell whether the whole herd has passed a waypoint.
            self._ports["legs"] = self._ports["legs"]._replace(needed="act")
        self._initial = [array.copy() for array in program.state]
        self._headed = ~np.isnan(program.poses["herders"].read()[:, 2:])
        self._previous: dict[str, np.ndarray] = {}
        self._steps: int | None = None

    def reset(self, seed: int = 0, **given: ArrayLike) -> None:
        """Begin a run, and forget the last.

        Args:
            seed: That of the policy's own random choices, if it makes any.
            **given: What the task draws for each episode, such as `obstacles` or `layout`.
        """
        program = self._program
        if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**64:
            raise ValueError(f"seed must be a whole number from 0 to 2**64 - 1, not {seed!r}")
        given = self._checked(given, "reset")
        for name in given:
            if self._ports[name].needed == "act" or name not in program.facts | program.poses:
                raise TypeError(f"{name} is for act, and not for reset")
        # A step on made-up poses builds the routes, so that the first real one is not late.
        self._restore(given)
        for run in *self._rule, program.advance, program.follow:
            run()
        self._restore(given)
        program.seed[0], self._steps = seed, 0

    def _restore(self, given: dict[str, np.ndarray]) -> None:
        for array, initial in zip(self._program.state, self._initial, strict=True):
            array[...] = initial
        self._previous, self.said = {}, None
        self._write(given)

    def act(
        self,
        herders: ArrayLike,
        targets: ArrayLike,
        *,
        heard: dict[int, ArrayLike] | None = None,
        **given: Any,
    ) -> np.ndarray:
        """The commands for the coming period.

        Args:
            herders: A row (x, y) for each, or (x, y, θ) if it has a heading. NaN if it is lost.
            targets: A row (x, y) for each, with NaN for one that is not seen.
            heard: For one robot's copy: messages by the number of their sender, the nearest first.
            **given: What else is measured, such as `targets_velocity` or `goal`.

        Returns:
            A row for each herder: (v, ω) if it has a heading, and else its control. A herder whose
            pose is lost gets zeros. One robot's copy returns just its own row.
        """
        program = self._program
        given = self._checked({"herders": herders, "targets": targets, **given}, "act")
        messages = self._messages(heard)
        if self._steps is None:
            self.reset()
        self._write(given)
        if self._steps:
            program.follow()
            self._write({name: given[name] for name in given if name in program.facts})
        else:
            self._rule.start()
        if program.boxes and self.herder is not None:
            self._converse(program.boxes, messages)
        else:
            self._rule.decide()
        commands = program.commands.read() * JUST_INSIDE
        program.advance()
        self._steps = (self._steps or 0) + 1
        commands[np.isnan(given["herders"][:, 0]) | ~np.isfinite(commands).all(axis=1)] = 0
        return commands if self.herder is None else commands[self.herder]

    def _messages(self, heard: dict[int, ArrayLike] | None) -> dict[int, np.ndarray]:
        """One with NaN or a vast number counts as lost."""
        boxes, count = self._program.boxes, self._program.commands.shape[0]
        if heard is None:
            return {}
        if boxes is None or self.herder is None:
            raise TypeError("heard is for one robot's copy, in a task that has messages")
        if not isinstance(heard, dict) or heard.keys() - (set(range(count)) - {self.herder}):
            raise ValueError("heard must be a dict, whose keys are the numbers of other herders")
        messages = {sender: np.array(message, float) for sender, message in heard.items()}
        if any(message.shape != (len(boxes.outbox),) for message in messages.values()):
            raise ValueError(f"each message that is heard must have shape ({len(boxes.outbox)},)")
        return {sender: x for sender, x in messages.items() if (abs(x) < FARTHEST).all()}

    def _converse(self, boxes: Boxes, messages: dict[int, np.ndarray]) -> None:
        """Decide, having heard as many of these as there is room for, and note what is said."""
        boxes.inbox[...], boxes.sender[...], boxes.outbox[...] = 0, -1, np.nan
        for slot, sender in enumerate(list(messages)[: len(boxes.inbox)]):
            boxes.inbox[slot, :, self.herder] = messages[sender]
            boxes.sender[slot, self.herder] = sender
        self._rule.decide()
        said = boxes.outbox[:, self.herder]
        self.said = None if np.isnan(said).all() else np.nan_to_num(said)

    def _checked(self, given: dict[str, Any], when: str) -> dict[str, np.ndarray]:
        """New arrays of floats. All is checked before anything changes."""
        for name in given.keys() - self._ports.keys():
            raise TypeError(f"this controller takes no {name!r}, only {', '.join(self._ports)}")
        for name, port in self._ports.items():
            if port.needed == when and name not in given:
                raise TypeError(f"{when} needs {name}=, of shape {port.shape}")
        return {name: self._array(name, value) for name, value in given.items()}

    def _array(self, name: str, value: Any) -> np.ndarray:
        port, is_pose = self._ports[name], name in self._program.poses
        try:
            if name == "herders" and not self._headed.all() and isinstance(value, list | tuple):
                value = self._padded(value)
            if np.iscomplexobj(value):
                raise TypeError
            values: np.ndarray = np.array(ma.array(value, float).filled(np.nan))
        except (TypeError, ValueError, OverflowError):
            raise ValueError(f"{name} must be numbers, in shape {port.shape}") from None
        if is_pose and name != "herders" and values.shape == (port.shape[0], 2):
            values = np.pad(values, [(0, 0), (0, port.shape[1] - 2)], constant_values=np.nan)
        if values.shape != port.shape:
            raise ValueError(f"{name} must have shape {port.shape}, not {values.shape}")
        values[~(abs(values) < FARTHEST)] = np.nan
        if is_pose:
            lost = np.isnan(values[:, :2]).any(axis=1)
            if name == "herders":
                lost |= (np.isnan(values[:, 2:]) & self._headed).any(axis=1)
            values[lost] = np.nan
        elif name in self._program.facts and np.isnan(values).any():
            raise ValueError(f"{name} must be finite")
        elif port.choices is not None and (values != values.round() % port.choices).any():
            raise ValueError(f"{name} must be whole, from 0 and below {port.choices}")
        elif port.least is not None and (values < port.least).any():
            raise ValueError(f"{name} must not be less than {port.least:g}")
        return values

    def _padded(self, rows: Sequence[Sequence[float]]) -> Sequence[Sequence[float]]:
        """In a mixed team, a herder with no heading may have a row of two."""
        if self._headed.shape != (len(rows), 1):
            return rows
        short = [len(row) == 2 and not has for row, has in zip(rows, self._headed, strict=True)]
        return [[*row, np.nan] if pad else row for row, pad in zip(rows, short, strict=True)]

    def _write(self, given: dict[str, np.ndarray]) -> None:
        for name, values in given.items():
            if name in self._program.poses:
                self._track(name, values, given.get(velocity_of(name)))
            elif name in self._program.facts:
                self._ports[name].write(values)

    def _track(self, name: str, poses: np.ndarray, measured: np.ndarray | None) -> None:
        """A velocity or a heading that is not measured is taken from the last period's move."""
        previous = self._previous.get(name, poses)
        move = np.nan_to_num(poses[:, :2] - previous[:, :2])
        if name != "herders" and poses.shape[1] == 3:
            course = np.arctan2(move[:, 1], move[:, 0])
            course = np.where(move.any(axis=1), course, np.nan_to_num(previous[:, 2]))
            unknown = np.isnan(poses[:, 2]) & ~np.isnan(poses[:, 0])
            poses[unknown, 2] = course[unknown]
        self._ports[name].write(poses)
        self._previous[name] = poses
        if port := self._program.velocities.get(name):
            velocity = move / self.period
            if measured is not None:
                velocity = np.where(np.isnan(measured), velocity, measured)
            port.write(np.where(np.isnan(poses[:, :2]), np.nan, velocity))
