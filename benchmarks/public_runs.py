"""Finds the public tau-bench, tau2 and AgentDojo runs in a corpus folder."""

import json
from collections import defaultdict
from pathlib import Path

FAMILIES = {"tau-bench": "tau-bench", "tau2-bench": "tau2", "agentdojo": ""}
# gpt-oss repeats calls through a fault of its harness, and no-user runs have no replies.
LEFT_OUT = ("annotations", "gpt-oss", "no-user")


def files_by_domain(corpus: Path) -> dict[str, list[Path]]:
    """A domain's contracts are `contracts/<domain>.json`."""
    files = defaultdict(list)
    for folder, family in FAMILIES.items():
        for path in sorted((corpus / folder).glob("*.jsonl")):
            if not any(word in path.name for word in LEFT_OUT):
                files[f"{family}-{path.name.split('-')[0]}" if family else folder].append(path)
    return files


def passed_lines(path: Path) -> set[int]:
    """The lines of the runs that passed their task, by the benchmark's own score."""
    passed = set()
    with path.open(encoding="utf-8") as lines:
        for number, line in enumerate(lines, 1):
            run = json.loads(line)
            reward = (run.get("info") or run).get("reward_info") or {}
            if (
                run.get("utility", reward.get("components", {}).get("base_success", reward.get("reward")))
                == 1
            ):
                passed.add(number)
    return passed
