"""Compiling a call to an entry: machine code that unpacks its arguments and runs its loops."""

import hashlib
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.compiler import CompileResult
from numba.extending import overload

from swarmsim.engine import overloads, scalars
from swarmsim.engine.code import Function
from swarmsim.engine.cpu import llvm
from swarmsim.engine.cpu.jobs import Job, results_of
from swarmsim.engine.cpu.llvm import Nest
from swarmsim.engine.cpu.pipeline import EntryCompiler, HelperCompiler
from swarmsim.engine.cpu.structs import Struct
from swarmsim.engine.fields import Static
from swarmsim.engine.kernel import Call
from swarmsim.engine.records import Selection, as_tuples
from swarmsim.engine.translation import Translator, fingerprint, fingerprint_of_file, translated
from swarmsim.engine.vectors import Vec
from swarmsim.errors import KernelError
from swarmsim.support.origins import is_users

_ADVICE = (
    "A kernel may use numbers, vectors, tuples, `if`, loops, `math` and functions of your own that "
    "do the same. It cannot make or change lists, arrays or objects: use declared memory, and "
    "write a sum or a missing function as a loop or a formula."
)
# What goes into every entry besides its kernel. It is read now, as the files may change later.
_SHARED_MODULES = "fields overloads vectors cpu/compiler cpu/llvm cpu/pipeline cpu/structs"
_VERSION = [
    fingerprint_of_file(Path(__file__).parents[1] / f"{name}.py")
    for name in _SHARED_MODULES.split()
]

# Kernels never allocate. Without numba's runtime they also count no references.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INLINED = _OPTIONS | {
    "forceinline": True,
    "no_cpython_wrapper": True,
    "pipeline_class": HelperCompiler,
}
_inlined = partial(numba.njit, **_INLINED)
overloads.register(partial(overload, jit_options=_INLINED, strict=False), _inlined)
_translate = Translator(
    _inlined,
    {
        Vec: _inlined(lambda x, y: Vec(float(x), float(y))),  # so that all vectors have one type
        scalars.fma: llvm.fma,
        scalars.bit_cast: llvm.bit_cast,
        scalars.floor: np.floor,
        scalars.rint: np.rint,
    },
    llvm.by_reference,
)
# Stands for the loops of one call, in that call's copy of `_entry`.
_run_loops: Any = None


def _entry(words: int, lo: int, hi: int) -> None:
    _run_loops(words, lo, hi)


def _is_compiled_in(value: object, nest: Nest) -> bool:
    """Loops up to a `Static` are unrolled where the loop outside them is to be vectorised."""
    static = isinstance(value, Static) and (nest.worlds_innermost or nest.lanes > 1)
    return static or value is None or isinstance(value, FunctionType)


def argument_words(call: Call, nest: Nest) -> list[tuple[object, list[int]]]:
    """Each number and array that an entry reads as it runs, with its words."""
    passed = (leaf for leaf in call.leaves if not _is_compiled_in(leaf, nest))
    return [(leaf, llvm.words_of(leaf)) for leaf in passed]


def entry_job(call: Call, nest: Nest) -> Job:
    """Calls that differ only in their numbers and arrays share an entry."""
    arguments = tuple(call.arguments.values())
    arrays = (leaf for leaf in call.leaves if isinstance(leaf, np.ndarray))
    unit_axes = [nest.lone_world and array.shape[-1] == 1 for array in arrays]
    name = _name(call.kernel, nest, as_tuples(arguments, partial(_summary, nest)), unit_axes)

    def compile_entry() -> CompileResult:
        try:
            kinds = [_type_of(each, nest) for each in arguments]
            loops = llvm.loop_nest(nest, _translate(call.kernel), kinds, unit_axes)
            entry = FunctionType(_entry.__code__, globals() | {"_run_loops": loops})
            return _compile(entry, name, llvm.ENTRY_SIGNATURE, no_cpython_wrapper=True)
        except Exception as error:  # numba raises many kinds
            if call.foreign:
                raise _refusal(call.foreign, error) from error
            raise

    return Job(name, call.functions, compile_entry)


def routine_job(function: Function, *signature: types.Type) -> Job:
    name = _name(function, signature)

    def compile_routine() -> CompileResult:
        return _compile(translated(function, _translate), name, signature)

    return Job(name, [function], compile_routine)


@cache
def routine(function: Function, *signature: types.Type) -> Callable[..., Any]:
    """A function of our own that is no kernel, compiled to run without the GIL.

    A call skips numba's look at the types of its arguments.
    """
    (result,) = results_of([routine_job(function, *signature)])
    return result.entry_point


def _compile(
    function: Function, name: str, signature: tuple[object, ...], **options: Any
) -> CompileResult:
    function.__qualname__ = name  # the name of its symbol, which no other code may have
    jit = numba.njit([signature], nogil=True, pipeline_class=EntryCompiler, **_OPTIONS, **options)
    return jit(function).overloads[signature]


def _name(function: Function, *variant: object) -> str:
    """It differs for each variant of a function, and for each compiler and kind of machine."""
    place = function.__module__, function.__qualname__
    text = repr((_VERSION, llvm.target(), place, fingerprint(function), variant))
    return f"{function.__name__.strip('<>')}_{hashlib.sha256(text.encode()).hexdigest()[:16]}"


def _summary(nest: Nest, leaf: object) -> Any:
    """All that the machine code depends on."""
    if isinstance(leaf, FunctionType):
        return fingerprint(leaf)
    if _is_compiled_in(leaf, nest):
        return leaf
    array = np.asarray(leaf)
    return array.dtype.str, array.ndim, array.flags.writeable


def _type_of(value: Any, nest: Nest) -> types.Type:
    if isinstance(value, Selection):
        return Struct({name: _type_of(each, nest) for name, each in value.items()})
    if isinstance(value, tuple):
        kinds = [_type_of(each, nest) for each in value]
        if any(isinstance(each, types.Literal) for each in kinds):  # `from_types` drops literals
            return types.NamedTuple(kinds, type(value))
        return types.BaseTuple.from_types(kinds, type(value))
    if isinstance(value, FunctionType):
        return numba.typeof(_translate(value))
    if _is_compiled_in(value, nest):
        return types.none if value is None else types.literal(int(value))
    number = numba.from_dtype(np.asarray(value).dtype)
    if isinstance(value, np.ndarray):
        return types.Array(number, value.ndim, "C", readonly=not value.flags.writeable)
    return number


def _refusal(foreign: list[Function], error: Exception) -> KernelError:
    """It points at the first line of the user's that numba's error names."""
    own = [each for each in foreign if is_users(each)]  # a library's line would tell little
    files = {Path(each.__code__.co_filename).name: each.__code__ for each in own}
    places = re.findall(r'([^\s"/\\]+)"?(?:, line | \()(\d+)', str(error))
    first = foreign[0].__code__
    code, line = next(
        ((files[file], int(line)) for file, line in places if file in files),
        (first, first.co_firstlineno),
    )
    problem = f"numba cannot compile this line of {foreign[0].__qualname__}. {_ADVICE}"
    return KernelError.at(code.co_filename, line, problem)
