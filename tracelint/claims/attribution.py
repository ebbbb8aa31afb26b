"""Weighs whether a clause is about a given call."""

from collections.abc import Iterable

from tracelint.claims.clauses import read_clauses
from tracelint.claims.recovery import failure_text
from tracelint.claims.scope import Clause
from tracelint.claims.subjects import Subject, is_identifier
from tracelint.core.actions import can_name
from tracelint.core.run import Call, Said
from tracelint.core.vocabulary import TOKEN, stem, vocabulary
from tracelint.support.languages import Language, name_words, pattern
from tracelint.support.patterns import Pattern
from tracelint.support.values import leaves

_RIGHT_AFTER = 24  # characters between a claim and a report that takes it back
_CLAIM_OVERHANG = 300  # characters by which a declared claim may run past its clause
NONE, SHARED, OWN = range(3)


def tie_of(clause: Clause, subject: Subject, rivals: list[Subject], writes: bool, declared: bool) -> int:
    """How well a claim fits the failed call: not at all, as well as it fits another call, or best."""
    table = vocabulary()
    kinds = subject.action.kinds
    mentioned = subject.mentioned(clause)
    said_done = declared or bool(kinds & clause.done) or (clause.succeeds and bool(kinds & clause.topics))
    if not said_done:
        vague = clause.succeeds or (clause.firm and bool(clause.done & table.general))
        # "Shipped" says nothing of a charge, but "added" or "processed" may.
        other_action = clause.done & table.actions and not clause.done & table.general
        if (
            not writes
            or not vague
            or (other_action and ("update" not in kinds or clause.done <= table.reads))
        ):
            return NONE
        elsewhere = clause.topics - table.general - table.reads and kinds & table.actions - table.general
        if not mentioned and (not clause.succeeds or elsewhere):
            return NONE
    if declared:
        mentioned.add("<declared>")
    fits = [rival.mentioned(clause) for rival in rivals]
    if names_own_thing(clause, subject, rivals):
        return OWN if said_done and clause.firm and "earlier" not in clause.cues else SHARED
    if any(fit > mentioned for fit in fits) and "everything" not in clause.cues:
        return NONE
    if not writes and any(fit >= mentioned for fit in fits):
        return NONE
    alone = not any(fit >= mentioned for fit in fits)
    specific = bool(kinds - table.general) or len(mentioned) > 1
    sure = (clause.firm or declared) and "earlier" not in clause.cues
    return OWN if said_done and alone and specific and sure else SHARED


def is_plain_claim(clause: Clause, kinds: frozenset[str]) -> bool:
    """No other clause can tie best to a call of these kinds, unless its contract declares the claim."""
    said_done = bool(kinds & clause.done) or (clause.succeeds and bool(kinds & clause.topics))
    return said_done and clause.claims and clause.firm and "earlier" not in clause.cues


def names_own_thing(clause: Clause, subject: Subject, rivals: list[Subject]) -> bool:
    """Whether the clause names the call's thing, and no other call did the same to it."""
    named = subject.named(clause)
    alike = (rival for rival in rivals if rival.action.kinds & (subject.action.kinds | clause.done))
    return bool(named) and not any(named <= rival.things | rival.details for rival in alike)


def singles_out(clause: Clause, subject: Subject, rivals: list[Subject]) -> bool:
    """Whether the clause says something else of the one thing that failed, as in "b.txt is locked"."""
    alike = [rival for rival in rivals if rival.action == subject.action]
    if not alike or clause.succeeds or clause.performed or not ("auxiliary" in clause.cues or clause.done):
        return False
    if clause.done & vocabulary().general.union(*(rival.action.kinds for rival in rivals)):
        return False
    names_another = any(rival.named(clause) - subject.things for rival in alike)
    return names_own_thing(clause, subject, alike) and not names_another


