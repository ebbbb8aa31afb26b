"""A plain client for the models that muteval asks itself, on any OpenAI-compatible endpoint."""

import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from email.message import Message

from muteval.proxy import upstream
from tracelint import InputError
from tracelint.kit import REDACTED, parse_json, printable, shorten

Spend = Callable[[], None]  # called before each real model call; raises when none is left
_MAX_REPLY = 4 * 2**20
_BUSY = (429, 500, 502, 503, 504)
_PAUSES = (1, 4)  # seconds before each further try


class ModelError(InputError):
    """The model gave no text."""


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    base_url: str | None = None  # None follows OPENAI_BASE_URL, then OpenAI's own
    key_env: str | None = None  # None is OPENAI_API_KEY, which is never sent to a `base_url`
    temperature: float | None = None  # reasoning models refuse one, so none is sent unasked

    def ask(self, messages: Sequence[Mapping[str, str]], spend: Spend = lambda: None) -> str:
        """Raises `ModelError`, or whatever `spend` raises. A busy endpoint gets two more tries."""
        key = self._key()
        tuning = {} if self.temperature is None else {"temperature": self.temperature}
        request = json.dumps({"model": self.name, "messages": messages, **tuning}).encode()
        for pause in (*_PAUSES, None):
            spend()
            status, body = self._post(request, key)
            if status not in _BUSY or pause is None:
                break
            time.sleep(pause)
        match parse_json(body):
            case {"choices": [{"message": {"content": str(text)}}, *_]} if status == 200:
                return text
        said = printable(shorten(body.replace(key, REDACTED) if key else body, 200))
        hint = "; name the variable that holds its key in `key_env`" if status == 401 and not key else ""
        raise ModelError(f"the model {self.name} gave no text (HTTP {status}): {said}{hint}")

    def _key(self) -> str:
        variable = self.key_env or (None if self.base_url else "OPENAI_API_KEY")
        key = os.environ.get(variable, "").strip() if variable else ""
        if self.key_env and not key:
            raise ModelError(f"the variable {variable} is not set; it holds the key for {self.name}")
        if not (key.isascii() and key.isprintable()):
            raise ModelError(f"the variable {variable} holds characters that no key has")
        return key

    def _post(self, request: bytes, key: str) -> tuple[int, str]:
        headers = Message()
        headers["Content-Type"] = "application/json"
        headers["User-Agent"] = "muteval"
        if key:
            headers["Authorization"] = f"Bearer {key}"
        base = self.base_url or upstream.base_url("openai", {})
        try:
            with upstream.send(base, "POST", "/chat/completions", headers, request) as answer:
                return answer.status, answer.content.read(_MAX_REPLY).decode(errors="replace")
        except upstream.UpstreamError as error:
            raise ModelError(str(error)) from None
