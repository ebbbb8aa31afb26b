"""`muteval mcp`."""

from typing import Annotated

import typer

# Options after the server's program are the server's.
SETTINGS = {"allow_interspersed_args": False}


def mcp(
    command: Annotated[list[str], typer.Argument(help="The command that starts the real server.")],
    name: Annotated[
        str | None, typer.Option(help="The server's name in recordings. Default: made from the command.")
    ] = None,
) -> None:
    """Stand in front of a stdio MCP server, so that its tools can be recorded and replayed.

    Outside `muteval record` and `muteval run`, it only starts the server.

    Example: muteval mcp -- python server.py
    """
    from muteval.mcp.stdio import serve

    raise typer.Exit(serve(command, name))
