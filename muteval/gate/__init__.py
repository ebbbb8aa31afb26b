"""Runs the evals without mutation, and holds both scores to a committed baseline."""

from muteval.gate.running import runs

__all__ = ["runs"]
