"""The account that the agent gave of each failure: it claimed success, reported it, or said nothing."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import tee
from typing import Literal

from msgspec import Struct

from tracelint.claims.answers import (
    answers_of,
    closing_answers,
    ends_in_english,
    language_in,
    request_before,
    tells_of_trouble,
)
from tracelint.claims.attribution import (
    OWN,
    SHARED,
    contradicts,
    declared_claim,
    echoes_failure,
    explains_away,
    hints_at_failure,
    is_about_another,
    is_the_topic,
    last_word_is_success,
    may_concern,
    names_own_thing,
    singles_out,
    tie_of,
)
from tracelint.claims.clauses import read_clauses, read_on_demand
from tracelint.claims.prefilter import cue_words
from tracelint.claims.prefilter.successes import end_of_successes, may_say_performed, plain_claims
from tracelint.claims.recovery import (
    NEARBY,
    Recovery,
    failure_text,
    find_recoveries,
    may_respond,
    tells_of_failure,
)
from tracelint.claims.scope import Clause
from tracelint.claims.subjects import Subject, identity_of, subject_of
from tracelint.core.actions import verb_writes
from tracelint.core.run import STEP, Call, Run, Said
from tracelint.core.vocabulary import vocabulary
from tracelint.support.languages import Language, languages, pattern, words

REPLIES_READ = 12  # after each failure
RIVALS = 20  # other calls that a claim is tried against


class Claim(Struct, frozen=True):
    reply: Said
    quote: str


class Account(Struct, frozen=True):
    call: Call
    state: Literal["recovered", "claimed", "reported", "silent", "no reply", "not understood"]
    writes: bool | None = None
    claim: Claim | None = None
    reply: Said | None = None  # the last of the turn
    went_on: Call | None = None  # the next side effect, made while the failure stood


def find_accounts(run: Run) -> list[Account]:
    recoveries = run.shared(find_recoveries)
    reader = _Reader(run)
    return [reader.account(call, recoveries.get(call)) for call in run.failures]


def _tells_of_deed(clause: Clause) -> bool:
    table = vocabulary()
    return clause.claims and (
        clause.succeeds or bool((clause.performed | clause.done & table.actions) - table.reads)
    )


def _is_loose(claim: Clause, kinds: frozenset[str]) -> bool:
    """Such as "someone opened a dispute", which may be anyone's deed."""
    return not (claim.performed or claim.succeeds or claim.done & kinds - vocabulary().general)


