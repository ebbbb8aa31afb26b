"""Seeks many words in one pass, with the schema validator's engine. `re` tries each at every character."""

import sys
from collections.abc import Callable
from functools import cache


def may_hold(pattern: str, text: str) -> bool:
    try:
        return _search(pattern)(text)
    except ValueError:  # half an emoji
        return True


def is_loaded() -> bool:
    """Loading the engine takes as long as searching some megabytes without it."""
    return "jsonschema_rs" in sys.modules


@cache
def _search(pattern: str) -> Callable[[str], bool]:
    from jsonschema_rs import RegexOptions, validator_for

    return validator_for({"pattern": pattern}, pattern_options=RegexOptions()).is_valid
