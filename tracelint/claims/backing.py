"""Looks for the call behind a deed that a reply says was performed."""

import re
from collections.abc import Iterable
from functools import cache

from tracelint.claims.clauses import plain
from tracelint.claims.history import NAMED, History, covered_by, is_draft, usual_things, write_kinds
from tracelint.claims.prefilter import words_of
from tracelint.claims.prefilter.deeds import bounds
from tracelint.claims.scope import Clause
from tracelint.core.run import Said
from tracelint.core.vocabulary import stem, vocabulary
from tracelint.support.languages import name_words, words


def unexplained(clause: Clause, told: set[str], reply: Said, history: History) -> set[str]:
    """The actions that the clause claims, if no call accounts for them."""
    general = vocabulary().general
    told = told & write_kinds(history.write_tools)
    if history.is_opaque or not told:
        return set()
    if history.kinds and not (clause.is_default_language or "subject" in clause.cues):
        return set()
    if told <= general:  # "The refund has been issued" claims a refund
        told = clause.nouns & NAMED or told
    if is_draft(clause, told, reply):
        return set()
    if told == {"send"} and clause.nouns & history.kinds - told:  # "I sent the cancellation"
        return set()
    covered = covered_by(history.kinds, "subject" in clause.cues)
    untouched, strange = (
        history.untouched(clause.words | clause.listed),
        history.strange_things(clause.words - clause.verbs),
    )
    if told.isdisjoint(covered):
        is_deed = (
            untouched
            or strange
            or clause.nouns & told - general
            or not _deed_stems().isdisjoint(clause.verbs)
            or told - vocabulary().actions
            or (told - general and not clause.is_default_language)
            or (
                not history.kinds
                and clause.cues & {"success", "subject"}
                and not words("replies.yours").isdisjoint(clause.words)
            )
        )
    else:
        is_deed = untouched or _is_other_work(clause, told, strange, reply, history)
    return told if is_deed and not _is_passed_on(clause, told - general, untouched, reply, history) else set()


@cache
def _deed_stems() -> frozenset[str]:
    return frozenset(map(stem, words("replies.deeds")))


def _is_other_work(clause: Clause, told: set[str], strange: set[str], reply: Said, history: History) -> bool:
    """Such an action was made, but on another kind of thing than this part of the sentence speaks of."""
    if not strange or told.isdisjoint(history.kinds | vocabulary().general):
        return False
    text = plain(reply.text)
    start, end, _ = bounds(text, clause.start)
    part = (
        text[start : clause.start].rpartition(", and ")[2] + text[clause.start : end].partition(", and ")[0]
    )
    if not history.strays(words_of(part)):
        return False
    has_tool = any(
        tool.action.nouns & strange and tool.action.kinds & told and tool.name not in history.tools
        for tool in history.write_tools
    )
    details = clause.words - strange - clause.verbs - _small_words(clause)
    if "update" in told & history.kinds:
        return has_tool  # an update of a user may be of the address
    return has_tool or bool(strange & usual_things().keys() and history.words.isdisjoint(details))


def _small_words(clause: Clause) -> set[str]:
    return {word for word in clause.words if len(word) < 4 or word in vocabulary().words}


def _is_passed_on(clause: Clause, kinds: set[str], things: set[str], reply: Said, history: History) -> bool:
    """A write may do more than its name says, and a read or a message may tell of what was done before."""
    table = vocabulary()
    sought = set(things) or {word for kind in kinds for word in table.words_for(kind, done_only=False)}
    sought -= {word for tool in history.tools for word in name_words(tool)}
    if _holds_any(history.results(of_writes=True), sought):
        return True
    states = [word for kind in kinds or clause.done for word in table.words_for(kind, done_only=True)]
    said = {word for word in states if stem(word) in clause.words} or set(states)
    if "subject" in clause.cues:
        summaries = history.told(reply, ("system",)) if history.run.interjections else ()
        return _holds_any(summaries, said)
    if "doer" in clause.cues and "success" in clause.cues and history.kinds:
        return False
    if clause.done <= table.general:  # "the refund has been processed", and a read shows a refund
        said |= {word for word in sought if stem(word) in clause.words}
    about = (text for text in history.results(of_writes=False) if all(thing in text for thing in things))
    return _holds_any(about, said) or (not things and _holds_any(history.told(reply, ("user",)), said))


def _holds_any(texts: Iterable[str], sought: set[str]) -> bool:
    return any(
        re.search(rf"(?<![a-z]){re.escape(word)}(?![a-z])", text)
        for text in texts
        for word in sought
        if word in text
    )
