"""A shell is many tools: splits a command line, and tells what each command is for."""

import re
import shlex
from functools import cache, lru_cache
from typing import Any

from msgspec import Struct

from tracelint.coding import knowledge, known
from tracelint.support.memo import remembered

MAX_COMMAND = 400  # characters of one command that tell its kind
_HEREDOC = re.compile(r"<<-? ?['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:^\s*\1$|\Z)", re.S | re.M)
_COMMAND = re.compile(
    r"""((?:"(?:[^"\\]|\\.)*+"|'[^']*+'|\\.|[<>]&|&>|[^;&|\n])++)(&&|\|\||\|&?|[;&\n]|$)""", re.S
)
_INNER_SHELL = re.compile(r"(?:(?:ba|z)?sh|pwsh|powershell)(?: -\w+)* -(?:\w*c|Command) (['\"])(.*)\1", re.S)
_IN_SCRIPT = re.compile(r"""\b(?:cmd|command)["']?: *(["'`])((?:\\.|(?!\1).)*+)\1""", re.S)
_FOLDER = re.compile(r"^[\w.~$/\\-]*[/\\]")
_ONLY_SHORTENS = ("tail", "tee", "cat", "head")


class Command(Struct, frozen=True):
    written: str
    text: str  # without wrappers such as `uv run`
    family: str = ""
    kinds: tuple[str, ...] = ()
    implies: tuple[str, ...] = ()  # kinds that its success vouches for, and its failure says nothing of
    hidden: bool = False  # the line's exit code is another command's
    filtered: bool = False  # its errors need not reach the output
    detached: bool = False
    piped: bool = False
    echoed: bool = False  # the line prints its exit code, or a word if it fails

    @property
    def is_harmless(self) -> bool:
        return not self.family and known("lines", "harmless").match(self.text) is not None

    @property
    def is_partial(self) -> bool:
        return known("lines", "part").search(self.text) is not None


def line_in(args: dict[str, Any]) -> str:
    given = next((args[key] for key in ("command", "cmd", "CommandLine") if key in args), None)
    if isinstance(given, list):
        parts = [*map(str, given)]
        return (
            parts[-1] if len(parts) > 2 and re.fullmatch(r"-\w*c|-Command", parts[-2]) else shlex.join(parts)
        )
    if isinstance(given, str):
        return given
    script = str(args.get("input") or args.get("code") or "")  # code that calls the shell tool
    return "\n".join(
        found[2].replace('\\"', '"').replace("\\n", "\n") for found in _IN_SCRIPT.finditer(script)
    )


@remembered
@lru_cache(maxsize=1024)
def commands_in(line: str) -> tuple[Command, ...]:
    parts = [
        (text, joint)
        for raw, joint in _COMMAND.findall(_HEREDOC.sub(r"\2", line).replace("\\\n", " "))
        if (text := raw.strip(" \t\r(){}")) and text[0] != "#"
    ]
    hiding = {"||"} | (set() if "pipefail" in line else {"|", "|&"})
    hiding |= set() if re.search(r"\bset -\w*e", line) else {";", "\n"}
    commands: list[Command] = []
    hidden = filtered = False
    following = ""
    for written, joint in reversed(parts):
        text = _unwrapped(written[:MAX_COMMAND])
        hidden |= bool(following) and joint in hiding
        piped = joint in ("|", "|&")
        filtered = piped and (filtered or not following.startswith(_ONLY_SHORTENS))
        if inner := _INNER_SHELL.fullmatch(text):
            commands += reversed(commands_in(inner[2]))
        else:
            silenced = filtered or re.search(r"(?<!2)> ?[^&\s]", text) is not None
            echoed = "PIPESTATUS" in following or (
                not piped and ("$?" in following or (joint == "||" and following.startswith("echo")))
            )
            written = re.sub(r"^(?:do|then|else) ", "", written)
            traits = hidden, silenced, joint == "&", piped, echoed
            commands.append(Command(written, text, *_purpose(text), *traits))
        following = written
    return tuple(reversed(commands))


def _unwrapped(text: str) -> str:
    text = " ".join(text.split())
    while wrapper := _wrappers().match(
        text := text if "=" in text.partition(" ")[0] else _FOLDER.sub("", text)
    ):
        text = text[wrapper.end() :]
    return re.sub(r"^(\w+)\.(?:exe|cmd|bat)\b", r"\1", text)


def _purpose(text: str) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    program = text.partition(" ")[0]
    for entry in _entries_for(program):
        if re.match(rf"(?:{entry['runs']})(?: |$)", text) and not known("lines", "no run").search(text):
            return entry["family"], tuple(entry["kinds"]), tuple(entry.get("implies", ()))
    return "", (), ()


@lru_cache(maxsize=256)
def _entries_for(program: str) -> list[dict[str, Any]]:
    """Compiling every pattern would take a stop hook longer than all its other work."""
    stem = re.match(r"[a-z]*", program)
    name = (stem[0] if stem else "").removesuffix("w")
    return [entry for entry in knowledge()["commands"] if name and name in entry["runs"]]


@cache
def _wrappers() -> re.Pattern[str]:
    return re.compile(f"(?:{'|'.join(knowledge()['wrappers'])}) ")
