"""The asyncio faces of the root, teams, inboxes and task lists."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import Literal, TypeVar

from .. import Hive, Inbox, TaskList, Team
from .._handle import Place
from ._live import AsyncBackgroundTracker, AsyncRecorded, AsyncSession, AsyncWatcher
from ._participants import AsyncLead, AsyncRelay, AsyncTeammate
from ._threads import Face, awaitable, entering, opening

PlaceT = TypeVar("PlaceT", bound=Place)


class AsyncPlace(Face[PlaceT]):
    @property
    def name(self) -> str:
        """Its name."""
        return self.sync.name

    @property
    def path(self) -> Path:
        """Its file or folder."""
        return self.sync.path


class AsyncInbox(AsyncPlace[Inbox]):
    """`Inbox`, for asyncio."""

    messages = awaitable(Inbox.messages)
    unread = awaitable(Inbox.unread)
    mark_read = awaitable(Inbox.mark_read)
    prune = awaitable(Inbox.prune)


class AsyncTaskList(AsyncPlace[TaskList]):
    """`TaskList`, for asyncio. A `where` filter is a plain function, run off the loop."""

    create = awaitable(TaskList.create)
    get = awaitable(TaskList.get)
    list = awaitable(TaskList.list)
    list_all = awaitable(TaskList.list_all)
    ready = awaitable(TaskList.ready)
    blocked = awaitable(TaskList.blocked)
    to_mermaid = awaitable(TaskList.to_mermaid)
    update = awaitable(TaskList.update)
    assign = awaitable(TaskList.assign)
    claim = awaitable(TaskList.claim)
    claim_next = awaitable(TaskList.claim_next)
    release = awaitable(TaskList.release)
    release_all = awaitable(TaskList.release_all)
    complete = awaitable(TaskList.complete)
    delete = awaitable(TaskList.delete)
    clear = awaitable(TaskList.clear)
    watch = entering(TaskList.watch, AsyncWatcher)


class AsyncTeam(AsyncPlace[Team], AsyncRecorded[Team]):
    """`Team`, for asyncio."""

    @property
    def tasks(self) -> AsyncTaskList:
        """The team's task list."""
        return AsyncTaskList(self.sync.tasks)

    def inbox(self, member: str) -> AsyncInbox:
        """A member's inbox, whether or not it exists yet."""
        return AsyncInbox(self.sync.inbox(member))

    inboxes = awaitable(Team.inboxes)
    config = awaitable(Team.config)
    update_config = awaitable(Team.update_config)
    delete = awaitable(Team.delete)
    members = awaitable(Team.members)
    member = awaitable(Team.member)
    lead = awaitable(Team.lead)
    add_member = awaitable(Team.add_member)
    update_member = awaitable(Team.update_member)
    remove_member = awaitable(Team.remove_member)
    send = awaitable(Team.send)
    send_many = awaitable(Team.send_many)
    broadcast = awaitable(Team.broadcast)
    message_state = awaitable(Team.message_state)
    wait_until_taken = awaitable(Team.wait_until_taken)
    wait_until_seen = awaitable(Team.wait_until_seen)
    presence = awaitable(Team.presence)
    is_lead_alive = awaitable(Team.is_lead_alive)
    sent_messages = awaitable(Team.sent_messages)
    read_json = awaitable(Team.read_json)
    update_json = awaitable(Team.update_json)
    watch = entering(Team.watch, AsyncWatcher)
    join = entering(Team.join, AsyncTeammate)
    relay = entering(Team.relay, AsyncRelay)
    as_lead = opening(Team.as_lead, AsyncLead)


class AsyncHive(Face[Hive]):
    """`Hive`, for asyncio."""

    def __init__(
        self,
        root: str | PathLike[str] | None = None,
        *,
        timeout: float | None = None,
        durability: Literal["standard", "full", "off"] = "standard",
        max_file_bytes: int | None = None,
        max_message_bytes: int | None = None,
        max_depth: int | None = None,
    ) -> None:
        self.sync = Hive(
            root,
            timeout=timeout,
            durability=durability,
            max_file_bytes=max_file_bytes,
            max_message_bytes=max_message_bytes,
            max_depth=max_depth,
        )

    @property
    def root(self) -> Path:
        """The root's absolute path."""
        return self.sync.root

    def task_list(self, name: str) -> AsyncTaskList:
        """A task list by name."""
        return AsyncTaskList(self.sync.task_list(name))

    def background_tracker(self) -> AsyncBackgroundTracker:
        """A tracker that knows only what it is fed."""
        return AsyncBackgroundTracker(self.sync.background_tracker())

    teams = awaitable(Hive.teams)
    team = opening(Hive.team, AsyncTeam)
    create_team = opening(Hive.create_team, AsyncTeam)
    team_for_directory = opening(Hive.team_for_directory, AsyncTeam)
    team_for_session = opening(Hive.team_for_session, AsyncTeam)
    task_lists = awaitable(Hive.task_lists)
    watch = entering(Hive.watch, AsyncWatcher)
    session = opening(Hive.session, AsyncSession)
    read_transcript = awaitable(Hive.read_transcript)
    doctor = awaitable(Hive.doctor)
    repair = awaitable(Hive.repair)
