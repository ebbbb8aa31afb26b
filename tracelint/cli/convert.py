"""`tracelint convert`."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from tracelint.cli.options import TraceFormat, command, logged
from tracelint.linting.settings import Settings, load_settings
from tracelint.readers import read_files, to_native
from tracelint.readers.records import TOO_DEEP
from tracelint.support.errors import InputError
from tracelint.support.parameters import Argument, Flag
from tracelint.support.redaction import Redaction, Redactor
from tracelint.support.safe_text import escape_json


def convert(
    paths: Annotated[list[str], Argument("PATH...")],
    trace_format: TraceFormat = None,
    keep_secrets: Annotated[bool, Flag("--keep-secrets", "Mask nothing.")] = False,
) -> None:
    """Print traces as native JSONL, one run a line, with secrets masked.

    PATH is a trace file or folder, compressed or not, or - for standard input.

    Example: tracelint convert chat.json > runs.jsonl
    """
    with command() as errors:
        settings = load_settings() if any(map(os.path.isdir, paths)) else Settings()
        if own := next(filter(_is_standard_output, paths), None):
            raise InputError("is an input, and also where the output goes; redirect that to a new file", own)
        files = [file for file in settings.files(paths) if not _is_standard_output(file)]
        redactor = Redactor(Redaction(), os.environ)
        for item in logged(read_files(files, trace_format), errors):
            if not isinstance(item, InputError):
                run = to_native(item)
                try:
                    if not keep_secrets:
                        run = redactor.knowing(run).data(run)
                    print(escape_json(json.dumps(run, ensure_ascii=False)))
                except RecursionError:
                    errors.add(InputError(TOO_DEEP, item.path, item.line))


def _is_standard_output(file: str | InputError) -> bool:
    """Reading what it writes, the command would never end."""
    with suppress(OSError):
        if isinstance(file, str) and Path(file).is_file():
            return os.path.samestat(Path(file).stat(), os.fstat(sys.stdout.fileno()))
    return False
