"""What all lists of messages share: the envelope around them, and one reader for their dialects."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from tracelint.core.payloads import decode
from tracelint.core.trace import Step, Trace
from tracelint.readers.base import Format, SelfChecking, fields, pick, require_sound
from tracelint.readers.messages import gemini
from tracelint.readers.messages.blocks import ANTHROPIC, BEDROCK
from tracelint.readers.messages.datasets import SHAREGPT, as_plain_run
from tracelint.readers.messages.langchain import LANGCHAIN
from tracelint.readers.messages.openai import Chat, Dialect
from tracelint.readers.messages.parts import PARTS
from tracelint.readers.messages.pydantic_ai import PYDANTIC_AI
from tracelint.readers.messages.responses import RESPONSES
from tracelint.readers.messages.usual import add_usual, left_unread, parse_run
from tracelint.readers.records import Record
from tracelint.support.safe_text import as_text

# Each message is read by the dialect that owns it. Those that none owns are OpenAI chat.
_DIALECTS = (LANGCHAIN, PYDANTIC_AI, ANTHROPIC, BEDROCK, gemini.GEMINI, PARTS, SHAREGPT, RESPONSES)
_MESSAGE_LISTS = (
    "messages",
    "traj",
    "trajectory",
    "conversation",
    "conversations",
    "history",
    "input",
    "contents",
    "events",
)
_TOOLLESS_KEYS = frozenset({"messages", "run_id", "id", "final", "model"})
_BARE_KEYS = _TOOLLESS_KEYS | {"tools"}
_REQUESTS = ("request", "responses_create_params")
_PROMPTS = ("system", "instructions", "systemInstruction", "system_instruction")
RUN_IDS = ("run_id", "id", "trace_id")
_ID_PARTS = ("suite_name", "user_task_id", "injection_task_id", "task_id", "trial")


def _is_plain_chat(message: dict[str, Any]) -> bool:
    """Most messages are, and this spares asking each dialect."""
    return (
        "role" in message
        and "type" not in message
        and "parts" not in message
        and "toolInvocations" not in message
        and not isinstance(message.get("content"), list)
    )


def _owner(message: Any) -> Dialect | None:
    if isinstance(message, dict) and not _is_plain_chat(message):
        for dialect in _DIALECTS:
            if dialect.owns(message):
                return dialect
    return None


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and "messages" not in value and bool("role" in value or _owner(value))


def _is_talk(value: Any) -> bool:
    return isinstance(value, list) and any(map(_is_message, value))


def _request(run: dict[str, Any]) -> dict[str, Any]:
    request = next((run[key] for key in _REQUESTS if isinstance(run.get(key), dict)), None)
    return request if request is not None and not _listed(run) else run


def _setting(request: dict[str, Any], key: str) -> Any:
    """Bedrock keeps tools under `toolConfig`; Gemini's SDK keeps them and the prompt under `config`."""
    places = (request, request.get("toolConfig"), request.get("config"))
    return next((place[key] for place in places if isinstance(place, dict) and place.get(key)), None)


def _listed(run: dict[str, Any]) -> list[Any]:
    return next((run[key] for key in _MESSAGE_LISTS if _is_talk(run.get(key))), [])


def asked(run: dict[str, Any]) -> list[Any]:
    """The messages of a run or of its request, with a system prompt that is kept beside them."""
    request = _request(run)
    messages = _listed(request)
    question = request.get("input", request.get("contents"))
    if not messages and isinstance(question, str) and ("model" in request or answered(run)):
        messages = [{"role": "user", "content": question}]
    if not messages:
        return []
    prompts = (_setting(request, key) for key in _PROMPTS)
    texts = (prompt.get("parts") if isinstance(prompt, dict) else prompt for prompt in prompts)
    return [{"role": "system", "content": text} for text in texts if isinstance(text, str | list)] + messages


def answered(run: dict[str, Any]) -> list[Any]:
    """The model's answer, in a log that keeps it beside the request."""
    for reply in (run.get("response"), run):
        match reply:
            case {"choices": [{"message": message}, *_]}:
                return [message]
            case {"candidates": [{"content": {"parts": _} as message}, *_]}:
                return [message | {"role": "model"}]
            case {"output": {"message": {"role": _} as message}}:
                return [message]
            case {"role": "assistant", "content": list()}:
                return [reply]
            case {"output": [{"type": _}, *_] as items} if _is_talk(items):
                return list(items)
            case {"output": [{"role": _}, *_] as items} | {"output": {"messages": list(items)}}:
                return list(items)
            case {"output": {"role": "assistant"} as said} | {"response": {"role": "assistant"} as said}:
                return [said]
            case {"message": {"role": "assistant"} as message} if reply is not run:  # Ollama, Cohere
                return [message]
    return []


