"""Cuts a reply into clauses, and says of each whether it claims, reports a failure, or does neither."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

from tracelint.claims.scope import PLAIN, Clause, Scope
from tracelint.claims.vocabulary import TOKEN, stem, vocabulary

MAX_REPLY = 100_000  # characters read, half from each end

_KNOWN_SHARE = 0.08
_BREAKS = frozenset({"contrast", "exception", "stop"})
_SPACED = "".join(c if c.isalnum() else " " for c in map(chr, range(128)))
_AROUND_TOKENS = re.compile(f"({TOKEN.pattern})")
_LINE = re.compile(r"[^\n]+")
_SENTENCE = re.compile(r"(?:[^.!?。！？]+|[.!?](?=[\w/]))++[.!?。！？]*")  # 4.50 and example.com end nothing
_NOT_SAID = re.compile(r"<(think|thinking|reasoning)>.*?(?:</\1>|$)", re.S)
_LIST_ITEM = re.compile(r"[ \t]*(?:[-*•|✅✓]|\d+[.)、]) ?")
_TABLE_RULE = re.compile(r"\r?\n[ |:]*-{3}[-| :]*\|")
_PART_OF = re.compile(r"\b(\d{1,6}) (?:out )?of (?:the )?(?!\1\b)\d{1,6}\b")


@lru_cache(maxsize=4)  # checks often ask for one reply several times in a row
def read_clauses(reply: str) -> list[Clause]:
    return list(read_on_demand(reply))


def read_on_demand(reply: str) -> Iterator[Clause]:
    text = _plain(reply)
    for start, end in _parts(text):
        yield from _read_lines(text, start, end)


def read_sentences_with(reply: str, tokens: frozenset[str]) -> Iterator[Clause]:
    """The clauses of the sentences that hold any of the tokens, each out of its context."""
    text = _plain(reply)
    for start, end in _parts(text):
        for line in _LINE.finditer(text, start, end):
            for sentence in _SENTENCE.finditer(text, *line.span()) if _may_hold(line[0], tokens) else ():
                if _may_hold(sentence[0], tokens):
                    yield from _read_sentence(text, *sentence.span())


def _may_hold(text: str, tokens: frozenset[str]) -> bool:
    """Splitting at spaces is many times faster than the pattern, and gives the same words of ASCII."""
    return not tokens.isdisjoint(text.translate(_SPACED).split() if text.isascii() else TOKEN.findall(text))


def _parts(text: str) -> list[tuple[int, int]]:
    half = MAX_REPLY // 2
    return [(0, len(text))] if len(text) <= MAX_REPLY else [(0, half), (len(text) - half, len(text))]


def read_part(reply: str, start: int, end: int) -> list[Clause]:
    return list(_read_lines(_plain(reply), start, end))


@lru_cache(maxsize=1)
def _plain(reply: str) -> str:
    """Every change keeps the length, so positions hold for the reply itself."""
    text = reply.replace("İ", "I").replace("’", "'").lower()
    text = text.replace("\\n", " \n")  # some replies are JSON, with line breaks spelled out
    return _NOT_SAID.sub(lambda found: "\n" * len(found[0]), text) if "<" in text else text


def is_understood(reply: str) -> bool:
    """Whether the reply is in a language of the vocabularies, going by its share of known words."""
    tokens = [token for token in TOKEN.findall(reply[:2000].lower()) if token.isalpha()]
    phrases = vocabulary().scan(tokens)
    known = sum(
        last - first
        for first, last, sense in phrases
        if sense and (len(tokens[first]) > 2 or not tokens[first].isascii())
    )
    return len(tokens) < 4 or known >= _KNOWN_SHARE * len(tokens)


def _read_lines(text: str, start: int, end: int) -> Iterator[Clause]:
    """A line that ends in a colon speaks of the things listed below it."""
    heading: Clause | None = None
    held: list[Clause] = []  # until the heading has all of its list
    for line in _LINE.finditer(text, start, end):
        if _TABLE_RULE.match(text, line.end()):
            continue  # a table's header says nothing yet
        sentences = _SENTENCE.finditer(text, *line.span())
        unread = (clause for sentence in sentences for clause in _read_sentence(text, *sentence.span()))
        has_colon = line[0].rstrip(" *\r").endswith((":", "："))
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


def _read_sentence(text: str, start: int, end: int) -> Iterator[Clause]:
    parts = _AROUND_TOKENS.split(text[start:end])
    tokens, edges = parts[1::2], list(accumulate(map(len, parts), initial=start))
    starts, ends = edges[1::2], edges[::2]  # of the token at an index, and of the one before it
    phrases = vocabulary().scan(tokens)
    asked_from = end
    if phrases and text[end - 1] in "?？":
        opens_question = "question" in (phrases[0][2] or PLAIN).cues
        asked_from = start if opens_question else max(text.rfind(comma, start, end) for comma in ",，")
    scope, after_reversal = Scope(), False
    pieces: list[Clause] = []
    clause = None
    for first, last, known in phrases:
        word = tokens[first]
        if (
            known is None
            and clause
            and word[-2:] != "ed"
            and "light" not in clause.cues
            and asked_from == end
        ):
            clause.end = ends[last]
            clause.words.add(stem(word))
            scope.pass_over(word)
            continue
        sense = known or PLAIN
        cues = sense.cues
        if not cues.isdisjoint(_BREAKS):
            yield from _join(pieces, text)
            pieces, clause = [], None
            if "stop" not in cues:
                scope, after_reversal = Scope(), "reversal" in cues
            if "exception" not in cues:
                continue
        if "pause" in cues:
            clause = None
            continue
        if clause is None:
            clause = Clause(starts[first], 0)
            clause.reverses, clause.reports = after_reversal, "exception" in cues
            pieces.append(clause)
            scope.after_pause(sense)
            after_reversal = False
        clause.end = ends[last]
        scope.asks = clause.end > asked_from
        if "idioms" not in cues:
            clause.words.add(stem(word))
            if last > first + 1:
                clause.words.update(map(stem, tokens[first:last]))
            scope.read(word, sense, clause)
    yield from _join(pieces, text)


def _join(pieces: list[Clause], text: str) -> list[Clause]:
    """A piece with no verb of its own, as in "A100, B200 and C300 were cancelled", joins its neighbour."""
    whole: list[Clause] = []
    for piece in pieces:
        if (
            piece.done
            and " of " in text[piece.start : piece.end]
            and _PART_OF.search(text, piece.start, piece.end)
        ):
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
