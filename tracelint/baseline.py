"""Accepted findings, counted by file and kind: nothing in a kind changes when a trace is recorded again."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import orjson

from tracelint.contracts import ToolContract
from tracelint.documents import MAX_CHARACTERS, file_schema, load_document
from tracelint.engine import Linter
from tracelint.errors import InputError
from tracelint.files import STDIN
from tracelint.findings import Finding, RunReport
from tracelint.ignores import relative
from tracelint.payloads import as_text
from tracelint.safe_text import REDACTED, escape_json, is_secret_name, printable
from tracelint.saving import replace_whole
from tracelint.trace import ToolCall

VERSION = 1
_SCHEMA = Path(__file__).parent / "schemas" / "baseline.json"
# Their messages name the argument or the required tool at fault, and quote no reply.
_NAMING_RULES = ("invalid-arguments", "ungrounded-argument", "unmet-precondition")
_DECLARATIONS = ("schema", "output_schema", "side_effecting", "failure_when", "success_when", "claims")
_TESTS = {
    "contains": "contains",
    "pattern": "matches",
    "bounds": "range",
    "wants_present": "exists",
    "wants_absent": "absent",
}
_safe = lru_cache(maxsize=4096)(printable)


@dataclass
class _File:
    findings: Counter[str] = field(default_factory=Counter)
    unchecked: set[str] = field(default_factory=set)


class Baseline:
    """Sifts one check's runs. When `updating`, it accepts all that it sees, for `save` to write."""

    def __init__(self, path: str, linter: Linter, updating: bool) -> None:
        self.path = path
        self._folder = Path(path).absolute().parent
        self._linter = linter
        self._updating = updating
        self._coverage = {*map(_safe, _coverage(linter))}
        self._old_coverage: set[str] = set()
        self._old: dict[str, _File] = {}
        self._seen: dict[str, _File] = {}
        if os.path.lexists(path):
            self._load()
        elif not updating:
            raise InputError("there is no such baseline; --update-baseline writes it", path)
        self._missing = {n for n in self._old if n != STDIN and not os.path.lexists(self._folder / n)}
        # A recorder may put the time in a file's name, so new files inherit from those that are gone.
        self._inheritance = Counter[str]()
        for name in self._missing:
            self._inheritance.update(self._old[name].findings)

    def _load(self) -> None:
        root = load_document(self.path)
        if not isinstance(root["version"].value, int) or root["files"].value is None:
            raise root.error("is not a tracelint baseline")
        root.require_version(VERSION)
        root.validate(file_schema(_SCHEMA))
        self._old_coverage = set(root["coverage"].value)
        for name, entry in root["files"].value.items():
            self._old[name] = _File(Counter(entry.get("findings")), set(entry.get("unchecked", ())))

    def sift(self, items: Iterable[RunReport | InputError]) -> Iterator[RunReport | InputError]:
        for item in items:
            yield item if isinstance(item, InputError) else self._sifted(item)

    def _sifted(self, report: RunReport) -> RunReport:
        path = report.path or STDIN
        name = path if path == STDIN else _safe(relative(str(Path(path).absolute()), self._folder))
        seen = self._seen.setdefault(name, _File())
        seen.unchecked.update(_kind(gap.rule, gap.tool) for gap in report.unchecked)
        new = []
        for finding in report.findings:
            kind = _kind(finding.rule, finding.tool, *self._names_in(finding, report))
            seen.findings[kind] += 1
            if not self._updating and not self._accepts(name, kind):
                new.append(finding)
        return replace(report, findings=new, accepted=len(report.findings) - len(new))

    def _accepts(self, name: str, kind: str) -> bool:
        if name in self._old and name not in self._missing:
            return self._seen[name].findings[kind] <= self._old[name].findings[kind]
        self._inheritance[kind] -= 1
        return self._inheritance[kind] >= 0

    def _names_in(self, finding: Finding, report: RunReport) -> list[str]:
        call = report.trace.steps[finding.step]
        if finding.rule not in _NAMING_RULES or not isinstance(call, ToolCall):
            return []
        contract = self._linter.contracts[call.name]
        names = {needed.tool for needed in contract.requires}
        if finding.rule != "unmet-precondition":
            names = {*call.args, *(contract.schema.properties if contract.schema else ())}
        return sorted(names.intersection(re.findall(r"[\w-]+", finding.message)))

    def losses(self) -> list[str]:
        """What could be checked when the baseline was written, and now cannot."""
        lost = [f"{item} is gone" for item in sorted(self._old_coverage - self._coverage)]
        anywhere = {kind for file in self._old.values() for kind in file.unchecked}
        for name, seen in self._seen.items():
            for kind in sorted(
                seen.unchecked - (self._old[name].unchecked if name in self._old else anywhere)
            ):
                if f"rule {kind.partition(' ')[0]}" in self._old_coverage:  # a new rule lost nothing
                    lost.append(f"{kind} is now unchecked in {name}")
        return lost

    def gone(self, whole: Callable[[], bool]) -> list[str]:
        """Accepted findings not found again. Only a `whole` check tells a deleted file from a renamed one."""
        places = [
            (name, self._old[name].findings - seen.findings)
            for name, seen in self._seen.items()
            if name in self._old and name not in self._missing
        ]
        if +self._inheritance and whole():
            places.append(("files that no longer exist", +self._inheritance))
        return [
            f"{kind} in {name} ({count} fewer)"
            for name, kinds in places
            for kind, count in sorted(kinds.items())
            if f"rule {kind.partition(' ')[0]}" in self._coverage
        ]

    def save(self) -> None:
        """Files that exist and were not checked keep their entries."""
        files = {name: file for name, file in self._old.items() if name not in self._missing} | self._seen
        entries = {
            name: {"findings": dict(sorted(file.findings.items())), "unchecked": sorted(file.unchecked)}
            for name, file in sorted(files.items())
        }
        body = {"version": VERSION, "coverage": sorted(self._coverage), "files": entries}
        text = escape_json(orjson.dumps(body, option=orjson.OPT_INDENT_2).decode()) + "\n"
        if len(text) > MAX_CHARACTERS:
            raise InputError(
                f"would be over {MAX_CHARACTERS // 2**20} MiB; keep one for each folder", self.path
            )
        replace_whole(self.path, text.encode())


def _kind(*parts: str | None) -> str:
    return " ".join(_safe(part) for part in parts if part)


def _coverage(linter: Linter) -> Iterator[str]:
    yield from (f"rule {rule.id}" for rule in linter.rules)
    yield from (f"off_limits {source}" for source in linter.contracts.off_limits)
    for tool, contract in linter.contracts.tools.items():
        yield f"contract {tool}"
        yield from (f"contract {tool} {declared}" for declared in _declared(contract))


def _declared(contract: ToolContract) -> Iterator[str]:
    yield from (key for key in _DECLARATIONS if getattr(contract, key))
    for needed in contract.requires:
        yield f"requires {needed.tool}"
        yield from (f"requires {needed.tool} same {name}" for name in needed.same)
    yield from (f"provided {name}" for name, origin in contract.value_origins.items() if origin == "provided")
    # Fewer ways to fail loosen a contract. Fewer ways to succeed tighten it, so those are not listed.
    for condition in contract.failure_when.conditions if contract.failure_when else ():
        pointer = condition.pointer.text or "/"
        yield from (
            f"failure_when {pointer} {name}" for key, name in _TESTS.items() if getattr(condition, key)
        )
        for value in condition.values:
            yield f"failure_when {pointer} in {REDACTED if is_secret_name(pointer) else as_text(value)}"
