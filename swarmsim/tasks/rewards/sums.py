"""Rewards that are sums of named terms."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Annotated, Any, Self

from swarmsim.config.component import DECLARED, Settings, parameters_of, under
from swarmsim.config.documents import Document
from swarmsim.config.fields import Number, Sparse
from swarmsim.config.units import Units
from swarmsim.engine import Array, Call, Stage, bind, once, over, zeros
from swarmsim.errors import ConfigError
from swarmsim.sensing.measurements import Measurements
from swarmsim.state.own_kernels import Bound, kernels_of
from swarmsim.support.origins import is_ours
from swarmsim.tasks.rewards.base import Reward, TeamTerm
from swarmsim.tasks.rewards.totals import totalling
from swarmsim.tasks.terms import adopt_terms


class Weighted(Settings):
    """A term of a `Sum`. In YAML it is the reward's own block, with `weight` as one more key.

    A reward that has a parameter named `weight`, as the built-in terms do, takes that key itself.

    Args:
        reward: Any reward.
        weight: The factor on it. With 0 it is never computed.
    """

    reward: Reward
    weight: Number = 1

    def check(self) -> None:
        if self.weight != 1 and _has_weight(type(self.reward)):
            raise ConfigError(f"set that of the {type(self.reward).__name__} itself", ("weight",))

    @property
    def is_zero(self) -> bool:
        """Whether it can be left out."""
        weighted = self.reward if _has_weight(type(self.reward)) else self
        return vars(weighted)["weight"] == 0

    @classmethod
    def from_config(cls, block: object) -> Self:
        if isinstance(block, Reward):
            return cls(reward=block)
        if not isinstance(block, Mapping):
            return super().from_config(block)
        with under("type"):
            kind = Reward._find_type(block.get("type"))
        parameters = dict(block)
        weight = 1 if _has_weight(kind) else parameters.pop("weight", 1)
        return cls(reward=Reward.from_config(parameters), weight=weight)

    def to_config(self) -> Document:
        block = self.reward.to_config()
        return block if "weight" in block else block | {"weight": self.weight}

    @classmethod
    def __get_pydantic_json_schema__(cls, _schema: object, _handler: object) -> Document:
        return {"type": ["object", "null"]}


def _has_weight(kind: type) -> bool:
    return "weight" in parameters_of(kind)


class Composite(Reward):
    """The sum of its `named_terms`. A subclass's kernels run after theirs, on that sum."""

    is_base = True

    def named_terms(self) -> Mapping[str, Weighted]:
        """Its terms, under the names that the training log gives them."""
        raise NotImplementedError

    @property
    def _kernels_per_herder(self) -> bool:
        return any(term.reward.per_herder for term in self.named_terms().values())

    def _replaced_kernels(self) -> Collection[str]:
        """The terms' kernels count as inherited, so one of the same name replaces them."""
        return {kernel.__name__ for kernel in kernels_of(self)}

    def kernels(
        self,
        truth: Measurements,
        reward: Array,
        role: str,
        log_weight: float | None = None,
        **more: Any,
    ) -> Bound:
        """Given a `log_weight`, it keeps a running total of each term, times that."""
        self.fit(truth.scenario.units)
        replaced, parts = self._replaced_kernels(), []
        memory: dict[str, Any] = {}
        for name, term in self.named_terms().items():
            if not term.reward.applies_to(truth.scenario):
                continue
            if replaced or not term.is_zero:  # a subclass may read any term's memory
                part = _adding(term, truth, reward, f"{role}/{name}", log_weight)
                parts.append(without_kernels(part, replaced))
                memory |= vars(term.reward).get(DECLARED, {}) if replaced else {}
        if kernels_of(self):
            parts.append(super().kernels(truth, reward, role, own=memory, **more))
        return Bound(
            measurements=once(stage for part in parts for stage in part.measurements),
            step=[stage for part in parts for stage in part.step],
            before=[stage for part in parts for stage in part.before],
        )


def _adding(
    term: Weighted, truth: Measurements, reward: Array, role: str, log_weight: float | None
) -> Bound:
    """Stages that add a term to `reward`."""
    own, rows = term.reward, reward.shape[1]
    only_adds = isinstance(own, TeamTerm) and is_ours(type(own))
    if only_adds and rows == 1 and log_weight is None:  # which saves two passes
        return own.kernels(truth, reward, role)
    values = zeros(1, rows if own.per_herder else 1, truth.worlds)
    if log_weight is None:
        bound = own.stages(truth, values, role)
    else:
        bound = own.stages(truth, values, role, log_weight=log_weight * term.weight)
        bound.step.append(totalling(truth, values, role, log_weight * term.weight))
    stride = int(own.per_herder)
    bound.step.append(
        bind(_add_term, values=values, stride=stride, weight=term.weight, reward=reward, rows=rows)
    )
    return bound


@over("rows", parallel=True)
def _add_term(values: Array, stride: int, weight: float, reward: Array, row: int, w: int) -> None:
    """With a `stride` of 0, each herder gets the team's value."""
    reward[0, row, w] += weight * values[0, stride * row, w]


def without_kernels(bound: Bound, names: Collection[str]) -> Bound:
    def others(stages: list[Stage]) -> list[Stage]:
        return [x for x in stages if not (isinstance(x, Call) and x.kernel.__name__ in names)]

    return replace(bound, step=others(bound.step), before=others(bound.before))


def as_terms(**rewards: Reward) -> dict[str, Weighted]:
    return {name: Weighted(reward=reward) for name, reward in rewards.items()}


class Sum(Composite):
    """The weighted sum of any rewards.

    If any is for each herder then so is the sum, and each herder gets the team's terms in full.

    Args:
        terms: By name, a reward, a `Weighted` one, or the YAML block of either. None drops a term.
    """

    terms: Annotated[dict[str, Weighted], Sparse]

    def check(self) -> None:
        if not self.terms:
            raise ConfigError("list at least one term", ("terms",))
        adopt_terms(self, {name: term.reward for name, term in self.terms.items()})

    @property
    def per_herder(self) -> bool:  # type: ignore[override]
        """Whether any of its terms is."""
        return self._kernels_per_herder

    def named_terms(self) -> Mapping[str, Weighted]:
        return {name: term for name, term in self.terms.items() if not term.is_zero}

    def _replaced_kernels(self) -> Collection[str]:
        """Its terms are the user's choice, so a subclass knows nothing of their kernels."""
        return ()

    def in_units(self, units: Units) -> Self:
        pinned = super().in_units(units)
        vars(pinned)["terms"] = {
            name: term.replace(reward=term.reward.in_units(units))
            for name, term in self.terms.items()
        }
        Sum.check(pinned)
        return pinned
