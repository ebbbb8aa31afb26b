"""Turns a whole reply into a stream of server-sent events."""

import json
from collections.abc import Iterator

from muteval.proxy.dialects import Api, Body
from tracelint.kit import RESPONSE_ENDS, without


def synthesise(api: Api, body: Body, chat_usage: bool = True) -> bytes:
    if api == "chat":
        return b"".join(map(_encode, _split_chat(body, chat_usage))) + b"data: [DONE]\n\n"
    if api == "responses":
        return b"".join(_encode(e | {"sequence_number": n}) for n, e in enumerate(_split_response(body)))
    return b"".join(map(_encode, _split_message(body)))


def encode_failure(api: Api, body: Body) -> bytes:
    """An error for a stream that has already begun."""
    return _encode({"error": body.get("error")} if api == "chat" else body | {"type": "error"})


def _encode(event: Body) -> bytes:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def _split_chat(body: Body, usage: bool) -> Iterator[Body]:
    head = without(body, "choices", "usage") | {"object": "chat.completion.chunk"}
    for index, choice in enumerate(body.get("choices") or ()):
        message = choice["message"]
        calls = ({"tool_calls": [c | {"index": n}]} for n, c in enumerate(message.get("tool_calls") or ()))
        for delta in ({"role": "assistant"}, without(message, "role", "tool_calls"), *calls):
            yield head | {"choices": [{"index": index, "delta": delta, "finish_reason": None}]}
        yield head | {"choices": [without(choice, "message") | {"index": index, "delta": {}}]}
    if usage and body.get("usage"):
        yield head | {"choices": [], "usage": body["usage"]}


def _split_response(body: Body) -> Iterator[Body]:
    begun: Body = body | {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    yield {"type": "response.in_progress", "response": begun}
    for index, item in enumerate(body.get("output") or ()):
        yield from (event | {"output_index": index} for event in _split_item(item))
    end = f"response.{body.get('status')}"
    yield {"type": end if end in RESPONSE_ENDS else RESPONSE_ENDS[0], "response": body}


# The event that carries the text of an item or a part, and the key of that text.
_TEXT_EVENTS = {
    "function_call": ("function_call_arguments", "arguments"),
    "custom_tool_call": ("custom_tool_call_input", "input"),
    "output_text": ("output_text", "text"),
    "refusal": ("refusal", "refusal"),
    "reasoning_text": ("reasoning_text", "text"),
    "summary_text": ("reasoning_summary_text", "text"),
}
_PART_EVENTS = {"summary": "reasoning_summary_part", "content": "content_part"}


def _split_item(item: Body) -> Iterator[Body]:
    lists = {key: item[key] for key in _PART_EVENTS if isinstance(item.get(key), list)}
    begun: Body = _blank(item) | {key: [] for key in lists}
    if item.get("status"):
        begun["status"] = "in_progress"
    place = {"item_id": item.get("id")}
    yield {"type": "response.output_item.added", "item": begun}
    yield from _split_text(item, place)
    for key, parts in lists.items():
        for index, part in enumerate(parts):
            at = place | {f"{key}_index": index}
            yield {"type": f"response.{_PART_EVENTS[key]}.added", "part": _blank(part), **at}
            yield from _split_text(part, at)
            yield {"type": f"response.{_PART_EVENTS[key]}.done", "part": part, **at}
    yield {"type": "response.output_item.done", "item": item}


def _blank(part: Body) -> Body:
    text = _TEXT_EVENTS.get(part.get("type", ""))
    return part | {text[1]: ""} if text else part


def _split_text(part: Body, place: Body) -> Iterator[Body]:
    if part.get("type") in _TEXT_EVENTS:
        name, key = _TEXT_EVENTS[part["type"]]
        if name == "output_text":
            place = place | {"logprobs": []}
        named = {"name": part["name"]} if name == "function_call_arguments" else {}
        yield {"type": f"response.{name}.delta", "delta": part.get(key, ""), **place}
        yield {"type": f"response.{name}.done", key: part.get(key, ""), **named, **place}


def _split_message(body: Body) -> Iterator[Body]:
    ending = {key: value for key, value in body.items() if key.startswith("stop_")}
    usage = {"output_tokens": 0} | (body.get("usage") or {})
    begun = body | dict.fromkeys(ending) | {"content": [], "usage": usage | {"output_tokens": 0}}
    yield {"type": "message_start", "message": begun}
    for index, block in enumerate(body.get("content") or ()):
        blank, deltas = _split_block(block)
        yield {"type": "content_block_start", "index": index, "content_block": block | blank}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": ending, "usage": usage}
    yield {"type": "message_stop"}


def _split_block(block: Body) -> tuple[Body, list[Body]]:
    if "input" in block:
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
    texts = [key for key in ("text", "thinking", "signature") if key in block]
    cited = [{"type": "citations_delta", "citation": each} for each in block.get("citations") or ()]
    blank: Body = dict.fromkeys(texts, "") | ({"citations": []} if cited else {})
    return blank, [*cited, *({"type": f"{key}_delta", key: block[key]} for key in texts)]
