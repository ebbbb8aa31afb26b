"""The words of one language, as a table of phrases."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from msgspec import Struct, field

from tracelint.support.languages import Language, either, languages, letters, listed, table

# In a script without spaces each character is a token, so phrases are matched alike in every language.
TOKEN = re.compile(
    rf"[0-9]++(?:[.,][0-9]++)+[a-z0-9]*+|[0-9{letters(spaced=True)}]++(?:'[a-z]++)?|[^\s*_`#\"'“”|$-]"
)
PAST_ENDINGS = listed("inflection.past_endings")
ADVERB_ENDINGS = listed("inflection.adverb_endings")
_ENDING = re.compile(f"{either('inflection.stem_endings')}$")
_IRREGULAR = table("inflection.irregular")
_DOUBLED = re.compile(r"(.)\1$")


class Sense(Struct, eq=False):
    """All that one phrase can mean."""

    cues: set[str] = field(default_factory=set)  # the names of the lists that hold it
    action: str | None = None  # the first action that it names
    topics: set[str] = field(default_factory=set)
    is_verb: bool = False
    is_done: bool = False
    is_inert: bool = False  # it is only an article or a preposition

    @property
    def leads_to_outcome(self) -> bool:
        """As in "the payment was successful" and "booking confirmed", unlike "to be confirmed"."""
        is_passive = self.cues >= {"doer", "perfect"} and "subject" not in self.cues
        return bool(self.topics) or is_passive or not self.cues.isdisjoint(("auxiliary", "filler"))


class Word(Struct, gc=False):
    """All that is known of a token, so that a reader looks it up once."""

    text: str
    stem: str
    sense: Sense | None
    is_past: bool  # by its ending
    is_adverb: bool
    opens: dict[str, list[tuple[list[str], Sense]]] | None  # longer phrases, by their second token


class Vocabulary:
    def __init__(self, language: Language) -> None:
        self.language, default = language, languages()[0]
        self.is_default = language is default
        self.phrases: dict[tuple[str, ...], Sense] = {}
        self.words: dict[str, Sense] = {}  # the phrases of one token
        # The others by their first and second token, the longest first.
        self.opened_by: dict[str, dict[str, list[tuple[list[str], Sense]]]] = {}
        self._spellings: dict[tuple[str, bool], list[str]] = {}
        self.word = lru_cache(maxsize=8192)(self._word)
        for action, entry in language.data.get("actions", {}).items():
            self._add_action(language, action, entry)
        for cue, phrases in language.data.get("cues", {}).items():
            for phrase in phrases:
                self._sense(phrase).cues.add(cue)
        if not self.is_default:  # a reply may quote an error, or fill in a field, in English
            for cue in ("failure", "inability"):
                for phrase in default.get(f"cues.{cue}"):
                    if not (sense := self._sense(phrase)).topics:
                        sense.cues = sense.cues or {cue}
        actions = default.data["actions"]
        self.actions = frozenset(actions)
        self.general, self.responses, self.reads = (
            frozenset(action for action, entry in actions.items() if entry.get(flag))
            for flag in ("general", "responds", "reads")
        )
        for tokens in sorted(self.phrases, key=len, reverse=True):
            if len(tokens) == 1:
                sense = self.words[tokens[0]] = self.phrases[tokens]
                sense.is_inert = sense.cues == {"determiner"} and not sense.topics
            else:
                alike = self.opened_by.setdefault(tokens[0], {}).setdefault(tokens[1], [])
                alike.append((list(tokens), self.phrases[tokens]))

    def _add_action(self, language: Language, action: str, entry: dict[str, list[str]]) -> None:
        verbs, nouns = entry.get("verbs", []), entry.get("nouns", [])
        done = entry.get("done", []) + language.inflect(verbs, "past")
        for phrase in (
            *verbs,
            *done,
            *nouns,
            *language.inflect(verbs, "verb"),
            *language.inflect(nouns, "noun"),
        ):
            sense = self._sense(phrase)
            sense.action = sense.action or action
            sense.topics.add(action)
            sense.is_verb |= phrase in verbs
            sense.is_done |= phrase in done
        self._spellings.setdefault((action, True), []).extend(done or nouns)
        self._spellings.setdefault((action, False), []).extend([*verbs, *done, *nouns])

    def _sense(self, phrase: str) -> Sense:
        tokens = (phrase,) if phrase.isascii() and phrase.isalpha() else tuple(TOKEN.findall(phrase))
        return self.phrases.get(tokens) or self.phrases.setdefault(tokens, Sense())

    def words_for(self, action: str, done_only: bool) -> list[str]:
        """The spellings of an action, to look for in a tool's result."""
        known = self._spellings.get((action, done_only))
        return known or languages()[0].inflect([action], "past") + ([] if done_only else [action])

    def _word(self, token: str) -> Word:
        is_past, is_adverb = token.endswith(PAST_ENDINGS), token.endswith(ADVERB_ENDINGS) and token.isalnum()
        return Word(token, stem(token), self.words.get(token), is_past, is_adverb, self.opened_by.get(token))

    def senses(self, tokens: list[str]) -> Iterator[Sense]:
        """Of the longest phrases that the tokens can be cut into."""
        at = 0
        while at < len(tokens):
            at, sense = longest_phrase(self.word(tokens[at]), tokens, at)
            if sense:
                yield sense


def longest_phrase(word: Word, tokens: list[str], at: int) -> tuple[int, Sense | None]:
    """Where the phrase that this word opens ends, and its sense."""
    if word.opens and at + 1 < len(tokens):
        for phrase, sense in word.opens.get(tokens[at + 1], ()):
            if tokens[at : at + len(phrase)] == phrase:
                return at + len(phrase), sense
    return at + 1, word.sense


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    """Crude, but the same for every form of a word."""
    word = _IRREGULAR.get(word, word)
    return _DOUBLED.sub(r"\1", _ENDING.sub("", word)) if len(word) > 3 and word.isalpha() else word


@cache
def vocabulary(language: Language | None = None) -> Vocabulary:
    """With none given, that of the default language, in which tools are named."""
    return vocabulary(languages()[0]) if language is None else Vocabulary(language)
