"""Turns Python values into JSON and back.

A value's `shape` names its types, apart from the data, so a fault can change the data and keep the types.
Unlike a pickle, a shape cannot name a function to call.
"""

import contextlib
import dataclasses
import json
import sys
from base64 import b64decode, b64encode
from collections import deque
from collections.abc import Iterator, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import reduce
from importlib import import_module
from pathlib import PurePath
from types import ModuleType
from typing import Any
from uuid import UUID

Shape = dict[str, Any]  # empty for plain JSON
_SPELLED = (Decimal, UUID, PurePath)
_SEQUENCES = (list, tuple, set, frozenset, deque)


def flatten(value: Any, objects: bool = True, within: tuple[int, ...] = ()) -> tuple[Any, Shape]:
    """Without `objects`, an instance of a plain class, such as a client, is only named."""
    kind = type(value)
    if value is None or kind in (str, int, float, bool):
        return value, {}
    shape: Shape = {} if kind in (list, dict) else {"type": _name_of(kind)}
    if id(value) in within:
        return f"<{kind.__name__}>", {}
    within = (*within, id(value))
    if isinstance(value, Enum):
        return flatten(value.value)[0], shape
    if isinstance(value, str | int | float):
        return json.loads(json.dumps(value)), {}
    if isinstance(value, _SPELLED):
        return str(value), shape
    if isinstance(value, date | time):
        return value.isoformat(), shape
    if isinstance(value, timedelta):
        return value.total_seconds(), shape
    if isinstance(value, bytes):
        return b64encode(value).decode(), shape
    if (fields := _fields_of(value, objects)) is not None:
        parts = {str(key): flatten(item, objects, within) for key, item in fields.items()}
        if shapes := {key: part for key, (_, part) in parts.items() if part}:
            shape["fields"] = shapes
        if keys := {str(key): flatten(key) for key in fields if type(key) is not str}:
            shape["keys"] = keys
        return {key: data for key, (data, _) in parts.items()}, shape
    if isinstance(value, _SEQUENCES):
        ordered = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
        items = [flatten(item, objects, within) for item in ordered]
        if any(each := [part for _, part in items]):
            shape["items"] = each[:1] if each.count(each[0]) == len(each) else each
        return [data for data, _ in items], shape
    if kind.__module__ == "numpy":
        return flatten(value.tolist())
    text = str(value) if objects else ""
    return text if text and " at 0x" not in text else f"<{kind.__name__}>", {}


def _fields_of(value: Any, objects: bool) -> Mapping[Any, Any] | None:
    kind = type(value)
    if isinstance(value, Mapping):
        return value
    if hasattr(kind, "model_construct"):
        return dict(iter(value)) | {name: getattr(value, name) for name in kind.model_computed_fields}
    if names := _declared_fields(kind):
        return {name: getattr(value, name, None) for name in names}
    if isinstance(value, (*_SEQUENCES, ModuleType, Iterator)) or callable(value) or not objects:
        return None
    public = {name: item for name, item in getattr(value, "__dict__", {}).items() if name[0] != "_"}
    return public or None


def _declared_fields(kind: Any) -> list[str]:
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    if hasattr(kind, "__attrs_attrs__"):
        return [field.name for field in kind.__attrs_attrs__]
    return list(kind._fields) if issubclass(kind, tuple) and hasattr(kind, "_fields") else []


def revive(data: Any, shape: Shape) -> Any:
    """Data that no longer fits its type, as after some faults, comes back as plain data."""
    if not shape:
        return data
    if isinstance(data, dict):
        fields, keys = shape.get("fields", {}), shape.get("keys", {})
        data = {
            revive(*keys[key]) if key in keys else key: revive(item, fields.get(key, {}))
            for key, item in data.items()
        }
    elif isinstance(data, list) and (items := shape.get("items")):
        data = [revive(item, items[min(at, len(items) - 1)]) for at, item in enumerate(data)]
    if kind := _find_type(shape.get("type", "")):
        with contextlib.suppress(TypeError, ValueError, ArithmeticError, AttributeError):
            return _build(kind, data)
    return data


def _build(kind: Any, data: Any) -> Any:
    if issubclass(kind, (Enum, *_SPELLED)):
        return kind(data)
    if issubclass(kind, date | time):
        return kind.fromisoformat(data)
    if kind is timedelta:
        return timedelta(seconds=data)
    if kind is bytes:
        return b64decode(data, validate=True)
    if isinstance(data, list):
        return kind(data) if issubclass(kind, _SEQUENCES) else data
    if not isinstance(data, dict):
        return data
    if issubclass(kind, Mapping):
        return kind(data) if issubclass(kind, dict) else data
    if hasattr(kind, "model_construct"):
        given = {name: item for name, item in data.items() if name not in kind.model_computed_fields}
        required = {name for name, field in kind.model_fields.items() if field.is_required()}
        known = kind.model_config.get("extra") == "allow" or given.keys() <= kind.model_fields.keys()
        return kind.model_construct(**given) if known and required <= given.keys() else data
    if issubclass(kind, tuple):
        return kind(**data)
    if (names := _declared_fields(kind)) and set(names) != data.keys():
        return kind(**data)
    made = kind.__new__(kind)  # its constructor has run once already, and may have effects
    for name, item in data.items():
        object.__setattr__(made, name, item)
    return made


def flatten_error(error: BaseException) -> dict[str, Any]:
    flat: dict[str, Any] = {"type": _name_of(type(error)), "message": str(error)}
    state = {name: item for name, item in vars(error).items() if name[0] != "_"}
    if state or error.args != (str(error),):
        flat["state"], flat["shape"] = flatten(state | {"args": error.args}, objects=False)
    return flat


def revive_error(flat: dict[str, Any]) -> BaseException:
    kind: Any = _find_type(flat["type"])
    stand_in: type[Exception] = type(flat["type"].rpartition(":")[2].rpartition(".")[2], (Exception,), {})
    if not (kind and issubclass(kind, BaseException)):
        kind = stand_in
    state = revive(flat.get("state", {}), flat.get("shape", {}))
    args = state.pop("args", [flat["message"]])
    with contextlib.suppress(TypeError, AttributeError):
        error: BaseException = kind.__new__(kind, *args)
        error.args = tuple(args)
        vars(error).update(state)
        if str(error) == flat["message"]:
            return error
    with contextlib.suppress(TypeError):
        # Its text came from something that was not recorded, so a subclass says it instead.
        subclass: Any = type(kind.__name__, (kind,), {"__str__": lambda self: flat["message"]})
        alike: BaseException = subclass.__new__(subclass, *args)
        vars(alike).update(state)
        return alike
    return stand_in(flat["message"])


def _name_of(kind: type) -> str:
    return kind.__qualname__ if kind.__module__ == "builtins" else f"{kind.__module__}:{kind.__qualname__}"


def _find_type(name: str) -> type | None:
    module, _, path = name.rpartition(":")
    if module.endswith(".__main__"):  # importing one would run a program
        return None
    try:
        home = sys.modules.get(module or "builtins") or import_module(module)
        found: Any = reduce(getattr, path.partition("[")[0].split("."), home)
    except (ImportError, AttributeError):
        return None
    return found if isinstance(found, type) else None
