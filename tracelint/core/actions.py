"""What a tool's name says that it does."""

from functools import lru_cache

from msgspec import Struct

from tracelint.core.vocabulary import stem, vocabulary
from tracelint.support.languages import name_words, pattern, words


class Action(Struct, frozen=True):
    kinds: frozenset[str]  # actions of the vocabulary, or the stem of a verb that it lacks
    verb: str  # a stem, like the nouns
    nouns: frozenset[str]
    writes: bool | None  # None where the name does not tell
    evidence: str = ""  # the words that tell


@lru_cache(maxsize=4096)
def action_of(tool: str) -> Action:
    table = vocabulary()
    parts = name_words(tool.rpartition("__")[2] or tool)  # a server's prefix says nothing of the tool
    at = _verb_at(parts)
    verb = "".join(parts[:1]) if at is None else parts[at]
    sense = table.words.get(verb) if at is not None else None
    kinds = {sense.action} if sense and sense.action else {stem(verb)}
    writes, evidence = (None, "") if at is None else _effect(parts, at)
    if writes is False:
        kinds = set(table.reads)
    elif at is None or kinds & {"create", "send"}:  # make_payment, send_money, issue_refund
        topics = {topic for other in table.senses(list(parts)) for topic in other.topics}
        kinds |= topics - table.general - table.reads
    if words("tools.human").intersection(parts):  # transfer_to_human moves no money
        kinds = {"escalate"}
    nouns = {stem(word) for word in parts if (at is None or word != verb) and can_name(word)}
    return Action(frozenset(kinds), stem(verb), frozenset(nouns), writes, evidence)


@lru_cache(maxsize=8192)
def can_name(word: str) -> bool:
    sense = vocabulary().words.get(word)
    return word.isascii() and word[0].isalnum() and not (sense and sense.cues)


def verb_writes(word: str) -> bool | None:
    """None for a word that is no known verb."""
    if word in words("tools.reads"):
        return False
    sense = vocabulary().words.get(word)
    if sense and sense.action and sense.is_verb:
        return sense.action not in vocabulary().reads
    is_write = word in words("tools.writes") or word in words("tools.plain_writes")
    return (
        True if is_write or (word[:2] in ("un", "re") and len(word) < 20 and verb_writes(word[2:])) else None
    )


def _verb_at(parts: tuple[str, ...]) -> int | None:
    """The first verb, unless it may be the noun of a later one, as in `email_search` and `order_status`."""
    verbs = [at for at, word in enumerate(parts) if verb_writes(word) is not None]
    if verbs and parts[verbs[0]] in words("tools.things"):
        later = [at for at in verbs if parts[at] not in words("tools.things")]
        if later and parts[later[0] - 1] not in ("to", "and"):
            return later[0]
    if (
        parts
        and parts[-1] in words("tools.facts")
        and all(parts[at] in words("tools.things") for at in verbs)
    ):
        return len(parts) - 1
    return verbs[0] if verbs else None


def _effect(parts: tuple[str, ...], first: int) -> tuple[bool | None, str]:
    verb = parts[first]
    if phrase := pattern("tools.phrasal_writes", 0).match(" ".join(parts[first:])):
        return True, phrase[0]
    if verb in words("tools.things") and 0 < first == len(parts) - 1:
        return None, verb  # `jira_issue` may fetch one or file one
    if verb_writes(verb):
        return True, verb
    for at, word in enumerate(parts[first + 1 :], first + 1):
        is_joined = parts[at - 1] in words("tools.joiners") and verb_writes(word)  # get_or_create_user
        is_placed = at == len(parts) - 1 or (
            at == first + 1 and verb in words("tools.also_nouns")
        )  # list_add
        if is_joined or (word in words("tools.plain_writes") and is_placed):
            return True, word
    takes_sql = verb == "query" and parts[-1] in words("tools.databases")
    if verb in words("tools.undecided") or takes_sql or words("tools.runners").intersection(parts[:first]):
        return None, verb
    return False, verb
