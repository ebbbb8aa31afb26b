"""A Pydantic AI agent: Responses, async, not streamed, with a context and a typed tool result."""

import shop
from pydantic import BaseModel
from pydantic_ai import Agent, RunContext

import muteval


class Receipt(BaseModel):
    order_id: str
    status: str
    amount: int


agent = Agent(
    "openai:gpt-6.1-terra",
    instructions=shop.INSTRUCTIONS,
    deps_type=type(shop),
    tools=[muteval.tool(shop.get_order), muteval.tool(shop.ship_order)],
)


@agent.tool
@muteval.tool
async def charge_card(context: RunContext, order_id: str, amount: int) -> Receipt:
    """Charge the customer's card for an order."""
    return Receipt(**context.deps.charge_card(order_id, amount))


async def run(case: dict) -> str:
    return (await agent.run(case["input"], deps=shop)).output
