"""Finds where a reply that follows a failure may say that the call worked."""

from functools import lru_cache

from tracelint.claims.attribution import is_plain_claim
from tracelint.claims.clauses import SENTENCE, heads_list, plain, read_sentence
from tracelint.claims.prefilter import COMPLETING_CUES, action_words, cue_words, done_words, words_of
from tracelint.claims.scope import Clause
from tracelint.core.run import Said
from tracelint.core.vocabulary import vocabulary
from tracelint.support.memo import remembered

_Place = tuple[int, int, bool]  # where a passage starts and ends, and whether its line heads a list


def may_say_performed(reply: Said, actions: frozenset[str]) -> bool:
    said = words_of(plain(reply.text))
    telling = done_words if cue_words(*COMPLETING_CUES).isdisjoint(said) else action_words
    return not action_words(actions).isdisjoint(said) and not telling(
        actions | vocabulary().actions
    ).isdisjoint(said)


@remembered
@lru_cache(maxsize=4)  # the mutants of one call share their reply
def plain_claims(reply: str, actions: frozenset[str], just_now: bool) -> list[tuple[Clause, bool]]:
    """The clauses that plainly say that one of the actions was done, and whether each may head a list."""
    text, claims = plain(reply), []
    for (start, end, is_heading), said in _claiming(text, action_words(actions), actions):
        if just_now and cue_words("doer", *COMPLETING_CUES).isdisjoint(said):
            continue
        for sentence in SENTENCE.finditer(text, start, end):
            clauses = read_sentence(text, *sentence.span())
            told = (clause for clause in clauses if clause.performed or not just_now)
            claims += [(clause, is_heading) for clause in told if is_plain_claim(clause, actions)]
    return claims


def end_of_successes(reply: str, actions: frozenset[str]) -> int:
    """Past this, it does not say that one of the actions worked, or all the work."""
    own = actions - vocabulary().general
    naming = action_words(own) | cue_words("finished", "everything")
    passages = _claiming(plain(reply), naming, own and own | vocabulary().general | {"send"})
    return max((end for (_, end, _), _ in passages), default=0)


def _claiming(text: str, naming: frozenset[str], actions: frozenset[str]) -> list[tuple[_Place, set[str]]]:
    """The passages that have one of the words, and may say that something worked or an action was done."""
    done, cues = done_words(actions), cue_words("success", *COMPLETING_CUES)
    return [
        (place, said)
        for place, said in _passages(text)
        if not (naming.isdisjoint(said) or (done.isdisjoint(said) and cues.isdisjoint(said)))
    ]


@lru_cache(maxsize=1)
def _passages(text: str) -> list[tuple[_Place, set[str]]]:
    """Each with its words."""
    found, start = [], 0
    for line in text.split("\n"):
        is_heading = bool(line) and heads_list(line)
        for passage in line.replace(". ", ".\n").split("\n"):
            if passage:
                found.append(((start, start + len(passage), is_heading), words_of(passage)))
            start += len(passage) + 1
    return found
