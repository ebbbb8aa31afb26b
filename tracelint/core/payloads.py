"""Decodes tool arguments and results from the many ways that frameworks wrap them."""

from typing import Any

from msgspec import Struct

from tracelint.support.hints import is_loaded, may_hold
from tracelint.support.safe_text import as_text
from tracelint.support.values import load_json, parse_text

_UNPARSED: Any = object()
_MAX_WRAPPINGS = 6
_ENVELOPE_KEYS = {"content", "structuredContent", "structured_content", "isError", "is_error"}
_ENVELOPE_EXTRAS = {"_meta", "meta", "resultType", "result_type"}
_BLOCK_TYPES = ("text", "input_text", "output_text", "image", "audio", "resource", "resource_link")


class Payload(Struct):
    """A tool result with its wrappings taken off."""

    _value: Any
    flagged: bool = False  # an envelope marked it as an error
    written: str | None = None  # the text that `value` was parsed from
    is_plain_object: bool = False  # with no `error` field. Most are never looked into, so parsing waits.

    @property
    def value(self) -> Any:
        if self._value is _UNPARSED:
            self._value = parse_text(self.written or "")
        return self._value

    @property
    def text(self) -> str:
        if self.written is not None:
            return self.written
        return self._value if type(self._value) is str else as_text(self._value)


def decode(content: Any) -> Payload:
    """Unwraps JSON in a string, a Python literal, text blocks, and MCP and LangChain envelopes."""
    if isinstance(content, str) and content[:1] == "{" and _is_plain_object(content):
        return Payload(_UNPARSED, False, content, True)
    payload = Payload(content)
    for _ in range(_MAX_WRAPPINGS):
        value = payload._value
        if isinstance(value, str):
            inner = parse_text(value)
        elif isinstance(value, list):
            inner = _text_of_blocks(value)
        elif isinstance(value, dict):
            inner, flagged = _open_envelope(value)
            payload.flagged |= flagged
        else:
            break
        if inner is value:
            break
        payload._value = inner
        payload.written = value if isinstance(value, str) and not isinstance(inner, str) else None
    return payload


def _is_plain_object(text: str) -> bool:
    # A text block has few keys, and so has a JSON-RPC answer: one of them stands at an end.
    edges = text[:60] + text[-60:]
    if "text" in edges or "jsonrpc" in edges:
        return False
    return (is_loaded() and not may_hold("rror|ontent", text)) or not ("rror" in text or "ontent" in text)


def _is_block(item: Any) -> bool:
    if not isinstance(item, dict) or item.get("type") not in _BLOCK_TYPES:
        return False
    return isinstance(item.get("text"), str) or not item["type"].endswith("text")


def _text_of_blocks(blocks: list[Any]) -> Any:
    if not all(map(_is_block, blocks)):
        return blocks
    texts = [block["text"] for block in blocks if block["type"].endswith("text")]
    return "\n".join(texts) if texts else blocks


def _open_envelope(value: dict[str, Any]) -> tuple[Any, bool]:
    if value.get("type") == "tool" and "tool_call_id" in value and "content" in value:
        return value["content"], value.get("status") == "error"
    if (
        value.get("type") == "text"
        and _is_block(value)
        and value.keys() <= {"type", "text", "annotations", "meta", "_meta"}
    ):
        return value["text"], False
    if "jsonrpc" in value and "result" in value:
        return value["result"], False
    flagged = value.get("isError") is True or value.get("is_error") is True
    if value.keys() - _ENVELOPE_EXTRAS <= _ENVELOPE_KEYS:
        structured = value.get("structuredContent", value.get("structured_content"))
        blocks = value.get("content")
        # MCP servers put a result that is no object under `result`; the text then has it as it was.
        if structured is not None and not (
            blocks and isinstance(structured, dict) and [*structured] == ["result"]
        ):
            return structured, flagged
        if isinstance(blocks, list) and all(map(_is_block, blocks)):
            return blocks, flagged
    return value, flagged


def decode_arguments(arguments: Any) -> dict[str, Any] | None:
    """The arguments of a call as an object, or None if they do not spell one."""
    try:
        if isinstance(arguments, str):
            arguments = load_json(arguments) if arguments.strip() else {}
            if isinstance(arguments, str):  # some clients encode them twice
                arguments = load_json(arguments) if arguments.strip() else {}
    except (ValueError, RecursionError):
        return None
    if isinstance(arguments, dict):
        return arguments
    return {} if arguments is None else None
