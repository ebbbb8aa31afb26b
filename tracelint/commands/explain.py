"""`tracelint explain`."""

from typing import Annotated

import typer

from tracelint.commands import command
from tracelint.commands.rules import Config, RulePaths
from tracelint.errors import InputError, unknown


def explain(
    rule: Annotated[str, typer.Argument(metavar="RULE", help="A rule's id, as `tracelint rules` lists it.")],
    rule_paths: RulePaths = None,
    config: Config = None,
) -> None:
    """Say what a rule finds, why it matters, and what to do instead.

    Example: tracelint explain false-success
    """
    from tracelint.examples import examples_of
    from tracelint.reports.rule_pages import show_rule
    from tracelint.settings import load_settings

    with command():
        settings = load_settings(config)
        rules = settings.all_rules(rule_paths or ())
        if rule not in rules:
            raise InputError(unknown("rule", rule, rules))
        shown: dict[bool, tuple[str, object]] = {}
        for example in examples_of(rules[rule]):
            written = example.written
            run = written["steps"].value or written["trace"].value or written.value
            shown.setdefault(example.valid, (example.name, run))
        show_rule(rules[rule], settings.severities.get(rule), shown.get(False), shown.get(True))
