"""Policies that are made of others: one for each agent, or one for each episode."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from swarmsim.config.component import Settings
from swarmsim.config.fields import NonNegative
from swarmsim.engine import Array, bind, over
from swarmsim.engine.noise import random_bits, step_key, to_fraction
from swarmsim.errors import ConfigError, PolicyError, SwarmSimError
from swarmsim.policies.base import ControllerPolicy, Policy, PolicyStages
from swarmsim.policies.functions import FunctionPolicy, is_module
from swarmsim.policies.layers import only_where
from swarmsim.policies.sharing import Share, confined, joined, share_of
from swarmsim.state.seeds import stream
from swarmsim.support.copies import copy_or_share
from swarmsim.tasks import Task


class _Members(Settings):
    policies: list[Any]

    def check(self) -> None:
        if not self.policies:
            raise ConfigError("list at least one", ("policies",))


class _WeightedMembers(_Members):
    weights: list[NonNegative] | None = None

    def check(self) -> None:
        super().check()
        if self.weights is not None and (
            len(self.weights) != len(self.policies) or not any(self.weights)
        ):
            raise ConfigError("give one for each policy, and not all zero", ("weights",))


class Composite(Policy):
    """Its `policies` are as the user named them, until it is `loaded` for a task."""

    _schema: type[_Members] = _Members

    def __init__(self, policies: Sequence[Any], **more: Any) -> None:
        self.policies = self._schema(policies=policies, **more).policies
        # How a config would give it.
        self.block = {"type": type(self).__name__, "policies": list(self.policies), **more}
        self.members: list[Policy] = []
        self.name = ""

    @classmethod
    def from_config(cls, block: Mapping[str, object]) -> Self:
        return cls(**vars(cls._schema.from_config(block)))

    def loaded(self, load: Callable[[Any], Policy]) -> Self:
        """A copy whose members have been loaded. One that is listed twice is loaded once."""
        if self.members:
            return self
        loaded, known = copy(self), dict[Any, Policy]()
        keys = [x if isinstance(x, str) else id(x) for x in self.policies]
        for key, each in zip(keys, self.policies, strict=True):
            known[key] = known.get(key) or load(each)
        loaded.members = members = [known[key] for key in keys]
        loaded.name = self.name or f"{type(self).__name__}({', '.join(x.name for x in members)})"
        for flag in "sequential", "runs_users_code", "can_sample":
            setattr(loaded, flag, any(getattr(each, flag) for each in members))
        return loaded

    def _share(self, place: int, agents: Sequence[int], task: Task) -> Share:
        member, side = self.members[place], task.side
        if isinstance(member, FunctionPolicy):  # which may keep memory, and be listed again
            member = copy(member)
            earlier = (getattr(each, "function", None) for each in self.members[:place])
            if any(each is member.function for each in earlier):
                member.function = copy_or_share(member.function, is_module)
        try:
            return share_of(
                member, task.seen_by(side.part(f"member/{place}", agents, side.staggered))
            )
        except SwarmSimError as error:
            raise PolicyError(f"{member.name!r}: {error}") from None

    def _together(self, shares: Sequence[Share], task: Task) -> PolicyStages:
        models = [each.stages.model for each in shares if each.stages.model]
        if len(models) > 1:
            raise PolicyError("only one of its policies may be a planner, which has the budget")
        return replace(joined(confined(shares, task)), model=models[0] if models else None)


class MixedTeam(Composite):
    """A policy for each herder. Each senses its fellows as usual, and steers only its own herder.

    Args:
        policies: In the order of the herders, whatever `load_policy` takes.
    """

    def __init__(self, policies: Sequence[Any]) -> None:
        super().__init__(policies)

    def stages(self, task: Task) -> PolicyStages:
        agents = task.side.agents
        if len(self.members) != len(agents):
            raise PolicyError(f"it has {len(self.members)} policies for {len(agents)} agents")
        # By the first place of a member that decides for several agents as it would for each.
        steered: dict[int, list[int]] = {}
        for place, (member, agent) in enumerate(zip(self.members, agents, strict=True)):
            runs_once = isinstance(member, ControllerPolicy) or getattr(member, "per_herder", False)
            steered.setdefault(self.members.index(member) if runs_once else place, []).append(agent)
        return self._together([self._share(*each, task) for each in steered.items()], task)


class Pool(Composite):
    """One of several policies, which is drawn for each episode from its seed.

    Args:
        policies: Whatever `load_policy` takes.
        weights: How often each is drawn, in proportion. By default all are equally likely.
    """

    _schema = _WeightedMembers

    def __init__(self, policies: Sequence[Any], weights: Sequence[float] | None = None) -> None:
        super().__init__(policies, weights=None if weights is None else list(weights))

    def stages(self, task: Task) -> PolicyStages:
        state, team = task.senses.state, task.side.team
        weights = np.cumsum([0, *(self.block["weights"] or [1] * len(self.members))])
        scope = {
            "seed": state.seed,
            "stream": stream(f"{task.side.name}/pool"),
            "agents": team.count,
        }
        shares, drawing = [], []
        for place, (low, high) in enumerate(pairwise((weights / weights[-1]).tolist())):
            drawn = state.add(f"pool/{place}/drawn", dtype=bool)
            steers = state.add(f"pool/{place}/steers", team.count, dtype=bool)
            drawing.append(bind(_draw, low=low, high=high, drawn=drawn, steers=steers, **scope))
            stages, _, turn_rates = self._share(place, task.side.agents, task)
            stages.decide = only_where(stages.decide, drawn)
            draws = stages.draws or [(self.members[place].name, [])]
            stages.draws = [(name, [*masks, drawn]) for name, masks in draws]
            shares.append(Share(stages, steers, turn_rates))
        state.starters["pool"] = [call.only(state.restarting) for call in drawing]
        return self._together(shares, task)


@over("agents")
def _draw(
    seed: Array,
    stream: np.uint64,
    low: float,
    high: float,
    drawn: Array,
    steers: Array,
    i: int,
    w: int,
) -> None:
    fraction = to_fraction(random_bits(step_key(seed[w], 0), stream, 0))
    steers[i, w] = drawn[w] = (low <= fraction) & (fraction < high)
