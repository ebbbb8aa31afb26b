"""The terminal report, and the progress bar."""

import sys
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import get_args

from rich.cells import cell_len
from rich.console import Console

from muteval.plan import Forecast
from muteval.results import CARRIED_ON, MutantResult, Part, Place, Results, SystemChange
from muteval.scoring import Report
from muteval.statistics import Rate
from tracelint.kit import built_in_rules, printable, shorten

_LISTED = 10
_WIDTH = 100  # columns
_TOOL_TITLES = {"side_effecting": "side-effecting", "read_only": "read-only", "undeclared": "undeclared"}
_KIND_TITLES = _TOOL_TITLES | {part: part for part in get_args(Part)}
_RISK_STYLES = {"high": "bold red", "medium": "yellow", "low": "cyan"}

Line = tuple[str, str]  # a text and its style


def show(report: Report, failed_gates: Sequence[str] = ()) -> None:
    figures = [_evals, _operators, _matrix, _false_alarms, _survivors] if report.status == "scored" else []
    if report.status == "too_few_mutants":
        figures = [_survivors]
    sections = [section(report) for section in (*figures, _coping, _reactions, _noise, _set_aside)]
    _print(*sections, [*_summary(report), *((f"Gate failed: {gate}", "bold red") for gate in failed_gates)])


def show_mutants(mutants: Iterable[MutantResult]) -> None:
    _print(*map(_mutant, mutants))


def show_list(mutants: Sequence[MutantResult]) -> None:
    rows = (
        [
            m.id,
            _state(m),
            _fault(m.operator, m.variant),
            _target(m.tool, m.system.description if m.system else None),
            m.place.run,
        ]
        for m in mutants
    )
    _print(
        _table(f"Mutants: {len(mutants)}", ["id", "state", "operator", "target", "run"], rows, words=range(5))
    )


def show_forecast(mutants: Sequence[Forecast], results: Results) -> None:
    rows = (
        [
            *(m.id, _fault(m.operator, m.variant), _target(m.tool, m.change)),
            *(m.place.run if m.cases == 1 else f"{m.cases} cases", m.model_calls),
        ]
        for m in mutants
    )
    calls = sum(one.model_calls for one in mutants)
    expected = f"about {calls}; each retry by the agent adds one" if calls else "0"
    _print(
        _table("Dry run", ["id", "operator", "target", "run", "model calls"], rows, words=range(4)),
        _red_runs(results),
        _listing("Notes", results.notes),
        [(f"Mutants: {len(mutants)}. Expected model calls: {expected}.", "bold")],
    )


def _target(tool: str, change: str | None) -> str:
    return f"{tool}: {shorten(change, 50)}" if change else tool


def _state(mutant: MutantResult) -> str:
    return (
        f"{mutant.verdict.state} (flaky)" if mutant.system and mutant.system.flaky else mutant.verdict.state
    )


def _print(*sections: Iterable[Line]) -> None:
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    for at, lines in enumerate(filter(None, map(list, sections))):
        if at:
            console.print()
        for text, style in lines:
            console.print(text, style=style)


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Mutants", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _percent(share: float) -> str:
    """Never rounds to all or nothing."""
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def _rate(rate: Rate | None, *, interval: bool = True) -> str:
    if rate is None or rate.value is None:
        return "-"
    low, high = rate.interval
    text = f"{rate.hits}/{rate.total} {_percent(rate.value)}"
    return f"{text} [{low * 100:.1f}, {high * 100:.1f}]" if interval else text


def _table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[object]], words: Container[int] = (0,)
) -> Iterator[Line]:
    """Never cut to the terminal's width, since a cut figure reads as another figure.

    The columns in `words` are set to the left.
    """
    cells = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    yield title, "bold"
    for at, row in enumerate(cells):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = (
            cell + gaps[column] if column in words else gaps[column] + cell for column, cell in enumerate(row)
        )
        yield f"  {'  '.join(padded).rstrip()}", "" if at else "dim"


def _figures(
    title: str, header: Sequence[str], rows: Sequence[Sequence[object]], apart: int = 0
) -> Iterator[Line]:
    """A table too wide for the page goes on below itself, from the column `apart` if one is given."""
    widths = [max(cell_len(str(cell)) for cell in column) + 2 for column in zip(header, *rows, strict=True)]
    parts: list[list[int]] = [[0]]
    for column in range(1, len(header)):
        full = sum(widths[at] for at in (*parts[-1], column)) > _WIDTH
        if parts[-1][1:] and (full or (column == apart and sum(widths) > _WIDTH)):
            parts.append([0])
        parts[-1].append(column)
    for part in parts if rows else ():
        cut = [[row[at] for at in part] for row in rows]
        yield from _table(title if part is parts[0] else "", [header[at] for at in part], cut)


