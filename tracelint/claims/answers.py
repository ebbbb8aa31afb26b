"""What the agent told its user: its replies, and the arguments of a call such as `final_answer`."""

import json

from tracelint.core.run import STEP, Run, Said
from tracelint.core.trace import Message
from tracelint.support.languages import Language, language_of, languages, listed

FAR = 500  # steps, beyond which no request is sought


def answers_of(run: Run) -> list[Said]:
    closing = [
        Said(call.step, "assistant", _spelt(call.args), call.turn, call.made.agent)
        for call in run.calls
        if call.effect.is_closing and call.args
    ]
    return sorted(run.replies + closing, key=STEP) if closing else run.replies


def all_said(run: Run) -> str:
    """To search all answers at once."""
    return in_ascii([answer.text for answer in run.shared(answers_of)])


def in_ascii(texts: list[str]) -> str:
    """A line break after each, and "?" for each character beyond ASCII, which would slow every search."""
    return b"\n".join([*[text.encode("ascii", "replace") for text in texts], b""]).decode()


def _spelt(args: dict[str, object]) -> str:
    first = next(iter(args.values()))
    return (
        first
        if len(args) == 1 and isinstance(first, str)
        else json.dumps(args, ensure_ascii=False, default=str)
    )


def closing_answers(run: Run) -> dict[int, Said]:
    """By turn, the answer that ends it. A turn that breaks off at a call has none."""
    last = {answer.turn: answer for answer in run.shared(answers_of)}
    for call in run.calls:
        answer = last.get(call.turn)
        if answer and answer.step < call.step and call.expects_result and not call.effect.is_closing:
            del last[call.turn]
    return last


def request_before(run: Run, step: int) -> str:
    """What the user last said."""
    steps = run.trace.steps
    for at in range(step - 1, max(-1, step - FAR), -1):
        said = steps[at]
        if (
            type(said) is Message
            and said.role == "user"
            and at not in run.interjections
            and said.content.strip()
        ):
            return said.content
    return ""


def language_in(run: Run, answer: Said) -> Language | None:
    """An answer too short to show its language is taken to be in the user's."""
    return language_of(answer.text, lambda: request_before(run, answer.step))


def ends_in_english(run: Run) -> bool:
    """Then its answers are searched for deeds by their English words alone."""
    answers = run.shared(answers_of)
    return not answers or language_in(run, answers[-1]) is languages()[0]


def tells_of_trouble(run: Run, answer: Said) -> bool:
    """A quick yes for an English answer that has a word such as "failed" or "not" anywhere."""
    return any(map(answer.text.lower().__contains__, listed("replies.denials"))) and run.shared(
        ends_in_english
    )
