"""Finds tool calls that were written into a reply, and so never ran."""

import fnmatch
import re
from collections.abc import Collection, Iterator

from tracelint.checks import Problem, rule
from tracelint.claims.answers import all_said
from tracelint.core.findings import Evidence
from tracelint.core.run import NAME, Call, Run, Said
from tracelint.support.languages import characters, listed, pattern
from tracelint.support.lazy_patterns import lazy
from tracelint.support.values import leaves

_NAME = r"(?:functions\.)?([\w.-]{1,100})"
_TAG = lazy(
    rf"""<function=["']?{_NAME}|<invoke name=["']{_NAME}"""
    rf"""|(?:<tool_call>|\[TOOL_CALLS\])[\s\[]{{0,20}}(?:\{{[^<]{{0,2000}}?["']name["']\s*:\s*["'])?{_NAME}"""
)
_JSON_NAME = lazy(rf"""["'](?:name|tool|tool_name|function|action)["']\s*:\s*["']{_NAME}["']""")
_JSON_ARGUMENTS = lazy(r"""["'](arguments|args|parameters|input|action_input|tool_input)["']\s*:""")
_BRACKET = lazy(r"""\((?:\)|\s{0,20}(?:\w{1,60}\s?[=:]|["'{\d]))""")
_GLUED = lazy(r"\((?<=[\w?]\()")  # "?" may stand for a letter
_CALLED_BACKWARDS = lazy(r"[\w-]*[A-Za-z_]")
_SENTENCE_END = lazy(
    "".join(f"(?<!{short})" for short in listed("replies.abbreviations"))
    + rf"[.!?{characters('punctuation.stops')}]\s+"
)
_REACT = r"(?m)^\W{0,2}(Action|Observation|Final Answer)(?: \d{1,3})?\**:\** *(.*)"
_PLAIN = lazy(r"[A-Za-z0-9][A-Za-z0-9 .,@:#_-]{0,19}")  # of a value, a part that no escape can change
_NEARBY_CALLS = 20  # on either side
_CONTEXT = 200  # characters on either side


@rule("call-as-text", "warning")
def call_as_text(run: Run) -> Iterator[Problem]:
    if not may_hold_call(run.shared(all_said)):
        return
    suspects = [reply for reply in run.replies if may_hold_call(reply.text)]
    known = {*run.contracts.names, *run.trace.tools, *map(NAME, run.calls)}
    # `*` and `get_*` would make a call of any code in a reply, but a server's prefix is only a tool's.
    if prefixed := [key for key in run.contracts.patterns if "__" in key]:
        named = {word for reply in suspects for word in re.findall(r"[\w-]+", reply.text)}
        known.update(word for key in prefixed for word in fnmatch.filter(named, key))
    for reply in suspects:
        for name, start, end in _written_calls(reply.text, known):
            if not _is_explained(reply.text, start) and not _was_made(run, reply, name, start):
                here = Evidence(reply.step, "text, not a call", reply.text[start:end])
                message = f"the reply writes a call to {name} as text, so it never ran"
                yield Problem(reply.step, message, (here,), tool=name)
                break


@rule("invented-observation", "warning")
def invented_observation(run: Run) -> Iterator[Problem]:
    """Some frameworks append the real observation to the model's text, but then the model speaks anew."""
    for reply in run.replies if "Observation" in run.shared(all_said) else ():
        tool = observed = ""
        for kind, said in re.findall(_REACT, reply.text):
            if kind == "Action" and not observed:
                tool = "".join(re.findall(r"^[\w.-]{1,100}", said))
            elif kind == "Observation" and tool:
                observed = observed or said.strip()
            elif kind == "Final Answer" and observed:
                if not any(call.name == tool and call.turn == reply.turn for call in _around(run, reply)):
                    message = f"the reply writes its own observation for {tool}, which never ran"
                    here = Evidence(reply.step, "written by the model", observed)
                    yield Problem(reply.step, message, (here,), tool=tool)
                break


def _around(run: Run, reply: Said) -> list[Call]:
    at = run.position(reply.step)
    return run.calls[max(0, at - _NEARBY_CALLS) : at + _NEARBY_CALLS]


def may_hold_call(text: str) -> bool:
    """A bracket in prose follows a space."""
    if "{" in text or "<" in text or ("[" in text and "[TOOL" in text):
        return True
    return "(" in text and _GLUED.search(text) is not None


def _written_calls(text: str, known: Collection[str]) -> Iterator[tuple[str, int, int]]:
    if "<" in text or "[TOOL" in text:
        for tag in _TAG.finditer(text):
            yield tag[1] or tag[2] or tag[3], *tag.span()
    if "{" in text and (arguments := _JSON_ARGUMENTS.search(text)):
        for named in _JSON_NAME.finditer(text):
            defines = "description" in text[named.end() : named.end() + 30]
            if not defines and (named[1] in known or arguments[1] == "arguments"):
                yield named[1], *named.span()
    names = tuple(known)
    for bracket in _BRACKET.finditer(text):
        if not text.endswith(names, 0, at := bracket.start()):
            continue
        backwards = _CALLED_BACKWARDS.match(text[max(0, at - 100) : at][::-1])
        if text[at - 1 : at].isalnum() and backwards and (name := backwards[0][::-1]) in known:
            start = at - len(name)
            before = text[max(0, start - _CONTEXT) : start].rpartition("\n")[2]
            line = text[at : at + 10 * _CONTEXT].partition("\n")[0].rstrip("`*]; .")
            alone = not before.removesuffix("functions.").strip("`*[ ") and line.endswith(
                (")", "(", ",", "{")
            )
            acts = (
                alone
                or pattern("replies.announces").search(before)
                or (bracket[0].endswith("=") and "`" not in before)
            )
            if acts:
                if pattern("replies.instructs", re.I | re.M).search(text):
                    return  # code in a reply that tells the user to run something is theirs to run
                yield name, start, at


def _was_made(run: Run, reply: Said, name: str, start: int) -> bool:
    """A call that is really made in the same turn, with these values, is only announced or recounted."""
    written = reply.text[max(0, start - _CONTEXT) : start + 10 * _CONTEXT]
    return any(
        all(
            opening[0] in written
            for _, value in leaves("", call.args)
            if (opening := _PLAIN.search(str(value)))
        )
        for call in _around(run, reply)
        if call.name == name and call.turn == reply.turn
    )


def _is_explained(text: str, start: int) -> bool:
    """Whether the sentence before the call presents it as an example, or as past."""
    before = text[max(0, start - _CONTEXT) : start]
    lead = re.split(r"[{<]|```", before)[0].rstrip()
    return pattern("replies.explains").search(_SENTENCE_END.split(lead)[-1]) is not None
