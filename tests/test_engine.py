import gc

from tracelint import read_traces
from tracelint.contracts import load_contracts
from tracelint.engine import Linter
from tracelint.run import Run


def test_runs_linted_together_get_the_reports_that_they_get_alone(write, checkout, checkout_contracts):
    paths = [write("lie.json", checkout()), write("honest.json", checkout("Sorry, your card was declined."))]
    traces, linter = list(read_traces(paths)), Linter(load_contracts(checkout_contracts))
    reports = linter.lint_together(traces)
    assert reports == [linter.lint(trace) for trace in traces]
    assert [bool(report.at_least("error")) for report in reports] == [True, False]


def test_a_linted_run_is_freed_without_the_cycle_collector(write, checkout, checkout_contracts):
    [trace] = read_traces(write("a.json", checkout()))
    gc.disable()
    try:
        Linter(load_contracts(checkout_contracts)).lint(trace)
        assert not [found for found in gc.get_objects() if type(found) is Run and found.trace is trace]
    finally:
        gc.enable()
