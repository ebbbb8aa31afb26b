"""Two parsers read JSON lines, and a user must never be able to tell which one did."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracelint import ToolCall, read_traces
from tracelint.support.values import parse_usual

SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8
)
PIECES = st.sampled_from([*'{}[]":,\\ \t\f.-+eE019', "NaN", "Infinity", "null", "\\u", "d83d", "dc00", "é"])


@settings(max_examples=200)
@given(VALUES, st.booleans())
def test_the_quick_parser_gives_what_json_gives(value, ensure_ascii):
    text = json.dumps(value, ensure_ascii=ensure_ascii)
    assert repr(parse_usual(text.encode())) == repr(json.loads(text))


@settings(max_examples=500)
@given(st.lists(PIECES, max_size=6).map("".join))
def test_the_quick_parser_accepts_nothing_that_json_refuses(text):
    try:
        value = parse_usual(text.encode())
    except ValueError:
        return
    assert repr(value) == repr(json.loads(text))


@pytest.mark.parametrize(
    "written",
    ["NaN", "-Infinity", str(2**128 + 1), "0.1", "1e400", '"\\ud83d"', "[" * 250 + "]" * 250],
    ids=lambda written: written[:12],
)
@pytest.mark.parametrize("as_text", [True, False])
def test_an_unusual_value_is_read_exactly(written, as_text, tmp_path):
    arguments = f'{{"value": {written}}}'
    function = f'{{"name": "save", "arguments": {json.dumps(arguments) if as_text else arguments}}}'
    message = (
        f'{{"role": "assistant", "content": null, "tool_calls": [{{"id": "c", "function": {function}}}]}}'
    )
    (path := tmp_path / "runs.jsonl").write_text(f'{{"messages": [{message}]}}\n' * 2)
    calls = [step for trace in read_traces(path) for step in trace.steps if isinstance(step, ToolCall)]
    assert [repr(call.args) for call in calls] == [repr(json.loads(arguments))] * 2
