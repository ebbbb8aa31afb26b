"""`tracelint test`."""

from typing import Annotated

import typer

from tracelint.commands import FINDINGS, command
from tracelint.commands.rules import Config, RulePaths
from tracelint.errors import InputError


def test(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH...]", help="Rule files or folders. Default: every rule."),
    ] = None,
    rule_paths: RulePaths = None,
    config: Config = None,
) -> None:
    """Run the valid and invalid examples of rules. Exits 1 if one comes out wrong.

    Example: tracelint test policies/
    """
    from tracelint.examples import examples_of
    from tracelint.reports.rule_pages import ExampleLog
    from tracelint.rules import load_rules, rules_at
    from tracelint.settings import load_settings

    log = ExampleLog()
    with command() as errors:
        if paths:
            paths = [*paths, *(rule_paths or ())]
            load_rules(paths)  # refuses an id that is taken
            rules = {rule.id: rule for rule in rules_at(paths)}
        else:
            rules = dict(load_settings(config).all_rules(rule_paths or ()))
        for rule in rules.values():
            try:
                results = [(one.name, one.valid, one.written, one.mistake(rule)) for one in examples_of(rule)]
            except InputError as error:
                errors.add(error)
            else:
                log.add(rule, results)
        log.close()
    if log.wrong:
        raise typer.Exit(FINDINGS)
