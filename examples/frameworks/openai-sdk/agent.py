"""A tool loop on the openai SDK: Chat Completions, sync, not streamed."""

import json

import shop
from openai import OpenAI

import muteval

TOOLS = {tool.__name__: muteval.tool(tool) for tool in shop.TOOLS}


def run(case: dict) -> str:
    client = OpenAI()
    messages = [{"role": "system", "content": shop.INSTRUCTIONS}, {"role": "user", "content": case["input"]}]
    tools = [{"type": "function", "function": function} for function in shop.FUNCTIONS]
    while True:
        completion = client.chat.completions.create(model="gpt-6.1-terra", messages=messages, tools=tools)
        message = completion.choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            try:
                result = TOOLS[call.function.name](**json.loads(call.function.arguments))
            except Exception as error:
                result = {"error": str(error)}
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
