"""Finds the few sentences that may tell of a deed, so that the rest need no close reading."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import accumulate

from tracelint.claims.vocabulary import vocabulary
from tracelint.run import Said

# Lower case, with one byte for each character. Of the rest, only what may end a sentence is not a space.
_FOLD = bytes(
    ord(c.lower() if c.isascii() and (c.isalnum() or c in ".\n") else "." if c == "!" else " ")
    for c in map(chr, range(256))
)
_SENTENCE_END = re.compile(rb"\n|\.(?![a-z0-9])|$")
_MAX_SENTENCE = 600  # characters looked at on either side


def fold(text: str) -> bytes:
    return text.encode("ascii", "replace").translate(_FOLD)


def words_of(text: str) -> list[bytes]:
    return fold(text).replace(b".", b" ").split()


@cache
def spellings(actions: frozenset[str], done_only: bool) -> frozenset[bytes]:
    """The last word of each English phrase for the actions."""
    table = vocabulary()
    return _last_words(word for action in actions for word in table.words_for(action, done_only))


@cache
def cue_words(cue: str) -> frozenset[bytes]:
    return _last_words(_phrases(cue))


def _last_words(phrases: Iterable[str]) -> frozenset[bytes]:
    return frozenset(words_of(phrase)[-1] for phrase in phrases if phrase.isascii())


def _phrases(cue: str) -> list[str]:
    return [" ".join(tokens) for tokens, sense in vocabulary().phrases.items() if cue in sense.cues]


@lru_cache(maxsize=64)
def _marks(actions: frozenset[str]) -> list[re.Pattern[bytes]]:
    """A pattern for each way to tell of these deeds. Each opens with a literal, which `re` finds quickly."""
    done = b"|".join(sorted(spellings(actions, done_only=True) | cue_words("light")))
    fillers = b"|".join(fold(phrase) for phrase in _phrases("filler") if phrase.isascii())
    # The verb may be the second of two, as in "I have read it and invited her".
    first = rb"(?:[a-z]+(?<!e)ed|read|found|set) (?:[^\n]{0,200}? and )?"
    deed = rb" *(?:(?:ve|%b|[a-z]+ly) +)*+(?:%b)??(?:%b)\b" % (fillers, first, done)
    doers = {words_of(phrase)[0] for phrase in _phrases("doer") if phrase.isascii()} - cue_words("success")
    patterns = [rb"%b (?<![a-z0-9]%b )%b" % (doer, doer, deed) for doer in sorted(doers)]
    outcomes = cue_words("outcome")  # "complete" also finds "completed"
    starts = {
        word for word in outcomes if not any(word != other and word.startswith(other) for other in outcomes)
    }
    patterns += [rb"%b(?<!to %b)(?<!once %b)(?<!be %b)" % ((start,) * 4) for start in sorted(starts)]
    return [re.compile(pattern) for pattern in patterns]


@cache
def _foreign_marks() -> re.Pattern[str]:
    phrases = (phrase for cue in ("anterior", "completive", "outcome") for phrase in _phrases(cue))
    return re.compile(f"[{''.join(phrase[0] for phrase in phrases if not phrase.isascii())}]")


def is_foreign(text: str) -> bool:
    """Whether it may tell of a deed in a script that folding loses."""
    return (
        not text.isascii()
        and b"??" in text.encode("ascii", "replace")
        and bool(_foreign_marks().search(text))
    )


def deed_sentences(
    replies: list[Said], actions: frozenset[str]
) -> dict[Said, dict[tuple[int, int], list[bytes]]]:
    """For each reply that has any, where those sentences stand, and their words."""
    folded = b"\n".join([reply.text.encode("ascii", "replace") for reply in replies]).translate(_FOLD)
    places = sorted([found.start() for mark in _marks(actions) for found in mark.finditer(folded)])
    if not places:
        return {}
    starts = [0, *accumulate([len(reply.text) + 1 for reply in replies])]
    sentences: dict[Said, dict[tuple[int, int], list[bytes]]] = {}
    end = 0
    for place in places:
        if place >= end:
            nth = bisect_right(starts, place) - 1
            offset = starts[nth]
            floor = max(offset, place - _MAX_SENTENCE)
            start = max(floor, folded.rfind(b". ", floor, place) + 1, folded.rfind(b"\n", floor, place) + 1)
            stop = _SENTENCE_END.search(folded, place, place + _MAX_SENTENCE)
            end = stop.start() if stop else place
            words = folded[start:end].replace(b".", b" ").split()
            sentences.setdefault(replies[nth], {})[start - offset, end + 1 - offset] = words
    return sentences
