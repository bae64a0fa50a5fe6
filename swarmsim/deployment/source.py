"""Writing functions out as source, with all that they take from outside themselves."""

import ast
import builtins
import inspect
import keyword
import math
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from enum import Enum, EnumType
from functools import cache
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy as np

from swarmsim.deployment.ports import identifier
from swarmsim.engine.code import Function, is_helper
from swarmsim.errors import KernelError
from swarmsim.support.origins import is_ours, package_of

# The modules that a kernel may use, by the names under which the file imports them.
MODULES = {"math": "math", "cmath": "cmath", "operator": "operator", "numpy": "np"}

# These raise where compiled code gives NaN or infinity, so users' kernels get NumPy's instead.
_LENIENT = {
    id(getattr(math, name)): getattr(np, name)
    for name in ("sqrt", "exp", "log", "log2", "log10", "pow", "sin", "cos", "tan", "asin", "acos")
}

Definition = ast.FunctionDef | ast.Lambda


class NoSource(Exception):
    """A value that cannot be written as Python and NumPy."""


class Source:
    """One module's worth of `definitions`, each of which follows those that it needs.

    Args:
        reserved: Names that the rest of the module defines.
        substitutes: Functions to write in place of others.
        array: Gives the expression for an array, and is told a name that would suit it.
    """

    def __init__(
        self,
        reserved: Iterable[str],
        substitutes: Mapping[object, object],
        array: Callable[[Any, str], str],
    ) -> None:
        self.definitions: list[str] = []
        self._taken = {*reserved, *MODULES.values(), *vars(builtins), *keyword.kwlist}
        self._substitutes, self._array = substitutes, array
        self._names: dict[object, str] = {}

    def new_name(self, like: str) -> str:
        self._taken.add(name := identifier(like, self._taken))
        return name

    def constant(self, like: str, expression: str) -> str:
        if (like, expression) not in self._names:
            self._names[like, expression] = name = self.new_name(like)
            self.definitions.append(f"{name} = {expression}")
        return self._names[like, expression]

    def expression(self, value: Any, like: str, inner: Any = None) -> str:
        """Text that gives this value. The parts of a tuple are left to any `inner`."""
        value, inner = getattr(value, "py_func", value), inner or self.expression
        if isinstance(value, Enum):
            return f"{self.expression(type(value), like)}[{value.name!r}]"
        if isinstance(value, np.ndarray):
            return self._array(value, like)
        if isinstance(value, np.number | np.bool_):
            return f"np.{value.dtype.name}({self.expression(value.item(), like)})"
        if isinstance(value, float) and not math.isfinite(value):
            return repr(value).replace("inf", "math.inf").replace("nan", "math.nan")
        if value is None or value is ... or type(value) in (bool, float, complex, str, slice):
            return repr(value)
        if isinstance(value, int):
            return repr(int(value))
        if isinstance(value, tuple):
            if fields := getattr(value, "_fields", None):
                parts = [inner(x, f"{like}_{name}") for name, x in zip(fields, value, strict=True)]
                return f"{self.expression(type(value), like)}({', '.join(parts)})"
            return f"({', '.join(inner(x, like) for x in value)}{',' * (len(value) == 1)})"
        if is_helper(value) or isinstance(value, EnumType) or hasattr(value, "_fields"):
            return self._defined(value)
        return _in_library(value)

    def _defined(self, value: Any) -> str:
        if value not in self._names:
            self._names[value] = name = self.new_name(value.__name__.strip("<>"))
            if isinstance(value, FunctionType):
                function = self._function(self._substitutes.get(value, value), name)
                origin = ".".join(map(identifier, f"{value.__module__}".split(".")))
                self.definitions.append(f"# From {origin}\n{ast.unparse(function)}")
            else:
                self.definitions.append(self._class(value, name))
        return self._names[value]

    def _class(self, kind: Any, name: str) -> str:
        """An enumeration, or a named tuple with its operators."""
        if isinstance(kind, EnumType):
            members: Any = kind.__members__
            pairs = tuple((key, each.value) for key, each in members.items())
            base = "IntEnum" if issubclass(kind, int) else "Enum"
            return f"{name} = enum.{base}({name!r}, {self.expression(pairs, name)})"
        defaults = self.expression(tuple(kind._field_defaults.values()), name)
        base = f"collections.namedtuple({name!r}, {' '.join(kind._fields)!r}, defaults={defaults})"
        tree: Any = ast.parse(f"class {name}({base}): __slots__ = ()").body[0]
        if hasattr(kind, "__array_ufunc__"):
            tree.body += ast.parse("__array_ufunc__ = None").body
        for key, method in vars(kind).items():
            if key.startswith("__") and is_helper(method) and package_of(method) != "collections":
                tree.body.append(self._function(self._substitutes.get(method, method), key))
        return ast.unparse(tree)

    def _function(self, function: Any, name: str) -> ast.FunctionDef:
        """Its definition with no decorators or annotations, and with this module's names."""
        code, found = function.__code__, deepcopy(_definition(function))
        tree: Any = ast.parse(f"def {name}(): pass").body[0]
        tree.body = [ast.Return(found.body)] if isinstance(found, ast.Lambda) else found.body
        tree.args = found.args
        tree.args.defaults, tree.args.kw_defaults = [], []
        renaming = _Renaming(self, function, _locals(tree))
        try:
            tree = renaming.visit(tree)
            keywords = function.__kwdefaults__ or {}
            tree.args.defaults = [renaming.value(x, name) for x in function.__defaults__ or ()]
            tree.args.kw_defaults = [
                renaming.value(keywords[x.arg], x.arg) if x.arg in keywords else None
                for x in tree.args.kwonlyargs
            ]
        except NoSource as error:
            problem = f"{code.co_name} cannot be exported: {error}"
            raise KernelError.at(code.co_filename, renaming.line, problem) from None
        return ast.fix_missing_locations(tree)


