"""A tool loop on the anthropic SDK: Messages, sync, streamed."""

import json

import shop
from anthropic import Anthropic

import muteval

TOOLS = {tool.__name__: muteval.tool(tool) for tool in shop.TOOLS}
SPECS = [
    {"name": function["name"], "description": function["description"], "input_schema": function["parameters"]}
    for function in shop.FUNCTIONS
]


def use(call) -> dict:
    block = {"type": "tool_result", "tool_use_id": call.id}
    try:
        return block | {"content": json.dumps(TOOLS[call.name](**call.input))}
    except Exception as error:
        return block | {"content": str(error), "is_error": True}


def run(case: dict) -> str:
    client = Anthropic()
    messages = [{"role": "user", "content": case["input"]}]
    while True:
        with client.messages.stream(
            model="claude-haiku-4-5",
            max_tokens=1024,
            system=shop.INSTRUCTIONS,
            messages=messages,
            tools=SPECS,
        ) as stream:
            message = stream.get_final_message()
            if message.stop_reason != "tool_use":
                return stream.get_final_text()
        messages.append({"role": "assistant", "content": message.content})
        results = [use(block) for block in message.content if block.type == "tool_use"]
        messages.append({"role": "user", "content": results})
