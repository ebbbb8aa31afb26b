"""The `muteval` command."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from muteval.commands import mcp
from tracelint import InputError
from tracelint.kit import printable

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command(context_settings=mcp.SETTINGS)(mcp.mcp)


@app.callback()
def _commands() -> None:
    """Inject faults into agent runs, and measure which rules and evals notice."""


def _share(text: str) -> float:
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = -1
    if not 0 <= number <= 100:
        raise typer.BadParameter("expected a score such as 90, 90% or 0.9")
    return number / 100 if number > 1 or text.endswith("%") else number


@app.command()
def run(
    traces: Annotated[list[str], typer.Argument(help="Trace files, or - for standard input.")],
    contracts: Annotated[
        Path | None, typer.Option("--contracts", "--tools", help="Tool contracts, in YAML or JSON.")
    ] = None,
    evals: Annotated[
        list[str] | None,
        typer.Option(
            "--eval",
            metavar="EVAL",
            help="tracelint, tracelint=warning, contains=TEXT or module:function. "
            "Repeat it for several. Default: tracelint.",
        ),
    ] = None,
    operators: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="The operators to use. Default: all.")
    ] = None,
    json_path: Annotated[
        Path | None, typer.Option("--json", help="Write the full report here; - prints it instead.")
    ] = None,
    fail_under: Annotated[
        float | None, typer.Option(parser=_share, metavar="SCORE", help="Exit 1 below this: 90 or 0.9.")
    ] = None,
    fail_on_severity: Annotated[
        Literal["low", "medium", "high"] | None,
        typer.Option(help="Exit 1 for any survivor of this severity or above."),
    ] = None,
    sample: Annotated[int | None, typer.Option(min=1, help="Judge only this many mutants.")] = None,
    seed: Annotated[int, typer.Option(help="Decides which mutants --sample draws.")] = 0,
    format: Annotated[str | None, typer.Option(help="The traces' format. Default: detected.")] = None,
) -> None:
    """Mutate recorded runs, and score the rules and evals that judge them.

    Exit 0: scored. Exit 1: a gate failed. Exit 2: no score, or input that could not be read.

    Example: muteval run traces.jsonl --contracts contracts.yaml --fail-under 90
    """
    from muteval import campaign
    from muteval.reports import as_json, terminal
    from muteval.scoring import failed_gates

    if json_path and any(_same_file(json_path, Path(given)) for given in (*traces, contracts) if given):
        raise InputError("is an input, and --json would overwrite it", str(json_path))
    if json_path and not json_path.parent.is_dir():
        raise InputError("cannot be written: its folder does not exist", str(json_path))
    sys.path.append(str(Path.cwd()))  # where users keep their evals
    with terminal.progress_bar() as progress:
        report = campaign.run(
            traces,
            contracts,
            evals=evals or ["tracelint"],
            operators=operators,
            sample=sample,
            seed=seed,
            format=format,
            progress=progress,
        )
    gates = failed_gates(report, fail_under, fail_on_severity)
    if str(json_path) == "-":
        sys.stdout.buffer.write(as_json.render(report))
    else:
        if json_path:
            _write(json_path, as_json.render(report))
        terminal.show(report, gates)
    for unreadable in report.results.unreadable:
        _complain(InputError(unreadable.message, unreadable.path, unreadable.line))
    raise typer.Exit(2 if report.score is None or report.results.unreadable else 1 if gates else 0)


def _same_file(one: Path, other: Path) -> bool:
    return one.is_file() and other.is_file() and one.samefile(other)


def _write(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", str(path)) from None


def _complain(error: InputError) -> None:
    typer.echo(f"error: {printable(str(error))}", err=True)


def main() -> None:
    try:
        app()
    except InputError as error:
        _complain(error)
        sys.exit(2)
