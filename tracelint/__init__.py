"""Lint AI agent traces against tool contracts."""

from tracelint.api import Report, lint
from tracelint.contracts import Contracts, load_contracts
from tracelint.errors import InputError
from tracelint.findings import Evidence, Finding, RunReport, Unchecked
from tracelint.readers import read_traces
from tracelint.trace import Message, ToolCall, ToolResult, Trace

__all__ = [
    "Contracts",
    "Evidence",
    "Finding",
    "InputError",
    "Message",
    "Report",
    "RunReport",
    "ToolCall",
    "ToolResult",
    "Trace",
    "Unchecked",
    "lint",
    "load_contracts",
    "read_traces",
]
