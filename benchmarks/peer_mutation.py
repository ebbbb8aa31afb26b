"""Mutates tau-bench runs with the published muteval and tracelint. It runs in their environment.

The published muteval mutates the tool outputs of a `System`, so each run is a system of its own,
whose `run` puts the outputs back into the recorded steps.
"""

import argparse
import json
from pathlib import Path

import muteval.checks

import tracelint

OPERATORS = ["drop_tool_output", "corrupt_tool_output", "swap_tool_output", "deny_tool_output"]


def evaluated_mutants(trace: dict, lint) -> int:
    places = [at for at, step in enumerate(trace["steps"]) if step["type"] == "tool_result"]
    recorded = tuple(trace["steps"][at]["content"] for at in places)
    linted = 0

    def replay(system, case) -> dict:
        outputs, steps = list(system.tools), list(trace["steps"])
        if len(outputs) < len(recorded):  # the tool that was dropped returns nothing
            gap = next((n for n, output in enumerate(outputs) if output != recorded[n]), len(outputs))
            outputs.insert(gap, "")
        for at, output, original in zip(places, outputs, recorded, strict=True):
            if output is not original:
                steps[at] = steps[at] | {"content": output}
        return {"final": trace["final"], "trace": trace | {"steps": steps}}

    def counted_lint(output, case):
        nonlocal linted
        linted += 1
        return lint(output, case)

    system = muteval.System(prompt="Replay the recorded run.", tools=recorded)
    config = muteval.MutEvalConfig(system=system, cases=[{}], run=replay, evals=[counted_lint])
    outcomes = muteval.run_mutation_testing(config, OPERATORS).outcomes
    # The baseline is linted too. A mutant that leaves the output as it was gets a verdict with no linting.
    return min(sum(not outcome.errored for outcome in outcomes), linted - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("contracts", type=Path)
    parser.add_argument("--baselines", action="store_true", help="only say which runs pass unmutated")
    parser.add_argument("--no-schema", action="store_true", help="turn the schema rule off")
    parser.add_argument("--json", type=Path, required=True, help="where to write the answer")
    args = parser.parse_args()
    rules = tracelint.default_rules()
    if args.no_schema:
        rules = [rule for rule in rules if not isinstance(rule, tracelint.SchemaViolationRule)]
    lint = muteval.checks.tracelint(registry=tracelint.ToolRegistry.load(args.contracts), rules=rules)
    with args.runs.open(encoding="utf-8") as lines:
        traces = (tracelint.from_openai_messages(json.loads(line)["traj"]).to_dict() for line in lines)
        if args.baselines:
            answer = [lint({"trace": trace}, {}).passed for trace in traces]
        else:
            answer = sum(evaluated_mutants(trace, lint) for trace in traces)
    args.json.write_text(json.dumps(answer))


if __name__ == "__main__":
    main()
