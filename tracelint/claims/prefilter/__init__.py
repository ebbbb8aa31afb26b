"""Saves reading replies that cannot matter. It may let too much through, and never decides a verdict.

Each test in this folder is a necessary condition of what `clauses` and `scope` find, and a property test
holds it to that. Here are the words that the tests seek.
"""

from collections import defaultdict
from functools import cache, lru_cache

from tracelint.core.vocabulary import PAST_ENDINGS, TOKEN, Sense, vocabulary
from tracelint.support.languages import languages

_SPACED = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256)).lower()
# Without one of these, only a past form can tell of an action as performed.
COMPLETING_CUES = ("light", "outcome", "completive", "anterior")


def words_of(text: str) -> set[str]:
    """At least every token that is made of letters and digits. Splitting is far faster than the pattern."""
    words = set(with_spaces(text).split())
    if not text.isascii():
        words.update(TOKEN.findall(text))
    return words


def with_spaces(text: str) -> str:
    """ASCII letters and digits as they are, and a space for each other character."""
    return text.encode("ascii", "replace").translate(_SPACED).decode()


@lru_cache(maxsize=1024)
def action_words(actions: frozenset[str]) -> frozenset[str]:
    """A sentence that holds none of them names none of the actions."""
    return done_words(actions).union(*(_key_words()["topic", action] for action in actions))


@lru_cache(maxsize=1024)
def done_words(actions: frozenset[str]) -> frozenset[str]:
    """The past forms of the actions, also of those that the vocabulary lacks."""
    regular = (stem + stem[-1:] * twice + end for stem in actions for twice in (0, 1) for end in PAST_ENDINGS)
    return frozenset(regular).union(*(_key_words()["done", action] for action in actions))


@cache
def cue_words(*cues: str) -> frozenset[str]:
    return frozenset().union(*(_key_words()["cue", cue] for cue in cues))


@cache
def assuring_words() -> frozenset[str]:
    """Such as "successfully"."""
    return cue_words("doer") & cue_words("success")


@cache
def _key_words() -> defaultdict[tuple[str, str], set[str]]:
    """One word of each phrase: the least likely to stand anywhere else."""
    index, common = defaultdict(set), set(languages()[0].get("script.common"))
    for parts, sense in phrases_in_words():
        word = max(parts, key=lambda part: (part not in common, len(part))) if parts[1:] else parts[0]
        for cue in sense.cues:
            index["cue", cue].add(word)
        for action in sense.topics:
            index["done" if sense.is_done else "topic", action].add(word)
    return index


@cache
def phrases_in_words() -> list[tuple[list[str], Sense]]:
    """The default language's, cut as `with_spaces` cuts a text."""
    return [
        (" ".join(tokens).replace("'", " ").split(), sense) for tokens, sense in vocabulary().phrases.items()
    ]
