"""Conditions on a JSON value, whose answer is yes, no or unknown."""

import operator
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from jsonpointer import JsonPointer, JsonPointerException
from msgspec import Struct

from tracelint.support.documents import Node
from tracelint.support.patterns import Pattern
from tracelint.support.safe_text import as_text
from tracelint.support.values import same_value

ABSENT: Any = object()
_NOT_A_POINTER = re.compile(r"^\$?[.\[]|^\$$|^[^/]*(?:[=<>]| in | is )|==")  # JSONPath, jq or an expression
COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}


class Pointer:
    """A JSON pointer. The leading slash may be left out, and "/" is the whole value."""

    def __init__(self, node: Node) -> None:
        self.text = f"/{node.value.removeprefix('/')}" if node.value not in (None, "", "/") else ""
        if _NOT_A_POINTER.search(node.value or ""):
            raise node.error(
                f"{node.value!r} is not a JSON pointer; write {{pointer: /status, in: [declined]}}"
            )
        try:
            self.parts: list[str] = JsonPointer(self.text).parts
        except JsonPointerException as error:
            raise node.error(f"{node.value!r} is not a JSON pointer: {error}") from None

    def find(self, value: Any) -> Any:
        # Not jsonpointer's own walk, which would index into a string.
        for part in self.parts:
            if isinstance(value, dict):
                value = value.get(part, ABSENT)
            elif isinstance(value, list) and part.isdecimal() and len(part) < 20 and int(part) < len(value):
                value = value[int(part)]
            else:
                return ABSENT
        return value

    def is_in(self, value: Any) -> bool:
        return self.find(value) is not ABSENT


class Condition:
    """One pointer with its tests. Any test may hold, except that the numeric ones make one range."""

    def __init__(self, node: Node) -> None:
        self.node = node
        body = node.value if isinstance(node.value, dict) else {}
        self.pointer = Pointer(node if isinstance(node.value, str) else node["pointer"])
        self.values = [item.value for item in node["in"]]
        self.contains: str | None = body.get("contains")
        self.pattern = Pattern(body["matches"], node["matches"].error) if body.get("matches") else None
        self.bounds: dict[str, float] = {key: body[key] for key in COMPARISONS if body.get(key) is not None}
        self.optional = bool(body.get("optional"))
        # Beside another test, `equals: null` is a field that a serialiser left unset.
        alone = not (self.values or self.contains or self.pattern or self.bounds)
        if body.get("equals") is not None or ("equals" in body and alone):
            self.values.append(body["equals"])
        tested = bool(self.values or self.contains or self.pattern or self.bounds)
        # The published tools.json writes `exists: false` beside other tests, where it means nothing.
        self.wants_absent = body.get("exists") is False and not tested
        self.wants_present = body.get("exists") is True or not (tested or self.wants_absent)
        if not tested and not self.pointer.parts:
            raise node.error("this condition tests nothing; add a pointer, or `in`, `equals` or `matches`")
        if body.get("in") == [] and not tested and not body.get("exists"):
            raise node["in"].error("`in` is empty, so this condition could never hold")

    @cached_property
    def place(self) -> str:
        return self.node.place

    def test(self, whole: Any) -> bool | None:
        value = self.pointer.find(whole)
        if value is ABSENT:
            if self.wants_absent or self.wants_present:
                return self.wants_absent
            return False if self.optional else None
        if self.wants_present or (
            value in self.values and any(same_value(value, one) for one in self.values)
        ):
            return True
        if self.contains and self.contains in as_text(value):
            return True
        if self.pattern and self.pattern.search(as_text(value)):
            return True
        return self._in_range(value) if self.bounds else False

    def _in_range(self, value: Any) -> bool | None:
        if isinstance(value, str):
            with suppress(ValueError):
                value = float(value)
        if isinstance(value, bool) or not isinstance(value, int | float):
            return None
        return all(COMPARISONS[name](value, bound) for name, bound in self.bounds.items())


def _is_of_prose(one: Condition) -> bool:
    has_other_tests = one.pointer.parts or one.values or one.contains or one.bounds or one.wants_present
    return bool(one.pattern and one.pattern.prefix[:1].isalnum() and not has_other_tests)


class Predicate(Struct, frozen=True):
    """Holds when any of its conditions does."""

    conditions: tuple[Condition, ...]
    only_of_prose: bool  # like `matches: ^Error`, which no object or list can meet

    @staticmethod
    def read(node: Node) -> "Predicate | None":
        conditions = tuple(Condition(item) for item in node)
        return Predicate(conditions, all(map(_is_of_prose, conditions))) if conditions else None

    def judge(self, value: Any) -> tuple[bool | None, Condition]:
        """The answer, and the condition that gave it."""
        answer: bool | None = False
        deciding = self.conditions[0]
        for condition in self.conditions:
            holds = condition.test(value)
            if holds:
                return True, condition
            if holds is None:
                answer, deciding = None, condition
        return answer, deciding

    def test(self, value: Any) -> bool | None:
        return self.judge(value)[0]
