"""Turns a stream of server-sent events into the whole reply, and a whole reply into a stream."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from muteval.proxy.dialects import Api, Body
from muteval.proxy.upstream import UpstreamError

_RESPONSE_ENDS = ("response.completed", "response.incomplete", "response.failed")
_CUT_SHORT = "the model's stream ended before its reply was complete"
# Chat deltas add up, except these, which some servers repeat in every chunk.
_LABELS = ("role", "id", "type", "name", "format", "finish_reason", "native_finish_reason")


def parse(lines: Iterable[bytes]) -> Iterator[tuple[bytes, Body | None]]:
    """Each event as it was sent, with its data. Comments and `[DONE]` have none."""
    block: list[bytes] = []
    for line in chain(lines, [b"\n"]):
        block.append(line)
        if line.strip():
            continue
        data = b"\n".join(part[5:].strip() for part in block if part.startswith(b"data:"))
        try:
            event = json.loads(data) if data and data != b"[DONE]" else None
        except ValueError:
            raise UpstreamError("the model's stream holds an event that is not JSON") from None
        if len(block) > 1:
            yield b"".join(block), event if isinstance(event, dict) else None
        block = []


def failure(event: Body) -> str | None:
    if error := event.get("error") or (event.get("type") == "error" and event):
        return str(error.get("message") or error if isinstance(error, dict) else error)
    return None


def is_ending(event: Body | None) -> bool:
    if event is None:
        return False
    finished = any(choice.get("finish_reason") for choice in event.get("choices") or ())
    return finished or event.get("type") in ("message_delta", *_RESPONSE_ENDS)


def assemble(api: Api, events: list[Body]) -> Body:
    if not any(map(is_ending, events)):
        raise UpstreamError(_CUT_SHORT)
    try:
        return {"chat": _join_chat, "responses": _join_response, "anthropic": _join_message}[api](events)
    except (LookupError, TypeError, AttributeError) as error:
        raise UpstreamError(f"the model's stream does not follow the {api} API ({error!r})") from None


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


class _Text(list[str]):
    """Pieces of text, joined once at the end."""


def _add(whole: Body, delta: Body) -> None:
    for key, value in delta.items():
        known = whole.get(key)
        if isinstance(value, str) and key not in _LABELS:
            whole[key] = known = known if isinstance(known, _Text) else _Text([known or ""])
            known.append(value)
        elif isinstance(value, dict):
            whole[key] = known or {}
            _add(whole[key], value)
        elif isinstance(value, list):
            whole[key] = known or []
            for item in value:
                _add_item(whole[key], item)
        elif known is None or value:
            whole[key] = value


def _add_item(items: list[Any], item: Any) -> None:
    """An item continues the last with its index, unless it has an id or a type of its own."""
    if isinstance(item, dict) and ("index" in item or "function" in item):
        same = next((old for old in reversed(items) if old.get("index") == item.get("index")), None)
        if same is None or any(item.get(k) and same.get(k) and item[k] != same[k] for k in ("id", "type")):
            items.append(same := {})
        _add(same, item)
    else:
        items.append(item)


def _joined(value: Any) -> Any:
    if isinstance(value, list):
        return "".join(value) if isinstance(value, _Text) else [_joined(item) for item in value]
    return {key: _joined(item) for key, item in value.items()} if isinstance(value, dict) else value


def _without(body: Body, *keys: str) -> Body:
    return {key: value for key, value in body.items() if key not in keys}


def _join_chat(events: list[Body]) -> Body:
    body: Body = {}
    choices: dict[int, Body] = {}
    for event in events:
        body |= {key: value for key, value in _without(event, "choices", "obfuscation").items() if value}
        for choice in event.get("choices") or ():
            index = choice.get("index", 0)
            start = {"index": index, "message": {"role": "assistant", "content": None}}
            delta = _without(choice, "delta") | {"message": choice.get("delta") or {}}
            _add(choices.setdefault(index, start), delta)
    whole = _joined([choices[index] for index in sorted(choices)])
    for choice in whole:
        for call in choice["message"].get("tool_calls") or ():
            call.pop("index", None)
    return body | {"object": "chat.completion", "choices": whole}


def _split_chat(body: Body, usage: bool) -> Iterator[Body]:
    head = _without(body, "choices", "usage") | {"object": "chat.completion.chunk"}
    for index, choice in enumerate(body.get("choices") or ()):
        message = choice["message"]
        calls = ({"tool_calls": [c | {"index": n}]} for n, c in enumerate(message.get("tool_calls") or ()))
        for delta in ({"role": "assistant"}, _without(message, "role", "tool_calls"), *calls):
            yield head | {"choices": [{"index": index, "delta": delta, "finish_reason": None}]}
        yield head | {"choices": [_without(choice, "message") | {"index": index, "delta": {}}]}
    if usage and body.get("usage"):
        yield head | {"choices": [], "usage": body["usage"]}


def _join_response(events: list[Body]) -> Body:
    body: Body = next(event["response"] for event in events if is_ending(event))
    done = [event["item"] for event in events if event.get("type") == "response.output_item.done"]
    return body | {"output": body.get("output") or done}


def _split_response(body: Body) -> Iterator[Body]:
    begun: Body = body | {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    yield {"type": "response.in_progress", "response": begun}
    for index, item in enumerate(body.get("output") or ()):
        yield from (event | {"output_index": index} for event in _split_item(item))
    end = f"response.{body.get('status')}"
    yield {"type": end if end in _RESPONSE_ENDS else _RESPONSE_ENDS[0], "response": body}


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


def _join_message(events: list[Body]) -> Body:
    body: Body = {}
    blocks: dict[int, Body] = {}
    for event in events:
        match event:
            case {"type": "message_start"}:
                body = event["message"]
            case {"type": "content_block_start"}:
                blocks[event["index"]] = event["content_block"]
            case {"type": "content_block_delta", "delta": {"citation": citation}}:
                _add(blocks[event["index"]], {"citations": [citation]})
            case {"type": "content_block_delta"}:
                _add(blocks[event["index"]], _without(event["delta"], "type"))
            case {"type": "message_delta"}:
                counted = {key: n for key, n in (event.get("usage") or {}).items() if n is not None}
                usage = (body.get("usage") or {}) | counted
                body |= event["delta"] | _without(event, "type", "delta") | {"usage": usage}
    content = _joined(list(blocks.values()))
    for block in content:
        if written := block.pop("partial_json", None):
            with suppress(ValueError):  # cut off by max_tokens: the input stays empty
                block["input"] = json.loads(written)
    return body | {"content": [*(body.get("content") or ()), *content]}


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
