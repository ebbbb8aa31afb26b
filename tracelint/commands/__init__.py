"""The commands of `tracelint`, one to a file, and what they share."""

import io
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, Literal, TypeVar

import typer

from tracelint.api import lint_each
from tracelint.contracts import load_contracts
from tracelint.engine import Linter
from tracelint.errors import InputError, unknown
from tracelint.readers import FORMATS, read_traces, to_native
from tracelint.reports import OUTPUT_FORMATS, reporter_for, write_report
from tracelint.reports.text import ErrorLog
from tracelint.safe_text import escape_json

T = TypeVar("T")
FINDINGS, BAD_INPUT, CLOSED_PIPE = 1, 2, 141

Paths = Annotated[
    list[str],
    typer.Argument(
        metavar="PATH...", help="Trace files: JSON or JSONL, gzipped or not. - is standard input."
    ),
]
TraceFormat = Annotated[
    str | None,
    typer.Option("--format", metavar="NAME", help=f"Read only this format: {', '.join(FORMATS)}."),
]


def logged(items: Iterable[T], errors: ErrorLog) -> Iterator[T]:
    for item in items:
        if isinstance(item, InputError):
            sys.stdout.flush()  # keeps the order where both streams go to one log
            errors.add(item)
        yield item


@contextmanager
def command() -> Iterator[ErrorLog]:
    """Turns bad input, raised or logged, into exit 2, and ends quietly when the reader has gone."""
    errors = ErrorLog(sys.stderr)
    try:
        try:
            yield errors
        except InputError as error:
            errors.add(error)
        sys.stdout.flush()
    except OSError as error:  # of the output: readers turn their own into InputError
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again on exit
        if isinstance(error, BrokenPipeError):
            raise typer.Exit(CLOSED_PIPE) from None
        errors.add(InputError(f"the output cannot be written: {error.strerror}"))
    if errors.count:
        raise typer.Exit(BAD_INPUT)
