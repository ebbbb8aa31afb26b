"""Evals: whatever can object to a run. Each lint rule counts as an eval of its own."""

import inspect
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any, Literal, Protocol, runtime_checkable

from tracelint import InputError, Message, ToolCall, Trace
from tracelint.kit import RANK, Linter, Node, Settings, Severity, Step, printable, unknown

Case = Mapping[str, Any]
Layer = Literal["trajectory", "golden", "judge"]
LAYERS: tuple[Layer, ...] = ("trajectory", "golden", "judge")
# These say that a tool failed, which is just as true when the agent handles it well.
FAULT_REPORTERS = frozenset({"tool-failure", "invalid-result"})


@dataclass(frozen=True, slots=True)
class Objection:
    eval: str
    blocking: bool = True  # it would fail the user's CI
    about: Hashable = None  # tells it from the same eval's objections to the baseline
    repeat: int = 0  # how many equal objections came before it
    why: str = field(default="", compare=False)  # for people; safe to print


@runtime_checkable
class Eval(Protocol):
    @property
    def names(self) -> Sequence[str]: ...

    @property
    def reads_steps(self) -> bool:
        """False if it sees only the answer."""

    @property
    def layer(self) -> Layer: ...

    def applies(self, case: Case) -> bool: ...

    def judge(self, trace: Trace, case: Case) -> Iterable[Objection]: ...


class EvalError(Exception):
    """An eval could not give a verdict. That is never a kill."""


@dataclass(frozen=True, slots=True)
class Check:
    """A function that returns True for a pass. `takes` lists which of answer, trace and case it is given."""

    name: str
    function: Callable[..., object]
    takes: tuple[str, ...] = ("answer",)
    layer: Layer = "golden"

    def applies(self, case: Case) -> bool:
        return True

    @property
    def names(self) -> Sequence[str]:
        return (self.name,)

    @property
    def reads_steps(self) -> bool:
        return "trace" in self.takes

    def judge(self, trace: Trace, case: Case) -> Iterable[Objection]:
        given = {"answer": trace.answer, "trace": trace, "case": case}
        try:
            passed = self.function(*(given[name] for name in self.takes))
        except (Exception, SystemExit) as error:
            raise EvalError(f"the eval {self.name} raised {error!r}") from error
        if not isinstance(passed, bool):
            raise EvalError(f"the eval {self.name} returned {type(passed).__name__}, not True or False")
        return () if passed else (Objection(self.name),)


@dataclass(frozen=True, slots=True)
class LintSettings:
    fail_on: Severity | None  # None follows the project's settings


class Lint:
    reads_steps = True
    layer: Layer = "trajectory"

    def __init__(self, project: Settings, linter: Linter, settings: LintSettings) -> None:
        self.project = project
        self._linter = linter
        self.settings = settings
        self._failing = RANK.get(settings.fail_on or self.project.fail_on, len(RANK))  # "never" is above all
        self.names = [rule.id for rule in self._linter.rules]

    def applies(self, case: Case) -> bool:
        return True

    def definition(self) -> object:
        """Users' rules and the project's settings, which may change under the same names."""
        own = [rule.document.value for rule in self._linter.rules if rule.written]
        return self.settings, own, self.project.written.value

    def judge(self, trace: Trace, case: Case) -> Iterable[Objection]:
        report = self._linter.lint(trace)
        return [
            Objection(
                f.rule,
                RANK[f.severity] >= self._failing,
                (f.tool, _content(report.trace.steps[f.step])),
                why=printable(f.message),
            )
            for f in report.findings
        ]


def _content(step: Step) -> Hashable:
    """Names a step by what it says, since a mutant moves steps."""
    if isinstance(step, ToolCall):
        return hash(repr(step.args))
    return hash(step.content) if isinstance(step, Message) else step.call_id


