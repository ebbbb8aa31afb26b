"""Checks that what a reply says was done has a call behind it."""

from collections.abc import Iterator
from functools import lru_cache

from tracelint.checks import Gap, Problem
from tracelint.claims.clauses import read_clauses
from tracelint.claims.deeds import History, WriteTool, unexplained
from tracelint.claims.scope import Clause
from tracelint.claims.ties import declared_claim
from tracelint.contracts import Contracts
from tracelint.findings import Evidence
from tracelint.run import Run, Said


def unsupported_claim(run: Run) -> Iterator[Problem | Gap]:
    tools = _write_tools(run.contracts)
    if not tools:
        if run.replies and all(contract.side_effecting is None for contract in run.contracts.tools.values()):
            yield Gap("no tool is declared as side-effecting", "declare side_effecting in the contracts")
        return
    history = History(run)
    blamed: set[str | None] = set()
    for reply in run.replies:
        history.advance(reply)
        for problem in _claims_without_call(run, reply, tools, history):
            if problem.tool not in blamed:
                blamed.add(problem.tool)
                yield problem


@lru_cache(maxsize=16)
def _write_tools(contracts: Contracts) -> list[WriteTool]:
    return [
        WriteTool.of(name, tool)
        for name, tool in contracts.tools.items()
        if tool.side_effecting or tool.claims
    ]


def _claims_without_call(
    run: Run, reply: Said, tools: list[WriteTool], history: History
) -> Iterator[Problem]:
    def problem(name: str, clause: Clause, declared: bool) -> Problem:
        here = Evidence(reply.step, "claimed here", reply.text[clause.start : clause.end])
        missing = "no call did this" if name in history.tools else f"{name} was not called"
        message = f"the reply claims what {name} does, but {missing}"
        return Problem(reply.step, message, (here,), "error" if declared else None, name)

    declared = {tool.name: declared_claim(tool.claims, reply) for tool in tools if tool.claims}
    backed = {clause for name, clause in declared.items() if name in history.tools}
    for name, clause in declared.items():
        if clause and clause not in backed and "earlier" not in clause.cues:
            yield problem(name, clause, declared=True)
    # With no call at all, even "the court is reserved" has no source.
    baseless = not run.calls and reply is run.replies[-1]
    for clause in read_clauses(reply.text):
        told = clause.done if baseless and clause.firm and not clause.deeds else clause.deeds
        fresh = clause.claims and "earlier" not in clause.cues and clause not in declared.values()
        if told and fresh and (missing := unexplained(clause, told, tools, history)):
            yield problem(missing, clause, declared=False)
