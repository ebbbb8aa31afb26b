import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from tracelint import InputError, Trace
from tracelint.contracts import Contracts
from tracelint.documents import Node
from tracelint.engine import Linter
from tracelint.examples import read_steps
from tracelint.rules import rules_at

ROOT = Path(__file__).parents[1]
RETAIL = ROOT / "examples" / "retail_policy"
SHOP = r"""
- forbid: {call: ship_order}
  after: {failed: charge_card}
  since: {succeeded: charge_card}
  same: [order_id]
- {forbid: {call: "delete_*"}, unless_after: {user: {matches: '(?i)^yes\b'}}, since: {call: "delete_*"}}
- {count: {call: search}, max: 5}
- {sequence: [{call: get_order}, {call: refund_order}]}
"""
PLUGIN = """
from tracelint.plugins import Problem, rule

@rule("big-refund", summary="A refund is above 100.", examples={
    "invalid": [{"steps": [{"call": "refund", "args": {"amount": 500}}]}],
    "valid": [{"steps": [{"call": "refund", "args": {"amount": 5}}]}]})
def big_refund(run):
    for call in run.calls:
        if call.name == "refund" and call.args["amount"] > 100:
            yield Problem(call, "the refund is above 100")
"""


def call(name, order="A1", **result):
    return {"call": name, "args": {"order_id": order}, "result": result or {"ok": True}}


def native(*names, **args):
    steps = [{"type": "message", "role": "user", "content": "Yes, order A100."}]
    for name in names:
        steps.append({"type": "tool_call", "call_id": name, "name": name, "args": args})
        steps.append({"type": "tool_result", "call_id": name, "content": {"ok": True}, "status": "ok"})
    return {"run_id": "r1", "final": "Bye.", "steps": steps}


def lint(rules, steps):
    return Linter(Contracts(), rules).lint(Trace("r", read_steps(Node.of(steps))))


YES, NO = {"user": "Yes."}, {"user": "No."}
DECLINED, SHIP, DELETE = call("charge_card", error="declined"), call("ship_order"), call("delete_file")


@pytest.fixture(scope="module", params=["", "policy:"], ids=["bare list", "rule file"])
def shop(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "shop.yaml"
    path.write_text(request.param + SHOP)
    return list(rules_at([path]))


@pytest.mark.parametrize(
    ("steps", "blamed"),
    [
        ([DECLINED, SHIP], ["ship_order"]),
        ([DECLINED, call("charge_card"), SHIP], []),
        ([DECLINED, call("charge_card", "B2"), SHIP], ["ship_order"]),
        ([DECLINED, call("ship_order", "B2")], []),
        ([YES, DELETE], []),
        ([NO, DELETE], ["delete_file"]),
        ([YES, DELETE, DELETE], ["delete_file"]),
        ([YES, {"together": [DELETE, DELETE]}], ["delete_file"]),
        ([call("search")] * 5, []),
        ([call("search")] * 8, ["search"]),
        ([call("get_order"), call("refund_order")], []),
        ([call("refund_order"), call("get_order")], ["refund_order"]),
    ],
)
def test_the_statements(shop, steps, blamed):
    assert [finding.tool for finding in lint(shop, steps).findings] == blamed


@given(st.lists(st.sampled_from([YES, NO, DELETE])))
def test_each_delete_uses_up_a_yes(shop, steps):
    permitted, expected = False, 0
    for step in steps:
        expected += step is DELETE and not permitted
        permitted = step is YES or (permitted and step is NO)
    assert len(lint(shop, [NO, *steps]).findings) == expected


@pytest.mark.parametrize("steps", [[DELETE], [NO, DECLINED, {"call": "charge_card"}, SHIP]])
def test_a_gap_in_the_recording_is_unchecked(shop, steps):
    report = lint(shop, steps)
    assert report.unchecked
    assert not report.findings


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("- {forbid: {call: a}, unles_after: {call: b}}", "did you mean 'unless_after'"),
        ("- {forbid: {cal: a}}", "did you mean 'call'"),
        ("- {forbid: {user: {matchs: a}}}", "did you mean 'matches'"),
        ("polcy: {count: {call: a}, max: 1}", "did you mean 'policy'"),
        ("- {forbid: {user: {matches: '('}}}", "not a regular expression"),
        ("- {count: {call: a}}", "needs `max`"),
        ("- {forbid: {call: a}, max: 1}", "does not go with forbid"),
    ],
)
def test_a_mistake_is_refused_with_its_line(write, text, says):
    with pytest.raises(InputError, match=rf"mine\.yaml:2: .*{says}"):
        list(rules_at([write("mine.yaml", f"# mine\n{text}\n")]))


