"""Loads the YAML and JSON files that people write, strictly, and finds the line of anything in them."""

import json
import re
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from tracelint.support.classes import dataclass, with_fields
from tracelint.support.errors import InputError, explain_json, nearest, unknown
from tracelint.support.files import read_text
from tracelint.support.json_places import JsonPlaces
from tracelint.support.lazy_patterns import lazy
from tracelint.support.safe_text import as_text, shorten
from tracelint.support.validation import Schema

if TYPE_CHECKING:
    from jsonschema import ValidationError

MAX_CHARACTERS = 16 * 2**20
MAX_VALUES = 1_000_000  # with aliases written out
MAX_DEPTH = 100
_TYPE_NAMES = {
    "object": "a mapping",
    "array": "a list",
    "string": "text",
    "boolean": "true or false",
    "number": "a number",
    "integer": "a whole number",
}
_ODD_SPACE = lazy("[\t\x85\u2028\u2029]")  # YAML refuses a tab, and may count the others as lines

Keys = tuple[str | int, ...]


@dataclass
class _Source:
    path: str | None
    text: str = ""
    only_line: int | None = None  # of a record, whose text is not kept

    @cached_property
    def tree(self) -> Any:
        """Parsed a second time, and only when a line is wanted."""
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError

        try:
            return YAML(typ="safe").compose(_ODD_SPACE.sub(" ", self.text))
        except (YAMLError, RecursionError):
            return None

    @cached_property
    def lines(self) -> list[str]:
        return re.split(r"\r\n?|\n", self.text)

    @cached_property
    def _places(self) -> JsonPlaces:
        return JsonPlaces(self.text)

    def line(self, keys: Keys) -> int | None:
        if self.text and _is_json(self.path):
            return self._places.line(keys)
        return self.only_line if self.tree is None else self.find(keys)[0]

    def find(self, keys: Keys) -> tuple[int, Any]:
        """The line of the nearest part that is written, and that part if it is the one sought."""
        node = self.tree
        mark = node.start_mark
        for key in keys:
            if node.id == "mapping" and (
                pair := next((p for p in node.value if p[0].value == str(key)), None)
            ):
                mark, node = pair[0].start_mark, pair[1]
            elif node.id == "sequence" and isinstance(key, int) and key < len(node.value):
                node = node.value[key]
                mark = node.start_mark
            else:
                return int(mark.line) + 1, None
        return int(mark.line) + 1, node


def _is_json(path: str | None) -> bool:
    return str(path).lower().endswith(".json")


@with_fields
class Node(Struct, frozen=True):
    """A value of a document, which knows where it was written."""

    value: Any
    source: _Source
    keys: Keys = ()

    @staticmethod
    def of(value: Any, path: str | None = None, line: int | None = None) -> "Node":
        """Wraps data that came from a program, or from one record of a file."""
        return Node(value, _Source(path, only_line=line))

    def __getitem__(self, key: str | int) -> "Node":
        """A key that is absent gives a node whose value is None."""
        if isinstance(self.value, list) and isinstance(key, int):
            value = self.value[key]
        else:
            value = self.value.get(key) if isinstance(self.value, dict) else None
        return Node(value, self.source, (*self.keys, key))

    def __iter__(self) -> Iterator["Node"]:
        """The items of a list. A single value counts as a list of one, and null as an empty one."""
        if isinstance(self.value, list):
            yield from (self[at] for at in range(len(self.value)))
        elif self.value is not None:
            yield self

    def items(self) -> Iterator[tuple[str, "Node"]]:
        """The entries of a mapping, without those whose key marks them as a comment."""
        for key in self.value or {}:
            if not str(key).startswith("_"):
                yield str(key), self[key]

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(item.value for item in self)

    @property
    def written(self) -> str:
        """A single value as it was typed: 007 and 9.50 keep their zeros."""
        if isinstance(self.value, str) or not self.source.text or self.source.tree is None:
            return as_text(self.value)
        found = self.source.find(self.keys)[1]
        return str(found.value) if found and found.id == "scalar" else as_text(self.value)

    @property
    def passage(self) -> str:
        """The lines that hold it, with their comments. The whole text, if they cannot be told."""
        line, found = self.source.find(self.keys) if self.source.tree is not None else (0, None)
        if found is None:
            return self.source.text
        is_block = found.id != "scalar" and not found.flow_style  # which ends where the next thing begins
        end = found.end_mark.line + (not is_block or found.end_mark.column > found.start_mark.column)
        return "\n".join(self.source.lines[min(line - 1, found.start_mark.line) : end])

    @property
    def is_blank(self) -> bool:
        """Whether nothing follows its key, which JSON cannot have."""
        return not _is_json(self.source.path) and not self.written

    @property
    def place(self) -> str:
        return ":".join(str(part) for part in (self.source.path, self.source.line(self.keys)) if part)

    def error(self, message: str, below: Keys = ()) -> InputError:
        keys = (*self.keys, *below)
        if self.source.path is None and keys:
            message = f"{'.'.join(map(str, keys))}: {message}"
        return InputError(message, self.source.path, self.source.line(keys))

    def validate(self, schema: Schema) -> None:
        problems = [self._explain(violation, schema) for violation in schema.violations(self.value)]
        if problems:  # a misspelt key also shows as a missing one, and the spelling is the better news
            raise min(problems, key=lambda problem: ("unknown key" not in problem.message, problem.line or 0))

    def _explain(self, violation: "ValidationError", whole: Schema) -> InputError:
        keys = tuple(violation.absolute_path)
        name = next((repr(key) for key in reversed((*self.keys, *keys)) if isinstance(key, str)), "the file")
        schema: Any = violation.schema
        found: Any = violation.instance
        if violation.validator == "additionalProperties":
            key = next(k for k in found if k not in schema["properties"] and not str(k).startswith("_"))
            return self.error(_stray(key, schema, whole), (*keys, key))
        if violation.validator == "enum":
            return self.error(
                unknown(f"value for {name}:", found, map(str, filter(None, schema["enum"]))), keys
            )
        if violation.validator == "type":
            types = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
            wanted = " or ".join(_TYPE_NAMES[kind] for kind in types if kind != "null")
            return self.error(f"{name} must be {wanted}, not {shorten(repr(found), 60)}", keys)
        return self.error(f"{name}: {shorten(violation.message, 200)}", keys)


