"""What the calls of a run had done by the time of a reply."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from functools import cache, lru_cache
from itertools import filterfalse
from operator import attrgetter

from msgspec import Struct

from tracelint.claims.clauses import plain, read_with_list
from tracelint.claims.prefilter import action_words, cue_words, done_words, words_of
from tracelint.claims.prefilter.deeds import Passage
from tracelint.claims.scope import Clause
from tracelint.claims.subjects import canonical, identity_of, is_identifier, naming_words
from tracelint.core.actions import Action
from tracelint.core.run import STEP, Call, Run, Said
from tracelint.core.trace import Message
from tracelint.core.vocabulary import stem, vocabulary
from tracelint.support.languages import languages, name_words, pattern, table
from tracelint.support.memo import remembered_by_steps
from tracelint.support.patterns import Pattern

_WRITES = attrgetter("writes")
NAMED = frozenset({"pay", "refund", "cancel"})  # by a noun, as in "the refund has been issued"
_RESULTS_SEARCHED = 30  # the latest, in which a claim may find its source
_MAX_SEARCHED = 20_000  # characters of each
Note = tuple[str, str]  # one of the lists of a history, and a word in it


class WriteTool(Struct, frozen=True, eq=False):
    name: str
    action: Action
    claims: tuple[Pattern, ...]


class History:
    """What had happened by the time of a reply."""

    def __init__(self, run: Run, write_tools: tuple[WriteTool, ...]) -> None:
        self.run, self.write_tools = run, write_tools
        self._reply: Said | None = None
        self._seen = 0
        self.tools: set[str] = set()
        self.kinds: frozenset[str] = frozenset()  # of the writes, also of those that failed
        self.nouns: frozenset[str] = frozenset()  # of their names
        self._signs = _signs(write_tools, self.kinds)
        self.never_writes = not any(map(_WRITES, run.calls))
        self.is_opaque = False  # a call was made that could have done anything
        self._written: set[str] = set()  # the texts that the writes were given
        self._words: set[str] = set()
        self._unread_writes: list[Call] = []
        self._looked_up: set[str] = set()
        self._unread_reads: list[Call] = []

    def advance(self, reply: Said) -> None:
        """What it adds for a call must also be among `notes_of` it."""
        if reply is self._reply:
            return
        self._reply, calls = reply, self.run.calls
        step, seen = reply.step, self._seen
        if seen == len(calls) or calls[seen].step > step + 1:
            return
        end = bisect_left(calls, step, seen, key=STEP)
        comes_with_call = end < len(calls) and calls[end].step == step + 1
        self._seen = end + comes_with_call
        for call in calls[seen : self._seen]:
            effect = call.effect
            self.tools.add(effect.tool)
            if call.writes is False:
                self._unread_reads.append(call)
                continue
            self.is_opaque |= _is_opaque(call)
            self.kinds |= effect.action.kinds
            self.nouns |= effect.action.nouns
            self._signs = _signs(self.write_tools, self.kinds)
            self._unread_writes.append(call)
            self._written.update(_texts_of(call))

    @property
    def words(self) -> set[str]:
        """Of the writes' names and arguments."""
        while self._unread_writes:
            self._words |= _words_of_call(self._unread_writes.pop())
        return self._words

    def untouched(self, said: Iterable[str]) -> set[str]:
        """Those that name things which were looked up, and which no write has had."""
        named = set()
        for word in filterfalse(str.isalpha, said):
            if word not in self._written and not word.isdigit() and is_identifier(word):
                named.add(word)
        if not named:
            return named
        while self._unread_reads:
            self._looked_up.update(identity_of(self._unread_reads.pop()))
        named &= self._looked_up
        return named and named - self.words

    def strange_things(self, said: Iterable[str]) -> set[str]:
        """The kinds of thing, such as files, that no write was about."""
        things = _things(self.write_tools)
        return {word for word in things.keys() & said if things[word].isdisjoint(self.words)}

    def worth_reading(self, passage: Passage) -> list[Clause]:
        """A prefilter: leaves out only clauses in which `unexplained` would find nothing."""
        self.advance(passage.reply)
        if self.is_opaque:
            return []
        if passage.listed and self.untouched(passage.listed.split()):
            is_claim = any(
                one.performed and not is_draft(one, one.performed, passage.reply) for one in passage.clauses()
            )
            return read_with_list(plain(passage.reply.text), passage.start, passage.end) if is_claim else []
        said, signs = passage.said, self._signs
        unmade = signs.unmade if signs.subjects.isdisjoint(said) else signs.unmade_by_me
        is_odd = not unmade[passage.completes].isdisjoint(said) or self.untouched(passage.words)
        return list(passage.clauses()) if is_odd or self._may_stray(passage) else []

    def strays(self, said: Collection[str]) -> bool:
        """Whether part of a sentence speaks of a kind of thing that no write was about, and of no other."""
        if not self._signs.named.isdisjoint(said):
            return False
        return self.nouns.isdisjoint(map(stem, said)) and bool(self.strange_things(map(stem, said)))

    def _may_stray(self, passage: Passage) -> bool:
        text = passage.reply.text[passage.start : passage.end]
        if "," in text and ", and " in (text := text.lower()):
            return any(map(self.strays, map(words_of, text.split(", and "))))
        return self.strays(passage.words)

    def results(self, of_writes: bool) -> Iterator[str]:
        for call in reversed(self.run.calls[max(0, self._seen - _RESULTS_SEARCHED) : self._seen]):
            if call.payload and not call.failed and (call.writes is not False) == of_writes:
                yield call.payload.text[:_MAX_SEARCHED].lower()
                if of_writes:
                    yield str(call.inputs)[:_MAX_SEARCHED].lower()

    def told(self, reply: Said, roles: tuple[str, ...]) -> Iterator[str]:
        """The latest messages of these roles. A summary of the context counts as the system's."""
        for at in range(reply.step - 1, max(-1, reply.step - 10 * _RESULTS_SEARCHED), -1):
            step = self.run.trace.steps[at]
            if (
                isinstance(step, Message)
                and ("system" if at in self.run.interjections else step.role) in roles
            ):
                yield step.content[:_MAX_SEARCHED].lower()


