"""Usual chat lines have a quick reader, and a user must never be able to tell that it was used."""

import json
import random

import pytest

from tracelint import InputError, Trace, read_traces
from tracelint.readers import messages

TEXTS = ["Done.", "", " ", "é 好", "a < b", "<think>hm</think> Done.", "<tool_response>1</tool_response>"]
TEXTS += ['<tool_call>{"name": "pay"}</tool_call>', '<tools>[{"name": "pay"}]</tools>']
ARGUMENTS = ['{"id": 1}'] * 30 + ["", "[]", "{", '"{}"', '{"x": NaN}', {"id": 1}, None]
EXTRAS = {
    "name": ["pay", "", None, 1],
    "refusal": [None, "No."],
    "annotations": [[], [{"type": "url_citation"}]],
    "function_call": [None, {"name": "pay", "arguments": "{}"}],
    "tool_calls": [None, []],
    "tool_call_id": [None, "", "c"],
    "content": [None, 7, [{"type": "text", "text": "Hello"}]],
    "role": ["user", "developer", "tool", "robot"],
    "error": ["down"],
}
ENVELOPE = {
    "run_id": ["a", 0, None],
    "id": ["b", {"x": 1}],
    "final": ["Bye.", 3],
    "tools": [[{"type": "function", "function": {"name": "pay", "description": "Pays."}}], "[]", 5],
    "system": ["Be kind."],
}


def some_of(chance, choices, share):
    return {key: chance.choice(values) for key, values in choices.items() if chance.random() < share}


def some_run(chance):
    def text():
        return chance.choice(TEXTS) if chance.random() < 0.15 else "Hello."

    talk = [{"role": "system", "content": text()}, {"role": "user", "content": text()}]
    for _ in range(chance.randint(0, 3)):
        functions = [{"name": "pay", "arguments": chance.choice(ARGUMENTS)}] * chance.randint(1, 2)
        calls = [{"id": f"c{n}", "type": "function", "function": one} for n, one in enumerate(functions)]
        talk.append({"role": "assistant", "content": chance.choice([None, text()]), "tool_calls": calls})
        talk += [{"role": "tool", "tool_call_id": call["id"], "content": text()} for call in calls]
    talk.append({"role": "assistant", "content": text()})
    return some_of(chance, ENVELOPE, 0.2) | {
        "messages": [one | some_of(chance, EXTRAS, 0.01) for one in talk]
    }


def read(path):
    return [str(one) if isinstance(one, InputError) else repr(one) for one in read_traces(path)]


@pytest.mark.parametrize("seed", range(2))
def test_the_quick_reader_gives_what_the_full_one_does(seed, tmp_path, monkeypatch):
    chance = random.Random(seed)
    lines = [f"{json.dumps(some_run(chance))}\n".encode() for _ in range(600)]
    (path := tmp_path / "runs.jsonl").write_bytes(b"".join(lines))
    assert 100 < sum(messages.usual_run(line, "", 1) is not None for line in lines) < 500
    monkeypatch.setattr("tracelint.readers.records._QUICK_TRIES", len(lines))
    quick = read(path)
    monkeypatch.setattr("tracelint.readers.catalogue.usual_run", None)
    assert read(path) == quick
    monkeypatch.setattr(messages, "left_unread", lambda chat, all, line: all)
    assert read(path) == quick


CALL = {"id": "c", "function": {"name": "pay", "arguments": "{}"}}
LINE = json.dumps({"messages": [{"role": "assistant", "content": "é", "tool_calls": [CALL]}]}).encode()


@pytest.mark.parametrize(
    ("between", "runs", "errors"),
    [
        (b"\r\n", [1, 2, 3], []),
        (b"\n\n", [1, 3, 4], []),
        (b"\r", [1, 2, 3], []),
        (b"", [1, 1, 2], []),
        (b"\n\xef\xbb\xbf", [1, 2, 3], []),
        (b"\n{\n", [1, 3, 4], [2]),
        (b'\n{"messages": "\xff"}\n', [1, 3, 4], [2]),
    ],
)
def test_an_odd_line_costs_no_run_and_no_line_number(between, runs, errors, tmp_path):
    (path := tmp_path / "runs.jsonl").write_bytes(LINE + b"\n" + LINE + between + LINE + b"\n" + LINE)
    items = list(read_traces(path))
    assert [one.line - 1 for one in items if isinstance(one, Trace)] == [0, *runs]
    assert [one.line - 1 for one in items if isinstance(one, InputError)] == errors