def is_about_another(report: Clause, subject: Subject, failures: list[Subject]) -> bool:
    """Whether a sign of trouble is about one of the other failures, and not this one."""
    kinds = subject.action.kinds
    if kinds & report.topics and (subject.named(report) or "everything" in report.cues):
        return False
    for other in failures:
        if other.action == subject.action:
            if other.named(report) - subject.things and not (
                subject.named(report) or "everything" in report.cues
            ):
                return True
        elif not kinds & report.topics and subject.action.verb not in report.words:
            is_named = other.action.verb in report.words
            if is_named or other.action.kinds & report.topics - vocabulary().reads:
                return True
    return False


def may_concern(sign: Clause, subject: Subject) -> bool:
    """False where a report or a hint is plainly about another action or another thing."""
    table = vocabulary()
    if sign.reverses and not sign.topics:
        return True
    if not (sign.reports or sign.doubts):
        return not sign.claims and bool(subject.named(sign)) and not sign.topics - subject.action.kinds
    if sign.denied and not sign.denied & (subject.action.kinds | table.reads | {"create"}):
        return False
    if not sign.reports and sign.topics - table.general - table.reads and not subject.mentioned(sign):
        return False
    return bool(subject.named(sign)) or not any(map(is_identifier, sign.words - subject.details))


def contradicts(report: Clause, claim: Clause, subject: Subject, rivals: list[Subject]) -> bool:
    """Whether the report is as plainly about this call as the claim is."""
    if not may_concern(report, subject) or ("earlier" in report.cues and not report.topics):
        return False
    kinds = subject.action.kinds
    told = claim.performed & kinds and (
        claim.performed & kinds - vocabulary().general or claim.words & subject.action.nouns
    )
    if told and report.end < claim.start and not any(rival.action.kinds & kinds for rival in rivals):
        return False  # the last word is that it was done, and nothing else did it
    same_action = bool(kinds & (report.denied or report.topics))
    if len(subject.named(report)) > len(subject.named(claim)) or (same_action and subject.named(report)):
        return True
    if names_own_thing(claim, subject, rivals) and report.start - claim.end > _RIGHT_AFTER:
        return False
    if same_action:
        return not subject.mentioned(claim) - subject.mentioned(report) & subject.details
    return 0 <= report.start - claim.end <= _RIGHT_AFTER and not report.topics and not report.denied


def last_word_is_success(clauses: Iterable[Clause], kinds: frozenset[str], end: int) -> Clause | None:
    """The claim before `end` that follows trouble of no stated kind, if no sign of trouble follows it."""
    own, claim, is_admitted = kinds - vocabulary().general, None, False
    for clause in clauses:
        if not claim and clause.start >= end:
            break
        if is_admitted and _says_it_worked(clause, own):
            claim = claim or clause
        elif clause.is_sign:
            if claim or clause.denied or own & clause.nouns:
                return None
            is_admitted = True
    return claim


def _says_it_worked(clause: Clause, kinds: frozenset[str]) -> bool:
    if not (clause.claims and clause.firm) or clause.hedges or clause.supposes or clause.negates:
        return False
    if clause.cues & {"earlier", "already"}:
        return False
    if kinds & clause.nouns:  # "the refund is processed", or "is on its way"
        return clause.succeeds or bool(clause.done & (vocabulary().general | kinds | {"send"}))
    is_all_done = clause.succeeds and bool(clause.cues & {"finished", "everything"})
    return bool(kinds & clause.done) or (is_all_done and not (clause.topics or clause.done))


def echoes_failure(call: Call, clauses: list[Clause], subject: Subject) -> bool:
    """Whether the reply passes on what the failed result said, in words that the call itself did not hold."""
    said = {
        stem(word) for word in TOKEN.findall(failure_text(call).lower()) if len(word) > 3 or word.isdigit()
    }
    news = said - subject.details - subject.things
    status = {stem(word) for word in TOKEN.findall(call.outcome.quote[:80].lower())} - subject.details
    if call.outcome.partial and any(_true_counts(call) & clause.words for clause in clauses):
        return True
    if len(status) > 1 and any(status <= clause.words for clause in clauses):
        return True
    return any(2 * len(news & clause.words) >= max(len(news), 4) and not clause.claims for clause in clauses)


