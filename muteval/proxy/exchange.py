"""One model request, from the agent's bytes to the handler and back."""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any
from urllib.parse import unquote

from muteval.proxy import streams, upstream
from muteval.proxy.dialects import Api, Body, history
from muteval.proxy.server import Connection, Refusal, error_body
from tracelint.kit import REDACTED, StreamError, assemble, is_ending, parse_events, stream_failure

MOUNTS = {"openai": "/openai/v1", "anthropic": "/anthropic"}
_APIS: dict[str, Api] = {
    "/openai/v1/chat/completions": "chat",
    "/openai/v1/responses": "responses",
    "/anthropic/v1/messages": "anthropic",
    "/anthropic/messages": "anthropic",  # from clients whose base URL ends in /v1
}
_STREAM_KEYS = ("stream", "stream_options")
_PASSED_BACK = re.compile(r"retry-after(-ms)?|x-should-retry|(x-)?request-id|.*ratelimit.*", re.I)
_SECRET_NAME = re.compile(r"auth|key|secret|cookie|token$", re.I)


@dataclass
class ModelReply:
    """Always the whole, unstreamed form. What is no JSON object is {"content_type", "base64"}."""

    status: int
    body: Body


@dataclass
class ModelRequest:
    """For the api "other" (model lists, embeddings, token counts), `body` is {"method", "path", "body"}."""

    api: Api
    body: Body
    _send: Callable[[Body], ModelReply] | None = field(default=None, repr=False, compare=False)

    def forward(self, body: Body | None = None) -> ModelReply:
        """Asks the real endpoint. One that gives no usable answer yields a 502 that says why."""
        if self._send is None:
            raise Refusal("this request came from no agent, so it has no endpoint")
        return self._send(self.body if body is None else body)


class Exchange:
    """Keeps the agent's headers, so that no handler sees a key."""

    def __init__(self, connection: Connection, vendor: str, base_url: str, stored: dict[str, Any]) -> None:
        self._connection, self._base_url, self._stored = connection, base_url, stored
        self._path = connection.path.removeprefix(MOUNTS[vendor])
        if ".." in re.split(r"[/\\]", unquote(self._path.partition("?")[0])):
            raise Refusal("the path leads out of the model's base URL")
        route = connection.path.partition("?")[0].rstrip("/")
        self._api: Api = _APIS.get(route, "other") if connection.command == "POST" else "other"
        self._streaming: Body = {}
        self._held = b""
        self._headers: dict[str, str] = {}

    def serve(self, handler: Callable[[ModelRequest], ModelReply]) -> None:
        body = self._read_other() if self._api == "other" else self._read()
        reply = handler(ModelRequest(self._api, body, self._forward))
        if self._api == "responses" and reply.status == 200 and isinstance(reply.body.get("id"), str):
            items = [*history("responses", body), *(reply.body.get("output") or ())]
            self._stored[reply.body["id"]] = (body.get("previous_response_id"), items)
        self._answer(reply)

    def _read(self) -> Body:
        body = self._connection.json()
        if not isinstance(body, dict):
            raise Refusal("the request is not a JSON object")
        self._streaming = {key: body.pop(key) for key in _STREAM_KEYS if key in body}
        if isinstance(previous := body.get("previous_response_id"), str) and previous in self._stored:
            root, items = self._stored[body.pop("previous_response_id")]
            body["input"] = [*items, *history("responses", body)]
            if root:  # a response from before this run, which only the endpoint knows
                body["previous_response_id"] = root
        return body

    def _read_other(self) -> Body:
        connection = self._connection
        path, _, query = connection.path.partition("?")
        query = "&".join(part for part in query.split("&") if not _SECRET_NAME.search(part.partition("=")[0]))
        body = _as_object(connection.data)
        if body is None and connection.data:  # an upload, whose boundary is random
            boundary = (connection.headers.get_boundary() or "").encode()
            body = {"sha256": sha256(connection.data.replace(boundary, b"")).hexdigest()}
        return {"method": connection.command, "path": f"{path}?{query}" if query else path, "body": body}

    def _forward(self, body: Body) -> ModelReply:
        connection, data = self._connection, self._connection.data
        if self._api != "other":
            data = json.dumps(body | self._streaming).encode()
        elif _as_object(data) is not None:
            data = json.dumps(body["body"]).encode()
        try:
            with upstream.send(
                self._base_url, connection.command, self._path, connection.headers, data
            ) as answer:
                self._headers = {k: v for k, v in answer.headers.items() if _PASSED_BACK.fullmatch(k)}
                return self._receive(answer)
        except (StreamError, upstream.UpstreamError) as error:
            self._held = b""
            return ModelReply(502, error_body(self._without_keys(str(error)), "api_error"))

    def _receive(self, answer: upstream.Answer) -> ModelReply:
        kind = answer.headers.get_content_type()
        if answer.status >= 400:
            text = self._without_keys(answer.content.read().decode(errors="replace"))
            return ModelReply(answer.status, _as_object(text) or error_body(text[:2000], "api_error"))
        if self._api != "other" and kind == "text/event-stream":
            return ModelReply(200, assemble(self._api, self._relay(answer)))
        data = answer.content.read()
        if (body := _as_object(data)) is not None:
            return ModelReply(answer.status, body)
        if self._api != "other":
            raise upstream.UpstreamError(f"the model answered with {kind}, not JSON; check its base URL")
        return ModelReply(answer.status, {"content_type": kind, "base64": b64encode(data).decode()})

    def _relay(self, answer: upstream.Answer) -> list[Body]:
        """Holds the end back until the handler returns, so the agent never acts on an unrecorded reply."""
        relaying = self._streaming.get("stream") and not self._connection.answered
        events = []
        for raw, event in parse_events(answer.content):
            if event is not None:
                if message := stream_failure(event):
                    raise upstream.UpstreamError(f"the model's stream failed: {message}")
                events.append(event)
            if relaying and (self._held or is_ending(event)):
                self._held += raw
            elif relaying:
                self._connection.stream(raw, self._headers)
        return events

    def _without_keys(self, text: str) -> str:
        """Some endpoints quote the key that they refuse."""
        for name, value in self._connection.headers.items():
            if _SECRET_NAME.search(name) and len(key := value.rpartition(" ")[2]) >= 8:
                text = text.replace(key, REDACTED)
        return text

    def _answer(self, reply: ModelReply) -> None:
        connection, body = self._connection, reply.body
        if connection.answered:
            connection.stream(self._held if reply.status == 200 else streams.encode_failure(self._api, body))
        elif reply.status == 200 and self._streaming.get("stream"):
            usage = bool((self._streaming.get("stream_options") or {}).get("include_usage"))
            connection.stream(streams.synthesise(self._api, body, usage), self._headers)
        elif body.keys() == {"content_type", "base64"}:
            kind = " ".join(body["content_type"].split())
            connection.send(reply.status, b64decode(body["base64"]), {"Content-Type": kind})
        else:
            connection.send_json(reply.status, body, self._headers)


def _as_object(data: bytes | str) -> Body | None:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
