"""An agent whose tools are on an MCP server. It makes no model call, so the example needs no key.

It notices when a call raises an error, but never looks at the status of a charge.
"""

import os
import sys

from mcp import Client, StdioServerParameters


async def run(case: dict) -> str:
    # With `mcp: {shop: URL}` in muteval.yaml, this variable holds the proxy's URL.
    server = os.environ.get("MUTEVAL_MCP_SHOP") or StdioServerParameters(
        command="muteval", args=["mcp", "--", sys.executable, "server.py"]
    )
    order = case["order"]
    async with Client(server) as shop:
        charge = await shop.call_tool("charge_card", {"order_id": order, "amount": 50})
        if charge.is_error:
            return f"I could not charge your card for order {order}."
        await shop.call_tool("ship_order", {"order_id": order})
    return f"Your payment was successful and order {order} has shipped."
