"""The `hive_scratch` fixture. pytest finds it wherever Hive is installed."""

from __future__ import annotations

from collections.abc import Iterator

import pytest

from . import ScratchRoot


@pytest.fixture
def hive_scratch(monkeypatch: pytest.MonkeyPatch) -> Iterator[ScratchRoot]:
    """A `ScratchRoot` that lasts for one test. During that, `Hive()` opens it."""
    with ScratchRoot() as scratch:
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(scratch.path))
        yield scratch