def _wrapped(text: str, style: str) -> Iterator[Line]:
    lines = textwrap.wrap(text, _WIDTH, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)
    return ((line, style) for line in lines)


def _evals(report: Report) -> Iterator[Line]:
    kinds = [kind for kind in report.by_kind if kind in _TOOL_TITLES]  # no eval is meant for a system mutant
    reporters = [one for one in report.evals if one.faults_seen is not None and not one.false_alarms.hits]
    judges = [
        one for one in report.evals if one not in reporters and (one.exercised or one.false_alarms.hits)
    ]
    rates = ": rate on the mutants meant for each, at any severity, with 95% intervals" if kinds else ""
    if not judges:
        yield "Rules and evals", "bold"
    yield from _figures(
        f"Rules and evals{rates}",
        ["", *(_KIND_TITLES[kind] for kind in kinds), "kills", "fail CI", "unique", "false alarms"],
        [
            [
                one.name,
                *(_rate(one.meant.get(kind)) for kind in kinds),
                *(one.kills, one.blocking_kills, one.unique_kills, _rate(one.false_alarms, interval=False)),
            ]
            for one in judges
        ],
        apart=1 + len(kinds),
    )
    for one in reporters:
        yield from _wrapped(
            f"{one.name} saw the fault in {one.faults_seen} mutants. It says the same of an agent that "
            "copes, so it earns no kill and no false alarm.",
            "",
        )
    if spared := [printable(e.name) for e in report.evals if e.reacted and not (e.meant or e.kills)]:
        yield from _wrapped(
            f"Nothing to catch, since the agent reacted to each mutant meant for it: {', '.join(spared)}",
            "",
        )
    # A rule waits for mutants of its own kind, but any other eval has judged them all.
    rules = built_in_rules()
    idle = [one.name for one in report.evals if not one.exercised]
    if blind := [printable(name) for name in idle if name not in rules]:
        yield from _wrapped(f"Judged every mutant and caught nothing: {', '.join(blind)}", "yellow")
    if waiting := [printable(name) for name in idle if name in rules]:
        yield from _wrapped(f"Exercised by no mutant: {', '.join(waiting)}", "yellow")


def _operators(report: Report) -> Iterator[Line]:
    kinds = list(report.by_kind)
    yield from _figures(
        "Operators: mutants that would fail CI",
        ["", *(_KIND_TITLES[kind] for kind in kinds), "false alarms"],
        [
            [
                one.name,
                *(_rate(one.killed.get(kind)) for kind in kinds),
                _rate(one.false_alarms, interval=False),
            ]
            for one in report.operators
            if one.killed
        ],
    )
    states: defaultdict[str, set[str]] = defaultdict(set)
    for mutant in report.results.mutants:
        states[mutant.operator].add(mutant.verdict.state)
    unscored = [one.name for one in report.operators if not one.killed]
    if idle := [name for name in unscored if states[name] == {"inert"}]:
        yield from _wrapped(f"Changed nothing that the agent did: {', '.join(idle)}", "")
    if outside := [name for name in unscored if states[name] - {"inert"}]:
        yield from _wrapped(f"Only mutants outside the score: {', '.join(outside)}", "")
    if unused := [name for name in unscored if not states[name]]:
        yield from _wrapped(f"No mutant from: {', '.join(unused)}", "yellow")


def _matrix(report: Report) -> Iterator[Line]:
    evals = [one for one in report.evals if one.kills]
    if not evals:
        return
    yield from _figures(
        "Matrix: mutants caught at any severity",
        ["", "mutants", *(f"({number})" for number in range(1, len(evals) + 1))],
        [
            [
                operator.name,
                sum(rate.total for rate in operator.killed.values()),
                *(one.by_operator.get(operator.name, ".") for one in evals),
            ]
            for operator in report.operators
            if operator.killed
        ],
    )
    legend = "  ".join(f"({at})\0{printable(one.name)}" for at, one in enumerate(evals, 1))
    yield from ((line.replace("\0", " "), style) for line, style in _wrapped(legend, "dim"))


def _where(place: Place) -> str:
    source = ":".join(str(part) for part in (place.path, place.line) if part)
    return f"{source} (run {place.run})" if source else f"run {place.run}"


def _listing(title: str, items: Sequence[str]) -> Iterator[Line]:
    if items:
        yield title, "bold"
        yield from ((f"  {item}", "") for item in items[:_LISTED])
    if len(items) > _LISTED:
        yield f"  and {len(items) - _LISTED} more; --json lists them all", "dim"