@remembered_by_steps
def notes_of(call: Call) -> set[Note]:
    """All that `History.advance` adds for a call."""
    lists: dict[str, Iterable[str]] = {"tools": [call.effect.tool]}
    if call.writes is False:
        lists["looked up"] = identity_of(call)
    else:
        lists["written"] = _texts_of(call)
        lists["words"] = _words_of_call(call)
        lists |= {"kinds": call.action.kinds, "nouns": call.action.nouns, "opaque": [""] * _is_opaque(call)}
    return {(name, word) for name, some in lists.items() for word in some}


def bears_on_any_claim(note: Note, tools: tuple[WriteTool, ...]) -> bool:
    """Otherwise only on one that has its word, or that is sought in results."""
    name, word = note
    if name == "tools":
        return any(tool.name == word for tool in tools)
    return word in _things(tools) if name == "words" else name in ("kinds", "nouns", "opaque")


def _texts_of(write: Call) -> list[str]:
    return [canonical(one) for one in write.inputs.values() if type(one) is str]


def _is_opaque(write: Call) -> bool:
    return write.effect.is_open and not (write.contract.side_effecting and write.action.nouns)


@remembered_by_steps
def _words_of_call(call: Call) -> frozenset[str]:
    return _words_of_names(call.effect.tool, *call.inputs).union(*map(naming_words, call.inputs.values()))


@lru_cache(maxsize=1024)
def _words_of_names(tool: str, *arguments: str) -> frozenset[str]:
    return frozenset(stem(word) for name in (tool, *arguments) for word in name_words(name))


@lru_cache(maxsize=16)
def write_kinds(tools: tuple[WriteTool, ...]) -> frozenset[str]:
    return vocabulary().actions.union(*(tool.action.kinds for tool in tools)) - vocabulary().reads


class _Signs(Struct, frozen=True):
    """Words that a claim needs. Of each pair, the second is for a sentence with a completing cue."""

    unmade: list[frozenset[str]]  # of a deed that no write covers
    unmade_by_me: list[frozenset[str]]
    named: frozenset[str]  # of a refund or the like that a write covers
    subjects: frozenset[str]


@lru_cache(maxsize=1024)
def _signs(tools: tuple[WriteTool, ...], made: frozenset[str]) -> _Signs:
    def telling(kinds: frozenset[str]) -> list[frozenset[str]]:
        return [done_words(kinds) | action_words(kinds & NAMED), action_words(kinds)]

    kinds = write_kinds(tools)
    return _Signs(
        telling(kinds - covered_by(made, is_own=False)),
        telling(kinds - covered_by(made, is_own=True)),
        action_words(NAMED & covered_by(made, is_own=False)),
        cue_words("subject"),
    )


@lru_cache(maxsize=1024)
def covered_by(kinds: frozenset[str], is_own: bool) -> frozenset[str]:
    """A write does more than its name says: a booking pays, and any may cause a notice to be sent."""
    actions = languages()[0].data["actions"]
    implied = (actions[kind].get("implies", ()) if kind in actions else actions for kind in kinds)
    return kinds and kinds.union(*implied, vocabulary().general, () if is_own else {"send"})


@lru_cache(maxsize=16)
def _things(tools: tuple[WriteTool, ...]) -> dict[str, frozenset[str]]:
    """Each noun for a thing that is written, with the nouns that may stand for it."""
    return {noun: frozenset({noun}) for tool in tools for noun in tool.action.nouns} | usual_things()


@cache
def usual_things() -> dict[str, frozenset[str]]:
    groups = [frozenset(map(stem, nouns)) for nouns in table("replies.things").values()]
    return {
        noun: frozenset().union(*(one for one in groups if noun in one)) for group in groups for noun in group
    }


def is_draft(clause: Clause, told: set[str], reply: Said) -> bool:
    """A change to a plan or a request that lives in the conversation."""
    is_general = told <= vocabulary().general and clause.nouns.isdisjoint(NAMED)
    return is_general and bool(pattern("replies.drafts").search(reply.text, clause.start, clause.end))
