"""Running as a Claude Code hook."""

from __future__ import annotations

import os
import sys

from ._generated.records import Hook, HookOutcome, HookResponse
from ._handle import blocking, module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Literal, NoReturn


def run_hook(
    gate: Callable[[Hook], HookOutcome | None], *, on_crash: Literal["block", "allow"] = "block"
) -> NoReturn:
    """Run this process as a hook: read the input, ask the gate, tell the client and exit.

    A gate that gives `None` allows. One that raises, exits or gives anything else blocks, unless
    `on_crash` is "allow". What it prints goes to standard error, clear of the verdict.

    The process ends after the `atexit` functions, without waiting for other threads. A fatal signal
    or `os._exit` cannot be caught, and lets the action through.
    """
    verdict = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    event = ""
    try:
        limit: int = module._get("hook_input_limit")
        hook = Hook.parse(sys.stdin.buffer.read(limit + 1))
        event = hook.event
        outcome = blocking("gate", gate)(hook)
        if not isinstance(outcome, HookOutcome | None):
            raise TypeError(f"the gate gave {outcome!r}, not a HookOutcome or None")
        response: HookResponse = hook.response(outcome or HookOutcome.allow())
    except BaseException:
        import traceback

        failure = traceback.format_exc().encode(errors="replace").decode()
        response = module._get(
            "crash_response", on_crash=str(on_crash), event=event, failure=failure
        )
    try:
        with verdict:
            verdict.write(response.stdout.encode())
        # Not through `sys.stderr`, which the gate may have replaced or closed.
        with open(2, "wb", closefd=False) as feedback:
            feedback.write(response.stderr.encode())
    finally:
        _exit(response.exit_code)


def _exit(code: int) -> NoReturn:
    """End now. A caller could catch `SystemExit`, a thread could outlast the client's patience,
    and a failed flush would change the code: each would let a blocked action through."""
    import atexit
    import contextlib

    try:
        atexit._run_exitfuncs()
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
    finally:
        os._exit(code)
