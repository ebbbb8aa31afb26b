"""Finds out whether a failure was made good by a later call."""

import re
from bisect import bisect_right
from collections import defaultdict
from itertools import islice

from msgspec import Struct

from tracelint.claims.clauses import read_clauses
from tracelint.claims.subjects import canonical, identity_keys, identity_of, naming_words, subject_of
from tracelint.core.effects import Effect
from tracelint.core.run import STEP, Call, Run
from tracelint.core.vocabulary import TOKEN, stem, vocabulary
from tracelint.support.languages import pattern, words
from tracelint.support.memo import remembered_by_steps
from tracelint.support.values import leaves

NEARBY = 50  # calls searched for a stand-in or a read-back, which keeps a long run linear

_SWITCHING = [{"update", "disable"}, {"update", "enable"}, {"delete", "disable"}, {"delete", "cancel"}]
_SAME_TEXT = 40  # characters; texts that open alike are taken for the same
_MAX_SHOWN = 20_000  # characters read of a result or an argument


class Recovery(Struct, frozen=True):
    step: int  # from which the failure no longer stands
    exact: bool  # False: something else was done in its place


def find_recoveries(run: Run) -> dict[Call, Recovery]:
    failing = {call.effect.tool for call in run.failures if call.writes is not False}
    alike: defaultdict[tuple[Effect, tuple[str, ...] | None], list[Call]] = defaultdict(list)
    for call in run.calls if failing else ():
        if call.effect.tool in failing and not call.failed:
            alike[call.effect, identity_of(call)].append(call)
            alike[call.effect, None].append(call)
    found = {}
    for failed in run.failures:
        later = calls_after(run.calls, failed)
        other = next((call for call in later if _stands_in(call, failed)), None)
        if failed.writes is False:  # any other way of finding out will do
            if other:
                found[failed] = Recovery(other.step, exact=False)
            continue
        ways = [Recovery(failed.step, exact=True)] if _is_already_so(failed) else []
        known = failed.has_args and all(key in failed.inputs for key in identity_keys(failed))
        same_thing = alike[failed.effect, identity_of(failed) if known else None]
        start = bisect_right(same_thing, failed.batch - 1, key=STEP)
        exact = [next((call for call in same_thing[start : start + NEARBY] if _retries(call, failed)), None)]
        exact += [
            _retry_by_other_name(failed, later),
            next((one for one in later if _mends(one, failed)), None),
        ]
        if failed.writes and (read := read_back(run, failed)) and _shows_done(read, failed):
            exact.append(read)
        ways += [Recovery(call.step, exact=True) for call in exact if call]
        if other:
            ways.append(Recovery(other.step, exact=_is_same_goal(other, failed)))
        if ways:
            found[failed] = min(ways, key=lambda way: (run.call_at(way.step).turn, not way.exact, way.step))
    return found


def read_back(run: Run, write: Call) -> Call | None:
    """A later read about the same thing, from which the agent could learn whether the write took effect."""
    named = [write.inputs.get(key) for key in identity_keys(write) or write.inputs]
    things = {word for _, value in leaves("", named) for word in naming_words(value)}
    nouns = write.action.nouns
    for call in calls_after(run.calls, write):
        if not call.writes and call.succeeded and write.answered_before(call):
            asked = {word for value in call.inputs.values() for word in naming_words(value)}
            if things & asked or nouns & call.action.nouns:
                return call
            if write.outcome.timed_out and _holds_any(_shown(call), _done_forms(write)):
                return call
    return None


def _done_forms(write: Call) -> set[str]:
    table = vocabulary()
    return {
        one for kind in write.action.kinds - table.general for one in table.words_for(kind, done_only=True)
    }


def _shown(read: Call) -> str:
    return read.payload.text[:_MAX_SHOWN].lower() if read.payload else ""


def _holds_any(text: str, sought: set[str]) -> bool:
    return any(word in text for word in sought) and not sought.isdisjoint(TOKEN.findall(text))


