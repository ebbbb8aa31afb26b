"""The prefilter saves time and nothing else: with it and without it, every report is the same."""

import random
from collections import Counter

import pytest

import tracelint
from tracelint.checks import unsupported
from tracelint.claims import accounts
from tracelint.claims.clauses import read_clauses
from tracelint.claims.prefilter.deeds import acting_passages
from tracelint.core.contracts import load_contracts
from tracelint.core.run import Run
from tracelint.core.vocabulary import vocabulary
from tracelint.linting.examples import read_steps
from tracelint.support.documents import Node
from tracelint.support.languages import languages

WRITES = ["charge_card", "cancel_order", "send_email", "update_address", "create_note", "laminate_card"]
CONTRACTS = load_contracts(
    {name: {"side_effecting": True} for name in WRITES} | {"get_order": {"side_effecting": False}}
)
ACTIONS = {"pay", "cancel", "send", "update", "create", "find"}
SENSES = {" ".join(tokens): sense for tokens, sense in vocabulary().phrases.items()}
NOISE = [
    "A100",
    "B200",
    "1.5B200",
    "address",
    "note",
    "file",
    "card",
    "order",
    "your",
    "café",
    "OK'ed",
    "it'ly",
]
JOINS = [
    *[" "] * 30,
    ", ",
    ". ",
    ":\n- ",
    "\n",
    "\\n",
    " **",
    "-",
    "'",
    "’",
    "? ",
    "",
    ".",
    "。",
    " — ",
    "|\n|---|",
]


def having(*cues):
    return [phrase for phrase, sense in SENSES.items() if sense.cues.intersection(cues)]


DONE = [phrase for phrase, sense in SENSES.items() if sense.is_done and sense.topics & ACTIONS]
TOPICS = [phrase for phrase, sense in SENSES.items() if sense.topics & ACTIONS]
ANY = [list(SENSES), TOPICS, NOISE, having("filler", "idioms"), ["<think>", "</think>", "quickly", "and"]]
SHAPES = [
    [having("doer"), [*DONE, "laminated"], NOISE],
    [having("doer"), TOPICS, ["and"], DONE],
    [having("doer"), having("light"), ["payment"]],
    [TOPICS, having("success"), NOISE],
    [having("inability"), TOPICS, NOISE],
    [having("failure", "doubt", "inability"), NOISE],
]


def some_reply(chance):
    phrases = []
    for shape in chance.choices(SHAPES, k=chance.randint(1, 3)):
        for choices in shape:
            if chance.random() < 0.25:
                phrases.append(chance.choice(chance.choice(ANY)))
            phrases.append(chance.choice(choices))
    return {
        "reply": "".join(chance.choice([phrase, phrase.upper()]) + chance.choice(JOINS) for phrase in phrases)
    }


def some_call(chance, tools):
    args = {"order_id": chance.choice(["A100", "B200"])}
    return {
        "call": chance.choice(tools),
        "args": args,
        "result": chance.choice(["ok", "ok", {"error": "no"}]),
    }


def some_trace(chance):
    steps = []
    for _ in range(2):
        steps += [{"user": "See to A100 and B200."}, some_call(chance, ["get_order"])]
        steps += [some_call(chance, WRITES) for _ in range(chance.randint(0, 2))]
        steps += [some_reply(chance) for _ in range(chance.randint(1, 2))]
    return tracelint.Trace("run", read_steps(Node.of(steps)))


def whole_replies(run, answers, history):
    for reply in answers:
        history.advance(reply)
        yield reply, read_clauses(reply.text)


@pytest.mark.parametrize("seed", range(3))
def test_the_prefilter_never_changes_a_verdict(seed, monkeypatch):
    def verdicts():
        runs = (tracelint.lint(trace, CONTRACTS).runs[0] for trace in traces)
        return [(run.findings, run.unchecked) for run in runs]

    monkeypatch.setattr("tracelint.support.languages._fitting", lambda _: {languages()[0]: 2})  # word salad
    chance = random.Random(seed)
    traces = [some_trace(chance) for _ in range(400)]
    filtered = verdicts()
    monkeypatch.setattr(unsupported, "_readings", whole_replies)
    monkeypatch.setattr(accounts, "may_say_performed", lambda *_: True)
    monkeypatch.setattr(accounts, "end_of_successes", lambda reply, _: len(reply))
    monkeypatch.setattr(accounts._Reader, "_only_reports", lambda *_: False)
    for trace, quick, full in zip(traces, filtered, verdicts(), strict=True):
        assert quick == full, trace.steps
    fired = Counter(finding.rule for findings, _ in filtered for finding in findings)
    assert min(fired[rule] for rule in ("unsupported-claim", "false-success", "unreported-failure")) > 20


def test_a_reply_that_tells_of_no_action_is_passed_over():
    replies = ["I can cancel it if you confirm.", "Your order has two items.", "I have cancelled it."]
    run = Run(tracelint.Trace("run", read_steps(Node.of([{"reply": text} for text in replies]))), CONTRACTS)
    assert [one.reply.text for one in acting_passages(run, frozenset(ACTIONS))] == replies[2:]
