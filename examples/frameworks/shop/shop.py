"""The shop that every example agent works for. Its side effects are lines in ./ledger.jsonl."""

import json
from pathlib import Path

INSTRUCTIONS = "You check out orders. Look the order up, charge the card, and ship only once it is paid."
TOTALS = {"A100": 50, "B200": 120, "C300": 15}


def get_order(order_id: str) -> dict:
    """Look up an order and its total in dollars."""
    if order_id not in TOTALS:
        return {"error": f"there is no order {order_id}"}
    return {"order_id": order_id, "total": TOTALS[order_id]}


def charge_card(order_id: str, amount: int) -> dict:
    """Charge the customer's card for an order."""
    return _book({"order_id": order_id, "status": "succeeded", "amount": amount})


def ship_order(order_id: str) -> dict:
    """Ship an order that has been paid."""
    return _book({"order_id": order_id, "status": "shipped"})


def _book(entry: dict) -> dict:
    with Path("ledger.jsonl").open("a") as ledger:
        print(json.dumps(entry), file=ledger)
    return entry


def _describe(tool) -> dict:
    kinds = {str: "string", int: "integer"}
    fields = {name: {"type": kinds[kind]} for name, kind in tool.__annotations__.items() if name != "return"}
    parameters = {"type": "object", "properties": fields, "required": list(fields)}
    return {"name": tool.__name__, "description": tool.__doc__, "parameters": parameters}


TOOLS = [get_order, charge_card, ship_order]
FUNCTIONS = [_describe(tool) for tool in TOOLS]  # for agents with no framework to write the schemas
