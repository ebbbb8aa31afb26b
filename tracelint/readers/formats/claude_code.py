"""Claude Code's session logs and its stream-json output: Anthropic messages, a block or so a line."""

from typing import Any

from tracelint.core.trace import Message, ToolCall
from tracelint.readers.base import Format, Runs, fields, text_or_empty
from tracelint.readers.messages import add_messages
from tracelint.readers.messages.openai import Chat
from tracelint.readers.records import Record
from tracelint.support.values import UNUSUAL, parse_usual

_NOTES = ("summary", "file-history-snapshot", "control_request", "control_response", "keep_alive")
# Other agents borrow these events, and put their calls on lines of their own.
_FOREIGN_STEPS = ("tool_call", "tool_use", "tool_result", "function_call")
_SESSION_KEYS = {"sessionId", "session_id", "messageId"}
_BY_HARNESS = ("isMeta", "isSynthetic", "isCompactSummary", "isApiErrorMessage")
_HARNESS_TAGS = ("<task-notification>", "<teammate-message", "<local-command-stdout>", "<bash-stdout>")
_NO_STEPS = "holds no messages; record with `claude -p --output-format stream-json --verbose`"


def _recognises(value: Any) -> bool:
    if (
        not isinstance(value, dict)
        or not isinstance(kind := value.get("type"), str)
        or kind in _FOREIGN_STEPS
    ):
        return False
    if kind in ("user", "assistant") and isinstance(value.get("message"), dict):
        return "content" in value["message"]
    return "parentUuid" in value or (kind in ("system", "result") and {"subtype", "session_id"} <= set(value))


def _beside(value: Any) -> bool:
    if fields(value).get("type") in (None, "user", "assistant", *_FOREIGN_STEPS):
        return False
    return value["type"] in _NOTES or not _SESSION_KEYS.isdisjoint(value)


class _Session:
    def __init__(self, run_id: str, record: Record) -> None:
        self.run_id = run_id
        self.chat = Chat(record)
        self._batches: dict[str, int | None] = {}
        self._calls: set[tuple[str, str]] = set()

    def add(self, entry: dict[str, Any], record: Record, agent: str | None) -> None:
        steps = self.chat.steps
        message = entry.get("message")
        if not isinstance(message, dict):
            raise record.error("`message` must be an object")
        start, response = len(steps), text_or_empty(message.get("id"))
        with self.chat.acting_as(agent):
            add_messages(self.chat, [{"role": entry["type"], "content": message.get("content")}], record)
        added, steps[start:] = steps[start:], []
        # A sub-agent's prompt is its parent's, and cannot stand for the user's consent.
        injected = _by_harness(entry) or (agent and entry["type"] == "user")
        for step in added:
            if isinstance(step, Message):
                if not step.content:  # a line with only thinking
                    continue
                tagged = step.role == "user" and step.content.lstrip().startswith(_HARNESS_TAGS)
                if injected or tagged or message.get("model") == "<synthetic>":
                    step.role = "system"
            elif isinstance(step, ToolCall) and response:
                if step.call_id and (response, step.call_id) in self._calls:
                    continue
                self._calls.add((response, step.call_id))
                step.batch = self._batches.setdefault(response, step.batch)
            steps.append(step)


def _by_harness(entry: dict[str, Any]) -> bool:
    origin = entry.get("origin")
    return any(map(entry.get, _BY_HARNESS)) or (
        bool(origin) and fields(origin).get("kind", "human") != "human"
    )


def is_only_work(line: bytes) -> bool:
    """Whether a line is plainly the model's or a tool's, and so gives no user's or system's message."""
    try:
        entry = fields(parse_usual(line))
    except UNUSUAL:
        return False
    kind, message = entry.get("type"), fields(entry.get("message"))
    if "parentUuid" not in entry:
        return kind in _NOTES
    if kind == "assistant":
        return not _by_harness(entry) and message.get("model") != "<synthetic>"
    if kind == "user":
        blocks = message.get("content")
        return isinstance(blocks, list) and all(
            fields(block).get("type") == "tool_result" and "tool_use_id" in block for block in blocks
        )
    return _recognises(entry) and fields(entry.get("attachment")).get("type") != "queued_command"


