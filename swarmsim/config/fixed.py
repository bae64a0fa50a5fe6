"""Lists and dicts that refuse a change.

Kernels are bound to a component's parameters once. A plain list or dict among those would accept a
later change to no effect, and the results would silently be those of the old values.
"""

from typing import Any, NoReturn

from swarmsim.errors import FixedError


def _refuse(*_: object, **__: object) -> NoReturn:
    raise FixedError("this is fixed once a component or simulator is made; make a new one")


class FixedList(list[Any]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = extend = insert = pop = remove = clear = sort = reverse = _refuse

    def __reduce__(self) -> tuple[object, ...]:
        return FixedList, (list(self),)


class FixedDict(dict[Any, Any]):
    __setitem__ = __delitem__ = __ior__ = _refuse
    pop = popitem = clear = update = setdefault = _refuse

    def __reduce__(self) -> tuple[object, ...]:
        return FixedDict, (dict(self),)


def fixed(value: object) -> Any:
    """The value, with every list and dict in it fixed."""
    if type(value) is dict:
        return FixedDict({key: fixed(item) for key, item in value.items()})
    if type(value) is list:
        return FixedList(map(fixed, value))
    return tuple(map(fixed, value)) if type(value) is tuple else value
