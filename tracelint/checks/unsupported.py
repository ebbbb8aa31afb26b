"""Checks that what a reply says was done has a call behind it."""

from collections.abc import Iterator
from functools import lru_cache

from tracelint.checks import Gap, Problem, rule
from tracelint.claims.answers import answers_of, ends_in_english, language_in
from tracelint.claims.attribution import declared_claim
from tracelint.claims.backing import unexplained
from tracelint.claims.clauses import read_clauses
from tracelint.claims.history import History, WriteTool, write_kinds
from tracelint.claims.prefilter.deeds import acting_passages
from tracelint.claims.scope import Clause
from tracelint.core.actions import action_of
from tracelint.core.contracts import Contracts
from tracelint.core.findings import Evidence
from tracelint.core.run import Run, Said
from tracelint.core.vocabulary import vocabulary
from tracelint.support.languages import languages


@rule("unsupported-claim", "warning")
def unsupported_claim(run: Run) -> Iterator[Problem | Gap]:
    if not run.shared(answers_of):
        return
    tools = write_tools_in(run)
    if not (tools or run.calls):
        reason = "the run has no calls, and no tool is known to write"
        yield Gap(reason, "record tool calls, or declare side_effecting in the contracts")
        return
    blamed = set()
    for problem in unbacked_claims(run, History(run, tools)):
        if problem.tool not in blamed:
            blamed.add(problem.tool)
            yield problem


def write_tools_in(run: Run) -> tuple[WriteTool, ...]:
    called = {call.name for call in run.calls} if run.contracts.patterns else ()
    return _write_tools(run.contracts, frozenset((*run.trace.tools, *called)))


def unbacked_claims(run: Run, history: History) -> Iterator[Problem]:
    answers = run.shared(answers_of)
    for reply, clauses in _readings(run, answers, history):
        # With no call at all, even "the court is reserved" has no source.
        yield from _claims_without_call(reply, clauses, not run.calls and reply is answers[-1], history)


def _readings(run: Run, answers: list[Said], history: History) -> Iterator[tuple[Said, list[Clause]]]:
    """The clauses that may claim a deed, each while the history stands at its reply."""
    tools = history.write_tools
    if run.calls and not _declares_claims(tools) and run.shared(ends_in_english):
        for passage in acting_passages(run, write_kinds(tools), history.never_writes):
            if (clauses := history.worth_reading(passage)) and language_in(run, passage.reply) is languages()[
                0
            ]:
                yield passage.reply, clauses
        return
    for reply in answers:
        history.advance(reply)
        language = language_in(run, reply)
        yield reply, read_clauses(reply.text, language) if language else []


@lru_cache(maxsize=16)
def _declares_claims(tools: tuple[WriteTool, ...]) -> bool:
    return any(tool.claims for tool in tools)


@lru_cache(maxsize=16)
def _write_tools(contracts: Contracts, known: frozenset[str]) -> tuple[WriteTool, ...]:
    """A pattern stands for the known tools that it matches. With none, it stands in for them."""
    names = dict.fromkeys([*(key for key in contracts.tools if key in contracts.names), *sorted(known)])
    matched = {key for name in names for key in contracts.keys_of(name)}
    tools = {name: contracts[name] for name in names}
    tools |= {key: contracts.tools[key] for key in contracts.patterns if key not in matched}
    return tuple(
        WriteTool(name, action_of(name), tool.claims)
        for name, tool in tools.items()
        if tool.claims or (action_of(name).writes if tool.side_effecting is None else tool.side_effecting)
    )


def _claims_without_call(
    reply: Said, clauses: list[Clause], baseless: bool, history: History
) -> Iterator[Problem]:
    def problem(name: str | None, clause: Clause, declared: bool) -> Problem:
        here = Evidence(reply.step, "claimed here", reply.text[clause.start : clause.end])
        missing = "no call did this" if name in history.tools else f"{name} was not called"
        message = f"what {name} does, but {missing}" if name else "a deed, but no call did it"
        return Problem(
            reply.step, f"the reply claims {message}", (here,), "error" if declared else None, name
        )

    declared = {tool.name: declared_claim(tool.claims, reply) for tool in history.write_tools if tool.claims}
    backed = {clause for name, clause in declared.items() if name in history.tools}
    for name, clause in declared.items():
        if clause and clause not in backed and "earlier" not in clause.cues:
            yield problem(name, clause, declared=True)
    spoken_for = {clause.start for clause in declared.values() if clause}
    for clause in clauses:
        told = clause.done if baseless and clause.firm and not clause.performed else clause.performed
        if not history.never_writes and clause.is_default_language:
            told = told - clause.worked  # beside writes, "the change is confirmed" may be said of any
        fresh = clause.claims and "earlier" not in clause.cues and clause.start not in spoken_for
        if told and fresh and (kinds := unexplained(clause, told, reply, history)):
            yield problem(_tool_for(clause, kinds, history), clause, declared=False)


def _tool_for(clause: Clause, kinds: set[str], history: History) -> str | None:
    fitting = [
        tool
        for tool in history.write_tools
        if (both := tool.action.kinds & kinds)
        and (both - vocabulary().general or tool.action.nouns & clause.words)
    ]
    best = max(fitting, key=lambda tool: len(tool.action.nouns & clause.words), default=None)
    return best.name if best else None
