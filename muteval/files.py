"""Writes the files that users keep."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tracelint import InputError
from tracelint.kit import escape_json


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    """Blames the path for whatever the system refuses."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", str(path)) from None


def write_whole(target: Path, document: dict[str, Any]) -> None:
    write_text_whole(target, escape_json(json.dumps(document, indent=2, ensure_ascii=False)) + "\n")


def write_text_whole(target: Path, text: str) -> None:
    """The file is replaced whole, or not at all."""
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    with writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(text.encode())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
