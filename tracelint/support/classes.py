"""Dataclasses that are quick to define, for what users may pass to `dataclasses.replace`.

The standard `dataclass` compiles each method from source at every start, which came to a quarter of start-up.
Here `__repr__`, `__eq__` and `__hash__` are ordinary functions, and the rest is the standard one's.
"""

import dataclasses
from collections.abc import Callable
from operator import attrgetter
from reprlib import recursive_repr
from typing import Any, TypeVar, dataclass_transform, overload

T = TypeVar("T")


@overload
def dataclass(cls: type[T], /) -> type[T]: ...
@overload
def dataclass(
    *, eq: bool = True, frozen: bool = False, slots: bool = False, kw_only: bool = False
) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(field_specifiers=(dataclasses.field,))
def dataclass(cls: Any = None, /, *, eq: bool = True, **options: bool) -> Any:
    def build(cls: Any) -> Any:
        cls.__doc__ = cls.__doc__ or cls.__name__  # or one is made from its signature, slowly
        cls = dataclasses.dataclass(repr=False, eq=False, **options)(cls)
        methods = _comparisons(cls, options.get("frozen", False)) if eq else {}
        for name, method in (methods | {"__repr__": _repr}).items():
            if not vars(cls).get(name):
                setattr(cls, name, method)
        return cls

    return build(cls) if cls else build


def with_fields(cls: type[T]) -> type[T]:
    """Lets `replace`, `asdict` and `fields` of `dataclasses` work on a `Struct`."""
    cls.__doc__ = cls.__doc__ or cls.__name__
    return dataclasses.dataclass(init=False, repr=False, eq=False, match_args=False)(cls)


@recursive_repr()
def _repr(self: Any) -> str:
    shown = (f"{one.name}={getattr(self, one.name)!r}" for one in dataclasses.fields(self) if one.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _comparisons(cls: Any, frozen: bool) -> dict[str, Any]:
    values = attrgetter(*(one.name for one in dataclasses.fields(cls) if one.compare))

    def equals(self: Any, other: Any) -> Any:
        return values(self) == values(other) if type(other) is type(self) else NotImplemented

    return {"__eq__": equals, "__hash__": (lambda self: hash(values(self))) if frozen else None}
