"""A scripted model on loopback. It speaks Chat Completions, Responses and Messages, streamed or not."""

import json
import threading
from collections.abc import Callable, Sequence
from typing import Any, Self

from muteval.proxy import PLACEHOLDER_KEYS, ModelReply, ModelRequest, Proxy, Refusal
from muteval.proxy.dialects import Body
from tracelint import Message, ToolCall, Trace
from tracelint.kit import read_exchanges

# An answer, a tool call, or the calls to make at once. Arguments given as text are sent as they are.
Turn = str | tuple[str, Any] | Sequence[tuple[str, Any]]
Script = Sequence[Turn] | Callable[[Trace], Turn]
_Calls = list[tuple[str, str, Any]]


class ScriptedModel:
    """Plays a list of turns, from its start in each conversation, or asks a function of the talk so far."""

    url: str  # the base URL for OpenAI clients
    base_urls: dict[str, str]  # by vendor, as in a suite
    env: dict[str, str]

    def __init__(self, script: Script) -> None:
        self._script = [script] if isinstance(script, str) else script
        self._last: list[dict[str, Any]] = []
        self._lock = threading.Lock()
        self._proxy = Proxy()
        self.requests: list[ModelRequest] = []

    @property
    def calls(self) -> int:
        return len(self.requests)

    @property
    def trace(self) -> Trace:
        """The conversation of the last request, with the reply to it."""
        return read_exchanges(self._last, "scripted")

    def __enter__(self) -> Self:
        self._proxy.on_model = self._reply
        self.env = self._proxy.__enter__().env | PLACEHOLDER_KEYS
        self.url = self.env["OPENAI_BASE_URL"]
        self.base_urls = {"openai": self.url, "anthropic": self.env["ANTHROPIC_BASE_URL"]}
        return self

    def __exit__(self, *_: object) -> None:
        self._proxy.__exit__()

    def _reply(self, request: ModelRequest) -> ModelReply:
        with self._lock:
            self.requests.append(ModelRequest(request.api, request.body))
            number = self.calls
        if request.api == "other":
            raise Refusal(f"the scripted model does not serve {request.body['path']}")
        turn = self._next_turn(read_exchanges([{"request": request.body}]))
        text = turn if isinstance(turn, str) else None
        asked: Any = () if isinstance(turn, str) else [turn] if turn and isinstance(turn[0], str) else turn
        calls = [(f"call_{number}_{n}", name, args) for n, (name, args) in enumerate(asked, 1)]
        write = {"chat": _completion, "responses": _response, "anthropic": _message}[request.api]
        body = {"model": request.body.get("model", "scripted")} | write(number, text, calls)
        self._last = [{"request": request.body, "response": body}]
        return ModelReply(200, body)

    def _next_turn(self, talk: Trace) -> Turn:
        if callable(self._script):
            return self._script(talk)
        batches = {step.batch for step in talk.steps if isinstance(step, ToolCall)}
        taken = len(batches) + sum(isinstance(s, Message) and s.role == "assistant" for s in talk.steps)
        if taken >= len(self._script):
            raise Refusal(f"the agent asks for turn {taken + 1}, and the script has {len(self._script)}")
        return self._script[taken]


def _written(args: Any) -> str:
    return args if isinstance(args, str) else json.dumps(args)


def _completion(number: int, text: str | None, calls: _Calls) -> Body:
    message: Body = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {"id": call_id, "type": "function", "function": {"name": name, "arguments": _written(args)}}
            for call_id, name, args in calls
        ]
    return {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion",
        "created": 1,
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }


def _response(number: int, text: str | None, calls: _Calls) -> Body:
    output: list[Body] = [
        {
            "type": "function_call",
            "id": f"fc_{key}",
            "call_id": key,
            "name": name,
            "arguments": _written(args),
        }
        for key, name, args in calls
    ]
    if text is not None:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        output.append({"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content})
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 1,
        "status": "completed",
        "output": [item | {"status": "completed"} for item in output],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": 1,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": 1,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 2,
        },
    }


def _message(number: int, text: str | None, calls: _Calls) -> Body:
    uses = [{"type": "tool_use", "id": call_id, "name": name, "input": args} for call_id, name, args in calls]
    return {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "content": uses or [{"type": "text", "text": text or ""}],
        "stop_reason": "tool_use" if calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }
