"""Loads the built-in rules, one YAML file each."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from pkgutil import resolve_name

from tracelint.checks import Check
from tracelint.documents import Node, load_bundled
from tracelint.files import RULES_FOLDER
from tracelint.findings import Severity


@dataclass(frozen=True, eq=False)
class Rule:
    id: str
    severity: Severity
    check: Check
    path: Path

    @cached_property
    def document(self) -> Node:
        """The whole file: `summary`, `why`, `instead` and `examples`."""
        return Node.of(load_bundled(self.path))


@cache
def built_in_rules() -> Mapping[str, Rule]:
    rules = {}
    for path in sorted(RULES_FOLDER.glob("*.yaml")):
        # Linting needs only the first paragraph, and start-up is paid on every commit.
        head = load_bundled(path, until="\n\n")
        rules[path.stem] = Rule(path.stem, head["severity"], resolve_name(head["check"]), path)
    return rules
