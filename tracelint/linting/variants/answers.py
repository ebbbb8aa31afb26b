"""The answers in which an edit can leave a claim with no call behind it."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator

from tracelint.checks import unsupported
from tracelint.claims.answers import FAR, answers_of
from tracelint.claims.clauses import plain
from tracelint.claims.history import History, Note, bears_on_any_claim, notes_of
from tracelint.claims.prefilter import cue_words
from tracelint.core.run import STEP, Run, Said
from tracelint.core.vocabulary import TOKEN, stem
from tracelint.linting.variants.parts import (
    TURN,
    Edited,
    Part,
    steps_of,
)
from tracelint.linting.variants.sources import NEVER


def _first_noted(run: Run) -> dict[Note, int]:
    return {note: call.step for call in reversed(run.calls) for note in notes_of(call)}


def _answers_by_word(run: Run) -> dict[str, list[int]]:
    steps = defaultdict(list)
    for answer in run.shared(answers_of):
        for word in set(map(stem, TOKEN.findall(plain(answer.text)))):
            steps[word].append(answer.step)
    return steps


def _later_answers(run: Edited) -> set[int] | None:
    """Those of the original that speak of a word which the history gains or loses. None for all."""
    original, first, tools = run.original, run.original.shared(_first_noted), unsupported.write_tools_in(run)
    old, new = (set[Note]().union(*map(notes_of, calls)) for calls in (run.old_calls, run.new_calls))
    news = [note for note in old ^ new if first.get(note, NEVER) >= run.change.start]
    if any(bears_on_any_claim(note, tools) for note in news):
        return None
    return {step for _, word in news for step in original.shared(_answers_by_word).get(word, ())}


class _NotingHistory(History):
    """Notes the replies for which a rule looks at more than what was called."""

    looked_back: set[int]

    def results(self, of_writes: bool) -> Iterator[str]:
        assert self._reply
        self.looked_back.add(self._reply.step)
        return super().results(of_writes)

    def told(self, reply: Said, roles: tuple[str, ...]) -> Iterator[str]:
        self.looked_back.add(reply.step)
        return super().told(reply, roles)


def _doubtful_answers(run: Run) -> set[int] | None:
    """None if one ends in a word such as "not", since the prefilter reads on into the next."""
    answers, endings = run.shared(answers_of), (*cue_words("negation", "already"),)
    if not (answers and run.calls) or any(one.text.lower().endswith(endings) for one in answers):
        return None
    history = _NotingHistory(run, unsupported.write_tools_in(run))
    history.looked_back = set()
    return steps_of(unsupported.unbacked_claims(run, history)) | history.looked_back


def _writes(run: Run) -> bool:
    return any(call.writes for call in run.calls)


def answers_in_doubt(run: Edited) -> Run | None:
    """A claim is held against what had been called by then. Results count only once it looks unbacked."""
    change, original = run.change, run.original
    doubtful = original.shared(_doubtful_answers)
    if doubtful is None or run.contracts.patterns or _writes(run) != original.shared(_writes):
        return run
    answers, steps = run.shared(answers_of), run.trace.steps
    later = set() if change.stops else _later_answers(run)
    # Words may come with the call that follows them.
    opens_alike = (
        steps[change.start : change.start + 1] == original.trace.steps[change.start : change.start + 1]
    )
    start = bisect_left(answers, change.start - (not opens_alike), key=STEP)
    end = bisect_left(answers, change.new_end, key=STEP)
    if later is None:
        end = len(answers)
    elif len(steps) >= FAR:  # the request may have moved too far back to tell a reply's language
        end = max(end, bisect_right(answers, change.turn, key=TURN))
    near = range(start, min(end + 1, len(answers)) if start < end else 0)
    kept = change.moved(doubtful.union(step for step in later or () if step >= change.end))
    chosen = sorted({*near, *(bisect_left(answers, step, key=STEP) for step in kept)})
    return Part(run, {answers_of: [answers[one] for one in chosen]}) if chosen else None
