"""Reads the evals that a suite or a case declares."""

from collections.abc import Callable

from muteval.evals import EvalSource, contains, lint
from muteval.judges import read_judge
from tracelint.kit import Node, unknown


def _lint(node: Node, document: Node) -> EvalSource:
    return lint((node["fail_on"].value if isinstance(node.value, dict) else node.value) or None)


# By key, a factory that is given the value under that key, and the suite's whole document.
# An eval that is a dataclass with a `name` field can be renamed by a `name` beside the key.
KINDS: dict[str, Callable[[Node, Node], EvalSource]] = {
    "contains": lambda node, document: contains(str(node.value)),
    "tracelint": _lint,
    "judge": read_judge,
}


def read_eval(node: Node, document: Node) -> EvalSource:
    if isinstance(node.value, str):
        return node.value
    kind = next(iter(node.value), "")
    if kind not in KINDS:
        raise node.error(unknown("eval", kind, KINDS))
    return KINDS[kind](node[kind], document)
