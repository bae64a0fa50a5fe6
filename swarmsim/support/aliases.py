"""Other spellings of packages, through which their submodules can be imported too."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def install(*aliases: str) -> None:
    """Make each of these names stand for the package that is spelt so in lower case."""
    sys.meta_path.insert(0, _Aliases(aliases))
    for alias in aliases:
        import_module(alias)


class _Aliases(MetaPathFinder, Loader):
    """An entry in `sys.modules` would not do: each submodule would run again under its new name."""

    def __init__(self, aliases: tuple[str, ...]) -> None:
        self._aliases = aliases

    def find_spec(self, name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        for alias in self._aliases:
            real = alias.lower() + name.removeprefix(alias)
            if f"{name}.".startswith(f"{alias}.") and find_spec(real):
                return ModuleSpec(name, self, loader_state=real)
        return None

    def exec_module(self, module: ModuleType) -> None:
        """An import returns whatever it then finds in `sys.modules`."""
        assert module.__spec__
        sys.modules[module.__name__] = import_module(module.__spec__.loader_state)
