"""Runs rules over a trace."""

from collections.abc import Iterable, Mapping, Sequence

from tracelint.checks import Gap, Problem
from tracelint.checks.packs import without_asks
from tracelint.core.contracts import Contracts
from tracelint.core.findings import Finding, RunReport, Severity, Unchecked
from tracelint.core.run import STEP, Call, Run
from tracelint.core.trace import Trace
from tracelint.linting.ignores import Ignore
from tracelint.linting.rules import Rule, built_in_rules


class Linter:
    def __init__(
        self,
        contracts: Contracts,
        rules: Iterable[Rule] | None = None,
        severities: Mapping[str, Severity] | None = None,
        ignores: Sequence[Ignore] = (),
    ) -> None:
        self.contracts = contracts
        self.rules = list(built_in_rules().values() if rules is None else rules)
        self.severities = severities or {}
        self.ignores = ignores
        self.ignores_tried: set[Ignore] = set()  # on a run that they cover
        self.ignores_used: set[Ignore] = set()

    def lint(self, trace: Trace) -> RunReport:
        return self.lint_together([Run(trace, self.contracts)])[0]

    def lint_together(self, runs: Iterable[Run]) -> list[RunReport]:
        """Takes each rule over all the runs in turn, so that its code stays in the processor's caches."""
        pairs = [(run, _empty_report(run)) for run in runs]
        for rule in self.rules:
            check = rule.check
            for run, report in pairs:
                for found in _without_blame(rule, run) if run.trace.missing else check(run):
                    if isinstance(found, Gap):
                        report.unchecked.append(Unchecked(rule.id, found.reason, found.remedy, found.tool))
                    else:
                        report.findings.append(_finding(rule, found, self.severities.get(rule.id)))
        for run, report in pairs:
            report.findings.sort(key=STEP)
            report.unchecked = without_asks(list(dict.fromkeys(report.unchecked)), run)
        return [self.without_ignored(report) for _, report in pairs]

    def blind_spots(self, traces: Sequence[Trace]) -> list[str]:
        """Why these runs would pass whatever the agent had done."""
        from tracelint.checks.fit import REPLY_RULES, misfits, nothing_to_judge, unjudged_writes
        from tracelint.linting.absence import LACKS, REMEDY

        runs = [Run(trace, self.contracts) for trace in traces]
        has_own_rules = any(rule.id not in built_in_rules() for rule in self.rules)
        spots = [] if self.rules else ["nothing to judge: the settings turn every rule off"]
        reads_replies = any(rule.id in REPLY_RULES for rule in self.rules)
        for run in runs:
            reason = nothing_to_judge(run, has_own_rules)
            if reads_replies and not reason:
                reason = next(unjudged_writes(run), None)
                if run.trace.missing == "steps" and any(call.writes for call in run.failures):
                    reason = f"{LACKS['steps']}; {REMEDY}"
            if reason:
                where = f" in {run.trace.run_id}" if len(runs) > 1 else ""
                spots.append(f"nothing to judge{where}: {reason}")
        return spots + [f"the contract does not fit: {misfit}" for misfit in misfits(runs)]

    def without_ignored(self, report: RunReport) -> RunReport:
        if not self.ignores:
            return report
        covering = [ignore for ignore in self.ignores if ignore.covers(report.trace)]
        self.ignores_tried.update(covering)
        kept = []
        for finding in report.findings:
            if matching := [ignore for ignore in covering if ignore.matches(finding)]:
                self.ignores_used.update(matching)
            else:
                kept.append(finding)
        report.findings, report.ignored = kept, len(report.findings) - len(kept)
        return report


def _without_blame(rule: Rule, run: Run) -> Iterable[Problem | Gap]:
    from tracelint.linting.absence import without_blame  # few runs need it, and every start would pay

    return without_blame(rule, run)


def _empty_report(run: Run) -> RunReport:
    trace = run.trace
    return RunReport(trace.run_id, trace.path, trace.line, len(run.calls), [], [], trace)


def _finding(rule: Rule, problem: Problem, chosen: Severity | None) -> Finding:
    step, tool = (
        (problem.at.step, problem.at.name) if isinstance(problem.at, Call) else (problem.at, problem.tool)
    )
    severity = chosen or problem.severity or rule.severity
    return Finding(rule.id, severity, problem.message, step, tool, problem.related)