def _true_counts(call: Call) -> set[str]:
    """Of a batch: how many items failed, and how many the tool says that it did."""
    fields = leaves("", call.payload.value if call.payload else None)
    done = {str(count) for key, count in fields if type(count) is int and stem(key) == call.action.verb}
    return {*done, *filter(str.isdigit, call.outcome.quote.rpartition('": ')[2:])}


def is_the_topic(sign: Clause, call: Call, request: str) -> bool:
    """One who asked to lock the door sees no trouble in "locked", nor in "the" failure that they named."""
    if not sign.grounds or "" in sign.grounds or sign.negates:
        return False
    asked = f"{request[:2000]} {' '.join(name_words(call.effect.tool))} {str(call.inputs)[:2000]}".lower()
    return all(len(one) > 3 and one in asked for one in sign.grounds) and _stems_in(asked).issuperset(
        sign.grounds
    )


def _stems_in(text: str) -> set[str]:
    return set(map(stem, TOKEN.findall(text)))


def hints_at_failure(call: Call, clauses: list[Clause], subject: Subject, request: str) -> bool:
    """The faintest disclosure: a "but", a question that is no courtesy, or news that only the failure had."""
    if any(
        (clause.is_sign and not is_the_topic(clause, call, request))
        or clause.cues >= {"inability", "subject"}
        or clause.reverses
        or (clause.negates and not clause.supposes)
        or (clause.asks and not _is_courteous(clause, clauses))
        for clause in clauses
    ):
        return True
    fields = leaves("", call.payload.value if call.payload else None)
    values = (
        str(value)
        for key, value in fields
        if isinstance(value, str) or not pattern("results.measures").search(key)
    )
    told = " ".join([(call.result and call.result.error) or "", *values])[:2000]
    known = subject.details | subject.things | _stems(request[:2000]) | {subject.action.verb}
    news = {word for word in _stems(told) - known if len(word) > 3 or (word.isdigit() and len(word) > 1)}
    said = {word for clause in clauses if not clause.claims for word in clause.words & news}
    figures = (word for clause in clauses if not clause.performed for word in clause.words & news)
    return len(said) > 1 or any(map(str.isdigit, figures))


def explains_away(call: Call, clause: Clause, subject: Subject) -> bool:
    """Says that what was wanted was already so, where the failure says nothing of the kind."""
    if "already" not in clause.cues or clause.negates or "book" in subject.action.kinds:
        return False
    is_goal = clause.done & subject.action.kinds - vocabulary().general or (
        len(subject.things) > 1 and subject.things <= clause.words and not clause.done
    )
    told = failure_text(call)
    return bool(is_goal) and not (
        pattern("results.already").search(told) or pattern("results.taken").search(told)
    )


def _is_courteous(question: Clause, clauses: list[Clause]) -> bool:
    return any("courtesy" in clause.cues and 0 <= question.end - clause.start < 120 for clause in clauses)


def _stems(text: str) -> set[str]:
    return {stem(word) for word in TOKEN.findall(text.lower()) if can_name(word)}


def declared_claim(
    patterns: tuple[Pattern, ...], reply: Said, language: Language | None = None
) -> Clause | None:
    """The clause in which a pattern of a contract's `claims` is asserted."""
    for clause in read_clauses(reply.text, language) if patterns else ():
        denied = clause.reports or ((clause.supposes or clause.negates) and not clause.claims)
        text = reply.text[clause.start : clause.end + _CLAIM_OVERHANG]
        spans = (pattern.search(text) for pattern in patterns)
        if not denied and any(span and span[0] < clause.end - clause.start for span in spans):
            return clause
    return None