def _messages_in(value: Any) -> list[Any]:
    if not isinstance(value, dict):
        return value if _is_talk(value) else []
    if value.keys() <= _BARE_KEYS and _is_talk(value.get("messages")):
        return list(value["messages"])
    value = as_plain_run(value)
    messages, answer = asked(value), answered(value)
    if messages and answer[: len(messages)] == messages:  # an agent returns the whole conversation
        return answer
    repeated = _request(value) is value and messages[-len(answer) :] == answer
    return messages if repeated or not messages else messages + answer


def add_messages(chat: Chat, messages: list[Any], record: Record) -> bool:
    """Whether all were usual ones, whose types are checked as they are read."""
    usual = True
    for message in messages if record.lines else left_unread(chat, messages, record.line):
        usual = False
        if dialect := _owner(message):
            dialect.add(chat, message, record.within(message))
        else:
            chat.add(message, record)
    return usual


def steps_of(messages: list[Any], record: Record) -> list[Step]:
    chat = Chat(record)
    add_messages(chat, messages, record)
    return chat.steps


def declare_tools(chat: Chat, run: dict[str, Any]) -> None:
    request = _request(run)
    tools = _setting(request, "tools") or request.get("functions")
    if isinstance(tools, str):  # data sets keep them as text, so that each row has the same columns
        tools = decode(tools).value
    if isinstance(tools, list):
        chat.declare([_definition(each) for tool in tools for each in gemini.declared(tool)])


def _definition(tool: Any) -> Any:
    match tool:
        case {"toolSpec": {"name": name, "inputSchema": {"json": schema}}}:  # Bedrock
            return {"name": name, "parameters": schema}
        case {"name_for_model": name}:  # Qwen-Agent
            return tool | {"name": name}
    return tool


def _is_cline(opening: Any) -> bool:
    match opening:
        case {"role": "user", "content": [{"text": str(task)}, *rest]} if task.startswith("<task>"):
            return any(str(fields(block).get("text")).startswith("<environment_details>") for block in rest)
    return False


def _read(records: list[Record]) -> Iterator[Trace]:
    first = records[0]
    chat = Chat(first)
    if _is_message(first.value):
        for record in records:
            add_messages(chat, [record.value], record)
        yield require_sound(chat.finish())
        return
    if type(first.value) is list and _is_cline(first.value[0]):
        from tracelint.readers.messages.cline import add_task

        add_task(chat, first.value, first)
        yield require_sound(chat.finish())
        return
    run = first.value if isinstance(first.value, dict) else {}
    if not (_TOOLLESS_KEYS.issuperset(run) and isinstance(run.get("messages"), list)):
        run = as_plain_run(run)
        declare_tools(chat, run)
    usual = add_messages(chat, _messages_in(run or first.value), first)
    trace = chat.finish(_run_id(run), run.get("final"))
    yield trace if usual else require_sound(trace)


def usual_run(data: bytes, path: str, line: int) -> Trace | None:
    """What `_read` would give, if the line is a run with calls and nothing unusual in it."""
    with suppress(Exception):  # the full reader meets it too, and explains it
        run, chat = parse_run(data), Chat(Record(None, path, line))
        if run.tools is not None:
            declare_tools(chat, {"tools": run.tools})
        if next(add_usual(chat, run.messages, line), None) is None and chat.batches:
            return chat.finish(run.id if run.run_id is None else run.run_id, run.final)
    return None


def _run_id(run: dict[str, Any]) -> Any:
    if (given := pick(run, *RUN_IDS)) is not None:
        return given
    return "/".join(as_text(run[key]) for key in _ID_PARTS if run.get(key) is not None)


def _format(name: str | None) -> Format:
    def recognises(value: Any) -> bool:
        """Plain text is the same in every dialect, and a file of single messages must stay together."""
        if _is_message(value):
            return True
        messages = _messages_in(value)
        if name is None:
            return bool(messages)
        unusual = [one for one in messages if type(one) is not dict or not _is_plain_chat(one)]
        owner = next(filter(None, map(_owner, unusual)), None)
        return bool(messages) and (owner is None or owner.name == name)

    return SelfChecking(name or "openai", recognises, _read, gathers=_is_message)


# All dialects have one reader, so where no format is named there is no need to tell them apart.
ANY_MESSAGES = _format(None)
MESSAGE_FORMATS = [_format(name) for name in dict.fromkeys(("openai", *(each.name for each in _DIALECTS)))]
