"""Writes the files that users commit."""

import secrets
from pathlib import Path

from tracelint import InputError


def write_whole(target: Path, content: bytes) -> None:
    """The file is replaced whole, or not at all."""
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", str(target)) from None
