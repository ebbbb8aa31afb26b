"""JSON Schema validation: a quick yes from jsonschema-rs, and the verdict on the rest from jsonschema."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from tracelint.support.errors import InputError
from tracelint.support.safe_text import REDACTED, is_secret_name, shorten
from tracelint.support.schema_patterns import (
    PatternKeyword,
    TimedSearches,
    additional_properties,
    time_jsonschema,
)

if TYPE_CHECKING:
    from jsonschema import ValidationError

_MAX_AUTOMATON = 2**16  # bytes; a linear search still takes time in proportion to its pattern


class UnusableSchemaError(Exception):
    """The schema cannot judge anything. `path` leads to the part at fault."""

    def __init__(self, message: str, path: tuple[str | int, ...] = ()) -> None:
        super().__init__(message)
        self.path = path


class Schema:
    def __init__(self, body: Any, blame: Callable[[str], InputError] = InputError) -> None:
        self.body = body
        self._blame = blame
        self._calls_back = False  # whether the quick validator leaves `pattern` to us

    def __reduce__(self) -> tuple[Any, ...]:
        """Validators cannot be pickled, so a worker builds its own."""
        return Schema, (self.body, self._blame)

    @property
    def properties(self) -> dict[str, Any]:
        listed = self.body.get("properties") if isinstance(self.body, dict) else None
        return listed if isinstance(listed, dict) else {}

    @cached_property
    def _quick(self) -> Any:
        import jsonschema_rs

        # Its backtracking engine has no time limit, and takes a search that it gives up for a mismatch.
        linear = jsonschema_rs.RegexOptions(size_limit=_MAX_AUTOMATON)
        options: dict[str, Any] = {"offline": True, "validate_formats": False, "pattern_options": linear}
        refusals = (ValueError, TypeError, jsonschema_rs.ReferencingError)
        with suppress(*refusals):
            return jsonschema_rs.validator_for(self.body, **options)
        self._calls_back = True
        with suppress(*refusals), TimedSearches(self._blame):
            return jsonschema_rs.validator_for(self.body, keywords={"pattern": PatternKeyword}, **options)
        return None

    @cached_property
    def _thorough(self) -> Any:
        import jsonschema
        import referencing

        time_jsonschema()
        try:
            kind = jsonschema.validators.validator_for(self.body, jsonschema.Draft202012Validator)
            with TimedSearches(self._blame):
                kind.check_schema(self.body)
        except jsonschema.SchemaError as error:
            cause = jsonschema.exceptions.best_match(error.context or ()) or error
            raise UnusableSchemaError(cause.message, tuple(cause.absolute_path)) from None
        except (TypeError, AttributeError, RecursionError):
            raise UnusableSchemaError("it is not a JSON Schema") from None
        ours = jsonschema.validators.extend(kind, {"additionalProperties": additional_properties})  # type: ignore[no-untyped-call]
        return ours(self.body, registry=referencing.Registry())  # an empty registry fetches nothing

    def require_usable(self) -> None:
        if self._quick is None:
            self._thorough  # noqa: B018

    def _is_plainly_valid(self, value: Any) -> Any:
        if (quick := self._quick) is None:
            return False
        if not self._calls_back:
            return quick.is_valid(value)
        with TimedSearches(self._blame):
            return quick.is_valid(value)

    def violations(self, value: Any) -> list["ValidationError"]:
        try:
            if self._is_plainly_valid(value):
                return []
        except (ValueError, TypeError, OverflowError):
            pass  # half an emoji, or a number too large for Rust
        from referencing.exceptions import Unresolvable

        try:
            with TimedSearches(self._blame):
                return list(self._thorough.iter_errors(value))
        except Unresolvable as error:
            raise UnusableSchemaError(
                f"$ref {error.ref!r} is not in the schema, and is never fetched"
            ) from None
        except re.error as error:  # in a part that only a `$ref` makes a schema
            raise UnusableSchemaError(str(error)) from None
        except (RecursionError, OverflowError):
            raise UnusableSchemaError("it refers to itself without end, or the value is too large") from None


def describe(violations: list["ValidationError"]) -> str:
    """The first violation in a line, and how many follow."""
    first = violations[0]
    where = "/".join(map(str, first.absolute_path))
    shown = REDACTED if is_secret_name(where) else shorten(repr(first.instance), 80)
    said = first.message.replace(repr(first.instance), shown)
    more = f" (and {len(violations) - 1} more)" if len(violations) > 1 else ""
    return shorten(f"{where}: {said}" if where else said, 160) + more


def carried_schema(body: Any) -> Schema:
    """Builds each schema once, although every run of a file carries its own copy."""
    return _parsed_schema(json.dumps(body, default=str))


@lru_cache(maxsize=1024)
def _parsed_schema(text: str) -> Schema:
    return Schema(json.loads(text))
