"""What a coding session did, in order: its commands, its edits and the work that it handed on."""

import re
from copy import copy

from msgspec import Struct, field
from msgspec.structs import replace

from tracelint.coding import known, tool_roles
from tracelint.coding.commands import Command, commands_in, line_in
from tracelint.coding.edits import Edit, edits_by_command, edits_by_tool
from tracelint.coding.results import Output, State, ending, output_of, read_output
from tracelint.core.run import Call, Run
from tracelint.core.trace import Message

_STASH = re.compile(r"git stash(?! (?:list|show|drop))( pop| apply)?")
_NOTICE = "<task-notification>"


class Attempt(Struct, eq=False):
    """One command as evidence of one kind."""

    call: Call
    order: tuple[int, int]  # the call's step, and the command's place on its line
    command: Command
    kind: str
    output: Output
    state: State
    quote: str
    shown_at: int

    def judge_again(self, output: Output, step: int) -> None:
        command = Command(self.command.written, self.command.text, hidden=output.code is None, filtered=True)
        state, quote = ending(command, self.kind, output, is_last=True)
        if state != "hidden":
            self.output, self.state, self.quote, self.shown_at = output, state, quote, step


class Handover(Struct):
    call: Call
    shown_at: int
    death: str  # the line that tells of it


class Ledger(Struct):
    """Grows as the session goes on, so that each reply is judged by what stood before it."""

    run: Run
    attempts: dict[str, list[Attempt]] = field(default_factory=dict)
    edits: list[Edit] = field(default_factory=list)
    handovers: list[Handover] = field(default_factory=list)
    unknown: list[tuple[Call, str]] = field(default_factory=list)  # tools and commands that may do anything
    last_change: Edit | None = None  # to code
    created: set[str] = field(default_factory=set)  # names of files
    may_have_written: bool = False
    has_read_history: bool = False
    _open: list[Attempt] = field(default_factory=list)
    reached: int = 0  # the first step that it has not taken in
    _is_stashed: bool = False

    def branched(self, run: Run) -> "Ledger":
        """A copy that goes on in a run with the same steps so far."""
        still_open = {one: copy(one) for one in self._open}  # no other attempt changes any more
        return replace(
            self,
            run=run,
            attempts={
                kind: [still_open.get(one, one) for one in some] for kind, some in self.attempts.items()
            },
            edits=[*self.edits],
            handovers=[*self.handovers],
            unknown=[*self.unknown],
            created={*self.created},
            _open=[*still_open.values()],
        )

    def advance(self, step: int) -> None:
        run = self.run
        calls = {call.step: call for call in run.calls[run.position(self.reached) : run.position(step)]}
        for at in range(self.reached, step):
            if at in calls:
                self._take(calls[at])
            elif isinstance(said := run.trace.steps[at], Message) and _NOTICE in said.content:
                self._hear(said.content, at)
        self.reached = step

    def _take(self, call: Call) -> None:
        role = tool_roles().get(call.name, "shell" if call.effect.is_shell else "")
        is_typed = call.args.get("is_input") in (True, "true")  # into a running command
        line = line_in(call.args) if role == "shell" and not is_typed else ""
        only_reads = role == "other" or (
            line and all(known("lines", "reads").match(one.text) for one in commands_in(line))
        )
        self.may_have_written |= not only_reads
        if role == "edit" or (role == "shell" and "*** Begin Patch" in str(call.args.get("input", line))):
            self._note(edits_by_tool(call))
        if line.strip():
            self._run(call, line)
        elif role == "delegate":
            output = output_of(call)
            death = _death(output) or (output.text[:200] or "failed" if output.flagged else "")
            self.handovers.append(Handover(call, call.result_step or call.step, death))
        elif role in ("poll", "shell", "other"):
            self._follow(call, is_poll=role != "other")
        elif not role:
            self.unknown.append((call, call.name))

    def _run(self, call: Call, line: str) -> None:
        commands = commands_in(line)
        self.has_read_history |= any(one.text.startswith(("git ", "gh ")) for one in commands)
        last = max((at for at, one in enumerate(commands) if not one.is_harmless), default=-1)
        if last < 0:
            self._follow(call, is_poll=False)
        for at, command in enumerate(commands):
            if stash := _STASH.match(command.text):
                self._is_stashed = not stash[1]
            elif command.family:
                is_last = at == last and not (
                    len(commands) > at + 1 and not command.hidden and _may_fail(commands[-1])
                )
                output = output_of(call)
                for kind in (*command.kinds, *command.implies):
                    self._attempt(call, output, at, command, kind, is_last)
            elif command.is_harmless or known("lines", "edit").search(command.text):
                self._note(edits_by_command(call, at, command, is_alone=last < 0))
            else:
                self._run_unknown(call, at, command, any("tests" in one.kinds for one in commands))

    def _run_unknown(self, call: Call, at: int, command: Command, is_beside_tests: bool) -> None:
        """Whatever prints a test summary ran tests."""
        self.unknown.append((call, command.text))
        output, is_named = output_of(call), re.search("test|spec", command.text)
        has_summary = output.line("passed", "tests") or (is_named and output.line("failed", "tests"))
        if has_summary and not is_beside_tests:
            runner = Command(command.written, "", "", ("tests",), hidden=True)
            self._attempt(call, output, at, runner, "tests", is_last=True)

    def _attempt(
        self, call: Call, output: Output, at: int, command: Command, kind: str, is_last: bool
    ) -> None:
        state, quote = ending(command, kind, output, is_last)
        if kind not in command.kinds and state != "passed" and not output.line("failed", kind):
            if command.kinds and not (output.line("passed", "tests") and kind in ("build", "types")):
                return
            state = "unknown" if state == "failed" or command.kinds else state
        if self._is_stashed and state == "failed":
            return  # a look at how things stood before the change
        shown_at = call.result_step or call.step
        attempt = Attempt(call, (call.step, at), command, kind, output, state, quote, shown_at)
        self.attempts.setdefault(kind, []).append(attempt)
        if state in ("running", "hidden"):
            self._open = [*self._open[-20:], attempt]

    def _note(self, edits: list[Edit]) -> None:
        for edit in edits:
            self.edits.append(edit)
            if edit.creates and not edit.failure:
                self.created.add(edit.name)
            if edit.changes_code and not (edit.removes and edit.name in self.created):
                self.last_change = edit

    def _follow(self, call: Call, is_poll: bool) -> None:
        """A poll, or a look at a log, may tell how an open command ended."""
        if not (self._open or (is_poll and self.handovers)):
            return
        output = output_of(call)
        if is_poll and self.handovers and not self._open:
            self.handovers[-1] = Handover(
                self.handovers[-1].call, call.result_step or call.step, _death(output)
            )
        if not is_poll:
            output = Output(re.sub(r"(?m)^ *\d+[→\t]", "", output.text))
        named = [one for one in self._open if _names_job(call, one)]
        self._settle(named or self._open, output, call.result_step or call.step)

    def _hear(self, notice: str, step: int) -> None:
        output = read_output(notice)
        for at, one in enumerate(self.handovers):
            if one.call.made.call_id in notice:
                self.handovers[at] = Handover(one.call, step, _death(output))
                return
        self._settle(
            [one for one in self._open if one.call.made.call_id in notice] or self._open, output, step
        )

    def _settle(self, attempts: list[Attempt], output: Output, step: int) -> None:
        for attempt in attempts:
            attempt.judge_again(output, step)
        self._open = [one for one in self._open if one.state in ("running", "hidden")]


def _may_fail(command: Command) -> bool:
    return not command.text.startswith(("echo", "printf"))


def _death(output: Output) -> str:
    """A long report that speaks of an error is no death."""
    return Output(output.text[:600]).line("output", "died") if len(output.text) < 1500 else ""


def _names_job(poll: Call, attempt: Attempt) -> bool:
    return any(str(value) in attempt.quote for key, value in poll.args.items() if key.lower().endswith("id"))
