"""What a recipe's `network` may be. Nothing here loads torch, unless it names a user's class."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from swarmsim.config.component import Settings, plain
from swarmsim.config.fields import Count
from swarmsim.config.imports import import_named
from swarmsim.errors import ConfigError, unknown

if TYPE_CHECKING:
    from torch.nn import Module


class _Mlp(Settings):
    """The layers alone."""


class _Attention(Settings):
    """Each agent's row goes through two layers of this `width`, and so many `heads` pool them."""

    width: Count = 32
    heads: Count = 3


class _Recurrent(_Attention):
    """The same, with a `memory` of so many cells."""

    memory: Count = 32


NETWORKS: dict[str, type[Settings]] = {
    "mlp": _Mlp,
    "attention": _Attention,
    "recurrent": _Recurrent,
}


def reference_to(kind: object) -> Any:
    """`module:Class` for a class, and anything else as it is."""
    return f"{kind.__module__}:{kind.__name__}" if isinstance(kind, type) else kind


def module_class(reference: str) -> "type[Module]":
    from torch import nn

    found = import_named(reference)
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise ConfigError(f"{reference} is not a subclass of torch.nn.Module")
    return found


def network_block(given: object) -> dict[str, Any]:
    """A name or a block, as a checked block. A built-in's has every default filled in."""
    parameters = dict(given) if isinstance(given, Mapping) else {"type": given}
    name = reference_to(parameters.pop("type", None))
    if not isinstance(name, str):
        raise ConfigError(f"name a type: {', '.join(NETWORKS)}, or your own as module:Class")
    if ":" in name:
        module_class(name)
        return plain({"type": name, **parameters})
    if name not in NETWORKS:
        raise ConfigError(unknown("network", name, NETWORKS))
    return {"type": str(name), **NETWORKS[name].from_config(parameters).to_config()}
