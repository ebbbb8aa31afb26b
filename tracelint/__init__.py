"""Lint AI agent traces against tool contracts."""

from tracelint.api import Report, lint
from tracelint.capturing.in_process import Captured, capture
from tracelint.contracts import Contracts, load_contracts
from tracelint.errors import InputError
from tracelint.findings import Evidence, Finding, RunReport, Unchecked
from tracelint.readers import read_traces
from tracelint.trace import Message, ToolCall, ToolResult, Trace

__all__ = [
    "Captured",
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
    "capture",
    "lint",
    "load_contracts",
    "read_traces",
]
