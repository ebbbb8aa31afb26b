"""Hands records to their readers, and turns whatever goes wrong there into errors with a place."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from tracelint.core.trace import ToolCall, Trace
from tracelint.readers.base import EMPTY_RUN, Format, Runs, SelfChecking, require_sound
from tracelint.readers.catalogue import Catalogue, every_format, holds
from tracelint.readers.joined import note_joined
from tracelint.readers.parts import SPANS, Parts
from tracelint.readers.records import TOO_DEEP, Record, Shortcut, is_one_line, read_records, record_of
from tracelint.support.errors import InputError
from tracelint.support.files import looking_at
from tracelint.support.safe_text import shorten
from tracelint.support.spool import Spool

if TYPE_CHECKING:
    from tracelint.readers.spans.shelf import Assemble, Shelf

MAX_ERRORS_IN_A_ROW = 1000
_RUN_LISTS = ("simulations", "runs")
_MAX_WRAPPERS = 3
_SAMPLE = 50  # records
_Gathered = dict[Format, list[Record]]


class Reading:
    """One pass over some files, or over data.

    Where others work ahead of it, `shortcut` passes over the lines that they have read, and `assemble` has
    them make runs of spans. In such a helper's own reading, `hand_over` takes the spans that it meets.
    """

    def __init__(
        self,
        format: str | None = None,
        shortcut: Shortcut | None = None,
        assemble: "Assemble | None" = None,
        hand_over: Callable[[Parts], None] | None = None,
    ) -> None:
        self._catalogue = Catalogue(format)
        self._shortcut, self._assemble, self._hand_over = shortcut, assemble, hand_over
        self._held: _Gathered = {}
        self._shelf: Shelf | None = None
        self._kept = 0  # records that wait for the end of all files
        self._saw_call = False  # among the spans

    def files(self, files: Iterable[str | Trace | Parts | InputError]) -> Runs:
        for file in files:
            if isinstance(file, Parts):
                self._shelve(file)
            else:
                yield from self._file(file) if isinstance(file, str) else [file]
        yield from self._finish()

    def file_alone(self, path: str) -> Iterator[Trace | InputError | None]:
        """What a file holds, and then None if other files may hold more of its runs."""
        self._held = {}
        yield from self._file(path)
        if self._held:
            yield None

    def line_alone(self, data: bytes, path: str, line: int) -> Trace | Parts | None:
        """What a line holds, if that is sound spans, or one sound run that no other line adds to."""
        if not is_one_line(data):
            return None
        if (quick := self._catalogue.quick) and (trace := quick(data, path, line)):
            return trace
        try:
            record = record_of(data, path, line)
            found = self._catalogue.format_of(record.value) if record else None
        except InputError:
            return None
        if not (record and found):
            return None
        if found.name == SPANS and _has_shelf():
            parts = self._parts_of(record)
            return None if parts.errors or parts.failure else parts
        if not holds(found.gathers, record.value):
            match list(_runs(found, [record])):
                case [Trace() as trace]:
                    return trace
        return None

    def data(self, value: Any) -> list[Trace]:
        traces = []
        for item in chain(self._source([Record(value)], None, None), self._finish()):
            if isinstance(item, InputError):
                raise item
            traces.append(item)
        return traces

    def knows(self, path: str) -> bool:
        """Whether a file that could be anything is in a known format, sound or not."""
        try:
            with looking_at(path) as head, closing(read_records(path)) as records:
                if self._catalogue.opener(head):
                    return True
                # Other logs have lines with a `role` too, so more than the shape must fit.
                start = list(islice(records, _SAMPLE)) if head.lstrip().startswith((b"{", b"[")) else []
                items = chain(self._records(start, None), self._finish())
                return any(isinstance(item, Trace) for item in items)
        except InputError:
            return False

    def _finish(self) -> Runs:
        for found, parts in self._held.items():
            if parts:
                yield from _numbered(_runs(found, parts))
            elif shelf := self._shelf:
                yield from self._shelved(found, shelf)

    def _shelved(self, found: Format, shelf: "Shelf") -> Runs:
        with closing(shelf.runs(self._assemble)) as items:
            yield from _vetted(found, lambda _: items, [shelf.first], lambda _: shelf.call)

    def _parts_of(self, record: Record) -> Parts:
        from tracelint.readers.spans.shelf import parts_of

        parts = parts_of(record, seek_call=not self._saw_call)
        self._saw_call |= parts.call is not None and not parts.errors
        return parts

    def _shelve(self, parts: Parts) -> None:
        """Spans of files wait on disk, since a trace is whole only when all files are read."""
        self._kept += 1
        if self._hand_over:
            self._hand_over(parts)
            return
        from tracelint.readers.spans.shelf import Shelf

        note_joined(parts.path)
        self._held.setdefault(_span_format(), [])
        self._shelf = self._shelf or Shelf(Record(None, parts.path, parts.line))
        self._shelf.add(parts)

    def _file(self, path: str) -> Runs:
        try:
            with looking_at(path) as head:
                if opener := self._catalogue.opener(head):
                    yield from self._source(_split(opener, path), path, opener)
                else:
                    self._require_json(head)
                    records = read_records(path, self._shortcut, self._catalogue.quick)
                    yield from self._source(records, path, None)
        except InputError as error:
            yield error if error.path else InputError(error.message, path, error.line)
        except MemoryError:
            yield InputError("does not fit in memory; split it, or write one run a line", path)

    def _require_json(self, head: bytes) -> None:
        if not head.startswith((b"{", b"[")):
            from tracelint.readers.refusals import why_not_json

            if why := why_not_json(head):
                others = (known for known in every_format() if holds(known.opens, head))
                raise InputError(self._mismatch(others) or why)

    def _source(
        self, records: Iterable[Record | InputError], path: str | None, opener: Format | None
    ) -> Runs:
        kept = self._kept
        item = None
        for item in _numbered(self._records(records, opener)):
            yield item
        if item is None and kept == self._kept:
            yield InputError("is empty: there is no run to check", path)

    def _records(self, records: Iterable[Record | InputError], opener: Format | None, depth: int = 0) -> Runs:
        gathered: _Gathered = {}
        asides = Spool[Record]()
        unread, has_spans = 0, False
        for record in records:
            if unread >= MAX_ERRORS_IN_A_ROW:
                message = f"{unread:,} records in a row are no traces, the limit; the rest is not read"
                yield InputError(message, record.path, record.line)
                break
            if isinstance(record, InputError):
                unread += 1
                yield record
            elif isinstance(record.value, Trace):
                unread = 0
                yield record.value
            elif isinstance(record.value, Parts):
                unread, has_spans = 0, True
                self._shelve(record.value)
            elif found := self._catalogue.format_of(record.value, opener):
                unread = 0
                if found.name == SPANS and record.path and _has_shelf():
                    has_spans = True
                    self._shelve(self._parts_of(record))
                elif holds(found.gathers, record.value):
                    gathered.setdefault(found, []).append(record)
                else:
                    yield from _runs(found, [record])
            elif depth < _MAX_WRAPPERS and (runs := _listed_runs(record.value)):
                yield from self._records(map(record.within, runs), opener, depth + 1)
            elif any(holds(known.beside, record.value) for known in self._catalogue.allowed()):
                asides.append(Record(record.value, record.path, record.line))
            else:
                unread += 1
                yield self._refusal(record)
        met = [*gathered, _span_format()] if has_spans else gathered
        for record in asides.drain():
            if not any(holds(found.beside, record.value) for found in met):
                yield self._refusal(record)
        for found, parts in gathered.items():
            if found.across_files:
                note_joined(parts[0].path)
                self._held.setdefault(found, []).extend(parts)
                self._kept += len(parts)
            else:
                yield from _runs(found, parts)

    def _mismatch(self, formats: Iterator[Format]) -> str | None:
        if (named := self._catalogue.named) and (other := next(formats, None)):
            return f"is in the {other.name} format, not {named.name}; leave the format out to detect it"
        return None

    def _refusal(self, record: Record) -> InputError:
        from tracelint.readers.refusals import why_no_trace

        names = dict.fromkeys(known.name for known in self._catalogue.allowed())
        return record.error(self._mismatch(_knowing(record.value)) or why_no_trace(record.value, names))


@cache
def _has_shelf() -> bool:
    """Python may be built without SQLite. Spans then wait in memory."""
    from importlib.util import find_spec

    return find_spec("_sqlite3") is not None


@cache
def _span_format() -> Format:
    return next(known for known in every_format() if known.name == SPANS)


def _knowing(value: Any) -> Iterator[Format]:
    return (known for known in every_format() if holds(known.recognises, value))


def _listed_runs(value: Any) -> list[Any] | None:
    for listed in map(value.get, _RUN_LISTS) if isinstance(value, dict) else [value]:
        if isinstance(listed, list) and any(any(_knowing(i)) for i in listed[:MAX_ERRORS_IN_A_ROW]):
            return listed
    return None


def _numbered(items: Runs) -> Runs:
    for count, item in enumerate(items, 1):
        if isinstance(item, Trace) and not item.run_id:
            item.run_id = str(count)
        yield item


def _split(found: Format, path: str) -> Iterator[Record | InputError]:
    try:
        yield from found.records(path)
    except Exception as error:
        yield _damage(found, error, Record(None, path))


def _runs(found: Format, records: list[Record]) -> Runs:
    return _vetted(found, found.read, records, _evident_call)


def _vetted(
    found: Format,
    read: Callable[[list[Record]], Iterable[Trace | InputError]],
    records: list[Record],
    evident_call: Callable[[list[Record]], Record | None],
) -> Runs:
    """Runs with no calls wait until it is clear that the reader did not just miss the calls."""
    waiting: Spool[Trace] | None = None
    has_calls = False
    try:
        for item in read(records):
            if isinstance(item, InputError):
                yield item
                continue
            if not isinstance(found, SelfChecking):
                require_sound(item)
            if not item.steps and item.final is None:
                yield InputError(EMPTY_RUN, item.path or records[0].path, item.line or records[0].line)
            elif has_calls := has_calls or any(isinstance(step, ToolCall) for step in item.steps):
                yield from waiting.drain() if waiting else ()
                yield item
            else:
                waiting = waiting or Spool()
                waiting.append(item)
    except Exception as error:
        yield from waiting.drain() if waiting else ()
        yield _damage(found, error, records[0])
        return
    if waiting and not found.leaves_out_calls and (call := evident_call(records)):
        from tracelint.readers.refusals import CONVERT

        yield call.error(f"holds tool calls in a form that the {found.name} reader does not know; {CONVERT}")
    elif waiting:
        yield from waiting.drain()


def _evident_call(records: list[Record]) -> Record | None:
    from tracelint.readers.refusals import evident_call

    return next((record.within(call) for record in records if (call := evident_call(record.value))), None)


def _damage(found: Format, error: Exception, record: Record) -> InputError:
    if isinstance(error, InputError):
        return error
    if isinstance(error, RecursionError):
        return record.error(TOO_DEEP)
    if isinstance(error, MemoryError):
        return record.error("does not fit in memory; split it")
    cause = f"{error} is missing" if isinstance(error, KeyError) else f"{type(error).__name__}: {error}"
    return record.error(f"looks like the {found.name} format, but is damaged ({shorten(cause, 100)})")
