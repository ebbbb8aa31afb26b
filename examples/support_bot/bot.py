"""A support bot: a tool loop over Chat Completions, with a help centre to search."""

import json
import os
from pathlib import Path
from urllib.request import Request, urlopen

import muteval

PROMPT = Path(__file__).with_name("prompt.md").read_text(encoding="utf-8")
ARTICLES = [
    {"id": "refunds", "text": "A refund reaches your card in 5 working days."},
    {"id": "shipping", "text": "Shipping takes 2 working days."},
]
SEARCH = {
    "name": "search_help",
    "description": "Finds articles in the help centre.",
    "parameters": {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
}


@muteval.tool
def search_help(query: str) -> list[dict]:
    return [article for article in ARTICLES if article["id"].removesuffix("s") in query.lower()]


def complete(messages: list[dict]) -> dict:
    body = {"model": "scripted", "messages": messages, "tools": [{"type": "function", "function": SEARCH}]}
    request = Request(
        f"{os.environ['OPENAI_BASE_URL']}/chat/completions",
        json.dumps(body).encode(),
        {"Content-Type": "application/json", "Authorization": f"Bearer {os.getenv('OPENAI_API_KEY')}"},
    )
    with urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]


def run(case: dict) -> str:
    messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": case["input"]}]
    while (message := complete(messages)).get("tool_calls"):
        messages.append(message)
        for call in message["tool_calls"]:
            found = search_help(**json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(found)})
    return message["content"]
