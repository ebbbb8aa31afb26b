"""What the readers of harness logs share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tracelint.readers.base import TraceBuilder
from tracelint.readers.records import Record


def fields(value: Any) -> dict[str, Any]:
    """For what only annotates a run: another shape is no reason to refuse it."""
    return value if isinstance(value, dict) else {}


def objects(holder: dict[str, Any], key: str, record: Record) -> list[dict[str, Any]]:
    """For what holds steps: passing over another shape could hide calls."""
    listed = holder.get(key) or []
    if not isinstance(listed, list) or not all(isinstance(item, dict) for item in listed):
        raise record.error(f"`{key}` must be a list of objects", holder)
    return listed


@contextmanager
def acting_as(run: TraceBuilder, agent: str | None) -> Iterator[None]:
    """Gives an agent the steps that are added meanwhile."""
    start = len(run.steps)
    yield
    for step in run.steps[start:]:
        step.agent = step.agent or agent
