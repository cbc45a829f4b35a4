"""Background commands and agents, which are not the task list."""

from __future__ import annotations

from ._handle import Polled, module
from ._record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import datetime
    from pathlib import Path


def background_kind(id: str) -> str:
    """The kind that a background task's id stands for, such as "local_bash"."""
    return module._get("background_kind", id=id)


class BackgroundTask(Record):
    """One run of a background command or agent.

    `state` is "pending", "running" or "paused", or, once it `has_ended`, "completed", "failed" or
    "killed".
    """

    id: str
    run_id: str | None
    kind: str
    state: str
    description: str | None
    tool_use_id: str | None
    started_at: datetime | None
    ended_at: datetime | None
    progress_tokens: int | None
    tool_uses: int | None
    duration_ms: int | None
    activity: str | None
    output_file: Path | None
    summary: str | None
    result: str | None
    has_ended: bool


class BackgroundOutput(Record):
    """Up to 1 MiB of a background task's output. `finished` says that it is the last."""

    text: str
    next_offset: int
    finished: bool


class TaskNotification(Record):
    """What a model is told when a background task ends."""

    task_id: str
    state: str
    summary: str
    tool_use_id: str | None = None
    output_file: Path | None = None
    result: str | None = None
    progress_tokens: int | None = None
    tool_uses: int | None = None
    duration_ms: int | None = None

    @staticmethod
    def parse(text: str) -> list[TaskNotification]:
        """The notifications in a text, in any release's spelling."""
        return module._get("parse_notifications", text=text)

    def to_text(self) -> str:
        """The tag, escaped so that no field can close it or forge another."""
        return module._get("notification_to_text", notification=self)


class BackgroundTracker(Polled):
    """Follows background tasks through transcripts, through lines that it is fed, or both."""

    def feed(self, lines: str | bytes) -> None:
        """Take whole lines of a headless client's output or of a transcript."""
        text = lines.decode(errors="replace") if isinstance(lines, bytes) else lines
        self._get("feed", lines=text)

    def tasks(self, *, timeout: float | None = None) -> list[BackgroundTask]:
        """Each task's latest run."""
        return self._call("tasks", timeout=timeout)

    def get(self, id: str, *, timeout: float | None = None) -> BackgroundTask:
        """One task's latest run."""
        return self._call("get", id=id, timeout=timeout)

    def poll(self, timeout: float | None = None) -> list[BackgroundTask]:
        """The runs that have ended since the last poll, each once, waiting for the first."""
        self._fill(timeout)
        return self._drain()

    def wait(self, id: str, *, timeout: float | None = None) -> BackgroundTask:
        """Wait for a task to end. It need not have started."""
        return self._call("wait", id=id, timeout=timeout)

    def output(self, id: str, offset: int = 0, *, timeout: float | None = None) -> BackgroundOutput:
        """A task's output, from 0 or from an earlier `next_offset`."""
        return self._call("output", id=id, offset=offset, timeout=timeout)

    def scratchpad(self, *, timeout: float | None = None) -> Path | None:
        """The session's scratchpad folder, if it has one and an output file has shown where."""
        return self._call("scratchpad", timeout=timeout)
