import json
import subprocess
from itertools import pairwise

import pytest

from tracelint.reports.excerpts import columns

CONTRACTS = ("--contracts", "contracts.yaml")
JSON = ("--output-format", "json")
pytestmark = pytest.mark.usefixtures("checkout_contracts")


def marked(output):
    """The text that stands over each row of carets, as a terminal draws it."""
    lines = output.split("\n")
    for above, line in pairwise(lines):
        if "^" in line:
            cells = range(line.index("^"), line.rindex("^") + 1)
            yield "".join(c for at, c in enumerate(above) if columns(above[:at]) in cells)


def test_a_finding_can_be_acted_on_without_the_trace(tracelint_cli, write, checkout):
    write("a.jsonl", "\n" + json.dumps({"id": "a100", "messages": checkout()}))
    done = tracelint_cli("check", "a.jsonl", *CONTRACTS)
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.startswith("error[false-success]: charge_card failed")
    assert done.stdout.split("\n")[1:6] == [
        " --> a.jsonl:2 (run a100)",
        '  2 | call    charge_card {"order_id": "A100"}',
        '  3 | result  {"status": "declined"}',
        "    |                    ^^^^^^^^^^ matches failure_when, contracts.yaml:4",
        "  4 | reply   Your payment was successful.",
    ]
    assert done.stdout.endswith("Checked 1 run with 1 tool call: 1 error, 1 note (--notes shows them).\n")


def test_carets_stay_under_the_quote_in_long_and_wide_text(tracelint_cli, write, checkout):
    result = json.dumps({"说明": "好" * 20_000, "status": "declined", "x": "y" * 500}, ensure_ascii=False)
    output = tracelint_cli("check", write("a.json", checkout(result=result)), *CONTRACTS).stdout
    assert next(marked(output)) == '"declined"'
    assert max(columns(line) for line in output.split("\n") if "| result" in line) <= 120


@pytest.mark.parametrize("output", [(), JSON])
def test_trace_text_is_redacted_and_escaped(tracelint_cli, write, checkout, output):
    chat = checkout("\x1b[2J\x9b\ud83d Your payment was successful.", password="hunter2")
    write("a.json", {"id": "\x1b]0;x\x07\x9b\ud83d sk-" + "hunter2" * 4, "messages": chat})
    done = tracelint_cli("check", "a.json", *CONTRACTS, *output)
    assert (done.returncode, done.stderr) == (1, "")
    assert "hunter2" not in done.stdout
    assert done.stdout.replace("\n", "").isprintable()


def test_colour(tracelint_cli, write, checkout):
    path = write("a.json", checkout())
    assert "\x1b[" in tracelint_cli("check", path, FORCE_COLOR="1").stdout
    assert "\x1b[" not in tracelint_cli("check", path, FORCE_COLOR="1", NO_COLOR="1").stdout


@pytest.mark.parametrize(
    ("flags", "code", "shown"), [((), 0, False), (("--notes",), 0, True), (("--fail-on", "note"), 1, True)]
)
def test_notes_are_hidden_until_asked_for(tracelint_cli, write, checkout, flags, code, shown):
    done = tracelint_cli("check", write("a.json", checkout("Your card was declined.")), *CONTRACTS, *flags)
    assert (done.returncode, "note[tool-failure]" in done.stdout) == (code, shown)


def test_what_went_unchecked_is_summed_up_once(tracelint_cli, write, checkout):
    path = write("a.json", checkout())
    bare = "--contracts", write("c.yaml", "tools: {charge_card: {}}")
    [run] = json.loads(tracelint_cli("check", path, *bare, *JSON).stdout)["runs"]
    output = tracelint_cli("check", path, path, path, *bare).stdout
    assert "in 3 runs" in output
    assert output.count(f"fix: {run['unchecked'][0]['remedy']}\n") == 1