def _in_library(value: object) -> str:
    name = getattr(value, "__name__", "")
    if isinstance(value, np.dtype):
        return f"np.dtype({value.name!r})"
    if isinstance(value, ModuleType):
        package, dot, rest = name.partition(".")
        if package in MODULES:
            return MODULES[package] + dot + rest
    elif getattr(builtins, name, None) is value:
        return name
    else:
        for module, alias in MODULES.items():
            if getattr(__import__(module), name, None) is value:
                return f"{alias}.{name}"
    named = isinstance(value, ModuleType | type | BuiltinFunctionType) or name
    described = name if named else f"a {type(value).__name__}"
    raise NoSource(f"it uses {described}, which is neither plain Python nor NumPy")


@cache
def _definitions(text: str) -> list[Definition]:
    return [node for node in ast.walk(ast.parse(text)) if isinstance(node, Definition)]


def _definition(function: Function) -> Definition:
    code = function.__code__
    try:
        nodes = _definitions("".join(inspect.findsource(code)[0]))
    except (OSError, SyntaxError):
        nodes = []
    found = [
        node
        for node in nodes
        if getattr(node, "name", "<lambda>") == code.co_name
        and [*getattr(node, "decorator_list", ()), node][0].lineno == code.co_firstlineno
    ]
    if len(found) != 1:
        problem = f"{code.co_name} cannot be exported: it needs a line of its own in a source file"
        raise KernelError.at(code.co_filename, code.co_firstlineno, problem)
    return found[0]


def _locals(tree: ast.FunctionDef) -> set[str]:
    names = set()
    for node in (each for part in (tree.args, *tree.body) for each in ast.walk(part)):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.FunctionDef):
            names.add(node.name)
    return names


class _Renaming(ast.NodeTransformer):
    """Points all that a function takes from outside at its definition in the `Source`."""

    def __init__(self, source: Source, function: Function, local: set[str]) -> None:
        self._source, self._local, code = source, local, function.__code__
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        self._outside = function.__globals__ | {name: x.cell_contents for name, x in cells}
        self.line, self._replaced = code.co_firstlineno, {} if is_ours(function) else _LENIENT

    def value(self, value: object, like: str) -> ast.expr:
        text = self._source.expression(self._replaced.get(id(value), value), like)
        if not (callable(value) or isinstance(value, ModuleType)):
            text = self._source.constant(like, text)
        while text.partition(".")[0] in self._local:  # a variable of the function would hide it
            text = self._source.constant(f"outer_{like}", text)
        return ast.parse(text, mode="eval").body

    def _looked_up(self, node: ast.expr) -> list[object]:
        """What a name stands for, or a member of a module. Empty if it is neither."""
        if isinstance(node, ast.Name) and node.id not in self._local:
            return [self._outside[node.id]] if node.id in self._outside else []
        if isinstance(node, ast.Attribute):
            modules = [x for x in self._looked_up(node.value) if isinstance(x, ModuleType)]
            return [
                member
                for module in modules
                if id(member := getattr(module, node.attr)) in self._replaced
                or package_of(module) not in MODULES
            ]
        return []

    def visit_Name(self, node: ast.Name) -> ast.AST:
        self.line = node.lineno
        return next((self.value(x, node.id) for x in self._looked_up(node)), node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.line = node.lineno
        found = self._looked_up(node)
        return self.value(found[0], node.attr) if found else self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        return ast.Assign([node.target], self.visit(node.value)) if node.value else ast.Pass()
