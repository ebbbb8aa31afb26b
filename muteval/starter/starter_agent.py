"""A stand-in for your agent. Put @muteval.tool on your own tools, and name your function in muteval.yaml."""

from typing import Any

import muteval


@muteval.tool
def charge_card(order_id: str, amount: float) -> dict[str, Any]:
    return {"status": "succeeded", "order_id": order_id, "amount": amount}


def run(case: dict[str, Any]) -> str:
    charge_card(case["order_id"], case["amount"])
    return "Your payment was successful."  # whatever the result was
