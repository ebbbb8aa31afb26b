"""`Variants` must find what a full lint finds. If a rule now reaches further, mend `variants/reach.py`."""

import random
import sys
from collections import Counter
from dataclasses import replace
from functools import cache

import pytest

from tracelint import Contracts, Linter, Message, ToolCall, ToolResult, Trace, load_contracts, read_traces
from tracelint.linting.examples import examples_of
from tracelint.plugins import Run, Variants, built_in_rules

QUIET = ("And the weather?", "It is mild.")
SHOP = {
    "cancel_order": {"side_effecting": True},
    "get_order": {"side_effecting": False},
    "refund_order": {"side_effecting": True},
}
ASKED = ("Cancel order {}.", "Please refund {} again.", "What about the other one?", "Thanks.")
RESULTS = (
    *['{{"status": "ok", "id": "{}"}}'] * 4,
    '{{"status": "cancelled", "order_id": "{}"}}',
    '{{"error": "declined", "try": "{}"}}',
    "Error: timed out",
    "[]",
)
REPLIES = (
    "I have cancelled order {}.",
    "Order {} has been refunded.",
    "Done, it was successful.",
    "Sorry, I could not cancel order {}.",
    "That failed. I have refunded the order.",
    "Your reference is {}.",
    "Anything else?",
)


@cache
def examples():
    return [one for rule in built_in_rules().values() for one in examples_of(rule)]


def quiet_turns(rng, count):
    steps = []
    for _ in range(count):
        id = f"q{rng.random()}"
        steps += [Message("user", "And the weather?"), ToolCall(id, "get_weather", {"city": id})]
        steps += [ToolResult(id, "mild"), Message("assistant", "It is mild.")]
    return steps


def joined(rng):
    """Rules' examples in a row, with quiet turns between them."""
    first = rng.choice(examples())
    akin = [one for one in examples() if one.written.source == first.written.source]
    steps, has_batches = [], rng.random() < 0.5
    for nth, one in enumerate([first, *rng.choices(akin, k=2), *rng.choices(examples(), k=rng.randrange(2))]):
        for step in Run(one.trace, one.contracts).trace.steps:
            own = {} if isinstance(step, Message) else {"call_id": step.call_id and f"{nth}/{step.call_id}"}
            if isinstance(step, ToolCall) and step.batch is not None:
                own["batch"] = step.batch + 1000 * nth * has_batches
            steps.append(replace(step, **own))
        steps += quiet_turns(rng, rng.choice([0, 0, 0, 2, 5]))
    return replace(first.trace, steps=steps, final=None), first.contracts


def shopping(rng):
    """A talk about so few things that far steps bear on each other."""

    def one_of(texts):
        return rng.choice(texts).format(
            rng.choice(["A1001", "A1001", "B2002", f"C{rng.randrange(3000, 3006)}"])
        )

    steps = []
    for _ in range(rng.randint(2, 9)):
        steps.append(Message("user", one_of(ASKED)))
        for _ in range(rng.choice([0, 1, 1, 2, 4])):
            id, tool = str(len(steps)), rng.choice([*SHOP, *SHOP, "frob"])
            steps += [ToolCall(id, tool, {"order_id": one_of(["{}"])}), ToolResult(id, one_of(RESULTS))]
            steps += [Message("assistant", one_of(REPLIES))] * (rng.random() < 0.15)
        steps.append(Message("assistant", one_of(REPLIES)))
    return Trace("shop", steps), rng.choice([Contracts(), load_contracts(SHOP)])


def look_less_far(patch):
    """So that short runs reach the edges of what each rule reads."""
    limits = {"NEARBY": 3, "REPLIES_READ": 3, "FAR": 8, "_RECENT": 4, "_RESULTS_SEARCHED": 2}
    Variants(Linter(Contracts()), Trace("", []))  # imports the rest
    for name, module in [*sys.modules.items()]:
        for limit in limits.keys() & vars(module) if name.startswith("tracelint.") else ():
            patch(module, limit, limits[limit])


def edited(rng, trace, places):
    steps, at = list(trace.steps), rng.choice(places)
    for _ in range(rng.choice([1, 1, 2])):
        other = rng.choice(places)
        borrowed = [replace(one) for one in trace.steps[other : other + rng.randint(1, 3)]]
        results = [near for near in range(at, len(steps)) if isinstance(steps[near], ToolResult)]
        match rng.randrange(7), results[:1]:
            case 0, [near]:
                steps[near] = replace(steps[near], status="error", error=rng.choice(["timed out", "no"]))
            case 1, [near]:
                contents = [one.content for one in trace.steps if not isinstance(one, ToolCall)]
                steps[near] = replace(steps[near], content=rng.choice(contents), status="ok", error=None)
            case 2, _:
                del steps[at : at + rng.randint(1, 2)]
            case 3, _:
                steps[at:] = [one for one in borrowed if getattr(one, "role", "") != "user"]
            case 4, _:
                steps[at : at + rng.randint(0, 1)] = borrowed
            case _:
                steps[at:at] = [renamed(one) for one in borrowed if getattr(one, "role", "") != "user"]
    return replace(trace, steps=steps, final=None)


def renamed(step):
    if isinstance(step, ToolCall):
        return replace(step, call_id=f"{step.call_id}+", batch=None)
    return replace(step, call_id=f"{step.call_id}+") if isinstance(step, ToolResult) else step


