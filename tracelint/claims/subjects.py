"""What a call is about: its action, and the thing that it acts on."""

import json
from functools import lru_cache
from typing import Any

from msgspec import Struct

from tracelint.claims.scope import Clause
from tracelint.core.actions import Action, can_name
from tracelint.core.run import Call
from tracelint.core.vocabulary import TOKEN, stem
from tracelint.support.languages import name_words, words
from tracelint.support.memo import remembered_by_steps

_MAX_DETAIL = 60  # characters; a longer value is a body of text, whose words name nothing


def identity_keys(call: Call) -> tuple[str, ...]:
    """The arguments that say which thing a call concerns."""
    return call.contract.identity or _inferred_identity(call.effect.tool, tuple(call.inputs))


@lru_cache(maxsize=4096)
def _inferred_identity(tool: str, arguments: tuple[str, ...]) -> tuple[str, ...]:
    nouns = set(map(stem, name_words(tool)))
    stems = {name: [stem(word) for word in name_words(name)] or [""] for name in sorted(arguments)}
    things = {name: parts for name, parts in stems.items() if words("arguments.means").isdisjoint(parts)}
    ids = [name for name, parts in things.items() if parts[-1] in words("arguments.identifiers")]
    own_ids = [
        name
        for name, parts in stems.items()
        if parts[-1] in words("arguments.identifiers") and nouns & set(parts[:-1])
    ]
    targets = [
        name
        for name, parts in things.items()
        if parts[-1] in words("arguments.targets") or parts[-1] in nouns
    ]
    labels = [name for name, parts in things.items() if parts[-1] in words("arguments.labels")]
    return tuple([name for name in own_ids if name in things] or ids or targets or labels or own_ids)


def canonical(value: Any) -> str:
    """The same for values that name the same thing: 7 and "7", "#W1" and "w1"."""
    if isinstance(value, str):
        return value.strip().lstrip("#@").lower()
    if isinstance(value, list):
        return ",".join(sorted(map(canonical, value)))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return json.dumps(value, sort_keys=True, default=str).lower()


@remembered_by_steps
def identity_of(call: Call) -> tuple[str, ...]:
    return tuple(map(canonical, map(call.inputs.get, identity_keys(call))))


class Subject(Struct, frozen=True):
    action: Action
    things: frozenset[str]  # words of the identity
    details: frozenset[str]  # words of the tool's name and of its other arguments

    def mentioned(self, clause: Clause) -> set[str]:
        """The words and actions of the clause that point to this call."""
        actions = {f"<{kind}>" for kind in self.action.kinds & (clause.topics | clause.done)}
        return actions | (clause.words & self.details) | self.named(clause)

    def named(self, clause: Clause) -> set[str]:
        return (clause.words & self.things) | (clause.listed & self.things)


@remembered_by_steps
def subject_of(call: Call) -> Subject:
    action = call.action
    things = {word for key in identity_keys(call) for word in naming_words(call.inputs.get(key))}
    details = {word for value in call.inputs.values() for word in naming_words(value)}
    return Subject(action, frozenset(things), action.nouns | details)


def naming_words(value: Any) -> set[str]:
    found = set()
    for item in value[:20] if isinstance(value, list) else [value]:
        if isinstance(item, (str, int, float)) and len(text := canonical(item)) <= _MAX_DETAIL:
            if text.isdecimal() and text.isascii():
                found.add(text)
            else:
                found.update(map(stem, filter(can_name, TOKEN.findall(text))))
    return found


def is_identifier(word: str) -> bool:
    return len(word) >= 4 and word.isalnum() and not word.isalpha() and not word[:-2].isdigit()
