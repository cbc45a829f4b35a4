"""What the transcripts tell: history and usage."""

from __future__ import annotations

from ._background import BackgroundTracker
from ._handle import Handle, given, module
from ._record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from datetime import datetime
    from pathlib import Path
    from typing import Any, Literal

    from ._payloads import Payload
    from ._values import Listing, Problem

    MessageState = Literal["queued", "taken", "seen"]


class HistoryEntry(Record):
    """One message to one recipient. `cursor` is its place, for `after` and `before`."""

    id: str
    sender: str
    recipient: str
    text: str
    summary: str | None
    color: str | None
    timestamp: datetime | None
    payload: Payload | None
    state: MessageState
    cursor: str


class Transcript(Record):
    """One transcript file. `agent_id` is that of an agent inside another's process."""

    path: Path
    role: Literal["lead", "teammate", "subagent", "unknown"]
    member: str | None
    session_id: str
    agent_id: str | None


class TranscriptRows(Record):
    """A stretch of a transcript. `restarted` says that the offset no longer fitted the file."""

    rows: list[dict[str, Any]]
    next_offset: int
    restarted: bool
    problems: list[Problem]


class Price(Record):
    """What a million tokens of one model cost, in any currency."""

    input: float
    output: float
    cache_creation: float
    cache_read: float


class Activity(Record):
    """One tool call, with the first line of what it was about."""

    tool: str
    subject: str | None
    timestamp: datetime | None


class ModelUsage(Record):
    """What was spent on one model."""

    requests: int
    input_tokens: int
    output_tokens: int
    cache_creation_input_tokens: int
    cache_read_input_tokens: int

    def cost(self, price: Price) -> float:
        """What it cost at that price."""
        return module._get("model_cost", usage=self, price=price)


class Usage(Record):
    """What one agent, or a group of them, has spent and done.

    `progress_tokens` is the latest input plus all output: the client's figure, which is not spend.
    `activities` are the last five tool calls.
    """

    requests: int
    input_tokens: int
    output_tokens: int
    cache_creation_input_tokens: int
    cache_read_input_tokens: int
    models: dict[str, ModelUsage]
    progress_tokens: int
    tool_uses: int
    activities: list[Activity]

    def cost(self, prices: Mapping[str, Price]) -> float:
        """What it cost. A model's price also holds for its dated releases."""
        return module._get("cost", usage=self, prices=prices)


class UsageReport(Record):
    """What a whole team has spent. Subagents are not counted under the members."""

    members: dict[str, Usage]
    subagents: Usage
    unattributed: Usage
    total: Usage
    problems: list[Problem]


class _Recorded(Handle):
    """The calls that a team and a session share. A later call reads only what is new."""

    def history(
        self,
        *,
        sender: str | None = None,
        recipient: str | None = None,
        member: str | None = None,
        contains: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        prose_only: bool = False,
        after: str | None = None,
        before: str | None = None,
        limit: int | None = None,
        last: int | None = None,
        timeout: float | None = None,
    ) -> Listing[HistoryEntry]:
        """Who told whom what, oldest first.

        `after` and `before` take an entry's cursor. `limit` counts from the oldest, and `last` from
        the newest.
        """
        return self._call("history", **given(locals()))

    def usage(self, *, timeout: float | None = None) -> dict[str, Usage]:
        """What each member has spent, by name."""
        return self._call("usage", timeout=timeout)

    def usage_report(self, *, timeout: float | None = None) -> UsageReport:
        """The members' usage, with the subagents' and the total."""
        return self._call("usage_report", timeout=timeout)

    def transcripts(self, *, timeout: float | None = None) -> Listing[Transcript]:
        """The transcripts of the lead, the teammates and their subagents."""
        return self._call("transcripts", timeout=timeout)

    def background_tracker(self) -> BackgroundTracker:
        """A tracker that follows the transcripts from their start."""
        return BackgroundTracker._of(self._get("background_tracker"))


class Session(_Recorded):
    """A session and its teammates, as the transcripts alone tell them."""

    @property
    def id(self) -> str:
        """The session's id."""
        return self._get("id")

    def __repr__(self) -> str:
        return f"<Session {self.id}>"
