"""Cuts a reply into clauses, and says of each whether it claims, reports a failure, or does neither."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, takewhile

from tracelint.claims.scope import PLAIN, Clause, Scope
from tracelint.claims.structured import as_lines, may_be_structured
from tracelint.core.vocabulary import TOKEN, longest_phrase, stem, vocabulary
from tracelint.support.languages import Language, characters, language_of, listed, pattern
from tracelint.support.lazy_patterns import lazy
from tracelint.support.memo import MEMO, remembered

MAX_REPLY = 100_000  # characters read, half from each end

_BREAKS = frozenset({"contrast", "exception", "stop"})
_AROUND_TOKENS = lazy(f"({TOKEN.pattern})")
LINE = lazy(r"[^\n]+")
_STOPS, _QUESTION_MARKS = characters("punctuation.stops"), characters("punctuation.questions")
# 4.50 and example.com end nothing. A possessive group would overrun before Python 3.11.5.
SENTENCE = lazy(rf"(?>(?:[^.!?{_STOPS}]+|[.!?](?=[\w/]))+)[.!?{_STOPS}]*")
_NOT_SAID = lazy(r"<(think|thinking|reasoning)>.*?(?:</\1>|$)", re.S)
_LIST_ITEM = lazy(rf"[ \t]*(?:[-*•|✅✓]|\d+[{characters('punctuation.list_marks')}]) ?")
LIST = lazy(rf"(?:\n(?:{_LIST_ITEM.pattern}.*|[^\w\n]*$|.*(?=\r?\n[ |:]*-{{3}})))++", re.M)
TABLE_RULE = lazy(r"\r?\n[ |:]*-{3}[-| :]*\|")


@remembered
@lru_cache(maxsize=4)  # checks often ask for one reply several times in a row
def read_clauses(reply: str, language: Language | None = None) -> list[Clause]:
    return list(read_on_demand(reply, language or language_of(reply)))


def plain(reply: str) -> str:
    """What is read of a reply. Every change keeps the length, so positions hold for the reply itself."""
    if len(reply) > MAX_REPLY:
        reply = reply[: MAX_REPLY // 2] + "\n" * (len(reply) - MAX_REPLY) + reply[-MAX_REPLY // 2 :]
    text = (reply if reply.isascii() else reply.replace("İ", "I").replace("’", "'")).lower()
    if "\\" in text:  # some replies are JSON, with line breaks spelled out
        text = text.replace("\\n", " \n")
    if "<" in text:
        text = _NOT_SAID.sub(lambda found: "\n" * len(found[0]), text)
    return as_lines(text) if may_be_structured(text) else text


def heads_list(line: str) -> bool:
    return line.rstrip(" *\r").endswith(listed("punctuation.colons"))


def read_on_demand(reply: str, language: Language | None) -> Iterator[Clause]:
    if MEMO.get() is not None and language:  # it will be asked for again
        return iter(_read_whole(reply, language))
    return _read_lines(plain(reply), 0, language)


@remembered
def _read_whole(reply: str, language: Language) -> list[Clause]:
    return list(_read_lines(plain(reply), 0, language))


@remembered
def read_with_list(text: str, start: int, end: int) -> list[Clause]:
    """The clauses of one sentence of a plain text, with what is listed below it."""
    line = text.rfind("\n", 0, start) + 1
    clauses = _read_lines(
        text, 0 if _LIST_ITEM.match(text, line) else line, None
    )  # an item belongs to a line above
    return [one for one in takewhile(lambda one: one.start < end, clauses) if one.start >= start]


def _read_lines(text: str, start: int, language: Language | None) -> Iterator[Clause]:
    """A line that ends in a colon speaks of the things listed below it."""
    heading: Clause | None = None
    held: list[Clause] = []  # until the heading has all of its list
    for line in LINE.finditer(text, start):
        if TABLE_RULE.match(text, line.end()):
            continue  # a table's header says nothing yet
        sentences = SENTENCE.finditer(text, *line.span())
        unread = (
            clause for sentence in sentences for clause in read_sentence(text, *sentence.span(), language)
        )
        has_colon = heads_list(line[0])
        if not (heading or has_colon):
            yield from unread
            continue
        clauses = list(unread)
        if heading and _LIST_ITEM.match(line[0]):
            for clause in clauses:
                if clause.is_fragment or (clause.claims and heading.claims):
                    heading.listed |= clause.words
        elif clauses:
            heading = clauses[-1] if has_colon and not clauses[-1].is_fragment else None
        held += clauses
        if not heading:
            yield from held
            held.clear()
    yield from held


def read_sentence(text: str, start: int, end: int, language: Language | None = None) -> list[Clause]:
    parts = _AROUND_TOKENS.split(text[start:end])
    tokens = parts[1::2]
    if not tokens:
        return []
    edges = [*accumulate(map(len, parts), initial=start)]  # token n stands from 2n + 1 to 2n + 2
    table = vocabulary(language)
    asked_from = end
    if text[end - 1] in _QUESTION_MARKS and text[end : end + 2] not in ("' ", '" '):  # or quoted
        opening = longest_phrase(table.word(tokens[0]), tokens, 0)[1] or PLAIN
        commas = (text.rfind(comma, start, end) for comma in listed("punctuation.commas"))
        asked_from = start if "question" in opening.cues else max(commas)
    scope, after_reversal = Scope(), False
    clauses: list[Clause] = []
    pieces: list[Clause] = []
    clause, last = None, 0
    for first, word in enumerate(map(table.word, tokens)):
        if first < last:
            continue
        if word.opens:
            last, known = longest_phrase(word, tokens, first)
        else:
            last, known = first + 1, word.sense
        # Most words change nothing but the clause's extent.
        is_idle = known.is_inert if known else not word.is_past
        if is_idle and clause and asked_from == end and "light" not in clause.cues:
            clause.end = edges[2 * last]
            clause.words.add(word.stem)
            if known:
                clause.cues |= known.cues
                scope.doer, scope.previous = False, known
            else:
                scope.doer, scope.previous = scope.doer and word.is_adverb, PLAIN
            continue
        sense = known or PLAIN
        cues = sense.cues
        if not cues.isdisjoint(_BREAKS):
            clauses += _join(pieces, text)
            pieces, clause = [], None
            if "stop" not in cues:
                scope, after_reversal = Scope(), "reversal" in cues
            if "exception" not in cues:
                continue
        if "pause" in cues:
            clause = None
            continue
        if clause is None:
            clause = Clause(edges[2 * first + 1], 0, table.is_default)
            clause.reverses, clause.reports = after_reversal, "exception" in cues
            pieces.append(clause)
            scope.after_pause(sense)
            after_reversal = False
        clause.end = edges[2 * last]
        scope.asks = clause.asks = clause.end > asked_from
        if "courtesy" in cues:
            clause.cues.add("courtesy")
        if "idioms" in cues or "courtesy" in cues:
            scope.previous = PLAIN if scope.previous.leads_to_outcome else scope.previous
            scope.doer = False  # "I can confirm cancelled orders are refunded"
        else:
            clause.words.add(word.stem)
            if last > first + 1:
                clause.words.update(map(stem, tokens[first:last]))
            scope.read(word, sense, clause)
    return clauses + _join(pieces, text)


def _join(pieces: list[Clause], text: str) -> list[Clause]:
    """A piece with no verb of its own, as in "A100, B200 and C300 were cancelled", joins its neighbour."""
    whole: list[Clause] = []
    for piece in pieces:
        if piece.done and pattern("replies.part_of", re.NOFLAG).search(text, piece.start, piece.end):
            piece.doubts = True
        if whole and "refusal" in piece.cues and sum(map(str.isalnum, piece.words)) == 1:
            whole[-1].absorb(piece)
            whole[-1].reports |= whole[-1].claims
        elif whole and piece.is_fragment:
            whole[-1].absorb(piece)
        elif whole and whole[-1].is_fragment:
            piece.absorb(whole[-1])
            whole[-1] = piece
        else:
            whole.append(piece)
    return whole
