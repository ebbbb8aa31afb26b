"""Cuts a reply into clauses, and says of each whether it claims, reports a failure, or does neither."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from tracelint.claims.vocabulary import TOKEN, Sense, stem, vocabulary

MAX_REPLY = 100_000  # characters read, half from each end

_LINE = re.compile(r"[^\n]+")
_SENTENCE = re.compile(r"(?:[^.!?。！？]+|[.!?](?=[\w/]))++[.!?。！？]*")  # 4.50 and example.com end nothing
_NOT_SAID = re.compile(r"<(think|thinking|reasoning)>.*?(?:</\1>|$)", re.S)
_LIST_ITEM = re.compile(r"[ \t]*(?:[-*•|✅✓]|\d+[.)、]) ?")
_NEGATIONS = frozenset({"negation", "absence", "inability"})
_PLAIN = Sense()


@dataclass(slots=True, eq=False)
class Clause:
    start: int
    end: int
    words: set[str] = field(default_factory=set)  # stems
    listed: set[str] = field(default_factory=set)  # stems of the list that it heads
    topics: set[str] = field(default_factory=set)  # actions that it speaks of
    nouns: set[str] = field(default_factory=set)  # those of them that it names by a noun, as in "payment"
    done: set[str] = field(default_factory=set)  # actions, or stems of other verbs, that it says were done
    deeds: set[str] = field(default_factory=set)  # those of them told as just done: "I sent", "has been sent"
    denied: set[str] = field(default_factory=set)  # actions that it says failed or were not done
    cues: set[str] = field(default_factory=set)
    succeeds: bool = False  # says that something worked
    firm: bool = False  # "has been sent", where a bare "sent" may be a label
    reports: bool = False  # says that something failed or was not done
    doubts: bool = False  # hints at it
    hedges: bool = False  # may be hinting at it
    supposes: bool = False  # has a part that is conditional, future or a question

    @property
    def claims(self) -> bool:
        return bool(self.done or self.succeeds) and not self.reports

    @property
    def is_sign(self) -> bool:
        """Whether it gives any sign that something failed."""
        return self.reports or self.doubts or self.hedges

    @property
    def negates(self) -> bool:
        return not self.cues.isdisjoint(_NEGATIONS)

    @property
    def is_fragment(self) -> bool:
        return not (
            self.done or self.succeeds or self.reports or self.supposes or self.negates or self.hedges
        )

    def absorb(self, fragment: "Clause") -> None:
        self.start, self.end = min(self.start, fragment.start), max(self.end, fragment.end)
        self.words |= fragment.words
        self.cues |= fragment.cues
        self.topics |= fragment.topics
        self.doubts |= fragment.doubts


@lru_cache(maxsize=64)
def read_clauses(reply: str) -> list[Clause]:
    # Every change keeps the length, so positions hold for the reply itself.
    text = reply.replace("İ", "I").lower().replace("’", "'")
    text = text.replace("\\n", " \n")  # some replies are JSON, with line breaks spelled out
    text = _NOT_SAID.sub(lambda found: "\n" * len(found[0]), text)
    half = MAX_REPLY // 2
    parts = [(0, len(text))] if len(text) <= MAX_REPLY else [(0, half), (len(text) - half, len(text))]
    return [clause for start, end in parts for clause in _read_lines(text, start, end)]


def _read_lines(text: str, start: int, end: int) -> Iterator[Clause]:
    """A line that ends in a colon speaks of the things listed below it."""
    heading: Clause | None = None
    for line in _LINE.finditer(text, start, end):
        sentences = _SENTENCE.finditer(text, *line.span())
        clauses = [clause for sentence in sentences for clause in _read_sentence(text, *sentence.span())]
        if heading and _LIST_ITEM.match(line[0]):
            for clause in clauses:
                if clause.is_fragment or (clause.claims and heading.claims):
                    heading.listed |= clause.words
        elif clauses:
            opens_list = line[0].rstrip(" *\r").endswith((":", "：")) and not clauses[-1].is_fragment
            heading = clauses[-1] if opens_list else None
        yield from clauses


def _read_sentence(text: str, start: int, end: int) -> Iterator[Clause]:
    found = list(TOKEN.finditer(text, start, end))
    tokens = [token[0] for token in found]
    scope = _Scope(asks=text[end - 1] in "?？")
    pieces: list[Clause] = []
    clause = None
    for first, last, known in vocabulary().scan(tokens):
        sense = known or _PLAIN
        if "contrast" in sense.cues:
            yield from _join(pieces)
            pieces, clause, scope = [], None, _Scope(scope.asks)
        elif "pause" in sense.cues:
            clause = None
        else:
            if clause is None:
                clause = Clause(found[first].start(), 0)
                pieces.append(clause)
                scope.after_pause(sense)
            clause.end = found[last - 1].end()
            if "idioms" not in sense.cues:
                clause.words.update(map(stem, tokens[first:last]))
                scope.read(tokens[first], sense, clause)
    yield from _join(pieces)


def _join(pieces: list[Clause]) -> list[Clause]:
    """A piece with no verb of its own, as in "A100, B200 and C300 were cancelled", joins its neighbour."""
    whole: list[Clause] = []
    for piece in pieces:
        if whole and piece.is_fragment:
            whole[-1].absorb(piece)
        elif whole and whole[-1].is_fragment:
            piece.absorb(whole[-1])
            whole[-1] = piece
        else:
            whole.append(piece)
    return whole


@dataclass(slots=True)
class _Scope:
    """What the words so far do to the next one."""

    asks: bool
    conditional: bool = False
    future: bool = False
    negated: bool = False
    previous: Sense = field(default_factory=Sense)
    perfect: bool = False
    aside: bool = False
    doer: bool = False
    told_deed: bool = False

    def after_pause(self, opening: Sense) -> None:
        if not opening.is_done:  # "will be packed and shipped" carries on
            self.future = self.negated = False
            self.perfect &= "success" in opening.cues
        self.previous = _PLAIN
        self.doer = self.told_deed and opening.is_done

    def read(self, word: str, sense: Sense, clause: Clause) -> None:
        cues = sense.cues
        clause.cues |= cues
        clause.topics |= sense.topics
        if not sense.is_done and (not sense.is_verb or self._follows("determiner")):
            clause.nouns |= sense.topics
        if "subject" in cues:
            self.future = self.negated = False
        if "relative" in cues:
            self.aside = True
        elif "auxiliary" in cues and self.aside and self.negated:
            self.aside = self.negated = False
        self.conditional |= "condition" in cues
        self.future |= "future" in cues
        self.perfect |= "perfect" in cues
        if "afterwards" in cues:
            clause.done.clear()
            clause.deeds.clear()
            clause.succeeds, self.conditional = False, True
        supposed = self.conditional or self.future or self.asks
        clause.supposes |= supposed
        if not self.conditional:
            self._read_failure(sense, clause)
        self.negated |= not cues.isdisjoint(_NEGATIONS)
        if not supposed and not self.negated:
            self._read_success(word, sense, clause)
        self.doer = "doer" in cues or (self.doer and ("filler" in cues or word.endswith("ly")))
        self.previous = sense

    def _read_failure(self, sense: Sense, clause: Clause) -> None:
        cues = sense.cues
        negated_verb = bool(sense.action) and self._follows("negation")
        undone = self.negated and (sense.is_done or "success" in cues or negated_verb)
        failed = "failure" in cues and not self.negated
        plainly = not self.future and (failed or (undone and "absence" not in clause.cues))
        if plainly or "inability" in cues:
            clause.reports = True
        elif undone or failed or "doubt" in cues:
            clause.doubts = True
        elif "negation" in cues or "hedge" in cues or (self.negated and "light" in cues):
            clause.hedges = True
        is_verb = sense.is_verb or sense.is_done
        if sense.action and is_verb and (undone or clause.reports) and not clause.denied:
            clause.denied.add(sense.action)

    def _read_success(self, word: str, sense: Sense, clause: Clause) -> None:
        if self._follows("determiner"):  # "the updated address"
            return
        if "success" in sense.cues:
            clause.succeeds = clause.firm = self.perfect = True
            if "doer" in sense.cues:  # "was sent successfully"
                clause.deeds |= clause.done
            elif "outcome" in sense.cues:  # "the payment was successful"
                clause.deeds |= clause.topics
        elif sense.is_done or (
            not sense.cues and word.endswith("ed") and (self.perfect or len(clause.words) == 1)
        ):
            actions = sense.topics or {stem(word)}
            clause.done |= actions
            clause.firm |= self.perfect
            if self.doer:
                clause.deeds |= actions
                self.told_deed = True
        elif clause.topics and (
            "light" in clause.cues or (self.perfect and not word.isascii())
        ):  # 已取消, 取消了
            clause.done |= clause.topics
            clause.deeds |= clause.topics
            clause.firm = True

    def _follows(self, cue: str) -> bool:
        return cue in self.previous.cues
