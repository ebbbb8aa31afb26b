"""What a check is: a pure function from a run to its problems, and to what it could not judge."""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct

from tracelint.core.findings import Evidence, Severity
from tracelint.core.run import Call, Run
from tracelint.support.classes import with_fields


@with_fields
class Problem(Struct, frozen=True):
    at: Call | int  # the call at fault, or the index of another step
    message: str
    related: tuple[Evidence, ...] = ()
    severity: Severity | None = None  # where it differs from the rule's
    tool: str | None = None  # where `at` is no call


@with_fields
class Gap(Struct, frozen=True):
    reason: str
    remedy: str
    tool: str | None = None


Check = Callable[[Run], Iterable[Problem | Gap]]


DECLARED: dict[str, tuple[Severity, Check, dict[str, Any]]] = {}


def rule(id: str, severity: Severity, **document: Any) -> Callable[[Check], Check]:
    """Makes a built-in rule of a check in any file of this folder.

    Give its `summary`, `why`, `instead` and `examples` here, or else in `rules/ID.yaml`.
    """

    def declare(check: Check) -> Check:
        if id in DECLARED:
            raise ValueError(f"two built-in rules have the id {id!r}")
        DECLARED[id] = severity, check, document
        return check

    return declare


def unrecorded_arguments(call: Call) -> Gap:
    reason = f"the arguments of {call.name} were not recorded ({call.made.args_unavailable})"
    return Gap(reason, "record them", call.name)


def unrecorded_result(call: Call) -> Gap:
    return Gap(f"{call.name} {call.outcome.reason}", "record the content of tool results", call.name)


def result_of(call: Call) -> Evidence:
    """Points at a call's result, and at what in it decided the outcome."""
    step = call.step if call.result_step is None else call.result_step
    return Evidence(step, call.outcome.explanation, call.outcome.quote)
