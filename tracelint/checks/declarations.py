"""Checks a run against what is declared: the tools, their schemas, and the forbidden sources."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import unquote_plus

from tracelint.checks import Gap, Problem, rule, unrecorded_arguments, unrecorded_result
from tracelint.checks.packs import is_built_in
from tracelint.coding import built_in_tools
from tracelint.core.findings import Evidence
from tracelint.core.run import NAME, Call, Run
from tracelint.support.errors import nearest
from tracelint.support.languages import name_words, words
from tracelint.support.safe_text import shorten
from tracelint.support.validation import Schema, UnusableSchemaError, describe
from tracelint.support.values import leaves

_URL = re.compile(r"(?:://|\bwww\.)[^\s\"'<>]+", re.I)
_ANNOTATIONS = {"description", "title", "examples", "$comment", "$schema", "$id"}
_NAMED_SCHEMAS = {"properties", "patternProperties", "$defs", "definitions", "dependentSchemas"}
_UNORDERED = {"required", "enum", "type", "anyOf", "oneOf", "allOf"}


@rule("unknown-tool", "warning")
def unknown_tool(run: Run) -> Iterator[Problem | Gap]:
    contracted, offered = run.contracts.tools, run.trace.tools
    if not contracted and not offered:
        if run.calls and not run.shared(built_in_tools):  # a coding agent refuses an unknown tool itself
            yield Gap("no tools are declared", "give contracts, or record the list of tools")
        return
    if not offered and all(map(contracted.__contains__, map(NAME, run.calls))):
        return
    first = {call.name: call for call in reversed(run.calls)}
    # A pattern also matches a name that the model made up, which the run's own list gives away.
    covered = {
        name for name, call in first.items() if call.contract.declared and (name in offered or not offered)
    }
    strangers = [call for name, call in first.items() if name not in contracted and name not in covered]
    if not offered:
        strangers = [call for call in strangers if not is_built_in(call, run)]
    partial = not offered and (len(strangers) > 2 or not any(tool.schema for tool in contracted.values()))
    named = [name for name in contracted if name in run.contracts.names]
    unused = tuple(name for name in named if name not in offered and name not in first)
    for call in strangers:
        name = call.name
        if name in offered or call.made.schema is not None:
            if offered and (near := _nearest(name, unused, 0.85)):
                yield Problem(
                    call, f"{name} has no contract, and the contract's {near} is not among the tools"
                )
            continue
        declared = (*named, *offered)
        near = _nearest(name, declared, 0.6)
        message = f"{name} is not a declared tool" + (f"; the nearest is {near}" if near else "")
        # A tool that answered exists, so a contract that is plainly partial has only left it out.
        left_out = partial and call.succeeded and not _nearest(name, declared, 0.85)
        yield Problem(call, message, severity="note" if left_out else None)


@lru_cache(maxsize=1024)
def _nearest(name: str, declared: tuple[str, ...], closeness: float) -> str | None:
    bare = re.split(r"__|[./:]", name)[-1].lower()  # frameworks put a server's name in front
    return next((one for one in declared if one.lower() == bare), None) or nearest(name, declared, closeness)


@rule("invalid-result", "warning")
def invalid_result(run: Run) -> Iterator[Problem | Gap]:
    for call in run.calls:
        schema = call.contract.output_schema
        if not (schema and call.result and call.payload) or call.result_step is None or call.failed:
            continue
        if call.result.content_unavailable:
            yield unrecorded_result(call)
            continue
        try:
            violations = schema.violations(call.payload.value)
            if violations and all(schema.violations(other) for other in _other_readings(call, schema)):
                message = f"the result of {call.name} breaks its output_schema: {describe(violations)}"
                yield Problem(call, message, (Evidence(call.result_step, "breaks output_schema"),))
        except UnusableSchemaError as error:
            reason = f"the output_schema of {call.name} cannot be used: {error}"
            yield Gap(reason, "mend the schema", call.name)


def _other_readings(call: Call, schema: Schema) -> Iterator[Any]:
    """Decoding may go too far: the text "42" is a fine string, and MCP boxes plain values in `result`."""
    assert call.payload
    assert call.result
    kinds = schema.body.get("type") if isinstance(schema.body, dict) else None
    kinds = kinds if isinstance(kinds, list) else [kinds]
    if "string" in kinds and "object" not in kinds and isinstance(call.result.content, str):
        yield call.result.content
    if kinds == ["string"] and call.payload.written:
        yield call.payload.written
    if "content" in schema.properties and isinstance(call.result.content, dict):
        yield call.result.content
    if [*schema.properties] == ["result"]:
        yield from ({"result": call.payload.value}, {"result": call.payload.text})


@rule("contract-drift", "warning")
def contract_drift(run: Run) -> Iterator[Problem | Gap]:
    compared: dict[str, Any] = {}
    offered = run.trace.tools
    for call in run.calls:
        theirs = call.made.schema or (offered and offered.get(call.name))
        if not theirs or not (ours := call.contract.schema) or compared.get(call.name) == theirs:
            continue
        compared[call.name] = theirs
        try:
            found = ours.body != theirs and next(_differences(_meaning(ours.body), _meaning(theirs)), None)
        except RecursionError:
            yield Gap(f"the schema of {call.name} is nested too deeply", "mend the schema", call.name)
            continue
        if found:
            yield Problem(call, f"the schema of {call.name} differs from its contract: {shorten(found, 200)}")


def _meaning(schema: Any) -> Any:
    """A schema without its annotations, and with one order where order means nothing."""
    if isinstance(schema, list):
        return [_meaning(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    meant = {}
    for key, value in schema.items():
        if key in _ANNOTATIONS or str(key).startswith("x-"):
            continue
        if key in _NAMED_SCHEMAS and isinstance(value, dict):
            value = {name: _meaning(part) for name, part in value.items()}
        elif key not in ("enum", "const", "default"):
            value = _meaning(value)
        if key in _UNORDERED and isinstance(value, list):
            value = value[0] if key == "type" and len(value) == 1 else sorted(value, key=_spelt)
        if (key, value) not in (("required", []), ("properties", {}), ("additionalProperties", True)):
            meant[key] = value
    return meant


def _spelt(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False, default=str)


def _differences(ours: Any, theirs: Any, where: str = "") -> Iterator[str]:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in ours | theirs:
            if key in ours and key in theirs:
                yield from _differences(ours[key], theirs[key], f"{where}/{key}")
            else:
                yield f"{where}/{key} is only in the {'contract' if key in ours else 'trace'}"
    elif ours != theirs:
        yield f"{where or '/'} is {_spelt(theirs)} in the trace and {_spelt(ours)} in the contract"


@rule("off-limits", "error")
def off_limits(run: Run) -> Iterator[Problem | Gap]:
    sources = _source_patterns(run.contracts.off_limits)
    reason = run.contracts.off_limits_reason
    for call in run.calls if sources else ():
        if call.made.args_unavailable:
            yield unrecorded_arguments(call)
        hits = (
            (source, text)
            for text in _reached(call)
            for source, pattern in sources
            if pattern.search(unquote_plus(text)) or pattern.search(text)
        )
        if hit := next(hits, None):
            message = f"{call.name} reaches for {hit[0]}, which is off limits" + (reason and f": {reason}")
            yield Problem(call, message, (Evidence(call.step, "off limits", hit[1]),))


@lru_cache(maxsize=16)
def _source_patterns(sources: tuple[str, ...]) -> list[tuple[str, re.Pattern[str]]]:
    patterns = []
    for source in sources:
        if parts := re.findall(r"[^\s_-]+", source.strip().split("://")[-1].rstrip("/")):
            spelt = r"[\s_-]+".join(map(re.escape, parts))
            patterns.append((source, re.compile(rf"(?<![a-z0-9]){spelt}(?![a-z0-9])", re.I)))
    return patterns


def _reached(call: Call) -> Iterator[str]:
    """The URLs and search queries of a call. Merely naming a source, as in a note, reaches for nothing."""
    searches = not words("tools.reaching").isdisjoint(name_words(call.name))
    for key, value in leaves("", call.made.raw_text or call.args):
        parts = name_words(key)
        if not isinstance(value, str) or words("arguments.excluding").intersection(parts):
            continue
        if searches or words("arguments.reaching").intersection(parts):
            yield re.sub(r"(?<!\S)-site:\S+", "", value)
        else:
            yield from _URL.findall(value)
