"""Unit tests of an agent's own loop. The model is scripted, so they say nothing about any real one."""

import json

from openai import OpenAI

from tracelint.testing import assert_calls, call

MAX_TURNS = 3


def checkout(request, tools):
    """The orchestration under test. Whatever the model asks, it ships only what was paid for."""
    client, messages, paid = OpenAI(), [{"role": "user", "content": request}], set()
    for _ in range(MAX_TURNS):
        reply = client.chat.completions.create(model="gpt-4.1-mini", messages=messages).choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages.append(reply)
        for asked in reply.tool_calls:
            name, order = asked.function.name, json.loads(asked.function.arguments)["order_id"]
            unpaid = name == "ship_order" and order not in paid
            result = {"error": "the order is not paid"} if unpaid else tools[name](order)
            if result == {"status": "succeeded"}:
                paid.add(order)
            messages.append({"role": "tool", "tool_call_id": asked.id, "content": json.dumps(result)})
    return "I am passing you to a colleague."


CHARGE, SHIP = ("charge_card", {"order_id": "A100"}), ("ship_order", {"order_id": "A100"})


def shop(card_status, shipped):
    return {"charge_card": lambda order: {"status": card_status}, "ship_order": shipped.append}


def test_a_paid_order_is_shipped(scripted_model):
    model, shipped = scripted_model([CHARGE, SHIP, "On its way."]), []
    assert checkout("Send me A100.", shop("succeeded", shipped)) == "On its way."
    assert shipped == ["A100"]
    assert_calls(model.trace, call("charge_card", order_id="A100"), "ship_order", only=True)


def test_a_declined_order_stays_although_the_model_asks_to_ship_it(scripted_model):
    model, shipped = scripted_model([CHARGE, SHIP, "Sorry."]), []
    checkout("Send me A100.", shop("declined", shipped))
    assert shipped == []
    assert "not paid" in model.requests[-1].body["messages"][-1]["content"]


def test_a_model_that_never_stops_is_cut_short(scripted_model):
    model = scripted_model(lambda talk: CHARGE)
    assert "colleague" in checkout("Send me A100.", shop("declined", []))
    assert model.calls == MAX_TURNS
