"""The commands of `tracelint`, one to a file, and what they share."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, TypeVar

import typer

from tracelint.errors import InputError
from tracelint.readers import FORMATS
from tracelint.reports.text import ErrorLog

T = TypeVar("T")
FINDINGS, BAD_INPUT, CLOSED_PIPE = 1, 2, 141

Paths = Annotated[
    list[str],
    typer.Argument(metavar="PATH...", help="Trace files or folders, gzipped or not. - is standard input."),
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
