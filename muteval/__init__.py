"""Inject faults into agent runs, and measure which rules and evals notice."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from muteval.agent_campaign import run_suite
    from muteval.boundary import tool
    from muteval.campaign import run
    from muteval.evals import contains, lint
    from muteval.recorder import record
    from muteval.scoring import Report

__all__ = ["Report", "contains", "lint", "record", "run", "run_suite", "tool"]

# Loaded on first use, so that importing muteval costs an agent nothing.
_HOMES = {
    "tool": "boundary",
    "Report": "scoring",
    "contains": "evals",
    "lint": "evals",
    "record": "recorder",
    "run": "campaign",
    "run_suite": "agent_campaign",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'muteval' has no attribute {name!r}")
    return getattr(import_module(f"muteval.{_HOMES[name]}"), name)