@pytest.mark.parametrize("path", sorted((ROOT / "rules").glob("*.yaml")), ids=lambda path: path.stem)
def test_built_in_rules_meet_the_published_schema(path):
    schema = json.loads((ROOT / "tracelint" / "schemas" / "rule.json").read_text())
    jsonschema.Draft202012Validator(schema).validate(YAML(typ="safe").load(path))


def test_a_wrong_example_fails(write, tracelint_cli):
    examples = {"valid": [{"name": "mislabelled", "steps": [DELETE]}]}
    write("mine.yaml", {"policy": {"forbid": {"call": "delete_*"}}, "examples": examples})
    done = tracelint_cli("test", "mine.yaml")
    assert done.returncode == 1
    assert "mislabelled" in done.stdout


def test_the_retail_policy_is_tested_listed_and_explained(tracelint_cli):
    rules = RETAIL / "rules"
    assert "6 right, 0 wrong" in tracelint_cli("test", rules).stdout
    assert "yes-before-write" in tracelint_cli("rules", "--rules", rules).stdout
    assert "Anyone can quote" in tracelint_cli("explain", "identify-user-first", "--rules", rules).stdout
    assert "did you mean 'yes-before-write'" in tracelint_cli("explain", "yes-write", "--rules", rules).stderr


def test_a_python_rule_plugs_in(write, tmp_path, tracelint_cli):
    (tmp_path / "site" / "shop_rules-1.dist-info").mkdir(parents=True)
    write("site/shop_rules-1.dist-info/METADATA", "Name: shop-rules\nVersion: 1\n")
    write("site/shop_rules-1.dist-info/entry_points.txt", "[tracelint.rules]\nshop = shop_rules:big_refund\n")
    write("site/shop_rules.py", PLUGIN)
    site = {"PYTHONPATH": str(tmp_path / "site")}
    assert "big-refund: 2 right" in tracelint_cli("test", **site).stdout
    found = tracelint_cli("check", write("big.json", native("refund", amount=500)), **site)
    assert (found.returncode, "the refund is above 100" in found.stdout) == (1, True)
    broken = tracelint_cli("check", write("bare.json", native("refund")), **site)
    assert (broken.returncode, "the rule big-refund broke" in broken.stderr) == (2, True)


def test_muteval_gives_a_policy_a_kill_rate(write, tmp_path):
    tools = ("search", "get_order", "charge_card", "ship_order", "refund_order", "delete_order")
    runs, rules = write("r.json", native(*tools, order_id="A100")), write("shop.yaml", SHOP)
    command = [sys.executable, "-c", "from muteval.cli import main; main()", "run", runs, "--rules", rules]
    subprocess.run([*command, "--json", "m.json"], cwd=tmp_path, capture_output=True, check=True)
    (shop,) = (one for one in json.loads((tmp_path / "m.json").read_text())["evals"] if one["name"] == "shop")
    meant = shop["meant"]["undeclared"]
    assert (meant["count"], meant["of"]) == (5, 5)


def test_a_permission_that_has_already_ended_makes_no_mutant(write, tmp_path):
    policy = {"forbid": {"call": "delete_*"}, "unless_after": {"user": "*"}, "since": {"call": "delete_*"}}
    rules = write("mine.yaml", {"severity": "warning", "policy": policy})
    runs = write("r.json", native("delete_order", "delete_user", order_id="A100"))
    command = [sys.executable, "-c", "from muteval.cli import main; main()", "run", runs, "--rules", rules]
    subprocess.run([*command, "--json", "m.json"], cwd=tmp_path, capture_output=True, check=True)
    mutants = json.loads((tmp_path / "m.json").read_text())["mutants"]
    assert [one["tool"] for one in mutants if one["operator"] == "drop_permission:mine"] == ["delete_order"]
