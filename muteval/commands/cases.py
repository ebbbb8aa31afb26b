"""`muteval cases`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from muteval.commands.reporting import complain
from tracelint import InputError, read_traces
from tracelint.kit import printable

if TYPE_CHECKING:
    from muteval.new_cases import NewCases

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Make new cases, from traces or a model.")
Output = Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="A new .yaml or .jsonl file.")]
Config = Annotated[
    Path | None, typer.Option("-c", "--config", help="The suite. Default: muteval.yaml, if there is one.")
]
Tags = Annotated[list[str] | None, typer.Option("--tag", metavar="TAG", help="Tag each case. Repeatable.")]


@app.command()
def from_traces(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Trace files or folders.")],
    output: Output,
    config: Config = None,
    tags: Tags = None,
    with_calls: Annotated[
        bool, typer.Option("--with-calls", help="Expect the tools that each run called, and no others.")
    ] = False,
    limit: Annotated[int | None, typer.Option(min=1, help="Stop after this many cases.")] = None,
    format: Annotated[str | None, typer.Option(help="The traces' format. Default: detect it.")] = None,
) -> None:
    """Draw a case from each run, without secrets, e-mail addresses, phone or card numbers.

    Exit 2: some input was unreadable. The cases from the rest are written.

    Example: muteval cases from-traces traces/ -o drawn.yaml
    """
    new, unreadable = _start(output, config), False
    for trace in read_traces(paths, format):
        if isinstance(trace, InputError):
            complain(trace)
            unreadable = True
            continue
        new.draw(trace, tags or (), with_calls)
        if len(new.cases) == limit:
            break
    _finish(new, output, "Read them before you commit them: names and street addresses are not masked.")
    raise typer.Exit(2 if unreadable else 0)


@app.command()
def draft(
    output: Output,
    model: Annotated[str, typer.Option(metavar="NAME", help="The model that drafts.")],
    about: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What the agent does, or what to test.")
    ] = None,
    count: Annotated[int, typer.Option("-n", "--count", min=1, max=100, help="How many to ask for.")] = 10,
    config: Config = None,
    tags: Tags = None,
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="An OpenAI-compatible API. Default: OPENAI_BASE_URL.")
    ] = None,
    key_env: Annotated[
        str | None, typer.Option(metavar="VARIABLE", help="The variable that holds its key.")
    ] = None,
) -> None:
    """Have a model draft cases, from the agent's system prompt, its tools and its cases so far.

    Example: muteval cases draft --model gpt-4.1-mini --about "refunds" -o drafted.yaml
    """
    from muteval.models import Model

    if key_env is not None and not (key_env.isidentifier() and key_env.isupper()):
        raise InputError("--key-env is the name of a variable, such as OPENAI_API_KEY, not the key")
    new = _start(output, config)
    new.draft(Model(model, base_url, key_env), count, about, tags or ())
    _finish(new, output, "They are model-drafted, and so are their evals: check each before you trust it.")


def _start(output: Path, config: Path | None) -> "NewCases":
    from muteval.new_cases import NewCases, require_new
    from muteval.suite import NAMES, load_suite

    require_new(output)
    has_suite = config or any(Path(name).is_file() for name in NAMES)
    return NewCases(load_suite(config, to_be_written=output) if has_suite else None)


def _finish(new: "NewCases", output: Path, caution: str) -> None:
    from muteval.new_cases import write

    for note, count in new.notes.items():
        typer.echo(f"{note}: {count:,}", err=True)
    if not new.cases:
        raise InputError("there is no new case, so nothing was written")
    write(output, new.cases)
    typer.echo(printable(f"wrote {len(new.cases):,} case{'s' * (len(new.cases) > 1)} to {output}"))
    typer.echo(caution)
    typer.echo(printable(f"To use them, list {{include: {output}}} under `cases` in the suite."))
