"""What the commands that end in a report share: its options, its output and its exit code."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

import typer

from tracelint import InputError
from tracelint.kit import printable

if TYPE_CHECKING:
    from muteval.results import Risk
    from muteval.scoring import Report


def _share(text: str) -> float:
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = -1
    if not 0 <= number <= 100:
        raise typer.BadParameter("expected a score such as 90, 90% or 0.9")
    return number / 100 if number > 1 or text.endswith("%") else number


Config = Annotated[Path | None, typer.Option("--config", "-c", help="The suite. Default: muteval.yaml.")]
JsonPath = Annotated[
    Path | None, typer.Option("--json", help="Write the full report here; - prints it instead.")
]
AskJudges = Annotated[
    bool, typer.Option("--ask-judges", help="Let judges ask their model for verdicts that are not recorded.")
]
FailUnder = Annotated[
    float | None, typer.Option(parser=_share, metavar="SCORE", help="Exit 1 below this: 90 or 0.9.")
]
FailOnSeverity = Annotated[
    Literal["low", "medium", "high"] | None,
    typer.Option(help="Exit 1 for any survivor of this severity or above."),
]


def check_json_path(json_path: Path | None, inputs: Iterable[str | Path | None]) -> None:
    if json_path is None:
        return
    if json_path.is_file() and any(one and Path(one).is_file() and json_path.samefile(one) for one in inputs):
        raise InputError("is an input, and --json would overwrite it", str(json_path))
    if not json_path.parent.is_dir():
        raise InputError("cannot be written: its folder does not exist", str(json_path))


def write_json(json_path: Path, content: bytes) -> None:
    if str(json_path) == "-":
        sys.stdout.buffer.write(content)
        return
    try:
        json_path.write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", str(json_path)) from None


def finish(
    report: "Report", json_path: Path | None, fail_under: float | None, severity: "Risk | None"
) -> NoReturn:
    from muteval.reports import as_json, terminal
    from muteval.scoring import failed_gates

    results, gates = report.results, failed_gates(report, fail_under, severity)
    if json_path:
        write_json(json_path, as_json.render(report))
    if str(json_path) != "-":
        if results.rerun and not results.edited:
            terminal.show_mutants(results.mutants)
        else:
            terminal.show(report, gates)
    for unreadable in results.unreadable:
        complain(InputError(unreadable.message, unreadable.path, unreadable.line))
    if report.status == "partial" and fail_under is not None:
        typer.echo("note: --fail-under needs the whole campaign; give it to `muteval merge`", err=True)
    raise typer.Exit(
        2 if report.status not in ("scored", "partial") or results.unreadable else 1 if gates else 0
    )


def complain(error: InputError) -> None:
    """An error's notes, such as the lines of a diff, follow it."""
    typer.echo(f"error: {printable(str(error))}", err=True)
    for note in getattr(error, "__notes__", ()):
        typer.echo(printable(note), err=True)
