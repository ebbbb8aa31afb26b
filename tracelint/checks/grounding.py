"""Checks on where the values in a call came from."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from msgspec import Struct

from tracelint.checks import Gap, Problem, result_of, rule, unrecorded_arguments
from tracelint.checks.packs import is_built_in
from tracelint.coding import tool_roles
from tracelint.core.findings import Evidence
from tracelint.core.run import Call, Run
from tracelint.core.sources import Sources, was_copied
from tracelint.support.languages import name_words, words
from tracelint.support.safe_text import REDACTED, is_secret_name, shorten
from tracelint.support.values import leaves

_ORIGINS = ("provided", "generated")
_PLAIN = re.compile(r"[A-Za-z0-9][\w:-]*", re.A)
_CODE = re.compile(r"(?=.*[A-Za-z])(?=(?:.*\d){3})[A-Za-z0-9][\w-]{4,}", re.A)
_EMAIL = re.compile(r"[\w.+-]+@[\w-]+\.[\w.-]+")
_MEASURE = re.compile(r"\d{4}-\d\d(?:-\d\d(?:T.*)?)?|\d+x\d+|\d+[a-z]{1,3}")
_SLUG = re.compile(r"[a-z]+(?:[-_][a-z]+)+")
_MAX_LENGTH = 200  # a longer value is a body of text
_MAX_STUDIED = 50  # values a run; each costs a pass over the text


class Value(Struct):
    call: Call
    key: str
    text: str
    origin: str | None
    is_identifier: bool

    @property
    def shown(self) -> str:
        return REDACTED if is_secret_name(self.key) else shorten(self.text, 60)


@rule("ungrounded-argument", "warning")
def ungrounded_argument(run: Run) -> Iterator[Problem | Gap]:
    if values := run.shared(values_of):
        yield from _without_source(values, run.shared(Sources))
    for call in run.calls:
        if call.made.args_unavailable:
            yield unrecorded_arguments(call)


def _without_source(values: list[Value], sources: Sources) -> Iterator[Problem | Gap]:
    made_up: dict[str, int] = {}
    for value in values:
        if value.origin == "generated":
            made_up.setdefault(value.text, value.call.step)
    missing: dict[tuple[str, str | None], Value] = {}
    for value in values:
        call = value.call
        if (value.is_identifier or value.origin) and made_up.get(value.text, call.step + 1) > call.step:
            if _is_given(value, sources) or sources.failed.find(value.text, call.step) is not None:
                continue
            if lacking := sources.lacks(call.batch):
                yield _unrecorded(call, lacking)
            else:
                missing.setdefault((value.text, value.origin), value)
    for count, value in enumerate(sorted(missing.values(), key=lambda value: value.origin is None)):
        if count == _MAX_STUDIED:
            yield _too_many()
            break
        if problem := _ungrounded(value, sources):
            yield problem


def _ungrounded(value: Value, sources: Sources) -> Problem | None:
    call = value.call
    if _is_derived(value, sources) or _names_a_new_thing(value):
        return None
    message = f"{value.key} {value.shown} of {call.name} appears nowhere earlier"
    related = [Evidence(call.step, "not given to the agent", value.text)]
    if not is_secret_name(value.key) and (near := sources.sound.nearest(value.text, call.step)):
        message += f"; the nearest is {shorten(near[1], 60)}"
        related.insert(0, Evidence(near[0], "the near match", near[1]))
    return Problem(call, message, tuple(related), "error" if value.origin == "provided" else None)


def _names_a_new_thing(value: Value) -> bool:
    """Such as the bucket_id my-new-bucket of create_bucket, which is the agent's to choose."""
    tool, key = list(name_words(value.call.name)), list(name_words(value.key))
    return not value.origin and tool == ["create", *key[:-1]] and _SLUG.fullmatch(value.text) is not None


@rule("failed-data-used", "error")
def failed_data_used(run: Run) -> Iterator[Problem | Gap]:
    values = run.shared(values_of)
    if not (run.failures and values):
        return
    failures = {call.result_step: call for call in run.failures}
    studied = 0
    for value in values:
        call = value.call
        if call.contract.side_effecting is False or value.origin == "generated":
            continue
        if not value.is_identifier and (len(value.text) < 4 or value.text.isalpha()):
            continue
        sources = run.shared(Sources)
        step = sources.failed.find(value.text, call.batch)
        if step is None or _is_given(value, sources) or _answers(call, failures[step]):
            continue
        if sources.sent.find(value.text, step) is not None:
            continue  # the failure only echoes it
        if (studied := studied + 1) > _MAX_STUDIED:
            yield _too_many()
            return
        if _is_derived(value, sources):
            continue
        if lacking := sources.lacks(call.batch):
            yield _unrecorded(call, lacking)
        elif call.contract.side_effecting is None:
            reason = f"{call.name} uses data from a failure, and nothing says whether it has side effects"
            yield Gap(reason, "declare side_effecting in its contract", call.name)
        else:
            failed = failures[step]
            message = (
                f"{call.name} uses {value.key} {value.shown}, which only the failed {failed.name} supplied"
            )
            related = (result_of(failed), Evidence(call.step, "used here", value.text))
            # An amount or a date may have been worked out afresh.
            yield Problem(call, message, related, None if value.is_identifier or value.origin else "warning")


