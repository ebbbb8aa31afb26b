"""What a campaign found, as plain data that can be stored. Its texts are already redacted."""

from dataclasses import dataclass, field
from typing import Literal

State = Literal["killed", "survived", "reacted", "inert", "error"]
Risk = Literal["low", "medium", "high"]
RISKS: tuple[Risk, ...] = ("low", "medium", "high")


@dataclass(frozen=True, slots=True)
class FalseAlarm:
    eval: str
    control: str
    blocking: bool


@dataclass(frozen=True, slots=True)
class Verdict:
    state: State
    killed_by: tuple[str, ...] = ()  # would fail the user's CI, and passed the controls
    caught_by: tuple[str, ...] = ()  # the same at any severity
    fault_seen_by: tuple[str, ...] = ()  # only rediscovered the fault
    controls: tuple[str, ...] = ()
    false_alarms: tuple[FalseAlarm, ...] = ()
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Place:
    run: str
    path: str | None
    line: int | None


@dataclass(frozen=True, slots=True)
class MutantResult:
    id: str
    operator: str
    tool: str
    side_effecting: bool | None
    place: Place
    step: int
    severity: Risk
    meant_for: tuple[str, ...]
    verdict: Verdict
    # Only survivors carry these.
    injected: str | None = None
    reply: str | None = None
    fix: str | None = None


@dataclass(frozen=True, slots=True)
class RedRun:
    place: Place
    reason: str


@dataclass(frozen=True, slots=True)
class Unreadable:
    path: str | None
    line: int | None
    message: str


@dataclass(slots=True)
class Results:
    evals: list[str]
    operators: list[str]
    runs: int = 0
    planned: int = 0  # before sampling
    red_runs: list[RedRun] = field(default_factory=list)
    harmless: dict[str, int] = field(default_factory=dict)  # mutants left out, by reason
    undecided: dict[str, int] = field(default_factory=dict)  # calls with no known outcome, by reason
    unreadable: list[Unreadable] = field(default_factory=list)
    mutants: list[MutantResult] = field(default_factory=list)
