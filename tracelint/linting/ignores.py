"""Findings that a project has decided to live with, and the path patterns that say where."""

import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase, translate
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from msgspec import Struct

from tracelint.core.findings import Finding
from tracelint.core.trace import Trace
from tracelint.linting.paths import relative
from tracelint.support.documents import Node
from tracelint.support.files import is_url


class PathPattern(Struct, frozen=True):
    """A glob below `root`. A folder stands for all that is in it."""

    text: str
    root: Path

    @property
    def fixed_part(self) -> Path:
        """The file or folder that holds every match."""
        parts = Path(self.text.replace("\\", "/")).parts
        return self.root.joinpath(*takewhile(lambda part: set(part).isdisjoint("*?["), parts))

    def matches(self, path: str | None) -> bool:
        if path is None:
            return False
        name = posixpath.normpath(path) if is_url(path) else relative(path, self.root)
        return _matcher(self.text, self.root)(name) is not None


@lru_cache(maxsize=256)
def _matcher(text: str, root: Path) -> Callable[[str], object]:
    pattern = posixpath.normpath(text.replace("\\", "/"))
    if Path(pattern).is_absolute():
        pattern = relative(pattern, root)
    globs = ("*",) if pattern == "." else (pattern, pattern.replace("**/", ""))
    forms = (translate(glob + below) for glob in globs for below in ("", "/*"))
    return re.compile("|".join((re.escape(pattern) + r"\Z", *forms))).match


class Ignore(Struct, frozen=True, eq=False):
    rule: str
    tool: str | None
    path: PathPattern | None
    run: str | None
    written: Node

    def covers(self, trace: Trace) -> bool:
        return self.run in (None, trace.run_id) and (self.path is None or self.path.matches(trace.path))

    def matches(self, finding: Finding) -> bool:
        return finding.rule == self.rule and (self.tool is None or fnmatchcase(finding.tool or "", self.tool))
