"""The asyncio faces of watchers, sessions and background trackers."""

from __future__ import annotations

from typing import TypeVar

from .. import BackgroundTask, BackgroundTracker, Event, Session, Watcher
from .._story import _Recorded
from ._threads import ClosingFace, Face, awaitable, run

RecordedT = TypeVar("RecordedT", bound=_Recorded, covariant=True)


class AsyncWatcher(ClosingFace[Watcher]):
    """`Watcher`, for asyncio. A poll or an iteration that is cancelled loses no event."""

    snapshot = awaitable(Watcher.snapshot)

    async def poll(self, timeout: float | None = None) -> list[Event]:
        """The changes since the last poll, waiting up to `timeout` for the first."""
        await run(lambda: self.sync._fill(timeout))
        return self.sync._drain()

    @property
    def is_polling(self) -> bool:
        """Whether it polls: on request, or because the system has no watches left."""
        return self.sync.is_polling

    @property
    def is_closed(self) -> bool:
        """Whether it has been closed."""
        return self.sync.is_closed

    def __aiter__(self) -> AsyncWatcher:
        return self

    async def __anext__(self) -> Event:
        while not self.is_closed:
            event: Event | None = self.sync._take()
            if event is not None:
                return event
            await run(self.sync._fill_unless_closed)
        raise StopAsyncIteration


class AsyncBackgroundTracker(Face[BackgroundTracker]):
    """`BackgroundTracker`, for asyncio."""

    def feed(self, lines: str | bytes) -> None:
        """Take whole lines of a headless client's output or of a transcript."""
        self.sync.feed(lines)

    async def poll(self, timeout: float | None = None) -> list[BackgroundTask]:
        """The runs that have ended since the last poll, each once, waiting for the first."""
        await run(lambda: self.sync._fill(timeout))
        return self.sync._drain()

    tasks = awaitable(BackgroundTracker.tasks)
    get = awaitable(BackgroundTracker.get)
    wait = awaitable(BackgroundTracker.wait)
    output = awaitable(BackgroundTracker.output)
    scratchpad = awaitable(BackgroundTracker.scratchpad)


class AsyncRecorded(Face[RecordedT]):
    def background_tracker(self) -> AsyncBackgroundTracker:
        """A tracker that follows the transcripts from their start."""
        return AsyncBackgroundTracker(self.sync.background_tracker())

    history = awaitable(_Recorded.history)
    usage = awaitable(_Recorded.usage)
    usage_report = awaitable(_Recorded.usage_report)
    transcripts = awaitable(_Recorded.transcripts)


class AsyncSession(AsyncRecorded[Session]):
    """`Session`, for asyncio."""

    @property
    def id(self) -> str:
        """The session's id."""
        return self.sync.id
