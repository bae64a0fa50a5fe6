"""Stepping and restarting a batch on a GPU, with no wait for the host."""

from typing import Any, NamedTuple

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from swarmsim.engine.cuda.programs import refuse_host_work
from swarmsim.envs.batch import Batch
from swarmsim.errors import ActionError
from swarmsim.tasks.encoding import is_choice

# A bad action or a divergence is raised within so many steps, since looking means waiting.
CHECK_EVERY = 32


class Outcome(NamedTuple):
    """Of a step, by slot. These tensors are the caller's own."""

    observations: Tensor
    rewards: Tensor
    absent: Tensor
    left: Tensor  # whether its herder has left or frozen on this step
    terminated: Tensor
    truncated: Tensor
    fraction_captured: Tensor
    is_success: Tensor
    steps: Tensor


class DeviceBatch:
    """An ended world restarts on the next `step` or, if `at_once`, on `restart_ended`."""

    def __init__(self, batch: Batch, at_once: bool) -> None:
        self.batch, self._at_once, self._steps = batch, at_once, 0
        backend: Any = batch.state.backend
        self.backend = backend
        task, state, encoding = batch.task, batch.state, batch.encoding
        self._starters = set(state.starters)
        refuse_host_work(batch.simulator.logging.stages, "a logger")
        self._stepping = batch.stepping if at_once else batch.folded()
        self._restarting = batch.restarting() if at_once else state.schedule([])
        for schedule in self._stepping, self._restarting:
            refuse_host_work(schedule.stages, "this task")
            schedule.compile()
        on_gpu = backend.tensor
        self._actions, self._rewards = on_gpu(encoding.actions), on_gpu(task.rewards)
        self._team_rewards = on_gpu(task.team_reward_array[0, 0])
        self._observations, herders = on_gpu(encoding.observations), task.side.team.group
        self._agents = self.tensor(list(task.side.agents))
        # `[herder, world]`, and NaN for one that is absent.
        self._x = on_gpu(herders.coordinates[0]) if herders.varies and encoding.per_herder else None
        by_world = task.terminated, task.truncated, task.truth.herd.captured, task.won, task.steps
        self._by_world, self._ended = list(map(on_gpu, by_world)), on_gpu(task.ended)
        self._starting, self._focus = on_gpu(state.restarting), on_gpu(state.focus)
        self._diverged, self._stuck = on_gpu(state.diverged), on_gpu(batch.simulator.restarts.stuck)
        self._has_diverged = torch.zeros_like(self._ended)
        self._bad_action = self._ended.new_zeros(())
        self._was_absent = self._nobody = self._ended.new_zeros(encoding.slots)
        self._step, self._restart = map(backend.gpu.replayed, (self._advance, self._begin))

    @property
    def outdated(self) -> bool:
        """Whether an expert has joined since, which must restart with the worlds too."""
        return self._starters != self.batch.state.starters.keys()

    def tensor(self, array: object) -> Tensor:
        return torch.tensor(array, device=self.backend.gpu.device)

    def step(self, actions: ArrayLike | torch.Tensor) -> Outcome:
        self.batch.require_started()
        if self._steps % CHECK_EVERY == 0:
            self.check()
        if self.batch.state.exposed and not self.backend.entered:  # an edit is no progress
            self.batch.task.refresh()
        self.backend.enter()
        self._accept(actions)
        self._was_absent = self._absent()
        self._step()
        self._unstick()
        self._steps += 1
        return self.outcome()

    def outcome(self) -> Outcome:
        slots = self.batch.encoding.slots_per_world
        own = slots > 1 and len(self._rewards) > 1
        rewards = (
            self._by_slot(self._rewards) if own else self._team_rewards.repeat_interleave(slots)
        )
        by_slot = [each.repeat_interleave(slots) for each in self._by_world]
        rewards = rewards.masked_fill(absent := self._absent(), 0)
        left = absent if self._x is None else absent & ~self._was_absent
        return Outcome(self._observations.clone(), rewards, absent, left, *by_slot)

    def step_slots(self, actions: ArrayLike) -> Outcome:
        """As in a `SwarmVecEnv`: one that leaves is done, and `absent` is as the step began."""
        outcome = self.step(actions)
        if self._x is None:
            return outcome
        return outcome._replace(
            absent=self._was_absent,
            rewards=outcome.rewards.masked_fill(self._was_absent, 0),
            terminated=outcome.terminated | outcome.left,
            truncated=outcome.truncated & ~outcome.left,
        )

    def _absent(self) -> Tensor:
        return self._nobody.clone() if self._x is None else self._by_slot(self._x).isnan()

    def _by_slot(self, values: Tensor) -> Tensor:
        return (values if self.batch.task.side.is_whole else values[self._agents]).T.flatten()

    def restart_ended(self) -> Tensor:
        """Returns the observations."""
        self.backend.enter()
        self._restart()
        self._unstick()
        return self._observations.clone()

    def _accept(self, actions: ArrayLike) -> None:
        foreign = hasattr(actions, "__dlpack__") and not isinstance(actions, Tensor)
        on_host = hasattr(actions, "__array_interface__")
        given = torch.from_dlpack(actions) if foreign and not on_host else torch.as_tensor(actions)
        if given.shape != self._actions.shape or given.is_complex() or given.dtype == torch.bool:
            found = f"{given.dtype} of shape {tuple(given.shape)}"
            raise ActionError(
                f"expected numbers of shape {tuple(self._actions.shape)}, found {found}"
            )
        self._actions.copy_(given.detach())

    def _advance(self) -> None:
        # A kernel checks no index, so a bad action is noted and replaced.
        valid = self._actions.isfinite()
        if (choices := self.batch.encoding.actuator.choices) is not None:
            valid &= is_choice(self._actions, choices)
        self._bad_action |= ~valid.all()
        self._actions.masked_fill_(~valid, 0)
        self._starting.fill_(False) if self._at_once else self._starting.copy_(self._ended)
        self._stepping.run()
        self._has_diverged |= self._diverged & ~self._starting
        self._diverged.fill_(False)

    def _begin(self) -> None:
        self._starting.copy_(self._ended)
        self._focus.copy_(self._ended)
        self._restarting.run()
        self._focus.fill_(True)

    def _unstick(self) -> None:
        """Where a start can fail for want of room, the host must look, and start anew."""
        if self.batch.simulator.restarts.may_stick and self._stuck.any():
            self.backend.leave()
            self.batch.restart_stuck()
            self.backend.enter()

    def check(self) -> None:
        if self._bad_action:
            self._bad_action.fill_(False)
            problem = "held NaN, infinity or no valid choice, and was taken as 0"
            raise ActionError(f"an action in the last {CHECK_EVERY} steps {problem}")
        if self._has_diverged.any():
            self.backend.leave()
            self.batch.state.diverged |= self._has_diverged.cpu().numpy()
            self._has_diverged.fill_(False)
            self.batch.simulator.check_finite()
