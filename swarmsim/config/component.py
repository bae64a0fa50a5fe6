"""Objects whose annotated fields are their schema, in Python and in YAML alike."""

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic_core import core_schema

from swarmsim.config.documents import Document, merge, traced
from swarmsim.config.fixed import fixed
from swarmsim.config.imports import import_named
from swarmsim.config.units import Quantity, Units
from swarmsim.config.yaml_io import read_yaml
from swarmsim.engine.code import Function
from swarmsim.engine.kernel import is_kernel
from swarmsim.errors import ConfigError, FixedError, KernelError, Key, unknown
from swarmsim.support.origins import is_ours

_Result = TypeVar("_Result")

# Under this name a component, or a population's group, has the fields of its declared memory.
DECLARED = "_declared_fields"


def _per_class(function: Callable[[type], _Result]) -> Callable[[type], _Result]:
    """`cache`, typed so that mypy accepts a class as its key."""
    return cache(function)


class Settings:
    """Keyword parameters, checked once and then fixed. `config_path` names a YAML file of them.

    Every public annotation of a subclass is a parameter; what is assigned to it is its default.
    """

    def __init__(self, *, config_path: str | Path | None = None, **parameters: object) -> None:
        if config_path is not None:
            parameters = merge(read_yaml(config_path), parameters)
            if parameters.get("type") == type(self).__name__:
                del parameters["type"]
        with traced(parameters, str(config_path or "")):
            vars(self).update(_validate(type(self), parameters))
            self.check()

    def check(self) -> None:
        """Raise a `ConfigError` if parameters contradict one another."""

    @classmethod
    def from_config(cls, block: object) -> Self:
        if isinstance(block, cls):
            return block
        if not isinstance(block, Mapping):
            raise ConfigError(f"expected a block of 'key: value' pairs, found {block!r:.60}")
        _refuse_unknown_keys(cls, block)
        return cls(**block)

    def to_config(self) -> Any:
        """Every parameter, as plain data that `from_config` accepts."""
        return plain(self._keywords())

    def _keywords(self) -> Document:
        """Those that would make it again."""
        return {name: getattr(self, name) for name in parameters_of(type(self))}

    def replace(self, **changes: Any) -> Self:
        """A new object with some parameters changed."""
        return type(self)(**self._keywords() | changes)

    def __setattr__(self, name: str, value: object) -> None:
        if name in parameters_of(type(self)):  # kernels hold the old value, and would keep it
            raise FixedError(f"{name} is fixed once the component is made; make a new one")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={value!r}" for name, value in self._keywords().items())
        return f"{type(self).__name__}({listed})"

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: object, _handler: object) -> object:
        return core_schema.no_info_plain_validator_function(cls.from_config)

    @classmethod
    def __get_pydantic_json_schema__(cls, _schema: object, _handler: object) -> object:
        return {"component": cls.__name__}


class Component(Settings):
    """Settings of which there are several types. YAML picks one with the key `type`."""

    # The type of a block that names none.
    default_type: ClassVar[str | None] = None
    # The attributes that tie it to one simulator.
    wiring: ClassVar[tuple[str, ...]] = ()
    # Whether methods that are declared with `over` are run.
    takes_kernels: ClassVar[bool] = False
    _following: tuple[str, ...] = ()

    def __init_subclass__(cls) -> None:
        for name, value in vars(cls).items():
            if is_kernel(value) and not cls.takes_kernels:
                raise KernelError(f"{cls.__name__}.{name}: this kind of component runs no kernels")
            is_plain = inspect.isfunction(value) and not is_kernel(value)
            if is_plain and is_kernel(getattr(super(cls, cls), name, None)):
                raise KernelError(f"{cls.__name__}.{name} replaces a kernel, so it needs @over too")

    @property
    def relative(self) -> dict[str, Quantity]:
        """The defaults that are declared with `follows`."""
        return _relative_defaults(type(self))

    def fit(self, units: Units) -> None:
        """Fill in the `relative` parameters for a task. They will follow the next task too."""
        if unset := tuple(name for name in self.relative if self._keywords()[name] is None):
            vars(self).update({name: self.relative[name].of(units) for name in unset})
            vars(self)["_following"] = unset

    def in_units(self, units: Units) -> Self:
        """A copy whose `relative` parameters are filled in for good."""
        pinned = copy(self)
        pinned.fit(units)
        vars(pinned).pop("_following", None)
        return pinned

    def converted(self, units: Units) -> Self:
        """For one that was made for a built-in task: the same, for a task with these units."""
        given = {k: v for k, v in self._keywords().items() if k in self.relative and v is not None}
        quantities = {k: self.relative[k]._replace(value=v) for k, v in given.items()}
        return self.replace(**{name: each.of(units) for name, each in quantities.items()})

    def _keywords(self) -> Document:
        return super()._keywords() | dict.fromkeys(self._following)

    def fix(self, names: Iterable[str]) -> None:
        """Kernels have been given these attributes, and would not see new values."""
        self._compiled_attributes = {*names, *fixed_attributes(self)}

    def overrides(self, hook: Function) -> bool:
        """Whether it has its own version of a base class's method, to run in place of kernels."""
        if getattr(getattr(self, hook.__name__), "__func__", None) is not hook:
            return True
        self._compiled_hooks = {hook.__name__, *vars(self).get("_compiled_hooks", ())}
        return False

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self).get(DECLARED, ()):
            getattr(self, name)[...] = value
            return
        if name in vars(self).get("_compiled_hooks", ()):
            raise FixedError(f"kernels already run in place of {name}; override it in a subclass")
        if name in fixed_attributes(self):
            raise FixedError(f"kernels already hold {name}; make a new component")
        super().__setattr__(name, value)

    @classmethod
    def builtin_types(cls) -> dict[str, type[Self]]:
        found: dict[str, type[Self]] = {}
        for subclass in cls.__subclasses__():
            found |= subclass.builtin_types()
        # Classes that only exist to be inherited from say so with `is_base = True`.
        if is_ours(cls) and not vars(cls).get("is_base"):
            found = {cls.__name__: cls} | found
        return found

    @classmethod
    def from_config(cls, block: object) -> Self:
        if not isinstance(block, Mapping):
            return super().from_config(block)
        parameters = dict(block)
        with under("type"):
            chosen = cls._find_type(parameters.pop("type", cls.default_type))
        _refuse_unknown_keys(chosen, parameters)
        return chosen(**parameters)

    @classmethod
    def _find_type(cls, name: object) -> type[Self]:
        builtin = cls.builtin_types()
        if not isinstance(name, str):
            raise ConfigError(f"name a type: {', '.join(builtin)}, or your own as module:Class")
        if name in builtin:
            return builtin[name]
        if ":" not in name:
            raise ConfigError(unknown(f"{cls.__name__} type", str(name), builtin))
        found = import_named(name)
        if not (isinstance(found, type) and issubclass(found, cls)):
            raise ConfigError(f"{name} is not a subclass of swarmsim.{cls.__name__}")
        return found

    def to_config(self) -> Any:
        kind = type(self)
        name = kind.__name__ if is_ours(kind) else f"{kind.__module__}:{kind.__name__}"
        return {"type": name} | super().to_config()


