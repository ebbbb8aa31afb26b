"""A trace indexed once with its contracts: the view that every check reads."""

import dataclasses
import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from tracelint.core.actions import Action
from tracelint.core.contracts import Contracts, ToolContract
from tracelint.core.effects import Effect, behind_gateway, effect_of_tool, refined, write_in
from tracelint.core.outcomes import UNANSWERED, Outcome, judge
from tracelint.core.payloads import Payload, decode
from tracelint.core.trace import Message, ToolCall, ToolResult, Trace
from tracelint.support.classes import with_fields
from tracelint.support.languages import name_words, pattern, words
from tracelint.support.validation import Schema, carried_schema

T = TypeVar("T")
STEP, NAME = attrgetter("step"), attrgetter("name")
_DEFAULT_HINTS = {
    "readOnlyHint": False,
    "destructiveHint": True,
    "idempotentHint": False,
    "openWorldHint": True,
}


@with_fields
class Call(Struct, eq=False, gc=False):
    """A tool call with its result, its contract and its outcome."""

    step: int
    name: str
    args: dict[str, Any]
    made: ToolCall
    contract: ToolContract
    turn: int  # how many times the user had spoken
    batch: int  # the step of the first call that was made together with this one
    effect: Effect
    inputs: dict[str, Any]  # `args`, or behind a gateway the arguments that it passes on
    writes: bool | None  # by its contract, or else inferred
    result: ToolResult | None = None
    result_step: int | None = None
    payload: Payload | None = None
    outcome: Outcome = UNANSWERED
    failed: bool = False
    succeeded: bool = False

    @property
    def action(self) -> Action:
        return self.effect.action

    @property
    def has_args(self) -> bool:
        """Whether `args` is what the model sent."""
        return self.made.args_unavailable is None and self.made.raw_text is None

    @property
    def key_argument(self) -> str | None:
        """The argument that holds a write's idempotency key: the declared one, or one with a usual name."""
        if self.contract.idempotency_key or not self.contract.side_effecting:
            return self.contract.idempotency_key
        for name in self.args:
            parts = name_words(name)
            # To approve_request, `request_id` names the thing to approve.
            names_thing = parts == ("request", "id") and (
                len(self.args) == 1 or "request" in name_words(self.name)
            )
            if (
                "".join(parts) in words("arguments.idempotency_keys")
                and not names_thing
                and name not in self.contract.identity
            ):
                return name
        return None

    @property
    def idempotency_key(self) -> Any:
        name = self.key_argument
        return self.args.get(name) if name else None

    @property
    def is_repeatable(self) -> bool:
        """Whether a write may be sent again just as it is."""
        return self.contract.idempotent or self.contract.polling or self.idempotency_key not in (None, "")

    @property
    def is_toggle(self) -> bool:
        return not words("tools.toggles").isdisjoint(name_words(self.name))

    @property
    def expects_result(self) -> bool:
        words = name_words(self.name)
        moves_money = words[:1] == ("transfer",) and "amount" in self.args
        return moves_money or not pattern("tools.closing", re.NOFLAG).match(" ".join(words))

    def answered_before(self, other: "Call") -> bool:
        """Whether the model could have seen this call's result when it made the other."""
        return self.result_step is not None and self.result_step < other.step and self.batch != other.batch


@with_fields
class Said(Struct, eq=False, gc=False):
    """A message with text in it."""

    step: int
    role: str
    text: str
    turn: int
    agent: str | None


