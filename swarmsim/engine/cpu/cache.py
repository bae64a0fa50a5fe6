"""Machine code on disk, in a file for each name. A name stands for all that the code depends on.

numba's own cache goes by the source file of one function, and trusts a damaged file.
"""

import pickle
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import numba
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target


@cache
def folder() -> Path | None:
    """Where numba would cache a function of this file. None if there is no writable place."""
    with suppress(RuntimeError):
        return Path(numba.njit(cache=True)(load).stats.cache_path)
    return None


def _path(name: str) -> Path | None:
    place = folder()
    return place and place / f"{name}.kernel"


def load(name: str) -> CompileResult | None:
    """numba's result of compiling. None if the file is missing, or fails zlib's checksum."""
    if (path := _path(name)) is None:
        return None
    try:
        content = zlib.decompress(path.read_bytes())
    except (OSError, zlib.error):
        return None
    cpu_target.target_context.refresh()
    return CompileResult._rebuild(cpu_target.target_context, *pickle.loads(content), ())


def save(name: str, compiled: CompileResult) -> None:
    # The last part names the helpers' modules, which loading would import.
    *parts, _ = compiled._reduce()
    if path := _path(name):
        with suppress(OSError):  # a full disk
            path.write_bytes(zlib.compress(serialize.dumps(parts), level=1))
