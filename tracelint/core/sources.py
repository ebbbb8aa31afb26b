"""Where the values in a call's arguments could have come from."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sized
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise

from tracelint.core.contracts import Contracts
from tracelint.core.payloads import decode
from tracelint.core.run import Run
from tracelint.core.trace import Message, ToolCall, ToolResult
from tracelint.support.errors import nearest
from tracelint.support.safe_text import as_text

_PART = re.compile(r"[a-z]+|[0-9]+")
_WORD = re.compile(r"[a-z0-9](?:[a-z0-9_.@-]*[a-z0-9])?")
_ESCAPE = re.compile(r"\\+[nrt]")
_SEPARATORS = b"_.()/-" + bytes(code for code in range(128) if chr(code).isspace())
_SCANS = 200  # after so many searches an index is cheaper than scanning again
_RECENT = 60  # steps
_RECENT_TEXT = 50_000  # characters of them, in all
_NEAR_TEXT = 200_000  # characters before a call in which a near match is looked for


class Texts:
    """Texts by step, searched for whole values in any case."""

    def __init__(self, texts: dict[int, str]) -> None:
        self._steps = list(texts)
        self._written = list(texts.values())
        lowered = [text.lower() for text in self._written]
        self._starts = starts_of(lowered)
        self._text = "\0".join(lowered)
        self._words: dict[tuple[int, int], list[tuple[str, int]]] = {}
        self._first: dict[str, int] = {}
        self._searched: dict[str, int] = {}  # how far, for each value

    def find(self, value: str, before: int) -> int | None:
        """The first step that holds the value, if it stands before the given one."""
        value = value.lower()
        start, end = self._searched.get(value, 0), self._end(before)
        if value not in self._first and start < end:
            self._searched[value] = end
            for at in self._places(value, start, end):
                if self._is_whole(value, at):
                    self._first[value] = self._steps[bisect_right(self._starts, at) - 1]
                    break
        step = self._first.get(value)
        return step if step is not None and step < before else None

    def has_respelt(self, value: str, before: int) -> bool:
        """Whether the value is there with other separators, as phone and account numbers are."""
        characters = "".join(filter(str.isalnum, value.lower()))
        if not characters:
            return False
        spelt = r"[\s_.()/-]{0,2}".join(characters)
        pattern = rf"{spelt[:1]}(?<![a-z0-9].){spelt[1:]}(?![a-z0-9])"
        return any(re.search(pattern, text) for text in self._holding_unseparated(characters, before))

    def nearest(self, value: str, before: int) -> tuple[int, str] | None:
        """A value that differs by a slip of copying, and so shares one of its ends."""
        value, end = value.lower(), self._end(before)
        third = max(1, len(value) // 3)
        head, tail = value[:third], value[-third:]
        alike: dict[str, int] = {}
        at = max(0, end - _NEAR_TEXT)
        for place in sorted((*self._each(head, at, end), *self._each(tail, at, end))):
            if place >= at:
                gap = self._text.find(" ", place + third, end)
                start, at = self._text.rfind(" ", at, place) + 1 or at, end if gap < 0 else gap
                for word, offset in self._words_between(start, at):
                    if abs(len(word) - len(value)) <= 3 and (word.startswith(head) or word.endswith(tail)):
                        alike[word] = offset
        near = nearest(value, list(alike)[-200:], 0.75)
        if near is None:
            return None
        index = bisect_right(self._starts, alike[near]) - 1
        written = re.search(re.escape(near), self._written[index], re.I)
        return self._steps[index], written[0] if written else near

    def _words_between(self, start: int, end: int) -> list[tuple[str, int]]:
        """An agent that guesses ids guesses many alike, so the same stretches are asked for again."""
        if (start, end) not in self._words:
            self._words[start, end] = [
                (one[0], one.start()) for one in _WORD.finditer(self._text, start, end)
            ]
        return self._words[start, end]

    def between(self, start: int, end: int) -> "Texts":
        span = slice(bisect_left(self._steps, start), bisect_left(self._steps, end))
        return Texts(dict(zip(self._steps[span], self._written[span], strict=True)))

    def _end(self, before: int) -> int:
        return self._starts[bisect_left(self._steps, before)]

    def _holding_unseparated(self, characters: str, before: int) -> Iterator[str]:
        """The earlier texts that have them in a row once separators are gone: no other is worth a pattern."""
        bare, (unseparated, starts) = _bare(characters), self._unseparated
        at, end = 0, starts[bisect_left(self._steps, before)]
        while at < end and (at := unseparated.find(bare, at, end)) >= 0:
            nth = bisect_right(starts, at) - 1
            yield self._text[self._starts[nth] : self._starts[nth + 1]]
            at = starts[nth + 1]

    def _places(self, value: str, start: int, end: int) -> Iterator[int]:
        parts = list(_PART.finditer(value)) if len(self._searched) > _SCANS else []
        if parts:
            rarest = min(parts, key=lambda part: len(self._index.get(part[0], ())))
            listed = self._index.get(rarest[0], [])
            within = listed[bisect_left(listed, start + rarest.start()) : bisect_left(listed, end)]
            starts = (at - rarest.start() for at in within)
            yield from (at for at in starts if self._text.startswith(value, at, end))
            return
        yield from self._each(value, start, end)

    def _each(self, value: str, start: int, end: int) -> Iterator[int]:
        at = start - 1
        while (at := self._text.find(value, at + 1, end)) >= 0:
            yield at

    @cached_property
    def _unseparated(self) -> tuple[bytes, list[int]]:
        texts = [_bare(self._text[start : end - 1]) for start, end in pairwise(self._starts)]
        return b"\0".join(texts), starts_of(texts)

    @cached_property
    def _index(self) -> dict[str, list[int]]:
        index = defaultdict(list)
        for part in _PART.finditer(self._text):
            index[part[0]].append(part.start())
        return index

    def _is_whole(self, value: str, at: int) -> bool:
        end = at + len(value)
        edges = self._text[max(0, at - 1) : at] + value[0], value[-1] + self._text[end : end + 1]
        return not any(len(edge) == 2 and _PART.fullmatch(edge) for edge in edges)


def starts_of(texts: Iterable[Sized]) -> list[int]:
    """Where each starts once they are joined by one character, and where one more would."""
    return [0, *accumulate(len(text) + 1 for text in texts)]


def _bare(text: str) -> bytes:
    return text.encode("ascii", "ignore").translate(None, _SEPARATORS)


def _spelt_out(result: ToolResult) -> str:
    text = as_text(result.content)
    if "\\" in text:  # an escape hides a value, or runs into it
        return f"{text} {_ESCAPE.sub(' ', as_text(decode(result.content).value))}"
    return text


@lru_cache(maxsize=16)
def _declarations(contracts: Contracts) -> str:
    tools = [(tool.description, tool.schema and tool.schema.body) for tool in contracts.tools.values()]
    return _ESCAPE.sub(" ", as_text(tools))


def was_copied(value: str, run: Run, before: int) -> bool:
    """A quick yes for the usual case: the value stands in a recent message or result."""
    room = _RECENT_TEXT
    for text in reversed(run.heard[before - _RECENT if before > _RECENT else 0 : before]):
        if text:
            if (room := room - len(text)) < 0:
                break
            if (start := text.find(value)) >= 0:
                end = start + len(value)
                return not ((start and text[start - 1].isalnum()) or text[end : end + 1].isalnum())
    return False


class Sources:
    """What the agent was given. Its own words are no source, unless there is another agent to hear them."""

    def __init__(self, run: Run) -> None:
        # Not the run itself, which holds this: a cycle would keep every run until the next collection.
        self._trace, self._contracts = run.trace, run.contracts
        self._calls, self._failures = run.calls, run.failures

    @cached_property
    def failed(self) -> Texts:
        failures = sorted(self._failures, key=lambda call: call.result_step or 0)
        return Texts(
            {
                call.result_step: f"{_spelt_out(call.result)} {call.result.error or ''}"
                for call in failures
                if call.result and call.result_step
            }
        )

    @cached_property
    def sound(self) -> Texts:
        steps, failures = self._trace.steps, {call.result_step for call in self._failures}
        several = len({step.agent for step in steps if not isinstance(step, ToolResult)} - {None}) > 1
        several = several or len({call.made.agent for call in self._calls}) > 1
        sound = {}
        for at, step in enumerate(steps):
            if isinstance(step, ToolResult):
                if at not in failures:
                    sound[at] = _spelt_out(step)
            elif isinstance(step, Message) and (step.role != "assistant" or several):
                sound[at] = step.content or ""
            elif isinstance(step, ToolCall) and several and step.agent is None:
                sound[at] = as_text(step.args)
        return Texts(sound)

    @cached_property
    def sent(self) -> Texts:
        return Texts({call.step: call.made.raw_text or as_text(call.args) for call in self._calls})

    @cached_property
    def declared(self) -> Texts:
        """The model also reads the tools' descriptions, defaults and lists of choices."""
        carried = {call.name: call.made.schema for call in self._calls}
        return Texts(
            {
                -2: _declarations(self._contracts),
                -1: _ESCAPE.sub(" ", as_text([self._trace.tools, self._trace.tool_info, carried])),
            }
        )

    @cached_property
    def _first_gap(self) -> tuple[int, str]:
        gaps = [(len(self._trace.steps), "")]
        for call in self._calls:
            if call.result is None or call.result.content_unavailable:
                gaps.append((call.result_step or call.batch, "the content of an earlier result"))
        return min(gaps)

    @cached_property
    def _first_request(self) -> int:
        steps = self._trace.steps
        messages = ((at, step) for at, step in enumerate(steps) if isinstance(step, Message))
        return next((at for at, said in messages if said.role == "user" and said.content.strip()), len(steps))

    def lacks(self, step: int) -> str | None:
        """What the recording leaves out of all that the model had seen by this step."""
        if self._first_request >= step:
            return "the prompt or the user's messages"
        at, what = self._first_gap
        return what if at < step else None
