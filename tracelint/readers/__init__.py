"""Turns files and data into traces. Only this package knows a source format."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from tracelint.errors import InputError, unknown
from tracelint.readers.base import Format
from tracelint.readers.exchanges import read_exchanges
from tracelint.readers.messages import MESSAGE_FORMATS
from tracelint.readers.native import NATIVE, to_native
from tracelint.readers.recording import RECORDING
from tracelint.readers.records import TOO_DEEP, Record, read_records
from tracelint.safe_text import shorten
from tracelint.trace import Trace

__all__ = ["FORMATS", "Paths", "read_data", "read_exchanges", "read_traces", "to_native"]

FORMATS = {known.name: known for known in (RECORDING, NATIVE, *MESSAGE_FORMATS)}
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
_RUN_LISTS = ("simulations", "runs")
_MAX_WRAPPERS = 3


def read_traces(paths: Paths, format: str | None = None) -> Iterator[Trace | InputError]:
    """Streams the runs of each file. What cannot be read is yielded as an error, and reading goes on."""
    formats = _formats(format)
    names = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    return (item for name in names for item in _read_source(read_records(name), formats, name))


def read_data(value: Any, format: str | None = None) -> list[Trace]:
    """Reads what a file would hold: a list of messages, a run, or a list of runs. Raises `InputError`."""
    traces = []
    for item in _read_source([Record(value)], _formats(format), None):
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


def _read_source(
    records: Iterable[Record | InputError], formats: list[Format], path: str | None
) -> Iterator[Trace | InputError]:
    count = 0
    for count, item in enumerate(_read_records(records, formats), 1):
        if isinstance(item, Trace) and not item.run_id:
            item.run_id = str(count)
        yield item
    if not count:
        yield InputError("is empty: there is no run to check", path)


def _read_records(
    records: Iterable[Record | InputError], formats: list[Format], depth: int = 0
) -> Iterator[Trace | InputError]:
    gathered: dict[Format, list[Record]] = {}
    for record in records:
        if isinstance(record, InputError):
            yield record
        elif found := next((known for known in formats if known.recognises(record.value)), None):
            if found.gathers(record.value):
                gathered.setdefault(found, []).append(record)
            else:
                yield from _read_runs(found, [record])
        elif depth < _MAX_WRAPPERS and (runs := _listed_runs(record.value)):
            yield from _read_records(map(record.within, runs), formats, depth + 1)
        else:
            yield record.error(_why_unrecognised(record.value, formats))
    for found, parts in gathered.items():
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
