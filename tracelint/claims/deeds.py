"""Looks for the call behind a deed that a reply tells of."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tracelint.claims.scope import Clause
from tracelint.claims.subjects import (
    Action,
    action_of,
    canonical,
    changes_things,
    identity_keys,
    is_identifier,
    name_words,
    naming_words,
)
from tracelint.claims.vocabulary import stem, vocabulary
from tracelint.contracts import ToolContract
from tracelint.patterns import Pattern
from tracelint.run import Call, Run, Said

_RESULTS_SEARCHED = 30  # the latest, in which a claim may find its source
_MAX_SEARCHED = 20_000  # characters of each


@dataclass(frozen=True, slots=True)
class WriteTool:
    name: str
    action: Action
    arguments: frozenset[str]  # the words of their names
    claims: tuple[Pattern, ...]

    @staticmethod
    def of(name: str, contract: ToolContract) -> "WriteTool":
        names = contract.schema.properties if contract.schema else ()
        words = {word for argument in names for word in naming_words(" ".join(name_words(argument)))}
        return WriteTool(name, action_of(name), frozenset(words), contract.claims)


class History:
    """What had happened by the time of a reply."""

    def __init__(self, run: Run) -> None:
        self._calls = run.calls
        self._seen = 0
        self.tools: set[str] = set()
        self.kinds: set[str] = set()  # of the writes, also of those that failed
        self.words: set[str] = set()  # of their names and arguments
        self.wrote_just_now = False  # since the user last spoke
        self._turn_of_write = -1
        self._looked_up: set[str] = set()

    def advance(self, reply: Said) -> None:
        while self._seen < len(self._calls) and self._calls[self._seen].step < reply.step:
            self._add(self._calls[self._seen])
            self._seen += 1
        self.wrote_just_now = self._turn_of_write == reply.turn

    def _add(self, call: Call) -> None:
        self.tools.add(call.name)
        if not changes_things(call):
            self._looked_up.update(canonical(call.args.get(key)) for key in identity_keys(call))
            return
        action = action_of(call.name)
        self._turn_of_write = call.turn
        self.kinds |= action.kinds
        self.words.update(action.nouns, *(map(stem, name_words(argument)) for argument in call.args))
        self.words.update(*map(naming_words, call.args.values()))

    def untouched(self, clause: Clause) -> set[str]:
        """The things that the clause names, which were looked up and which no write has had."""
        return set(filter(is_identifier, (clause.words | clause.listed) & self._looked_up)) - self.words

    def results(self, of_writes: bool) -> Iterator[str]:
        for call in reversed(self._calls[max(0, self._seen - _RESULTS_SEARCHED) : self._seen]):
            if call.payload and not call.failed and changes_things(call) == of_writes:
                yield call.payload.text[:_MAX_SEARCHED].lower()


def unexplained(clause: Clause, told: set[str], tools: list[WriteTool], history: History) -> str | None:
    """The tool whose action the clause claims, with no call to account for it."""
    fits = {tool: fit for tool in tools if (fit := _fit(clause, told, tool, history))}
    if not fits:
        return None
    tool = max(fits, key=lambda one: (len(fits[one]), one.name in history.tools))
    kinds = tool.action.kinds & (told | clause.nouns) - vocabulary().general
    things = history.untouched(clause)
    if _is_passed_on(clause, kinds, things, history):
        return None
    if things or not history.kinds:
        return tool.name
    if tool.name in history.tools:
        return None
    if kinds & told:
        return None if (kinds | clause.nouns) & history.kinds - vocabulary().general else tool.name
    # A general verb could tell of any write, so it takes a word that fits no write made.
    own_words = fits[tool] - tool.action.kinds - history.words
    explained = history.wrote_just_now and any(
        one.name in history.tools and one.action.nouns <= clause.words for one in fits
    )
    return tool.name if own_words and not explained and tool.action.kinds & told else None


def _fit(clause: Clause, told: set[str], tool: WriteTool, history: History) -> set[str]:
    """The actions and the words by which the clause claims this tool's work."""
    table, action = vocabulary(), tool.action
    # "The refund has been issued" claims a refund.
    claimed = action.kinds & (told | clause.topics if told <= table.general else told)
    nouns = action.nouns & clause.words
    sure = "success" in clause.cues
    if not history.kinds and told & table.general and (sure or nouns):
        claimed |= action.kinds & table.general  # with no write at all, "added" is as false as "updated"
    arguments = tool.arguments & clause.words
    about_user = clause.deeds and "your" in clause.words and not history.kinds
    if not claimed or (claimed <= table.general and not (nouns or sure or arguments or about_user)):
        return set()
    named = nouns or arguments or action.verb in clause.words or clause.nouns & claimed
    if not (named or sure or "your" in clause.words or history.untouched(clause)):
        return set()  # "I have stopped here" suspends no line
    return set(claimed | nouns | arguments)


def _is_passed_on(clause: Clause, kinds: frozenset[str], things: set[str], history: History) -> bool:
    """A write may do more than its name says, and a read may show what was done before."""
    table = vocabulary()
    spellings = things or {word for kind in kinds for word in table.words_for(kind, done_only=False)}
    written = history.results(of_writes=True) if history.wrote_just_now or not things else ()
    if any(word in text for text in written for word in spellings):
        return True
    if clause.cues & {"subject", "success"}:
        return False
    states = [word for kind in kinds for word in table.words_for(kind, done_only=True)]
    said = {word for word in states if stem(word) in clause.words or not word.isascii()} or set(states)
    about = (text for text in history.results(of_writes=False) if all(thing in text for thing in things))
    return any(
        re.search(rf"(?<![a-z]){state}(?![a-z])", text) for text in about for state in said if state in text
    )
