"""muteval's pytest plugin. It stands outside the package, so that pytest starts without importing that."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from muteval.scripted import Script, ScriptedModel


@pytest.fixture
def scripted_model(monkeypatch: pytest.MonkeyPatch) -> Iterator[Callable[[Script], ScriptedModel]]:
    """Call it with a script. OpenAI and Anthropic clients made after that talk to the scripted model."""
    from muteval.scripted import ScriptedModel

    with ExitStack() as running:

        def start(script: Script) -> ScriptedModel:
            model = running.enter_context(ScriptedModel(script))
            for name, value in model.env.items():
                monkeypatch.setenv(name, value)
            return model

        yield start
