"""Finds the line of a part of a JSON text, which spares loading the YAML parser for it."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterable

_GAP = re.compile(r"[\s,:]*")
_read = json.JSONDecoder().raw_decode
_Members = dict[str | int, tuple[int, int]]  # where each starts, with its key, and where its value does


class JsonPlaces:
    """The text must be valid. Each object or list is gone through once, however many lines are asked for."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._line_ends = [found.start() for found in re.finditer("\n", text)]
        self._known: dict[int, _Members] = {}

    def line(self, keys: Iterable[str | int]) -> int:
        """Of the nearest part that is written."""
        place = at = self._past_gap(0)
        for key in keys:
            if at not in self._known:
                self._known[at] = self._members(at)
            if not (found := self._known[at].get(str(key) if self._text[at] == "{" else key)):
                break
            place, at = found
        return bisect_left(self._line_ends, place) + 1

    def _members(self, start: int) -> _Members:
        text, members = self._text, _Members()
        if text[start] not in "{[":
            return members
        at = self._past_gap(start + 1)
        while text[at] not in "}]":
            key, end = _read(text, at) if text[start] == "{" else (len(members), at)
            members[key] = at, (value := self._past_gap(end))
            at = self._past_gap(_read(text, value)[1])
        return members

    def _past_gap(self, at: int) -> int:
        return next(_GAP.finditer(self._text, at)).end()
