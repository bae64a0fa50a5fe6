"""numba's compiler, set up to optimise an entry once, with all its helpers inlined.

By default each helper is optimised in full and turned into machine code that nobody calls, and
then again within each of its callers.
"""

from copy import copy
from functools import partial
from types import CodeType
from typing import Any

from llvmlite import binding
from numba.core.codegen import CPUCodegen, JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_machinery import PassManager
from numba.core.runtime import rtsys
from numba.core.typed_passes import IRLegalization, NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes, WithLifting

from swarmsim.support.origins import is_ours


class _HelperLibrary(JITCodeLibrary):
    """It stays LLVM code, of which each function is only simplified."""

    def __init__(self, codegen: CPUCodegen, name: str) -> None:
        own = copy(codegen)
        # Level 3 would split loops by the sign of the world's index before that is known. Its loads
        # would then become gathers, which are ten times slower.
        own._function_pass_manager = partial(codegen._function_pass_manager, opt=2)
        own.set_env = lambda name, environment: None  # there is no machine code to store it in
        super().__init__(own, name)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _EntryLibrary(JITCodeLibrary):
    _linking_libraries: list[Any]

    def _optimize_functions(self, module: binding.ModuleRef) -> None:
        """There is nothing to gain before the helpers are inlined."""

    def finalize(self) -> None:
        # LLVM links a function only if a caller is there. Kernels never use numba's runtime.
        called = reversed(_callees_first(self._linking_libraries, {}))
        self._linking_libraries = [each for each in called if each is not rtsys.library]
        super().finalize()


def _callees_first(libraries: list[object], found: dict[object, None]) -> dict[object, None]:
    """Add these to those `found`, each once, and after all that it calls."""
    for library in libraries:
        if library not in found and isinstance(library, _HelperLibrary):
            _callees_first(library._linking_libraries, found)
        found[library] = None
    return found


class HelperCompiler(Compiler):
    """For a kernel or a helper, which can only be called from an entry."""

    library_class: type[JITCodeLibrary] = _HelperLibrary

    def define_pipelines(self) -> list[PassManager]:
        state, function = self.state, self.state.func_id.func
        state.library = self.library_class(state.targetctx.codegen(), function.__qualname__)
        state.library.enable_object_caching()
        # It frees each variable after its last use, which doubles the code. We count no references.
        needless = {IRLegalization}
        if is_ours(function) and CodeType not in map(type, function.__code__.co_consts):
            needless |= {InlineClosureLikes, NopythonRewrites, WithLifting}
        (manager,) = super().define_pipelines()
        manager.passes = [each for each in manager.passes if each[0] not in needless]
        return [manager]


class EntryCompiler(HelperCompiler):
    """For a function that becomes machine code."""

    library_class = _EntryLibrary


def has_only_known_code(compiled: CompileResult) -> bool:
    """Whether it holds no address, and no code but our helpers' and numba's own.

    Other code gets in when somebody has extended numba, as by `overload_method`.
    """
    library = compiled.library
    others = (x for x in library._linking_libraries if not isinstance(x, _HelperLibrary))
    return not library.has_dynamic_globals and all(
        any(each.name.startswith("_ZN5numba") for each in other.get_defined_functions())
        for other in others
    )