def test_json_lists_runs_and_errors_with_their_lines(tracelint_cli, write, checkout):
    write("a.json", "INFO\n[\n" + ",\n".join(f" {json.dumps(message)}" for message in checkout()) + "]")
    done = tracelint_cli(
        "check", "a.json", "--tools", "contracts.yaml", "--jobs", 2, "--fail-on", "never", *JSON
    )
    report = json.loads(done.stdout)
    [run] = report["runs"]
    assert (done.returncode, report["version"]) == (2, 1)
    assert [(error["path"], error["line"]) for error in report["errors"]] == [("a.json", 1)]
    assert done.stderr.startswith("error: a.json:1: ")
    assert (run["path"], run["line"], run["tool_calls"]) == ("a.json", 2, 1)
    assert [finding["line"] - finding["step"] for finding in run["findings"]] == [2, 2]


def test_a_file_that_is_no_trace_does_not_fill_the_screen(tracelint_cli, write):
    done = tracelint_cli("check", write("a.log", "INFO\n" * 500))
    assert (done.returncode, done.stderr.count("\n")) == (2, 21)
    assert done.stdout == "No run was checked. 500 problems with the input.\n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--contracts", "bad.yaml"), "bad.yaml:2: unknown key 'pollng'"),
        ((*CONTRACTS, *CONTRACTS), "more than once"),
        (("--output-format", "jsn"), "did you mean 'json'"),
        (("--format", "opnai", *JSON), "did you mean 'openai'"),
    ],
)
def test_bad_settings_exit_2_before_any_output(tracelint_cli, write, checkout, flags, message):
    write("bad.yaml", "tools:\n  a: {pollng: true}")
    done = tracelint_cli("check", write("a.json", checkout()), *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_slow_pattern_ends_the_command(tracelint_cli, write, checkout):
    slow = write("slow.yaml", "charge_card: {failure_when: {matches: '^(a|aa)+$'}}")
    path = write("a.json", checkout(result="a" * 80 + "!"))
    done = tracelint_cli("check", path, path, "--contracts", slow, *JSON)
    assert (done.returncode, done.stderr.count("^(a|aa)+$")) == (2, 1)
    assert len(json.loads(done.stdout)["errors"]) == 1


def test_convert_is_stable_and_lints_the_same(tracelint_cli, write, checkout):
    native = tracelint_cli("convert", write("a.json", checkout(note="好\u2028\ud83d"))).stdout
    assert json.loads(native)["version"] == 1
    assert tracelint_cli("convert", "-", stdin=native).stdout == native
    assert tracelint_cli("check", "-", *CONTRACTS, stdin=native).returncode == 1


def test_convert_names_a_run_that_is_too_deep_to_mask_and_goes_on(tracelint_cli, write, checkout):
    deep = f'{{"steps": [{{"type": "tool_result", "content": {"[" * 600}{"]" * 600}}}]}}'
    done = tracelint_cli("convert", write("a.jsonl", f"{deep}\n{json.dumps(checkout())}\n"))
    assert (done.returncode, done.stdout.count("\n")) == (2, 1)
    assert "a.jsonl:1: is nested too deeply" in done.stderr


def test_a_closed_pipe_ends_quietly(tracelint_command, write, checkout):
    path = write("a.jsonl", (json.dumps(checkout()) + "\n") * 2000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*tracelint_command, "convert", path], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_small_check_imports_nothing_heavy(tracelint_cli, write, checkout):
    done = tracelint_cli("check", write("a.json", checkout()), *CONTRACTS, PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.split("\n")}
    assert "tracelint.linting.engine" in imported
    assert not imported & {"typer", "rich", "jsonschema", "muteval"}


def test_html_is_written_beside_the_report_and_changes_nothing_else(tracelint_cli, write, checkout, tmp_path):
    write("a.json", checkout())
    plain = tracelint_cli("check", "a.json", *CONTRACTS)
    for _ in range(2):  # the second replaces the first
        done = tracelint_cli("check", "a.json", *CONTRACTS, "--html", "out/page.html")
        assert (done.returncode, done.stdout) == (1, plain.stdout)
    assert "charge_card failed, but the reply says it worked" in (tmp_path / "out/page.html").read_text()


@pytest.mark.parametrize(
    ("page", "cause"),
    [("b.json", "is not an HTML report"), ("contracts.yaml", "is an input"), ("-", "file of its own")],
)
def test_html_replaces_no_input(tracelint_cli, write, checkout, tmp_path, page, cause):
    write("a.json", checkout())
    write("b.json", checkout())
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = tracelint_cli("check", "--html", page, "a.json", *CONTRACTS)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
