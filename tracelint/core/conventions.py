"""Reads a result by the usual ways of saying "failed", "partly failed" and "not yet".

They are data, in `rules/conventions.json`; `schemas/conventions.json` says what it holds.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property, lru_cache
from typing import Any

from msgspec import Struct

from tracelint.core.effects import Effect
from tracelint.core.vocabulary import stem
from tracelint.support import RULES_FOLDER
from tracelint.support.languages import name_words, words
from tracelint.support.safe_text import as_text
from tracelint.support.values import leaves

MAX_TEXT = 2500  # characters read of a text, at its start or its end
MAX_ITEMS = 1000  # read of a batch
_MAX_DEPTH = 4
_STATUS_WORDS = frozenset(map(stem, ("status", "state", "result")))
_FEW = 3  # fields of an object that is no record
_MAX_PROSE = 400  # characters
_BRIEF = 300  # characters of a text that is no document
_FIELD_LINE = r"(?m)^([A-Za-z_]\w{0,40}):(?: +(.*))?$"
_QUOTED = r"""(?<!\w)(?:"[^"\n]{1,200}"|'[^'\n]{1,200}'|“[^”\n]{1,200}”|[\w.]{0,60}/[\w./-]+)"""


class Sighting(Struct, frozen=True):
    convention: str
    means: str  # failed, partial or pending
    part: Any  # what was seen


class Words:
    """Words in lower case with no separators. A `*` may stand at either end."""

    def __init__(self, listed: Iterable[str]) -> None:
        done = _data()["done"]
        self.exact = {word for one in listed for word in (done if one == "<done>" else [one])}
        starred = [word for word in self.exact if "*" in word]
        self.openings = tuple(word[:-1] for word in starred if word[0] != "*")
        self.endings = tuple(word[1:] for word in starred if word[-1] != "*")
        self.parts = [word[1:-1] for word in starred if word[0] == word[-1]]

    def __contains__(self, word: str) -> bool:
        return (
            word in self.exact
            or word.startswith(self.openings)
            or word.endswith(self.endings)
            or any(part in word for part in self.parts)
        )


class Test:
    def __init__(self, convention: dict[str, Any], body: dict[str, Any]) -> None:
        self.id, self.means, self.body = convention["id"], convention["means"], body
        self.on: str = body.get("on", "envelopes")
        self.reads_end, self.needs = body.get("reach") == "end", body.get("needs", ())
        self.keys, self.except_keys = Words(body.get("keys", ())), Words(body.get("except_keys", ()))

    @cached_property
    def lists(self) -> dict[str, Words]:
        return {
            key: Words(self.body.get(key, ())) for key in ("named", "beside", "unless_beside", "unless_says")
        }

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.body["text"])

    def holds(self, value: Any) -> bool:
        body = self.body
        if "named" in body:
            return isinstance(value, str) and len(value) < 60 and _bare(value) in self.lists["named"]
        if "matches" in body:
            return isinstance(value, str) and re.match(body["matches"], value[:60]) is not None
        if "is" in body:
            seen = value.lower() if isinstance(value, str) else value
            return any(seen == one and type(seen) is type(one) for one in body["is"])
        if "between" in body:
            number = int(value) if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,12}", value) else value
            return type(number) is int and body["between"][0] <= number <= body["between"][1]
        return is_filled(value)

    def fits(self, fields: dict[Any, Any], key: str) -> bool:
        if self.body.keys().isdisjoint(("beside", "unless_beside", "unless_says")):
            return True
        others = {_bare(str(name)): value for name, value in fields.items() if name != key}
        lists = self.lists
        return ("beside" not in self.body or any(name in lists["beside"] for name in others)) and not any(
            (name in lists["unless_beside"] and is_filled(value))
            or (isinstance(value, str) and _bare(value[:60]) in lists["unless_says"])
            for name, value in others.items()
        )


