"""Reads and rewrites the bodies of the three model APIs. No function changes its argument."""

import json
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, Literal

from tracelint import ToolCall, ToolResult
from tracelint.kit import as_text, read_exchanges

Api = Literal["chat", "responses", "anthropic", "other"]
Body = dict[str, Any]

# Settings that say who asks, or how the answer is billed and kept, and not what is asked.
_INCIDENTAL = frozenset(
    {"user", "metadata", "safety_identifier", "service_tier", "store", "stream", "stream_options"}
    | {"prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "cache_control"}
)
_CALL_IDS = ("id", "call_id", "tool_call_id", "tool_use_id")
_ECHOED = ("cache_control", "annotations", "logprobs", "parsed", "parsed_arguments", "index", "status")
_RESULT_ITEMS = ("function_call_output", "custom_tool_call_output")
_TEXT_BLOCKS = ("text", "input_text", "output_text")


def history(api: Api, body: Body) -> list[Any]:
    """The messages or input items of a request."""
    found = body.get(_history_key(api))
    if isinstance(found, str):
        return [{"role": "user", "content": found}]
    return found if isinstance(found, list) else []


def _history_key(api: Api) -> str:
    return "input" if api == "responses" else "messages"


def canonical(api: Api, body: Body) -> Body:
    """What a request asks. Two that differ only in issued ids, cache marks or spelling come out equal."""
    if api == "other":
        return body
    ids: dict[str, str] = {}
    plain = {key: value for key, value in body.items() if key not in _INCIDENTAL and value is not None}
    plain[_history_key(api)] = [_plain(item, ids) for item in history(api, body)]
    if "system" in plain:
        plain["system"] = _plain_content(plain["system"], ids)
    if isinstance(tools := plain.get("tools"), list):  # often listed from a set, or by racing servers
        plain["tools"] = sorted((_plain_tool(tool) for tool in tools), key=_sorted_json)
    return plain


def _sorted_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def _plain_tool(tool: Any) -> Any:
    return {k: v for k, v in tool.items() if k != "cache_control"} if isinstance(tool, dict) else tool


def _plain(part: Any, ids: dict[str, str]) -> Any:
    """Goes down through the API's own structure only: a user's data may have an `id` too."""
    if not isinstance(part, dict):
        return part
    plain = {}
    for key, value in sorted(part.items()):
        if value is None or key in _ECHOED or (key == "is_error" and not value):
            continue
        if key == "id" and ("role" in part or "call_id" in part):  # an item's own id, to which nothing refers
            continue
        if key in _CALL_IDS and isinstance(value, str):
            value = ids.setdefault(value, f"id-{len(ids) + 1}")
        elif key in ("content", "output", "tool_calls"):
            value = _plain_content(value, ids)
        elif key in ("function", "function_call"):
            value = _plain(value, ids)
        elif key == "arguments" and isinstance(value, str):
            with suppress(ValueError, RecursionError):
                value = _sorted_json(json.loads(value))
        if value not in ("", []) and (key, value) != ("type", "message"):
            plain[key] = value
    return plain


def _plain_content(content: Any, ids: dict[str, str]) -> Any:
    if not isinstance(content, list):
        return content
    match blocks := [_plain(block, ids) for block in content]:
        case [{"type": kind, "text": text, **rest}] if kind in _TEXT_BLOCKS and not rest:
            return text
    return blocks


def calls_in(api: Api, reply_body: Body) -> list[ToolCall]:
    """The tool calls that a reply asks for."""
    if api == "other":
        return []
    steps = read_exchanges([{"request": {}, "response": reply_body}]).steps
    return [step for step in steps if isinstance(step, ToolCall)]


@dataclass(frozen=True, slots=True)
class _Slot:
    """Where a request holds a tool's result."""

    holder: Body
    key: str
    call_id: str


def _slots(api: Api, body: Body) -> Iterator[_Slot]:
    for item in history(api, body):
        match item:
            case {"role": "tool" | "function"}:
                yield _Slot(item, "content", item.get("tool_call_id") or "")
            case {"type": kind} if kind in _RESULT_ITEMS:
                yield _Slot(item, "output", item.get("call_id") or "")
            case {"content": list(blocks)}:
                for block in blocks:
                    if isinstance(block, dict) and block.get("type") == "tool_result":
                        yield _Slot(block, "content", block.get("tool_use_id") or "")


def tool_results(api: Api, body: Body) -> list[ToolResult]:
    """The results inside a request, in order, each with the name of its tool."""
    if api == "other":
        return []
    names: dict[str, list[str]] = {}
    for step in read_exchanges([{"request": body}]).steps:
        if isinstance(step, ToolCall):
            names.setdefault(step.call_id, []).append(step.name)
    results = []
    for slot in _slots(api, body):
        waiting = names.get(slot.call_id)
        name = waiting.pop(0) if waiting else slot.holder.get("name")
        result = ToolResult(slot.call_id, slot.holder.get(slot.key), name=name)
        results.append(replace(result, status="error") if slot.holder.get("is_error") else result)
    return results


def with_tool_result(api: Api, body: Body, place: int, result: ToolResult) -> Body:
    """Replaces a result, given by its place in `tool_results`."""
    body = deepcopy(body)
    for at, slot in enumerate(_slots(api, body)):
        if at == place:
            content = result.error if result.content in (None, "") and result.error else result.content
            slot.holder[slot.key] = content if _is_text_blocks(content) else as_text(content)
            if api == "anthropic":
                slot.holder["is_error"] = result.status == "error"
    return body


def _is_text_blocks(content: Any) -> bool:
    blocks = content if isinstance(content, list) else []
    return bool(blocks) and all(isinstance(b, dict) and b.get("type") in _TEXT_BLOCKS for b in blocks)


def _is_system(item: Any) -> bool:
    return isinstance(item, dict) and item.get("role") in ("system", "developer")


def _prompt_key(api: Api) -> str:
    return "system" if api == "anthropic" else "instructions"


def _leading_system(api: Api, body: Body) -> list[Body]:
    return list(takewhile(_is_system, history(api, body)))


def system_prompt(api: Api, body: Body) -> str | None:
    """All the instructions that come before the conversation, as one text."""
    texts = []
    for content in (body.get(_prompt_key(api)), *(m.get("content") for m in _leading_system(api, body))):
        blocks = content if isinstance(content, list) else [content]
        texts += [block.get("text") if isinstance(block, dict) else block for block in blocks]
    return "\n\n".join(filter(None, texts)) or None


def with_system_prompt(api: Api, body: Body, prompt: str) -> Body:
    if api == "other" or prompt == system_prompt(api, body):
        return body
    leading, key = _leading_system(api, body), _prompt_key(api)
    changed = {name: value for name, value in body.items() if name != key}
    rest = history(api, body)[len(leading) :]
    if prompt and (api == "chat" or (leading and not body.get(key))):
        rest.insert(0, {"role": leading[0]["role"] if leading else "system", "content": prompt})
    elif prompt:
        changed[key] = prompt
    return changed | {_history_key(api): rest}


def with_model(api: Api, body: Body, model: str) -> Body:
    return body if api == "other" else body | {"model": model}
