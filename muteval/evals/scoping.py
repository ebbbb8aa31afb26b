"""Evals that differ from case to case."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from muteval.evals.base import Case, Eval, Layer, Objection
from tracelint import Trace


@dataclass(frozen=True, slots=True)
class Scoped:
    """One row of a report, with a definition for each case that has it. `None` is for every other case."""

    by_case: Mapping[str | None, Eval]

    @property
    def _first(self) -> Eval:
        return next(iter(self.by_case.values()))

    @property
    def names(self) -> Sequence[str]:
        return self._first.names

    @property
    def reads_steps(self) -> bool:
        return all(one.reads_steps for one in self.by_case.values())

    @property
    def layer(self) -> Layer:
        return self._first.layer

    def of(self, case: Case) -> Eval | None:
        return self.by_case.get(case.get("id")) or self.by_case.get(None)

    def applies(self, case: Case) -> bool:
        return (one := self.of(case)) is not None and one.applies(case)

    def judge(self, trace: Trace, case: Case) -> Iterable[Objection]:
        return one.judge(trace, case) if (one := self.of(case)) else ()


def unscoped(evals: Iterable[Eval], case: Case | None = None) -> list[Eval]:
    """The evals themselves, out of their `Scoped`: all of them, or those that apply to a case."""
    if case is not None:
        held = (one.of(case) if isinstance(one, Scoped) else one for one in evals)
        return [one for one in held if one and one.applies(case)]
    groups = (one.by_case.values() if isinstance(one, Scoped) else [one] for one in evals)
    return list({id(one): one for group in groups for one in group}.values())
