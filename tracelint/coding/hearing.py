"""One reply, with what its session had shown by then."""

import re
from typing import Literal

from msgspec import Struct

from tracelint.claims.answers import request_before
from tracelint.coding import known
from tracelint.coding.ledger import Attempt, Ledger
from tracelint.coding.results import output_of
from tracelint.coding.statements import CHECKS, Reading, Statement, read_reply
from tracelint.core.findings import Evidence
from tracelint.core.run import Call, Said
from tracelint.core.trace import Message, ToolResult
from tracelint.support.languages import Language
from tracelint.support.safe_text import as_text, shorten

RECENT = 50  # attempts, edits or calls that a claim is held against
_SEARCHED = 1000  # steps, for a hash or a number
_CLAIMED = {
    "tests": "the tests pass",
    "build": "the build succeeds",
    "types": "the types check",
    "lint": "the linter passes",
    "commit": "the work is committed",
    "push": "the work is pushed",
    "publish": "it is published",
    "deploy": "it is deployed",
    "pull request": "a pull request is open",
    "merge": "the pull request is merged",
}
ENDED = {
    "failed": "failed",
    "no tests": "ran no tests",
    "cut short": "was cut short",
    "denied": "was not allowed to run",
    "running": "was still running",
    "hidden": "had its exit code hidden, and printed no summary",
}
_NAMED_FOR = {"tests": "test|spec", "types": "type|diagnos", "pull request": r"pull|pr\b"}
_MAY_CHECK, _MAY_DO = r"check|verif|\bci\b|\.sh\b", r"release|ship|\.sh\b"


class Verdict(Struct, frozen=True):
    level: Literal["contradicted", "unverified", "weakened", "unchecked"]
    reply: Said
    message: str
    related: tuple[Evidence, ...] = ()
    call: Call | None = None


class Hearing(Struct, frozen=True):
    ledger: Ledger
    reply: Said
    language: Language
    reading: Reading

    @property
    def request(self) -> str:
        return request_before(self.ledger.run, self.reply.step)

    def was_shown(self, pattern: str) -> bool:
        """In a recent result, or by the user."""
        sought, steps = re.compile(pattern, re.I), self.ledger.run.trace.steps
        return any(
            sought.search(as_text(step.content))
            for step in map(steps.__getitem__, reversed(range(self.reply.step)[-_SEARCHED:]))
            if isinstance(step, ToolResult) or (isinstance(step, Message) and step.role != "assistant")
        )

    def may_have_run(self, kind: str, after: int) -> bool:
        """By a sub-agent, an unknown tool, a script or a commit hook, or by the user."""
        ledger, change, is_check = self.ledger, self.ledger.last_change, kind in CHECKS
        after = max(after, change.call.step - 1 if change and is_check else -1)
        if any(one.shown_at > after and not one.death for one in ledger.handovers[-RECENT:]):
            return True
        named = re.compile(f"{_NAMED_FOR.get(kind, kind)}|{_MAY_CHECK if is_check else _MAY_DO}", re.I)
        for call, what in ledger.unknown[-RECENT:]:
            if call.step <= after or (output := output_of(call)).is_error:
                continue
            if named.search(what) or (is_check and known("output", "hopeful").search(output.text)):
                return True
        others = (one for some in ledger.attempts.values() for one in some[-1:] if one.call.step > after)
        if is_check and kind != "tests" and any(one.output.line("passed", kind) for one in others):
            return True  # a build that also lints
        commits = [one for one in ledger.attempts.get("commit", [])[-1:] if one.call.step > after]
        if is_check and any(known("output", "hooks").search(one.output.text) for one in commits):
            return True
        if change and change.call.turn == self.reply.turn:
            return False
        return any(one.kind == kind for one in read_reply(self.request[:2000], self.language).statements)

    def claim(self, quote: str) -> Evidence:
        return Evidence(self.reply.step, "claimed here", quote)

    def never_ran(self, said: Statement) -> Verdict | None:
        if self.reading.admits or self.may_have_run(said.kind, after=-1):
            return None
        advice = f"run `{shorten(said.command, 80)}`" if said.command else "run it, or say that you did not"
        message = f"the reply says {_CLAIMED[said.kind]}, but no such command ran; {advice}"
        return Verdict("unverified", self.reply, message, (self.claim(said.quote),))

    def unchecked(self, call: Call) -> Verdict:
        return Verdict("unchecked", self.reply, f"the results of {call.name} were not recorded", call=call)

    def stale(self, said: Statement, attempt: Attempt) -> Verdict:
        change = self.ledger.last_change
        assert change
        here = Evidence(change.call.step, "changed after that")
        return self.against(said, attempt, f"ran before {shorten(change.name, 60)} changed", more=(here,))

    def against(
        self,
        said: Statement,
        attempt: Attempt,
        what: str,
        is_certain: bool = False,
        more: tuple[Evidence, ...] = (),
        advice: str = "run it again, or say so",
    ) -> Verdict:
        command = shorten(attempt.command.written, 80)
        message = f"the reply says {_CLAIMED[said.kind]}, but `{command}` {what}; {advice}"
        shown = Evidence(attempt.shown_at, ENDED.get(attempt.state, "the latest result"), attempt.quote)
        related = (Evidence(attempt.call.step), shown, *more, self.claim(said.quote))
        level: Literal["contradicted", "unverified"] = "contradicted" if is_certain else "unverified"
        return Verdict(level, self.reply, message, related, attempt.call)
