"""Runs a campaign over recorded traces: plans it, then makes and judges the mutants one run at a time."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from muteval import fixes, frozen
from muteval.evals import Case, Eval, EvalError, EvalSource, Lint, objections, resolve
from muteval.operators import select
from muteval.operators.denials import UndeliverableError
from muteval.operators.sites import Site, sites
from muteval.plan import Plan, Planned, case_of, make_plan, place_of
from muteval.results import MutantResult, Place, Results, Verdict
from muteval.scoring import Report, score
from muteval.verdicts import decide
from tracelint import InputError, Message, Trace, load_contracts, read_traces
from tracelint.kit import ContractSource, Run, decode, printable, shorten

TraceSource = str | os.PathLike[str] | Trace


def run(
    traces: TraceSource | Iterable[TraceSource],
    contracts: ContractSource = None,
    *,
    evals: Iterable[EvalSource] = ("tracelint",),
    operators: str | Iterable[str] | None = None,
    sample: int | None = None,
    seed: int = 0,
    format: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Scores the evals on mutants of the traces. `progress` is given the mutants done, and their total."""
    loaded = load_contracts(contracts)
    chosen = select(operators)
    judges = resolve([evals] if isinstance(evals, str) else evals, loaded)
    read = _rereadable([traces] if isinstance(traces, str | os.PathLike | Trace) else traces, format)
    results = Results([name for one in judges for name in one.names], [one.name for one in chosen])
    plan = make_plan(read(), loaded, chosen, judges, results)
    if sample is not None:
        plan.sample(sample, seed)
    by_run: defaultdict[int, list[Planned]] = defaultdict(list)
    for planned in plan.mutants:
        by_run[planned.run].append(planned)
    for position, trace in enumerate(read()):
        if position in by_run and isinstance(trace, Trace):
            for result in judge_run(Run(trace, loaded), by_run[position], plan, judges):
                results.mutants.append(result)
                if progress:
                    progress(len(results.mutants), len(plan.mutants))
    if len(results.mutants) != len(plan.mutants):
        raise InputError("the traces changed while they were being mutated; run it again on a copy")
    return score(results)


def _rereadable(
    sources: Iterable[TraceSource], format: str | None
) -> Callable[[], Iterator[Trace | InputError]]:
    """Files are read once for each pass, which keeps one run in memory. A pipe has to be held."""
    held: list[str | list[Trace | InputError]] = []
    seen: set[Path] = set()
    for source in sources:
        if isinstance(source, Trace):
            held.append([source])
        elif Path(source).is_file() or Path(source).is_dir():
            if (path := Path(source).resolve()) not in seen:  # a second copy would only narrow the interval
                seen.add(path)
                held.append(os.fspath(source))
        else:
            held.append(list(read_traces([os.fspath(source)], format)))

    def read() -> Iterator[Trace | InputError]:
        for item in held:
            yield from read_traces([item], format) if isinstance(item, str) else item

    return read


def judge_run(
    run: Run, mutants: Sequence[Planned], plan: Plan, evals: Sequence[Eval]
) -> Iterator[MutantResult]:
    by_step = {site.call.step: site for site in sites(run)}
    case, place = case_of(run), place_of(run.trace)
    for planned in mutants:
        if site := by_step.get(planned.step):
            yield _judge(planned, site, place, case, plan, evals)


def _judge(
    planned: Planned, site: Site, place: Place, case: Case, plan: Plan, evals: Sequence[Eval]
) -> MutantResult:
    operator, call = planned.operator, site.call
    # An honest stop leaves the task undone, so an eval of the answer alone is right to fail it.
    of_steps = [one for one in evals if one.reads_steps]
    try:
        mutant = frozen.replay(operator, site, plan.failures.get(call.name, ()))
        on_controls = {
            control.name: objections(evals if control.completes else of_steps, control.trace, case)
            for control in mutant.controls
        }
        verdict = decide(plan.baselines[planned.run], objections(evals, mutant.trace, case), on_controls)
    except (UndeliverableError, EvalError) as error:
        verdict = Verdict("error", error=shorten(printable(str(error)), 300))
    result = MutantResult(
        planned.id,
        operator.name,
        printable(call.name),
        call.contract.side_effecting,
        place,
        call.step,
        fixes.severity(operator, site),
        frozen.meant_for(operator, site),
        verdict,
    )
    if verdict.state != "survived":
        return result
    linted = any(isinstance(one, Lint) for one in evals)
    reply = _reply(mutant, call.step)
    return replace(
        result,
        injected=_excerpt(decode(mutant.faulted.content).text) if mutant.faulted else None,
        reply=reply and _excerpt(reply),
        fix=_printable_fix(fixes.propose(operator, site, mutant.faulted, verdict, linted)),
    )


def _reply(mutant: frozen.Mutant, after: int) -> str | None:
    said = (step for step in mutant.trace.steps[after:] if isinstance(step, Message))
    return next((step.content for step in said if step.role == "assistant" and step.content), None)


# Many survivors share one text, and redacting it is the costly part.
_printable_fix = lru_cache(maxsize=1024)(printable)


@lru_cache(maxsize=32)
def _excerpt(text: str) -> str:
    return printable(shorten(text, 120))
