"""Checks that what a reply says was done has a call behind it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from tracelint.checks import Gap, Problem
from tracelint.claims.clauses import read_clauses
from tracelint.claims.scope import Clause
from tracelint.claims.subjects import Action, action_of, changes_things
from tracelint.claims.ties import declared_claim
from tracelint.claims.vocabulary import vocabulary
from tracelint.contracts import Contracts
from tracelint.findings import Evidence
from tracelint.run import Call, Run, Said

_SEARCHED = 200_000  # characters of recent results in which a claim may find its source


@dataclass
class _History:
    """What had happened by the time of a reply."""

    tools: set[str] = field(default_factory=set)
    kinds: set[str] = field(default_factory=set)
    nouns: set[str] = field(default_factory=set)
    wrote: bool = False
    texts: list[str] = field(default_factory=list)

    def add(self, event: Call | Said) -> None:
        if isinstance(event, Said):
            self.texts.append(event.text)
            return
        self.tools.add(event.name)
        action = action_of(event.name)
        if changes_things(event):
            self.wrote = True
            self.kinds |= action.kinds
            self.nouns |= action.nouns
        if event.payload and not event.failed:
            self.texts.append(event.payload.text)

    def tells_of(self, kind: str, as_state: bool) -> bool:
        """Whether a result spoke of the action, so that the reply may be passing that on."""
        words = vocabulary().words_for(kind, done_only=as_state)
        budget = _SEARCHED
        for text in reversed(self.texts):
            lowered = text[:budget].lower()
            if any(word in lowered for word in words):
                return True
            if (budget := budget - len(text) - 1) <= 0:
                break
        return False


def unsupported_claim(run: Run) -> Iterator[Problem | Gap]:
    writes = _write_tools(run.contracts)
    if not run.replies:
        return
    if not writes:
        if all(contract.side_effecting is None for contract in run.contracts.tools.values()):
            yield Gap("no tool is declared as side-effecting", "declare side_effecting in the contracts")
        return
    history = _History()
    events: list[Call | Said] = [*run.calls, *(said for said in run.messages if said.role != "system")]
    blamed: set[str] = set()
    for event in sorted(events, key=lambda event: event.step):
        if isinstance(event, Said) and event.role == "assistant":
            uncalled = {name: action for name, action in writes.items() if name not in history.tools | blamed}
            for problem in _claims_without_call(run, event, uncalled, history):
                blamed.add(problem.tool or "")
                yield problem
        elif isinstance(event, Call) or event.role != "user":
            history.add(event)


@lru_cache(maxsize=16)
def _write_tools(contracts: Contracts) -> dict[str, Action]:
    return {
        name: action_of(name) for name, tool in contracts.tools.items() if tool.side_effecting or tool.claims
    }


def _claims_without_call(
    run: Run, reply: Said, tools: dict[str, Action], history: _History
) -> Iterator[Problem]:
    def problem(name: str, clause: Clause, declared: bool) -> Problem:
        here = Evidence(reply.step, "claimed here", reply.text[clause.start : clause.end])
        message = f"the reply claims what {name} does, but {name} was not called"
        return Problem(reply.step, message, (here,), "error" if declared else None, name)

    judged: set[int] = set()
    for name in tools:
        clause = declared_claim(run.contracts[name].claims, reply)
        if clause and "earlier" not in clause.cues:
            judged.add(clause.start)
            if not any(
                declared_claim(run.contracts[other].claims, reply) is clause for other in history.tools
            ):
                yield problem(name, clause, declared=True)
    # With no call at all, even "the court is reserved" has no source.
    baseless = not run.calls and reply is run.replies[-1]
    for clause in read_clauses(reply.text) if tools else ():
        told = clause.done if baseless and clause.firm and not clause.deeds else clause.deeds
        if told and clause.claims and "earlier" not in clause.cues and clause.start not in judged:
            fits = {
                name: fit for name, action in tools.items() if (fit := _fit(clause, told, action, history))
            }
            if fits:
                yield problem(max(fits, key=fits.__getitem__), clause, declared=False)


def _fit(clause: Clause, told: set[str], action: Action, history: _History) -> int:
    """How plainly the clause claims this action, with nothing else to account for it."""
    table = vocabulary()
    # "The refund has been issued" claims a refund.
    claimed = action.kinds & (told | clause.topics if told == {"create"} else told)
    specific = claimed & table.actions - table.general
    nouns = action.nouns & clause.words
    if not claimed or specific & history.kinds:
        return 0
    if not (nouns or clause.succeeds or action.verb in clause.words or clause.nouns & claimed):
        return 0  # "I have stopped here" suspends no line
    if not specific & (told | clause.nouns) and not nouns - history.nouns:
        return 0
    if history.wrote and not specific and (claimed & history.kinds or clause.words & history.nouns):
        return 0
    # A write may do more than its name says, and a read may show what was done before.
    may_pass_on = history.wrote or not clause.cues & {"subject", "success"}
    if may_pass_on and any(history.tells_of(kind, as_state=not history.wrote) for kind in specific):
        return 0
    return len(claimed) + len(nouns)
