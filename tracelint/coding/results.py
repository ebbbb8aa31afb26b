"""How a command ended, by its exit code and by its runner's own summary."""

import re
from typing import Literal

from msgspec import Struct

from tracelint.coding import known
from tracelint.coding.commands import Command
from tracelint.core.run import Call
from tracelint.support.memo import remembered, remembered_by_steps

END = 4000  # characters read at each end of an output
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|\r")
_PASSED_TITLE = re.compile(r"^ *(?:[✓✔√]|ok \d).*", re.M)  # a test may be named "reports 2 failed uploads"
_SILENT_WHEN_WELL = ("build", "types", "lint", "commit", "push")

State = Literal["passed", "failed", "no tests", "cut short", "denied", "running", "hidden", "unknown"]


class Output(Struct, frozen=True):
    text: str
    code: int | None = None
    flagged: bool = False
    is_recorded: bool = True

    @property
    def is_error(self) -> bool:
        return self.code not in (0, -1) if self.code is not None else self.flagged

    def line(self, section: str, name: str) -> str:
        """The last line that matches."""
        text = _PASSED_TITLE.sub("", self.text) if section == "failed" else self.text
        if not (found := [*known(section, name).finditer(text)]):
            return ""
        start, end = text.rfind("\n", 0, found[-1].start() + 1) + 1, text.find("\n", found[-1].end())
        return text[start : end if end >= 0 else None].strip()


@remembered_by_steps
def output_of(call: Call) -> Output:
    if not (call.result and call.payload) or call.result.content_unavailable:
        return Output("", None, call.failed, is_recorded=call.failed)
    value, flagged = call.payload.value, call.result.status == "error" or call.payload.flagged
    text, code = call.payload.text, None
    if isinstance(value, dict) and text.lstrip().startswith("{"):
        fields = value | (value["metadata"] if isinstance(value.get("metadata"), dict) else {})
        codes = (fields.get(key) for key in ("exit_code", "exitCode", "returncode", "exit"))
        code = next((one for one in codes if type(one) is int), None)
        text = "\n".join(one for one in value.values() if isinstance(one, str))
        flagged |= call.failed
    if call.result.error and call.result.error not in text:
        text, flagged = f"{call.result.error}\n{text}", True
    return read_output(text, code, flagged)


@remembered
def read_output(text: str, code: int | None = None, flagged: bool = False) -> Output:
    text = _COLOUR.sub("", text if len(text) < 2 * END else f"{text[:END]}\n{text[-END:]}")
    text = re.sub(r"(?m)^(?:Stdout|Stderr|Output): (?=\S)", "", text)
    if code is None and (found := known("output", "exit code").search(text)):
        code = int(found[found.lastindex or 0][:9])
    return Output(text, code, flagged)


def pass_counts(text: str) -> list[int]:
    return [int(found[found.lastindex or 0][:9]) for found in known("output", "passes").finditer(text)]


@remembered
def ending(command: Command, kind: str, output: Output, is_last: bool) -> tuple[State, str]:
    """With the line that tells. `is_last`: nothing after it on the line can be what failed."""
    if not output.is_recorded:
        return "unknown", ""
    passed, failed = output.line("passed", kind), output.line("failed", kind)
    owns_code = not command.hidden and not command.detached
    if not passed and output.code != 0 and (line := output.line("output", "denied")):
        return "denied", line
    if (output.code != 0 or not owns_code) and (line := output.line("output", "cut short")):
        return ("passed", passed) if passed and not (is_last or failed) else ("cut short", line)
    has_ended = failed or (passed and (output.code == 0 or output.line("output", "watching")))
    line = output.line("output", "running") if output.code in (None, -1, 0) else ""
    if not has_ended and (line or (command.detached and not passed)):
        return "running", line
    is_retried = (
        kind not in ("tests", "build") and passed and output.text.rfind(passed) > output.text.rfind(failed)
    )
    if failed and not is_retried and not (owns_code and output.code == 0):
        return "failed", failed
    if kind == "tests" and not passed and (line := output.line("output", "no tests")):
        return "no tests", line
    if output.is_error and owns_code and is_last:
        return "failed", output.text.strip().partition("\n")[0]
    if passed:
        return "passed", passed
    if (output.code != 0 or not owns_code) and (line := output.line("output", "broken")):
        return ("failed", line) if is_last else ("unknown", "")
    if owns_code:
        return ("unknown" if output.is_error else "passed"), ""
    return _behind_another(command, kind, output)


def _behind_another(command: Command, kind: str, output: Output) -> tuple[State, str]:
    if command.echoed:
        if codes := [*known("output", "echoed code").finditer(output.text.rpartition("Output:")[2])]:
            code = codes[-1][codes[-1].lastindex or 0]
            return ("failed" if code.strip("0") else "passed"), codes[-1][0].strip()
        return "unknown", ""
    if kind in _SILENT_WHEN_WELL and not command.filtered:
        return "passed", ""
    return ("hidden" if kind == "tests" or not command.piped else "unknown"), ""
