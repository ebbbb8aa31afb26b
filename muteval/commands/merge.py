"""`muteval merge`: one report from the shards of a campaign."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from muteval.commands import reporting
from tracelint import InputError


def merge(
    reports: Annotated[list[Path], typer.Argument(help="What each `muteval run --shard K/N --json` wrote.")],
    config: reporting.Config = None,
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
    """Score a campaign from all of its shards. It exits as `muteval run` does."""
    from muteval import shards
    from muteval.acceptance import load_accepted
    from muteval.reports.as_json import read_shard
    from muteval.scoring import score
    from muteval.store import Store

    gating = reporting.Gating(baseline, no_baseline, update_baseline, max_drop, junit, markdown, badge)
    gating.check(json_path, reports)
    results = shards.merge([(str(path), read_shard(path)) for path in reports])
    results.accepted = load_accepted(Path()) or results.accepted
    with suppress(InputError):  # a folder that cannot be written only loses `results` and `show`
        Store(Path()).save(results, {})
    reporting.finish(
        score(results), json_path, fail_under, fail_on_severity, gating, config.parent if config else Path()
    )