class Run:
    def __init__(self, trace: Trace, contracts: Contracts) -> None:
        self.trace = _with_final_as_step(trace)
        self.contracts = contracts
        self.calls: list[Call] = []
        self.replies: list[Said] = []
        self.orphan_results: list[int] = []
        self.interjections: set[int] = set()  # steps in the user's role that the harness wrote
        self.heard = [""] * len(self.trace.steps)  # by step: what the user said, or a sound result's text
        self._shared: dict[Callable[[Run], Any], Any] = {}
        self.side_effects: list[Call] = []
        self.failures: list[Call] = []
        self._index()

    @cached_property
    def messages(self) -> list[Said]:
        replies = {reply.step: reply for reply in self.replies}
        messages, turn = [], 0
        for at, step in enumerate(self.trace.steps):
            if isinstance(step, Message):
                turn += step.role == "user" and at not in self.interjections
                if step.content and not step.content.isspace():
                    messages.append(replies.get(at) or Said(at, step.role, step.content, turn, step.agent))
        return messages

    def shared(self, analyse: Callable[["Run"], T]) -> T:
        """The result of an analysis that several checks need, computed once."""
        known = self._shared
        if analyse not in known:
            known[analyse] = analyse(self)
        found: T = known[analyse]
        return found

    def position(self, step: int) -> int:
        """How many calls stand before a step."""
        return bisect_left(self.calls, step, key=STEP)

    def call_at(self, step: int) -> Call:
        return self.calls[self.position(step)]

    def carried_schema(self, call: Call) -> Schema | None:
        body = call.made.schema or self.trace.tools.get(call.name)
        return carried_schema(body) if body else None

    def _index(self) -> None:
        waiting: _OpenCalls | None = None
        latest: Call | None = None  # most calls are answered at once, and never need listing
        batches: dict[tuple[str | None, int], int] = {}
        turn, request, heard, described = 0, "", self.heard, self.trace.tool_info
        terms_of = _terms(self.contracts)
        for at, step in enumerate(self.trace.steps):
            if isinstance(step, Message):
                text = step.content
                if step.role == "assistant":
                    if text and not text.isspace():
                        self.replies.append(Said(at, "assistant", text, turn, step.agent))
                elif step.role == "user":
                    heard[at] = text
                    is_odd = turn and (text == request or "ummar" in text or "ompact" in text)
                    if is_odd and self._is_interjection(at, text, request):
                        self.interjections.add(at)
                    else:
                        turn, request = turn + 1, text
            elif isinstance(step, ToolCall):
                if latest:
                    (waiting := waiting or _OpenCalls()).add(latest)
                batch = at if step.batch is None else batches.setdefault((step.agent, step.batch), at)
                (contract, effect), inputs = terms_of(step.name), step.args
                if effect.is_open or effect.is_closing or "method" in inputs:
                    effect, inputs = self._look_into(step, effect)
                if described and contract.side_effecting is None and effect.tool in described:
                    effect = self._as_described(effect)
                latest = Call(
                    at, step.name, step.args, step, contract, turn, batch, effect, inputs, effect.writes
                )
                self.calls.append(latest)
                if contract.side_effecting:
                    self.side_effects.append(latest)
            else:
                call, latest = latest, None
                if not call or call.made.call_id != step.call_id or (waiting and step.call_id in waiting.ids):
                    waiting = waiting or _OpenCalls()
                    if call:
                        waiting.add(call)
                    if not (call := waiting.take(step)):
                        self.orphan_results.append(at)
                        continue
                call.result, call.result_step = step, at
                call.payload = payload = decode(content := step.content)
                call.outcome = outcome = judge(step, payload, call.contract, call.effect, call.inputs)
                if outcome.state == "failed":
                    call.failed = True
                    self.failures.append(call)
                else:
                    call.succeeded = outcome.state == "succeeded"
                    if type(content) is str:
                        heard[at] = content
        if waiting:  # results may have come in another order
            self.failures.sort(key=STEP)

    def _is_interjection(self, at: int, text: str, request: str) -> bool:
        """A summary of the context, or the request repeated after a result."""
        if text == request:
            return isinstance(self.trace.steps[at - 1], ToolResult)
        return is_summary(text)

    def _look_into(self, step: ToolCall, effect: Effect) -> tuple[Effect, dict[str, Any]]:
        name, inputs = behind_gateway(step.name, step.args) or (step.name, step.args)
        declared = self.contracts[name].side_effecting
        if name != step.name:
            if declared is None:
                declared = self.contracts[step.name].side_effecting
            effect = effect_of_tool(name, declared, self.contracts[name].description)
        return refined(effect, inputs, declared), inputs

    def _as_described(self, effect: Effect) -> Effect:
        """What the trace says of a tool outranks its name, but not a contract."""
        info = self.trace.tool_info[effect.tool]
        hint = hinted_write(info["annotations"]) if "annotations" in info else None
        # A description names much that its tool does not do, so it counts only where the name does not tell.
        if hint is None and effect.writes is not None:
            return effect
        if effect.is_closing or self.contracts[effect.tool].side_effecting is not None:
            return effect
        says_write = write_in(info.get("description", "")) is not None
        if hint is False:
            return effect if says_write else replace(effect, writes=False)
        # Of a shell or a database, "writes" only means that it can: the arguments say whether it did.
        by_arguments = effect.is_vague or (effect.is_open and effect.writes is not None)
        return replace(effect, writes=True) if (hint or says_write) and not by_arguments else effect


@lru_cache(maxsize=16)
def _terms(contracts: Contracts) -> Callable[[str], tuple[ToolContract, Effect]]:
    @lru_cache(maxsize=1024)
    def of_tool(tool: str) -> tuple[ToolContract, Effect]:
        contract = contracts[tool]
        return contract, effect_of_tool(tool, contract.side_effecting, contract.description)

    return of_tool


def hinted_write(hints: dict[str, Any]) -> bool | None:
    """By MCP's annotations. Some SDKs spell out the defaults for every tool, and those say nothing."""
    if hints.items() >= _DEFAULT_HINTS.items():
        return None
    if isinstance(read_only := hints.get("readOnlyHint"), bool):
        return not read_only
    return hints.get("destructiveHint") is True or None


def is_summary(text: str) -> bool:
    return pattern("requests.summary").search(text, 0, 300) is not None


class _OpenCalls:
    """Ids may be reused, empty or absent, so a result goes to the oldest open call that fits it."""

    def __init__(self) -> None:
        self.ids: set[str] = set()  # of every call that was added
        # Each call is listed under every (id, name) that a result could ask for; None asks for any.
        self._queues: defaultdict[tuple[str | None, str | None], deque[Call]] = defaultdict(deque)

    def add(self, call: Call) -> None:
        self.ids.add(call.made.call_id)
        for call_id in (call.made.call_id, None):
            self._queues[call_id, call.name].append(call)
            self._queues[call_id, None].append(call)

    def take(self, result: ToolResult) -> Call | None:
        for call_id in (result.call_id, "") if result.call_id else ("", None):
            for name in (result.name, None):
                queue = self._queues.get((call_id, name))
                while queue:
                    call = queue.popleft()
                    if call.result is None and not (queue and _was_abandoned(call, queue[-1])):
                        return call
        return None


def _was_abandoned(call: Call, newest: Call) -> bool:
    """An unanswered call of an earlier turn or model response does not take the result of a later one."""
    if call.made.agent != newest.made.agent or newest.result is not None:
        return False
    return call.turn < newest.turn or (call.made.batch is not None and call.batch != newest.batch)


def _with_final_as_step(trace: Trace) -> Trace:
    if not trace.final:
        return trace
    last = trace.steps[-1] if trace.steps else None
    if isinstance(last, Message) and last.role == "assistant" and last.content.strip() == trace.final.strip():
        return trace
    return dataclasses.replace(trace, steps=[*trace.steps, Message("assistant", trace.final)])
