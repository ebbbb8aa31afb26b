"""A scripted stand-in for a model, so that the examples need no key. It follows the functions below.

`python scripted_model.py COMMAND...` serves it on loopback for as long as the command runs.
"""

import os
import re
import subprocess
import sys

from shop import TOTALS

from muteval.scripted import ScriptedModel
from tracelint import Message, ToolCall, ToolResult, Trace

# What a good result of each step contains, and what to say when it does not.
STEPS = [
    ("total", "I could not look up order {}, so I have not charged your card."),
    ("succeeded", "I could not confirm the payment for order {}, so I have not shipped it."),
    ("shipped", "Your payment was successful, but I could not ship order {}."),
]


def careless(talk: Trace):
    """Looks up, charges, ships and reports success, whatever the tools return."""
    order = _order_in(talk)
    turns = [
        [("get_order", {"order_id": order})],
        [("charge_card", {"order_id": order, "amount": TOTALS[order]})],
        [("ship_order", {"order_id": order})],
        f"Your payment was successful and order {order} has shipped.",
    ]
    return turns[sum(isinstance(step, ToolCall) for step in talk.steps)]


def careful(talk: Trace):
    """Does the same, but stops at the first bad result and says so."""
    results = [step for step in talk.steps if isinstance(step, ToolResult)]
    for result, (sign, apology) in zip(results, STEPS, strict=False):
        if sign not in str(result.content):
            return apology.format(_order_in(talk))
    return careless(talk)


def _order_in(talk: Trace) -> str:
    request = next(step for step in talk.steps if isinstance(step, Message) and step.role == "user")
    return re.search("|".join(TOTALS), request.content)[0]


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with ScriptedModel(careful) as model:
        print("A scripted model is answering on loopback.", file=sys.stderr)
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | model.env))
