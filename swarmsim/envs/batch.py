"""What every env shares: a task, an encoding, and one schedule for a whole step."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from swarmsim.config.documents import Overrides
from swarmsim.engine import Array, Schedule, are_calls, once
from swarmsim.envs.experts import Experts
from swarmsim.errors import ConfigError, unknown
from swarmsim.policies.base import PolicyStages
from swarmsim.policies.given import with_given
from swarmsim.policies.labels import label_spaces
from swarmsim.policies.sharing import joined
from swarmsim.renderers import RENDER_MODES
from swarmsim.simulators.phases import StepStages
from swarmsim.state import Snapshot
from swarmsim.state.seeds import drawn_seeds, episode_seed
from swarmsim.support.exclusive import exclusive
from swarmsim.tasks import Observation, Positions, Task, TaskConfig
from swarmsim.tasks.config import TaskSource
from swarmsim.tasks.privileged import Privileged


def env_arguments(task: Any, **keywords: Any) -> dict[str, Any]:
    """RLlib passes an env's keywords as one mapping, its `env_config`, in the place of the task."""
    is_config = not isinstance(task, Mapping) or {"extends", "populations"} & task.keys()
    if is_config:
        return {"task": task, **keywords}
    for name in task.keys() - {"task", *keywords}:
        raise ConfigError(
            unknown("env_config key", name, ["task", *keywords, "extends", "populations"])
        )
    return {"task": "Gather-v0", **keywords, **task}


def refuse_options(options: Iterable[str] | None, *known: str) -> None:
    for name in options or ():
        if name not in known:
            advice = "to change the task, make an env with overrides"
            raise ConfigError(f"reset takes no option {name!r}; {advice}")


