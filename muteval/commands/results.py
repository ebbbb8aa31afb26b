"""`muteval results`: the report of the last campaign, as far as it came."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from muteval.commands import reporting
from tracelint import InputError


def results(
    config: reporting.Config = None,
    state: Annotated[
        Literal["all", "killed", "survived", "reacted", "inert", "error"] | None,
        typer.Option(help="Print a table of the mutants in this state, in place of the report."),
    ] = None,
    ids: Annotated[bool, typer.Option("--ids", help="With --state, print only the ids, one a line.")] = False,
    json_path: reporting.JsonPath = None,
    fail_under: reporting.FailUnder = None,
    fail_on_severity: reporting.FailOnSeverity = None,
    baseline: reporting.Baseline = None,
    no_baseline: reporting.NoBaseline = False,
    update_baseline: reporting.UpdateBaseline = False,
    max_drop: reporting.MaxDrop = 2,
    junit: reporting.Junit = None,
    markdown: reporting.Markdown = None,
    badge: reporting.Badge = None,
) -> None:
    """Report the last campaign again, without running anything. It exits as `muteval run` does."""
    from muteval.acceptance import load_accepted
    from muteval.reports import terminal
    from muteval.scoring import score
    from muteval.store import Store

    gating = reporting.Gating(baseline, no_baseline, update_baseline, max_drop, junit, markdown, badge)
    gating.check(json_path, [config])
    if ids and state is None:
        raise InputError("--ids needs --state, such as --state survived")
    stored = Store(config.parent if config else Path()).load()
    if stored is None:
        raise InputError("no results are stored here; `muteval run` makes them")
    stored.accepted = load_accepted(config.parent if config else Path())
    report = score(stored)
    if state is None:
        reporting.finish(
            report, json_path, fail_under, fail_on_severity, gating, config.parent if config else Path()
        )
    if (
        json_path
        or fail_under is not None
        or any((fail_on_severity, baseline, update_baseline, junit, markdown, badge))
    ):
        raise InputError("--state only lists mutants, so it cannot go with --json or a gate")
    listed = [one for one in stored.mutants if state in ("all", one.verdict.state)]
    if ids:
        typer.echo("".join(f"{one.id}\n" for one in listed), nl=False)
    else:
        terminal.show_list(listed)
    if report.status in ("outdated", "unfinished"):
        raise InputError(report.reason)
