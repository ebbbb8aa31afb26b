"""`muteval probe`: an audit of the evals themselves."""

from pathlib import Path
from typing import Annotated

import typer

from muteval.commands import reporting
from tracelint import InputError


def probe(
    config: reporting.Config = None,
    repeats: Annotated[
        int | None,
        typer.Option(min=2, help="Ask each judge's model this often about each answer, for its flip rate."),
    ] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a CSV worksheet of answers to label.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Compare the judges with this labelled worksheet.")
    ] = None,
    sample: Annotated[int, typer.Option(min=1, help="The most answers a judge to repeat or export.")] = 50,
    max_drop: reporting.MaxDrop = 2,
    ask_judges: reporting.AskJudges = False,
    max_calls: Annotated[int | None, typer.Option(min=0, help="Make at most this many model calls.")] = None,
    json_path: reporting.JsonPath = None,
) -> None:
    """Audit the evals: the judges' reliability, evals that add nothing, and the number of cases.

    Only --repeats and --ask-judges call a model. Exit 2: part of the audit could not be made.

    Example: muteval probe --repeats 5 --labels labels.csv
    """
    from muteval.gate.outcome import check_limits
    from muteval.probe.findings import Request, examine
    from muteval.reports import probe as report
    from muteval.suite import load_suite

    check_limits(max_drop)
    suite = load_suite(config)
    reporting.check_json_path(json_path, [*reporting.inputs_of(suite), labels])
    if json_path and export and json_path.resolve() == export.resolve():
        raise InputError("is named twice, and --json would overwrite it", str(export))
    findings = examine(suite, Request(max_drop, repeats or 0, sample, export, labels, ask_judges, max_calls))
    if json_path:
        reporting.write_json(json_path, report.as_json(findings))
    if str(json_path) != "-":
        typer.echo(report.as_text(findings))
    raise typer.Exit(0 if findings.complete else 2)
