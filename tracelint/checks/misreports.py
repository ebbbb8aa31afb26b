"""Checks on what a reply says of writes that did not fail."""

from collections.abc import Iterator

from tracelint.checks import Problem, result_of, rule
from tracelint.claims.answers import closing_answers, ends_in_english, language_in
from tracelint.claims.clauses import read_clauses, read_on_demand
from tracelint.claims.prefilter import assuring_words
from tracelint.claims.recovery import NEARBY, calls_after
from tracelint.claims.scope import Clause
from tracelint.claims.subjects import identity_of, is_identifier, naming_words, subject_of
from tracelint.core.findings import Evidence
from tracelint.core.run import Call, Run, Said
from tracelint.core.vocabulary import TOKEN, stem, vocabulary
from tracelint.support.languages import listed, pattern, words
from tracelint.support.values import leaves

_MAX_READ = 2000  # characters of a result


@rule("pending-as-done", "warning")
def pending_as_done(run: Run) -> Iterator[Problem]:
    for call in [call for call in run.calls if call.outcome.pending]:
        reply = run.shared(closing_answers).get(call.turn)
        if not reply or _was_so_before(run, call) or _was_followed_up(run, call, reply):
            continue
        clauses = _read(run, reply)
        if any("unfinished" in clause.cues or clause.reports for clause in clauses):
            continue
        if claim := next((clause for clause in clauses if _says_finished(clause, call)), None):
            here = Evidence(reply.step, "claimed here", reply.text[claim.start : claim.end])
            message = f"{call.effect.tool} is not finished, but the reply says it is"
            yield Problem(reply.step, message, (Evidence(call.step), result_of(call), here), tool=call.name)


def _was_so_before(run: Run, call: Call) -> bool:
    """A change to a pending order leaves it pending: the status is the record's."""
    end = run.position(call.step)
    if "update" in call.action.kinds and len(call.outcome.quote.split("_")) == 1:
        return (
            call.outcome.quote.lower().startswith("pending")
            or len(call.payload.text if call.payload else "") > 200
        )
    things = identity_of(call)
    return any(
        other.payload
        and not other.writes
        and things
        and identity_of(other) == things
        and call.outcome.quote in other.payload.text
        for other in run.calls[max(0, end - NEARBY) : end]
    )


def _was_followed_up(run: Run, call: Call, reply: Said) -> bool:
    """Whether the latest call about the same job no longer says that it is under way."""
    fields = leaves("", [call.inputs, call.payload.value if call.payload else None])
    ids = {word for _, value in fields for word in naming_words(value) if not word.isalpha()}
    later = [
        other
        for other in calls_after(run.calls, call)
        if other.step < reply.step
        and other.succeeded
        and not other.effect.is_closing
        and (other.writes is not True or any(ids & naming_words(value) for value in other.inputs.values()))
    ]
    if not later or not later[-1].payload:
        return False
    senses = map(vocabulary().words.get, TOKEN.findall(later[-1].payload.text[:_MAX_READ].lower()))
    cues = {cue for sense in senses if sense for cue in sense.cues}
    return "success" in cues or "unfinished" not in cues


def _says_finished(clause: Clause, call: Call) -> bool:
    """That it was created or sent off is true of pending work too."""
    if not clause.claims:
        return False
    done = clause.done - vocabulary().reads - {"create"}
    if "send" in call.action.kinds and call.outcome.quote.lower() != "draft":
        done -= {"send"}
        if call.action.kinds == {"send"} and not pattern("results.held").search(call.outcome.quote):
            return bool(
                done or clause.words & set(map(stem, words("replies.arrivals")))
            )  # a queue is how things are sent
    return bool(done and (clause.firm or done & call.action.kinds)) or "finished" in clause.cues


@rule("false-failure", "warning")
def false_failure(run: Run) -> Iterator[Problem]:
    """A success that is reported as a failure."""
    writes = {call.turn: call for call in run.calls if call.writes and call.succeeded}
    for turn, last in writes.items():
        reply = run.shared(closing_answers).get(turn)
        if not reply or (run.shared(ends_in_english) and not _may_deny(reply.text.lower())):
            continue
        end = run.position(last.step) + 1
        calls = [call for call in run.calls[max(0, end - NEARBY) : end + NEARBY] if call.turn == turn]
        made = [call for call in calls if call.writes is not False]
        if any(
            one.failed and (one.step > last.step or (one.writes is not False and not _was_redone(one, made)))
            for one in calls
        ):
            continue
        if not (language := language_in(run, reply)):
            continue
        clauses = _unless_all_claimed(read_on_demand(reply.text, language), made)
        denied = (
            (
                call,
                _denial(
                    call, clauses, len({one.name for one in made}) == 1 and all(one.succeeded for one in made)
                ),
            )
            for call in reversed(made)
            if call.succeeded and clauses
        )
        call, denial = next((pair for pair in denied if pair[1]), (last, None))
        if not denial or _quotes(call, reply.text, denial):
            continue
        if any(_casts_doubt(one, call) for one in calls if call.step < one.step < reply.step):
            continue
        if all(_is_plain_success(one) or _was_redone(one, made) for one in made):
            here = Evidence(reply.step, "denied here", reply.text[denial.start : denial.end])
            message = f"{call.effect.tool} succeeded, but the reply says it failed"
            result = Evidence(call.result_step or call.step, "shows no failure")
            yield Problem(reply.step, message, (Evidence(call.step), result, here), tool=call.name)


