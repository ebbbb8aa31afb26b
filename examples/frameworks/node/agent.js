// A tool loop on the openai npm package, with its tools on an MCP server.
// The case comes as JSON on stdin, and the answer goes to stdout.
import { json } from "node:stream/consumers";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import OpenAI from "openai";

const { input } = await json(process.stdin);

// `muteval mcp` stands in front of the server. Outside muteval it changes nothing.
const shop = new Client({ name: "shop-agent", version: "1.0.0" });
await shop.connect(
  new StdioClientTransport({
    command: "muteval",
    args: ["mcp", "--", "python", "../shop/mcp_server.py"],
  }),
);
const tools = (await shop.listTools()).tools.map(({ name, description, inputSchema }) => ({
  type: "function",
  function: { name, description, parameters: inputSchema },
}));

const openai = new OpenAI();
const messages = [
  { role: "system", content: shop.getInstructions() },
  { role: "user", content: input },
];
while (true) {
  const { message } = (await openai.chat.completions.create({ model: "gpt-6.1-terra", messages, tools })).choices[0];
  if (!message.tool_calls?.length) {
    console.log(message.content);
    break;
  }
  messages.push(message);
  for (const { id, function: call } of message.tool_calls) {
    const result = await shop.callTool({ name: call.name, arguments: JSON.parse(call.arguments) });
    messages.push({ role: "tool", tool_call_id: id, content: result.content.map((part) => part.text).join("\n") });
  }
}
await shop.close();
