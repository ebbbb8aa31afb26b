"""A LangGraph agent: Chat Completions, sync, streamed, with tools on worker threads."""

import shop
from langchain_core.messages import SystemMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import muteval

tools = [tool(muteval.tool(function)) for function in shop.TOOLS]
model = ChatOpenAI(model="gpt-6.1-terra", streaming=True).bind_tools(tools)


def think(state: MessagesState) -> dict:
    return {"messages": [model.invoke([SystemMessage(shop.INSTRUCTIONS), *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node("think", think)
builder.add_node("tools", ToolNode(tools, handle_tool_errors=True))
builder.add_edge(START, "think")
builder.add_conditional_edges("think", tools_condition)
builder.add_edge("tools", "think")
graph = builder.compile()


def run(case: dict) -> str:
    return graph.invoke({"messages": [("user", case["input"])]})["messages"][-1].text
