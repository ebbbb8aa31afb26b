"""tracelint's pytest plugin. It stands outside the package, so that pytest starts without importing that."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from tracelint.testing import TraceAssertions


@pytest.fixture(scope="session")
def tracelint(pytestconfig: pytest.Config) -> TraceAssertions:
    """Assertions on agent traces, with the tracelint settings of pytest's root directory."""
    from tracelint.testing import TraceAssertions

    return TraceAssertions(pytestconfig.rootpath)