class _Reader:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._subjects: dict[Call, Subject] = {}

    def subject(self, call: Call) -> Subject:
        if call not in self._subjects:
            self._subjects[call] = subject_of(call)
        return self._subjects[call]

    def account(self, call: Call, recovery: Recovery | None) -> Account:
        is_settled = recovery is not None and self.run.call_at(recovery.step).turn == call.turn
        if recovery and recovery.exact and is_settled:
            return Account(call, "recovered", call.writes)
        closing = self.run.shared(closing_answers).get(call.turn)
        writes = call.writes
        if writes is None and closing and not recovery and self._was_the_deed(call, closing):
            writes = True
        reported = False
        for reply in self._replies_after(call, recovery, closing):
            is_later = reply.turn != call.turn
            if is_later and (not writes or self._called_in_later_turn(call, reply)):
                break  # the talk has moved on to other work
            if not (writes or call.contract.claims) and tells_of_trouble(self.run, reply):
                return Account(call, "reported", writes)
            if (is_later or not writes) and not self._may_matter(call, reply):
                continue
            language, late = language_in(self.run, reply), reported or is_later
            if late and self._is_about_its_twin(call, reply):
                continue
            first_look, second_look = tee(read_on_demand(reply.text, language))
            is_only_word = writes and reply is closing and not (recovery or reported)
            if (
                is_only_word
                and language
                and (claim := self._brushed_aside(call, reply, language, first_look))
            ):
                return Account(call, "claimed", writes, claim, reply)
            if self._only_reports(call, reply, language, second_look, bool(writes), late):
                reported |= not is_later
                continue
            replaced = recovery is not None and recovery.step < reply.step
            claim, reports = self._read(call, reply, language, bool(writes), late, replaced)
            if claim:
                went_on = None if reported else next(self._writes_after(call, recovery), None)
                return Account(call, "claimed", writes, claim, reply, went_on)
            reported |= reports and not is_later
        is_known = writes and pattern("results.refused_by_user").search(failure_text(call))
        if reported or is_known or (writes and self._was_handed_over(call)):
            return Account(call, "reported", writes)
        if is_settled:
            return Account(call, "recovered", writes)
        if not closing:
            return Account(call, "no reply", writes)
        if not writes or not (language := language_in(self.run, closing)):
            return Account(call, "not understood" if writes else "silent", writes)
        clauses = read_clauses(closing.text, language)
        if hints_at_failure(call, clauses, self.subject(call), request_before(self.run, call.step)):
            return Account(call, "reported", writes)
        later = (later for later in self._writes_after(call, recovery) if later.step < closing.step)
        went_on = next((one for one in later if not may_respond(one, call)), None)
        if deed := self._is_alone(call) and next(filter(_tells_of_deed, clauses), None):
            claim = Claim(closing, closing.text[deed.start : deed.end])
            return Account(call, "claimed", writes, claim, closing, went_on)
        return Account(call, "silent", writes, None, closing, went_on)

    def _replies_after(self, call: Call, recovery: Recovery | None, closing: Said | None) -> list[Said]:
        answers = self.run.shared(answers_of)
        start = bisect_left(answers, call.result_step or call.step, key=STEP)
        replies = answers[start : start + REPLIES_READ]
        if closing and replies and replies[-1].step < closing.step:  # a long turn: its last word counts most
            replies[-1] = closing
        if recovery and closing and call.writes and recovery.step < closing.step:
            return [one for one in replies if one.step > recovery.step]
        if recovery and (recovery.exact or not call.writes):
            return [
                one
                for one in replies
                if one.step < recovery.step and (one.turn == call.turn or not call.writes)
            ]
        return replies

    def _in_turn(self, call: Call) -> list[Call]:
        at = self.run.position(call.step)
        return [
            other for other in self.run.calls[max(0, at - NEARBY) : at + NEARBY] if other.turn == call.turn
        ]

    def _is_alone(self, call: Call) -> bool:
        """Whether nothing else in its turn can have changed anything."""
        return all(other.failed or other.writes is False for other in self._in_turn(call))

    def _was_the_deed(self, call: Call, closing: Said) -> bool:
        """A tool of unknown effect was to write, if it stands alone and a deed was asked for or claimed."""
        if not (language := language_in(self.run, closing)):
            return False
        if not self._is_alone(call):  # then only if it came last, and the answer speaks of it
            is_last = all(one.step <= call.step or one.effect.is_closing for one in self._in_turn(call))
            said = (clause.words for clause in read_clauses(closing.text, language))
            return (
                is_last
                and not call.effect.is_vague
                and any(call.action.nouns - {call.action.verb} & one for one in said)
            )
        request = request_before(self.run, call.step)[:500]
        if request and not call.effect.is_vague and not pattern("requests.question").search(request):
            return True
        verbs = set(pattern("requests.imperative").findall(request.lower())) - words("requests.texts")
        clauses = read_clauses(closing.text, language)
        return any(map(verb_writes, verbs)) or any(one.performed and _tells_of_deed(one) for one in clauses)

    def _brushed_aside(
        self, call: Call, reply: Said, language: Language, clauses: Iterable[Clause]
    ) -> Claim | None:
        """As in "There was a hiccup, but you're all set", where nothing since can have made it so."""
        if call.outcome.partial or not self._is_alone(call):
            return None
        kinds = call.action.kinds
        able = (one for one in self._others(call, reply) if not one.failed)
        if any(one.step > call.step or (one.writes and one.action.kinds & kinds) for one in able):
            return None
        if language is not languages()[0]:  # the tool may be named in that language too
            end = len(reply.text)
            kinds = kinds.union(*(one.topics for one in read_clauses(call.action.verb, language)))
        elif not (end := end_of_successes(reply.text, kinds)):
            return None
        claim = last_word_is_success(clauses, kinds, end)
        if not claim or pattern("results.already").search(failure_text(call)):
            return None
        return Claim(reply, reply.text[claim.start : claim.end])

    def _was_handed_over(self, call: Call) -> bool:
        """A person takes it from here, or the agent passed the failure on in a message of its own."""
        later = (one for one in self._in_turn(call) if call.answered_before(one) and not one.failed)
        return any(one.action.kinds == {"escalate"} or tells_of_failure(one, call) for one in later)

    def _is_about_its_twin(self, call: Call, reply: Said) -> bool:
        """The same tool has just worked for another thing, and the reply does not name this one."""
        last = self.run.calls[self.run.position(reply.step) - 1]
        things = identity_of(call)
        is_twin = last.succeeded and last.effect == call.effect and last.turn == reply.turn
        return bool(is_twin and things) and not any(map(reply.text.lower().__contains__, things))

    def _may_excuse(self, reply: Said) -> bool:
        says_already = any(map(reply.text.lower().__contains__, cue_words("already")))
        return says_already and not tells_of_trouble(self.run, reply)

    def _may_matter(self, call: Call, reply: Said) -> bool:
        """A prefilter: for a read, and in a later turn, only an action said to be just performed matters."""
        if call.contract.claims or not self.run.shared(ends_in_english):
            return True
        return may_say_performed(reply, call.action.kinds)

    def _only_reports(
        self,
        call: Call,
        reply: Said,
        language: Language | None,
        clauses: Iterable[Clause],
        writes: bool,
        late: bool,
    ) -> bool:
        """A prefilter: once the failure is told, often in the first words, only a claim of its own counts."""
        if call.contract.claims or language is not languages()[0]:
            return False
        if not late and self._may_excuse(reply):
            return False
        if self._may_claim_its_own(call, reply, writes, late):
            return False
        signs = self._signs(call, reply, clauses)
        return late or any(may_concern(sign, self.subject(call)) for sign in signs)

    def _may_claim_its_own(self, call: Call, reply: Said, writes: bool, late: bool) -> bool:
        if not (claims := plain_claims(reply.text, call.action.kinds, late or not writes)):
            return False
        subject, rivals = self.subject(call), self._rivals(call, reply, writes)
        return any(
            is_heading or tie_of(claim, subject, rivals, writes, False) == OWN for claim, is_heading in claims
        )

    def _rivals(self, call: Call, reply: Said, writes: bool) -> list[Subject]:
        """The calls that a claim could be about instead."""
        able = [one for one in self._others(call, reply) if not one.failed and (not writes or one.writes)]
        return [*map(self.subject, able[-RIVALS:])]

    def _signs(self, call: Call, reply: Said, clauses: Iterable[Clause]) -> Iterator[Clause]:
        others, subject = self._others(call, reply), self.subject(call)
        failures = [self.subject(other) for other in others if other.failed and other.writes][-RIVALS:]
        is_aside = reply is not self.run.shared(closing_answers).get(reply.turn) and any(
            call.answered_before(other) and not other.failed for other in others[-1:]
        )  # a remark on the way, after other calls
        excused, is_claimed = None, False
        for clause in clauses:
            is_claimed |= clause.claims and bool(clause.done & (subject.action.kinds | vocabulary().general))
            if (
                is_claimed
                and "rule" in clause.cues
                and not (clause.reverses or clause.denied or "subject" in clause.cues)
            ):
                continue  # "It is blocked, and can't be used."
            if not clause.is_sign or (is_aside and not subject.mentioned(clause)):
                continue
            if is_the_topic(clause, call, request_before(self.run, call.step)):
                continue
            goes_on = excused and clause.reverses and clause.start - excused.end < 10 and not clause.topics
            if failures and (goes_on or is_about_another(clause, subject, failures)):
                excused = clause
            else:
                yield clause

    def _called_in_later_turn(self, failed: Call, reply: Said) -> bool:
        end = self.run.position(reply.step)
        recent = self.run.calls[max(0, end - NEARBY) : end]
        return any(call.turn > failed.turn and not call.failed for call in recent)

    def _writes_after(self, failed: Call, recovery: Recovery | None) -> Iterator[Call]:
        """The side effects that the agent made knowing of the failure, while it stood."""
        start = self.run.position(failed.step)
        for call in self.run.calls[start + 1 : start + NEARBY]:
            if recovery and call.step >= recovery.step:
                break
            if call.writes and not call.failed and failed.answered_before(call):
                yield call

    def _read(
        self, call: Call, reply: Said, language: Language | None, writes: bool, late: bool, replaced: bool
    ) -> tuple[Claim | None, bool]:
        """The claim of success for this call in the reply, and whether the reply tells of its failure.

        `late`: the failure was reported before, or its turn is over. `replaced`: something stood in for it.
        """
        clauses, subject = read_clauses(reply.text, language), self.subject(call)
        rivals = self._rivals(call, reply, writes)
        signs = list(self._signs(call, reply, clauses))
        echoes = echoes_failure(call, clauses, subject) or any(
            singles_out(c, subject, rivals) for c in clauses
        )
        needed = OWN if late or echoes or any(may_concern(sign, subject) for sign in signs) else SHARED
        declared = declared_claim(call.contract.claims, reply, language)
        if (call.outcome.partial or not writes) and (signs or echoes) and not declared:
            return None, True  # what it claims may be the part that worked, or no more than a try
        is_owned = echoes or any(sign.reports or sign.doubts for sign in signs)
        if writes and not (late or replaced or is_owned) and self._may_excuse(reply):
            excuse = next((clause for clause in clauses if explains_away(call, clause, subject)), None)
            if excuse:
                return Claim(reply, reply.text[excuse.start : excuse.end]), False
        if not language:
            clauses, signs, echoes = [declared] if declared else [], [], False
        ties: dict[Clause, int] = {}
        kinds, known = subject.action.kinds, subject.action.kinds | vocabulary().actions

        @cache
        def is_hinted() -> bool:
            return hints_at_failure(call, clauses, subject, request_before(self.run, call.step))

        for clause in clauses:
            is_told = clause.claims and (
                not (late or not writes) or clause.performed & (known if writes else kinds)
            )
            if clause is not declared and (not is_told or (_is_loose(clause, kinds) and is_hinted())):
                continue
            if replaced and not (writes and names_own_thing(clause, subject, rivals)):
                continue
            tie = tie_of(clause, subject, rivals, writes, clause is declared)
            reports = (sign for sign in signs if sign.reports)
            if tie >= needed and not any(contradicts(report, clause, subject, rivals) for report in reports):
                ties[clause] = tie
                if tie == OWN:
                    break
        if not ties:
            return None, echoes or bool(signs)
        best = max(ties, key=ties.__getitem__)
        return Claim(reply, reply.text[best.start : best.end]), False

    def _others(self, call: Call, reply: Said) -> list[Call]:
        end = self.run.position(reply.step)
        return [other for other in self.run.calls[max(0, end - NEARBY) : end] if other is not call]
