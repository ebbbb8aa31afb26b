"""Users' regular expressions, which run under a time limit."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from tracelint.errors import InputError

TIME_LIMIT = 1.0  # seconds for one search


class SlowPatternError(InputError):
    """Ends the command: the same pattern would stall on run after run."""


class Pattern:
    def __init__(self, text: str, blame: Callable[[str], InputError] = InputError, flags: int = 0) -> None:
        self.text = text
        self._blame, self._flags = blame, flags
        # The commonest kind of pattern needs no engine, whose import is a tenth of start-up.
        is_prefix = (
            text.startswith("^") and not flags and text[1:].replace(" ", "").replace(":", "").isalnum()
        )
        self.prefix = text[1:] if is_prefix else ""
        if not is_prefix:
            self._compiled  # noqa: B018

    @cached_property
    def _compiled(self) -> Any:
        import regex

        try:
            return regex.compile(self.text, self._flags)
        except (regex.error, RecursionError, OverflowError) as error:
            raise self._blame(f"the pattern {self.text!r} is not a regular expression: {error}") from None

    def search(self, text: str) -> tuple[int, int] | None:
        if self.prefix:
            return (0, len(self.prefix)) if text.startswith(self.prefix) else None
        try:
            found = self._compiled.search(text, timeout=TIME_LIMIT)
        except TimeoutError:
            raise self._too_slow() from None
        return found.span() if found else None

    def replace(self, text: str, new: str) -> str:
        try:
            replaced: str = self._compiled.sub(lambda found: found[0] and new, text, timeout=TIME_LIMIT)
        except TimeoutError:
            raise self._too_slow() from None
        return replaced

    def _too_slow(self) -> SlowPatternError:
        slow = self._blame(
            f"the pattern {self.text!r} ran for over {TIME_LIMIT:g} s on one text; "
            "remove nested or overlapping repeats such as (a+)+"
        )
        return SlowPatternError(*slow.args)
