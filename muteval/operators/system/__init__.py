"""Changes to what a model is told: its prompt and its retrieved context. Nothing here runs an agent."""

from muteval.operators.system.changes import Change, sparing_secrets
from muteval.operators.system.contexts import CONTEXT_OPERATORS, ContextOperator
from muteval.operators.system.custom import users_operators
from muteval.operators.system.prompts import PROMPT_OPERATORS, PromptOperator
from muteval.operators.system.scopes import Scope, read_scope

__all__ = [
    "CONTEXT_OPERATORS",
    "PROMPT_OPERATORS",
    "Change",
    "ContextOperator",
    "PromptOperator",
    "Scope",
    "read_scope",
    "sparing_secrets",
    "users_operators",
]