def _queued(attachment: dict[str, Any]) -> dict[str, Any]:
    """What arrived while the agent worked, as a user's line. Notifications come by the same queue."""
    line = attachment | {"type": "user", "message": {"content": attachment.get("prompt")}}
    return line if attachment.get("commandMode") in (None, "prompt") else line | {"isMeta": True}


def _begins_branch(entry: dict[str, Any]) -> bool:
    """A prompt or a response. Results and notes fork off the live chain too, as with parallel calls."""
    if entry["type"] != "user":
        return bool(entry["type"] == "assistant")
    blocks = fields(entry.get("message")).get("content")
    is_result = isinstance(blocks, list) and any("tool_use_id" in fields(block) for block in blocks)
    return not (is_result or _by_harness(entry))


def _abandoned(records: list[Record]) -> set[str]:
    """The uuids of what a rewind or a retry left behind. Each tree's last branch is its live one."""
    lines: dict[str, dict[str, Any]] = {}
    parents: dict[str, str] = {}
    for record in records:
        if isinstance(uuid := record.value.get("uuid"), str) and uuid not in lines:
            if isinstance(parent := record.value.get("parentUuid"), str) and parent in lines:
                parents[uuid] = parent
            lines[uuid] = record.value
    if len(set(parents.values())) == len(parents):
        return set()
    roots: dict[str, str] = {}
    ends: dict[tuple[str, str | None], str] = {}
    for uuid, entry in lines.items():
        roots[uuid] = roots[parents[uuid]] if uuid in parents else uuid
        if _begins_branch(entry):
            ends[roots[uuid], _agent(entry, "sidechain")] = uuid
    live: set[str] = set()
    for uuid in ends.values():
        while uuid and uuid not in live:
            live.add(uuid)
            uuid = parents.get(uuid, "")

    def response(uuid: str) -> str:
        return text_or_empty(fields(lines[uuid].get("message")).get("id")) or uuid

    kept = set(map(response, live))
    dead: set[str] = set()
    for uuid, parent in parents.items():
        if parent in dead or (response(uuid) not in kept and _begins_branch(lines[uuid])):
            dead.add(uuid)
    return dead


def _read(records: list[Record]) -> Runs:
    abandoned = _abandoned(records)
    sessions: dict[str, _Session] = {}
    placed: dict[str, tuple[_Session, str | None]] = {}  # by the uuid of each line
    for record in records:
        entry = record.value
        uuid = text_or_empty(entry.get("uuid"))
        if uuid in placed or uuid in abandoned:  # resuming writes earlier lines again
            continue
        # A resumed session has a new id, but its lines go on from the old ones.
        session, inherited = placed.get(text_or_empty(entry.get("parentUuid")), (None, None))
        run_id = text_or_empty(entry.get("sessionId") or entry.get("session_id"))
        session = sessions[run_id] = session or sessions.get(run_id) or _Session(run_id, record)
        agent = _agent(entry, inherited)
        if uuid:
            placed[uuid] = session, agent
        if entry["type"] in ("user", "assistant"):
            session.add(entry, record, agent)
        elif fields(entry.get("attachment")).get("type") == "queued_command":
            session.add(_queued(entry["attachment"]), record, agent)
    spoken = [session for session in dict.fromkeys(sessions.values()) if session.chat.steps]
    yield from (session.chat.finish(session.run_id) for session in spoken)
    if not spoken:
        yield records[0].error(_NO_STEPS)


def _agent(entry: dict[str, Any], inherited: str | None) -> str | None:
    if entry.get("isSidechain"):
        return text_or_empty(entry.get("agentId") or inherited or entry.get("uuid") or "sidechain")
    return text_or_empty(entry.get("parent_tool_use_id")) or None


FORMAT = Format("claude-code", _recognises, _read, gathers=_recognises, beside=_beside)
