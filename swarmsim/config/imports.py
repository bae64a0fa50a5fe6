"""Finding a user's `module:Class`."""

import ast
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from swarmsim.config.yaml_io import Located
from swarmsim.errors import ConfigError, unknown


def import_named(reference: str, *, classes_only: bool = True) -> object:
    """Look beside the file that names it, in the working folder, and among installed packages.

    Importing runs a module, so its source is first checked to define what is asked for, or to
    import it from a module that does.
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
    if _source_file(module_name) is None:
        places = "beside the config, in the working folder or among installed packages"
        raise ConfigError(f"there is no Python module {module_name!r} {places}")
    if classes_only and not _has_class(module_name, name, set()):
        defined = [node.name for node in _nodes(module_name) if isinstance(node, ast.ClassDef)]
        raise ConfigError(unknown(f"class defined in {module_name}", name, defined))


def _source_file(module_name: str) -> Path | None:
    spec = _find_without_importing(module_name)
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


def _nodes(module_name: str) -> list[ast.AST]:
    file = _source_file(module_name)
    try:
        return list(ast.walk(ast.parse(file.read_bytes(), file))) if file else []
    except SyntaxError as error:
        raise ConfigError(f"importing {module_name!r} failed: {error}") from None


def _has_class(module_name: str, name: str, tried: set[tuple[str, str]]) -> bool:
    """Whether its source defines the class, or takes it by `from … import` from one that has it."""
    if (module_name, name) in tried or module_name.partition(".")[0] in sys.stdlib_module_names:
        return False
    tried.add((module_name, name))
    nodes, file = _nodes(module_name), _source_file(module_name)
    if any(isinstance(node, ast.ClassDef) and node.name == name for node in nodes):
        return True
    package = module_name if file and file.stem == "__init__" else module_name.rpartition(".")[0]
    for node in (node for node in nodes if isinstance(node, ast.ImportFrom)):
        names = {each.asname or each.name: each.name for each in node.names}
        if name in names or "*" in names:
            with suppress(ImportError):  # a relative import that leads nowhere
                origin = resolve_name("." * node.level + (node.module or ""), package)
                if _has_class(origin, names.get(name, name), tried):
                    return True
    return False
