"""`muteval run`: a campaign on trace files, or on the agent of a suite."""

import signal
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from muteval.commands import reporting
from tracelint import InputError
from tracelint.kit import load_settings

if TYPE_CHECKING:
    from muteval.agent_campaign import AgentCampaign
    from muteval.campaign import TraceCampaign

_REAL_TOOLS_RUN = (
    "warning: --inject-in-requests changes only what the model is told. "
    "The agent's real tools run, with their side effects, in every baseline and every mutant."
)


def run(
    traces: Annotated[
        list[str] | None, typer.Argument(help="Trace files, or - for standard input. Default: run the suite.")
    ] = None,
    config: reporting.Config = None,
    contracts: Annotated[
        Path | None, typer.Option("--contracts", "--tools", help="Tool contracts, in YAML or JSON.")
    ] = None,
    rules: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Your own tracelint rules: a file or a folder.")
    ] = None,
    evals: Annotated[
        list[str] | None,
        typer.Option(
            "--eval",
            metavar="EVAL",
            help="tracelint, tracelint=warning, contains=TEXT or module:function. "
            "Repeat it for several. Default: the suite's, or tracelint.",
        ),
    ] = None,
    operators: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="The operators to use. Default: all.")
    ] = None,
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
    sample: Annotated[int | None, typer.Option(min=1, help="Judge only this many mutants.")] = None,
    seed: Annotated[int, typer.Option(help="Decides which mutants --sample draws.")] = 0,
    shard: Annotated[
        str | None, typer.Option(metavar="K/N", help="Judge one of N parts, for `muteval merge`.")
    ] = None,
    mutant: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Run only this mutant, afresh.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the mutants and the expected model calls; run nothing.")
    ] = False,
    format: Annotated[str | None, typer.Option(help="The traces' format. Default: detected.")] = None,
    case: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Use only this case of the suite.")
    ] = None,
    live: Annotated[
        bool,
        typer.Option("--live", help="Let the model answer afresh, and mutate prompt, context and model."),
    ] = False,
    ask_judges: reporting.AskJudges = False,
    inject_in_requests: Annotated[
        bool,
        typer.Option("--inject-in-requests", help="Put faults into the model requests. The real tools run."),
    ] = False,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, help="Agents to run at once. Default: one a core, up to 8."),
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The limit for each run. Default: the suite's.")
    ] = None,
    max_calls: Annotated[int | None, typer.Option(min=0, help="Make at most this many model calls.")] = None,
    repeats: Annotated[
        int,
        typer.Option(
            min=1,
            help="With --live, play each system mutant N times, and take the majority. Tool faults run once.",
        ),
    ] = 1,
) -> None:
    """Mutate recorded runs, and score the rules and evals that judge them.

    Exit 0: scored. Exit 1: a gate failed. Exit 2: no score, or input that could not be read.

    Example: muteval run traces.jsonl --contracts contracts.yaml --fail-under 90
    """
    from muteval import stamps
    from muteval.plan import Selection
    from muteval.reports import as_json, terminal
    from muteval.shards import parse_shard
    from muteval.store import Store

    rules = rules or []
    gating = reporting.Gating(baseline, no_baseline, update_baseline, max_drop, junit, markdown, badge)
    if update_baseline and (case or shard or mutant or dry_run):
        raise InputError(
            "--update-baseline needs a whole campaign: no --case, --shard, --mutant or --dry-run"
        )
    selection = Selection(sample, seed, None if shard is None else parse_shard(shard), mutant or ())
    campaign: AgentCampaign | TraceCampaign
    if traces:
        from muteval import campaign as on_traces

        for_suites = {
            "--config": config,
            "--case": case,
            "--live": live,
            "--ask-judges": ask_judges,
            "--repeats": repeats > 1,
            "--inject-in-requests": inject_in_requests,
        }
        if flag := next((flag for flag, given in for_suites.items() if given), None):
            raise InputError(f"{flag} is for the agent of a suite, so it cannot go with trace files")
        gating.check(json_path, [*traces, contracts, *rules])
        sys.path.append(str(Path.cwd()))  # where users keep their evals
        project = load_settings()
        own = [rule.path for rule in project.all_rules(rules).values() if rule.written]
        read = (*project.files(traces, [contracts]), contracts or project.contracts, project.path, *own)
        inputs = stamps.stamp(
            Path(one).absolute() for one in read if isinstance(one, str | Path) and Path(one).is_file()
        )
        campaign = on_traces.TraceCampaign(
            traces, contracts, evals or ["tracelint"], operators, selection, format, rules
        )
    else:
        from muteval import agent_campaign
        from muteval.suite import load_suite
        from tracelint import load_contracts

        suite = load_suite(config)
        if contracts:
            suite = replace(suite, contracts=load_contracts(contracts), contracts_path=contracts)
        suite = replace(suite, rules=(*suite.rules, *rules))
        gating.check(json_path, reporting.inputs_of(suite))
        if inject_in_requests:
            typer.echo(_REAL_TOOLS_RUN, err=True)
        settings = agent_campaign.Settings(
            live, inject_in_requests, jobs, timeout, max_calls, json_path, repeats, ask_judges
        )
        campaign = agent_campaign.AgentCampaign(suite, evals, operators, case, selection, settings)
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the agents are stopped too

    campaign.results.given = {
        "on_traces": bool(traces),
        "contracts": contracts and str(contracts),
        "rules": [str(path) for path in rules],
        "evals": evals,
        "operators": operators,
        "cases": case,
        "sample": sample,
        "seed": seed,
    }
    if dry_run:
        mutants = campaign.forecast()
        if json_path:
            reporting.write_json(json_path, as_json.render_forecast(mutants))
        if str(json_path) != "-":
            terminal.show_forecast(mutants, campaign.results)
        for unreadable in campaign.results.unreadable:
            reporting.complain(InputError(unreadable.message, unreadable.path, unreadable.line))
        raise typer.Exit(2 if campaign.results.unreadable else 0)
    try:
        with terminal.progress_bar() as progress:
            report = campaign.run(progress)
    except KeyboardInterrupt:
        done = f" {len(campaign.results.mutants)} mutants are stored, and the same command resumes."
        typer.echo(f"Interrupted.{'' if traces else done}", err=True)
        raise typer.Exit(130) from None
    if traces:
        if all(Path(one).is_file() or Path(one).is_dir() for one in traces) and "".join(traces).isprintable():
            report.results.traces = {
                "traces": traces,
                "contracts": contracts and str(contracts),
                "format": format,
                "rules": [str(path) for path in rules],
            }
        with suppress(InputError):  # a folder that cannot be written only loses `results` and `show`
            Store(Path()).save(report.results, inputs)
    reporting.finish(
        report, json_path, fail_under, fail_on_severity, gating, config.parent if config else Path()
    )