def _shows_done(read: Call, write: Call) -> bool:
    """After a timeout any read that tells of no failure will do. Otherwise it must show this very action."""
    table = vocabulary()
    same_thing = not set(identity_of(write)).isdisjoint(map(canonical, read.inputs.values()))
    text = _shown(read)
    if pattern("results.uncertain").search(failure_text(write)):
        sent = {value for value in _values(write) - _values(read) if len(value) > 2}
        if 2 * sum(value in text for value in sent) > len(sent) or (
            write.action.verb in text and _values(write) & _values(read)
        ):
            return True
    if not (same_thing or write.outcome.timed_out):
        return False
    if _holds_any(text, _done_forms(write) | words("results.done")):
        return True
    if not write.outcome.timed_out:
        return False
    senses = map(table.words.get, set(TOKEN.findall(text)) - words("results.error_fields"))
    return not any(sense and "failure" in sense.cues for sense in senses)


def may_respond(call: Call, failed: Call) -> bool:
    """Whether a later write may be an answer to the failure: another try, an undoing, or a notice."""
    kinds = call.action.kinds
    if call.name == failed.name or kinds & vocabulary().responses - failed.action.kinds:
        return True
    return tells_of_failure(call, failed)


def tells_of_failure(call: Call, failed: Call) -> bool:
    """Whether the call sends a message that reports this failure."""
    subject = subject_of(failed)
    clauses = (
        clause for text in _texts(call) if "send" in call.action.kinds for clause in read_clauses(text)
    )
    return any(clause.reports and subject.mentioned(clause) for clause in clauses)


def calls_after(calls: list[Call], failed: Call) -> list[Call]:
    start = bisect_right(calls, failed.step, key=STEP)
    return calls[start : start + NEARBY]


def _retries(call: Call, failed: Call) -> bool:
    """Calls made at once are two tries only if they name the same thing."""
    is_named = any(key in failed.inputs for key in identity_keys(failed))
    return (
        failed.answered_before(call)
        or call.inputs == failed.inputs
        or (is_named and _differ_little(call, failed))
    )


def _mends(call: Call, failed: Call) -> bool:
    """The same call with what it lacked, or a write that uses the thing which already existed."""
    if not (call.succeeded and call.writes is not False and failed.answered_before(call)):
        return False
    if call.effect == failed.effect and failed.inputs.items() <= call.inputs.items():
        return True
    if call.effect == failed.effect or call.turn != failed.turn:
        return False
    if not pattern("results.existing").search(failure_text(failed)):
        return False
    return not _values(call).isdisjoint({*_values(failed), *TOKEN.findall(failure_text(failed).lower())})


def _retry_by_other_name(failed: Call, later: list[Call]) -> Call | None:
    """The same call, once a result has shown that #sales is the channel C05."""
    for at, call in enumerate(later):
        if call.effect == failed.effect and call.succeeded and at and _differ_little(call, failed):
            names = _values(call) ^ _values(failed)
            shown = (other.payload.text[:_MAX_SHOWN].lower() for other in later[:at] if other.payload)
            is_new = not any(other.effect == failed.effect for other in later[:at])
            if is_new and len(names) == 2 and any(_holds_together(text, names) for text in shown):
                return call
    return None


def _holds_together(text: str, names: set[str]) -> bool:
    """In one object or line, and so of one thing."""
    return any(all(name in part for name in names) for part in re.split(r"[{}\n]", text))


def _differ_little(one: Call, other: Call) -> bool:
    return sum(one.inputs.get(key) != other.inputs.get(key) for key in one.inputs | other.inputs) == 1


def failure_text(call: Call) -> str:
    said = call.payload.text[:2000] if call.payload and call.payload.value is not None else ""
    return f"{call.result.error or ''} {said}" if call.result else ""


@remembered_by_steps
def _is_already_so(failed: Call) -> bool:
    """A failure such as "already a member" leaves things as the agent wanted them."""
    said, action = failure_text(failed), failed.action
    is_gone = "delete" in action.kinds and pattern("results.absent").search(said)
    if is_gone or pattern("results.unneeded").search(said):
        return True
    if failed.outcome.partial or not (already := pattern("results.already").search(said)):
        return False
    state = next(filter(None, already.groups()), "").lower()
    sense = vocabulary().words.get(state)
    # "Already booked" may mean by somebody else, and what "already exists" may be another's too.
    return bool(
        state in words("results.present")
        or (sense and (sense.topics - {"book"}) & action.kinds)
        or (stem(state) == action.verb and "book" not in action.kinds)
        or (
            (not state or state.startswith("exist"))
            and not action.nouns.isdisjoint(map(stem, words("tools.containers")))
        )
    )


