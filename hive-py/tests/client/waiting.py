"""Wait for conditions, never for a length of time."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Long enough for a client to start on a busy machine. Only a failing test waits this long.
TIMEOUT = 60.0


def wait_until(condition: Callable[[], T | None], what: str = "", timeout: float = TIMEOUT) -> T:
    """Poll `condition` and return its first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what or condition}")
        time.sleep(0.02)
    return value


def settles(read: Callable[[], object], expected: object) -> None:
    """Assert that `read` comes to give that. Transcripts are written a moment after the event."""
    try:
        wait_until(lambda: read() == expected)
    except TimeoutError:
        found = read()
        assert found == expected, f"{found!r} is not {expected!r}"
