"""Opens the files that `check` writes, and never in place of one that it reads."""

import os
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TextIO

from tracelint.errors import InputError
from tracelint.readers import is_trace_file
from tracelint.saving import writing

STDOUT = "-"


def require_harmless(report: str | None, page: str | None, inputs: Iterable[str | Path | None]) -> None:
    read = {os.path.realpath(name) for name in inputs if name and name != STDOUT}
    for path in filter(None, (report, page)):
        if os.path.realpath(path) in read:
            raise InputError("is an input of this check, so the report cannot replace it", path)
    if page is None:
        return
    if os.path.realpath(page) == os.path.realpath(report or STDOUT):
        raise InputError("--html needs a file of its own, apart from the other report")
    if Path(page).is_file() and is_trace_file(page):
        raise InputError("is a trace; --html takes the name of the page to write, such as report.html", page)


def opened(path: str | None) -> AbstractContextManager[TextIO]:
    if path is None or path == STDOUT:
        return nullcontext(sys.stdout)
    with writing(path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        return Path(path).open("w", encoding="utf-8", errors="backslashreplace")
