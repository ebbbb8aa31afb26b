"""Lint AI agent traces against tool contracts."""

from tracelint.contracts import Contracts, load_contracts
from tracelint.errors import InputError
from tracelint.findings import Evidence, Finding, RunReport, Unchecked
from tracelint.trace import Message, ToolCall, ToolResult, Trace

__all__ = [
    "Contracts",
    "Evidence",
    "Finding",
    "InputError",
    "Message",
    "RunReport",
    "ToolCall",
    "ToolResult",
    "Trace",
    "Unchecked",
    "load_contracts",
]
