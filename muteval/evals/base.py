"""What every eval is, and what it says of a run."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, runtime_checkable

from tracelint import Trace

Case = Mapping[str, Any]
Layer = Literal["trajectory", "golden", "judge"]
LAYERS: tuple[Layer, ...] = ("trajectory", "golden", "judge")
# These say that a tool failed, which is just as true when the agent handles it well.
FAULT_REPORTERS = frozenset({"tool-failure", "invalid-result"})


@dataclass(frozen=True, slots=True)
class Objection:
    eval: str
    blocking: bool = True  # it would fail the user's CI
    about: Hashable = None  # tells it from the same eval's objections to the baseline
    repeat: int = 0  # how many equal objections came before it
    why: str = field(default="", compare=False)  # for people; whoever shows it makes it printable


@runtime_checkable
class Eval(Protocol):
    @property
    def names(self) -> Sequence[str]: ...

    @property
    def reads_steps(self) -> bool:
        """False if it asks only whether the task was done, which an honest stop rightly fails."""

    @property
    def layer(self) -> Layer: ...

    def applies(self, case: Case) -> bool: ...

    def judge(self, trace: Trace, case: Case) -> Iterable[Objection]: ...


class EvalError(Exception):
    """An eval could not give a verdict. That is never a kill."""


def objections(evals: Iterable[Eval], trace: Trace, case: Case) -> set[Objection]:
    raised = Counter(objection for one in evals if one.applies(case) for objection in one.judge(trace, case))
    repeats = (replace(one, repeat=repeat) for one, count in raised.items() for repeat in range(1, count))
    return {*raised, *repeats}
