"""Checks on calls that bring nothing new."""

from collections import defaultdict
from collections.abc import Iterator
from operator import eq

from msgspec import Struct

from tracelint.checks import Gap, Problem, rule
from tracelint.checks.requests import has_answer, repeated_requests, same_answer
from tracelint.core.findings import Evidence
from tracelint.core.run import Call, Run

MAX_PERIOD = 8
ROUNDS = 3
POLLING_ROUNDS = 10  # for a tool that is declared to be called again and again


class _Cycle(Struct, frozen=True):
    calls: list[Call]
    period: int
    ended: bool  # by a new answer to one of its requests, as polling ends


@rule("loop", "warning")
def loop(run: Run) -> Iterator[Problem | Gap]:
    for cycle in run.shared(cycles_in):
        calls, period = cycle.calls, cycle.period
        rounds = len(calls) // period
        patient = any(call.contract.polling or call.contract.paginated for call in calls[:period])
        if cycle.ended or (patient and rounds < POLLING_ROUNDS):
            continue
        names = ", ".join(call.name for call in calls[:period])
        if not all(map(has_answer, calls)):
            reason = f"{names} is repeated, and no recorded result shows whether that made progress"
            yield Gap(reason, "record the content of tool results", calls[0].name)
            continue
        what = names if period == 1 else f"the cycle {names}"
        related = (Evidence(calls[0].step, "starts here"), Evidence(calls[-1].step, "last repeated here"))
        message = f"{what} ran {rounds} times with the same arguments and results"
        yield Problem(calls[period], message, related)


@rule("redundant-call", "note")
def redundant_call(run: Run) -> Iterator[Problem | Gap]:
    requests = run.shared(repeated_requests)
    if not requests:
        return
    in_cycle = {call for cycle in run.shared(cycles_in) for call in cycle.calls[cycle.period :]}
    latest: dict[tuple[str | None, int], Call] = {}
    repeats: dict[tuple[str | None, int, int, int], list[Problem]] = {}
    written = -1  # the last step at which a write may have been under way
    for call in run.calls:
        if call.writes is not False:
            written = max(written, call.result_step or call.step)
        elif call in requests and call.result and not (call.contract.polling or call.contract.paginated):
            request = call.made.agent, requests[call]
            first, latest[request] = latest.get(request), call
            if first is None or first.step < written or first.failed or call.failed:
                continue
            wait = (*request, call.turn, written)
            if not (has_answer(first) and has_answer(call)):
                reason = f"{call.name} is repeated, and its results were not recorded"
                yield Gap(reason, "record the content of tool results", call.name)
            elif not same_answer(first, call):
                repeats.pop(wait, None)  # it was polling, and the wait is over
            elif call not in in_cycle:
                message = f"{call.name} was repeated with no write between, and returned the same result"
                related = (Evidence(first.step, "already read here"),)
                repeats.setdefault(wait, []).append(Problem(call, message, related))
    for problems in repeats.values():
        yield from problems


def cycles_in(run: Run) -> list[_Cycle]:
    """Each is one agent's, within one turn: what the user asks for anew is no loop."""
    requests = run.shared(repeated_requests)
    numbers = sorted(requests.values())
    if not any(map(eq, numbers, numbers[ROUNDS - 1 :])):  # no request is made often enough
        return []
    threads: defaultdict[tuple[str | None, int], list[Call]] = defaultdict(list)
    for call in run.calls:
        threads[call.made.agent, call.turn].append(call)
    found: list[_Cycle] = []
    for calls in threads.values():
        asked = [requests.get(call, call.step) for call in calls]
        cycles = [
            cycle
            for period in range(1, min(MAX_PERIOD, len(calls) // ROUNDS) + 1)
            for cycle in _cycles_of(calls, asked, period)
        ]
        # A cycle also shows at each multiple of its period, and may hold shorter ones.
        taken: set[Call] = set()
        for cycle in sorted(cycles, key=lambda cycle: (-len(cycle.calls), cycle.period)):
            if taken.isdisjoint(cycle.calls[cycle.period : -cycle.period]):
                taken.update(cycle.calls)
                found.append(cycle)
    return found


def _cycles_of(calls: list[Call], asked: list[int], period: int) -> Iterator[_Cycle]:
    start = 0
    for at in range(period, len(calls) + 1):
        again = at < len(calls) and asked[at] == asked[at - period]
        if again and _no_news(calls[at - period], calls[at]):
            continue
        if at - start >= ROUNDS * period:
            stretch = calls[start:at]
            if len({call.batch for call in stretch}) >= ROUNDS:  # calls made at once saw no results
                yield _Cycle(stretch, period, ended=again and has_answer(calls[at]))
        start = at - period + 1


def _no_news(earlier: Call, later: Call) -> bool:
    return same_answer(earlier, later) or not (has_answer(earlier) or has_answer(later))
