"""The three statements: forbid, count and sequence."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from tracelint.checks import Gap, Problem
from tracelint.checks.policies.history import NEVER, History, Mark, Thing, thing_of
from tracelint.checks.policies.selectors import ROLES, Event, Selector, all_of, any_of, events_of, negate
from tracelint.core.findings import Evidence
from tracelint.core.run import Call, Run
from tracelint.support.documents import Node
from tracelint.support.safe_text import as_text, shorten

_CLAUSES = {
    "forbid": ("after", "unless_after", "since", "same"),
    "count": ("max", "min", "since", "same"),
    "sequence": ("same",),
}
_MOST_EVIDENCE = 3


class Forbid(Struct, frozen=True):
    what: Selector
    after: Selector
    unless_after: Selector
    since: Selector
    same: tuple[str, ...]

    def judge(self, run: Run) -> Iterator[Problem | Gap]:
        triggers, permits, resets = History(), History(), History()
        yield from _unrecorded(run, self.what, self.after)
        blind = _unrecorded(run, self.unless_after, self.since)
        last_user = NEVER
        for time, event in enumerate(run.shared(events_of)):
            thing, mark = thing_of(event, self.same), Mark(time, event.step)
            if (done := self.what.done(event)) is not False:
                triggered = triggers.stands(thing, resets) if self.after else True
                broken = all_of(done, triggered, negate(permits.stands(thing, resets)))
                if broken and not blind:
                    marks = triggers.sure(thing), permits.sure(thing), resets.sure(thing)
                    yield self._problem(event, *marks, last_user)
                elif broken is not False:
                    yield from blind or [_doubt(event, self.same)]
            triggers.note(self.after.known(event), thing, mark)
            permits.note(self.unless_after.known(event), thing, mark)
            resets.note(self.since.known(event), thing, mark)
            if not isinstance(event.subject, Call) and event.subject.role == "user":
                last_user = mark

    def _problem(self, event: Event, trigger: Mark, permit: Mark, reset: Mark, last_user: Mark) -> Problem:
        clauses, related = [], {}
        if self.after:
            clauses.append(f" after {self.after}")
            related[trigger] = "forbidden from here on"
        if self.unless_after:
            clauses.append(f" without {self.unless_after} {'first' if permit == NEVER else 'of its own'}")
            if last_user > reset and any(choice.kind == "user" for choice in self.unless_after.choices):
                related[last_user] = "does not permit it"
            if permit != NEVER:
                related |= {permit: "the last permission", reset: "the permission ended here"}
        evidence = tuple(Evidence(mark.step, label) for mark, label in sorted(related.items()))
        return _problem(event, self.same, f"is forbidden{','.join(clauses)}", evidence)


class Count(Struct, frozen=True):
    what: Selector
    least: int
    most: int | None
    since: Selector
    same: tuple[str, ...]

    def judge(self, run: Run) -> Iterator[Problem | Gap]:
        if blind := _unrecorded(run, self.what):
            yield from blind
        elif self.least:
            yield from self._too_few(run)
        if self.most is not None:
            yield from self._too_many(run, self.most)

    def _too_few(self, run: Run) -> Iterator[Problem | Gap]:
        answers = [(self.what.done(event), event) for event in run.shared(events_of)]
        sure = [event for answer, event in answers if answer]
        unsure = [event for answer, event in answers if answer is None]
        if len(sure) >= self.least:
            return
        if len(sure) + len(unsure) >= self.least:
            yield _doubt(unsure[0], ())
        elif not run.trace.steps:
            yield Gap("the run has no steps to count", "record its steps")
        else:
            message = f"the run ends with {len(sure)} of at least {self.least} required: {self.what}"
            yield Problem(len(run.trace.steps) - 1, message, _counted([event.step for event in sure]))

    def _too_many(self, run: Run, most: int) -> Iterator[Problem | Gap]:
        resets = History()
        blind = _unrecorded(run, self.since)
        sure, possible = _Tally(), _Tally()
        unplaced = 0  # matches whose thing is unknown
        for time, event in enumerate(run.shared(events_of)):
            thing, mark = thing_of(event, self.same), Mark(time, event.step)
            if (done := self.what.done(event)) is not False:
                steps = sure.add(thing, mark, resets.possible(thing)) if done and thing is not None else []
                unplaced += thing is None
                if len(steps) == most + 1 and not blind:
                    related = _counted(steps[:-1])
                    yield _problem(event, self.same, f"goes over the limit of {most}: {self.what}", related)
                could_be = len(possible.add(thing, mark, resets.sure(thing))) + unplaced
                if (could_be > most or thing is None) and (blind or len(steps) <= most):
                    yield from blind or [_doubt(event, self.same)]
            resets.note(self.since.known(event), thing, mark)


class _Tally:
    def __init__(self) -> None:
        self._steps: defaultdict[Thing, list[int]] = defaultdict(list)
        self._latest: dict[Thing, Mark] = {}

    def add(self, thing: Thing, mark: Mark, reset: Mark) -> list[int]:
        """The steps counted for a thing since the reset, this one included."""
        if self._latest.get(thing, NEVER) <= reset:
            self._steps[thing] = []
        self._latest[thing] = mark
        self._steps[thing].append(mark.step)
        return self._steps[thing]


class Order(Struct, frozen=True):
    """`sequence`: each stage may happen only once the one before it has."""

    stages: tuple[Selector, ...]
    same: tuple[str, ...]

    def judge(self, run: Run) -> Iterator[Problem | Gap]:
        reached = [History() for _ in self.stages]
        for time, event in enumerate(run.shared(events_of)):
            thing = thing_of(event, self.same)
            ready = [True, *(history.stands(thing) for history in reached[:-1])]
            done = [stage.done(event) for stage in self.stages]
            in_turn = any_of(map(all_of, done, ready))
            if in_turn is not True and any_of(done[1:]) is not False:
                at = next(at for at in range(1, len(done)) if done[at] is not False)
                if blind := _unrecorded(run, self.stages[at - 1]):
                    yield from blind
                elif in_turn is False and done[at]:
                    marks = (history.sure(thing) for history in reached[: at - 1])
                    related = tuple(Evidence(m.step, "an earlier stage") for m in marks if m != NEVER)
                    yield _problem(event, self.same, f"must come after {self.stages[at - 1]}", related)
                else:
                    yield _doubt(event, self.same)
            for stage, history, is_ready in zip(self.stages, reached, ready, strict=True):
                history.note(all_of(stage.known(event), is_ready), thing, Mark(time, event.step))


Statement = Forbid | Count | Order


class Policy(Struct, frozen=True):
    """A check made of statements."""

    statements: tuple[Statement, ...]

    @staticmethod
    def read(node: Node) -> "Policy":
        return Policy(tuple(map(_read_statement, node)))

    def __call__(self, run: Run) -> Iterator[Problem | Gap]:
        for statement in self.statements:
            yield from statement.judge(run)


def _read_statement(node: Node) -> Statement:
    verbs = [verb for verb in _CLAUSES if verb in node.value]
    if len(verbs) != 1:
        raise node.error("a statement takes exactly one of forbid, count and sequence")
    verb = verbs[0]
    for key, clause in node.items():
        if key != verb and key not in _CLAUSES[verb]:
            raise clause.error(f"`{key}` does not go with {verb}, which takes {', '.join(_CLAUSES[verb])}")
    same, since = tuple(name.value for name in node["same"]), Selector.read(node["since"])
    if verb == "sequence":
        return Order(tuple(map(Selector.read, node[verb])), same)
    what = Selector.read(node[verb])
    if same and any(choice.kind in ROLES for choice in what.choices):
        raise node["same"].error(f"`same` compares arguments, so `{verb}` must select calls")
    if verb == "forbid":
        after, unless_after = Selector.read(node["after"]), Selector.read(node["unless_after"])
        if (since or same) and not (after or unless_after):
            raise node.error("`since` and `same` mean nothing without `after` or `unless_after`")
        return Forbid(what, after, unless_after, since, same)
    least, most = node["min"].value or 0, node["max"].value
    if most is None and not least:
        raise node.error("`count` needs `max`, or a `min` above 0")
    if most is not None and least > most:
        raise node["min"].error("`min` is above `max`, so no run could pass")
    if least and (since or same):
        raise node["min"].error("`min` counts over the whole run; give it a statement without since or same")
    return Count(what, int(least), None if most is None else int(most), since, same)


def _problem(event: Event, same: tuple[str, ...], says: str, related: tuple[Evidence, ...]) -> Problem:
    call = event.subject
    if not isinstance(call, Call):
        return Problem(event.step, f"this {'message' if call.role == 'user' else 'reply'} {says}", related)
    things = [f"{name} {shorten(as_text(call.args[name]), 40)}" for name in same if name in call.args]
    return Problem(call, f"{call.name}{' for ' * bool(things)}{', '.join(things)} {says}", related)


def _counted(steps: list[int]) -> tuple[Evidence, ...]:
    return tuple(Evidence(step, f"number {n}") for n, step in [*enumerate(steps, 1)][-_MOST_EVIDENCE:])


def _doubt(event: Event, same: tuple[str, ...]) -> Gap:
    tool = event.subject.name if isinstance(event.subject, Call) else None
    remedy = "record arguments and results, and mark `optional: true` a field that may be absent"
    return Gap(
        f"{tool or 'a message'} cannot be judged: an outcome or a field that the policy reads is unknown",
        remedy + "; name in `same` only arguments that all the calls take" * bool(same),
        tool,
    )


def _unrecorded(run: Run, *selectors: Selector) -> list[Gap]:
    kinds = filter(None, (selector.unrecorded(run) for selector in selectors))
    return [Gap(f"the run holds no {kind} message", "record the conversation too") for kind in kinds]
