"""Lints a stream of runs a batch at a time, with the same results as one by one."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from time import monotonic
from typing import TypeVar

from tracelint.core.findings import RunReport
from tracelint.core.run import Run
from tracelint.core.trace import Trace
from tracelint.linting.engine import Linter
from tracelint.readers.records import TOO_DEEP
from tracelint.support.errors import InputError

# How many runs are read in a row, and how many are linted together. The times keep large runs few.
_READ_RUNS, _READ_SECONDS = 16, 0.002
BATCH_RUNS, _BATCH_SECONDS = 48, 0.01
T = TypeVar("T")
_Item = Run | RunReport | InputError


def lint_each(
    items: Iterable[Trace | RunReport | InputError],
    linter: Linter,
    at_once: bool = False,
    notes_shown: bool = True,
) -> Iterator[RunReport | InputError]:
    """`at_once` answers each run before the next is read, which on a pipe may be a long wait.

    Seeking a run's secrets takes time, so a run with only notes, which nobody sees, is not masked.
    """
    read = _batches(items, 1 if at_once else _READ_RUNS, _READ_SECONDS)
    indexed = (_indexed(item, linter) for some in read for item in some)
    for batch in _batches(indexed, 1 if at_once else BATCH_RUNS, _BATCH_SECONDS):
        for item in _lint_batch(batch, linter):
            yield _masked(item, notes_shown) if isinstance(item, RunReport) and item.findings else item


def _masked(report: RunReport, notes_shown: bool) -> RunReport | InputError:
    try:
        if (notes_shown or report.at_least("warning")) and report.secrets:
            report.findings = [report.masked(finding) for finding in report.findings]
    except RecursionError:
        return InputError(TOO_DEEP, report.path, report.line)
    return report


def _indexed(item: Trace | RunReport | InputError, linter: Linter) -> _Item:
    try:
        return Run(item, linter.contracts) if isinstance(item, Trace) else item
    except RecursionError:
        return InputError(TOO_DEEP, item.path, item.line)


def _batches(items: Iterable[T], size: int, seconds: float) -> Iterator[list[T]]:
    batch: list[T] = []
    due = monotonic() + seconds
    try:
        for item in items:
            batch.append(item)
            if len(batch) == size or monotonic() > due:
                yield batch
                batch.clear()  # so that the next runs reuse its memory
                due = monotonic() + seconds
    except InputError:  # it ends the command, after the runs that came before it
        yield batch
        raise
    yield batch


def _lint_batch(batch: list[_Item], linter: Linter) -> Iterable[RunReport | InputError]:
    runs = [item for item in batch if isinstance(item, Run)]
    if len(runs) == len(batch) > 1:
        with suppress(RecursionError, InputError):  # one by one, it will come at its own run
            return linter.lint_together(runs)
    return (_lint_one(item, linter) for item in batch)


def _lint_one(item: _Item, linter: Linter) -> RunReport | InputError:
    if not isinstance(item, Run):
        return linter.without_ignored(item) if isinstance(item, RunReport) else item  # from a worker
    try:
        return linter.lint_together([item])[0]
    except RecursionError:
        return InputError(TOO_DEEP, item.trace.path, item.trace.line)
