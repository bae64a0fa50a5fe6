"""The `held_out` section of a config: what its test episodes alone have."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from swarmsim.config.documents import Document, layer_of
from swarmsim.errors import ConfigError

# These belong to a policy or to a command, and make no difference to an episode.
_NOT_OF_AN_EPISODE = {
    *("extends", "format_version", "name", "description", "observation", "action", "logger"),
    *("pretrained", "held_out", "training", "tests", "sweep", "fit"),
}


class Change(NamedTuple):
    """One value that is held out, or one block with a `type`."""

    path: tuple[str, ...]
    value: object
    layer: float  # the last to set it

    @property
    def key(self) -> str:
        """As results name it: down to a component's parameter, and no further."""
        return ".".join(self.path[:3])


def changes_in(
    block: Mapping[str, object] | None, within: tuple[str, ...] = ()
) -> Iterator[Change]:
    for key, value in (block or {}).items():
        path = *within, str(key)
        if "." in path[0]:
            raise ConfigError("nest its keys as a config does, with no dots", ("held_out", key))
        if path[0] in _NOT_OF_AN_EPISODE:
            raise ConfigError("only what decides an episode can be held out", ("held_out", key))
        if isinstance(value, Mapping) and "type" not in value:
            yield from changes_in(value, path)
        else:
            yield Change(path, value, layer_of({key: value}))


def refuse_lost_settings(document: Document) -> None:
    """A key that was set after it had been held out would be ignored in the test."""
    for change in changes_in(document.get("held_out")):
        if _layer_replaced(document, change.path, change.value) > change.layer:
            problem = f"test episodes would ignore this change, as they have held_out.{change.key}"
            advice = "set that too, or set held_out to null, or score the validation split"
            raise ConfigError(f"{problem}; {advice}", change.path)


def _layer_replaced(block: Mapping[str, object], path: tuple[str, ...], value: object) -> float:
    """The last layer to have set anything that this value replaces."""
    key, rest = path[0], path[1:]
    if not isinstance(old := block.get(key), Mapping):
        return layer_of(block, key)
    if rest and (rest != ("type",) or old.get("type") == value):
        return _layer_replaced(old, rest, value)
    if isinstance(value, Mapping) and value.get("type") == old.get("type", value.get("type")):
        return max((_layer_replaced(old, (k,), v) for k, v in value.items()), default=-1)
    return layer_of(block, key)


def difference(old: Any, new: Any) -> Any:
    """What must be merged over one resolved config to give another."""
    are_blocks = isinstance(old, dict) and isinstance(new, dict)
    if not are_blocks or old.get("type") != new.get("type"):
        return new
    return {k: difference(old.get(k), new.get(k)) for k in new | old if old.get(k) != new.get(k)}
