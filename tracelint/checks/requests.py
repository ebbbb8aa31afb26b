"""When two calls ask the same, and when they were answered the same."""

import json
from collections.abc import Hashable
from typing import Any

from tracelint.core.run import Call, Run

_TEXT: frozenset[type] = frozenset({str})
_encode = json.JSONEncoder(sort_keys=True, default=str).encode


def repeated_requests(run: Run) -> dict[Call, int]:
    """The calls whose request is made more than once, in order, each with a number for that request.

    An idempotency key is no part of a request. Most runs repeat nothing, and then no check has work to do.
    """
    seen: set[str] = set()
    recurring: set[str] = set()
    for call in run.calls:
        (recurring if call.name in seen else seen).add(call.name)
    first: dict[tuple[str, Hashable], int] = {}
    numbers: dict[Call, int] = {}
    for call in run.calls if recurring else ():
        if call.name in recurring and call.made.args_unavailable is None:
            key = call.key_argument
            args = {name: value for name, value in call.args.items() if name != key} if key else call.args
            numbers[call] = first.setdefault((call.name, call.made.raw_text or _hashable(args)), call.step)
    if len(first) == len(numbers):
        return {}
    repeated = {number for call, number in numbers.items() if number != call.step}
    return {call: number for call, number in numbers.items() if number in repeated}


def _hashable(args: dict[str, Any]) -> Hashable:
    if len(args) == 1:  # most look-ups
        [(name, value)] = args.items()
        return name, _comparable(value)
    return frozenset(zip(args, map(_comparable, args.values()), strict=True))


def _comparable(value: Any) -> Hashable:
    if isinstance(value, str):
        return value
    if isinstance(value, (list, tuple)) and _TEXT.issuperset(map(type, value)):
        return tuple(value)
    try:
        return _encode(value).encode()  # as bytes, so that 1 is not "1"
    except TypeError:  # keys that cannot be sorted, in a trace built in Python
        return repr(value)


def has_answer(call: Call) -> bool:
    return call.result is not None and (call.failed or not call.result.content_unavailable)


def _is_same_text(one: Any, other: Any) -> bool:
    return type(one) is str and one == other


def same_answer(one: Call, other: Call) -> bool:
    if not (one.result and other.result and one.payload and other.payload):
        return False
    return (
        one.failed == other.failed
        and one.result.error == other.result.error
        and (
            _is_same_text(one.result.content, other.result.content)
            or one.payload.value == other.payload.value
        )
    )
