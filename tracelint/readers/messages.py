"""What all lists of messages share: the envelope around them, and one reader for their dialects."""

from collections.abc import Iterator
from typing import Any

from tracelint.payloads import as_text
from tracelint.readers.anthropic import ANTHROPIC
from tracelint.readers.base import Format
from tracelint.readers.openai import Chat, Dialect
from tracelint.readers.records import Record
from tracelint.readers.responses import RESPONSES
from tracelint.trace import Trace

# Each message is read by the dialect that owns it. Those that none owns are OpenAI chat.
_DIALECTS = (ANTHROPIC, RESPONSES)
_MESSAGE_LISTS = ("messages", "traj", "trajectory", "conversation", "history", "input")
_PROMPTS = ("system", "instructions")
_ID_PARTS = ("suite_name", "user_task_id", "injection_task_id", "task_id", "trial")


def _owner(message: Any) -> Dialect | None:
    if isinstance(message, dict):
        for dialect in _DIALECTS:
            if dialect.owns(message):
                return dialect
    return None


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and "messages" not in value and bool("role" in value or _owner(value))


def _is_talk(value: Any) -> bool:
    return isinstance(value, list) and any(map(_is_message, value))


def _request(run: dict[str, Any]) -> dict[str, Any]:
    request = run.get("request")
    return request if isinstance(request, dict) and not _listed(run) else run


def _listed(run: dict[str, Any]) -> list[Any]:
    return next((run[key] for key in _MESSAGE_LISTS if _is_talk(run.get(key))), [])


def asked(run: dict[str, Any]) -> list[Any]:
    """The messages of a run or of its request, with a system prompt that is kept beside them."""
    request = _request(run)
    messages = _listed(request)
    if not messages and isinstance(request.get("input"), str) and ("model" in request or answered(run)):
        messages = [{"role": "user", "content": request["input"]}]
    prompts = (request[key] for key in _PROMPTS if request.get(key) and isinstance(request[key], str | list))
    return [*({"role": "system", "content": prompt} for prompt in prompts), *messages] if messages else []


def answered(run: dict[str, Any]) -> list[Any]:
    """The model's answer, in a log that keeps it beside the request."""
    for reply in (run.get("response"), run):
        match reply:
            case {"choices": [{"message": message}, *_]}:
                return [message]
            case {"role": "assistant", "content": list()}:
                return [reply]
            case {"output": [{"type": _}, *_] as items} if _is_talk(items):
                return list(items)
    return []


def _messages_in(value: Any) -> list[Any]:
    if not isinstance(value, dict):
        return value if _is_talk(value) else []
    messages, answer = asked(value), answered(value)
    repeated = "request" not in value and messages[-len(answer) :] == answer
    return messages if repeated or not messages else messages + answer


def add_messages(chat: Chat, messages: list[Any], record: Record) -> None:
    for message in messages:
        if dialect := _owner(message):
            dialect.add(chat, message, record.within(message))
        else:
            chat.add(message, record)


def declare_tools(chat: Chat, run: dict[str, Any]) -> None:
    request = _request(run)
    chat.declare(request.get("tools") or request.get("functions"))


def _read(records: list[Record]) -> Iterator[Trace]:
    first = records[0]
    chat = Chat(first)
    if _is_message(first.value):
        for record in records:
            add_messages(chat, [record.value], record)
        yield chat.finish()
        return
    run = first.value if isinstance(first.value, dict) else {}
    add_messages(chat, _messages_in(first.value), first)
    declare_tools(chat, run)
    yield chat.finish(_run_id(run), run.get("final"))


def _run_id(run: dict[str, Any]) -> Any:
    for key in ("run_id", "id", "trace_id"):
        if run.get(key) is not None:
            return run[key]
    return "/".join(as_text(run[key]) for key in _ID_PARTS if run.get(key) is not None)


def _format(name: str) -> Format:
    def recognises(value: Any) -> bool:
        """Plain text is the same in every dialect, and a file of single messages must stay together."""
        if _is_message(value):
            return True
        messages = _messages_in(value)
        owner = next(filter(None, map(_owner, messages)), None)
        return bool(messages) and (owner is None or owner.name == name)

    return Format(name, recognises, _read, gathers=_is_message)


MESSAGE_FORMATS = [_format(name) for name in ("openai", *(dialect.name for dialect in _DIALECTS))]
