"""Turns files and data into traces. Only this package knows a source format."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from tracelint.errors import InputError, unknown
from tracelint.files import looking_at
from tracelint.readers.base import Format
from tracelint.readers.cassettes import CASSETTE, EXCHANGES
from tracelint.readers.exchanges import read_exchanges
from tracelint.readers.messages import MESSAGE_FORMATS
from tracelint.readers.native import NATIVE, to_native
from tracelint.readers.recording import RECORDING
from tracelint.readers.records import TOO_DEEP, Record, read_records
from tracelint.safe_text import shorten
from tracelint.trace import Trace

__all__ = [
    "FORMATS",
    "Paths",
    "read_data",
    "read_exchanges",
    "read_files",
    "read_traces",
    "to_native",
    "trace_files",
]

FORMATS = {known.name: known for known in (RECORDING, NATIVE, CASSETTE, EXCHANGES, *MESSAGE_FORMATS)}
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
_Gathered = dict[Format, list[Record]]
_RUN_LISTS = ("simulations", "runs")
_MAX_WRAPPERS = 3
_SUFFIXES = (".json", ".jsonl", ".ndjson")


def read_traces(paths: Paths, format: str | None = None) -> Iterator[Trace | InputError]:
    """Streams the runs of each file. What cannot be read is yielded as an error, and reading goes on."""
    return read_files(trace_files(paths), format)


def read_files(files: Iterable[str | InputError], format: str | None) -> Iterator[Trace | InputError]:
    return _read_files(files, _formats(format))


def _read_files(files: Iterable[str | InputError], formats: list[Format]) -> Iterator[Trace | InputError]:
    held: _Gathered = {}
    for file in files:
        try:
            if isinstance(file, InputError):
                raise file
            with looking_at(file) as head:
                if opener := next((known for known in formats if known.opens(head)), None):
                    yield from _read_source(opener.records(file), [opener, *formats], file, held)
                else:
                    yield from _read_source(read_records(file), formats, file, held)
        except InputError as error:
            yield error
    for found, parts in held.items():
        yield from _numbered(_read_runs(found, parts))


def trace_files(paths: Paths, skip: Callable[[str], bool] = lambda path: False) -> list[str | InputError]:
    """Puts each folder's trace files in its place, sorted, and none that is already listed."""
    names = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    folders = {name for name in names if name != "-" and os.path.isdir(name)}  # noqa: PTH112
    if not folders:
        return [*names]
    seen = {os.path.realpath(name) for name in names if name not in folders}
    files: list[str | InputError] = []
    for name in names:
        if name not in folders:
            files.append(name)
            continue
        found = list(_walk(Path(name), skip, set()))
        if not found:
            files.append(InputError(f"holds no trace file to check ({', '.join(_SUFFIXES)})", name))
        for file in found:
            if isinstance(file, InputError):
                files.append(file)
            elif (real := os.path.realpath(file)) not in seen:
                seen.add(real)
                files.append(file)
    return files


def _walk(folder: Path, skip: Callable[[str], bool], visited: set[Path]) -> Iterator[str | InputError]:
    try:
        visited.add(folder.resolve())  # links may form a circle
        for path in sorted(folder.iterdir(), key=lambda path: path.name):
            if path.name.startswith(".") or skip(str(path)):
                continue
            if path.is_dir():
                if path.resolve() not in visited:
                    yield from _walk(path, skip, visited)
            elif path.name.lower().removesuffix(".gz").endswith(_SUFFIXES):
                yield str(path)
    except OSError as error:
        yield InputError(f"cannot be read: {error.strerror}", str(folder))


def read_data(value: Any, format: str | None = None) -> list[Trace]:
    """Reads what a file would hold: a list of messages, a run, or a list of runs. Raises `InputError`."""
    traces = []
    for item in _read_source([Record(value)], _formats(format), None, None):
        if isinstance(item, InputError):
            raise item
        traces.append(item)
    return traces


def _formats(name: str | None) -> list[Format]:
    if name is None or name == "auto":
        return list(FORMATS.values())
    if name not in FORMATS:
        raise InputError(unknown("format", name, FORMATS))
    return [FORMATS[name]]


def _numbered(items: Iterable[Trace | InputError]) -> Iterator[Trace | InputError]:
    for count, item in enumerate(items, 1):
        if isinstance(item, Trace) and not item.run_id:
            item.run_id = str(count)
        yield item


def _read_source(
    records: Iterable[Record | InputError], formats: list[Format], path: str | None, held: _Gathered | None
) -> Iterator[Trace | InputError]:
    before = sum(map(len, (held or {}).values()))
    item = None
    for item in _numbered(_read_records(records, formats, held)):
        yield item
    if item is None and before == sum(map(len, (held or {}).values())):
        yield InputError("is empty: there is no run to check", path)


def _read_records(
    records: Iterable[Record | InputError], formats: list[Format], held: _Gathered | None, depth: int = 0
) -> Iterator[Trace | InputError]:
    gathered: _Gathered = {}
    asides: list[Record] = []
    for record in records:
        if isinstance(record, InputError):
            yield record
        elif found := next((known for known in formats if known.recognises(record.value)), None):
            if found.gathers(record.value):
                gathered.setdefault(found, []).append(record)
            else:
                yield from _read_runs(found, [record])
        elif depth < _MAX_WRAPPERS and (runs := _listed_runs(record.value)):
            yield from _read_records(map(record.within, runs), formats, held, depth + 1)
        elif any(known.beside(record.value) for known in formats):
            asides.append(record)
        else:
            yield record.error(_why_unrecognised(record.value, formats))
    for record in asides:
        if not any(found.beside(record.value) for found in gathered):
            yield record.error(_why_unrecognised(record.value, formats))
    for found, parts in gathered.items():
        if found.across_files and held is not None:
            held.setdefault(found, []).extend(parts)
        else:
            yield from _read_runs(found, parts)


def _read_runs(found: Format, records: list[Record]) -> Iterator[Trace | InputError]:
    try:
        yield from found.read(records)
    except InputError as error:
        yield error
    except RecursionError:
        yield records[0].error(TOO_DEEP)


def _listed_runs(value: Any) -> list[Any] | None:
    for listed in map(value.get, _RUN_LISTS) if isinstance(value, dict) else [value]:
        if isinstance(listed, list) and any(_format_of(item) for item in listed):
            return listed
    return None


def _format_of(value: Any) -> Format | None:
    return next((known for known in FORMATS.values() if known.recognises(value)), None)


def _why_unrecognised(value: Any, formats: list[Format]) -> str:
    if other := _format_of(value):
        return f"is in the {other.name} format, not {formats[0].name}; leave the format out to detect it"
    if not value or (isinstance(value, dict) and [] in (value.get("messages"), value.get("steps"))):
        return "this run is empty: it has no messages and no tool calls"
    sample = value[0] if isinstance(value, list) else value
    seen = f" (its keys are {shorten(', '.join(map(str, sample)), 70)})" if isinstance(sample, dict) else ""
    return f"is not a trace in a format that tracelint reads{seen}; expected one of: {', '.join(FORMATS)}"
