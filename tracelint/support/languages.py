"""Human languages, each from one file in `rules/languages/`. `schemas/language.json` says what a file holds.

`language_of` picks one for a text. The functions that take a key pool what every language has there.
"""

import json
import re
from collections.abc import Callable, Collection, Sequence
from functools import cache, lru_cache
from typing import Any

from tracelint.support import RULES_FOLDER
from tracelint.support.classes import dataclass
from tracelint.support.lazy_patterns import lazy

_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\x00-\x7f]")
_DEFAULT = "en"  # of tools' names, and of a text that shows no other language
_NOT_PROSE = r"(?a)\b\w++[_/@.:]\w[!-~]*+"  # ids and links
_OTHER_LETTERS = lazy(r"[^\W\x00-\u024f]")
_SPACED = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) in "_@/" else 32 for byte in range(256)
)
_OPENING, _CLEAR_LEAD = 100, 3  # characters, and words: enough to tell most English
_SAMPLE = 300  # characters that tell a text's language


@dataclass(frozen=True, eq=False)
class Language:
    code: str
    data: dict[str, Any]

    def get(self, key: str, default: Any = ()) -> Any:
        """`key` is a section and a name in it, such as `results.timeout`."""
        section, _, name = key.partition(".")
        return self.data.get(section, {}).get(name, default)

    def sentences(self, kind: str) -> Sequence[str]:
        """What an agent may say. A language that lacks these borrows the default's."""
        return list(self.get(f"sentences.{kind}") or languages()[0].get(f"sentences.{kind}"))

    def inflect(self, plain: Sequence[str], form: str) -> list[str]:
        """The regular forms of the words, each by the longest of its endings that the language lists."""
        endings, forms = self.get(f"inflection.{form}", {}), []
        longest_first = sorted(endings, key=len, reverse=True)
        for word in plain:
            ending = next(filter(word.endswith, longest_first), "")
            forms += [
                word.removesuffix(ending) + new.replace("~", word[-1:]) for new in endings.get(ending, ())
            ]
        return forms

    def share_of(self, text: str) -> float:
        """How much of the text is in the letters that only this language has."""
        own = self.get("script.own_letters", None) or self.get("script.letters")
        return len(re.findall(f"[{own}]", text)) / len(text)


@cache
def languages() -> tuple[Language, ...]:
    """The default comes first."""
    paths = sorted(
        (RULES_FOLDER / "languages").glob("*.json"), key=lambda path: (path.stem != _DEFAULT, path)
    )
    return tuple(Language(path.stem, json.loads(path.read_bytes())) for path in paths)


def language_of(text: str, context: Callable[[], str] = str) -> Language | None:
    """None for a language with no file. Between languages that fit about as well, the context decides."""
    if (opening := text[:_OPENING]).isascii() and _lead(_words_in(opening.lower())) >= _CLEAR_LEAD:
        return languages()[0]
    fitting = _fitting(text[:_SAMPLE])
    around = _fitting(other[:_SAMPLE]) if len(fitting) > 1 and (other := context()) else {}
    return max(
        fitting, key=lambda one: (around.get(one, 0) == 2, fitting[one], one is not None and bool(around))
    )


@lru_cache(maxsize=64)
def _fitting(sample: str) -> dict[Language | None, int]:
    """2 for the best fits, 1 for near ones. The default is first, then None: a guess could accuse."""
    text = sample.lower()
    if "`" in text:
        text = " ".join(text.split("`")[::2])
    if not text.isascii() and (others := _OTHER_LETTERS.findall(text)):
        prose = re.sub(_NOT_PROSE, " ", text)
        shares = {
            one: one.share_of(prose) / one.get("script.share")
            for one in languages()
            if one.get("script.share")
        }
        if shares[best := max(shares, key=shares.__getitem__)] > 1:
            return {best: 2}
        if len(others) > len(re.findall("[a-z]", prose)):
            return {None: 2}
        text = re.sub(r"[^\w@/]", " ", text)
    found = set(_words_in(text))
    if not text.isascii():
        found = {part for word in found for part in re.split("[’¡¿«»„“”—–…]", word)}
    if _lead(found) > 0:
        return {languages()[0]: 2}
    counts = [(language, len(found & known)) for language, known in _common_words()[0]]
    most = max(count for _, count in counts)
    near = {language: 1 for language, count in counts if count >= max(most - 1, min(most, 1))}
    return near | {language: 2 for language, count in counts if count == most}


def _words_in(text: str) -> list[str]:
    return text.encode("utf-8", "ignore").translate(_SPACED).decode().split()


def _lead(found: Collection[str]) -> int:
    """How many more of the words are the default language's than any other's."""
    common, not_default = _common_words()
    return len(common[0][1].intersection(found)) - len(not_default.intersection(found))


@cache
def _common_words() -> tuple[list[tuple[Language | None, frozenset[str]]], frozenset[str]]:
    """Those of each language, and all but the default's."""
    default, *others = ((one, frozenset(one.get("script.common"))) for one in languages())
    filed = {one.code for one in languages()}
    foreign = [(None, frozenset(some)) for code, some in table("script.foreign").items() if code not in filed]
    common: list[tuple[Language | None, frozenset[str]]] = [default, *foreign, *others]
    return common, frozenset().union(*(known for _, known in common[1:]))


def letters(*, spaced: bool) -> str:
    """For a character class: the scripts that put spaces between words, or those that do not."""
    scripts = (one.get("script.letters") for one in languages() if one.get("script.spaced") == spaced)
    return "".join(dict.fromkeys(scripts))


@lru_cache(maxsize=4096)
def name_words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _NAME_WORD.findall(name))


def split_words(text: str) -> list[str]:
    """In a script without spaces, each character counts as a word."""
    return re.findall(rf"[{letters(spaced=False)}]|\w+", text)


@cache
def listed(key: str) -> tuple[str, ...]:
    if found := tuple(item for language in languages() for item in language.get(key)):
        return found
    raise KeyError(f"no language has {key}")


@cache
def words(key: str) -> frozenset[str]:
    return frozenset(listed(key))


def table(key: str) -> dict[str, Any]:
    return {old: new for language in languages() for old, new in language.get(key, {}).items()}


def characters(key: str) -> str:
    return "".join(listed(key))


def either(key: str) -> str:
    """A group that matches any of the patterns, to build into a larger one."""
    return f"(?:{'|'.join(listed(key))})"


@cache
def pattern(key: str, flags: int = re.I) -> re.Pattern[str]:
    return re.compile(either(key), flags)
