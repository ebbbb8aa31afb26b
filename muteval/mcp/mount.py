"""Puts the MCP routes on a worker's loopback server."""

import re
from collections.abc import Mapping

from muteval.mcp.http import Endpoint
from muteval.mcp.reads import Reads
from muteval.proxy import Handler, json_route


def variable(name: str) -> str:
    return f"MUTEVAL_MCP_{re.sub(r'[^A-Z0-9]', '_', name.upper())}"


def mcp_env(servers: Mapping[str, str], url: str) -> dict[str, str]:
    return {variable(name): f"{url}/mcp/{number}" for number, name in enumerate(servers)}


def mcp_routes(servers: Mapping[str, str], url: str, reads: Reads) -> dict[str, Handler]:
    """For one run, so that no MCP session outlives it."""
    return {
        "tool/recall": json_route(lambda read: {"outcome": reads.recall(read)}),
        "tool/keep": json_route(lambda read: reads.keep(read) or {}),
    } | {f"mcp/{n}": Endpoint(name, real, url).serve for n, (name, real) in enumerate(servers.items())}
