"""Runs rules over a trace."""

from collections.abc import Iterable

from tracelint.checks import Gap, Problem
from tracelint.contracts import Contracts
from tracelint.findings import Finding, RunReport, Unchecked
from tracelint.rules import Rule, built_in_rules
from tracelint.run import Call, Run
from tracelint.trace import Trace


class Linter:
    def __init__(self, contracts: Contracts, rules: Iterable[Rule] | None = None) -> None:
        self.contracts = contracts
        self.rules = list(built_in_rules().values() if rules is None else rules)

    def lint(self, trace: Trace) -> RunReport:
        run = Run(trace, self.contracts)
        findings: list[Finding] = []
        unchecked: dict[Unchecked, None] = {}
        for rule in self.rules:
            for found in rule.check(run):
                if isinstance(found, Gap):
                    unchecked[Unchecked(rule.id, found.reason, found.remedy, found.tool)] = None
                else:
                    findings.append(_finding(rule, found))
        findings.sort(key=lambda finding: finding.step)
        return RunReport(
            trace.run_id, trace.path, trace.line, len(run.calls), findings, [*unchecked], run.trace
        )


def _finding(rule: Rule, problem: Problem) -> Finding:
    step, tool = (
        (problem.at.step, problem.at.name) if isinstance(problem.at, Call) else (problem.at, problem.tool)
    )
    return Finding(rule.id, problem.severity or rule.severity, problem.message, step, tool, problem.related)
