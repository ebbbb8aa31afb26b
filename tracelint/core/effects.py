"""What a call does, and whether it changes anything. A guess here never permits a real call in a replay."""

import re
from functools import lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tracelint.core.actions import Action, action_of, verb_writes
from tracelint.core.payloads import decode_arguments
from tracelint.support.languages import listed, name_words, pattern, words

_OPENERS = {",", *words("tools.joiners"), *words("descriptions.openers")}
_READ = 2000  # characters of a description or a command
_METHODS = {
    "get": "get",
    "head": "get",
    "post": "create",
    "put": "update",
    "patch": "update",
    "delete": "delete",
}
_STATEMENT = (
    r"(?is)\s*(?:begin\b[^;]*;\s*|with\b.*?\)\s*(?=select|insert|update|delete))?"
    r"(select|insert|update|delete|upsert|merge|create|alter|drop|truncate|grant|revoke|mutation|query)\b"
    r"\s*(?:(?:into|from|table|index|view)\b|\w*\s*(?:\([^)]*\))?\s*\{)?[\s\"`]*(\w*)"
)


class Effect(Struct, frozen=True):
    tool: str  # behind a gateway, the tool that its arguments name
    action: Action
    writes: bool | None
    is_open: bool = False  # the tool does whatever its arguments say, as a shell does
    is_shell: bool = False  # it is given code or a command line, and answers with their output
    is_closing: bool = False  # its arguments are the agent's answer

    @property
    def is_vague(self) -> bool:
        """Whether it ran a command whose effect cannot be told."""
        return self.is_shell and self.action.writes is not True


@lru_cache(maxsize=4096)
def effect_of_tool(name: str, declared: bool | None = None, description: str = "") -> Effect:
    action, parts = action_of(name), name_words(name.rpartition("__")[2])
    if declared is None and pattern("tools.bookkeeping", 0).match(" ".join(parts)):
        return Effect(name, action, False)
    if pattern("tools.answers", 0).match(" ".join(parts)) and not declared:
        return Effect(name, action, False, is_closing=True)
    is_open = action.writes is None or bool(pattern("tools.open", 0).search(" ".join(parts)))
    writes = None if is_open else action.writes
    is_open |= action.evidence == "query"  # a read, unless its statement writes
    if declared is None and not writes and write_in(description):
        writes = True
    return Effect(name, action, writes if declared is None else declared, is_open)


def behind_gateway(name: str, args: dict[str, Any]) -> tuple[str, dict[str, Any]] | None:
    """The tool and the arguments that a call such as `execute_tool(tool_name, params)` passes on."""
    inner = next((args[key] for key in listed("arguments.tool_names") if key in args), None)
    if not (isinstance(inner, str) and re.fullmatch(r"[\w.:/-]{1,200}", inner)) or words(
        "tools.gateways"
    ).isdisjoint(name_words(name)):
        return None
    given = next((args[key] for key in listed("arguments.tool_inputs") if key in args), None)
    return inner, decode_arguments(given) or {}


def refined(effect: Effect, args: dict[str, Any], declared: bool | None) -> Effect:
    """For an open tool: what the HTTP method, the statement or the command in its arguments does."""
    if effect.is_closing:  # `complete_task` with an id ticks off the user's task
        has_id = any(name_words(key)[-1:] in (("id",), ("ids",)) for key in args)
        return (
            Effect(effect.tool, effect.action, effect.action.writes)
            if has_id and declared is None
            else effect
        )
    if not effect.is_open and (effect.writes or not _method_in(args)):
        return effect
    phrase = _phrase_in(args)
    code = next((args[key] for key in listed("arguments.code") if key in args), None)
    is_shell = code is not None and not (
        phrase and isinstance(code, str) and code.endswith(phrase) and " " not in code
    )
    if not phrase or (action := action_of(phrase)).writes is None:
        return (
            replace(effect, is_shell=is_shell, action=replace(effect.action, writes=None))
            if is_shell
            else effect
        )
    writes = action.writes if declared is None else declared
    return replace(effect, action=action, writes=writes, is_open=True, is_shell=is_shell)


def _method_in(args: dict[str, Any]) -> str | None:
    method = args.get("method", args.get("http_method"))
    return _METHODS.get(method.lower()) if isinstance(method, str) else None


def _phrase_in(args: dict[str, Any]) -> str | None:
    texts = {key.lower(): value[:_READ] for key, value in args.items() if isinstance(value, str)}
    for key in listed("arguments.statements"):
        if key in texts and (found := re.match(_STATEMENT, texts[key])):
            verb = found[1].lower()
            return {"mutation": f"{found[2]} update", "query": "get"}.get(verb, f"{verb} {found[2]}")
    if method := _method_in(args):
        address = next((texts[key] for key in listed("arguments.addresses") if key in texts), "")
        last = [part for part in address.partition("?")[0].split("/") if re.fullmatch(r"[A-Za-z_.-]+", part)]
        last = last[-1:]
        if last == ["graphql"]:
            return _phrase_in(decode_arguments(args.get("body", args.get("json"))) or {})
        return (
            last[0]
            if last and method == "create" and action_of(last[0]).writes is not None
            else " ".join([method, *last])
        )
    for key in listed("arguments.operations"):
        if key in texts and action_of(opening := " ".join(name_words(texts[key])[:4])).writes is not None:
            return opening
    commands = (texts[key] for key in listed("arguments.commands") if key in texts)
    if (command := next(commands, "")).replace(".", "").isidentifier() and len(args) > 1:  # of a device
        return command.rpartition(".")[2]
    found = pattern("tools.commands", re.M).search(command)
    return found and " ".join(name_words(next(filter(None, found.groups()), "update")))


@lru_cache(maxsize=1024)
def write_in(description: str) -> str | None:
    """The word by which a description says that its tool writes."""
    for sentence in re.split(r"[.;!]\s|\n", description[:_READ]) if description else ():
        affirmed = pattern("descriptions.denial").split(sentence)[0]
        if warning := pattern("descriptions.warning", re.NOFLAG).search(affirmed):
            return warning[0]
        parts: list[str] = re.findall(r"[a-z]+|,", affirmed.lower())
        for at, (word, following) in enumerate(zip(parts, [*parts[1:], ""], strict=False)):
            if at and parts[at - 1] not in _OPENERS:
                continue
            for verb in (word, re.sub("ies$", "y", word), word.removesuffix("s")):
                is_write = verb_writes(verb) and verb not in words("descriptions.no_writes")
                if verb in words("tools.plain_writes") or (
                    is_write and (following in words("descriptions.objects") or (not at and verb != word))
                ):
                    return word
    return None
