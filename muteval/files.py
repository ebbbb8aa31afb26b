"""Writes the JSON files that users keep."""

import json
from pathlib import Path
from typing import Any

from tracelint.kit import escape_json, replace_whole


def write_whole(target: Path, document: dict[str, Any]) -> None:
    replace_whole(target, f"{escape_json(json.dumps(document, indent=2, ensure_ascii=False))}\n".encode())