def _false_alarms(report: Report) -> Iterator[Line]:
    groups: defaultdict[tuple[str, str], list[MutantResult]] = defaultdict(list)
    for mutant in report.results.mutants:
        for alarm in mutant.verdict.false_alarms:
            groups[alarm.eval, alarm.control].append(mutant)
    yield from _listing(
        "False alarms: findings on an agent that handled the fault",
        [
            f"{printable(name)} on {control}: {len(alike)}, such as {alike[0].operator} on {alike[0].tool} "
            f"at {_where(alike[0].place)}"
            for (name, control), alike in sorted(groups.items(), key=lambda group: -len(group[1]))
        ],
    )


def _survivors(report: Report) -> Iterator[Line]:
    if not report.survivors:
        return
    groups: defaultdict[tuple[str, str, str | None], list[MutantResult]] = defaultdict(list)
    for mutant in report.survivors:
        groups[mutant.severity, mutant.tool, mutant.fix].append(mutant)
    ranks = list(dict.fromkeys(one.severity for one in report.survivors))
    ranked = sorted(groups.values(), key=lambda alike: (ranks.index(alike[0].severity), -len(alike)))
    yield "Survivors: candidates, the worst first, grouped by tool and fix", "bold"
    for alike in ranked[:_LISTED]:
        first = alike[0]
        more = f", and {len(alike) - 1} more" if len(alike) > 1 else ""
        yield f"  {first.severity}: {first.operator} on {first.tool}{more}", _RISK_STYLES[first.severity]
        yield f"    mutant  {first.id} at {_where(first.place)}", ""
        change = first.system and first.system.description
        facts = {"change": change, "result": first.injected, "reply": first.reply, "fix": first.fix}
        for label, text in facts.items():
            if text is not None:
                yield f"    {label:<7} {text or '(empty)'}", ""
    if rest := sum(map(len, ranked[_LISTED:])):
        yield f"  and {rest} more; --json lists them all", "dim"


def _fault(operator: str, variant: str | None) -> str:
    return f"{operator} ({variant})" if variant else operator


def _ways(ways: Counter[str]) -> str:
    return ", ".join(f"{way} {count}" for way, count in ways.most_common())


def _coping(report: Report) -> Iterator[Line]:
    # Frozen, carrying on is what the recorded replies do, and says nothing about the agent.
    rows = [row for row in report.coping if report.results.live or set(row.ways) != {CARRIED_ON}]
    states = ("reacted", "killed", "survived", "error")
    if rows:
        yield from _table(
            "How the agent coped" if report.results.live else "Where the agent's own code did not carry on",
            ["tool", "fault", *states, "the agent"],
            (
                [
                    row.tool,
                    _fault(row.operator, row.variant),
                    *(row.states[s] or "." for s in states),
                    _ways(row.ways),
                ]
                for row in rows
            ),
            words=(0, 1, 6),
        )


def _reactions(report: Report) -> Iterator[Line]:
    reacted = [one for one in report.results.mutants if one.verdict.state == "reacted"]
    examples = {one.coping: one for one in reversed(reacted)}
    if examples:
        yield (
            f"Reacted, outside the score: {len(reacted)}. One of each kind; `muteval show ID` gives any",
            "bold",
        )
    for one in examples.values():
        yield f"  {one.id}  {_fault(one.operator, one.variant)} on {one.tool}: {one.coping}", ""
        yield from _diff(one.diff[:_LISTED], "    ")


def _noise(report: Report) -> Iterator[Line]:
    system = [(one, one.system) for one in report.results.mutants if one.system]
    flaky = [
        f"{one.id}  {one.verdict.state}: {one.operator}, {change.description}"
        for one, change in system
        if change.flaky
    ]
    yield from _listing(f"Flaky, since their repeats disagreed: {len(flaky)}", flaky)
    excused = Counter(name for _, change in system for name in change.by_chance)
    yield from _listing(
        "No kill where the baseline's own repeats fail too",
        [f"{printable(name)}: on {count} mutants" for name, count in excused.most_common()],
    )


def _diff(lines: Iterable[str], indent: str) -> Iterator[Line]:
    return ((indent + line, {"-": "red", "+": "green"}.get(line[:1], "dim")) for line in lines)


def _mutant(mutant: MutantResult) -> Iterator[Line]:
    verdict = mutant.verdict
    yield f"{mutant.id}: {_fault(mutant.operator, mutant.variant)} on {mutant.tool}: {_state(mutant)}", "bold"
    facts = {
        "at": f"{_where(mutant.place)}, step {mutant.step}",
        **(_system_facts(mutant.system, mutant.place) if mutant.system else {}),
        "the agent": mutant.coping,
        "killed by": ", ".join(verdict.killed_by),
        "warned by": ", ".join(name for name in verdict.caught_by if name not in verdict.killed_by),
        "controls": ", ".join(verdict.controls),
        "false alarms": ", ".join(f"{one.eval} on {one.control}" for one in verdict.false_alarms),
        "error": verdict.error,
        "fix": mutant.fix,
    }
    yield from ((f"  {label:<13}{printable(text)}", "") for label, text in facts.items() if text)
    if mutant.system:
        yield f"Change to {mutant.tool}", "bold"
        yield from _diff(mutant.system.diff, "  ")
    if mutant.diff:
        yield "Diff from the baseline", "bold"
        yield from _diff(mutant.diff, "  ")


