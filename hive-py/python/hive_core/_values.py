"""The values of teams, mail and tasks. Each is a snapshot of what a file held."""

from __future__ import annotations

from ._record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from datetime import datetime
    from pathlib import Path
    from typing import Any, TypeVar

    from ._errors import HiveError
    from ._payloads import Payload

    T = TypeVar("T")


class Problem(Record):
    """A file, or one row of a file (counted from 0), that could not be read."""

    code: str
    path: Path
    row: int | None
    reason: str
    remedy: str


class Listing(list["T"]):
    """A list of the readable entries, with the others as `problems`."""

    problems: Sequence[Problem] = ()


class Member(Record):
    """A member of a team. `is_active` means "in a turn", not "alive"."""

    name: str
    agent_id: str | None
    agent_type: str | None
    model: str | None
    prompt: str | None
    color: str | None
    plan_mode_required: bool
    joined_at: datetime | None
    tmux_pane_id: str | None
    cwd: Path | None
    backend_type: str | None
    is_active: bool | None
    extra: dict[str, Any]


class TeamConfig(Record):
    """A team's config. Old and foreign configs may lack anything but the members."""

    name: str | None
    description: str | None
    created_at: datetime | None
    lead_agent_id: str | None
    lead_session_id: str | None
    members: list[Member]
    extra: dict[str, Any]


class Message(Record):
    """A message in an inbox.

    `payload` is the typed form of the text, if that is a JSON object with a `type`. `is_control`
    says whether the client would act on it, rather than show it to a model as prose.
    """

    id: str
    sender: str
    text: str
    summary: str | None
    timestamp: datetime | None
    color: str | None
    read: bool
    payload: Payload | None
    extra: dict[str, Any]
    is_control: bool


class Draft(Record):
    """One message of `Team.send_many`, with the options that `Team.send` takes."""

    text: str | Payload
    sender: str | None = None
    summary: str | None = None
    color: str | None = None
    id: str | None = None
    extra: dict[str, Any] = {}


class Receipt(Record):
    """Proof that a message is in the inbox.

    `request_id` is what the answer to a typed request will carry. `duplicate` says that a message
    with this id was there already, so that nothing was written.
    """

    id: str
    recipient: str
    sender: str
    text: str
    timestamp: datetime
    request_id: str | None
    duplicate: bool


class Delivery(Record):
    """How a broadcast went for one recipient: it has a receipt or an error."""

    recipient: str
    receipt: Receipt | None
    error: HiveError | None


class Task(Record):
    """A task. `status` is "pending", "in_progress", "completed", or another app's own word.

    `metadata` is the only place for an app's data that the client keeps: it drops the keys in
    `extra`. `revision` changes whenever the file does. `is_internal` marks the client's
    bookkeeping.
    """

    id: str
    subject: str
    description: str
    active_form: str | None
    status: str
    owner: str | None
    blocks: list[str]
    blocked_by: list[str]
    metadata: dict[str, Any]
    extra: dict[str, Any]
    revision: str
    is_internal: bool
