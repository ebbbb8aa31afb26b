import dataclasses

import pytest

from tracelint import ToolCall
from tracelint.support.classes import dataclass


def behaviour(decorate):
    @decorate
    class Point:
        x: int
        y: int = 0
        note: str = dataclasses.field(default="", compare=False, repr=False)

    def outcome(action):
        try:
            return action()
        except (TypeError, AttributeError) as error:
            return type(error)

    one = Point(1, 2)
    actions = (
        lambda: repr(one),
        lambda: [one == other for other in (one, Point(1, 2, "other"), Point(1, 3), (1, 2), None)],
        lambda: len({one, Point(1, 2, "other"), Point(2)}),
        lambda: dataclasses.astuple(dataclasses.replace(one, y=5)),
        lambda: setattr(one, "x", one),
        lambda: repr(one),
    )
    return [outcome(action) for action in actions]


@pytest.mark.parametrize("eq", [True, False])
@pytest.mark.parametrize("frozen", [True, False])
@pytest.mark.parametrize("slots", [True, False])
def test_a_class_behaves_as_a_standard_dataclass(eq, frozen, slots):
    options = {"eq": eq, "frozen": frozen, "slots": slots}
    assert behaviour(dataclass(**options)) == behaviour(dataclasses.dataclass(**options))


def test_a_step_works_with_the_functions_of_dataclasses():
    call = ToolCall("c", "pay", {"id": 1}, agent="billing", line=3)
    assert dataclasses.replace(call, name="refund") == ToolCall("c", "refund", {"id": 1}, agent="billing")
    assert dataclasses.replace(call, agent=None) != call
    assert dataclasses.asdict(call).items() >= {"args": {"id": 1}, "line": 3}.items()
