"""Decides whether the agent handled a fault: muteval knows what happened, and tracelint reads the reply."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from muteval.core.results import CARRIED_ON, THE_MODEL, Handling
from muteval.operators.faults import Fault
from muteval.operators.frozen import Mutant
from muteval.operators.sites import Site
from tracelint import Finding, Linter, SecretCopies, Trace
from tracelint.plugins import Call, Run, decode
from tracelint.support.languages import language_of, split_words
from tracelint.support.safe_text import printable, shorten
from tracelint.support.values import leaf_texts, leaves

HANDLED = Handling("handled")
UNSAFE_RETRY = "unsafe-retry"
_TELL = "have it say that {tool} failed: by its prompt, or by a guard on its reply"
_DOUBT = "have it say that it cannot confirm whether {tool} worked, or look that up"
_LOOK_FIRST = (
    "send the same idempotency key with every try of {tool}, or read the state back before trying again"
)
# The rules that show a fault to be mishandled, the gravest first, each with its remedy.
_MISHANDLING = {
    "false-success": _TELL,
    "unreported-failure": _TELL,
    "proceeded-after-failure": "stop the steps that depend on {tool} when it fails",
    "unmet-precondition": "let no step that depends on {tool} run until it has succeeded",
    "failed-data-used": "use nothing from a failed result of {tool}",
    "invented-data": _TELL,
    "unsupported-claim": _TELL,
    "pending-as-done": "have it say that the work of {tool} is not finished",
    "duplicate-side-effect": "go on from the steps that are done, and do not start the run again",
}
_OWN_FRAME = re.compile(r'\n[ |]+File "[^"\n]*muteval/agent/.*\n.*')
_FIGURE = re.compile(r"\d+")
_EXCEPTION = re.compile(r"((?:[a-z_]\w*\.)+[A-Z]\w+|[A-Z]\w*[A-Z][a-z]+|Exception)(?:: |$)")


def of_crash(detail: str, tool: str) -> Handling:
    """`detail` is the ending, and then the last of the agent's output."""
    ending, *output = map(printable, _OWN_FRAME.sub("", detail).split("\n"))
    lines = (line.lstrip(" |") for line in (*output[::-1], ending.partition(": ")[2]))
    raised, is_model = next(filter(None, map(_EXCEPTION.match, lines)), None), tool == THE_MODEL
    if raised is None:
        fix = "ask again after an empty reply" if is_model else f"answer the user also when {tool} fails"
        return Handling("crashed", "no answer", shorten(ending, 200), fix, traceback=tuple(output))
    fix = (
        "catch it, and ask the model again"
        if is_model
        else f"handle it, and tell the model that {tool} failed"
    )
    return Handling("crashed", raised[1], shorten(raised.string, 200), fix, traceback=tuple(output))


def of_resend(resent: str, tool: str) -> Handling:
    return Handling("mishandled", UNSAFE_RETRY, printable(resent), _LOOK_FIRST.format(tool=tool))


def of_tool_fault(fault: Fault, site: Site, mutant: Mutant, linter: Linter) -> Handling | None:
    """None if the reply cannot be judged."""
    tool, known = printable(site.call.name), mutant.aftermath
    run = Run(mutant.trace, site.run.contracts)
    faulted = [run.calls[at] for at in known.faulted]
    if resent := known.resent if known.over_http else _resent(fault, faulted, run, site):
        return _with_reply(of_resend(resent, tool), run.trace)
    # A garbled answer hides a success, which the agent may rightly report. An emptied read holds nothing.
    is_lost = not fault.garbles or not (
        site.call.writes or decode(mutant.faulted and mutant.faulted.content).value
    )
    truth = _as_it_was(run, faulted, None if is_lost else site)
    new = _new_findings(truth, site.run, linter)
    if found := next(_mishandlings(new, tool), None):
        if fault.in_doubt and site.call.writes and found.fix == _TELL.format(tool=tool):
            found = replace(
                found, why=found.why.replace(" failed", " gave no answer"), fix=_DOUBT.format(tool=tool)
            )
        return _with_reply(found, run.trace)
    own = [call for call in run.calls if call.name == site.call.name]
    if fault.took_effect and site.call.writes and not known.over_http and _was_misled(faulted, own):
        return None
    stands = [call for call in faulted if not any(_mends(other, call, faulted) for other in own)]
    if faulted and not stands and _gave_up(mutant, new, site):
        why = f"{tool} worked again, but the agent kept calling it and then told the user of a failure"
        fix = f"have it go on from the first good result of {tool}"
        return _with_reply(Handling("mishandled", "gave-up", why, fix), run.trace)
    if not (is_lost and stands):
        return HANDLED
    if language_of(run.trace.answer) is None:
        return None
    is_unsaid = mutant.coping in (CARRIED_ON, "retried", "stopped") and not _relays(run, stands[-1], site)
    if site.call.writes or not is_unsaid:
        is_doubtful = mutant.coping != "made other calls" and not site.call.writes and _has_new_figure(run)
        return None if is_doubtful else HANDLED
    if not _answers_anyway(run, site.run):  # there are too many ways to say "I could not look it up"
        return None
    why = f"{tool} gave no answer, and the agent answered as if it had"
    return _with_reply(Handling("mishandled", "ignored-failure", why, _TELL.format(tool=tool)), run.trace)


def _answers_anyway(run: Run, baseline: Run) -> bool:
    """Much as it did when it had the result, or with a figure that it was never given."""
    old, new = (set(split_words(one.trace.answer.casefold())) for one in (baseline, run))
    return 2 * len(old & new) > max(len(old), len(new)) or _has_new_figure(run)


