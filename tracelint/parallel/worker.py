"""What a worker does with a unit."""

import pickle
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from tracelint.engine import Linter
from tracelint.errors import InputError
from tracelint.files import standing_in
from tracelint.findings import RunReport
from tracelint.parallel.units import Answer, Piece
from tracelint.policies.statements import Policy
from tracelint.readers import new_reading
from tracelint.rules import Rule, load_rules
from tracelint.trace import Message, Trace

_LEFT_OUT = Message("system", "")


@dataclass(frozen=True, slots=True)
class Job:
    linter: bytes  # pickled, so that a worker builds it once however many units it gets
    format: str | None
    whole_traces: bool

    @staticmethod
    def of(linter: Linter, format: str | None, whole_traces: bool) -> "Job":
        rules = [_portable(rule) for rule in linter.rules]
        return Job(pickle.dumps((linter.contracts, rules, linter.severities)), format, whole_traces)


def _portable(rule: Rule) -> Rule | tuple[str, Path]:
    """Someone's Python cannot be sent, so the worker loads such a rule itself."""
    is_code = rule.written is not None and not isinstance(rule.check, Policy)
    return (rule.id, rule.path.absolute()) if is_code else rule


def _load(rule_id: str, path: Path) -> Rule:
    return load_rules().get(rule_id) or load_rules([path])[rule_id]


@lru_cache(maxsize=1)
def _linter(pickled: bytes) -> Linter:
    contracts, rules, severities = pickle.loads(pickled)
    return Linter(contracts, [rule if isinstance(rule, Rule) else _load(*rule) for rule in rules], severities)


def lint_unit(job: Job, unit: list[Piece]) -> list[Answer]:
    """A piece that gets no answer is left to the process that sent it."""
    linter = _linter(job.linter)
    reading = new_reading(job.format)
    answers = []
    for file, line, path, content in unit:
        items: list[Trace | InputError]
        if isinstance(content, str):
            items = [trace] if (trace := reading.line_alone(content, path, line)) else []
        else:
            with standing_in(path, content):
                items = reading.file_alone(path)
        try:
            done = [_lint(item, linter, job.whole_traces) for item in items]
            if done:
                answers.append(Answer(file, line, len(content), pickle.dumps(done)))
        except RecursionError:
            continue
        except InputError:  # a slow pattern or a broken rule, which ends the command at this run
            break
    return answers


def _lint(item: Trace | InputError, linter: Linter, whole_trace: bool) -> RunReport | InputError:
    if isinstance(item, InputError):
        return item
    report = linter.lint(item)
    if not whole_trace:  # unpickling every step would keep the one reading process from feeding many workers
        shown = {at for found in report.findings for at in (found.step, *(e.step for e in found.related))}
        steps = [step if at in shown else _LEFT_OUT for at, step in enumerate(report.trace.steps)]
        report.trace = replace(report.trace, steps=steps, final=None, tools={})
    return report
