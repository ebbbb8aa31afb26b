"""The shop's tools as an MCP server on stdio."""

import shop
from mcp.server import MCPServer

server = MCPServer("shop", instructions=shop.INSTRUCTIONS, log_level="WARNING")
for tool in shop.TOOLS:
    server.add_tool(tool)

if __name__ == "__main__":
    server.run()
