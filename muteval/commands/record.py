"""`muteval record`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from tracelint.kit import printable


def record(
    config: Annotated[
        Path | None, typer.Option("-c", "--config", help="The suite. Default: muteval.yaml.")
    ] = None,
    cases: Annotated[
        list[str] | None, typer.Option("--case", metavar="ID", help="Only this case. Repeatable.")
    ] = None,
    max_calls: Annotated[int | None, typer.Option(min=0, help="Make at most this many model calls.")] = None,
) -> None:
    """Run the agent on each case, with its real model and real tools, and save the recordings.

    Exit 2: a case could not be recorded. The others are saved.

    Example: muteval record --case a100
    """
    from muteval.diagnosis import recording_concerns
    from muteval.recorder import record_cases
    from muteval.suite import load_suite

    suite = load_suite(config)
    recordings, failed = [], 0
    for case, outcome in record_cases(suite, suite.select(cases), max_calls):
        if isinstance(outcome, str):
            failed += 1
            for line in f"error: case {case['id']} was not recorded: {outcome}".split("\n"):
                typer.echo(printable(line), err=True)
        else:
            recordings.append(outcome)
            kinds = [event["type"] for event in outcome.events]
            counts = f"model calls: {kinds.count('model')}, tool calls: {kinds.count('tool')}"
            typer.echo(printable(f"recorded {os.path.relpath(suite.recording_of(case))} ({counts})"))
    for concern in recording_concerns(suite, recordings):
        if concern.state != "ok":
            typer.echo(printable(f"warning: {concern.text}"), err=True)
    raise typer.Exit(2 if failed else 0)
