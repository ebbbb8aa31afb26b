"""`tracelint rules`."""

import click

from tracelint.commands import CONFIG, RULE_PATHS, command


@click.command()
@RULE_PATHS
@CONFIG
def rules(rule_paths: list[str] | None, config: str | None) -> None:
    """List every rule: built in, plugged in, and your own.

    Example: tracelint rules --rules policies/
    """
    from tracelint.reports.rule_pages import show_rules
    from tracelint.settings import load_settings

    with command():
        settings = load_settings(config)
        selected = {rule.id for rule in settings.linter({"tools": {}}, rule_paths or ()).rules}
        show_rules(settings.all_rules(rule_paths or ()).values(), settings.severities, selected)
