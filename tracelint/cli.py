"""The `tracelint` command."""

import gc
import io
import sys
from typing import Annotated

import typer

from tracelint.commands import capture, check, convert, doctor, explain, init, rules, schema, test

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(check.check)
app.command()(convert.convert)
app.command(context_settings=capture.SETTINGS)(capture.capture)
app.command()(explain.explain)
app.command()(rules.rules)
app.command()(test.test)
app.command()(init.init)
app.command()(doctor.doctor)
app.command()(schema.schema)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"tracelint {version('tracelint-muteval')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find where an agent mishandled its tools, from its traces and with no model."""


def main() -> None:
    gc.freeze()
    gc.set_threshold(50_000)  # runs hold few cycles, and the default spends a tenth of the time looking
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    app(prog_name="tracelint")
