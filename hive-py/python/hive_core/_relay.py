"""Carrying mail to a headless lead, which does not read its inbox."""

from __future__ import annotations

from ._handle import Closing, given, module
from ._record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from ._values import Message


def user_line(text: str) -> str:
    """One turn for a client that runs with `--input-format stream-json`, with its newline.

    `@path` in it attaches that file without asking, so give it only the user's own words.
    """
    return module._get("user_line", text=text)


class Batch(Record):
    """Some of the lead's unread mail.

    `line` gives the prose in `messages` to the model. `control` is for the caller alone.
    """

    line: str | None
    messages: list[Message]
    control: list[Message]


class Relay(Closing):
    """The one relay of a team's lead. The caller writes its lines to the lead's standard input."""

    def next_batch(self, *, timeout: float | None = None) -> Batch | None:
        """The oldest unread mail, waiting for some. It comes again until it is acknowledged."""
        return self._call("next_batch", timeout=timeout)

    def acknowledge(self, batch: Batch, *, timeout: float | None = None) -> None:
        """Keep the batch's prose in `sentMessages.json`, and mark all of it read."""
        self._call("acknowledge", batch=batch, timeout=timeout)

    def say(
        self,
        text: str,
        *,
        summary: str | None = None,
        color: str | None = None,
        id: str | None = None,
        extra: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> str:
        """Keep the user's own words in `sentMessages.json`, and give the line that says them."""
        return self._call("say", **given(locals()))
