"""One span, whatever container held it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from tracelint.readers.records import Record


@dataclass(slots=True, eq=False)
class Span:
    trace_id: str
    id: str
    parent: str  # empty for a root
    name: str
    start: int  # nanoseconds; 0 when not recorded
    end: int
    attributes: dict[str, Any]
    record: Record
    events: list[tuple[str, dict[str, Any]]] = field(default_factory=list)  # name and attributes
    status: Literal["ok", "error", "unknown"] = "unknown"
    status_message: str = ""

    def first(self, keys: tuple[str, ...]) -> Any:
        """The first of these attributes that was recorded."""
        for key in keys:
            if (value := self.attributes.get(key)) is not None and value != "__REDACTED__":
                return value
        return None

    def under(self, prefix: str) -> dict[str, Any]:
        return {key[len(prefix) :]: value for key, value in self.attributes.items() if key.startswith(prefix)}
