import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracelint.core.payloads import decode, decode_arguments
from tracelint.support.validation import Schema, UnusableSchemaError

DECLINED = {"status": "declined", "ok": False}
BLOCKS = [{"type": "text", "text": json.dumps(DECLINED)}]


@pytest.mark.parametrize(
    "content",
    [
        DECLINED,
        json.dumps(DECLINED),
        json.dumps(json.dumps(DECLINED)),
        repr(DECLINED),
        "status='declined' ok=False",
        "Charge(status='declined', ok=False)",
        BLOCKS,
        {"content": BLOCKS, "isError": False},
        json.dumps({"content": [], "structuredContent": DECLINED}),
        {"type": "tool", "tool_call_id": "c", "content": json.dumps(DECLINED)},
    ],
)
def test_wrappings_come_off(content):
    payload = decode(content)
    assert (payload.value, payload.flagged) == (DECLINED, False)


def test_an_envelope_keeps_its_error_flag():
    assert decode({"content": BLOCKS, "is_error": True}).flagged


@pytest.mark.parametrize("content", ["Error: no", "[see above]", "{", "[" * 5000, [], None, {"content": "x"}])
def test_anything_else_stays_as_it_is(content):
    assert decode(content).value == content


def test_a_python_call_is_not_run():
    assert decode("{'n': len('abc')}").value == {"n": "len('abc')"}


@given(st.text("{}[]()'\":,=ab1 -.*\\\0", max_size=20))
def test_any_text_decodes_to_something_that_can_be_shown(text):
    assert isinstance(decode(text).text, str)


@pytest.mark.parametrize(
    ("given", "args"), [("", {}), (None, {}), ('"{}"', {}), ("{}{}", None), ("[1]", None)]
)
def test_arguments(given, args):
    assert decode_arguments(given) == args


@pytest.mark.parametrize("value", ["\ud83d", 10**40, float("nan")], ids=range(3))
def test_values_that_rust_cannot_hold_are_still_judged(value):
    assert not Schema({"type": ["string", "number"]}).violations(value)
    assert Schema({"type": "array"}).violations(value)


def test_a_reference_outside_the_schema_is_not_followed(write):
    with pytest.raises(UnusableSchemaError, match="never fetched"):
        Schema({"$ref": write("other.json", {"type": "string"}).as_uri()}).violations(1)


@pytest.mark.parametrize("key", ["error", "content", "text", "jsonrpc", "texture", "price", "\ud83d"])
@pytest.mark.parametrize("margin", [0, 80])
def test_a_result_is_decoded_alike_with_and_without_the_quick_search(key, margin, monkeypatch):
    text = f'{{"a": "{"x" * margin}", "{key}": "é", "z": "{"x" * margin}"}}'
    monkeypatch.setattr("tracelint.core.payloads.is_loaded", lambda: False)
    slowly = decode(text)
    monkeypatch.setattr("tracelint.core.payloads.is_loaded", lambda: True)
    assert decode(text) == slowly
    is_telling = key in ("error", "content") or (not margin and key in ("text", "jsonrpc", "texture"))
    assert slowly.is_plain_object != is_telling


def test_a_word_that_only_the_two_ends_spell_is_read_alike_with_the_quick_search(monkeypatch):
    text = f'{{"a": "{"y" * 51}te {"y" * 20} xt{"y" * 56}"}}'
    monkeypatch.setattr("tracelint.core.payloads.is_loaded", lambda: False)
    slowly = decode(text)
    monkeypatch.setattr("tracelint.core.payloads.is_loaded", lambda: True)
    assert "text" in text[:60] + text[-60:]
    assert decode(text) == slowly
