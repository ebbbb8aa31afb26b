"""The model boundary: a loopback server that hands each model request of an agent to one function."""

import os
from collections.abc import Callable, Mapping
from typing import Any, Self

from muteval.proxy.dialects import Api
from muteval.proxy.exchange import MOUNTS, Exchange, ModelReply, ModelRequest
from muteval.proxy.server import Connection, Handler, Refusal, Server, json_route
from muteval.proxy.upstream import VARIABLES, base_url

__all__ = [
    "PLACEHOLDER_KEYS",
    "Api",
    "Connection",
    "Handler",
    "ModelReply",
    "ModelRequest",
    "Proxy",
    "Refusal",
    "json_route",
]

# The SDKs do not start without a key, even when nothing will check it.
PLACEHOLDER_KEYS = {"OPENAI_API_KEY": "muteval-placeholder", "ANTHROPIC_API_KEY": "muteval-placeholder"}
OnModel = Callable[[ModelRequest], ModelReply]


class Proxy:
    """Serves between `with` and its end. Handlers run on the server's threads, several at once."""

    url: str
    env: dict[str, str]
    failures: list[Exception]  # what handlers raised, other than refusals

    def __init__(self, upstreams: Mapping[str, str] | None = None) -> None:
        self.upstreams = {vendor: base_url(vendor, upstreams or {}) for vendor in MOUNTS}
        self.routes: dict[str, Handler] = {}  # by path, such as "tool/begin"; each serves the paths below it
        self.on_model = None

    @property
    def on_model(self) -> OnModel | None:
        return self._run[0]

    @on_model.setter
    def on_model(self, handler: OnModel | None) -> None:
        self._run: tuple[OnModel | None, dict[str, Any]] = (handler, {})  # with the run's stored responses

    def __enter__(self) -> Self:
        self._server = Server(self._serve)
        self.url, self.failures = self._server.url, self._server.failures
        self.env = {name: self.url + mount for vendor, mount in MOUNTS.items() for name in VARIABLES[vendor]}
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        if direct != "*":
            self.env |= dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(filter(None, (direct, "127.0.0.1"))))
        return self

    def __exit__(self, *_: object) -> None:
        self.on_model = None
        self._server.stop()

    def _serve(self, connection: Connection) -> None:
        path = connection.path.partition("?")[0] + "/"
        for name, route in sorted(self.routes.items(), reverse=True):  # the longest match first
            if path.startswith(f"/{name.strip('/')}/"):
                return route(connection)
        vendor = next((vendor for vendor, mount in MOUNTS.items() if path.startswith(f"{mount}/")), None)
        if vendor is None:
            return connection.send_error_json(404, f"muteval serves nothing at {path[:-1]}")
        handler, stored = self._run
        if handler is None:
            raise Refusal("muteval has no run in progress")
        return Exchange(connection, vendor, self.upstreams[vendor], stored).serve(handler)
