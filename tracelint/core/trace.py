"""The trace model: what an agent did, whatever format recorded it."""

from dataclasses import field
from typing import Any, Literal

import msgspec
from msgspec import Struct, structs

from tracelint.support.classes import dataclass, with_fields


@with_fields
class _Step(Struct, kw_only=True):
    agent: str | None = None
    line: int | None = None
    meta: Any = None
    source: Any = None

    def __eq__(self, other: object) -> bool:
        """Where a step was written is no part of it."""
        if not isinstance(other, _Step) or type(other) is not type(self):
            return NotImplemented
        return structs.astuple(structs.replace(self, line=other.line)) == structs.astuple(other)


@with_fields
class Message(_Step):
    role: str  # system, user, assistant or tool
    content: str


@with_fields
class ToolCall(_Step):
    call_id: str
    name: str
    args: dict[str, Any] = msgspec.field(default_factory=dict)
    raw_text: str | None = None  # the arguments as the model wrote them, when they did not parse
    schema: Any = None
    args_unavailable: str | None = None  # why the recording lacks the arguments
    batch: int | None = None  # shared by calls that the model made at once


@with_fields
class ToolResult(_Step):
    call_id: str
    content: Any = None
    status: Literal["ok", "error", "unknown"] = "unknown"  # of the transport, not of the action
    error: str | None = None
    http_status: int | None = None
    name: str | None = None
    content_unavailable: str | None = None  # why the recording lacks the content


Step = Message | ToolCall | ToolResult


@dataclass(slots=True)
class Trace:
    run_id: str
    steps: list[Step]
    final: str | None = None
    tools: dict[str, Any] = field(default_factory=dict)  # argument schemas that the trace carries, by tool
    path: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)
    tool_info: dict[str, dict[str, Any]] = field(default_factory=dict)  # `description` and `annotations`
    # What the recorder says it left out: some of what came before the run, or also some of its own steps.
    missing: Literal["context", "steps"] | None = None

    @property
    def answer(self) -> str:
        """The last thing that the agent said."""
        replies = (
            s.content for s in reversed(self.steps) if isinstance(s, Message) and s.role == "assistant"
        )
        return self.final or next(replies, "")
