"""Finds out whether a failure was made good by a later call."""

import re
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass

from tracelint.claims.subjects import (
    action_of,
    canonical,
    changes_things,
    identity_keys,
    identity_of,
    naming_words,
)
from tracelint.run import Call, Run

NEARBY = 50  # calls searched for a stand-in or a read-back, which keeps a long run linear

_ALREADY_SO = re.compile(r"\balready (?:been )?(\w+)|已存在", re.I)
_WRONG_THING = re.compile(
    r"not[ _]found|no such|unknown|invalid|not exist|n't exist|\bno \w+ (?:with|named|called)|不存在|找不到",
    re.I,
)


@dataclass(frozen=True, slots=True)
class Recovery:
    step: int  # from which the failure no longer stands
    exact: bool  # False: something else was done in its place


def find_recoveries(run: Run) -> dict[Call, Recovery]:
    if not run.failures:
        return {}
    failing = {call.name for call in run.failures}
    retries: defaultdict[tuple[str, tuple[str, ...] | None], list[Call]] = defaultdict(list)
    for call in run.calls:
        if call.name in failing and not call.failed:
            retries[call.name, identity_of(call)].append(call)
            retries[call.name, None].append(call)
    found = {}
    for failed in run.failures:
        known = failed.has_args and all(key in failed.args for key in identity_keys(failed))
        same_thing = _after(retries[failed.name, identity_of(failed) if known else None], failed)
        if _was_already_so(failed):
            found[failed] = Recovery(failed.step, exact=True)
            continue
        exact = [next((call for call in same_thing if _retries(call, failed)), None)]
        if failed.outcome.timed_out and failed.contract.side_effecting:
            exact.append(read_back(run, failed))
        ways = [Recovery(call.step, exact=True) for call in exact if call]
        if other := next((call for call in _after(run.calls, failed) if _stands_in(call, failed)), None):
            ways.append(Recovery(other.step, exact=False))
        if ways:
            found[failed] = min(ways, key=lambda way: (run.call_at(way.step).turn, not way.exact, way.step))
    return found


def read_back(run: Run, write: Call) -> Call | None:
    """A later read about the same thing, from which the agent could learn whether the write took effect."""
    things = {
        word for key in identity_keys(write) or write.args for word in naming_words(write.args.get(key))
    }
    nouns = action_of(write.name).nouns
    for call in _after(run.calls, write):
        if not call.contract.side_effecting and call.succeeded and write.answered_before(call):
            asked = {word for value in call.args.values() for word in naming_words(value)}
            if things & asked or nouns & action_of(call.name).nouns:
                return call
    return None


def _after(calls: list[Call], failed: Call) -> list[Call]:
    start = bisect_right(calls, failed.step, key=lambda call: call.step)
    return calls[start : start + NEARBY]


def _retries(call: Call, failed: Call) -> bool:
    return failed.answered_before(call) or call.args == failed.args


def failure_text(call: Call) -> str:
    said = call.payload.text[:2000] if call.payload and call.payload.value is not None else ""
    return f"{call.result.error or ''} {said}" if call.result else ""


def _was_already_so(failed: Call) -> bool:
    """Whether the failure, such as "already a member", leaves things as the agent wanted them."""
    already = _ALREADY_SO.search(failure_text(failed))
    if not already:
        return False
    state = (already[1] or "exists").lower()
    if state in ("in", "a", "exists", "exist", "present"):
        return True
    # "Already booked" may mean by somebody else.
    return bool((action_of(state).kinds - {"book"}) & action_of(failed.name).kinds)


def _stands_in(call: Call, failed: Call) -> bool:
    if call.failed or not failed.answered_before(call):
        return False
    if not changes_things(failed):
        return not changes_things(call)  # there are many ways to find something out
    if call.turn != failed.turn or not changes_things(call):
        return False
    if call.name == failed.name:
        return not call.has_args or _WRONG_THING.search(failure_text(failed)) is not None
    wanted, given = (set(map(canonical, each.args.values())) for each in (failed, call))
    if len(wanted & given) >= 3 and call.args.keys() == failed.args.keys():
        return True
    # Two updates of one order are seldom two ways to the same end.
    alike = (action_of(call.name).kinds & action_of(failed.name).kinds) - {"update", "create"}
    return bool(alike) and 2 * len(wanted & given) >= len(wanted)
