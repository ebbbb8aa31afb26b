"""`tracelint convert`."""

import json
import os

import click

from tracelint.command_line import arguments
from tracelint.commands import TRACE_FORMAT, command, logged
from tracelint.errors import InputError
from tracelint.readers import read_files, to_native
from tracelint.safe_text import escape_json
from tracelint.settings import Settings, load_settings


@click.command()
@arguments("paths", "PATH...")
@TRACE_FORMAT
def convert(paths: list[str], trace_format: str | None) -> None:
    """Print traces as native JSONL, one run a line.

    PATH is a trace file or folder, gzipped or not, or - for standard input.

    Example: tracelint convert chat.json > runs.jsonl
    """
    with command() as errors:
        settings = load_settings() if any(map(os.path.isdir, paths)) else Settings()
        for item in logged(read_files(settings.files(paths), trace_format), errors):
            if not isinstance(item, InputError):
                print(escape_json(json.dumps(to_native(item), ensure_ascii=False)))
