"""The `tracelint` command."""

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

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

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


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"tracelint {version('tracelint-muteval')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find where an agent mishandled its tools, from its traces and with no model."""


@app.command(epilog="Example: tracelint check runs.jsonl --contracts contracts.yaml")
def check(
    paths: Paths,
    contracts: Annotated[
        list[str] | None,
        typer.Option("--contracts", "--tools", metavar="FILE", help="Tool contracts, in YAML or JSON."),
    ] = None,
    trace_format: TraceFormat = None,
    output_format: Annotated[
        str, typer.Option(metavar="NAME", help=f"The report: {', '.join(OUTPUT_FORMATS)}.")
    ] = "text",
    fail_on: Annotated[
        Literal["error", "warning", "note", "never"], typer.Option(help="The least severity that exits 1.")
    ] = "error",
    notes: Annotated[bool, typer.Option("--notes", help="Show notes in the text report.")] = False,
    jobs: Annotated[
        int, typer.Option(min=1, metavar="N", help="The most processes to use. Linting uses one.")
    ] = 1,
) -> None:
    """Lint traces. Exits 1 on findings, and 2 if any input could not be read."""
    with _command() as errors:
        if output_format not in OUTPUT_FORMATS:
            raise InputError(unknown("output format", output_format, OUTPUT_FORMATS))
        if contracts and len(contracts) > 1:
            raise InputError("--contracts is given more than once; put the tools in one file")
        linter = Linter(load_contracts(contracts[0] if contracts else None))
        results = _logged(lint_each(read_traces(paths, trace_format), linter), errors)
        totals = write_report(results, reporter_for(output_format, sys.stdout, notes or fail_on == "note"))
    if fail_on != "never" and totals.reaches(fail_on):
        raise typer.Exit(FINDINGS)


@app.command(epilog="Example: tracelint convert chat.json > runs.jsonl")
def convert(paths: Paths, trace_format: TraceFormat = None) -> None:
    """Print traces as native JSONL, one run a line."""
    with _command() as errors:
        for item in _logged(read_traces(paths, trace_format), errors):
            if not isinstance(item, InputError):
                print(escape_json(json.dumps(to_native(item), ensure_ascii=False)))


def _logged(items: Iterable[T], errors: ErrorLog) -> Iterator[T]:
    for item in items:
        if isinstance(item, InputError):
            sys.stdout.flush()  # keeps the order where both streams go to one log
            errors.add(item)
        yield item


@contextmanager
def _command() -> Iterator[ErrorLog]:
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


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    app(prog_name="tracelint")
