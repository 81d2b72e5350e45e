"""`@frozen`: a frozen dataclass that is quick to define.

For each `@dataclass(frozen=True)`, Python compiles six methods at every start, which came to a tenth of a small
`check`. Here only `__init__` is compiled. It is mypy that refuses an assignment to a field.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform, overload

Class = TypeVar("Class", bound=type)


@overload
def frozen(cls: Class, /) -> Class: ...
@overload
def frozen(*, eq: bool) -> Callable[[Class], Class]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: Any = None, /, *, eq: bool = True) -> Any:
    """Make a class a dataclass. With `eq=False`, as for one that holds arrays, an instance equals only itself."""
    if cls is None:
        return partial(frozen, eq=eq)
    dataclass(cls, eq=False, repr=False)
    cls.__repr__ = _repr
    if eq:
        compared = attrgetter("__class__", *(one.name for one in fields(cls) if one.compare))
        cls.__eq__ = lambda self, other: type(other) is type(self) and compared(self) == compared(other)
        cls.__hash__ = lambda self: hash(compared(self))
    return cls


def _repr(self: Any) -> str:
    shown = [f"{one.name}={getattr(self, one.name)!r}" for one in fields(self) if one.repr]
    return f"{type(self).__qualname__}({', '.join(shown)})"
