"""The quick way to read chat messages that are exactly as OpenAI's API writes them.

Their types are checked as they are parsed. It gives the steps that `Chat.add` would, and a property test
holds it to that.
"""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct, convert
from msgspec.json import Decoder

from tracelint.core.trace import Message, ToolCall, ToolResult
from tracelint.readers.base import TraceBuilder
from tracelint.support.values import UNUSUAL, parse_usual


class _Exact(Struct, forbid_unknown_fields=True, gc=False):
    pass


class _Function(_Exact):
    name: str
    arguments: Any


class _Call(_Exact):
    id: str
    function: _Function
    type: Literal["function"] = "function"
    index: int | None = None


class UsualMessage(_Exact):
    role: Literal["system", "user", "assistant", "tool"]
    content: Any = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None
    name: str | None = None
    # The SDK's `model_dump()` spells these out.
    refusal: None = None
    audio: None = None
    function_call: None = None
    annotations: tuple[()] | None = None


class UsualRun(_Exact):
    messages: list[UsualMessage]
    run_id: Any = None
    id: Any = None
    final: Any = None
    model: Any = None
    tools: Any = None


_MESSAGES = list[UsualMessage]
parse_run = Decoder(UsualRun).decode


def add_usual(chat: TraceBuilder, messages: list[UsualMessage], line: int | None) -> Iterator[int]:
    """Yields the index of each message that it leaves to the caller, in its turn."""
    steps = chat.steps
    for at, message in enumerate(messages):
        role, content = message.role, message.content
        if role == "tool":
            if type(content) is str and message.tool_call_id and steps and type(steps[-1]) is not Message:
                name = message.name or None
                steps.append(ToolResult(message.tool_call_id, content, name=name, line=line))
            else:
                yield at
        elif message.tool_call_id or not (
            content is None
            or (
                type(content) is str and not ("<" in content and ("<think>" in content or "<tool" in content))
            )
        ):
            yield at
        elif not message.tool_calls:
            steps.append(Message(role, content or "", line=line))
        elif role == "assistant" and (calls := _calls(message.tool_calls, chat.batches + 1, line)):
            if content:
                steps.append(Message(role, content, line=line))
            steps += calls
            chat.batches += 1
        else:
            yield at


def left_unread(chat: TraceBuilder, messages: list[Any], line: int | None) -> Iterator[Any]:
    """As `add_usual`, for messages that are already parsed."""
    try:
        return map(messages.__getitem__, add_usual(chat, convert(messages, _MESSAGES), line))
    except UNUSUAL:
        return iter(messages)


def _calls(written: list[_Call], batch: int, line: int | None) -> list[ToolCall]:
    calls = []
    for call in written:
        function = call.function
        try:
            args = parse_usual(function.arguments) if type(function.arguments) is str else None
        except UNUSUAL:
            return []
        if type(args) is not dict or not function.name:
            return []
        calls.append(ToolCall(call.id, function.name, args, batch=batch, line=line))
    return calls
