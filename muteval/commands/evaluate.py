"""`muteval eval`: the evals with no mutation, held to a baseline."""

import signal
from typing import Annotated

import typer

from muteval.commands import reporting


def evaluate(
    config: reporting.Config = None,
    layers: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="trajectory, golden, judge, or 1,2,3. Default: all."),
    ] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Only cases with this tag. Repeatable.")] = None,
    case: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only this case. Repeatable.")] = None,
    live: Annotated[
        bool, typer.Option("--live", help="Ask the model afresh, and the judges. Tools are still replayed.")
    ] = False,
    ask_judges: Annotated[
        bool, typer.Option("--ask-judges", help="Replay the agent, and ask for verdicts that are not stored.")
    ] = False,
    baseline: reporting.Baseline = None,
    no_baseline: reporting.NoBaseline = False,
    update_baseline: reporting.UpdateBaseline = False,
    max_drop: reporting.MaxDrop = 2,
    fail_under: reporting.FailUnder = None,
    json_path: reporting.JsonPath = None,
    junit: reporting.Junit = None,
    markdown: reporting.Markdown = None,
    badge: reporting.Badge = None,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, help="Agents to run at once. Default: one a core, up to 8."),
    ] = None,
    max_calls: Annotated[int | None, typer.Option(min=0, help="Make at most this many model calls.")] = None,
) -> None:
    """Run the evals on the recorded cases, and compare the pass rate with the baseline.

    Exit 1: it dropped too far, or layer 1 failed. Exit 2: a case ended in an error, or bad input.

    Example: muteval eval --layers 1,2 --markdown summary.md
    """
    from muteval import gate
    from muteval.reports import gates, terminal
    from muteval.suite import load_suite

    suite = load_suite(config)
    gating = reporting.Gating(baseline, no_baseline, update_baseline, max_drop, junit, markdown, badge)
    gating.check(json_path, reporting.inputs_of(suite))
    if live and (
        bare := sum(not suite.recording_of(c).is_file() for c in suite.select(case or (), tag or ()))
    ):
        typer.echo(
            f"warning: cases with no recording: {bare}. A tool call that may have a side effect ends such "
            "a case, but what the agent's own code does outside @muteval.tool happens for real.",
            err=True,
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the agents are stopped too
    with terminal.progress_bar() as progress:
        outcome = gate.evaluate(
            suite,
            layers=layers or None,
            cases=case,
            tags=tag,
            live=live,
            ask_judges=ask_judges,
            baseline=gating.choice,
            update_baseline=update_baseline,
            max_drop=max_drop,
            fail_under=fail_under,
            jobs=jobs,
            max_calls=max_calls,
            progress=progress,
        )
    if json_path:
        reporting.write_json(json_path, gates.evaluation_json(outcome).encode())
    typer.echo(gates.text(outcome), err=str(json_path) == "-")
    gating.finish(outcome)
