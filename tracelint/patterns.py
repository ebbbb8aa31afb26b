"""Users' regular expressions, which run under a time limit."""

from collections.abc import Callable

from tracelint.errors import InputError

TIME_LIMIT = 1.0  # seconds for one search


class SlowPatternError(InputError):
    """Ends the command: the same pattern would stall on run after run."""


class Pattern:
    def __init__(self, text: str, blame: Callable[[str], InputError] = InputError, flags: int = 0) -> None:
        import regex

        self.text = text
        self._blame = blame
        try:
            self._compiled = regex.compile(text, flags)
        except (regex.error, RecursionError, OverflowError) as error:
            raise blame(f"the pattern {text!r} is not a regular expression: {error}") from None

    def search(self, text: str) -> tuple[int, int] | None:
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
