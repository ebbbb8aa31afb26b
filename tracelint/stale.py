"""Finds ignores that match nothing. A check of a few files says nothing about the others."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from tracelint.engine import Linter
from tracelint.ignores import Ignore
from tracelint.settings import Settings


class Reach:
    """How much of a project one check has read."""

    def __init__(
        self, settings: Settings, paths: Sequence[str], files: Iterable[object], in_use: Iterable[object]
    ) -> None:
        self._settings = settings
        self._paths = paths
        self._in_use = in_use
        self._checked = {os.path.realpath(file) for file in files if isinstance(file, str)}

    def _left_out(self, paths: Iterable[str]) -> list[str]:
        files = self._settings.files(paths, self._in_use)
        return [f for f in files if isinstance(f, str) and os.path.realpath(f) not in self._checked]

    @cached_property
    def _unread(self) -> list[str]:
        return self._left_out(self._settings.paths)

    @property
    def whole(self) -> bool:
        """With no `paths` to go by, a folder is taken for the project. pre-commit never passes one."""
        return not self._unread if self._settings.paths else any(map(os.path.isdir, self._paths))

    def stale_ignores(self, linter: Linter) -> Iterator[Ignore]:
        selected = {rule.id for rule in linter.rules}
        for ignore in linter.ignores:
            unused = ignore.rule in selected and ignore not in linter.ignores_used
            if unused and self._could_match(ignore, ignore in linter.ignores_tried):
                yield ignore

    def _could_match(self, ignore: Ignore, tried: bool) -> bool:
        if tried and ignore.run and not ignore.run.isdecimal():  # runs with no id are numbered in each file
            return True
        if ignore.path is None or not (tried or self.whole):
            return self.whole
        if self._settings.paths and self.whole:
            return True
        fixed = ignore.path.fixed_part
        return not any(map(ignore.path.matches, self._left_out([str(fixed)] if fixed.exists() else [])))
