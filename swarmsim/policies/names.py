"""Several policies at once, each under a label of its own."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Any

from swarmsim.policies.base import ControllerPolicy, Policy
from swarmsim.policies.loading import load_policy
from swarmsim.tasks import TaskConfig


def is_named(policies: object) -> bool:
    """Whether it maps names to policies. A block has a `type`, a `name` or a number."""
    if not isinstance(policies, Mapping) or not policies or {"type", "name"} & policies.keys():
        return False
    return not any(isinstance(each, int | float | None) for each in policies.values())


def entries_of(policies: Any) -> Iterator[tuple[int, str | None, object]]:
    """Each one's place in the list, its name if it was given one, and the policy."""
    listed = policies if isinstance(policies, list | tuple) else [policies]
    for place, entry in enumerate(listed):
        for name, policy in entry.items() if is_named(entry) else [(None, entry)]:
            yield place, name, policy


def load_policies(policies: object, config: TaskConfig, **options: Any) -> list[Policy]:
    """From one policy, a list of them, or a mapping from their names."""
    entries = list(entries_of(policies))
    given = [name for _, name, _ in entries]
    loaded = [load_policy(each, config, **options) for _, _, each in entries]
    shared = Counter(each.name for each in loaded)
    labels = [
        str(name) if name is not None else _described(each) if shared[each.name] > 1 else each.name
        for name, each in zip(given, loaded, strict=True)
    ]
    return list(map(_labelled, loaded, distinct(labels, given)))


def _labelled(policy: Policy, label: str) -> Policy:
    """The user's own object keeps its name."""
    if policy.name != label:
        policy = copy(policy)
        policy.name = label
    return policy


def _described(policy: Policy) -> str:
    """A controller is told from others of its class by the parameters that are not the defaults."""
    if not isinstance(policy, ControllerPolicy) or policy.name.endswith(")"):
        return policy.name
    own, kind = policy.controller.to_config(), type(policy.controller)
    numbers = {key: value for key, value in own.items() if isinstance(value, int | float)}
    changed = [f"{k}={v:g}" for k, v in numbers.items() if v != getattr(kind, k, None)]
    return f"{policy.name}({', '.join(changed)})" if changed else policy.name


def distinct(labels: Sequence[str], given: Sequence[object]) -> list[str]:
    """A label that is taken gets a number. Those whose names were `given` choose first."""
    result: dict[int, str] = {}
    for place in sorted(range(len(labels)), key=lambda place: given[place] is None):
        numbered = (f"{labels[place]} ({n})" for n in range(2, 2 * len(labels) + 2))
        free = (each for each in numbered if each not in (*result.values(), *labels))
        result[place] = next(free) if labels[place] in result.values() else labels[place]
    return [result[place] for place in range(len(labels))]
