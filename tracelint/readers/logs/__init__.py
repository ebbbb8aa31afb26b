"""Tells the logs of harnesses and MCP servers apart. Each reader is imported when a file needs it."""

import json
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any

from tracelint.readers.base import Format

_CLAUDE_NOTES = ("summary", "file-history-snapshot", "control_request", "control_response", "keep_alive")
# Other agents borrow these events, and put their calls on lines of their own.
_FOREIGN_STEPS = ("tool_call", "tool_use", "tool_result", "function_call")
_ROLLOUT_LINES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_CODEX_EVENTS = ("thread.started", "turn.started", "item.started", "item.updated", "item.completed")
_RPC_HOLDERS = ("message", "msg", "payload", "data", "body", "request", "response")
# JSON and YAML may quote JSON-RPC too, but they have readers of their own.
_DOCUMENT = re.compile(r'\s*(?:\{|\[\s*[{\["]|---|(?:- )?(?:\w*interactions|request|version):)')
_LOG_LINE = re.compile(
    r"""^[^{\n]*(?<!['"])\{.*"jsonrpc"\s*:|\] Message from client: |\] Initializing server""", re.M
)


def _late(module: str, function: str = "read") -> Callable[[Any], Any]:
    return lambda given: getattr(import_module(f"{__name__}.{module}"), function)(given)


def _is_atif(value: Any) -> bool:
    if not isinstance(value, dict) or not isinstance(steps := value.get("steps"), list):
        return False
    first = steps[0] if steps and isinstance(steps[0], dict) else {}
    return str(value.get("schema_version")).startswith("ATIF") or first.keys() >= {
        "step_id",
        "source",
        "message",
    }


def _is_inspect(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if "eval" in value:
        return isinstance(value["eval"], dict) and "task" in value["eval"]
    return "epoch" in value and "target" in value and "messages" in value


def _is_claude_code(value: Any) -> bool:
    if not isinstance(value, dict) or not isinstance(kind := value.get("type"), str):
        return False
    if kind in ("user", "assistant") and isinstance(value.get("message"), dict):
        return "content" in value["message"]
    if kind in _FOREIGN_STEPS:
        return False
    return "parentUuid" in value or (
        kind in ("system", "result") and value.keys() >= {"subtype", "session_id"}
    )


def _beside_claude_code(value: Any) -> bool:
    if not isinstance(value, dict) or value.get("type") in (None, "user", "assistant", *_FOREIGN_STEPS):
        return False
    return value["type"] in _CLAUDE_NOTES or not value.keys().isdisjoint(
        ("sessionId", "session_id", "messageId")
    )


def _is_codex(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    kind = value.get("type")
    return (kind in _ROLLOUT_LINES and isinstance(value.get("payload"), dict)) or (
        kind in _CODEX_EVENTS and "payload" not in value
    )


def _beside_codex(value: Any) -> bool:
    if not isinstance(value, dict) or not isinstance(kind := value.get("type"), str):
        return False
    if "payload" in value:
        return "timestamp" in value and kind not in _ROLLOUT_LINES
    return kind in ("error", "request_user_input") or kind.startswith(("thread.", "turn.", "item."))


def rpc_messages(value: Any, depth: int = 3) -> list[dict[str, Any]]:
    """The JSON-RPC messages of a record: bare, in a batch, in a log entry, or in a cassette."""
    if isinstance(value, dict):
        if "jsonrpc" in value:
            return [value]
        if value.keys().isdisjoint(_RPC_HOLDERS):
            listed = value.get("interactions")
            return rpc_messages(listed, depth) if isinstance(listed, list) else []
        parts = [value[key] for key in _RPC_HOLDERS if key in value]
    elif isinstance(value, list) and value and isinstance(value[0], dict) and "role" not in value[0]:
        parts = value
    else:
        return []
    return [message for part in parts for message in rpc_messages(part, depth - 1)] if depth else []


def _is_mcp(value: Any) -> bool:
    return bool(rpc_messages(value))


def _is_mcp_text(head: bytes) -> bool:
    text = head.decode(json.detect_encoding(head[:4]), errors="replace")
    return not _DOCUMENT.match(text) and _LOG_LINE.search(text) is not None


LOG_FORMATS = (
    Format("atif", _is_atif, _late("atif")),
    Format(
        "inspect",
        _is_inspect,
        _late("inspect"),
        opens=lambda head: head.startswith(b"PK\x03\x04"),
        records=_late("inspect", "unzip"),
    ),
    Format("claude-code", _is_claude_code, _late("claude_code"), _is_claude_code, _beside_claude_code),
    Format("codex", _is_codex, _late("codex"), _is_codex, _beside_codex),
    Format("mcp", _is_mcp, _late("mcp"), _is_mcp, opens=_is_mcp_text, records=_late("mcp", "log_lines")),
)