def _lists_done(field: tuple[Any, Any]) -> bool:
    key, value = field
    return type(value) in (list, int) and bool(value) and _bare(str(key)) in _words("done")


def _part(key: str, value: Any) -> Any:
    """A flag or a number means nothing without its key."""
    return f'"{key}": {json.dumps(value)}' if isinstance(value, int) else value


def is_filled(field: Any) -> bool:
    """Some APIs always send an error field, as `{"code": 0, "message": "ok"}` or "none"."""
    parts = field.values() if isinstance(field, dict) else [field]
    return any(
        part.strip().lower() not in words("results.no_error") and part.strip()
        if isinstance(part, str)
        else part
        for part in parts
    )


@cache
def _data() -> dict[str, Any]:
    data: dict[str, Any] = json.loads((RULES_FOLDER / "conventions.json").read_bytes())
    return data


def conventions() -> list[dict[str, Any]]:
    return list(_data()["conventions"])


@cache
def _tests(kind: str) -> list[Test]:
    return [Test(one, body) for one in conventions() for body in one["tests"] if kind in body]


@cache
def _text_tests(is_verdict: bool, may_act: bool) -> list[Test]:
    left_out = {"writes": not is_verdict, "actions": not may_act}
    return [test for test in _tests("text") if not left_out.get(test.on)]


@cache
def _words(name: str) -> Words:
    return Words(_data()[name])


@lru_cache(maxsize=8192)
def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


@lru_cache(maxsize=8192)
def _roles(key: Any, verb: str) -> tuple[tuple[Test, ...], frozenset[str]]:
    """The tests of a key, and the lists that hold it. `<own>` is a key that repeats the tool's verb."""
    bare, parts = _bare(str(key)), [stem(word) for word in name_words(str(key))]
    is_own = (
        0 < len(parts) <= 2 and parts[0] == verb and parts[1:] in ([], ["in"], ["out"], ["up"], ["count"])
    )
    tests = [
        test
        for test in _tests("keys")
        if (bare in test.keys or (is_own and "<own>" in test.keys)) and bare not in test.except_keys
    ]
    lists = {name for name in ("wrappers", "batches", "messages", "envelope") if bare in _words(name)}
    if verb in parts[:1] + parts[-1:] and len(parts) > 1:  # GraphQL's `cartCreate`
        lists.add("wrappers")
    return tuple(tests), frozenset(lists)


@lru_cache(maxsize=1024)
def _telling(
    keys: tuple[Any, ...], verb: str, nouns: frozenset[str]
) -> list[tuple[Any, tuple[Test, ...], frozenset[str]]]:
    """Those keys of an object that may tell of a failure, or lead to one that does."""
    found = []
    for key in keys:
        tests, lists = _roles(key, verb)
        *owner, last = map(stem, name_words(str(key)) or [""])
        if last in _STATUS_WORDS and not nouns.union([verb]).isdisjoint(owner):
            tests = tuple(test for test in _tests("keys") if "<own>status" in test.keys)
        if len(keys) > 2 * _FEW and key == "items":
            lists -= {"batches"}  # an order's
        if len(keys) <= _FEW and _bare(str(key)) not in _words("histories"):
            lists |= {"batches"}
        if len(keys) == 1 or stem(_bare(str(key))) in nouns:
            lists |= {"wrappers"}
        if _own_fields(keys) > 1:
            lists -= {"messages"}  # of a record
        if tests or lists - {"envelope"}:
            found.append((key, tests, lists))
    return found


@lru_cache(maxsize=1024)
def _holding(tests: tuple[Test, ...], word: str) -> list[Test]:
    return [test for test in tests if test.holds(word)]


