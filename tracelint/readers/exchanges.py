"""Joins model requests, each of which repeats the history, into one run."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from tracelint.readers.messages import add_messages, answered, asked, declare_tools
from tracelint.readers.openai import Chat
from tracelint.readers.records import Record
from tracelint.trace import Message, Step, ToolCall, ToolResult, Trace


def read_exchanges(
    exchanges: Iterable[dict[str, Any]], run_id: str = "", record: Record | None = None
) -> Trace:
    """Each exchange is {"request": body, "response": body} of any of the three APIs. Raises `InputError`."""
    record = record or Record(None)
    trace = Trace(run_id, [], path=record.path, line=record.line)
    trace.steps = [step for steps in added_steps(exchanges, record, trace.tools) for step in steps]
    return trace


def added_steps(
    exchanges: Iterable[dict[str, Any]], record: Record, tools: dict[str, Any]
) -> Iterator[list[Step]]:
    """What each exchange adds to the run. The schemas that they declare are put in `tools`."""
    known: Counter[tuple[str, ...]] = Counter()  # the most times that one history has held each step
    waiting: Counter[str] = Counter()  # calls with no result yet, by id
    batches: dict[tuple[int, bool, int | None], int] = {}
    for number, exchange in enumerate(exchanges):
        request, reply = Chat(record), Chat(record)
        add_messages(request, asked(exchange), record.within(exchange))
        add_messages(reply, answered(exchange), record.within(exchange))
        declare_tools(request, exchange)
        tools |= request.tools
        added = []
        latest = max((n for n, step in enumerate(request.steps) if _by_model(step)), default=-1)
        held: Counter[tuple[str, ...]] = Counter()
        for n, step in enumerate(request.steps + reply.steps):
            held[key := _identity(step)] += 1
            replied = n >= len(request.steps)
            awaited = n > latest and isinstance(step, ToolResult) and waiting[step.call_id] > 0
            if replied or awaited or held[key] > known[key]:
                added.append(step)
                if isinstance(step, ToolCall):
                    step.batch = batches.setdefault((number, replied, step.batch), len(batches) + 1)
                    waiting[step.call_id] += 1
                elif isinstance(step, ToolResult) and waiting[step.call_id]:
                    waiting[step.call_id] -= 1
        known |= held
        yield added


def _by_model(step: Step) -> bool:
    return isinstance(step, ToolCall) or (isinstance(step, Message) and step.role == "assistant")


def _identity(step: Step) -> tuple[str, ...]:
    """Frameworks respell what they send back, and shorten old results."""
    if isinstance(step, Message):
        return step.role, "".join(step.content.split())
    return ("call", step.call_id, step.name) if isinstance(step, ToolCall) else ("result", step.call_id)
