"""The valid and invalid example runs that stand beside each rule."""

from collections.abc import Iterator
from dataclasses import dataclass

from tracelint.contracts import Contracts, read_contracts
from tracelint.documents import Node
from tracelint.engine import Linter
from tracelint.findings import Finding
from tracelint.payloads import decode_arguments
from tracelint.rules import Rule
from tracelint.trace import Message, Step, ToolCall, ToolResult, Trace

_SPEAKERS = {"system": "system", "user": "user", "reply": "assistant"}


@dataclass(frozen=True, slots=True)
class Example:
    name: str
    valid: bool
    trace: Trace
    contracts: Contracts

    def findings(self, rule: Rule) -> list[Finding]:
        return Linter(self.contracts, [rule]).lint(self.trace).findings


def examples_of(rule: Rule) -> Iterator[Example]:
    examples = rule.document["examples"]
    for kind in ("invalid", "valid"):
        for node in examples[kind]:
            given = next(
                (at["contracts"] for at in (node, examples) if at["contracts"].value is not None), None
            )
            trace = Trace(node["name"].value, read_steps(node["steps"]))
            yield Example(
                trace.run_id, kind == "valid", trace, read_contracts(given) if given else Contracts()
            )


def read_steps(nodes: Node) -> list[Step]:
    """`user`, `reply`, `call` with its `args` and `result`, or `together` with calls made at once."""
    steps: list[Step] = []
    for node in nodes:
        if speaker := next((key for key in _SPEAKERS if key in node.value), None):
            steps.append(Message(_SPEAKERS[speaker], node[speaker].value))
            continue
        batch = len(steps)
        results: list[Step] = []
        for made in node.value.get("together") or [node.value]:
            call_id = f"c{len(steps)}"
            if "call" in made:
                args = decode_arguments(made.get("args"))
                raw_text = str(made["args"]) if args is None else None
                steps.append(
                    ToolCall(call_id, made["call"], args or {}, raw_text, made.get("schema"), batch=batch)
                )
            if "result" in made:
                results.append(ToolResult(call_id, made["result"]))
        steps += results
    return steps
