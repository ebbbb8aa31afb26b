"""`tracelint rules`."""

from pathlib import Path
from typing import Annotated

import typer

from tracelint.commands import command

RulePaths = Annotated[
    list[str] | None, typer.Option("--rules", metavar="PATH", help="Your own rules: a file or a folder.")
]
Config = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="The settings. Default: the nearest.")
]


def rules(rule_paths: RulePaths = None, config: Config = None) -> None:
    """List every rule: built in, plugged in, and your own."""
    from tracelint.reports.rule_pages import show_rules
    from tracelint.settings import load_settings

    with command():
        settings = load_settings(config)
        selected = {rule.id for rule in settings.linter({"tools": {}}, rule_paths or ()).rules}
        show_rules(settings.all_rules(rule_paths or ()).values(), settings.severities, selected)
