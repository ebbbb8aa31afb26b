"""Keeps secrets out of stored files. Redacting twice changes nothing, which lets a replay match."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from tracelint.patterns import Pattern
from tracelint.safe_text import REDACTED, is_secret_name, redact

_SECRET_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|_PASS|CREDENTIALS?)(?:_\d+)?$", re.I)
_SHORTEST_SECRET = 8
# Local servers take any key, so people set a word, which also occurs in honest text.
_PLACEHOLDER_KEY = re.compile(r"\w*API_KEY=[a-zA-Z]{1,11}")
_SEALED = ("signature", "encrypted_content")  # the model's vendor checks these byte for byte


@dataclass(frozen=True, slots=True)
class Redaction:
    patterns: tuple[Pattern, ...] = ()
    fields: tuple[str, ...] = ()
    env: tuple[str, ...] = ()


def parse_json(text: str) -> Any:
    """The object or list that the text spells, or None."""
    try:
        return json.loads(text) if text.lstrip().startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


class Redactor:
    def __init__(self, rules: Redaction, env: Mapping[str, str], secrets: Iterable[str] = ()) -> None:
        values = {*secrets, *(value for name, value in env.items() if _is_secret(name, value, rules))}
        spellings = {form for value in values for form in (value, json.dumps(value)[1:-1]) if form}
        self._secrets = sorted(spellings, key=lambda secret: (-len(secret), secret))
        self._patterns = rules.patterns
        self._fields = {name.lower() for name in rules.fields}
        names = "|".join(map(re.escape, rules.fields)) or "(?!)"
        self._written_field = re.compile(
            rf"""(\b(?:{names})["']?\s?[:=]\s?)(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s,;&)}}]+)""", re.I
        )
        self.text = lru_cache(maxsize=4096)(self._text)  # each request repeats those before it

    def data(self, value: Any, secret: bool = False, schema: bool = False) -> Any:
        """A secret number becomes 0, so that it still passes for a number in a replay."""
        if isinstance(value, dict):
            return {self.text(key): self._field(key, item, secret, schema) for key, item in value.items()}
        if isinstance(value, list):
            return [self.data(item, secret) for item in value]
        if isinstance(value, str):
            return REDACTED if secret and value else self.text(value)
        if isinstance(value, bool) or value is None:
            return value
        return 0 if secret or self._listed(str(value)) != str(value) else value

    def _field(self, key: str, value: Any, secret: bool, schema: bool) -> Any:
        if key in _SEALED and isinstance(value, str) and len(value) > 100 and key not in self._fields:
            return value
        if not (schema and isinstance(value, dict)):  # there the name only describes a parameter
            secret |= key.lower() in self._fields or (not isinstance(value, dict) and is_secret_name(key))
        return self.data(value, secret, schema=key == "properties")

    def _text(self, text: str) -> str:
        if (parsed := parse_json(text)) is None:
            return redact(self._written_field.sub(rf"\1'{REDACTED}'", self._listed(text)))
        # Redacted as data, so that a call's arguments stay JSON.
        clean = self.data(parsed)
        return self._listed(text if clean == parsed else json.dumps(clean, ensure_ascii=False))

    def _listed(self, text: str) -> str:
        for secret in self._secrets:
            text = REDACTED.join(part.replace(secret, REDACTED) for part in text.split(REDACTED))
        for pattern in self._patterns:
            text = REDACTED.join(pattern.replace(part, REDACTED) for part in text.split(REDACTED))
        return text


def _is_secret(name: str, value: str, rules: Redaction) -> bool:
    looks_secret = _SECRET_VARIABLE.search(name) and not _PLACEHOLDER_KEY.fullmatch(f"{name}={value}")
    return name in rules.env or bool(looks_secret and len(value) >= _SHORTEST_SECRET)
