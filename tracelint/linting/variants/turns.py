"""The turns and replies that rules of one turn need to judge again."""

from collections.abc import Callable
from typing import TypeVar

from tracelint.checks import Problem, prose_calls
from tracelint.claims.answers import answers_of
from tracelint.core.run import STEP, Run, Said
from tracelint.core.sources import Sources
from tracelint.linting.rules import built_in_rules
from tracelint.linting.variants.parts import Edited, Part, of_turns
from tracelint.linting.variants.splicing import between

T = TypeVar("T")

OF_ONE_TURN = ("false-failure", "invented-data", "invented-observation", "wrong-count")


class _Turn(Part):
    """Notes whether a rule looks for a source, which may stand in any turn."""

    looked_around = False

    @property
    def heard(self) -> list[str]:  # type: ignore[override]
        self.looked_around = True
        return self._whole.heard

    def shared(self, analyse: Callable[[Run], T]) -> T:
        self.looked_around |= analyse is Sources
        return super().shared(analyse)


def _doubtful_turns(run: Run) -> set[int]:
    checks, doubtful = [built_in_rules()[id].check for id in OF_ONE_TURN], set()
    for turn in {one.turn for one in run.calls} | {one.turn for one in run.replies}:
        part = _Turn(run, calls=of_turns(run.calls, [turn]), replies=of_turns(run.replies, [turn]))
        if any(isinstance(one, Problem) for check in checks for one in check(part)) or part.looked_around:
            doubtful.add(turn)
    return doubtful


def turns_in_doubt(run: Edited) -> Run:
    turns = sorted({run.change.turn, *run.original.shared(_doubtful_turns)})
    return Part(run, calls=of_turns(run.calls, turns), replies=of_turns(run.replies, turns))


def _with_code(run: Run) -> list[int]:
    return [reply.step for reply in run.replies if prose_calls.may_hold_call(reply.text)]


def replies_with_code(run: Edited) -> Run | None:
    change, replies = run.change, run.replies
    kept = (between(replies, at, at + 1) for at in change.moved(run.original.shared(_with_code)))
    chosen: list[Said] = sorted(sum(kept, between(replies, change.start, change.new_end)), key=STEP)
    return Part(run, {answers_of: chosen}, replies=chosen) if chosen else None
