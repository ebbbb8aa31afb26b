"""JSON Schema validation: a quick yes from jsonschema-rs, and the verdict on the rest from jsonschema."""

import json
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from tracelint.errors import InputError
from tracelint.patterns import Pattern
from tracelint.safe_text import REDACTED, is_secret_name, shorten

if TYPE_CHECKING:
    from jsonschema import ValidationError


class UnusableSchemaError(Exception):
    """The schema cannot judge anything. `path` leads to the part at fault."""

    def __init__(self, message: str, path: tuple[str | int, ...] = ()) -> None:
        super().__init__(message)
        self.path = path


class Schema:
    def __init__(self, body: Any, blame: Callable[[str], InputError] = InputError) -> None:
        self.body = body
        self._blame = blame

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

        try:
            return jsonschema_rs.validator_for(self.body, offline=True, validate_formats=False)
        except (ValueError, TypeError, jsonschema_rs.ReferencingError):
            return None

    @cached_property
    def _thorough(self) -> Any:
        import jsonschema
        import referencing

        try:
            kind = jsonschema.validators.validator_for(self.body, jsonschema.Draft202012Validator)
            kind.check_schema(self.body)
        except jsonschema.SchemaError as error:
            cause = jsonschema.exceptions.best_match(error.context or ()) or error
            raise UnusableSchemaError(cause.message, tuple(cause.absolute_path)) from None
        except (TypeError, AttributeError, RecursionError):
            raise UnusableSchemaError("it is not a JSON Schema") from None
        timed = jsonschema.validators.extend(kind, _timed_keywords(kind.VALIDATORS, self._blame))  # type: ignore[no-untyped-call]
        body = self.body
        if isinstance(
            body, dict
        ):  # a `$ref` to a root that names its draft would bring back the untimed keywords
            body = {key: part for key, part in body.items() if key != "$schema"}
        return timed(body, registry=referencing.Registry())  # an empty registry fetches nothing

    def require_usable(self) -> None:
        if self._quick is None:
            self._thorough  # noqa: B018

    def violations(self, value: Any) -> list["ValidationError"]:
        try:
            if self._quick is not None and self._quick.is_valid(value):
                return []
        except (ValueError, TypeError, OverflowError):
            pass  # half an emoji, or a number too large for Rust
        from referencing.exceptions import Unresolvable

        try:
            return list(self._thorough.iter_errors(value))
        except Unresolvable as error:
            raise UnusableSchemaError(
                f"$ref {error.ref!r} is not in the schema, and is never fetched"
            ) from None
        except (RecursionError, OverflowError):
            raise UnusableSchemaError("it refers to itself without end, or the value is too large") from None


def _timed_keywords(stock: dict[str, Any], blame: Callable[[str], InputError]) -> dict[str, Any]:
    """The keywords that run a pattern, under a time limit, which jsonschema's own lack."""
    from jsonschema import ValidationError

    compiled = cache(lambda text: Pattern(text, blame))

    def pattern(validator: Any, text: str, value: Any, schema: Any) -> Iterator[ValidationError]:
        if isinstance(value, str) and not compiled(text).search(value):
            yield ValidationError(f"{value!r} does not match {text!r}")

    def by_pattern(validator: Any, parts: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
        for text, part in parts.items() if isinstance(value, dict) else ():
            for key in filter(compiled(text).search, value):
                yield from validator.descend(value[key], part, path=key, schema_path=text)

    def additional(validator: Any, part: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
        if isinstance(value, dict) and (texts := schema.get("patternProperties")):
            value = {key: value[key] for key in value if not any(compiled(t).search(key) for t in texts)}
            schema = {"properties": schema.get("properties", {})}
        yield from stock["additionalProperties"](validator, part, value, schema)

    return {"pattern": pattern, "patternProperties": by_pattern, "additionalProperties": additional}


def describe(violations: list["ValidationError"]) -> str:
    """The first violation in a line, and how many follow."""
    first = violations[0]
    where = "/".join(map(str, first.absolute_path))
    shown = REDACTED if is_secret_name(where) else shorten(repr(first.instance), 80)
    said = first.message.replace(repr(first.instance), shown)
    more = f" (and {len(violations) - 1} more)" if len(violations) > 1 else ""
    return shorten(f"{where}: {said}" if where else said, 160) + more


_carried: dict[str, Schema] = {}
_MAX_CARRIED = 1024


def carried_schema(body: Any) -> Schema:
    """Builds each schema once, although every run of a file carries its own copy."""
    key = json.dumps(body, default=str)
    if key not in _carried:
        if len(_carried) >= _MAX_CARRIED:
            _carried.clear()
        _carried[key] = Schema(body)
    return _carried[key]
