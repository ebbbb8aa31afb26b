"""Decides whether one call succeeded or failed, from its result, its tool's contract and the conventions."""

import re
from typing import Any, Literal, Protocol

from msgspec import Struct
from msgspec.structs import replace

from tracelint.core.conventions import Reading
from tracelint.core.effects import Effect
from tracelint.core.payloads import Payload
from tracelint.core.predicates import ABSENT, Condition, Predicate
from tracelint.core.trace import ToolResult
from tracelint.support.languages import pattern
from tracelint.support.safe_text import as_text

MAX_ENVELOPE = (
    300  # characters. A read's longer object is data, unless it opens with a verdict or names an error
)
_TIMEOUT_STATUSES = (408, 504)


class Outcome(Struct, frozen=True):
    state: Literal["succeeded", "failed", "unknown"]
    reason: str = ""
    quote: str = ""  # the part of the result that decided it
    condition: Condition | None = None
    timed_out: bool = False  # a failure after which the effect may still have happened
    convention: str | None = None  # the one that decided, where no contract or flag did
    partial: bool = False  # a failure of some items only
    pending: bool = False  # a success that only says that the work was accepted

    @property
    def explanation(self) -> str:
        place = self.condition.place if self.condition else ""
        return f"{self.reason}, {place}" if place else self.reason


SUCCEEDED = Outcome("succeeded")
UNANSWERED = Outcome("unknown", "has no recorded result")


class Terms(Protocol):
    """What a contract says of results."""

    @property
    def failure_when(self) -> Predicate | None: ...
    @property
    def success_when(self) -> Predicate | None: ...
    @property
    def conventions_off(self) -> frozenset[str]: ...


def judge(
    result: ToolResult, payload: Payload, terms: Terms, effect: Effect, args: dict[str, Any]
) -> Outcome:
    if result.status == "error" or result.error or payload.flagged:
        return _failure(result, payload, "recorded as an error", result.error or payload.text)
    if result.http_status and result.http_status >= 400:
        return _failure(result, payload, f"HTTP status {result.http_status}", ABSENT)
    if result.content_unavailable:
        return Outcome(
            "unknown", f"has a result whose content was not recorded ({result.content_unavailable})"
        )
    failure_when, success_when = terms.failure_when, terms.success_when
    is_data = (
        payload.is_plain_object
        and effect.writes is False
        and len(text := payload.written or "") > MAX_ENVELOPE
        and not ("alse" in (opening := text[:40]) or "status" in opening or "code" in opening)
    )
    if is_data and not success_when and (not failure_when or failure_when.only_of_prose):
        return SUCCEEDED
    value = payload.value
    failed: bool | None = False
    if failure_when and not (failure_when.only_of_prose and isinstance(value, (dict, list))):
        failed, failing = failure_when.judge(value)
        if failed:
            return _failure(result, payload, "matches failure_when", failing.pointer.find(value), failing)
    if success_when:
        succeeded, condition = success_when.judge(value)
        if not succeeded:
            return _failure(
                result, payload, "does not meet success_when", condition.pointer.find(value), condition
            )
    seen = None if is_data else Reading(effect, args, terms.conventions_off).sighting(value)
    if seen and seen.means == "pending":
        reason = f"not finished, by the convention {seen.convention}"
        return Outcome("succeeded", reason, as_text(seen.part), convention=seen.convention, pending=True)
    if seen and not success_when:
        outcome = _failure(result, payload, f"a failure, by the convention {seen.convention}", seen.part)
        return replace(outcome, convention=seen.convention, partial=seen.means == "partial")
    if failed is None and not success_when:
        where = failing.pointer.text or "/"
        return Outcome(
            "unknown", f"has a result with nothing at {where} for failure_when to test", "", failing
        )
    return SUCCEEDED


def _failure(
    result: ToolResult, payload: Payload, reason: str, part: Any, condition: Condition | None = None
) -> Outcome:
    said = f"{result.error or ''} {payload.text[:2000]}"
    timed_out = (
        result.http_status in _TIMEOUT_STATUSES
        or pattern("results.timeout", re.NOFLAG).search(said.lower()) is not None
    )
    return Outcome("failed", reason, "" if part is ABSENT else as_text(part), condition, timed_out)
