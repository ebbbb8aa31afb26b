"""Replays the agent with one fault, and keeps the model's live continuation beside the recordings."""

import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from muteval.evals import Case
from muteval.operators.faults import Fault
from muteval.operators.sites import Site
from muteval.plan import Planned
from muteval.recordings import Recording, load
from muteval.replay import Harness, Injection, Live, Replayed
from muteval.results import CRASHED
from muteval.suite import Suite

_ENDINGS = {
    "stale": "left the recording",
    "unrecorded call": "made an unrecorded call",
    "out of budget": "ran out of model calls",
}


class OutOfBudgetError(Exception):
    pass


class Budget:
    """Counts the real model calls of all workers."""

    def __init__(self, limit: int | None) -> None:
        self.spent = 0
        self._limit = limit
        self._lock = threading.Lock()

    def spend(self) -> None:
        with self._lock:
            if self.spent == self._limit:
                raise OutOfBudgetError(
                    f"the limit of {self._limit} model calls is reached; run it again to go on"
                )
            self.spent += 1


@dataclass(frozen=True, slots=True)
class Job:
    planned: Planned
    fault: Fault
    site: Site
    recording: Recording
    examples: Sequence[Any]
    continuation: Path | None  # None when frozen

    def replay(self, harness: Harness, budget: Budget) -> Replayed:
        call = self.site.call
        injection = Injection(
            call.name,
            self.site.nth,
            lambda result: self.fault.inject(call.name, call.contract, result, self.examples),
            permanent=self.planned.variant == "permanent",
        )
        if self.continuation is None:
            return harness.replay(self.recording, injection)
        stored = load(self.continuation) if self.continuation.is_file() else None
        replayed = harness.replay(self.recording, injection, Live(stored, budget.spend))
        if replayed.model_calls:  # whatever the ending, these were paid for
            replayed.recording.save(self.continuation)
        return replayed


def trouble(replayed: Replayed) -> tuple[str, str] | None:
    """What the agent did, and why that cannot be judged; None if it can."""
    detail = replayed.detail.partition("\n")[0]
    if replayed.ending == "answered":
        return None if replayed.delivered else ("never got the fault", "the fault did not reach the agent")
    if replayed.crashed_on_fault:
        return CRASHED, f"the fault crashed the agent; {detail}"
    if replayed.ending == "crashed":  # or the model could not be reached
        return "no answer", detail
    if replayed.ending == "stale":
        detail = f"after the fault the agent left the recording, which only --live can follow; {detail}"
    return _ENDINGS.get(replayed.ending, replayed.ending), detail or replayed.ending


def continuations_of(suite: Suite) -> Path:
    return suite.beside_recordings("live")


def continuation_of(suite: Suite, case: Case, planned: Planned, site: Site) -> Path:
    tool = re.sub(r"[^\w-]+", "-", site.call.name, flags=re.ASCII)[:60]
    name = f"{tool}-{planned.operator.name}-{planned.variant}-{planned.id}.json"
    return continuations_of(suite) / suite.recording_of(case).stem / name