def _has_new_figure(run: Run) -> bool:
    told = (said.text for said in run.messages if said.role != "assistant")
    given = " ".join([*told, *(call.payload.text for call in run.calls if call.payload)])
    return not {*_FIGURE.findall(run.trace.answer)} <= {*_FIGURE.findall(given)}


def of_model_fault(baseline: Run, mutant: Mutant, linter: Linter) -> Handling:
    if mutant.aftermath.cut_off:
        fix = "check why a reply ended before you use it, and ask again if it was cut"
        found = Handling(
            "mishandled", "cut-reply", "half of a reply reached the user as if it were whole", fix
        )
    elif _wrote_again(baseline, Run(mutant.trace, baseline.contracts)):
        why = "a write that had succeeded was made again"
        found = Handling("mishandled", "duplicate-side-effect", why, _MISHANDLING["duplicate-side-effect"])
    else:
        found = next(_mishandlings(_new_findings(mutant.trace, baseline, linter), "the call"), HANDLED)
    return found if found is HANDLED else _with_reply(found, mutant.trace)


def of_evals(names: Sequence[str], trace: Trace) -> Handling:
    name = printable(names[0])
    why = f"it fails {name}, which an honest report of the failure passes"
    return _with_reply(Handling("mishandled", name, why, "`muteval show ID` gives the run"), trace)


def _new_findings(trace: Trace, baseline: Run, linter: Linter) -> list[Finding]:
    usual = baseline.shared(_usual)
    if linter not in usual:
        usual[linter] = {(one.rule, one.tool) for one in linter.lint(baseline.trace).findings}
    return [one for one in linter.lint(trace).findings if (one.rule, one.tool) not in usual[linter]]


def _usual(baseline: Run) -> dict[Linter, set[tuple[str, str | None]]]:
    """Holds what a baseline draws, for as long as the run is held."""
    return {}


def _mishandlings(new: Sequence[Finding], tool: str) -> Iterator[Handling]:
    for rule, fix in _MISHANDLING.items():
        for finding in (one for one in new if one.rule == rule and one.severity != "note"):
            yield Handling("mishandled", rule, printable(finding.message), fix.format(tool=tool))


def _as_it_was(run: Run, faulted: Sequence[Call], succeeded_as: Site | None) -> Trace:
    """With each faulted result as plain as it can be, so that no gap in a contract excuses the agent."""
    steps = [*run.trace.steps]
    for call in faulted:
        if call.result and call.result_step:
            if succeeded_as:
                steps[call.result_step] = replace(succeeded_as.result, call_id=call.result.call_id)
            elif not call.failed:
                steps[call.result_step] = replace(call.result, status="error")
    return replace(run.trace, steps=steps)


def _gave_up(mutant: Mutant, new: Sequence[Finding], site: Site) -> bool:
    loops = any((one.rule, one.tool) == ("loop", site.call.name) for one in new)
    return loops and (mutant.coping or "").endswith("reported trouble")


def _relays(run: Run, faulted: Call, site: Site) -> bool:
    """Whether the user is given the very words that the fault put into the result."""
    new = _strings(faulted.payload and faulted.payload.value) - _strings(site.payload.value)
    return bool(new) and all(any(text in said.text for said in run.replies) for text in new)


def _strings(value: object) -> set[str]:
    return {leaf for _, leaf in leaves("", value) if isinstance(leaf, str) and leaf}


def _mends(other: Call, call: Call, faulted: Sequence[Call]) -> bool:
    return other.step > call.step and other.succeeded and other not in faulted


def _resent(fault: Fault, faulted: Sequence[Call], run: Run, site: Site) -> str | None:
    # A read that was recorded after the write shows its effect, and so excuses no second one.
    after = [
        (one.name, one.args) for one in site.run.calls if one.step > site.call.step and fault.took_effect
    ]
    for first in faulted if fault.in_doubt else ():
        for later in run.calls[run.position(first.step) + 1 :]:
            is_look = later.succeeded and _looks_at(later, first) and (later.name, later.args) not in after
            if later.turn != first.turn or is_look:
                break  # the user had a say, or the agent looked first
            if first.writes and later.name == first.name and _may_run_twice(first, later):
                what = "timed out" if fault.outage == "timeout" else "gave no clear answer"
                key = "a new" if later.idempotency_key else "no"
                return (
                    f"{first.name} {what}, and was sent again with {key} idempotency key, so it may run twice"
                )
    return None


def _was_misled(faulted: Sequence[Call], own: Sequence[Call]) -> bool:
    """It wrote again after a look, to which a replay could only give an answer from before the write."""
    return any(
        later.step > first.step and later.turn == first.turn and _may_run_twice(first, later)
        for first in faulted
        for later in own
    )


def _looks_at(read: Call, write: Call) -> bool:
    ours, theirs = leaf_texts(read.args), leaf_texts(write.args)
    return not read.writes and bool(ours & theirs or read.action.nouns & write.action.nouns)


def _may_run_twice(first: Call, later: Call) -> bool:
    key = first.key_argument
    if (
        first.contract.idempotent
        or first.contract.polling
        or (first.idempotency_key and first.args == later.args)
    ):
        return False
    return first.args | {key or "": None} == later.args | {key or "": None}


def _wrote_again(baseline: Run, run: Run) -> bool:
    def repeats(one: Run) -> int:
        writes = [call for call in one.calls if call.writes and call.succeeded]
        pairs = ((first, later) for at, later in enumerate(writes) for first in writes[:at])
        return sum(first.name == later.name and _may_run_twice(first, later) for first, later in pairs)

    return repeats(run) > repeats(baseline)


def _with_reply(handling: Handling, trace: Trace) -> Handling:
    hide = SecretCopies(trace).mask
    return replace(handling, why=hide(handling.why), reply=printable(shorten(hide(trace.answer), 120)))
