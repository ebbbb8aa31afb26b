"""Finds the secrets in a text, by their own shape or by the name that they stand under."""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

from tracelint.support.hints import may_hold
from tracelint.support.secrets.names import NAME_HINT, may_name_one
from tracelint.support.secrets.shapes import Span, by_shape, shape_hints

_SHORT = 500  # characters


def find_secrets(text: str) -> list[Span]:
    """In order, and without overlaps."""
    return list(_in_short(text)) if len(text) <= _SHORT else merged(_found(text))


@lru_cache(maxsize=1024)  # a report shows the same names, labels and messages again and again
def _in_short(text: str) -> tuple[Span, ...]:
    return tuple(merged(_found(text)))


def may_hold_secret(text: str) -> bool:
    """False only where `find_secrets` would find nothing, in a small part of its time."""
    return may_hold(_hints(), text)


@cache
def _hints() -> str:
    return "(?i)" + "|".join((NAME_HINT, *shape_hints()))


def merged(spans: Iterable[Span]) -> list[Span]:
    apart: list[Span] = []
    for start, end in sorted(spans):
        if apart and start <= apart[-1][1]:
            apart[-1] = apart[-1][0], max(end, apart[-1][1])
        elif start < end:
            apart.append((start, end))
    return apart


def _found(text: str) -> Iterator[Span]:
    lowered = text.lower()
    yield from by_shape(text, lowered)
    if may_name_one(lowered):
        from tracelint.support.secrets.named import by_name

        yield from by_name(text)
        if "\n" in text or "\\n" in text:
            from tracelint.support.secrets.tables import by_column

            yield from by_column(text)
