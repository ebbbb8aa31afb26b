"""`tracelint check`."""

import sys
from typing import Annotated, Literal

import typer

from tracelint.api import lint_each
from tracelint.commands import FINDINGS, Paths, TraceFormat, command, logged
from tracelint.contracts import load_contracts
from tracelint.engine import Linter
from tracelint.errors import InputError, unknown
from tracelint.readers import read_traces
from tracelint.reports import OUTPUT_FORMATS, reporter_for, write_report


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
    """Lint traces. Exits 1 on findings, and 2 if any input could not be read.

    Example: tracelint check runs.jsonl --contracts contracts.yaml
    """
    with command() as errors:
        if output_format not in OUTPUT_FORMATS:
            raise InputError(unknown("output format", output_format, OUTPUT_FORMATS))
        if contracts and len(contracts) > 1:
            raise InputError("--contracts is given more than once; put the tools in one file")
        linter = Linter(load_contracts(contracts[0] if contracts else None))
        results = logged(lint_each(read_traces(paths, trace_format), linter), errors)
        totals = write_report(results, reporter_for(output_format, sys.stdout, notes or fail_on == "note"))
    if fail_on != "never" and totals.reaches(fail_on):
        raise typer.Exit(FINDINGS)
