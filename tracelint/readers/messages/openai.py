"""OpenAI chat messages, with the tau-bench, tau2 and AgentDojo dialects."""

import re
from collections.abc import Callable
from itertools import takewhile
from typing import Any

from msgspec import Struct

from tracelint.core.payloads import decode
from tracelint.core.trace import Message, ToolCall, ToolResult
from tracelint.readers.base import TraceBuilder, as_list, make_call, make_result, parsed, text_or_empty
from tracelint.readers.messages import tags
from tracelint.readers.records import Record
from tracelint.support.errors import InputError, unknown

_AS_TEXT = "a message is text, not an object; save the SDK's messages with model_dump(), not str()"
_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "model", "gpt", "ai"), "assistant"),
    **dict.fromkeys(("function_call", "tool_call"), "call"),  # the content is a call, as JSON
    **dict.fromkeys(
        ("tool", "function", "observation", "ipython", "tool_response", "function_response"), "tool"
    ),
}
_READ_KEYS = frozenset({"role", "content", "tool_calls", "function_call"})
_CALL_WORDS = re.compile(r"(?:tool|function)[_-]?(?:call|use|invocation|result|response|return)|^tool-", re.I)
_BLOCK_LISTS = ("items", "blocks", "contents")
_KIND_KEYS = ("type", "content_type", "block_type", "$type")
# How smolagents words calls and results in an agent's memory.
_CALLING = "Calling tools:\n"
_OBSERVED = r"(?s)(?:Call id: (\S+)\n)?(Observation|Error):\n(.*)"
_TEXT_BLOCKS = ("text", "input_text", "output_text", "refusal")

Part = ToolCall | ToolResult | str | dict[str, Any] | None  # a dict is a block of text, an image or the like


class Dialect(Struct, frozen=True):
    """Another API's messages: `add` reads those for which `owns` holds into the same `Chat`."""

    name: str
    owns: Callable[[dict[str, Any]], bool]
    add: Callable[["Chat", dict[str, Any], Record], None]


def _unread(record: Record, part: Any, what: str) -> InputError:
    advice = "convert the run to OpenAI chat messages or to the native format"
    return record.error(f"holds tool calls in a form that tracelint does not read ({what}); {advice}", part)


class Chat(TraceBuilder):
    def add(self, message: Any, record: Record) -> None:
        if not isinstance(message, dict) or not isinstance(message.get("role"), str):
            _refuse_calls(message, record)
            raise record.error(_AS_TEXT if isinstance(message, str) else "a message has no `role`", message)
        role = _ROLES.get(message["role"].replace("-", "_"))
        if role is None:
            raise record.error(unknown("role", message["role"], _ROLES), message)
        if role == "tool":
            if message.get("requestor") != "user":
                self._add_result(message, record)
            return
        if not message.keys() <= _READ_KEYS:
            _refuse_calls({k: v for k, v in message.items() if k not in _READ_KEYS}, record, message)
            if not message.get("tool_calls") and not message.get("function_call"):
                parts = message["parts"] if isinstance(message.get("parts"), list) else []
                for part in (message.get("additional_kwargs"), *parts, *_other_blocks(message)):
                    _refuse_calls(part, record, message)
        if message.get("parts") and not message.get("content"):
            raise record.error("a message has `parts` and no `content`: it is not OpenAI chat", message)
        text = read_text(message.get("content") or message.get("refusal") or _other_blocks(message), record)
        line = record.line_of(message)
        if role == "assistant":
            self.respond(tags.without_thinking(text), read_calls(message, record), line)
        elif role == "call" and text.startswith(_CALLING):
            self.join_calls(_listed_calls(text.removeprefix(_CALLING), record.within(message)), line)
        elif role == "call":
            bodies = tags.split_calls(text)[1] or [text.strip()]
            self.join_calls(self._written_calls(bodies, record, line), line)
        elif role == "user" and tags.RESPONSE in text and self._awaits_result(record):
            text, bodies = tags.split(text, "tool_response")
            self.steps += [tags.result_in(body, line) for body in bodies]
            if text:
                self.say(role, text, line)
        elif text or not message.get("tool_calls"):  # in tau2 the user has tools too
            if role == "system" and "<tools>" in text:
                self.declare(tags.declared(text))
            self.say(role, text, line)

    def join_calls(self, calls: list[ToolCall], line: int | None) -> None:
        """For formats that list calls one by one: those in a row were made at once."""
        if self.steps and isinstance(last := self.steps[-1], ToolCall):
            for call in calls:
                call.batch = last.batch
            self.steps += calls
        else:
            self.respond("", calls, line)

    def run_tagged_calls(self, record: Record) -> None:
        """Tags in the last reply become calls once a harness answers. Until then they are only text."""
        last = self.steps[-1] if self.steps else None
        if isinstance(last, Message) and last.role == "assistant" and tags.has_call(last.content):
            text, bodies = tags.split_calls(last.content)
            self.steps.pop()
            self.respond(text, self._written_calls(bodies, record, last.line), last.line)

    def _written_calls(self, bodies: list[str], record: Record, line: int | None) -> list[ToolCall]:
        found = [tags.calls_in(body, self.tools, line) for body in bodies]
        if not all(found):
            raise _unread(Record(None, record.path, line), None, "a call in text, in no known notation")
        return [call for calls in found for call in calls]

    def _awaits_result(self, record: Record) -> bool:
        """A prompt may show the tags too, before any call is made."""
        self.run_tagged_calls(record)
        return bool(self.steps) and not isinstance(self.steps[-1], Message)

    def add_parts(self, role: Any, parts: list[Part], record: Record, keep_empty: bool = False) -> None:
        """One message whose text, calls and results stand side by side."""
        said: list[Any] = []
        calls: list[ToolCall] = []

        def flush(keep_empty: bool) -> None:
            text = read_text(said, record)
            if calls:
                self.respond(tags.without_thinking(text), calls.copy(), record.line)
            elif text or keep_empty:
                self.add({"role": role, "content": text}, record)
            said.clear()
            calls.clear()

        for part in parts:
            if isinstance(part, ToolResult):
                flush(False)  # a vendor runs its own tools in the middle of a message
                self.run_tagged_calls(record)
                self.steps.append(part)
            elif isinstance(part, ToolCall):
                calls.append(part)
            elif part:
                said.append(part)
        flush(keep_empty and not any(parts))

    def _add_result(self, message: dict[str, Any], record: Record) -> None:
        call_id, line = message.get("tool_call_id", message.get("id")), record.line_of(message)
        self.run_tagged_calls(record)
        if not (call_id or self.batches):
            raise _unread(record, message, "a tool message follows no `tool_calls`")
        content, error, name = message.get("content"), message.get("error"), message.get("name")
        if not call_id and isinstance(content, str) and content.lstrip().startswith(tags.RESPONSE):
            bodies = tags.split(content, "tool_response")[1]
            self.steps += [tags.result_in(body, line) for body in bodies]
            return
        if message["role"] == "tool-response" and (told := re.match(_OBSERVED, read_text(content, record))):
            self.steps.append(make_result(told[1], told[3], line, told[2] == "Error"))
            return
        if message["role"] == "observation" and (answers := self._one_for_each_call(content)):
            self.steps += [ToolResult("", answer, line=line) for answer in answers]
            return
        match content:
            case [{"type": "document", "document": {"data": data}}]:  # Cohere
                content = data
        if isinstance(content, list):
            if content and all(isinstance(b, dict) and b.keys() == {"type", "content"} for b in content):
                content = read_text(content, record)
            elif any(isinstance(b, dict) and _CALL_WORDS.search(str(b.get("type"))) for b in content):
                raise _unread(record, message, "tool result blocks")
        failed = error or message.get("is_error") is True or message.get("status") == "error"
        reason = None if error is True else error
        result = make_result(call_id, content, line, failed, name if isinstance(name, str) else None, reason)
        if error is False and not failed:
            result.status = "ok"
        self.steps.append(result)

    def _one_for_each_call(self, content: Any) -> list[Any]:
        """ShareGPT answers parallel calls with one list."""
        calls = sum(1 for _ in takewhile(lambda step: isinstance(step, ToolCall), reversed(self.steps)))
        answers = decode(content).value if calls > 1 else None
        return answers if isinstance(answers, list) and len(answers) == calls else []


