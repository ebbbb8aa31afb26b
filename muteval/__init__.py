"""Inject faults into agent runs, and measure which rules and evals notice."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from muteval.agent_campaign import run_suite
    from muteval.boundary import tool
    from muteval.campaign import run
    from muteval.evals import check, lint
    from muteval.gate import compare, evaluate
    from muteval.golden import (
        contains,
        contains_any,
        equals,
        json_schema,
        length,
        not_contains,
        not_regex,
        regex,
    )
    from muteval.recorder import record
    from muteval.scoring import Report
    from muteval.scripted import ScriptedModel
    from muteval.trajectory import calls, max_calls, not_called

__all__ = [
    "Report",
    "ScriptedModel",
    "calls",
    "check",
    "compare",
    "contains",
    "contains_any",
    "equals",
    "evaluate",
    "json_schema",
    "length",
    "lint",
    "max_calls",
    "not_called",
    "not_contains",
    "not_regex",
    "record",
    "regex",
    "run",
    "run_suite",
    "tool",
]

# Loaded on first use, so that importing muteval costs an agent nothing.
_HOMES = {
    "tool": "boundary",
    "Report": "scoring",
    "ScriptedModel": "scripted",
    "check": "evals",
    **dict.fromkeys(("calls", "max_calls", "not_called"), "trajectory"),
    **dict.fromkeys(("contains", "contains_any", "not_contains", "regex", "not_regex"), "golden"),
    **dict.fromkeys(("equals", "json_schema", "length"), "golden"),
    "lint": "evals",
    "compare": "gate",
    "evaluate": "gate",
    "record": "recorder",
    "run": "campaign",
    "run_suite": "agent_campaign",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'muteval' has no attribute {name!r}")
    return getattr(import_module(f"muteval.{_HOMES[name]}"), name)