def _stray(key: str, part: dict[str, Any], whole: Schema) -> str:
    """Tells a misspelt key from one that has slipped to another level, or that stands for a whole phrase."""
    known = part["properties"]
    if not nearest(key, known, 0.75):
        if "examples" in part:
            example = json.dumps(part["examples"][0]).replace('"', "")
            return f"unknown key {key!r}; write it like {example}, with any of: {', '.join(sorted(known))}"
        if any(key in other.get("properties", ()) for other in whole.body.get("$defs", {}).values()):
            return f"unknown key {key!r} at this level; check its indentation, and that of the line above"
    return unknown("key", key, known)


def load_document(path: str | Path) -> Node:
    name = str(path)
    if not (text := read_text(name, MAX_CHARACTERS)).strip():
        raise InputError("is empty", name)
    try:
        value = _parse_json(text, name) if _is_json(name) else parse_yaml(text, name)
    except RecursionError:
        raise InputError(f"is nested more than {MAX_DEPTH} deep", name) from None
    _require_bounded(value, name)
    return Node(value, _Source(name, text))


def _parse_json(text: str, path: str) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in pairs:
            if key in mapping:
                parse_yaml(text.replace("\t", " "), path)  # raises with the line
                raise InputError(f"the key {key!r} is given twice", path)
            mapping[key] = value
        return mapping

    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(explain_json(error), path, error.lineno) from None
    except ValueError:
        raise InputError("holds a number with too many digits", path) from None


@cache
def _constructor() -> Any:
    from ruamel.yaml.constructor import SafeConstructor

    class LikeJson(SafeConstructor):
        """Traces are JSON, which has no dates to compare with, and only text for keys."""

        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            return {as_text(key): value for key, value in super().construct_mapping(node, deep).items()}

    LikeJson.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)
    return LikeJson


def parse_yaml(text: str, path: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    yaml = YAML(typ="safe", pure=True)  # the C parser overflows its stack on deep nesting
    yaml.Constructor = _constructor()
    try:
        return yaml.load(text)
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = shorten(getattr(error, "problem", None) or str(error), 120)
        if problem.startswith("found duplicate key"):  # the values that follow are not built yet
            problem = f"{problem.partition(' with value')[0]}; keep one, with a list if both values are meant"
        if "alias" in f"{problem} {getattr(error, 'context', '')}":
            problem += '; put a name that begins with * in quotes, as in "*_order"'
        for line, written in enumerate(text.split("\n")[: mark.line + 1] if mark else (), 1):
            if ":\xa0" in written or written.lstrip(" ").startswith("\xa0"):  # pasted from a web page
                raise InputError("has a no-break space; type a plain space there", path, line) from None
        raise InputError(f"is not valid YAML: {problem}", path, mark.line + 1 if mark else None) from None


def _require_bounded(value: Any, path: str) -> None:
    level, total = [value], 0
    for _ in range(MAX_DEPTH):
        groups = [
            item.values() if isinstance(item, dict) else item
            for item in level
            if isinstance(item, dict | list)
        ]
        total += sum(map(len, groups))
        if total > MAX_VALUES:
            raise InputError(f"holds more than {MAX_VALUES:,} values once its aliases are written out", path)
        level = [item for group in groups for item in group]
        if not level:
            return
    raise InputError(f"is nested more than {MAX_DEPTH} deep", path)
