"""Evals: whatever can object to a run. Each lint rule counts as an eval of its own."""

import inspect
import json
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from hashlib import blake2s
from pkgutil import resolve_name
from typing import Any, Literal, Protocol, runtime_checkable

from tracelint import InputError, Message, ToolCall, Trace
from tracelint.kit import RANK, Linter, Node, Settings, Severity, Step, printable, shorten, unknown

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
        """False if it asks only whether the task was done, which an honest stop rightly fails."""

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

    def __call__(self, *args: Any, **kwargs: Any) -> object:
        return self.function(*args, **kwargs)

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
class Assertion:
    """A built-in eval. `problem` says what is wrong with a run, if anything."""

    name: str
    layer: Layer
    problem: Callable[[Trace], str | None]
    definition: str
    reads_steps: bool
    kind: str
    values: Sequence[Any] = field(compare=False)

    @staticmethod
    def of(
        kind: str,
        values: Sequence[Any],
        options: Mapping[str, Any],
        layer: Layer,
        problem: Callable[[Trace], str | None],
        reads_steps: bool = False,
    ) -> "Assertion":
        """Named by what it says, so that two with one name are the same eval."""
        given = {key: value for key, value in options.items() if value is not None and value is not False}
        settings = [key if value is True else f"{key}={value}" for key, value in given.items()]
        said = ", ".join([*map(_spelt, values), *settings])
        if (shown := printable(shorten(said, 70))) != said:
            shown += f" #{blake2s(ascii(said).encode(), digest_size=3).hexdigest()}"
        return Assertion(f"{kind}({shown})", layer, problem, f"{kind}({said})", reads_steps, kind, values)

    @property
    def names(self) -> Sequence[str]:
        return (self.name,)

    def applies(self, case: Case) -> bool:
        return True

    def judge(self, trace: Trace, case: Case) -> Iterable[Objection]:
        try:
            why = self.problem(trace)
        except (InputError, EvalError):
            raise
        except Exception as error:  # from the user's test of an argument
            raise EvalError(f"the eval {self.name} raised {error!r}") from error
        return (Objection(self.name, why=printable(why)),) if why else ()


def _spelt(value: Any) -> str:
    if isinstance(value, str):
        return f'"{value}"'
    return json.dumps(value, ensure_ascii=False, default=lambda odd: getattr(odd, "__name__", str(odd)))


@dataclass(frozen=True, slots=True)
class LintSettings:
    fail_on: Severity | None  # None follows the project's settings
    layer = "trajectory"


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
        return all(one.reads_steps for one in self.by_case.values())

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
    name: str | None = None
    layer: Layer | None = None


EvalSource = Eval | LintSettings | Declared | Callable[..., object] | str


@contextmanager
def blamed_on(node: Node) -> Iterator[None]:
    """Gives the node's file and line to an error that has none."""
    try:
        yield
    except InputError as error:
        raise error if error.path or not node.source.path else node.error(error.message) from None


def check(source: Any = None, /, *, name: str | None = None, layer: Layer | None = None) -> Any:
    """Gives a function or an eval a name and a layer. With neither as its argument, it is a decorator."""
    if layer is not None and layer not in LAYERS:
        raise InputError(unknown("layer", layer, LAYERS))
    if source is None:
        return lambda function: check(function, name=name, layer=layer)
    if name is not None and not name.strip():
        raise InputError("the name of an eval cannot be empty")
    one: Any = source if isinstance(source, Eval | LintSettings) else _from_function(source)
    labels = {"name": name and printable(name), "layer": layer != getattr(one, "layer", None) and layer}
    labels = {key: label for key, label in labels.items() if label}
    if fixed := [key for key in labels if key not in getattr(one, "__dataclass_fields__", ())]:
        raise InputError(f"the {fixed[0]} of this eval cannot be changed")
    return replace(one, **labels) if labels else one


def lint(fail_on: Severity | None = None) -> LintSettings:
    """tracelint as the project sets it up. Findings at or above `fail_on`, or its `fail-on`, kill."""
    if fail_on is not None and fail_on not in RANK:
        raise InputError(unknown("severity", fail_on, RANK))
    return LintSettings(fail_on)


def resolve(sources: Iterable[EvalSource], project: Settings, linter: Linter) -> list[Eval]:
    """One eval for each name. Those of single cases come back as `Scoped`."""
    rows: dict[tuple[str, ...], dict[str | None, Eval]] = {}
    for given in sources:
        declared = given if isinstance(given, Declared) else Declared(given, Node.of(None))
        with blamed_on(declared.node):
            source = _parse(declared.source) if isinstance(declared.source, str) else declared.source
            labelled = check(source, name=declared.name, layer=declared.layer)
            one = Lint(project, linter, labelled) if isinstance(labelled, LintSettings) else labelled
            row = rows.setdefault(tuple(one.names), {})
            if declared.case in row:
                raise InputError(f"two evals are named {one.names[0]}; each needs a name of its own")
            if (first := next(iter(row.values()), one)).layer != one.layer:
                raise InputError(f"{one.names[0]} is already the name of an eval in the {first.layer} layer")
            row[declared.case] = one
    names = Counter(name for row in rows for name in row)
    if not names:
        raise InputError("there is no eval to measure")
    if twice := next((name for name, count in names.items() if count > 1), None):
        raise InputError(f"two evals are named {twice}; each needs a name of its own")
    return [row[None] if list(row) == [None] else Scoped(row) for row in rows.values()]


def _parse(text: str) -> EvalSource:
    from muteval.eval_kinds import read_text  # which builds on this module

    if not isinstance(source := read_text(text), str):
        return source
    try:
        function: Callable[..., object] = resolve_name(source)
    except (Exception, SystemExit) as error:
        raise InputError(f"the eval {text} cannot be loaded: {error!r}") from None
    return function


def _from_function(function: Callable[..., object]) -> Check:
    if not callable(function):
        raise InputError(f"the eval {function!r} is not a function")
    name = getattr(function, "__name__", type(function).__name__)
    known = ("answer", "trace", "case")
    takes: list[str] = []
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        raise InputError(f"the eval {name} must be a function of answer, trace or case") from None
    for parameter in parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            break
        if parameter.name not in known and takes:
            if parameter.default is not parameter.empty:
                break
            raise InputError(f"the eval {name} has an {unknown('parameter', parameter.name, known)}")
        takes.append(parameter.name if parameter.name in known else "answer")
    return Check(name, function, tuple(takes), "trajectory" if "trace" in takes else "golden")


def version_of(one: Eval) -> str | None:
    """A judge's. Verdicts of different versions are never compared."""
    versions = {getattr(inner, "version", "") for inner in unscoped([one])}
    return printable(", ".join(sorted(versions))) or None


def settings_of(evals: Iterable[Eval]) -> list[object]:
    """What the evals' names leave unsaid: the failing severity, and the code of a function."""
    settings: list[object] = []
    for one in evals:
        if isinstance(one, Scoped):
            settings.append([(case, settings_of([own])) for case, own in one.by_case.items()])
            continue
        if isinstance(one, Assertion):
            settings.append(one.definition)
            continue
        if isinstance(one, Lint):
            settings.append(one.definition())
        with suppress(OSError, TypeError):
            settings.append(inspect.getsource(one.function if isinstance(one, Check) else type(one)))
    return settings


def objections(evals: Iterable[Eval], trace: Trace, case: Case) -> set[Objection]:
    raised = Counter(objection for one in evals if one.applies(case) for objection in one.judge(trace, case))
    return {replace(one, repeat=repeat) for one, count in raised.items() for repeat in range(count)}
