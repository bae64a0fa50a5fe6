"""Whose code a module, class or function is: ours, the user's, or a library's."""

import sys
import sysconfig
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType

_LIBRARY_FOLDERS = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parents[1]),
)


def _module_name(code: object) -> str:
    if isinstance(code, ModuleType | str):
        return getattr(code, "__name__", str(code))
    # `functools.wraps` gives a wrapper the `__module__` of the function that it wraps.
    scope = getattr(code, "__globals__", None)
    return str(scope.get("__name__") if isinstance(scope, dict) else code.__module__)


def package_of(code: object) -> str:
    """The name of its top-level package."""
    return _module_name(code).partition(".")[0]


def is_ours(code: object) -> bool:
    """Of a class, a function, a module or a module's name."""
    return package_of(code) == "swarmsim"


def is_users(code: object) -> bool:
    """All code is the user's but ours, Python's, and that of an installed library.

    A library is a distribution that never mentions swarmsim. So an extension stays the user's when
    it is installed, along with all the modules that were installed with it.
    """
    package = package_of(code)
    file = getattr(sys.modules.get(_module_name(code)), "__file__", None)
    if package == "swarmsim":
        return False
    if package == "__main__" or (file and not is_installed(file)):
        return True
    return package not in sys.stdlib_module_names and not _is_library(package)


@cache
def is_installed(file: str) -> bool:
    """Whether a file lies in the folders of Python, of installed packages or of swarmsim."""
    return "site-packages" in file or any(map(Path(file).is_relative_to, _LIBRARY_FOLDERS))


@cache
def _is_library(package: str) -> bool:
    names = _providers().get(package, [package])
    found = [each for name in names for each in metadata.distributions(name=name)]
    return bool(found) and not any(map(_mentions_us, found))


@cache
def _providers() -> Mapping[str, list[str]]:
    return metadata.packages_distributions()


def _mentions_us(distribution: metadata.Distribution) -> bool:
    """In its source, its configs, or its requirements and description."""
    files = distribution.files or ()
    texts = (each for each in files if each.suffix in (".py", ".yaml") or each.name == "METADATA")
    paths = (Path(each.locate()) for each in texts)
    return any(path.is_file() and b"swarmsim" in path.read_bytes() for path in paths)