class Reading:
    """Of one call's result. The envelope is read, and not the records in it."""

    def __init__(self, effect: Effect, args: dict[str, Any], off: Collection[str]) -> None:
        self.effect, self.args, self.off = effect, args, off
        self.writes = effect.writes is not False and not effect.is_shell  # a shell's output is mostly data

    @property
    def _statement(self) -> str:
        given = (self.args[key] for key in words("arguments.statements").intersection(self.args))
        return next((one[:200].lower() for one in given if isinstance(one, str) and "{" not in one[:80]), "")

    def sighting(self, value: Any) -> Sighting | None:
        """A failure outranks work that is pending."""
        pending = None
        for found in self._in(value, 0):
            if found.means != "pending":
                return found
            pending = pending or found
        return pending if self.effect.writes else None

    def _in(self, value: Any, depth: int) -> Iterable[Sighting]:
        if depth > _MAX_DEPTH:
            return ()
        if isinstance(value, dict):
            return self._in_object(value, depth)
        if isinstance(value, list):
            return self._in_batch(value, depth) if self.writes else ()
        return self._in_text(as_text(value), depth) if not depth and isinstance(value, (str, bool)) else ()

    def _in_object(self, fields: dict[Any, Any], depth: int) -> Iterator[Sighting]:
        writes, action = self.writes, self.effect.action
        for key, tests, lists in _telling(tuple(fields), action.verb, action.nouns):
            value = fields[key]
            for test in _holding(tests, value) if type(value) is str and len(value) < 60 else tests:
                is_seen = test.holds(value) and self._applies(test, fields) and test.fits(fields, key)
                if is_seen and not self._was_asked(key, value, test):
                    is_part = test.means == "failed" and any(map(_lists_done, fields.items()))
                    yield Sighting(test.id, "partial" if is_part else test.means, _part(key, value))
            if not writes:
                if len(fields) == 1 and "messages" in lists and isinstance(value, str):
                    yield from self._in_text(value, depth + 1)
            elif isinstance(value, str):
                is_message = "messages" in lists and _is_envelope(fields) and value != self.args.get(key)
                if is_message and not self._says_success(fields):
                    yield from self._in_message(value, depth + 1)
            elif isinstance(value, dict):
                if "wrappers" in lists:
                    yield from self._in(value, depth + 1)
                if "batches" in lists and value and all(isinstance(one, dict) for one in value.values()):
                    yield from self._in_batch(
                        [{**one, "name": name} for name, one in value.items()], depth + 1
                    )
            elif isinstance(value, list) and "batches" in lists:
                yield from self._in_batch(value, depth + 1)

    def _in_batch(self, items: list[Any], depth: int) -> Iterator[Sighting]:
        read = [] if self._statement else items[:MAX_ITEMS]  # the rows that SQL returns are records
        found = [(item, one) for item in read if (one := next(iter(self._in(item, depth + 1)), None))]
        failed = [item for item, one in found if one.means != "pending"]
        if failed and "failed-items" not in self.off:
            yield Sighting("failed-items", "partial" if len(failed) < len(read) else "failed", failed)

    def _in_message(self, text: str, depth: int) -> Iterable[Sighting]:
        if text[:1] != "{":
            return self._in_text(text, depth)
        try:
            return self._in(json.loads(text), depth)
        except (ValueError, RecursionError):
            return ()

    def _in_text(self, whole: str, depth: int) -> Iterator[Sighting]:
        start, is_record = whole[:MAX_TEXT].strip(), False
        if not start or (not self.writes and start.isidentifier() and not start.isalpha()):
            return  # an id, as many look-ups answer
        if self.writes and "\n" in start and len(lines := re.findall(_FIELD_LINE, start)) > 1:
            is_record = len(lines) > 2 and re.match(_FIELD_LINE, start) is not None
            flags = {"true": True, "false": False, "[]": None, "{}": None, "''": None}
            fields = {key: flags.get(value.lower(), value) for key, value in lines}
            yield from (one for one in self._in_object(fields, _MAX_DEPTH) if one.convention != "error-text")
        is_verdict = self.writes and not is_record and (self.effect.writes or len(whole) < _BRIEF)
        own = self._own_words(start) if is_verdict else ""
        for test in _text_tests(bool(is_verdict), self.effect.writes is not False):
            text = whole[-MAX_TEXT:] if test.reads_end else start
            if test.on == "writes":
                text = self._own_words(text) if test.reads_end else own
            if test.needs and not any(map(text.lower().__contains__, test.needs)):
                continue
            if (found := test.pattern.match(text)) and self._applies(test, None):
                last = found[0].rpartition(" ")[2]
                if not (test.body.get("prose") and len(last) > 4 and self._is_own_word(last)):
                    yield Sighting(test.id, test.means, whole)

    def _own_words(self, text: str) -> str:
        """Without what it quotes, or repeats from the arguments. Of a long text, only the first line."""
        if len(text) > _MAX_PROSE and text[:1] != "<":
            text = text.partition("\n")[0][:_MAX_PROSE]
        for value in self.args.values():
            if isinstance(value, str) and " " in value:
                text = text.replace(value[:MAX_TEXT].strip().partition("\n")[0] or "…", "…")
        if text[:1] == "<":
            return text
        text = text.partition("```")[0]
        return re.sub(_QUOTED, "…", text) if any(map(text.__contains__, "\"'“/")) else text

    def _applies(self, test: Test, fields: dict[Any, Any] | None) -> bool:
        effect = self.effect
        if test.id in self.off:
            return False
        if fields is not None and test.on == "verdicts" and not _is_envelope(fields):
            return False
        if fields is not None and not self.writes:
            is_verdict = not _is_record(fields) if test.on == "any" else _is_envelope(fields)
            if test.on == "writes" or not is_verdict:
                return False
        if "unless_tool" not in test.body:
            return True
        return not _is_exempt(test, effect.tool, effect.action.kinds, self._statement)

    def _was_asked(self, key: str, value: Any, test: Test) -> bool:
        """A call that sets a value may repeat it."""
        if value is False and "<own>" in test.keys:
            return any(one is False for one in self.args.values())
        if "named" in test.body:
            return self._is_own_word(value)
        return bool(key in self.args and self.args[key] == value)

    def _is_own_word(self, word: str) -> bool:
        """`decline_invitation` answers "declined"."""
        if _is_in_name(word, self.effect.tool):
            return True
        given = {one.lower() for _, one in leaves("", self.args) if isinstance(one, str)}
        return word.lower() in given or stem("".join(name_words(word)[:1])) in map(stem, given)

    def _says_success(self, fields: dict[Any, Any]) -> bool:
        return any(fields.get(key) is True for key in words("results.flag_fields")) or any(
            str(fields.get(key)).lower() in words("results.succeeded") for key in ("status", "state")
        )


@lru_cache(maxsize=1024)
def _is_in_name(word: str, tool: str) -> bool:
    return stem("".join(name_words(word)[:1])) in map(stem, name_words(tool))


@lru_cache(maxsize=1024)
def _is_exempt(test: Test, tool: str, kinds: frozenset[str], given: str) -> bool:
    said = [*name_words(tool), *(f"<{kind}>" for kind in kinds), given]
    return re.search(test.body["unless_tool"], " ".join(said)) is not None


def _is_envelope(fields: dict[Any, Any]) -> bool:
    """Whether it holds next to nothing but a verdict."""
    own = _own_fields(tuple(fields))
    return not own or (own == 1 and not _is_record(fields))


def _is_record(fields: dict[Any, Any]) -> bool:
    """A thing with a status of its own, such as a job that failed."""
    status = fields.get("status", fields.get("state"))
    is_own = isinstance(status, str) and status.lower() != "error" and not status.isdecimal()
    return is_own and _own_fields(tuple(fields)) > 0


@lru_cache(maxsize=1024)
def _own_fields(keys: tuple[Any, ...]) -> int:
    return sum("envelope" not in _roles(key, "")[1] for key in keys)
