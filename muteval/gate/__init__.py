"""Runs the evals without mutation, and holds both scores to a committed baseline."""

from muteval.gate.evaluation import evaluate
from muteval.gate.mutation import compare
from muteval.gate.running import runs

__all__ = ["compare", "evaluate", "runs"]
