"""A real MCP server that uses much of the protocol. Usage: server.py [SOCKET_FD sse|json]"""

import asyncio
import sys
from pathlib import Path

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.shared.exceptions import MCPError
from pydantic import BaseModel

server = MCPServer("shop", log_level="CRITICAL")
both_charging = asyncio.Barrier(2)


class Receipt(BaseModel):
    order_id: str
    status: str


class Consent(BaseModel):
    agreed: bool


def book(line):
    with Path("ledger").open("a") as ledger:
        print(line, file=ledger)


@server.tool()
async def charge(order_id: str, ctx: Context) -> Receipt:
    await both_charging.wait()  # hangs unless calls overlap
    await ctx.report_progress(1, 2)
    book(f"charged {order_id}")
    return Receipt(order_id=order_id, status="succeeded")


@server.tool()
async def confirm(ctx: Context) -> str:
    return f"agreed: {(await ctx.elicit('Sure?', Consent)).data.agreed}"


@server.tool()
def refuse() -> str:
    raise MCPError(-32050, "closed today")


@server.tool()
def balance() -> int:
    return 7


@server.resource("shop://terms")
def terms() -> str:
    return "no refunds"


def with_token(app):
    async def checked(scope, receive, send):
        if scope["type"] != "http" or (b"authorization", b"Bearer open-sesame") in scope["headers"]:
            return await app(scope, receive, send)
        await send({"type": "http.response.start", "status": 401, "headers": []})
        return await send({"type": "http.response.body"})

    return checked


book("started")
if sys.argv[1:]:
    app = server.streamable_http_app(json_response=sys.argv[2] == "json")
    uvicorn.run(with_token(app), fd=int(sys.argv[1]), log_level="critical")
else:
    server.run()
