"""A user's function as an eval."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from muteval.evals.base import Case, EvalError, Layer, Objection
from tracelint import InputError, Trace
from tracelint.kit import unknown


@dataclass(frozen=True, slots=True)
class Check:
    """A function that returns True for a pass. `takes` lists which of answer, trace and case it is given."""

    name: str
    function: Callable[..., object]
    takes: tuple[str, ...] = ("answer",)
    layer: Layer = "golden"

    def __call__(self, *args: Any, **kwargs: Any) -> object:
        return self.function(*args, **kwargs)

    def applies(self, case: Case) -> bool:
        return True

    @property
    def names(self) -> Sequence[str]:
        return (self.name,)

    @property
    def reads_steps(self) -> bool:
        return "trace" in self.takes

    def judge(self, trace: Trace, case: Case) -> Iterable[Objection]:
        given = {"answer": trace.answer, "trace": trace, "case": case}
        try:
            passed = self.function(*(given[name] for name in self.takes))
        except (Exception, SystemExit) as error:
            raise EvalError(f"the eval {self.name} raised {error!r}") from error
        if not isinstance(passed, bool):
            raise EvalError(f"the eval {self.name} returned {type(passed).__name__}, not True or False")
        return () if passed else (Objection(self.name),)


def from_function(function: Callable[..., object]) -> Check:
    if not callable(function):
        raise InputError(f"the eval {function!r} is not a function")
    name = getattr(function, "__name__", type(function).__name__)
    known = ("answer", "trace", "case")
    takes: list[str] = []
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        raise InputError(f"the eval {name} must be a function of answer, trace or case") from None
    for parameter in parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            break
        if parameter.name not in known and takes:
            if parameter.default is not parameter.empty:
                break
            raise InputError(f"the eval {name} has an {unknown('parameter', parameter.name, known)}")
        takes.append(parameter.name if parameter.name in known else "answer")
    return Check(name, function, tuple(takes), "trajectory" if "trace" in takes else "golden")
