"""What every reader is, and the builder that they share."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from tracelint.core.payloads import decode_arguments
from tracelint.core.trace import Message, Step, ToolCall, ToolResult, Trace
from tracelint.readers.records import Record, read_records
from tracelint.support import RULES_FOLDER
from tracelint.support.classes import dataclass
from tracelint.support.errors import InputError
from tracelint.support.safe_text import as_text
from tracelint.support.values import parse_text

EMPTY_RUN = "this run is empty: it has no messages and no tool calls"
Runs = Iterator[Trace | InputError]  # what cannot be read stands in its place as an error
_Read = TypeVar("_Read")
_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


@dataclass(frozen=True, slots=True)
class Format:
    """`read` gets one record, or together all the records of a file for which `gathers` holds."""

    name: str
    recognises: Callable[[Any], bool]
    read: Callable[[list[Record]], Iterable[Trace | InputError]]
    gathers: Callable[[Any], bool] = lambda value: False
    # Lines of a gathered log that say nothing of the run. They are dropped if the file holds such a log.
    beside: Callable[[Any], bool] = lambda value: False
    # What it gathers is held until all files are read.
    across_files: bool = False
    # A file that is not JSON is chosen by its first 4 KB, and `records` splits it, given its path.
    # Each record then goes to the first format that recognises it, this one first.
    opens: Callable[[bytes], bool] = lambda head: False
    records: Callable[[str], Iterable[Record | InputError]] = read_records
    # It drops undone branches, so a call in a record that gave none is no sign of a misreading.
    leaves_out_calls: bool = False


class SelfChecking(Format):
    """Its reader calls `require_sound` itself, on the runs that could need it."""

    __slots__ = ()


def or_error(read: Callable[..., _Read], *parts: Any) -> _Read | InputError:
    """A run that cannot be read must not cost the runs after it."""
    try:
        return read(*parts)
    except InputError as error:
        return error


def require_sound(trace: Trace) -> Trace:
    """Damaged input may pass through a reader, and must not reach the rules."""
    if not (isinstance(trace.run_id, str) and all(map(_is_sound, trace.steps))):
        raise TypeError("an id, a name or a text has the wrong type")
    return trace


def _is_sound(step: Step) -> bool:
    if step.agent is not None and not isinstance(step.agent, str):
        return False
    if isinstance(step, Message):
        return isinstance(step.content, str) and step.role in ("system", "user", "assistant", "tool")
    if isinstance(step, ToolResult):
        return all(isinstance(text, str) for text in (step.call_id, step.name or "", step.error or ""))
    return isinstance(step.call_id, str) and isinstance(step.name, str) and isinstance(step.args, dict)


def table(name: str) -> Any:
    """One of the tables of names in rules/formats."""
    return json.loads((RULES_FOLDER / "formats" / f"{name}.json").read_bytes())


def text_or_empty(value: Any) -> str:
    return "" if value is None else as_text(value)


def fields(value: Any) -> dict[str, Any]:
    """For what only annotates a run: another shape is no reason to refuse it."""
    return value if isinstance(value, dict) else {}


def parsed(value: Any) -> Any:
    """For a value that may have been stored as text."""
    return parse_text(value) if isinstance(value, str) else value


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def objects(holder: dict[str, Any], key: str, record: Record) -> list[dict[str, Any]]:
    """For what holds steps: passing over another shape could hide calls."""
    listed = holder.get(key) or []
    if not isinstance(listed, list) or not all(isinstance(item, dict) for item in listed):
        raise record.error(f"`{key}` must be a list of objects", holder)
    return listed


def pick(holder: dict[str, Any], *keys: str) -> Any:
    """The first of these that is there and not null."""
    for key in keys:
        if (value := holder.get(key)) is not None:
            return value
    return None


def make_result(
    call_id: Any, content: Any, line: int | None, failed: Any = False, name: Any = None, error: Any = None
) -> ToolResult:
    """An `error` says why it failed."""
    status: Any = "error" if failed or error else "unknown"
    said, tool = as_text(error) if error else None, text_or_empty(name) or None
    return ToolResult(text_or_empty(call_id), content, status, said, name=tool, line=line)


def make_call(call_id: Any, name: str, arguments: Any, line: int | None) -> ToolCall:
    args = decode_arguments(arguments)
    raw_text = as_text(arguments) if args is None else None
    return ToolCall(text_or_empty(call_id), name, args or {}, raw_text, line=line)


class TraceBuilder:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.steps: list[Step] = []
        self.tools: dict[str, Any] = {}
        self.tool_info: dict[str, dict[str, Any]] = {}
        self.batches = 0

    def say(self, role: str, text: str, line: int | None) -> None:
        self.steps.append(Message(role, text, line=line))

    def respond(self, text: str, calls: list[ToolCall], line: int | None) -> None:
        """One response of the model, which wrote its text before it saw any of the results."""
        if text or not calls:
            self.say("assistant", text, line)
        if calls:
            self.batches += 1
            for call in calls:
                call.batch = self.batches
            self.steps += calls

    @contextmanager
    def acting_as(self, agent: str | None) -> Iterator[None]:
        """Gives an agent the steps that are added meanwhile."""
        start = len(self.steps)
        yield
        for step in self.steps[start:]:
            step.agent = step.agent or agent

    def declare(self, definitions: Any) -> None:
        """Keeps the argument schemas of a list of tool definitions, and what it says of each tool."""
        for definition in definitions if isinstance(definitions, list) else ():
            body = fields(fields(definition).get("function", definition))
            if isinstance(body.get("name"), str):
                schema = body.get("parameters") or body.get("input_schema") or body.get("inputSchema")
                self.tools[body["name"]] = fields(schema)
                self.describe(body["name"], body)

    def describe(self, tool: str, definition: dict[str, Any]) -> None:
        info: dict[str, Any] = {}
        if isinstance(description := definition.get("description"), str) and description:
            info["description"] = description
        if given := fields(definition.get("annotations")):
            hints = {key: given[key] for key in _HINTS if isinstance(given.get(key), bool)}
            info |= {"annotations": hints} if hints else {}
        if info:
            self.tool_info[tool] = self.tool_info[tool] | info if tool in self.tool_info else info

    def finish(self, run_id: Any = None, final: Any = None) -> Trace:
        final = None if final is None else as_text(final)
        path, line = self.record.path, self.record.line
        return Trace(text_or_empty(run_id), self.steps, final, self.tools, path, line, self.tool_info)
