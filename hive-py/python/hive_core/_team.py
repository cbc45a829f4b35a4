"""A team."""

from __future__ import annotations

from ._handle import Place, blocking, given
from ._inbox import Inbox
from ._participants import Lead, Teammate
from ._relay import Relay
from ._story import _Recorded
from ._tasks import TaskList
from ._watch import Watcher

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from datetime import datetime
    from os import PathLike
    from typing import Any

    from ._events import Presence
    from ._payloads import Payload
    from ._story import MessageState
    from ._values import Delivery, Draft, Listing, Member, Message, Receipt, Task, TeamConfig


class Team(Place, _Recorded):
    """One team. Once it has ended, calls that need it raise `NotFoundError`.

    An `extra` option sets other keys as they are spelled in the file, and `None` removes one.
    """

    @property
    def tasks(self) -> TaskList:
        """The team's task list."""
        return TaskList._of(self._get("tasks"))

    def inbox(self, member: str) -> Inbox:
        """A member's inbox, whether or not it exists yet."""
        return Inbox._of(self._get("inbox", member=member))

    def inboxes(self, *, timeout: float | None = None) -> list[str]:
        """The names of the inboxes that exist, those of members who have left included."""
        return self._call("inboxes", timeout=timeout)

    def config(self, *, timeout: float | None = None) -> TeamConfig | None:
        """Read the config. `None` for a team that has none."""
        return self._call("config", timeout=timeout)

    def update_config(
        self,
        *,
        description: str | None = None,
        lead_session_id: str | None = None,
        cwd: str | PathLike[str] | None = None,
        extra: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> TeamConfig:
        """Change the config, and give the result."""
        return self._call("update_config", **given(locals()))

    def delete(self, *, force: bool = False, timeout: float | None = None) -> None:
        """Delete its folders and tasks. `ConflictError` while it has teammates, unless forced."""
        self._call("delete", force=force, timeout=timeout)

    def members(self, *, timeout: float | None = None) -> Listing[Member]:
        """The roster, lead included."""
        return self._call("members", timeout=timeout)

    def member(self, name: str, *, timeout: float | None = None) -> Member:
        """One member."""
        return self._call("member", name=name, timeout=timeout)

    def lead(self, *, timeout: float | None = None) -> Member | None:
        """The lead, if the config shows one."""
        return self._call("lead", timeout=timeout)

    def add_member(
        self,
        name: str,
        *,
        agent_type: str | None = None,
        model: str | None = None,
        prompt: str | None = None,
        color: str | None = None,
        plan_mode_required: bool | None = None,
        cwd: str | PathLike[str] | None = None,
        is_active: bool | None = None,
        extra: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> Member:
        """Add a member with the next free colour, and create its inbox. No process is started."""
        return self._call("add_member", **given(locals()))

    def update_member(
        self,
        name: str,
        *,
        agent_type: str | None = None,
        model: str | None = None,
        prompt: str | None = None,
        color: str | None = None,
        plan_mode_required: bool | None = None,
        cwd: str | PathLike[str] | None = None,
        is_active: bool | None = None,
        extra: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> Member:
        """Change a member, and give the result."""
        return self._call("update_member", **given(locals()))

    def remove_member(self, name: str, *, timeout: float | None = None) -> list[Task]:
        """Remove a member and free its unfinished tasks, which it gives. The inbox is kept."""
        return self._call("remove_member", name=name, timeout=timeout)

    def send(
        self,
        to: str,
        text: str | Payload,
        *,
        sender: str = "user",
        summary: str | None = None,
        color: str | None = None,
        id: str | None = None,
        extra: Mapping[str, object] | None = None,
        allow_unknown: bool = False,
        timeout: float | None = None,
    ) -> Receipt:
        """Put prose or a payload in a member's inbox. When this returns, it is in the file.

        A string that the client would obey as a control message is refused. Sending an `id` again
        does nothing while the first is still in the file. `allow_unknown` delivers even to a name
        that is not in the roster.
        """
        return self._call("send", **given(locals()))

    def send_many(
        self,
        to: str,
        messages: Iterable[str | Payload | Draft],
        *,
        sender: str = "user",
        allow_unknown: bool = False,
        timeout: float | None = None,
    ) -> list[Receipt]:
        """Send several messages to one member in one commit: all of them, in order, or none."""
        return self._call("send_many", **given(locals()))

    def broadcast(
        self,
        text: str | Payload,
        *,
        sender: str = "user",
        summary: str | None = None,
        color: str | None = None,
        id: str | None = None,
        extra: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> list[Delivery]:
        """Send to every member but the sender. One failure does not stop the others."""
        return self._call("broadcast", **given(locals()))

    def message_state(self, receipt: Receipt, *, timeout: float | None = None) -> MessageState:
        """Whether a message is unread, taken, or seen in the recipient's transcript."""
        return self._call("message_state", receipt=receipt, timeout=timeout)

    def wait_until_taken(self, receipt: Receipt, *, timeout: float | None = None) -> MessageState:
        """Wait until the recipient has read or drained a message."""
        return self._call("wait_until_taken", receipt=receipt, timeout=timeout)

    def wait_until_seen(self, receipt: Receipt, *, timeout: float | None = None) -> MessageState:
        """Wait until a message is in the recipient's transcript."""
        return self._call("wait_until_seen", receipt=receipt, timeout=timeout)

    def watch(
        self,
        *,
        polling: bool = False,
        poll_interval: float | None = None,
        active_within: float | None = None,
        timeout: float | None = None,
    ) -> Watcher:
        """Watch this team and its tasks. `polling` is for network folders."""
        return Watcher._of(self._call("watch", **given(locals())))

    def presence(
        self,
        *,
        active_within: float | None = None,
        now: datetime | None = None,
        timeout: float | None = None,
    ) -> list[Presence]:
        """Each member's presence. To be active, it must have been heard from in the last 300 s."""
        return self._call("presence", **given(locals()))

    def is_lead_alive(self, *, timeout: float | None = None) -> bool | None:
        """Whether the lead's process is running. `None` where that cannot be told."""
        return self._call("is_lead_alive", timeout=timeout)

    def join(
        self,
        name: str,
        *,
        agent_type: str | None = None,
        model: str | None = None,
        prompt: str | None = None,
        color: str | None = None,
        cwd: str | PathLike[str] | None = None,
        extra: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> Teammate:
        """Join as an outside member. If it is in the roster, it takes up its mail and tasks."""
        return Teammate._of(self._call("join", **given(locals())))

    def as_lead(self, *, timeout: float | None = None) -> Lead:
        """Act as this team's lead."""
        return Lead._of(self._call("as_lead", timeout=timeout))

    def relay(self, *, timeout: float | None = None) -> Relay:
        """Become the relay to a headless lead. `ConflictError` if the team has one already."""
        return Relay._of(self._call("relay", timeout=timeout))

    def sent_messages(self, *, timeout: float | None = None) -> Listing[Message]:
        """The last 200 messages that a relay or a desktop app has sent to the lead."""
        return self._call("sent_messages", timeout=timeout)

    def read_json(self, name: str, *, timeout: float | None = None) -> Any:
        """Read a JSON file of the app's own in the team's folder. `None` if it is missing."""
        return self._call("read_json", name=name, timeout=timeout)

    def update_json(
        self, name: str, edit: Callable[[Any], object], *, timeout: float | None = None
    ) -> Any:
        """Change such a file, locked and atomically, and give its new content.

        `edit` gets the content (`None` if the file is missing), and returns the new content or
        changes it in place. It runs again if another writer got in first. One that changes it and
        returns something else, as `lambda board: board.pop("a")` does, is refused.
        """
        change = blocking("edit", edit)

        def edited(value: object) -> object:
            return {"returned": change(value), "argument": value}

        return self._call("update_json", edited, name=name, timeout=timeout)