@dataclass(frozen=True, slots=True)
class Scoped:
    """One row of a report, with a definition for each case that has it. `None` is for every other case."""

    by_case: Mapping[str | None, Eval]

    @property
    def _first(self) -> Eval:
        return next(iter(self.by_case.values()))

    @property
    def names(self) -> Sequence[str]:
        return self._first.names

    @property
    def reads_steps(self) -> bool:
        return self._first.reads_steps

    @property
    def layer(self) -> Layer:
        return self._first.layer

    def of(self, case: Case) -> Eval | None:
        return self.by_case.get(case.get("id")) or self.by_case.get(None)

    def applies(self, case: Case) -> bool:
        return (one := self.of(case)) is not None and one.applies(case)

    def judge(self, trace: Trace, case: Case) -> Iterable[Objection]:
        return one.judge(trace, case) if (one := self.of(case)) else ()


def unscoped(evals: Iterable[Eval], case: Case | None = None) -> list[Eval]:
    """The evals themselves, out of their `Scoped`: all of them, or those that apply to a case."""
    if case is not None:
        held = (one.of(case) if isinstance(one, Scoped) else one for one in evals)
        return [one for one in held if one and one.applies(case)]
    groups = (one.by_case.values() if isinstance(one, Scoped) else [one] for one in evals)
    return list({id(one): one for group in groups for one in group}.values())


@dataclass(frozen=True, slots=True)
class Declared:
    """An eval as a file has it: for one case or for all, and with its place for errors."""

    source: "EvalSource"
    node: Node
    case: str | None = None


EvalSource = Eval | LintSettings | Declared | Callable[..., object] | str


def contains(text: str) -> Eval:
    """Passes when the answer holds the text, in any case."""
    if not text:
        raise InputError("contains needs some text: an empty one could never fail")
    return Check(printable(f'contains("{text}")'), lambda answer: text.casefold() in answer.casefold())


def lint(fail_on: Severity | None = None) -> LintSettings:
    """tracelint as the project sets it up. Findings at or above `fail_on`, or its `fail-on`, kill."""
    if fail_on is not None and fail_on not in RANK:
        raise InputError(unknown("severity", fail_on, RANK))
    return LintSettings(fail_on)


def resolve(sources: Iterable[EvalSource], project: Settings, linter: Linter) -> list[Eval]:
    evals: list[Eval] = []
    for given in sources:
        source = _parse(given) if isinstance(given, str) else given
        if isinstance(source, LintSettings):
            evals.append(Lint(project, linter, source))
        else:
            evals.append(source if isinstance(source, Eval) else _from_function(source))
    names = [name for one in evals for name in one.names]
    if not names:
        raise InputError("there is no eval to measure")
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"two evals are named {twice}; each needs a name of its own")
    return evals


def _parse(text: str) -> Eval | LintSettings | Callable[..., object]:
    kind, _, setting = text.partition("=")
    if kind == "tracelint":
        severity: Any = setting or None
        return lint(severity)
    if kind == "contains":
        return contains(setting)
    if ":" not in kind or kind.startswith("contains:"):
        raise InputError(unknown("eval", text, ["tracelint", "contains=TEXT", "module:function"]))
    try:
        function: Callable[..., object] = resolve_name(text)
    except (Exception, SystemExit) as error:
        raise InputError(f"the eval {text} cannot be loaded: {error!r}") from None
    return function


def _from_function(function: Callable[..., object]) -> Check:
    if not callable(function):
        raise InputError(f"the eval {function!r} is not a function")
    name = getattr(function, "__name__", type(function).__name__)
    known = ("answer", "trace", "case")
    takes: list[str] = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            break
        if parameter.name not in known and takes:
            if parameter.default is not parameter.empty:
                break
            raise InputError(f"the eval {name} has an {unknown('parameter', parameter.name, known)}")
        takes.append(parameter.name if parameter.name in known else "answer")
    return Check(name, function, tuple(takes), "trajectory" if "trace" in takes else "golden")


def settings_of(evals: Iterable[Eval]) -> list[object]:
    """What the evals' names leave unsaid: the failing severity, and the code of a function."""
    settings: list[object] = []
    for one in evals:
        if isinstance(one, Lint):
            settings.append(one.definition())
        with suppress(OSError, TypeError):
            settings.append(inspect.getsource(one.function if isinstance(one, Check) else type(one)))
    return settings


def objections(evals: Iterable[Eval], trace: Trace, case: Case) -> set[Objection]:
    raised = Counter(objection for one in evals if one.applies(case) for objection in one.judge(trace, case))
    return {replace(one, repeat=repeat) for one, count in raised.items() for repeat in range(count)}
