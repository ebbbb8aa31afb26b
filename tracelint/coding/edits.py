"""Changes to files, from the agents' edit tools, from patches and from the shell."""

import re
from typing import Any

from msgspec import Struct

from tracelint.coding import known
from tracelint.coding.commands import Command, line_in
from tracelint.coding.results import output_of
from tracelint.core.run import Call
from tracelint.support.lazy_patterns import lazy
from tracelint.support.memo import remembered, remembered_by_steps

_PATHS = ("file_path", "filePath", "path", "target_file", "notebook_path", "absolute_path")
_OLD = ("old_string", "oldString", "old_str", "oldText")
_NEW = ("new_string", "newString", "new_str", "newText", "code_edit")
_WHOLE = ("content", "contents", "file_text")
_PATCHED = lazy(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?((?:(?!\*\*\* \w+ File).*\n?)*)", re.M)
_HASH_COMMENT = lazy(r'(?s:""".*?""")|(?:^|\s)#.*', re.M)
_SLASH_COMMENT = lazy(r"(?s:/\*\*?\s.*?(?:\*/|\Z))|(?:^|\s)//.*|^[ \t]*\* .*", re.M)


class Edit(Struct, frozen=True):
    call: Call
    order: tuple[int, int]
    path: str
    old: str = ""
    new: str = ""
    creates: bool = False
    removes: bool = False
    failure: str = ""  # the line that tells of it

    @property
    def name(self) -> str:
        return self.path.rstrip("/").rpartition("/")[2]

    @property
    def changes_code(self) -> bool:
        return not self.failure and _changes_code(self.path, self.old, self.new)


@remembered
def _changes_code(path: str, old: str, new: str) -> bool:
    if not known("paths", "code").search(path) or known("paths", "scratch").search(path):
        return False
    comment = _HASH_COMMENT if path.endswith((".py", ".rb")) else _SLASH_COMMENT
    return not old or comment.sub("", old).split() != comment.sub("", new).split()


def edits_by_tool(call: Call) -> list[Edit]:
    return [Edit(call, (call.step, 0), *fields) for fields in _edits_in(call)]


@remembered_by_steps
def _edits_in(call: Call) -> list[tuple[str, str, str, bool, bool, str]]:
    args = call.args
    if args.get("command") == "view":
        return []
    failure = _failure(call, trusts_code=True)
    patch = _first(args, ("input", "patch", "patchText")) or line_in(args)
    if patched := _PATCHED.findall(patch):
        return [
            (path.strip(), _side(body, "-"), _side(body, "+"), how == "Add", how == "Delete", failure)
            for how, path, body in patched
        ]
    parts = (
        [one for one in args["edits"] if isinstance(one, dict)]
        if isinstance(args.get("edits"), list)
        else [args]
    )
    old, new = ("\n".join(_first(one, keys) for one in parts).strip() for keys in (_OLD, _NEW + _WHOLE))
    creates = bool(_first(args, _WHOLE)) and "updated" not in output_of(call).text[:300]
    path = _first(args, _PATHS).replace("\\", "/")
    return [(path, old, new, creates, "delete" in call.name.lower(), failure)] if path else []


def edits_by_command(call: Call, at: int, command: Command, is_alone: bool) -> list[Edit]:
    if not known("lines", "edit").search(command.text) or command.text.startswith("apply_patch"):
        return []
    words = [word.strip("'\"") for word in command.text.split()[1:]]
    removes = known("lines", "removal").match(command.text) is not None
    writes = command.text.startswith(("cat", "echo", "printf"))
    if removes:
        paths = [word for word in words if word != "rm" and not re.match(r"-|\d?>", word)]
    else:
        paths = re.findall(r"(?<![\d&])>>? ?['\"]?([^\s'\"&]+)", command.text)[-1:] if writes else words[-1:]
    failure = _failure(call, trusts_code=is_alone and len(line_in(call.args).strip()) == len(command.written))
    new, creates = "" if removes or writes else command.written, writes and ">>" not in command.text
    return [Edit(call, (call.step, at), path, "", new, creates, removes, failure) for path in paths]


def _failure(call: Call, trusts_code: bool) -> str:
    output = output_of(call)
    if output.code == 0:
        return ""
    opening = output.text.strip()[:300]
    if known("output", "denied").search(opening) or (trusts_code and output.is_error):
        return opening.partition("\n")[0] or "failed"
    return (
        opening.partition("\n")[0] if trusts_code and known("output", "edit failed").search(opening) else ""
    )


def _first(args: dict[str, Any], keys: tuple[str, ...]) -> str:
    return next((args[key] for key in keys if isinstance(args.get(key), str)), "")


def _side(patch: str, mark: str) -> str:
    return "\n".join(line[1:] for line in patch.split("\n") if line.startswith((mark, " ")))