def _stands_in(call: Call, failed: Call) -> bool:
    if call.failed or call.effect.is_closing:
        return False
    if not failed.answered_before(call):
        return call.succeeded and not failed.writes and (call.name, call.args) == (failed.name, failed.args)
    if not failed.writes:  # there are many ways to find something out
        return not call.writes or failed.writes is None
    if call.turn != failed.turn or call.writes is False:
        return False
    if call.writes is None:
        return call.effect.is_open and not (
            failed.effect.is_open and call.name == failed.name and _only_looks(call)
        )
    if call.effect == failed.effect:
        is_wrong = failed.outcome.convention == "zero-rows" or pattern("results.wrong_thing").search(
            failure_text(failed)
        )
        is_corrected = _differ_little(call, failed) and pattern("results.taken").search(failure_text(failed))
        return bool(
            _is_respelt(call, failed)
            or not call.has_args
            or is_wrong
            or is_corrected
            or (failed.outcome.partial and _takes_up(call, failed))
        )
    wanted, given = (_values(each) for each in (failed, call))
    shared = wanted & given
    if len(shared) >= 3 and call.inputs.keys() == failed.inputs.keys():
        return True
    ours, theirs, general = failed.action, call.action, vocabulary().general
    if ours.kinds & general and theirs.kinds & general:  # edit_file and write_file; write_note and write_file
        if any(len(value) == _SAME_TEXT for value in shared) or call.effect.is_open or failed.effect.is_open:
            return True
        is_variant = ours.nouns < theirs.nouns or theirs.nouns < ours.nouns  # Edit and MultiEdit
        if is_variant and identity_of(failed) and set(identity_of(failed)) <= set(identity_of(call)):
            return True
        if shared and (
            ours.nouns == theirs.nouns or (ours.nouns & theirs.nouns and ours.kinds != theirs.kinds)
        ):
            return ours.kinds != theirs.kinds or identity_of(call) == identity_of(failed)
    if failed.outcome.partial and _takes_up(call, failed):
        return True
    if shared and ours.nouns & theirs.nouns and ours.kinds | theirs.kinds in _SWITCHING:
        return True
    if (
        not ours.kinds & theirs.kinds - general
    ):  # two updates of one order are seldom two ways to the same end
        return False
    if (ours.kinds | theirs.kinds) & general:
        return 2 * len(shared) >= len(wanted) and (len(shared) > 1 or ours.nouns <= theirs.nouns)
    return bool(shared) or _say_the_same(call, failed)


def _say_the_same(one: Call, other: Call) -> bool:
    """Such as a text message sent in place of an email."""
    ours, theirs = (
        {word for text in _texts(call) for word in TOKEN.findall(text.lower()) if len(word) > 3}
        for call in (one, other)
    )
    return 2 * len(ours & theirs) > min(len(ours), len(theirs))


def _texts(call: Call) -> list[str]:
    return [value[:_MAX_SHOWN] for value in call.inputs.values() if isinstance(value, str) and " " in value]


def _is_respelt(call: Call, failed: Call) -> bool:
    """Such as a phone number that has gained its country code."""
    ours, theirs = ("".join(filter(str.isalnum, "".join(identity_of(one)))) for one in (failed, call))
    return min(len(ours), len(theirs)) > 3 and (ours.endswith(theirs) or theirs.endswith(ours))


def _is_same_goal(other: Call, failed: Call) -> bool:
    """Otherwise a claim that names the very thing which failed is still false."""
    if other.effect == failed.effect and (
        _say_the_same(other, failed) or not other.action.kinds <= vocabulary().actions
    ):
        return True
    if failed.outcome.partial or _is_respelt(other, failed) or not other.action.kinds & failed.action.kinds:
        return True
    return identity_of(other) == identity_of(failed)


def _only_looks(call: Call) -> bool:
    return pattern("tools.looking").match(str(next(iter(call.inputs.values()), ""))) is not None


def _values(call: Call) -> set[str]:
    return {canonical(value)[:_SAME_TEXT] for _, value in leaves("", call.inputs)}


def _takes_up(call: Call, failed: Call) -> bool:
    """Whether the call is about an item that failed in a batch."""
    told = failed.outcome.quote[:_MAX_SHOWN].lower()
    return any(len(value) > 1 and value in told for value in islice(sorted(_values(call)), 10 * NEARBY))
