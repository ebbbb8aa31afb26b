"""Prints mutants per CPU second beside the published muteval's, each with its own linter as the eval.

python benchmarks/mutation_speed.py CORPUS PEER_ENVIRONMENT [--runs N]

Both mutate the same tau-bench runs, which pass both linters, in one process for each domain. What a
process costs on a run with no calls is taken off. Only mutants with a verdict count, and no controls.
"""

import argparse
import json
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from lint_speed import cost
from public_runs import files_by_domain

import tracelint

BAR = 3
PEER_SCRIPT = Path(__file__).resolve().with_name("peer_mutation.py")
NO_CALLS = {"traj": [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hello."}]}


def ours(runs: Path, contracts: Path, *options: str) -> tuple[int, float]:
    command = [Path(sys.executable).with_name("muteval"), "run", runs, "--contracts", contracts, *options]
    report, seconds = timed([*command, "--json"], runs.parent, exits=(0, 2))  # 2: too few to score
    return sum(mutant["state"] != "error" for mutant in report["mutants"]), seconds


def peers(environment: Path, runs: Path, contracts: Path, *options: str) -> tuple[object, float]:
    command = [environment / "bin" / "python", PEER_SCRIPT, runs, contracts, *options, "--json"]
    return timed(command, runs.parent, exits=(0,))


def timed(command: list, folder: Path, exits: tuple[int, ...]) -> tuple[object, float]:
    """The JSON that a command writes to its last argument, and its CPU seconds."""
    report = folder / "report.json"
    report.unlink(missing_ok=True)
    seconds = cost([*command, report], folder, exits, repeats=1).cpu
    return json.loads(report.read_bytes()), seconds


def write(path: Path, lines: list[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def green_runs(files: list[Path], contracts: Path, count: int, peer, folder: Path) -> list[str]:
    """Runs from all over the files that pass both linters, since neither tool mutates a red one."""
    lines = []
    for path in files:
        text = path.read_text(encoding="utf-8").split("\n")
        for run in tracelint.lint(path, contracts).runs:
            if all(finding.severity != "error" for finding in run.findings):
                lines.append(text[run.line - 1])
    lines = spread(lines, 2 * count)
    passed, _ = peer(write(folder / "candidates.jsonl", lines), contracts, "--baselines")
    return spread([line for line, green in zip(lines, passed, strict=True) if green], count)


def spread(lines: list[str], count: int) -> list[str]:
    return lines if len(lines) <= count else [lines[n * len(lines) // count] for n in range(count)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("peer", type=Path, help="a virtual environment with muteval[tracelint]")
    parser.add_argument("--runs", type=int, default=12, help="for each domain")
    args = parser.parse_args()
    corpus, peer = args.corpus.resolve(), partial(peers, args.peer.resolve())
    tools = {
        "Ours": (ours,),
        # Each of these is linted with its controls, which makes them our slowest.
        "Ours, tool faults only": (ours, "--operators", "deny_tool_output,drop_tool_output,tool_error"),
        "Published": (peer,),
        "Published, schema rule off": (peer, "--no-schema"),
    }
    domains = {name: files for name, files in files_by_domain(corpus).items() if name.startswith("tau-bench")}
    if not domains:
        parser.error(f"{args.corpus} holds no tau-bench runs")
    runs, mutants, seconds = 0, Counter(), Counter()
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        idle = write(folder / "idle.jsonl", [json.dumps(NO_CALLS)])
        for domain, files in domains.items():
            contracts = corpus / "contracts" / f"{domain}.json"
            lines = green_runs(files, contracts, args.runs, peer, folder)
            chosen = write(folder / "runs.jsonl", lines)
            runs += len(lines)
            for name, (tool, *options) in tools.items():
                start_up = min(tool(idle, contracts, *options)[1] for _ in range(3))
                count, spent = tool(chosen, contracts, *options)
                mutants[name] += count
                seconds[name] += spent - start_up
    rate = {name: mutants[name] / seconds[name] for name in tools}
    print(f"{runs} runs\n")
    print("| Tool | Mutants | CPU seconds | Mutants a second | Times the published |")
    print("| --- | --- | --- | --- | --- |")
    for name in tools:
        figures = f"{mutants[name]:,} | {seconds[name]:.1f} | {rate[name]:,.0f}"
        print(f"| {name} | {figures} | {rate[name] / rate['Published']:.1f} |")
    return 0 if rate["Ours"] >= BAR * rate["Published"] else 1


if __name__ == "__main__":
    sys.exit(main())
