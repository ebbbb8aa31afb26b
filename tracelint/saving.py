"""Writes the files that users keep."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tracelint.errors import InputError


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Blames the path for whatever the system refuses."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", os.fspath(path)) from None


def replace_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """The file is replaced whole, or not at all. It keeps its mode, and a link to it stays a link."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    with writing(path):
        if target.exists() and not target.is_file():
            raise InputError("cannot be written: it is not a file", os.fspath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
