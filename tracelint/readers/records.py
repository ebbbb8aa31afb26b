"""Splits a file into JSON records: one a line, pretty-printed or back to back, whatever its name."""

import json
import re
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import field
from os import SEEK_CUR
from typing import Any, TextIO

from tracelint.support.classes import dataclass
from tracelint.support.errors import InputError, explain_json
from tracelint.support.files import MAX_RECORD, open_text, require_unicode
from tracelint.support.safe_text import shorten
from tracelint.support.values import UNUSUAL, parse_usual

MAX_VALUES = 20_000_000  # in one record; each takes far more memory than its text
TOO_DEEP = "is nested too deeply to read (the limit is several hundred levels)"
_FIRST_CHUNK = 2**16
_QUICK_TRIES = 20  # lines in a row that a quick reader may fail at; each is parsed twice
_DECODER = json.JSONDecoder()
# Joining files with `cat` leaves their byte-order marks between records.
_CONTENT = re.compile(r"[^\s\ufeff]")
_NEXT_BRACE = re.compile(r'(?:[^"{}]++|"(?:[^"\\]++|\\.)*+")*+[{}]')


@dataclass(slots=True)
class Record:
    """A JSON value, and where it was written."""

    value: Any
    path: str | None = None
    line: int | None = None
    lines: Mapping[int, int] = field(default_factory=dict)  # of each object inside it, by identity

    def line_of(self, part: Any) -> int | None:
        return self.lines.get(id(part), self.line)

    def within(self, part: Any) -> "Record":
        return Record(part, self.path, self.line_of(part), self.lines)

    def error(self, message: str, part: Any = None) -> InputError:
        return InputError(message, self.path, self.line_of(part))


# Given the number of the next line: what it holds, if that is known without reading it, or else None.
KnownLine = Callable[[int], Any]
# Given an open file: the text to read in its place, from which each line that is given as known is gone.
Shortcut = Callable[[TextIO], tuple[TextIO, KnownLine | None]]
# Given a line with its path and number: what it holds, or None to have it parsed as any other.
QuickReader = Callable[[bytes, str, int], Any]


def read_records(
    path: str, shortcut: Shortcut | None = None, quick: QuickReader | None = None
) -> Generator[Record | InputError, None, None]:
    try:
        with open_text(path) as whole:
            stream, known = shortcut(whole) if shortcut else (whole, None)
            line = 1 if shortcut else (yield from _usual_lines(whole, path, quick))
            yield from _Scanner(stream, path, known, line)
    except InputError as error:
        yield error


def _usual_lines(stream: TextIO, path: str, quick: QuickReader | None) -> Generator[Record, None, int]:
    """Parses bytes for as long as each line is one record. Gives the line from which text is left to read."""
    raw, line, last_quick = stream.buffer, 1, 0
    if stream.encoding != "utf-8" or not raw.seekable():
        return line
    while is_one_line(data := raw.readline(min(MAX_RECORD, MAX_VALUES))):
        if quick and line - last_quick <= _QUICK_TRIES and (value := quick(data, path, line)):
            last_quick = line
            yield Record(value, path, line)
        elif record := record_of(data, path, line):
            yield record
        else:
            break
        line += 1
    raw.seek(-len(data), SEEK_CUR)
    return line


def is_one_line(data: bytes) -> bool:
    """Whether a line of UTF-8 may be one record. A lone CR would end a line too."""
    return data[:1] == b"{" and data.endswith((b"}\n", b"}\r\n")) and data.find(b"\r", 0, -2) < 0


def record_of(written: str | bytes, path: str, line: int) -> Record | None:
    """The usual case, in which a line holds one record."""
    try:
        return Record(parse_usual(written), path, line)
    except UNUSUAL:
        return None


