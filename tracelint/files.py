"""Opens users' files as text."""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

from tracelint.errors import InputError

STDIN = "-"
_PACKAGE = Path(__file__).parent
# A wheel holds the rules inside the package; a checkout has them beside it.
RULES_FOLDER = _PACKAGE / "_rules" if (_PACKAGE / "_rules").is_dir() else _PACKAGE.parent / "rules"
_GZIP_MAGIC = b"\x1f\x8b"


@contextmanager
def open_text(path: str) -> Iterator[TextIO]:
    """Opens UTF-8, UTF-16 or UTF-32 text, gzipped or not. Pass what is read to `require_unicode`."""
    try:
        with ExitStack() as stack:
            raw: Any = sys.stdin.buffer if path == STDIN else stack.enter_context(Path(path).open("rb"))
            if raw.peek(2).startswith(_GZIP_MAGIC):
                raw = stack.enter_context(gzip.open(raw))
            yield io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4]), errors="surrogateescape")
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}", path) from None


def require_unicode(text: str, path: str, first_line: int = 1) -> None:
    if text.isascii():
        return
    try:
        text.encode()
    except UnicodeEncodeError as error:
        line = first_line + text.count("\n", 0, error.start)
        raise InputError("is not UTF-8 text; save the file as UTF-8", path, line) from None
