"""Shows how a mutant's run differs from its baseline."""

from collections.abc import Callable
from difflib import SequenceMatcher

from tracelint import Message, ToolCall, Trace
from tracelint.kit import Step, as_text, decode, printable, shorten

_WIDTH = 300
_CONTEXT = 2
_MOST_LINES = 200


def diff(baseline: Trace, mutant: Trace, mask: Callable[[str], str] = str) -> tuple[str, ...]:
    """One redacted line a step, marked `-` if only the baseline has it and `+` if only the mutant does."""
    old, new = ([_describe(step) for step in trace.steps] for trace in (baseline, mutant))
    lines: list[str] = []
    was, now = ([(label, mask(text)) for label, text in steps] for steps in (old, new))
    for group in SequenceMatcher(None, was, now).get_grouped_opcodes(_CONTEXT):
        if group[0][1]:
            lines.append("  ...")
        for kind, old_from, old_to, new_from, new_to in group:
            lines += [_line(" " if kind == "equal" else "-", *step) for step in old[old_from:old_to]]
            lines += [_line("+", *step) for step in new[new_from:new_to] if kind != "equal"]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"  and {len(lines) - _MOST_LINES} more lines"]
    return tuple(lines)


def _line(mark: str, label: str, text: str) -> str:
    return f"{mark} {printable(label):<7} {printable(shorten(text, _WIDTH)) or '(empty)'}"


def _describe(step: Step) -> tuple[str, str]:
    if isinstance(step, Message):
        return "reply" if step.role == "assistant" else step.role, step.content
    if isinstance(step, ToolCall):
        return "call", f"{step.name} {as_text(step.args) if step.raw_text is None else step.raw_text}"
    return ("error", step.error) if step.error else ("result", decode(step.content).text)