class _Scanner:
    """Holds whole lines only. No JSON token spans lines, so a parse that fails at the end wants more."""

    def __init__(self, stream: TextIO, path: str, known: KnownLine | None, line: int) -> None:
        self._stream = stream
        self._path = path
        self._known = known
        self._text = ""
        self._at = 0
        self._line = line

    def __iter__(self) -> Iterator[Record | InputError]:
        blank = 0
        while True:
            if self._at == len(self._text):
                if self._known and (value := self._known(self._line)):
                    yield Record(value, self._path, self._line)
                    blank, self._line = 0, self._line + 1
                    continue
                if not self._read_more(_FIRST_CHUNK if blank > 100 else 0):
                    return
            if record := self._whole_line():
                blank = 0
                yield record
                continue
            content = _CONTENT.search(self._text, self._at)
            blank = 0 if content else blank + 1
            self._advance(content.start() if content else len(self._text))
            if content:
                yield self._record() if content[0] in "{[" else self._stray_line()

    def _whole_line(self) -> Record | None:
        text, line = self._text, self._line
        if self._at or text[0] != "{" or not text.endswith("}\n") or text.find("\n") != len(text) - 1:
            return None
        if record := record_of(text, self._path, line):
            self._text, self._line = "", line + 1
        return record

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self, at_least: int = 0) -> bool:
        kept = self._text[self._at :]
        room = MAX_RECORD + 1 - len(kept)
        more = self._stream.read(min(at_least, room)) if at_least else ""
        more += self._stream.readline(room - len(more))
        if len(more) >= room:
            message = f"holds a record of over {MAX_RECORD // 2**20} MiB, the limit; write one run a line"
            raise InputError(message, self._path, self._line)
        self._text, self._at = kept + more, 0
        if len(self._text) > MAX_VALUES and sum(map(self._text.count, ",[{")) > MAX_VALUES:
            message = f"holds a record of over {MAX_VALUES:,} values, the limit; write one run a line"
            raise InputError(message, self._path, self._line)
        return bool(more)

    def _take_line(self) -> str:
        start = self._at
        self._advance(self._text.find("\n", start) + 1 or len(self._text))
        return self._text[start : self._at]

    def _stray_line(self) -> InputError:
        line = self._line
        return InputError(f"is not a JSON object or list: {shorten(self._take_line(), 40)}", self._path, line)

    def _record(self) -> Record | InputError:
        indent = self._at - self._text.rfind("\n", max(self._at - 80, 0), self._at) - 1
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
                break
            except json.JSONDecodeError as error:
                line = self._line + self._text.count("\n", self._at, error.pos)
                cut = error.pos >= len(self._text)
                if cut and self._read_more(max(3 * (len(self._text) - self._at), _FIRST_CHUNK)):
                    continue
                return self._skip_broken(_explain(error, cut), line, indent)
            except RecursionError:
                return self._skip_broken(TOO_DEEP, self._line, indent)
            except ValueError:
                return self._skip_broken("holds a number with too many digits", self._line, indent)
        written, line = self._text[self._at : end], self._line
        self._advance(end)
        try:
            require_unicode(written, self._path, line)
            one_line = self._line == line
            return Record(value, self._path, line) if one_line else _located(written, self._path, line)
        except InputError as error:
            return error

    def _skip_broken(self, message: str, line: int, indent: int) -> InputError:
        """Goes on at the next line that is not indented under the broken record."""
        last = self._line
        self._take_line()
        while self._at < len(self._text) or self._read_more():
            start, number = self._at, self._line
            text = self._take_line()
            if bare := text.lstrip():
                if len(text) - len(bare) <= indent and not bare.startswith(("}", "]", '"', ",")):
                    self._at, self._line = start, number
                    break
                last = number
        if line > last:  # the parser ran on into the next record
            message, line = _CUT_SHORT, last
        return InputError(message, self._path, line)


_CUT_SHORT = "is not valid JSON: the record is cut short"


def _explain(error: json.JSONDecodeError, cut: bool) -> str:
    if cut or error.msg.startswith("Unterminated") or error.doc[error.pos] == "\n":
        return _CUT_SHORT
    return explain_json(error)


def _located(text: str, path: str, first_line: int) -> Record:
    """Parses a record of several lines again. The parser finishes objects in the order that they close."""
    closed: list[dict[str, Any]] = []

    def note(found: dict[str, Any]) -> dict[str, Any]:
        closed.append(found)
        return found

    try:
        value = json.loads(text, object_hook=note)
    except RecursionError:
        raise InputError(TOO_DEEP, path, first_line) from None
    lines: dict[int, int] = {}
    opened: list[int] = []
    at, line = 0, first_line
    while brace := _NEXT_BRACE.match(text, at):
        line += text.count("\n", at, brace.end())
        at = brace.end()
        if text[at - 1] == "{":
            opened.append(line)
        else:
            lines[id(closed[len(lines)])] = opened.pop()
    return Record(value, path, first_line, lines)
