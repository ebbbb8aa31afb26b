"""Finds where the answers of a run may say that something was just done."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import groupby

from msgspec import Struct

from tracelint.claims.answers import all_said, answers_of, in_ascii
from tracelint.claims.clauses import LINE, LIST, SENTENCE, TABLE_RULE, plain, read_sentence
from tracelint.claims.prefilter import (
    COMPLETING_CUES,
    action_words,
    assuring_words,
    cue_words,
    done_words,
    phrases_in_words,
    with_spaces,
)
from tracelint.claims.scope import Clause
from tracelint.core.run import Run, Said
from tracelint.core.vocabulary import ADVERB_ENDINGS, PAST_ENDINGS, vocabulary
from tracelint.support.languages import languages
from tracelint.support.memo import remembered

_ALIKE = 5  # letters
_GAP = 40  # characters in which the word before another is sought


class Passage(Struct, gc=False):
    """One or more whole sentences of a line."""

    reply: Said
    start: int
    end: int
    line_end: int
    words: list[str]  # those in ASCII
    said: frozenset[str]  # those of them that are of an action, or a subject
    completes: bool  # it has a completing cue
    listed: str  # the words of the list below, which belongs to a passage that ends in a colon

    def clauses(self) -> Iterator[Clause]:
        """Without what is listed. Otherwise they read the same alone as in the whole reply."""
        return iter(_clauses_between(self.reply.text, self.start, self.end, self.line_end))


@remembered
def _clauses_between(reply: str, start: int, end: int, line_end: int) -> list[Clause]:
    text = plain(reply)
    lines = () if TABLE_RULE.match(text, line_end) else LINE.finditer(text, start, end)
    sentences = (sentence for line in lines for sentence in SENTENCE.finditer(text, *line.span()))
    return [clause for sentence in sentences for clause in read_sentence(text, *sentence.span())]


def acting_passages(run: Run, actions: frozenset[str], outcomes: bool = True) -> Iterator[Passage]:
    """Those that may say that one of the actions was just performed or, with `outcomes`, that it worked."""
    replies, whole = run.shared(answers_of), run.shared(all_said)
    texts = None
    if "\\" in whole or "<" in whole:
        whole = in_ascii(texts := [plain(reply.text) for reply in replies])
    spaced, sought = with_spaces(whole), _sought(actions)
    nth, at, following = -1, 0, 0
    end = tried = 0  # of the last passage, and of the last search for a second verb
    for place, lead in _marks(spaced, sought.verbs, outcomes):
        if place < (tried if lead else end):
            continue
        if lead:  # "I have read it and sent it"
            tried = whole.find("\n", lead)
            tried = whole.find(". ", lead, tried) + 1 or tried
            if sought.done.isdisjoint(spaced[lead:tried].split()):
                continue
        while place >= following:
            nth += 1
            at, following = following, following + len(replies[nth].text) + 1
        text = texts[nth] if texts else replies[nth].text
        if lead and sought.verbs.isdisjoint(_pauses().findall(text[lead - at : tried - at].lower())):
            continue
        start, end, line_end = bounds(whole, place)
        tried = max(tried, end)
        said = sought.telling.intersection(words := spaced[start:end].split())
        completes = not sought.completing.isdisjoint(said)
        if not (sought.named if completes else sought.done).isdisjoint(said):
            rest = ":" in whole[line_end - 5 : line_end] and LIST.match(text, line_end - at)
            listed = spaced[end : at + rest.end()] if rest else ""
            yield Passage(replies[nth], start - at, end - at, line_end - at, words, said, completes, listed)


def bounds(text: str, place: int) -> tuple[int, int, int]:
    """Where the passage starts and ends, and its line. A full stop and a space surely part two sentences."""
    line, line_end = text.rfind("\n", 0, place) + 1, text.find("\n", place)
    if line_end < 0:
        line_end = len(text)
    return (
        text.rfind(". ", line, place) + 1 or line,
        text.find(". ", place, line_end) + 1 or line_end,
        line_end,
    )


def _marks(spaced: str, verbs: frozenset[str], with_outcomes: bool) -> list[tuple[int, int]]:
    """Where a doer has a verb, and words for an outcome. Each comes with a 0, or else a lead.

    A lead is where a doer ends whose verb is another, and so matters only if it leads on to one of these.
    """
    outcomes, anywhere = _outcome_searches()
    earlier, marks = _earlier_words(), []
    for doer in _doer_searches():
        for found in doer.finditer(spaced):
            start, end = found.span()
            marks.append((start, 0 if found[1] in verbs and not spaced.endswith(earlier, 0, start) else end))
    for outcome in outcomes if with_outcomes else anywhere:
        at = -1
        while (at := spaced.find(outcome, at + 1)) >= 0:
            if (
                spaced.startswith(anywhere, at)
                or spaced[max(0, at - _GAP) : at].rstrip().rpartition(" ")[2] in outcomes[outcome]
            ):
                marks.append((at, 0))
    marks.sort()
    return marks


@cache
def _earlier_words() -> tuple[str, ...]:
    """What "has already been" or "has not been" done is no deed of this run."""
    plain_words = (
        tokens[0]
        for tokens, sense in vocabulary().phrases.items()
        if "negation" in sense.cues and len(tokens) == 1
    )
    return tuple(f" {word} " for word in (*cue_words("already"), *filter(str.isalpha, plain_words)))


@cache
def _pauses() -> re.Pattern[str]:
    pauses = languages()[0].get("cues.pause")
    either = "|".join(rf"\b{one}\b" if one.isalpha() else re.escape(one) for one in pauses)
    return re.compile(rf"(?:{either})(?=[^a-z0-9]*+([a-z0-9]++))")


class _Sought(Struct, frozen=True):
    """The words of some actions."""

    done: frozenset[str]
    named: frozenset[str]  # in any form
    verbs: frozenset[str]  # `done`, with the first words of longer phrases, as in "on its way"
    completing: frozenset[str]
    telling: frozenset[str]  # all that a passage is searched for


@lru_cache(maxsize=1024)
def _sought(actions: frozenset[str]) -> _Sought:
    first = {parts[0] for parts, sense in phrases_in_words() if sense.is_done or "light" in sense.cues}
    done, named, completing = done_words(actions), action_words(actions), cue_words(*COMPLETING_CUES)
    verbs = done | first - done_words(vocabulary().reads)
    return _Sought(done, named, verbs, completing, named | completing | cue_words("subject"))


@cache
def _doer_searches() -> list[re.Pattern[str]]:
    """A pattern for each doer, opening with a literal, which `re` finds quickly. It captures a past form."""
    phrases = phrases_in_words()
    doers = [parts for parts, sense in phrases if "doer" in sense.cues and "success" not in sense.cues]
    fillers = {word for parts, sense in phrases if "filler" in sense.cues for word in parts}
    fillers.update(word for doer in doers for word in doer[1:])
    past, adverb = (
        f"[a-z0-9]++(?:{'|'.join(f'(?<={ending})' for ending in endings)})"
        for endings in (PAST_ENDINGS, ADVERB_ENDINGS)
    )
    odd = {parts[0] for parts, sense in phrases if sense.is_done or "light" in sense.cues}
    plain_words = {parts[0] for parts, sense in phrases if len(parts) == 1 and "idioms" in sense.cues}
    verbs = "|".join([past, *sorted(word for word in odd if not word.endswith(PAST_ENDINGS))])
    skipped = f"(?:(?:{'|'.join(sorted(fillers))}|{adverb}) ++)*"
    # Most doers only will, can or need to do something, which spares trying each verb.
    futures = {word for parts, sense in phrases if "future" in sense.cues for word in parts}
    idle = [word for word in futures - odd - fillers if not word.endswith((*PAST_ENDINGS, *ADVERB_ENDINGS))]
    verb = f"(?= *+{skipped}(?!(?:{'|'.join(sorted(plain_words))}) )({verbs}) )"
    not_idle = f"(?!(?:[a-z]|{'|'.join(sorted(idle))}) )"
    return [re.compile(f"{word} {not_idle}{verb}(?<![a-z]{word} )") for word in {doer[0] for doer in doers}]


@cache
def _outcome_searches() -> tuple[dict[str, frozenset[str]], tuple[str, ...]]:
    """How the words for an outcome open, each with the words that lead to it; and those that need none."""
    phrases = phrases_in_words()
    leading = frozenset(parts[-1] for parts, sense in phrases if sense.leads_to_outcome)
    anywhere = assuring_words()
    before = dict.fromkeys(anywhere, frozenset[str]())
    for parts in (parts for parts, sense in phrases if "outcome" in sense.cues):
        before[parts[-1]] = before.get(parts[-1], frozenset()).union(parts[-2:-1] or leading)
    # Each search costs a pass over the text, so words that open alike share one.
    alike = [list(group) for _, group in groupby(sorted(before), lambda word: word[:_ALIKE])]
    sought = {
        group[0][: _ALIKE if group[1:] else None]: frozenset().union(*map(before.__getitem__, group))
        for group in alike
    }
    return sought, tuple(anywhere)
