"""Following the files as they change."""

from __future__ import annotations

from ._errors import CallCancelledError
from ._handle import Closing, Polled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._events import Event, Snapshot


class Watcher(Closing, Polled):
    """A snapshot, and then every change to it. Iterate it until it is closed, or poll it.

    It reports how the files differ from its last look, so nothing piles up behind a slow consumer.
    Mail that a client drained between two looks is only in the transcripts.
    """

    def snapshot(self) -> Snapshot:
        """The state at its start, with every event that it has found since then applied."""
        return self._call("snapshot")

    def poll(self, timeout: float | None = None) -> list[Event]:
        """The changes since the last poll, waiting up to `timeout` for the first."""
        self._fill(timeout)
        return self._drain()

    @property
    def is_polling(self) -> bool:
        """Whether it polls: on request, or because the system has no watches left."""
        return self._get("is_polling")

    @property
    def is_closed(self) -> bool:
        """Whether it has been closed."""
        return self._get("is_closed")

    def __repr__(self) -> str:
        return f"<Watcher, {'closed' if self.is_closed else 'open'}>"

    def __iter__(self) -> Watcher:
        return self

    def __next__(self) -> Event:
        while self._fill_unless_closed():
            event: Event | None = self._take()
            if event is not None:
                return event
        raise StopIteration

    def _fill_unless_closed(self) -> bool:
        try:
            self._fill(None)
        except CallCancelledError:
            if not self.is_closed:
                raise
        return not self.is_closed