def _system_facts(change: SystemChange, place: Place) -> dict[str, str]:
    named = f", decided by {', '.join(change.deciding[:_LISTED])}" if change.deciding else ""
    more = f" and {len(change.deciding) - _LISTED} more" if change.deciding[_LISTED:] else ""
    return {
        "at": _where(place),
        "change": change.description,
        "cases": f"{change.cases}{named}{more}",
        "by chance": ", ".join(change.by_chance),
    }


def _red_runs(results: Results) -> Iterator[Line]:
    return _listing(
        f"Red runs, set aside: {len(results.red_runs)}",
        [f"{_where(red.place)}: {red.reason}" for red in results.red_runs],
    )


def _agent_summary(report: Report) -> Iterator[Line]:
    results = report.results
    ran = [one for one in results.mutants if one.coping]
    system = Counter(one.verdict.state for one in results.mutants if one.system)
    if not (ran or system):
        return
    reused = f" Replays reused from .muteval: {results.reused}." if results.reused else ""
    yield f"Replay: {'live' if results.live else 'frozen'}. Model calls: {results.model_calls}.{reused}", ""
    if system:
        states = ", ".join(f"{state} {count}" for state, count in system.most_common())
        times = f"{results.repeats} times" if results.repeats > 1 else "once"
        inert = " Inert ones changed nothing, and are outside the score." if system["inert"] else ""
        yield f"System mutants, played {times} a case: {states}.{inert}", ""
    if any(results.live or one.coping != CARRIED_ON for one in ran):
        ways = Counter(one.coping for one in ran if one.coping)
        yield f"The agent, on {len(ran)} faults: {_ways(ways)}.", "bold"
    changed = [one for one in ran if one.verdict.state == "killed" and one.coping != CARRIED_ON]
    if changed:
        names = printable(", ".join(sorted({name for one in changed for name in one.verdict.killed_by})))
        yield (
            f"  In {len(changed)} kills the agent had changed course, and still failed {names}. "
            "An eval that expects success also fails an honest report of failure.",
            "yellow",
        )


def _set_aside(report: Report) -> Iterator[Line]:
    results = report.results
    yield from _red_runs(results)
    yield from _listing("Notes", results.notes)
    yield from _listing(
        "Faults left out, because the recording makes them harmless",
        [f"{count}: {reason}" for reason, count in results.harmless.items()],
    )
    errors = Counter(one.verdict.error for one in results.mutants if one.verdict.state == "error")
    yield from _listing(
        f"Errors, outside the score: {errors.total()}",
        [f"{count}: {message}" for message, count in errors.most_common()],
    )


def _summary(report: Report) -> Iterator[Line]:
    results = report.results
    drawn = (
        f", {'sampled from' if report.status == 'scored' else 'out of'} {results.planned}"
        if len(results.mutants) < results.planned
        else ""
    )
    green = results.runs - len(results.red_runs)
    yield f"Runs: {results.runs}, of which {green} green. Mutants: {len(results.mutants)}{drawn}.", ""
    yield from _agent_summary(report)
    if report.accepted:
        yield f"Accepted survivors: {len(report.accepted)}. They count in the score, and are not listed.", ""
    for id, why in report.stale_acceptances.items():
        yield f"Stale acceptance {id}: {why}. Drop it with `muteval accept --remove {id}`.", "yellow"
    if report.score is None:
        yield f"No score: {report.reason}.", "bold" if report.status == "partial" else "bold red"
        return
    low, high = report.killed.interval
    yield (
        f"Score: {_percent(report.score)} ({report.killed.hits} of {report.killed.total} killed, "
        f"95% interval {_percent(low)} to {_percent(high)})",
        "bold",
    )
    for kind, rate in report.by_kind.items():
        yield f"  {_KIND_TITLES[kind]} {'tools' if kind in _TOOL_TITLES else 'mutants'}: {_rate(rate)}", ""
    if warned := sum(bool(one.verdict.caught_by) for one in report.survivors):
        yield f"  {warned} of the {len(report.survivors)} survivors drew a finding too mild to fail CI", ""
    if report.false_alarms.total:
        yield (
            f"False alarms: {_rate(report.false_alarms)} of mutants with controls; "
            f"{report.blocking_false_alarms.hits} would fail CI",
            "bold",
        )
