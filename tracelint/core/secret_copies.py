"""A secret that one step of a run gives away by its name is a secret in every other step too."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote, unquote

from tracelint.core.trace import Message, Step, ToolCall, Trace
from tracelint.support.hints import is_loaded
from tracelint.support.safe_text import REDACTED, as_text, mask_spans
from tracelint.support.secrets import find_secrets, may_hold_secret, merged
from tracelint.support.secrets.names import looks_generated
from tracelint.support.secrets.shapes import Span

_SHORTEST = 4
_CUT = "…"
_LONGEST_CUT = 200  # of what a message quotes
_FEW_TEXTS, _FEW_CHARACTERS = 100, 2**18


class SecretCopies:
    def __init__(self, *traces: Trace) -> None:
        texts = [_text_of(step) for trace in traces for step in trace.steps]
        if sum(map(len, texts)) > _FEW_CHARACTERS:
            texts = list(filter(may_hold_secret, texts))
        self._secrets = {secret for text in texts for secret in _secrets_in(text)}
        # By their start, so that the time does not grow with their number.
        self._by_start: dict[str, dict[int, list[str]]] = {}
        for secret in self._secrets:
            self._by_start.setdefault(secret[:_SHORTEST], {}).setdefault(len(secret), []).append(secret)

    def __bool__(self) -> bool:
        return bool(self._secrets)

    def mask(self, text: str) -> str:
        if not self._secrets or not (copies := list(self._copies(text))):
            return text
        # Both at once, since a masked copy may be the name that gives another secret away.
        return mask_spans(text, merged([*copies, *find_secrets(text)]))

    def _copies(self, text: str) -> Iterator[Span]:
        for at in range(len(text)):
            if by_length := self._by_start.get(text[at : at + _SHORTEST]):
                for end in (at + length for length in by_length):
                    if (copy := text[at:end]) in self._secrets and (
                        looks_generated(copy) or _stands_alone(text, at, end)
                    ):
                        yield at, end
                if (cut := text.find(_CUT, at, at + _LONGEST_CUT)) > 0 and _stands_alone(text, at, cut):
                    start = text[at:cut]
                    if any(one.startswith(start) for alike in by_length.values() for one in alike):
                        yield at, cut


def _stands_alone(text: str, start: int, end: int) -> bool:
    """The password `ship` is not in `shipped`."""
    joined = re.search(r"(?<!\\)\w\Z", text[max(start - 2, 0) : start], re.ASCII)
    return not (joined or re.match(r"\w", text[end : end + 1], re.ASCII))


def _text_of(step: Step) -> str:
    if isinstance(step, Message):
        return step.content
    if isinstance(step, ToolCall):
        return as_text(step.args) if step.raw_text is None else step.raw_text
    return f"{step.error or ''}\n{as_text(step.content)}"


def _is_few() -> bool:
    """Searching the first texts in full is quicker than loading the engine of the quick test for them."""
    return not is_loaded() and _secrets_in.cache_info().misses < _FEW_TEXTS


@lru_cache(maxsize=128)  # runs share their prompt, and mutants most of their steps
def _secrets_in(text: str) -> frozenset[str]:
    if not _is_few() and not may_hold_secret(text):
        return frozenset()
    found = (text[start:end] for start, end in find_secrets(text))
    spellings = (spelling for secret in found if REDACTED not in secret for spelling in _spellings(secret))
    return frozenset(one for one in spellings if len(one) >= _SHORTEST)


def _spellings(written: str) -> set[str]:
    plain = re.sub(r"(?i)^(?:bearer|basic|token) ", "", written.strip("\"' "))
    forms = {plain}
    with suppress(ValueError):
        while "\\" in plain:  # once for each JSON string that it stands in
            forms.add(plain := json.loads(f'"{plain}"'))
    escaped = (json.dumps(plain, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False))
    return {*forms, unquote(plain), quote(plain, safe="", errors="replace"), *escaped}