def fixed_attributes(component: Component) -> Collection[str]:
    """Those that kernels hold."""
    return vars(component).get("_compiled_attributes", ())


@contextmanager
def under(*key: str | int) -> Iterator[None]:
    """Report a `ConfigError` as being about something inside this key."""
    try:
        yield
    except ConfigError as error:
        raise ConfigError(error.problem, (*key, *error.key), error.source) from error.__cause__


@_per_class
def parameters_of(kind: type) -> dict[str, Any]:
    """The name and annotation of each parameter, inherited ones first."""
    return {
        name: hint
        for name, hint in get_type_hints(kind, include_extras=True).items()
        if not name.startswith("_") and ClassVar not in (hint, get_origin(hint))
    }


@_per_class
def _relative_defaults(kind: type) -> dict[str, Quantity]:
    defaults = {name: inspect.getattr_static(kind, name, None) for name in parameters_of(kind)}
    return {name: each for name, each in defaults.items() if isinstance(each, Quantity)}


@_per_class
def schema_of(kind: type) -> type[BaseModel]:
    # Aliases leave users free to choose names that pydantic keeps for itself.
    fields: dict[str, Any] = {
        f"field_{name}": (hint | None, Field(None, alias=name))
        if name in _relative_defaults(kind)
        else (hint, Field(inspect.getattr_static(kind, name, ...), alias=name))
        for name, hint in parameters_of(kind).items()
    }
    config = ConfigDict(allow_inf_nan=False, validate_default=True, arbitrary_types_allowed=True)
    return create_model(kind.__name__, __config__=config, **fields)


def _refuse_unknown_keys(kind: type, block: Mapping[Any, Any]) -> None:
    for name in block:
        if name not in parameters_of(kind):
            raise ConfigError(unknown("key", name, parameters_of(kind)), (name,))


@_per_class
def _builtin_parameters(kind: type) -> set[str]:
    """Those that a class has from us. Its own must not hide a method or attribute of ours."""
    base: Any = next(filter(is_ours, kind.__mro__))
    for name in parameters_of(kind).keys() - parameters_of(base).keys():
        member = inspect.getattr_static(base, name, None)
        if hasattr(member, "__get__") or name in getattr(base, "wiring", ()):
            problem = f"{kind.__name__} cannot have a parameter of this name"
            raise ConfigError(f"{problem}, which {base.__name__} uses", (name,))
    return set(parameters_of(base))


def _validate(kind: type, parameters: Mapping[str, Any]) -> dict[str, object]:
    builtin = _builtin_parameters(kind)
    _refuse_unknown_keys(kind, parameters)
    try:
        checked = schema_of(kind).model_validate(parameters)
    except ValidationError as error:
        raise explain(error) from None
    values = {name: getattr(checked, f"field_{name}") for name in parameters_of(kind)}
    return values | {name: fixed(values[name]) for name in builtin}


def explain(error: ValidationError) -> ConfigError:
    """The first of pydantic's complaints, in our own terms."""
    detail = error.errors()[0]
    key: Key = tuple(
        part.removeprefix("field_") if isinstance(part, str) else part for part in detail["loc"]
    )
    cause = detail.get("ctx", {}).get("error")
    if isinstance(cause, ConfigError):
        return ConfigError(cause.problem, (*key, *cause.key), cause.source)
    if cause is not None:
        return ConfigError(str(cause), key)
    if detail["type"] == "missing":
        return ConfigError("this is required", key)
    problem = detail["msg"].removeprefix("Input ")
    return ConfigError(f"{problem}, found {detail['input']!r:.60}", key)


def plain(value: object) -> Any:
    """As data that YAML and JSON can hold."""
    if isinstance(value, Settings):
        return value.to_config()
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, str | Path) else value
