"""How far an edit reaches, for each rule and analysis that would cost much on the whole run.

Each function that is listed here picks the part of an edited run in which there can be anything to find:
what is near the edit, and what was not beyond doubt in the original. The rule's own code then judges that
part. A rule that is not listed gets the whole run. A property test holds all this to a full lint.
"""

from collections.abc import Callable

from tracelint.checks import grounding, loops
from tracelint.checks.requests import repeated_requests
from tracelint.claims.answers import answers_of, ends_in_english
from tracelint.coding import built_in_tools, is_coding
from tracelint.coding.verdicts import judge_session
from tracelint.core.run import Call, Run
from tracelint.core.sources import Sources
from tracelint.linting.variants.answers import answers_in_doubt
from tracelint.linting.variants.failures import failures_in_doubt
from tracelint.linting.variants.parts import Analysis, Edited, Part, Shortcut
from tracelint.linting.variants.repeats import cycles_after, repeats_in_doubt, requests_after
from tracelint.linting.variants.sessions import session_after
from tracelint.linting.variants.turns import OF_ONE_TURN, replies_with_code, turns_in_doubt
from tracelint.linting.variants.values import sources_after, values_after

# What they find in a call depends on nothing but that call and its result.
OF_ONE_CALL = frozenset(
    {"tool-failure", "malformed-arguments", "invalid-arguments", "invalid-result", "off-limits"}
)

_OF_FAILURES = ("false-success", "proceeded-after-failure", "unreported-failure")


def is_of_same_kind(run: Edited) -> bool:
    """Whether the few facts hold still by which rules read all of a run."""
    return _kind(run) == run.original.shared(_kind)


def _kind(run: Run) -> tuple[bool, ...]:
    return bool(run.calls), run.shared(ends_in_english), is_coding(run)


def _ends_in_english(run: Edited) -> bool:
    last = run.original.shared(answers_of)[-1:]
    is_kept = last and last[0].turn > run.change.turn and not run.change.stops
    return run.original.shared(ends_in_english) if is_kept else ends_in_english(run)


def _built_in_tools(run: Edited) -> frozenset[str]:
    is_shown = run.original.shared(built_in_tools) or built_in_tools(run.change.piece)
    return built_in_tools(run) if is_shown else frozenset()


def _with_a_call(matters: Callable[[Call, Run], object]) -> Callable[[Edited], Run | None]:
    """For a rule that finds nothing in a run unless some call is of a kind."""

    def has_one(run: Run) -> bool:
        return any(matters(call, run) for call in run.calls)

    return lambda run: run if run.original.shared(has_one) or has_one(run.change.piece) else None


SHORTCUTS: dict[Analysis, Shortcut] = {
    Sources: sources_after,
    judge_session: session_after,
    built_in_tools: _built_in_tools,
    ends_in_english: _ends_in_english,
    grounding.values_of: values_after,
    repeated_requests: requests_after,
    loops.cycles_in: cycles_after,
}

# None for no part at all.
PARTS: dict[str, Callable[[Edited], Run | None]] = {
    **dict.fromkeys(OF_ONE_CALL, lambda run: Part(run, calls=run.new_calls)),
    **dict.fromkeys(OF_ONE_TURN, turns_in_doubt),
    **dict.fromkeys(_OF_FAILURES, failures_in_doubt),
    "duplicate-side-effect": repeats_in_doubt,
    "unsupported-claim": answers_in_doubt,
    "call-as-text": replies_with_code,
    "unknown-tool": _with_a_call(lambda call, run: run.trace.tools or call.name not in run.contracts.tools),
    "contract-drift": _with_a_call(lambda call, run: call.made.schema or run.trace.tools),
    "unmet-precondition": _with_a_call(lambda call, _: call.contract.requires),
    "pending-as-done": _with_a_call(lambda call, _: call.outcome.pending),
}
