"""Lints a stream of runs a batch at a time, with the same results as one by one."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import repeat
from operator import length_hint
from time import monotonic

from tracelint.core.findings import RunReport
from tracelint.core.run import Run
from tracelint.core.trace import Trace
from tracelint.linting.engine import Linter
from tracelint.readers.records import TOO_DEEP
from tracelint.support.errors import InputError

BATCH_RUNS = 48  # more would push the runs themselves out of the processor's caches
# These two keep a batch of large runs small.
_BATCH_TEXT = 4_000_000  # characters of messages and results
_BATCH_SECONDS = 0.1  # of reading
_Read = Trace | RunReport | InputError
_Item = Run | RunReport | InputError


def lint_each(
    items: Iterable[_Read],
    linter: Linter,
    at_once: bool = False,
    notes_shown: bool = True,
) -> Iterator[RunReport | InputError]:
    """`at_once` answers each run before the next is read, which on a pipe may be a long wait.

    Seeking a run's secrets takes time, so a run with only notes, which nobody sees, is not masked.
    """
    for batch in _batches(items, 1 if at_once else BATCH_RUNS):
        for item in _lint_batch([_indexed(item, linter) for item in batch], linter):
            yield _masked(item, notes_shown) if isinstance(item, RunReport) and item.findings else item


def _masked(report: RunReport, notes_shown: bool) -> RunReport | InputError:
    try:
        if (notes_shown or report.at_least("warning")) and report.secrets:
            report.findings = [report.masked(finding) for finding in report.findings]
    except RecursionError:
        return InputError(TOO_DEEP, report.path, report.line)
    return report


def _indexed(item: _Read, linter: Linter) -> _Item:
    try:
        return Run(item, linter.contracts) if isinstance(item, Trace) else item
    except RecursionError:
        return InputError(TOO_DEEP, item.path, item.line)


def _batches(items: Iterable[_Read], size: int) -> Iterator[list[_Read]]:
    batch: list[_Read] = []
    text, due = 0, monotonic() + _BATCH_SECONDS
    try:
        for item in items:
            batch.append(item)
            text += _length_of(item) if isinstance(item, Trace) else 0
            if len(batch) == size or text > _BATCH_TEXT or monotonic() > due:
                yield batch
                batch.clear()  # so that the next runs reuse its memory
                text, due = 0, monotonic() + _BATCH_SECONDS
    except InputError:  # it ends the command, after the runs that came before it
        yield batch
        raise
    yield batch


def _length_of(trace: Trace) -> int:
    return sum(map(length_hint, map(getattr, trace.steps, repeat("content"), repeat(""))))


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
