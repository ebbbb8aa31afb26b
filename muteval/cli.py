"""The `muteval` command."""

import io
import sys

import typer

from muteval.commands import (
    accept,
    cases,
    doctor,
    evaluate,
    fix,
    init,
    mcp,
    merge,
    probe,
    record,
    results,
    run,
    schema,
    show,
)
from muteval.commands.reporting import complain
from tracelint import InputError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(init.init)
app.command()(record.record)
app.command()(doctor.doctor)
app.command("eval")(evaluate.evaluate)
app.command()(run.run)
app.command()(results.results)
app.command()(show.show)
app.command()(probe.probe)
app.command()(merge.merge)
app.command()(fix.fix)
app.command()(accept.accept)
app.command(context_settings=mcp.SETTINGS)(mcp.mcp)
app.command()(schema.schema)
app.add_typer(cases.app, name="cases")


@app.callback()
def _commands() -> None:
    """Inject faults into agent runs, and measure which rules and evals notice."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app()
    except InputError as error:
        complain(error)
        sys.exit(2)
