"""Finds the format of a file or a record. A reader is imported when it is first needed."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from tracelint.readers.base import Format, table
from tracelint.readers.messages import ANY_MESSAGES, MESSAGE_FORMATS, usual_run
from tracelint.readers.native import NATIVE
from tracelint.readers.recording import RECORDING
from tracelint.support.errors import InputError, unknown

PLUG_INS = "tracelint.formats"
# These could claim each other's records, so they are tried in this order. Other files of `formats/` follow
# them, and lists of messages, which other formats contain, come last.
_TRIED_FIRST = ("langfuse", "langsmith", "spans", "atif", "inspect", "claude_code", "codex", "mcp")
_FILES = (file.stem for file in Path(__file__).with_name("formats").iterdir() if file.suffix == ".py")
_MODULES = [name for name in dict.fromkeys((*_TRIED_FIRST, *sorted(_FILES))) if name[0].isalpha()]
_LOADED = {known.name: known for known in (RECORDING, NATIVE, *MESSAGE_FORMATS)}
FORMATS = [*_LOADED, *(module.replace("_", "-") for module in _MODULES)]
_USUAL_KEYS = {"version", "run_id", "id", "final", "tools", "steps", "messages", "model", "system"}
_FRAMEWORK_KEYS = frozenset({"items", "blocks", "additional_kwargs", "thread_id", "threadId"})
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?(?:\[\s*)?\{\s*"')


def every_format() -> Iterator[Format]:
    """In the order in which they are tried. Each is loaded when its turn comes."""
    yield from (RECORDING, NATIVE)
    yield from map(_in_file, _MODULES)
    yield from MESSAGE_FORMATS
    yield from map(_plug_in, _entry_points(*sys.path))


@cache
def _in_file(module: str) -> Format:
    found: Format = import_module(f"tracelint.readers.formats.{module}").FORMAT
    return found


@cache
def _entry_points(*search_path: str) -> list[Any]:
    """Listing them reads every installed package, so it is done once for each `sys.path`."""
    from importlib.metadata import entry_points

    return sorted(entry_points(group=PLUG_INS), key=lambda entry: entry.name)


def _plug_in(entry: Any) -> Format:
    try:
        if isinstance(found := entry.load(), Format):
            return found
        raise TypeError("it is not a tracelint.formats.Format")
    except Exception as error:
        message = f"the format plug-in {entry.name} ({entry.value}) cannot be loaded: {error}"
        raise InputError(message) from None


def holds(test: Callable[[Any], bool], value: Any) -> bool:
    """A value that trips a format's test is not in that format."""
    try:
        return bool(test(value))
    except Exception:
        return False


class Catalogue:
    """The formats that one reading may use: all of them, or the one that the user named."""

    def __init__(self, name: str | None = None) -> None:
        self.named = None if name is None or name == "auto" else self._find(name)
        self._usual = [self.named] if self.named else [RECORDING, NATIVE, ANY_MESSAGES]
        self.quick = usual_run if self.named is None or self.named.name == "openai" else None

    def allowed(self) -> Iterable[Format]:
        return [self.named] if self.named else every_format()

    def _find(self, written: str) -> Format:
        name = re.sub(r"[_ ]", "-", written.lower())
        name = next((real for real, others in table("aliases").items() if name in others), name)
        likely = [_LOADED[name]] if name in _LOADED else every_format()
        if found := next((known for known in likely if known.name in (name, written)), None):
            return found
        names = {known.name for known in every_format()}
        if name in ("json", "jsonl", "ndjson", "yaml", "text", "sarif", "junit"):
            raise InputError(
                f"{written!r} names no trace format; leave --format out, since it is detected. "
                "For the form of the report, use --output-format"
            )
        raise InputError(unknown("format", written, names))

    def opener(self, head: bytes) -> Format | None:
        """The format that splits a file with this start itself, if there is one."""
        if _JSON_START.match(head) and not self.named:
            return None
        return next((known for known in self.allowed() if holds(known.opens, head)), None)

    def format_of(self, value: Any, opener: Format | None = None) -> Format | None:
        for formats in ([opener] if opener else self._likely(value), self.allowed()):
            for known in formats:
                if holds(known.recognises, value):
                    return known
        return None

    def _likely(self, value: Any) -> list[Format]:
        if _is_usual(value):
            return self._usual
        # Only Claude Code writes this key, and a stop hook reads thousands of its lines.
        is_claude_code = type(value) is dict and "parentUuid" in value and not self.named
        return [_in_file("claude_code")] if is_claude_code else []


def _is_usual(value: Any) -> bool:
    """No other format could claim it, so their readers need not be imported."""
    if isinstance(value, list):
        return bool(value) and isinstance(value[0], dict) and value[0].keys() == {"role", "content"}
    if not (isinstance(value, dict) and value.keys() <= _USUAL_KEYS):
        return False
    messages = value.get("messages")  # where some frameworks keep their own histories too
    last = messages[-1] if type(messages) is list and messages else None
    if type(last) is not dict or "role" not in last:
        return True
    return _FRAMEWORK_KEYS.isdisjoint(last) and type(last.get("content")) is not dict