def _listed_calls(text: str, record: Record) -> list[ToolCall]:
    """smolagents gives code, and often the final answer, as bare text in place of arguments."""
    calls = read_calls({"tool_calls": decode(text).value}, record)
    for call in calls:
        key = {"python_interpreter": "code", "final_answer": "answer"}.get(call.name)
        if key and call.raw_text is not None:
            call.args, call.raw_text = {key: call.raw_text}, None
    return calls


def _other_blocks(message: dict[str, Any]) -> list[Any]:
    """Semantic Kernel, LlamaIndex and Agent Framework have other names for a list of content."""
    return next((found for key in _BLOCK_LISTS if isinstance(found := message.get(key), list)), [])


def _refuse_calls(part: Any, record: Record, place: Any = None) -> None:
    """Passing over another format's calls would report their run as clean."""
    if isinstance(part, dict):
        for word in (*map(part.get, _KIND_KEYS), *(key for key, value in part.items() if value)):
            if isinstance(word, str) and _CALL_WORDS.search(word):
                raise _unread(record, place or part, f"`{word[:40]}`")


def read_text(content: Any, record: Record) -> str:
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        _refuse_calls(content, record)
        return text_or_empty(content)
    texts = []
    for block in content:
        _refuse_calls(block, record)
        if not isinstance(block, dict):
            texts.append(text_or_empty(block))
        elif block.get("type", "text") in _TEXT_BLOCKS:
            texts.append(text_or_empty(block.get("text") or block.get("content") or block.get("refusal")))
    return "\n".join(filter(None, texts))


def read_calls(message: dict[str, Any], record: Record) -> list[ToolCall]:
    listed = parsed(message.get("tool_calls") or message.get("function_call"))
    calls = []
    for call in as_list(listed or []):
        if not isinstance(call, dict):
            raise record.error("`tool_calls` must be a list of objects", message)
        if call.get("requestor") != "user":
            calls.append(read_call(call, record))
    return calls


def read_call(call: dict[str, Any], record: Record) -> ToolCall:
    function = call.get("function") or call.get("custom")
    body = function if isinstance(function, dict) else call
    name = function if isinstance(function, str) else body.get("name")
    if not name or not isinstance(name, str):
        raise record.error("a tool call has no name", call)
    arguments = body.get("arguments", body.get("args", body.get("parameters", body.get("input"))))
    if "custom" in call and isinstance(arguments, str):  # a custom tool takes free text
        arguments = {"input": arguments}
    return make_call(call.get("id"), name, arguments, record.line_of(call))
