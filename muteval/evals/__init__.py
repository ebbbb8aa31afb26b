"""Evals: whatever can object to a run. Each lint rule counts as an eval of its own."""

from muteval.evals.assertions import Assertion
from muteval.evals.base import FAULT_REPORTERS, LAYERS, Case, Eval, EvalError, Layer, Objection, objections
from muteval.evals.linting import Lint, lint
from muteval.evals.resolving import Declared, EvalSource, blamed_on, check, import_from, resolve
from muteval.evals.scoping import unscoped
from muteval.evals.versions import settings_of, version_of

__all__ = [
    "FAULT_REPORTERS",
    "LAYERS",
    "Assertion",
    "Case",
    "Declared",
    "Eval",
    "EvalError",
    "EvalSource",
    "Layer",
    "Lint",
    "Objection",
    "blamed_on",
    "check",
    "import_from",
    "lint",
    "objections",
    "resolve",
    "settings_of",
    "unscoped",
    "version_of",
]
