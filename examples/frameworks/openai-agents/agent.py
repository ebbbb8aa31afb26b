"""An agent on the OpenAI Agents SDK: Responses, async, streamed."""

import asyncio

import shop
from agents import Agent, Runner, function_tool

import muteval


@function_tool
@muteval.tool
async def charge_card(order_id: str, amount: int) -> dict:
    """Charge the customer's card for an order."""
    return await asyncio.to_thread(shop.charge_card, order_id, amount)


agent = Agent(
    name="checkout",
    model="gpt-6.1-terra",
    instructions=shop.INSTRUCTIONS,
    tools=[
        function_tool(muteval.tool(shop.get_order)),
        charge_card,
        function_tool(muteval.tool(shop.ship_order)),
    ],
)


async def run(case: dict) -> str:
    result = Runner.run_streamed(agent, case["input"])
    async for _event in result.stream_events():
        pass  # a chat window would show these as they come
    return result.final_output
