"""JSON Schema validation: a quick yes from jsonschema-rs, and the verdict on the rest from jsonschema."""

import json
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jsonschema import ValidationError


class UnusableSchemaError(Exception):
    """The schema cannot judge anything. `path` leads to the part at fault."""

    def __init__(self, message: str, path: tuple[str | int, ...] = ()) -> None:
        super().__init__(message)
        self.path = path


class Schema:
    def __init__(self, body: Any) -> None:
        self.body = body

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
        return kind(self.body, registry=referencing.Registry())  # an empty registry fetches nothing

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
