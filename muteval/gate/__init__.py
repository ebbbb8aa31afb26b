"""Runs the evals without mutation, and holds both scores to a committed baseline."""

from typing import TYPE_CHECKING, Any

from muteval.gate.mutation import compare

if TYPE_CHECKING:
    from muteval.gate.evaluation import evaluate

__all__ = ["compare", "evaluate"]


def __getattr__(name: str) -> Any:
    """`evaluate` brings the proxy and the replay with it, which a campaign on traces does without."""
    if name != "evaluate":
        raise AttributeError(f"module 'muteval.gate' has no attribute {name!r}")
    from muteval.gate.evaluation import evaluate

    return evaluate
