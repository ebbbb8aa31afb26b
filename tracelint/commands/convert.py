"""`tracelint convert`."""

import json

from tracelint.commands import Paths, TraceFormat, command, logged
from tracelint.errors import InputError
from tracelint.readers import read_traces, to_native
from tracelint.safe_text import escape_json


def convert(paths: Paths, trace_format: TraceFormat = None) -> None:
    """Print traces as native JSONL, one run a line.

    Example: tracelint convert chat.json > runs.jsonl
    """
    with command() as errors:
        for item in logged(read_traces(paths, trace_format), errors):
            if not isinstance(item, InputError):
                print(escape_json(json.dumps(to_native(item), ensure_ascii=False)))