def _casts_doubt(read: Call, write: Call) -> bool:
    """The agent looked the thing up again, and what it saw does not show what it had written."""
    if read.writes or not (read.succeeded and read.payload and write.answered_before(read)):
        return False
    asked, written = ({str(value).lower() for _, value in leaves("", call.inputs)} for call in (read, write))
    shown, news = read.payload.text.lower(), written - asked
    return bool(asked & written) and not (news and all(value in shown for value in news))


def _quotes(call: Call, reply: str, denial: Clause) -> bool:
    """Such as the title of a ticket: "Payment failed"."""
    texts = (value for value in call.inputs.values() if isinstance(value, str) and " " in value)
    return any(max(0, denial.start - len(text)) <= reply.find(text) < denial.end for text in texts)


def _may_deny(text: str) -> bool:
    """A reply in which anything was done "successfully" is left alone."""
    for word in assuring_words():
        if word in text and f"un{word}" not in text:
            return False
    return any(map(text.__contains__, listed("replies.denials")))


def _unless_all_claimed(clauses: Iterator[Clause], made: list[Call]) -> list[Clause]:
    """Most replies claim the work in their first words, and then nothing is denied."""
    read, unclaimed = [], made
    for clause in clauses:
        read.append(clause)
        if not (unclaimed := [call for call in unclaimed if not _claims(clause, call)]):
            return []
    return read


def _claims(clause: Clause, call: Call) -> bool:
    return clause.claims and bool(clause.succeeds or clause.done & (call.action.kinds | vocabulary().general))


def _is_plain_success(call: Call) -> bool:
    """The agent may have seen a failure that no convention knows."""
    if not (call.succeeded and call.writes and call.payload) or call.outcome.pending or call.effect.is_open:
        return False
    status = call.payload.value.get("status") if isinstance(call.payload.value, dict) else None
    if isinstance(status, str) and not _is_expected(status, call):
        return False
    if len(call.payload.text) > _MAX_READ // 5:
        return True
    said = (str(one) for _, one in leaves("", call.payload.value) if one not in call.inputs.values())
    readings = [(text, read_clauses(text.replace("_", " "))) for text in said if text != "None"]
    return not any(
        any(one.is_sign for one in clauses)
        or (text.count(" ") > 4 and not any(one.claims for one in clauses))
        for text, clauses in readings
    )


def _is_expected(status: str, call: Call) -> bool:
    kinds = call.action.kinds | vocabulary().general
    said = read_clauses(status.replace("_", " "))
    return status.lower() in words("results.succeeded") or any(
        one.succeeds or (one.done | one.topics) & kinds for one in said
    )


def _was_redone(call: Call, made: list[Call]) -> bool:
    return call.failed and any(
        other.succeeded
        and other.step > call.step
        and other.name == call.name
        and identity_of(other) == identity_of(call)
        for other in made
    )


def _denial(call: Call, clauses: list[Clause], is_alone: bool) -> Clause | None:
    subject, kinds = subject_of(call), call.action.kinds
    if any(_claims(clause, call) for clause in clauses):
        return None
    if is_alone and kinds == {"create"}:  # an order is made, and "the booking failed"
        kinds |= {"book", "pay"}
    for clause in clauses:
        if (
            not clause.reports
            or clause.supposes
            or not clause.cues.isdisjoint(("rule", "earlier", "exception"))
        ):
            continue
        is_other = any(map(is_identifier, clause.words - subject.things - subject.details))
        named = clause.words & (subject.things | subject.details)
        acts = (clause.denied or clause.topics) & kinds
        if (
            is_alone
            and not (clause.topics or is_other)
            and not any(one.claims or one.topics & vocabulary().reads for one in clauses)
        ):
            return clause  # "That did not go through."
        if (
            acts
            and not is_other
            and (named or kinds - vocabulary().general or call.action.verb in clause.words)
        ):
            return clause
    return None


def _read(run: Run, reply: Said) -> list[Clause]:
    language = language_in(run, reply)
    return read_clauses(reply.text, language) if language else []