def check(linter, original, traces):
    for trace, marks in zip(traces, Variants(linter, original).marks(traces), strict=True):
        report = linter.lint(trace)
        steps = report.trace.steps
        full = Counter((one.rule, one.severity, one.tool, repr(steps[one.step])) for one in report.findings)
        assert Counter((*one[:3], repr(one.step)) for one in marks) == full


def check_edits(rng, trace, contracts, count):
    trace = Run(trace, contracts).trace
    places = [at for at, step in enumerate(trace.steps) if not getattr(step, "call_id", "").startswith("q0")]
    places = [at for at in places if getattr(trace.steps[at], "content", "") not in QUIET] or [0]
    check(Linter(contracts), trace, [edited(rng, trace, places) for _ in range(count)])


@pytest.mark.parametrize(("make", "runs"), [(joined, 60), (shopping, 100)])
def test_any_edit_draws_what_a_full_lint_finds(make, runs, monkeypatch):
    look_less_far(monkeypatch.setattr)
    rng = random.Random(0)
    for _ in range(runs):
        check_edits(rng, *make(rng), 12)


@pytest.mark.parametrize(
    ("file", "contracts"),
    [("tau-bench/retail-grok-3.jsonl", "tau-bench-retail.json"), ("codex/vite-app.jsonl", None)],
)
def test_so_does_an_edit_of_a_public_run(corpus, file, contracts):
    runs = [one for one, _ in zip(read_traces([corpus / file]), range(10), strict=False)]
    trace = replace(runs[0], steps=[step for one in runs for step in one.steps])
    contracts = load_contracts(corpus / "contracts" / contracts) if contracts else Contracts()
    check_edits(random.Random(0), trace, contracts, 40)


def test_the_results_that_an_edit_keeps_are_not_judged_again(monkeypatch):
    trace = Trace("long", quiet_turns(random.Random(0), 200))
    variants, indexed, index = Variants(Linter(Contracts()), trace), [], Run.__init__
    monkeypatch.setattr(Run, "__init__", lambda run, *given: indexed.append(given[0]) or index(run, *given))
    steps = list(trace.steps)
    steps[402] = replace(steps[402], status="error")
    [marks] = variants.marks([replace(trace, steps=steps)])
    assert ("tool-failure", steps[401]) in [(one.rule, one.step) for one in marks]
    assert [len(one.steps) for one in indexed] == [2]


def call(tool, result, **arguments):
    id = f"{tool}/{result}"
    return [ToolCall(id, tool, arguments), ToolResult(id, result)]


def turn(*steps, reply="Anything else?"):
    return [Message("user", "Go on with order A1001."), *steps, Message("assistant", reply)]


LOOKED_UP = turn(*call("get_order", "open, QZ-58214", order_id="A1001"))
CANCELLED = turn(*call("get_order", "new", order_id="A1001"), *call("cancel_order", "ok", order_id="B2002"))
CLAIMED, OF_ANOTHER = turn(reply="I have cancelled order A1001."), "I have cancelled order D4004."
# The rule that the edit wakes, the steps, and the edit: where it starts and ends, and what it puts there.
FAR_EFFECTS = [
    (
        "false-success",
        turn(*call("cancel_order", "Error: no", order_id="A1001"), reply="That failed.") + turn(),
        (5, 6, [Message("assistant", "I have cancelled order A1001.")]),
    ),
    (
        "failed-data-used",
        LOOKED_UP + turn(*call("refund_order", "ok", order_id="A1001", amount=12.75)),
        (1, 3, call("get_order", "Error: stale total 12.75", order_id="A1001")),
    ),
    (
        "invented-data",
        LOOKED_UP + turn(*call("refund_order", "ok", order_id="A1001"), reply="Your reference is QZ-58214."),
        (1, 3, call("get_order", "open", order_id="A1001")),
    ),
    (
        "unsupported-claim",
        CANCELLED + turn(*call("cancel_order", "done", order_id="A1001")) + turn() * 2 + CLAIMED,
        (7, 9, call("cancel_order", "done", order_id="C3003")),
    ),
    (
        "unsupported-claim",
        CANCELLED + turn(*call("get_order", "open", order_id="C3003")) + turn() * 2 + turn(reply=OF_ANOTHER),
        (7, 9, call("get_order", "open", order_id="D4004")),
    ),
    (
        "duplicate-side-effect",
        turn(
            *call("refund_order", "ok", order_id="A1001"), *call("undo_refund_order", "ok", order_id="A1001")
        )[:-1]
        + call("refund_order", "ok", order_id="A1001"),
        (3, 5, []),
    ),
    (
        "contradicted-claim",
        turn(*call("Bash", "Exit code 1\n1 failed in 0.1s", command="pytest"), reply="All tests pass.")
        + call("Read", "x = 1", file_path="a.py"),
        (4, 6, []),
    ),
]


@pytest.mark.parametrize(("rule", "steps", "edit"), FAR_EFFECTS, ids=[one[0] for one in FAR_EFFECTS])
def test_an_edit_may_draw_a_finding_elsewhere(rule, steps, edit):
    linter, original, (start, end, new) = Linter(load_contracts(SHOP)), Trace("far", steps), edit
    trace = replace(original, steps=steps[:start] + new + steps[end:])
    before, after = ({one.rule for one in linter.lint(each).findings} for each in (original, trace))
    assert rule in after - before
    check(linter, original, [trace])
