"""The native format, one run a record: read and written."""

from collections.abc import Iterator
from typing import Any

from tracelint.core.payloads import decode_arguments
from tracelint.core.trace import Message, Step, ToolCall, ToolResult, Trace
from tracelint.readers.base import Format, TraceBuilder, make_call, text_or_empty
from tracelint.readers.records import Record
from tracelint.support.errors import unknown
from tracelint.support.safe_text import as_text

VERSION = 1
_TYPES = {Message: "message", ToolCall: "tool_call", ToolResult: "tool_result"}
_ROLES = ("system", "user", "assistant", "tool")
_STATUSES = ("ok", "error", "unknown")
_MISSING = ("context", "steps")
_FIELDS = {kind: kind.__struct_fields__ for kind in _TYPES}
_KIND_NAMES = {str: "text", int: "a whole number", dict: "an object", list: "a list"}


def to_native(trace: Trace) -> dict[str, Any]:
    """The run as native JSON data, which reads back the same."""
    run: dict[str, Any] = {"version": VERSION, "run_id": trace.run_id}
    if trace.final is not None:
        run["final"] = trace.final
    if trace.tools:
        run["tools"] = trace.tools
    if trace.tool_info:
        run["tool_info"] = trace.tool_info
    if trace.missing:
        run["missing"] = trace.missing
    return run | {"steps": [_write_step(step) for step in trace.steps]}


def _write_step(step: Step) -> dict[str, Any]:
    values = ((name, getattr(step, name)) for name in _FIELDS[type(step)] if name != "line")
    return {"type": _TYPES[type(step)]} | {k: v for k, v in values if v is not None or k == "content"}


def _recognises(value: Any) -> bool:
    steps = value.get("steps") if isinstance(value, dict) else None
    if not isinstance(steps, list):
        return False
    if not steps:
        return "run_id" in value and "messages" not in value
    return any(isinstance(step, dict) and step.get("type") in _TYPES.values() for step in steps)


def _read(records: list[Record]) -> Iterator[Trace]:
    for record in records:
        run = record.value
        if isinstance(version := run.get("version"), int) and version > VERSION:
            raise record.error(f"has version {version}, and this tracelint reads version {VERSION}")
        builder = TraceBuilder(record)
        if isinstance(tools := run.get("tools"), dict):
            builder.tools = tools
        builder.declare(tools)
        if isinstance(described := run.get("tool_info"), dict):
            for name, info in described.items():
                builder.describe(name, info if isinstance(info, dict) else {})
        if (missing := run.get("missing")) is not None and missing not in _MISSING:
            raise record.error(unknown("value of `missing`", as_text(missing), _MISSING))
        builder.steps = [_read_step(record.within(step)) for step in run["steps"]]
        trace = builder.finish(run.get("run_id"), run.get("final"))
        trace.missing = missing
        yield trace


def _optional(record: Record, key: str, kind: type) -> Any:
    value = record.value.get(key)
    if value is not None and type(value) is not kind:
        raise record.error(f"a step's {key!r} must be {_KIND_NAMES[kind]}")
    return value


def _choice(record: Record, key: str, choices: tuple[str, ...], default: str = "") -> Any:
    value = record.value.get(key) or default
    if value not in choices:
        raise record.error(unknown(f"step {key}", value, choices))
    return value


def _reason(value: Any) -> str | None:
    return "not recorded" if value is True else as_text(value) if value else None


def _read_step(record: Record) -> Step:
    body = record.value
    if not isinstance(body, dict):
        raise record.error("each of `steps` must be an object with a `type`")
    step: Step
    match _choice(record, "type", tuple(_TYPES.values())):
        case "message":
            step = Message(_choice(record, "role", _ROLES), text_or_empty(body.get("content")))
        case "tool_call":
            step = _read_call(record)
        case _:
            step = ToolResult(
                text_or_empty(body.get("call_id")),
                body.get("content"),
                _choice(record, "status", _STATUSES, "unknown"),
                as_text(body["error"]) if body.get("error") else None,
                _optional(record, "http_status", int),
                _optional(record, "name", str),
                _reason(body.get("content_unavailable")),
            )
    step.agent, step.line = _optional(record, "agent", str), record.line
    step.meta, step.source = body.get("meta"), body.get("source")
    return step


def _read_call(record: Record) -> ToolCall:
    body = record.value
    if not _optional(record, "name", str):
        raise record.error("a tool call has no `name`")
    if "arguments" in body and "args" not in body:
        raise record.error("a native tool call has its arguments under `args`, not `arguments`")
    call = make_call(body.get("call_id"), body["name"], body.get("args"), record.line)
    if (raw_text := _optional(record, "raw_text", str)) is not None:
        parsed = decode_arguments(raw_text)
        if parsed is None:
            call.raw_text = raw_text
        call.args = call.args or parsed or {}
    call.schema, call.batch = body.get("schema"), _optional(record, "batch", int)
    call.args_unavailable = _reason(body.get("args_unavailable"))
    return call


NATIVE = Format("native", _recognises, _read)
