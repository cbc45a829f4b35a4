"""One member's mail."""

from __future__ import annotations

from ._handle import Place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ._values import Listing, Message


class Inbox(Place):
    """One member's mail. Recent clients remove a message as they take it."""

    def messages(self, *, timeout: float | None = None) -> Listing[Message]:
        """Every message, oldest first. A bad row is only one of the listing's problems."""
        return self._call("messages", timeout=timeout)

    def unread(self, *, timeout: float | None = None) -> Listing[Message]:
        """The messages not yet taken, oldest first. Reading them does not mark them."""
        return self._call("unread", timeout=timeout)

    def mark_read(self, ids: Iterable[str], *, timeout: float | None = None) -> int:
        """Mark those messages read, and say how many that changed."""
        return self._call("mark_read", ids=ids, timeout=timeout)

    def prune(self, *, keep: int = 0, timeout: float | None = None) -> list[Message]:
        """Remove the read messages, but for the newest `keep`, and give what was removed."""
        return self._call("prune", keep=keep, timeout=timeout)
