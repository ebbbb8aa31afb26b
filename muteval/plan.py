"""The first pass over the recordings: judges each baseline, and lists the mutants to make."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import blake2s
from pathlib import Path
from typing import Any, NamedTuple

from muteval import frozen
from muteval.evals import Case, Eval, EvalError, Objection, objections
from muteval.operators import Operator
from muteval.operators.sites import sites
from muteval.results import Place, RedRun, Results, Unreadable
from tracelint import Contracts, InputError, Trace
from tracelint.kit import Run, printable

_FAILURES_KEPT = 8  # for each tool


class Planned(NamedTuple):
    id: str
    run: int  # its position in the input
    step: int
    operator: Operator


@dataclass(slots=True)
class Plan:
    mutants: list[Planned] = field(default_factory=list)
    baselines: dict[int, set[Objection]] = field(default_factory=dict)
    failures: defaultdict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))

    def sample(self, size: int, seed: int) -> None:
        """Draws by id, so the choice does not depend on the order of the input."""
        drawn = heapq.nsmallest(size, (one.id for one in self.mutants), key=lambda id: _digest(seed, id))
        kept = set(drawn)
        self.mutants = [one for one in self.mutants if one.id in kept]


def make_plan(
    traces: Iterable[Trace | InputError],
    contracts: Contracts,
    operators: Sequence[Operator],
    evals: Sequence[Eval],
    results: Results,
) -> Plan:
    """Also notes in `results` all that is set aside."""
    plan = Plan()
    namesakes: Counter[tuple[str, str]] = Counter()
    for position, trace in enumerate(traces):
        if isinstance(trace, InputError):
            path = trace.path and printable(trace.path)
            results.unreadable.append(Unreadable(path, trace.line, printable(trace.message)))
            continue
        results.runs += 1
        name = Path(trace.path or "").name, trace.run_id
        namesakes[name] += 1
        run = Run(trace, contracts)
        _learn_failures(run, plan)
        try:
            baseline = objections(evals, run.trace, case_of(run))
        except EvalError as error:
            results.red_runs.append(RedRun(place_of(trace), printable(str(error))))
            continue
        if failing := sorted({one.eval for one in baseline if one.blocking}):
            results.red_runs.append(RedRun(place_of(trace), printable(f"fails {', '.join(failing)}")))
            continue
        plan.baselines[position] = baseline
        for call in run.calls:
            if call.outcome.state == "unknown":
                why = printable(f"{call.name} {call.outcome.reason}")
                results.undecided[why] = results.undecided.get(why, 0) + 1
        for site in sites(run):
            for operator in operators:
                if not frozen.fits(operator, site):
                    continue
                if reason := frozen.why_harmless(operator, site):
                    results.harmless[reason] = results.harmless.get(reason, 0) + 1
                else:
                    digest = _digest(name, namesakes[name], site.call.name, site.nth, operator.name)
                    plan.mutants.append(Planned(digest, position, site.call.step, operator))
    results.planned = len(plan.mutants)
    return plan


def _learn_failures(run: Run, plan: Plan) -> None:
    for call in run.failures:
        known = plan.failures[call.name]
        value = call.payload and call.payload.value
        # After a timeout the effect is in doubt, and a denial must leave none.
        if value and not call.outcome.timed_out and len(known) < _FAILURES_KEPT and value not in known:
            known.append(value)


def case_of(run: Run) -> Case:
    return {"id": run.trace.run_id, "input": next((m.text for m in run.messages if m.role == "user"), "")}


def place_of(trace: Trace) -> Place:
    return Place(printable(trace.run_id), trace.path and printable(trace.path), trace.line)


def _digest(*parts: object) -> str:
    return blake2s(ascii(parts).encode(), digest_size=6).hexdigest()
