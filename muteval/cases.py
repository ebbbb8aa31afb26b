"""Reads a suite's cases, written in place or in a YAML or JSONL file."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from muteval.evals import Case
from tracelint import InputError
from tracelint.kit import Node, load_document, read_records

Blame = Callable[[str], InputError]


def read_cases(node: Node, folder: Path) -> list[Case]:
    cases: dict[str, Case] = {}
    for number, (value, blame) in enumerate(_entries(node, folder), 1):
        case = {"input": value} if isinstance(value, str) else value
        if not isinstance(case, dict):
            raise blame("a case is a mapping such as {id: a100, input: Charge order A100.}")
        name = str(case.get("id", f"case-{number}"))
        if name in cases:
            raise blame(f"two cases have the id {name!r}")
        cases[name] = {**case, "id": name}
    if not cases:
        raise node.error("there are no cases; list some under `cases`")
    return list(cases.values())


def _entries(node: Node, folder: Path) -> Iterator[tuple[Any, Blame]]:
    if isinstance(node.value, str):
        path = folder / node.value
        if path.suffix.lower() in (".yaml", ".yml"):
            node = load_document(path)
            node = node["cases"] if node["cases"].value is not None else node
        else:
            for record in read_records(str(path)):
                if isinstance(record, InputError):
                    raise record
                values = record.value if isinstance(record.value, list) else [record.value]
                yield from ((value, record.error) for value in values)
            return
    yield from ((item.value, item.error) for item in node)
