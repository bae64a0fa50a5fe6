"""Finding a user's `module:Class`."""

import ast
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from swarmsim.config.yaml_io import Located
from swarmsim.errors import ConfigError, unknown


def import_named(reference: str, *, classes_only: bool = True) -> Any:
    """Look beside the file that names it, in the working folder, and among installed packages.

    Importing runs a module, so its source is first checked to define what is asked for.
    """
    module_name, _, name = reference.partition(":")
    if not all(part.isidentifier() for part in (*module_name.split("."), name)):
        raise ConfigError(f"expected 'module:Class', found {str(reference)!r}")
    if module_name.split(".")[0] in sys.stdlib_module_names - {"__main__"}:
        raise ConfigError(f"{module_name!r} is part of Python's standard library, not a component")
    folders = [reference.file.parent] if isinstance(reference, Located) else []
    with searching([*folders, Path.cwd()]):
        if module_name not in sys.modules:
            _check_source(module_name, name, classes_only)
        try:
            module = importlib.import_module(module_name)
        except Exception as error:
            raise ConfigError(f"importing {module_name!r} failed: {error!r}") from error
    if not hasattr(module, name):
        raise ConfigError(unknown(f"name in {module_name}", name, vars(module)))
    return getattr(module, name)


@contextmanager
def searching(folders: list[Path]) -> Iterator[None]:
    original = list(sys.path)
    sys.path[:0] = map(str, folders)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path[:] = original


def _find_without_importing(module_name: str) -> ModuleSpec | None:
    spec = None
    for depth, part in enumerate(module_name.split(".")):
        if depth and not (spec and spec.submodule_search_locations):
            return None
        folders = list(spec.submodule_search_locations or []) if spec else None
        finders: list[Any] = [importlib.machinery.PathFinder] if depth else sys.meta_path
        spec = next(filter(None, (finder.find_spec(part, folders) for finder in finders)), None)
    return spec


def _check_source(module_name: str, name: str, classes_only: bool) -> None:
    spec = _find_without_importing(module_name)
    if spec is None or not (spec.origin or "").endswith(".py"):
        places = "beside the config, in the working folder or among installed packages"
        raise ConfigError(f"there is no Python module {module_name!r} {places}")
    if not classes_only:
        return
    try:
        tree = ast.parse(Path(str(spec.origin)).read_bytes(), str(spec.origin))
    except SyntaxError as error:
        raise ConfigError(f"importing {module_name!r} failed: {error}") from None
    defined = [node.name for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
    if name not in defined:
        raise ConfigError(unknown(f"class defined in {module_name}", name, defined))