def _answers(call: Call, failed: Call) -> bool:
    """A corrected retry, a cancellation or an escalation rightly quotes the failure."""
    return call.name == failed.name or bool(call.action.kinds & {"cancel", "escalate"})


def _is_given(value: Value, sources: Sources) -> bool:
    return sources.sound.find(value.text, value.call.step) is not None


def _is_derived(value: Value, sources: Sources) -> bool:
    """Whether it was given in another spelling, without its prefix, or by a tool's own declaration."""
    step, number = value.call.step, re.fullmatch(r"[A-Za-z_+-]+(\d{4,})", value.text)
    return (
        sources.declared.find(value.text, step) is not None
        or (number is not None and sources.sound.has_respelt(number[1], step))
        or sources.sound.has_respelt(value.text, step)
        or ("@" in value.text and sources.sound.find(_dictated(value.text), step) is not None)
    )


def _dictated(address: str) -> str:
    return address.replace("@", " at ").replace(".", " dot ")


def _unrecorded(call: Call, lacking: str) -> Gap:
    reason = f"the values of {call.name} cannot be traced: the recording lacks {lacking}"
    return Gap(reason, "record the prompt, the user's messages and the content of results", call.name)


def _too_many() -> Gap:
    reason = f"only the first {_MAX_STUDIED} values with no source were studied"
    return Gap(reason, "declare as `generated` in value_origins those that the agent makes up")


def values_of(run: Run) -> list[Value]:
    """Those that a rule could object to. One that was plainly copied from a sound source is left out."""
    values = []
    copied: set[object] = set()
    for call in run.calls:
        for name, argument in call.args.items():
            for key, leaf in ((name, argument),) if type(argument) is str else leaves(name, argument):
                if leaf in copied:
                    continue
                text = (leaf if type(leaf) is str else _written(leaf)).strip().lstrip("#")
                if not 0 < len(text) <= _MAX_LENGTH:
                    continue
                is_identifier = _is_identifier(key, text)
                if not (is_identifier or _is_suspect(text, call, name, run)):
                    continue
                if was_copied(text, run, call.step):
                    copied.add(leaf)
                    continue
                origin = _origin(call, name, run)
                if not origin and is_built_in(call, run):
                    if _kind_of(key) != "id":
                        continue  # code, a file's name or a pattern, which the agent writes itself
                    origin = "generated" if _names_its_own(call) else None
                values.append(Value(call, key, text, origin if origin in _ORIGINS else None, is_identifier))
    return values


def _is_suspect(text: str, call: Call, argument: str, run: Run) -> bool:
    """Whether a value that is no identifier may be from a failure, or has an origin to be held to."""
    is_late = run.failures and run.failures[0].step < call.step and call.contract.side_effecting is not False
    return bool((is_late and len(text) >= 4 and not text.isalpha()) or _origin(call, argument, run))


def _names_its_own(call: Call) -> bool:
    """A coding agent names its shells and the items of its plan."""
    return tool_roles()[call.name] == "shell" or "todo" in call.name.lower()


def _written(leaf: str | int | float) -> str:
    return str(int(leaf) if type(leaf) is float and leaf.is_integer() else leaf)


def _origin(call: Call, argument: str, run: Run) -> Any:
    contract = call.contract
    if argument == contract.idempotency_key:
        return "generated"
    if declared := contract.value_origins.get(argument):
        return declared
    match call.made.schema or run.trace.tools.get(call.name):
        case {"properties": dict(parts)} if isinstance(body := parts.get(argument), dict):
            declared = body.get("x-value-origin")
    return declared or ("generated" if _kind_of(argument) == "fresh" else None)


@lru_cache(maxsize=4096)
def _kind_of(key: str) -> str | None:
    parts = name_words(key) or ("",)
    if words("arguments.fresh").intersection(parts):
        return "fresh"
    if parts[-1] in words("arguments.ids"):
        return "id"
    return "prose" if parts[-1] in words("arguments.prose") | words("arguments.standards") else None


def _is_identifier(key: str, text: str) -> bool:
    kind = _kind_of(key)
    if kind == "id" and ((text.isalnum() and text.isascii()) or _PLAIN.fullmatch(text)):
        # Small numbers count pages and lines, and words such as "primary" are constants.
        return len(text) >= 4 and not (text.isalpha() and not text.isupper())
    if kind == "prose" or text.isalpha() or " " in text:
        return False
    return bool(
        ("@" in text and _EMAIL.fullmatch(text)) or (_CODE.fullmatch(text) and not _MEASURE.fullmatch(text))
    )
