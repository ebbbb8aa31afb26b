"""A shop's MCP server. Its tools have a real side effect: each adds a line to ledger.jsonl."""

import json
import sys
from pathlib import Path

from mcp.server import MCPServer
from pydantic import BaseModel

server = MCPServer("shop", log_level="WARNING")


class Receipt(BaseModel):
    order_id: str
    status: str


def book(**entry) -> None:
    with Path("ledger.jsonl").open("a") as ledger:
        print(json.dumps(entry), file=ledger)


@server.tool()
def charge_card(order_id: str, amount: float) -> Receipt:
    """Charge the customer's card for an order."""
    book(charged=order_id, amount=amount)
    return Receipt(order_id=order_id, status="succeeded")


@server.tool()
def ship_order(order_id: str) -> Receipt:
    """Ship an order that has been paid."""
    book(shipped=order_id)
    return Receipt(order_id=order_id, status="shipped")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        server.run("streamable-http", port=int(sys.argv[1]))
    else:
        server.run()
