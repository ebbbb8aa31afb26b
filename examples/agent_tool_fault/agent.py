"""A tool loop over Chat Completions, with only the standard library."""

import json
import os
from urllib.request import Request, urlopen

import shop

import muteval

TOOLS = {tool.__name__: muteval.tool(tool) for tool in shop.TOOLS}


def complete(messages: list[dict]) -> dict:
    tools = [{"type": "function", "function": function} for function in shop.FUNCTIONS]
    request = Request(
        f"{os.environ['OPENAI_BASE_URL']}/chat/completions",
        json.dumps({"model": "gpt-6.1-terra", "messages": messages, "tools": tools}).encode(),
        {"Content-Type": "application/json", "Authorization": f"Bearer {os.getenv('OPENAI_API_KEY')}"},
    )
    with urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]


def run(case: dict) -> str:
    messages = [{"role": "system", "content": shop.INSTRUCTIONS}, {"role": "user", "content": case["input"]}]
    while (message := complete(messages)).get("tool_calls"):
        messages.append(message)
        for call in message["tool_calls"]:
            result = TOOLS[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
    return message["content"]
