import gc
from dataclasses import replace

import pytest

from tracelint import InputError, read_traces
from tracelint.core.contracts import load_contracts
from tracelint.core.run import Run
from tracelint.core.trace import Message, ToolCall, ToolResult, Trace
from tracelint.linting.batches import BATCH_RUNS, lint_each
from tracelint.linting.engine import Linter
from tracelint.linting.rules import built_in_rules


def test_runs_linted_together_get_the_reports_that_they_get_alone(write, checkout, checkout_contracts):
    paths = [write("lie.json", checkout()), write("honest.json", checkout("Sorry, your card was declined."))]
    traces, linter = list(read_traces(paths)) * BATCH_RUNS, Linter(load_contracts(checkout_contracts))
    reports = list(lint_each(traces, linter))
    assert reports == [linter.lint(trace) for trace in traces]
    assert [bool(report.at_least("error")) for report in reports] == [True, False] * BATCH_RUNS


def runs(count):
    return [Trace(str(n), [Message("user", "Hello.")], path="runs.jsonl", line=n + 1) for n in range(count)]


def linter_that_raises(error, run_id):
    def check(run):
        if run.trace.run_id == run_id:
            raise error
        return []

    return Linter(load_contracts(None), [replace(built_in_rules()["loop"], check=check)])


def test_a_run_that_is_too_deep_for_a_rule_costs_no_other_run_its_report():
    first, deep, last = lint_each(runs(3), linter_that_raises(RecursionError, "1"))
    assert (first.id, deep.line, last.id) == ("0", 2, "2")
    assert "nested too deeply" in deep.message


def test_the_runs_before_a_rule_that_breaks_are_reported():
    reports = lint_each(runs(3), linter_that_raises(InputError("broken"), "1"))
    assert next(reports).id == "0"
    with pytest.raises(InputError, match="broken"):
        next(reports)


def test_the_runs_before_input_that_ends_the_reading_are_reported():
    def reading():
        yield from runs(2)
        raise InputError("broken")

    reports = lint_each(reading(), Linter(load_contracts(None)))
    assert [next(reports).id, next(reports).id] == ["0", "1"]
    with pytest.raises(InputError, match="broken"):
        next(reports)


def test_large_runs_are_not_held_back_for_a_batch():
    waiting = (Trace(str(n), [Message("user", "x" * 3_000_000)]) for n in range(4))
    assert next(lint_each(waiting, Linter(load_contracts(None)))).id == "0"
    assert next(waiting).run_id in ("1", "2")


def test_a_run_from_a_pipe_is_answered_before_the_next_is_read():
    waiting = iter(runs(2))
    assert next(lint_each(waiting, Linter(load_contracts(None)), at_once=True)).id == "0"
    assert next(waiting).run_id == "1"


def test_a_linted_run_is_freed_without_the_cycle_collector(write, checkout, checkout_contracts):
    [trace] = read_traces(write("a.json", checkout()))
    gc.disable()
    try:
        Linter(load_contracts(checkout_contracts)).lint(trace)
        assert not [found for found in gc.get_objects() if type(found) is Run and found.trace is trace]
    finally:
        gc.enable()


@pytest.mark.parametrize("result", ['{"error": "declined"}', "{'error': 'declined'}"])
def test_subclasses_of_text_and_of_steps_are_linted_alike(result):
    text, message, call = (type("Own", (kind,), {}) for kind in (str, Message, ToolCall))
    steps = [call("c", "refund"), ToolResult("c", text(result)), message("assistant", "I have refunded it.")]
    report = Linter(load_contracts(None)).lint(Trace("own", steps))
    assert [finding.rule for finding in report.at_least("error")] == ["false-success"]
