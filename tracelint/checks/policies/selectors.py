"""Selectors: which steps of a run a statement speaks of. Their answer is yes, no or unknown."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from msgspec import Struct

from tracelint.core.predicates import Predicate
from tracelint.core.run import Call, Run, Said
from tracelint.support.documents import Node
from tracelint.support.safe_text import shorten

Answer = bool | None
ROLES = {"user": "user", "reply": "assistant"}
_KINDS = ("call", "failed", "succeeded", *ROLES)


def all_of(*answers: Answer) -> Answer:
    return False if False in answers else None if None in answers else True


def any_of(answers: Iterable[Answer]) -> Answer:
    given = set(answers)
    return True if True in given else None if None in given else False


def negate(answer: Answer) -> Answer:
    return None if answer is None else not answer


class Event(NamedTuple):
    step: int
    subject: Call | Said
    is_result: bool = False


def events_of(run: Run) -> list[Event]:
    """In the order in which the model learnt of them: a result follows every call of its batch."""
    last_call = {call.batch: call.step for call in run.calls}
    timed = [(said.step, Event(said.step, said)) for said in run.messages]
    for call in run.calls:
        answered = call.result_step or call.step
        timed.append((call.step, Event(call.step, call)))
        timed.append((max(answered, last_call[call.batch]), Event(answered, call, True)))
    return [event for _, event in sorted(timed, key=lambda pair: (pair[0], pair[1].is_result))]


class Choice(Struct, frozen=True):
    """One kind of step, such as `{failed: charge_card, args: ...}`."""

    kind: str
    tools: tuple[str, ...] = ()
    args: Predicate | None = None
    content: Predicate | None = None  # of the result or the message

    @property
    def needs_result(self) -> bool:
        return self.kind not in ROLES and (self.kind != "call" or self.content is not None)

    def test(self, subject: Call | Said) -> Answer:
        if isinstance(subject, Said):
            if subject.role != ROLES.get(self.kind):
                return False
            return self.content.test(subject.text) if self.content else True
        if not any(tool == subject.name or fnmatchcase(subject.name, tool) for tool in self.tools):
            return False
        answers: list[Answer] = []
        if self.kind != "call":
            answers.append(None if subject.outcome.state == "unknown" else subject.outcome.state == self.kind)
        if self.args:
            answers.append(self.args.test(subject.args) if subject.has_args else None)
        if self.content:
            payload = None if subject.result and subject.result.content_unavailable else subject.payload
            answers.append(self.content.test(payload.value) if payload else None)
        return all_of(*answers)

    def __str__(self) -> str:
        if self.kind in ROLES:
            return f"a {'matching ' * bool(self.content)}{'user message' if self.kind == 'user' else 'reply'}"
        tools = " or ".join(self.tools)
        noun = {"call": "a call of", "failed": "a failed", "succeeded": "a successful"}[self.kind]
        parts = [name for name, given in (("arguments", self.args), ("result", self.content)) if given]
        return f"{noun} {shorten(tools, 100)}" + (f" with matching {' and '.join(parts)}" if parts else "")


class Selector(Struct, frozen=True):
    """Selects what any of its choices does. With none, it selects nothing."""

    choices: tuple[Choice, ...]

    @staticmethod
    def read(node: Node) -> "Selector":
        return Selector(tuple(map(_read_choice, node)))

    def test(self, subject: Call | Said) -> Answer:
        return any_of(choice.test(subject) for choice in self.choices)

    def done(self, event: Event) -> Answer:
        """Whether the agent does it here. A call is judged when it is made, however it then ends."""
        return False if event.is_result else self.test(event.subject)

    def known(self, event: Event) -> Answer:
        """Whether it becomes known here, which for an outcome is when the result arrives."""
        return any_of(one.test(event.subject) for one in self.choices if one.needs_result == event.is_result)

    def unrecorded(self, run: Run) -> str | None:
        """A kind of message that it looks for, and that the recording leaves out altogether."""
        roles = run.shared(_roles)
        return next((c.kind for c in self.choices if c.kind in ROLES and ROLES[c.kind] not in roles), None)

    def __bool__(self) -> bool:
        return bool(self.choices)

    def __str__(self) -> str:
        return " or ".join(map(str, self.choices))


def _roles(run: Run) -> set[str]:
    return {said.role for said in run.messages}


def _read_choice(node: Node) -> Choice:
    kinds = [kind for kind in _KINDS if kind in node.value]
    if len(kinds) != 1:
        raise node.error(f"a selector takes exactly one of {', '.join(_KINDS)}; for several, write a list")
    kind, given = kinds[0], node[kinds[0]]
    if kind not in ROLES:
        tools = tuple(tool.value for tool in given)
        return Choice(kind, tools, Predicate.read(node["args"]), Predicate.read(node["result"]))
    if extra := next((key for key in ("args", "result") if key in node.value), None):
        raise node[extra].error(f"`{extra}` goes with call, failed or succeeded, not with {kind}")
    if given.value in ("*", {}):
        return Choice(kind)
    for condition in given:
        if isinstance(condition.value, str) or condition["pointer"].value not in (None, "", "/"):
            raise condition.error(f'write {kind}: {{contains: TEXT}}, {{matches: PATTERN}}, or "*" for any')
    return Choice(kind, content=Predicate.read(given))
