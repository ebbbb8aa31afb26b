"""`tracelint init`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from tracelint.commands import TraceFormat, command, logged
from tracelint.errors import InputError
from tracelint.safe_text import printable, shorten


def init(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="Traces, or tool lists of OpenAI, Anthropic or MCP."),
    ],
    output: Annotated[
        str,
        typer.Option("--output", "-o", metavar="FILE", help="The YAML or JSON file to write or add to."),
    ] = "-",
    trace_format: TraceFormat = None,
) -> None:
    """Draft a contract. Run again, it adds new tools and keeps your edits.

    Example: tracelint init runs.jsonl -o contracts.yaml
    """
    from tracelint.drafting.guesses import draft
    from tracelint.drafting.sources import read_sources
    from tracelint.drafting.survey import Survey
    from tracelint.drafting.writing import render, save

    with command() as errors:
        survey = Survey()
        for source in logged(read_sources(paths, trace_format), errors):
            if not isinstance(source, InputError):
                survey.add(source)
        tools = draft(survey)
        for name in sorted(survey.tools.keys() - tools.keys()):
            cause = "its name is empty, or holds a secret or an unprintable character"
            errors.add(InputError(f'the tool "{printable(name)}" is left out: {cause}'))
        if not tools:
            if not errors.count:
                raise InputError("there is nothing to draft: the input has no tool calls and no tools")
        elif output == "-":
            sys.stdout.write(render(tools))
        elif added := save(tools, Path(output)):
            names = f"{len(added)} tool{'s' * (len(added) > 1)} ({shorten(', '.join(added))})"
            print(printable(f"{output}: added {names}. Review the guesses, then run tracelint doctor."))
        else:
            print(printable(f"{output}: unchanged, no new tools."))