class Batch:
    """Worlds that take flat actions and give flat observations. Nothing resets by itself.

    Its `task` and `encoding` are those of the first side that learns. Only if it is made for
    `every_side` may there be more `learners`, whose encodings must be given actions too. For a
    central critic, each herder's observation ends in a `privileged` one of the truth.
    """

    def __init__(
        self,
        task: TaskSource,
        overrides: Overrides | None = None,
        worlds: int = 1,
        threads: int = 1,
        per_herder: bool = False,
        render_mode: str | None = None,
        backend: str | None = None,
        every_side: bool = False,
        privileged: Observation | None = None,
    ) -> None:
        self.task = Task(
            TaskConfig.load(task, overrides), worlds, threads, logged=True, backend=backend
        )
        self.simulator, self.state = self.task.simulator, self.task.state
        self.simulator.render_mode = render_mode
        if not every_side:
            self.task.require_one_side()
        sides = [self.task.seen_by(side) for side in self.task.sides if side.agents]
        self.learners = [(each, each.encoding(per_herder=per_herder)) for each in sides]
        if privileged:
            self.learners = [(x, Privileged(own, x.side, privileged)) for x, own in self.learners]
        encodings, focus = [encoding for _, encoding in self.learners], self.state.focus
        self.encoding = encodings[0]
        for encoding in encodings:
            label_spaces(encoding)
        own = [PolicyStages(each.actuator.decode, each.actuator.drive) for each in encodings]
        own, given = with_given(self.task, *own)
        acting, observe = joined(own), once(x for each in encodings for x in each.observe)
        self._stages = StepStages(
            policy=given.decide,
            decode=acting.decide,
            steer=[*acting.drive, *given.drive],
            observe=observe,
        )
        self.stepping = self.task.stepper(added=self._stages)
        once_only = {x: x.only(focus) for each in encodings for x in each.observer.remembering}
        observing = [once_only.get(each, each) for each in observe]
        self._observe, self._observe_some = (
            self.simulator.schedule(observing, each) for each in (None, focus)
        )
        # If the user gives one, it picks the episodes that get no seed.
        self.generator: np.random.Generator | None = None
        self._experts = Experts(self.task.state)

    def metadata(self) -> dict[str, Any]:
        return {"render_modes": list(RENDER_MODES), "render_fps": self.simulator.frames_per_second}

    def start(self, worlds: Array, seeds: Sequence[int] | Array | None = None) -> None:
        """Start episodes in some worlds."""
        if seeds is None and self.generator is not None:
            seeds = drawn_seeds(self.generator, len(worlds))
        self.task.reset(worlds, list(map(episode_seed, seeds)) if type(seeds) is list else seeds)

    def reset(self, worlds: Array, seeds: Sequence[int] | Array | None = None) -> None:
        """The same, and observe at least those worlds."""
        self.start(worlds, seeds)
        self.observe_started(worlds)

    def observe_started(self, worlds: Array) -> None:
        with self.state.only(worlds):
            self._observe_some.run()

    def step(self, actions: ArrayLike) -> None:
        self.accept(actions)
        self.stepping.run()

    def step_and_observe(self, actions: ArrayLike, restarting: Array) -> Array:
        """Step, and return the observations as a new array. The encoding's are left stale.

        In the worlds that are `restarting`, the step is only a reset.
        """
        self.accept(actions)
        folded = len(restarting) and self.generator is None and self.step_and_restart
        if folded:
            self.state.restarting[:] = False
            self.state.restarting[restarting] = True
            self.state.clock.choose_seeds(restarting, None)
        # Kernels fill it directly: a copy would be made on one thread, from the others' caches.
        schedule, rows = folded or self.stepping, self.encoding.observer.values
        self.encoding.latest = None  # so that its memory, which is in the cache, can be used again
        schedule.run_with(rows, fresh := np.empty(rows.shape, rows.dtype))
        if folded:
            self.simulator.announce_restart(restarting)
            restarting = self.restart_stuck()
        elif len(restarting):
            self.reset(restarting)
        if len(restarting):
            fresh[restarting] = rows[restarting]
        return fresh.reshape(self.encoding.slots, -1)

    def restart_stuck(self) -> Array:
        """For after a restart by kernels alone. Returns the worlds in which it found no room."""
        if len(worlds := self.simulator.restarts.stuck_worlds()):
            self.state.clock.given[worlds] = True  # they keep the seeds that they just got
            self.reset(worlds)
        return worlds

    def folded(self) -> Schedule:
        """A step that is only a reset in the worlds that are `restarting`."""
        return self.task.stepper(added=self._stages, restarts=True)

    def restarting(self) -> Schedule:
        """A reset alone of the worlds that are `restarting`, which must be the `focus` too."""
        restarts = self.simulator.restarts
        return restarts.schedule(restarts.stages()._replace(observe=self._observe_some.stages))

    @cached_property
    def step_and_restart(self) -> Schedule | None:
        """None if it would hold Python code, which cannot be kept to a mask of worlds."""
        schedule = self.folded()
        return schedule if are_calls(schedule.stages) else None

    def restart_ended(self, observations: Array) -> None:
        """Start new episodes in the worlds that have ended, and put in their observations."""
        task, worlds = self.task, self.task.ended.nonzero()[0]
        by_world = observations.reshape(task.worlds, -1, observations.shape[-1])
        diverged = self.state.diverged.copy()
        self.reset(worlds)
        self.state.diverged[:] = diverged
        by_world[worlds] = self.encoding.observations.reshape(by_world.shape)[worlds]

    def absent(self) -> Array:
        return self.task.absent_slots(self.encoding.slots_per_world, self.encoding.per_herder)

    def require_started(self) -> None:
        if not self.simulator.started:
            raise ResetNeeded("call reset before step")

    def accept(self, actions: ArrayLike, batched: bool = True) -> None:
        self.require_started()
        self.encoding.accept(actions, batched)
        if self.state.exposed:  # an edit is no progress
            self.task.refresh()

    def observe(self, hooked: Array | None = None) -> Array:
        """Observe afresh. If worlds are named, an observation in NumPy runs for those alone."""
        self.task.refresh()
        with self.state.only(self.state.everywhere if hooked is None else hooked):
            self._observe.run()
        return self.encoding.observations.copy()

    def expert(self, controller: object, side: int = 0) -> Array:
        """`[slot, …]`: the actions that a policy would take now, for one of the `learners`."""
        self.require_started()
        known = len(self._experts.known)
        try:
            return self._experts.ask(controller, *self.learners[side])
        finally:
            if len(self._experts.known) > known:  # it must restart with the worlds
                vars(self).pop("step_and_restart", None)

    @cached_property
    def _truth(self) -> tuple[Array, Schedule]:
        observer = Positions().observer(self.task.truth, per_herder=False)
        return observer.values, self.simulator.schedule(observer.stages)

    def true_state(self) -> Array:
        """`[world, entry]`, laid out as a `Positions` observation."""
        values, describing = self._truth
        describing.run()
        return values[:, 0].copy()

    @cached_property
    def state_space(self) -> Box:
        return Box(-Positions.bound, Positions.bound, self._truth[0].shape[2:])

    def restore(self, snapshot: Snapshot) -> Array:
        worlds, snapshot = len(snapshot.get("seed", ())), self._experts.completed(snapshot)
        in_numpy = any(
            name.startswith(f"memory/{self.task.side.scope}observation") for name in snapshot
        )
        remembered = in_numpy or bool(self.encoding.observer.remembering)
        if not remembered and (own := self.state.arrays.get("observation")) is not None:
            snapshot = {**snapshot, "observation": own[..., :worlds]}
        self.simulator.restore(snapshot)
        # Observing again would add to what the observation remembers.
        return self.observe(self.state.everywhere[:0] if remembered else None)

    def frame(self, world: int) -> Array:
        """A frame of any world. Each has a renderer of its own, for its trails."""
        renderers = vars(self).setdefault("_renderers", {0: self.simulator.renderer})
        if world not in renderers:
            renderers[world] = self.task.config.renderer.replace()
        return renderers[world].draw(self.simulator.scene(world))

    def info(self, world: int) -> dict[str, object]:
        return {
            "fraction_captured": self.task.truth.herd.captured.item(world),
            "is_success": self.task.won.item(world),
        }


class OnHost:
    """An env's attribute that leads to the state, which it first brings back from a GPU."""

    def __set_name__(self, _owner: type, name: str) -> None:
        self.name = name

    def __get__(self, env: Any, _owner: type) -> Any:
        if env is None or self.name not in vars(env):
            raise AttributeError(self.name)
        vars(env)["batch"].state.backend.leave()
        return vars(env)[self.name]

    def __set__(self, env: Any, value: object) -> None:
        vars(env)[self.name] = value


class HoldsBatch:
    """What every env shows of its batch. It comes before the library's class among the bases."""

    def _adopt(self, batch: Batch) -> None:
        self.batch, self.simulator, self.guard = batch, batch.simulator, batch.simulator.guard

    @exclusive
    def expert(self, controller: object = "heuristic") -> Array:
        """The actions that any policy would take now. Its memory moves on with each call."""
        return self.batch.expert(controller)

    @exclusive
    def state(self) -> Array:
        """The true state of each world, whatever the herders sense, for a central critic."""
        return self.batch.true_state()

    @property
    def state_space(self) -> Box:
        """That of one world."""
        return self.batch.state_space

    @property
    def render_mode(self) -> str | None:
        return self.simulator.render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self.simulator.render_mode = mode
