"""`muteval doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from tracelint.kit import printable


def doctor(
    config: Annotated[
        Path | None, typer.Option("-c", "--config", help="The suite. Default: muteval.yaml.")
    ] = None,
) -> None:
    """Say which part of the wiring is broken. It calls no model, and runs no wrapped tool.

    Exit 1: something is broken.

    Example: muteval doctor -c evals/muteval.yaml
    """
    from muteval.diagnosis import diagnose

    broken = False
    for part in diagnose(config):
        broken |= part.state == "broken"
        first, *rest = part.text.split("\n")
        typer.echo(f"{part.state:8}{part.name:12}{printable(first)}")
        for line in rest:
            typer.echo(f"{'':20}{printable(line)}")
    raise typer.Exit(int(broken))
