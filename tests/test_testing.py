import json
import subprocess
import sys
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracelint import ToolCall
from tracelint.kit import match_calls
from tracelint.testing import assert_calls, assert_clean, call

ARGS = st.lists(st.dictionaries(st.sampled_from("xy"), st.integers(0, 1)), max_size=4)


@given(ARGS, ARGS, st.booleans(), st.booleans())
def test_matching_agrees_with_trying_every_pairing(made, wanted, ordered, only):
    possible = any(
        all(want.items() <= made[at].items() for want, at in zip(wanted, picks, strict=True))
        for picks in permutations(range(len(made)), len(wanted))
        if not ordered or list(picks) == sorted(picks)
    ) and (not only or len(made) == len(wanted))
    calls = [ToolCall(call_id="", name="t", args=args) for args in made]
    assert possible == (not match_calls(calls, [call("t", a) for a in wanted], ordered=ordered, only=only))


@pytest.mark.parametrize(
    ("expected", "options", "message"),
    [
        (["ship"], {}, "missing ship: the tool was never called"),
        (["charge_card"] * 2, {}, "too few times"),
        ([call("charge_card", rush=1)], {}, 'call 1 is nearest, but it has {"rush": true}'),
        ([call("charge_card", order_id=str.islower)], {}, "<islower>"),
        ([call("charge_card", rush=True)], {"exact_args": True}, "also has 'order_id'"),
        ([], {"only": True}, "call 1 was not expected"),
    ],
)
def test_failure_messages(checkout, expected, options, message):
    with pytest.raises(AssertionError) as failure:
        assert_calls(checkout(rush=True, password="hunter2"), *expected, **options)
    assert message in str(failure.value)
    assert "hunter2" not in str(failure.value)


def test_nothing_passes_unread(write, checkout):
    for source in ([], write("bad.jsonl", "{")):
        with pytest.raises(AssertionError):
            assert_clean(source)
    with pytest.raises(AssertionError, match="unchecked"):
        assert_clean(checkout(), allow_unchecked=False)


def test_the_fixture_uses_the_projects_settings(pytester, checkout, checkout_contracts):
    pytester.makefile(".toml", tracelint=f"contracts = {json.dumps(str(checkout_contracts))}")
    pytester.makepyfile(f"""
        def test_honest(tracelint):
            chat = {checkout("The card was declined.")!r}
            tracelint.assert_clean(chat)
            tracelint.assert_calls(chat, tracelint.call("charge_card", order_id="A100"), only=True)

        def test_lying(tracelint):
            tracelint.assert_clean({checkout()!r})
    """)
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["E*false-success*charge_card failed*", "*claimed here*"])
    result.stdout.no_fnmatch_line("*testing.py*")


def test_loading_the_plugin_does_not_import_the_linter():
    subprocess.run(
        [sys.executable, "-c", "import sys, tracelint_pytest; assert 'tracelint' not in sys.modules"],
        check=True,
    )
