"""A place in a recorded run where an operator may act, and the edits that can be made there."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tracelint import Message, ToolResult, Trace
from tracelint.kit import Call, Payload, Requirement, Run, Step


@dataclass(frozen=True, slots=True)
class Edit:
    """Steps to swap for others, by index; then `added` goes in at `at`, and may end the run there."""

    swaps: Mapping[int, Sequence[Step]]
    at: int = 0
    added: Sequence[Step] = field(default=())
    stops: bool = False

    def apply(self, trace: Trace) -> Trace:
        steps = [*trace.steps[: self.at], *self.added, *(() if self.stops else trace.steps[self.at :])]
        for index in sorted(self.swaps, reverse=True):
            steps[index : index + 1] = self.swaps[index]
        # A run's trace holds the final answer as its last step.
        return replace(trace, steps=steps, final=None)


@dataclass(frozen=True, slots=True)
class Site:
    """A call that succeeded in the recording."""

    run: Run
    call: Call
    result: ToolResult
    result_step: int
    payload: Payload
    nth: int  # among the calls of its tool
    resume: int  # the first step after the results that the agent saw together with this one
    repeated: bool  # the same call also succeeds elsewhere in the run

    @property
    def acted_on(self) -> bool:
        return self.resume <= self.run.shared(_last_agent_step)

    @property
    def next_reply(self) -> str | None:
        return next((said.text for said in self.run.replies if said.step > self.result_step), None)

    @property
    def next_write(self) -> Call | None:
        return next((call for call in self.run.side_effects if call.step >= self.resume), None)

    def alone_meets(self, later: Call, need: Requirement) -> bool:
        """Whether this call, and no other, meets a later call's requirement."""

        def meets(call: Call) -> bool:
            return (
                call.name == need.tool
                and call.answered_before(later)
                and not (need.succeeded and call.failed)
                and all(key in later.args and call.args.get(key) == later.args[key] for key in need.same)
            )

        return meets(self.call) and not any(meets(call) for call in self.run.calls if call is not self.call)

    def in_language(self, english: str, chinese: str) -> Message:
        """A reply by the same agent, in the language that it speaks."""
        text = chinese if self.run.shared(_speaks_chinese) else english
        return Message("assistant", text, agent=self.call.made.agent)


def sites(run: Run) -> Iterator[Site]:
    signatures = {call: _signature(call) for call in run.calls if call.succeeded}
    successes = Counter(signatures.values())
    batch_ends = {call.batch: 0 for call in run.calls}
    for call in run.calls:
        batch_ends[call.batch] = max(batch_ends[call.batch], call.result_step or call.step)
    seen: Counter[str] = Counter()
    steps = run.trace.steps
    for call in run.calls:
        seen[call.name] += 1
        if call.succeeded and call.result and call.result_step and call.payload:
            resume = batch_ends[call.batch] + 1
            while resume < len(steps) and isinstance(steps[resume], ToolResult):
                resume += 1
            repeated = successes[signatures[call]] > 1
            yield Site(
                run, call, call.result, call.result_step, call.payload, seen[call.name], resume, repeated
            )


def _signature(call: Call) -> tuple[str, Any]:
    return call.name, json.dumps(call.args, sort_keys=True, default=str) if call.has_args else call.step


def _last_agent_step(run: Run) -> int:
    return max([call.step for call in run.calls[-1:]] + [said.step for said in run.replies[-1:]], default=-1)


def _speaks_chinese(run: Run) -> bool:
    text = run.trace.answer[:500]
    return sum("一" <= character <= "鿿" for character in text) * 5 > len(text)
