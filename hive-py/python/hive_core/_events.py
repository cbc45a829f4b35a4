"""What a watcher gives: a snapshot, and changes to it."""

from __future__ import annotations

from ._record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import datetime
    from typing import ClassVar, Literal

    from ._values import Member, Message, Problem, Task


class Presence(Record):
    """One member's state, with the sign that it rests on and the time of that sign."""

    name: str
    state: Literal["active", "idle", "terminated"]
    evidence: Literal["roster", "message", "transcript", "idle_notification", "shutdown_approved"]
    since: datetime | None


class TeamSnapshot(Record):
    """One team, as a watcher has seen it."""

    members: list[Member]
    presence: list[Presence]
    inboxes: dict[str, list[Message]]
    tasks: list[Task]


class Snapshot(Record):
    """Everything that a watcher has seen. `task_lists` are those that belong to no team."""

    teams: dict[str, TeamSnapshot]
    task_lists: dict[str, list[Task]]
    problems: list[Problem]


class TeamAdded(Record):
    """A team appeared. Its members and mail follow as events of their own."""

    kind: ClassVar[Literal["team_added"]] = "team_added"
    team: str


class TeamRemoved(Record):
    """A team ended. Its members and mail go with it, without events of their own."""

    kind: ClassVar[Literal["team_removed"]] = "team_removed"
    team: str


class MemberAdded(Record):
    """A member joined. It counts as idle until it is heard from."""

    kind: ClassVar[Literal["member_added"]] = "member_added"
    team: str
    member: Member


class MemberChanged(Record):
    """A member's entry changed."""

    kind: ClassVar[Literal["member_changed"]] = "member_changed"
    team: str
    member: Member
    before: Member


class MemberRemoved(Record):
    """A member left the roster."""

    kind: ClassVar[Literal["member_removed"]] = "member_removed"
    team: str
    member: Member


class MessageAdded(Record):
    """A message arrived. It may have been read already."""

    kind: ClassVar[Literal["message_added"]] = "message_added"
    team: str
    inbox: str
    message: Message


class MessageRead(Record):
    """A message was marked read."""

    kind: ClassVar[Literal["message_read"]] = "message_read"
    team: str
    inbox: str
    message: Message


class MessageTaken(Record):
    """A message left the file: the client took it or, if it was read, it was pruned."""

    kind: ClassVar[Literal["message_taken"]] = "message_taken"
    team: str
    inbox: str
    message: Message


class TaskAdded(Record):
    """A task was created."""

    kind: ClassVar[Literal["task_added"]] = "task_added"
    team: str | None
    task_list: str
    task: Task


class TaskChanged(Record):
    """A task changed."""

    kind: ClassVar[Literal["task_changed"]] = "task_changed"
    team: str | None
    task_list: str
    task: Task
    before: Task


class TaskRemoved(Record):
    """A task was deleted."""

    kind: ClassVar[Literal["task_removed"]] = "task_removed"
    team: str | None
    task_list: str
    task: Task


class PresenceChanged(Record):
    """A member became active, idle or terminated."""

    kind: ClassVar[Literal["presence_changed"]] = "presence_changed"
    team: str
    presence: Presence
    before: Presence


class ProblemFound(Record):
    """Something can no longer be read. It is reported once, and watching goes on."""

    kind: ClassVar[Literal["problem"]] = "problem"
    team: str | None
    problem: Problem


Event = (
    TeamAdded
    | TeamRemoved
    | MemberAdded
    | MemberChanged
    | MemberRemoved
    | MessageAdded
    | MessageRead
    | MessageTaken
    | TaskAdded
    | TaskChanged
    | TaskRemoved
    | PresenceChanged
    | ProblemFound
)
