"""Running as a Claude Code hook."""

from __future__ import annotations

import os
import sys

from ._handle import blocking, module
from ._hive import Hive
from ._record import Record
from ._team import Team

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path
    from typing import Any, Literal, NoReturn

    from ._values import Task


class Hook(Record):
    """A hook's input. `input` is the whole of it.

    `event` is "TeammateIdle" (with `teammate_name`), "TaskCreated" or "TaskCompleted" (with
    `task_id` and `task_subject`), or the name of any other event.
    """

    event: str
    session_id: str | None
    transcript_path: Path | None
    cwd: Path | None
    teammate_name: str | None
    team_name: str | None
    task_id: str | None
    task_subject: str | None
    task_description: str | None
    input: dict[str, Any]

    @staticmethod
    def parse(input: str | bytes) -> Hook:
        """Read what the client wrote to a hook's standard input."""
        text = input.decode(errors="replace") if isinstance(input, bytes) else input
        return module._get("parse_hook", input=text)

    def hive(self) -> Hive:
        """The root of the client that ran the hook."""
        return Hive._of(module._get("hook_hive", hook=self))

    def team(self) -> Team | None:
        """The team that it refers to. `None` for a session that is in no team."""
        native: Any = module._call("hook_team", hook=self)
        return native and Team._of(native)

    def task(self) -> Task | None:
        """The task that it refers to, as it is in its file now."""
        return module._call("hook_task", hook=self)


class HookResponse(Record):
    """What a hook's process must print and exit with."""

    exit_code: int
    stdout: str
    stderr: str


class HookOutcome(Record):
    """A gate's verdict."""

    kind: Literal["allow", "block", "stop"]
    reason: str | None = None

    @staticmethod
    def allow() -> HookOutcome:
        """Let it happen."""
        return HookOutcome("allow")

    @staticmethod
    def block(feedback: str) -> HookOutcome:
        """Refuse the task event or the tool call, or keep the teammate working, and say why."""
        return HookOutcome("block", feedback)

    @staticmethod
    def stop(reason: str) -> HookOutcome:
        """Let the teammate's turn end. A task event or a tool call is blocked."""
        return HookOutcome("stop", reason)

    def response(self, event: str) -> HookResponse:
        """How the client must be told, in answer to that `Hook.event`."""
        return module._get("hook_response", outcome=self, event=event)


def run_hook(
    gate: Callable[[Hook], HookOutcome | None], *, on_crash: Literal["block", "allow"] = "block"
) -> NoReturn:
    """Run this process as a hook: read the input, ask the gate, tell the client and exit.

    A gate that gives `None` allows. One that raises, exits or gives anything else blocks, unless
    `on_crash` is "allow". What it prints goes to standard error, clear of the verdict.
    """
    verdict = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    event = ""
    try:
        hook = Hook.parse(sys.stdin.buffer.read())
        event = hook.event
        outcome = blocking("gate", gate)(hook)
        if not isinstance(outcome, HookOutcome | None):
            raise TypeError(f"the gate gave {outcome!r}, not a HookOutcome or None")
        response = (outcome or HookOutcome.allow()).response(event)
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
