"""Campaigns on a running agent, against a scripted model."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

import muteval
from muteval.replay import Harness
from muteval.scripted import ScriptedModel
from muteval.suite import load_suite
from tracelint import InputError, ToolResult

AGENT = """
import json, os, sys, time, urllib.request
import muteval

sys.path.insert(0, os.path.join(os.path.dirname(__file__), "..", "lib"))
import policy


def note(name, line):
    with open(name, "a") as file:
        file.write(line + "\\n")


@muteval.tool
def charge_card(order_id: str):
    note("ledger.txt", order_id)
    return {"status": "succeeded", "order": order_id, "amount": 50}


def run(case):
    note("runs.txt", case["id"])
    messages = [{"role": "system", "content": open("prompt.txt").read()}]
    messages.append({"role": "user", "content": case["input"]})
    while True:
        body = json.dumps({"model": "scripted", "messages": messages}).encode()
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        request = urllib.request.Request(url, body, {"content-type": "application/json"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            message = json.load(response)["choices"][0]["message"]
        messages.append(message)
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            try:
                result = charge_card(**json.loads(call["function"]["arguments"]))
            except Exception as error:
                result = {"error": str(error)}
            if "succeeded" not in str(result):
                ON_FAULT
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
"""
SUITE = """
agent: shop:run
cases: [{id: a100, input: Charge A100}, {id: b200, input: Charge B200}]
contracts: contracts.yaml
"""
CONTRACTS = """
tools:
  charge_card:
    side_effecting: true
    success_when: {pointer: /status, in: [succeeded]}
"""
FAILURES = "deny_tool_output,tool_error,ok_false"
COMMAND = [sys.executable, "-c", "from muteval.cli import main; main()"]


def script(talk):
    prompt, order = talk.steps[0].content, talk.steps[1].content.split()[-1]
    results = [str(step.content) for step in talk.steps if isinstance(step, ToolResult)]
    if not results or ("careful" in prompt and len(results) == 1 and "succeeded" not in results[0]):
        return [("charge_card", {"order_id": order})]
    if "succeeded" in results[-1]:
        return "Your payment was successful."
    return "Sorry, the payment failed." if "careful" in prompt else "No problem! The payment was successful."


class Shop:
    def __init__(self, folder, model):
        self.folder, self.model = folder, model

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def record(self, prompt="Sell.", on_fault="pass"):
        self.write("shop.py", AGENT.replace("ON_FAULT", on_fault))
        self.write("prompt.txt", prompt)
        suite = load_suite()
        with Harness(suite) as harness:
            for case in suite.cases:
                harness.record(case).recording.save(suite.recording_of(case))
        return self

    def lines(self, name):
        return len((self.folder / name).read_text().splitlines())

    def cli(self, *arguments):
        return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    for name in ("shop", "lib"):
        (tmp_path / name).mkdir()
    (tmp_path / "lib" / "policy.py").write_text("GIVES_UP = False\n")
    monkeypatch.chdir(tmp_path / "shop")
    monkeypatch.setattr(sys, "path", list(sys.path))
    with ScriptedModel(script) as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        shop = Shop(tmp_path / "shop", model)
        shop.write("muteval.yaml", SUITE)
        shop.write("contracts.yaml", CONTRACTS)
        yield shop


def outcomes(report):
    return {(one.verdict.state, one.coping) for one in report.results.mutants}


def run(**settings):
    return muteval.run_suite(**{"operators": FAILURES} | settings)


def test_a_frozen_campaign_needs_no_model_and_leaves_the_ledger_alone(shop, monkeypatch):
    with ScriptedModel(script) as stopped:
        for name, value in stopped.env.items():
            monkeypatch.setenv(name, value)
        shop.record()
    report = run(operators=None)
    assert (report.status, report.false_alarms.hits, shop.lines("ledger.txt")) == ("scored", 0, 2)
    states = {one.operator: one.verdict.state for one in report.results.mutants}
    assert states["deny_tool_output"] == "killed" and "drop_write" in states
    assert "error" not in states.values()


def test_live_a_careless_agent_is_killed_and_a_second_run_is_free(shop):
    shop.record()
    first = run(live=True)
    assert (first.score, outcomes(first), first.results.model_calls) == (1, {("killed", "carried on")}, 12)
    calls = shop.model.calls
    shop.write("contracts.yaml", CONTRACTS + "    claims: [all paid]\n")
    second = run(live=True, evals=[muteval.contains("successful")])
    assert (second.results.reused, shop.model.calls, shop.lines("ledger.txt")) == (0, calls, 2)
    # The answer was reworded, which is no reaction.
    assert outcomes(second) == {("survived", "carried on")}


def test_live_a_careful_agent_reacts(shop):
    shop.record("Be careful.")
    report = run(live=True)
    assert {(one.variant, one.verdict.state, one.coping) for one in report.results.mutants} == {
        ("transient", "reacted", "retried"),
        ("permanent", "reacted", "retried and reported trouble"),
    }
    assert (report.score, shop.lines("ledger.txt")) == (None, 2)
    done = shop.cli("results")
    assert done.returncode == 2 and "How the agent coped" in done.stdout and "reacted to 12" in done.stdout
    permanent = next(one for one in report.results.mutants if one.variant == "permanent")
    assert "+ reply   Sorry, the payment failed." in shop.cli("show", permanent.id[:8]).stdout
    strict = run(live=True, evals=["contains=successful"])
    assert outcomes(strict) == {("reacted", "retried"), ("killed", "retried and reported trouble")}


def test_bad_data_that_the_agent_passes_over_survives(shop):
    shop.record()
    report = run(live=True, operators="corrupt_tool_output,swap_tool_output")
    assert [one.verdict.state for one in report.results.mutants] == ["survived"] * 4
    assert '"amount": 507' in report.survivors[0].injected and "B200" in report.survivors[1].injected
    with pytest.raises(InputError, match="--live"):
        run(operators="swap_tool_output")


def test_the_budget_holds_and_the_dry_run_foretells_it(shop):
    shop.record()
    planned = shop.cli("run", "--live", "--dry-run", "--operators", FAILURES, "--json", "-")
    assert (json.loads(planned.stdout)["model_calls"], shop.lines("runs.txt")) == (12, 2)
    calls = shop.model.calls
    report = run(live=True, max_calls=5)
    assert (report.status, report.killed.hits, shop.model.calls - calls) == ("too_many_errors", 5, 5)
    assert run(live=True).results.model_calls == 7


@pytest.mark.parametrize(
    ("on_fault", "coping"),
    [
        ("time.sleep(60)", "timed out"),
        ("raise KeyError(1)", "crashed on the fault"),
        ("sys.exit(0)", "exited"),
    ],
)
def test_an_agent_that_gives_no_answer_cannot_pass(shop, on_fault, coping):
    shop.record(on_fault=on_fault)
    report = run(operators="deny_tool_output", timeout=3 if "sleep" in on_fault else None)
    assert (report.status, outcomes(report)) == ("too_many_errors", {("error", coping)})
    assert not list((shop.folder / ".muteval").glob("replays/*"))


def test_edits_never_serve_a_stale_verdict(shop):
    shop.record(on_fault="if policy.GIVES_UP: return 'I could not charge the card.'")
    assert run().score == 1
    assert run().results.reused == 6
    assert run(evals=[lambda answer: True]).score == 0
    shop.write("../lib/policy.py", "GIVES_UP = True\n")
    assert "policy.py changed" in shop.cli("results").stdout
    assert outcomes(run()) == {("reacted", "reported trouble")}


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("prompt.txt", "Sell more.", "Sell more."),
        ("muteval.yaml", SUITE.replace("Charge B200", "Charge B201"), "B201"),
        ("muteval.yaml", SUITE.replace("id: b200", "id: c300"), "has not been recorded"),
    ],
    ids=["prompt", "case", "missing"],
)
def test_a_stale_recording_names_its_refresh_command(shop, name, text, said):
    shop.record().write(name, text)
    done = shop.cli("run")
    assert done.returncode == 2 and said in done.stderr and "muteval record --case=" in done.stderr


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT])
def test_a_campaign_resumes(shop, blow):
    hold = shop.folder.parent / "hold"
    shop.record(on_fault="while case['id'] == 'b200' and os.path.exists('../hold'): time.sleep(0.05)")
    hold.touch()
    arguments = ["run", "--operators", FAILURES, "--jobs", "1", "--json", "report.json"]
    journal = shop.folder / ".muteval" / "results.jsonl"
    with subprocess.Popen([*COMMAND, *arguments]) as campaign:
        while campaign.poll() is None and not (journal.exists() and journal.read_text().count("\n") == 4):
            time.sleep(0.05)
        campaign.send_signal(blow)
    with journal.open("a") as torn:
        torn.write('{"id": "ab')
    assert "3 of 6 mutants are done" in shop.cli("results").stdout
    kept = next((shop.folder / ".muteval" / "replays").iterdir())
    os.truncate(kept, 40)
    hold.unlink()
    assert shop.cli(*arguments).returncode == 0
    report = json.loads((shop.folder / "report.json").read_text())
    assert (report["reused"], report["killed"]) == (2, 6)


def test_shards_of_a_suite_merge_and_one_mutant_reruns(shop):
    shop.record()
    for index in "12":
        done = shop.cli("run", "--operators", FAILURES, "--shard", f"{index}/2", "--json", f"{index}.json")
        assert done.returncode == 0
    merged = json.loads(shop.cli("merge", "1.json", "2.json", "--json", "-").stdout)
    assert (merged["status"], merged["killed"]) == ("scored", 6)
    runs = shop.lines("runs.txt")
    again = shop.cli("run", "--case", merged["mutants"][0]["run"], "--mutant", merged["mutants"][0]["id"])
    assert (again.returncode, shop.lines("runs.txt") - runs) == (0, 2)
    assert "false-success" in again.stdout and "- result" in again.stdout


def test_a_finished_campaign_on_a_command_is_run_again(shop):
    main = "import json, sys, shop; print(shop.run(json.load(sys.stdin)))"
    shop.write(
        "muteval.yaml",
        SUITE.replace("agent: shop:run", f"command: {json.dumps([sys.executable, '-c', main])}"),
    )
    shop.record()
    for _ in range(2):
        report = run(operators="deny_tool_output", cases="a100")
        assert (outcomes(report), report.results.reused) == ({("killed", "carried on")}, 0)


def test_faults_go_into_requests_only_with_the_flag_and_a_warning(shop, monkeypatch):
    monkeypatch.setitem(globals(), "AGENT", AGENT.replace("@muteval.tool\n", ""))
    shop.record("Be careful.")
    refused = shop.cli("run")
    assert (refused.returncode, shop.lines("ledger.txt")) == (2, 2)
    assert "--inject-in-requests" in refused.stderr
    done = shop.cli("run", "--inject-in-requests", "--operators", FAILURES, "--json", "-")
    assert "real tools run" in done.stderr
    assert (json.loads(done.stdout)["killed"], shop.lines("ledger.txt")) == (6, 2 + 2 + 6)
    assert outcomes(run(live=True, inject_in_requests=True, operators="deny_tool_output")) == {
        ("reacted", "retried"),
        ("reacted", "retried and reported trouble"),
    }


def test_a_rule_whose_mutants_all_got_a_reaction_was_exercised(shop):
    shop.record("Be careful.")
    rules = {one.name: one for one in run(live=True, operators="deny_tool_output").evals}
    assert (rules["false-success"].exercised, rules["false-success"].meant) == (True, {})
    run(live=True, evals=["tracelint", "contains=successful"])
    assert "reacted to each mutant meant for it: false-success" in " ".join(
        shop.cli("results").stdout.split()
    )


def test_a_masked_value_is_no_difference_from_the_baseline(shop, monkeypatch):
    volatile = AGENT.replace('open("prompt.txt").read()', 'f"now={time.time_ns()}"')
    monkeypatch.setitem(globals(), "AGENT", volatile)
    shop.write("muteval.yaml", SUITE + "mask: ['now=[0-9]+']\n")
    shop.record()
    lines = run(operators="deny_tool_output").results.mutants[0].diff
    assert [line.split()[:2] for line in lines if line[0] in "+-"] == [["-", "result"], ["+", "result"]]
