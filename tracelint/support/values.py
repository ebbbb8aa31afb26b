"""JSON values: reads them from text, and compares them."""

import json
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import repeat
from typing import Any

from msgspec.json import Decoder

from tracelint.support.lazy_patterns import lazy
from tracelint.support.safe_text import as_text

# The value that `json` gives, in half the time.
parse_usual: Callable[[str | bytes], Any] = Decoder().decode
UNUSUAL = (ValueError, RecursionError, TypeError)  # for NaN, half an emoji, deep nesting or a subclass of str
_SCALAR = (str, int, float)
_JSON_OPENINGS = frozenset([*'{["0123456789', *(f"-{sign}" for sign in "0123456789I")])
_JSON_WORDS = ("true", "false", "null", "NaN", "Infinity")
_UNLIKE_JSON = ('"', "\\", *_JSON_WORDS)
_MAX_PYTHON_LITERAL = 1_000_000  # characters; Python's parser needs a hundred times that in memory
_OBJECT_REPR = lazy(r"[A-Za-z_]\w{0,80}(?:\([A-Za-z_]\w{0,80})?=")
_STRING_OR_GAP = lazy(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|(?<!,) (?=[A-Za-z_]\w*=)""")


def parse_text(text: str) -> Any:
    """The value that the text spells, or the same text if it is prose."""
    bare = text.strip()
    if bare[:1] in _JSON_OPENINGS or bare[:2] in _JSON_OPENINGS or bare in _JSON_WORDS:
        try:
            return load_json(bare)
        except (ValueError, RecursionError):
            pass
    if len(bare) > _MAX_PYTHON_LITERAL:
        return text
    if bare.startswith(("{", "[")) or bare in ("None", "True", "False"):
        return _parse_python(bare, text)
    if "=" in bare and (opening := _OBJECT_REPR.match(bare)):
        if "(" not in opening[0]:  # Pydantic prints fields with spaces between them
            bare = f"_({_STRING_OR_GAP.sub(lambda found: found[1] or ', ', bare)})"
        return _parse_python(bare, text)
    return text


def _parse_python(source: str, otherwise: str) -> Any:
    if not any(map(source.__contains__, _UNLIKE_JSON)):  # only its quotes differ, and JSON is far quicker
        with suppress(*UNUSUAL):
            return parse_usual(source.replace("'", '"'))
    import ast

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Dict():
                return {as_text(value(k)): value(v) for k, v in zip(node.keys, node.values, strict=True) if k}
            case ast.List() | ast.Tuple() | ast.Set():
                return [value(item) for item in node.elts]
            case ast.Call(args=[]):
                return {field.arg: value(field.value) for field in node.keywords if field.arg}
            case ast.Call():  # Decimal('5'), datetime.date(…): kept as written, never run
                return ast.unparse(node)
        return ast.literal_eval(node)

    try:
        with warnings.catch_warnings(action="ignore"):
            return value(ast.parse(source, mode="eval").body)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return otherwise


def load_json(text: str) -> Any:
    """msgspec is quicker, and `json` reads or explains what it refuses."""
    try:
        return parse_usual(text)
    except UNUSUAL:
        return json.loads(text)


def same_value(left: Any, right: Any) -> bool:
    """Equality as JSON has it, where `true` is not `1`."""
    if left != right:
        return False
    if isinstance(left, dict):
        return all(same_value(item, right[key]) for key, item in left.items())
    if isinstance(left, list):
        return all(map(same_value, left, right))
    return isinstance(left, bool) == isinstance(right, bool)


def without(body: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in body.items() if key not in keys}


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy with each string changed, other than the keys."""
    if isinstance(value, dict):
        return {key: with_texts(part, change) for key, part in value.items()}
    if isinstance(value, list):
        return [with_texts(part, change) for part in value]
    return change(value) if isinstance(value, str) else value


def leaf_texts(value: Any) -> set[str]:
    return {str(leaf) for _, leaf in leaves("", value)}


def leaves(key: str, value: Any) -> Iterator[tuple[str, str | int | float]]:
    """Each string and number in a value, with the nearest key above it."""
    pending = [(key, value)]
    while pending:
        key, value = pending.pop()
        if isinstance(value, _SCALAR):
            if value is not True and value is not False:
                yield str(key), value
        elif isinstance(value, list):
            pending += zip(repeat(key), reversed(value))
        elif isinstance(value, dict):
            pending += reversed(value.items())
