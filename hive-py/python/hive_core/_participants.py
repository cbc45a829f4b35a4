"""Being in a team: as a teammate, or as its lead. A wait without a `timeout` lasts for ever."""

from __future__ import annotations

from ._handle import Handle, given, predicate
from ._record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from os import PathLike
    from typing import Literal

    from typing_extensions import Self

    from ._payloads import Payload, PlanApprovalResponse
    from ._team import Team
    from ._values import Listing, Member, Message, Receipt, Task


class Wake(Record):
    """Why `Teammate.wait` ended. A task has not been claimed yet, and mail not acknowledged."""

    kind: Literal["mail", "task", "removed", "team_ended"]
    messages: list[Message]
    task: Task | None


class Launch(Record):
    """A registered member, its command line, and the variables to add to its environment."""

    member: Member
    command: list[str]
    env: dict[str, str]


class ShutdownAnswer(Record):
    """A member's answer to a shutdown request, with its reason if it refused."""

    approved: bool
    reason: str | None


class Participant(Handle):
    """What a teammate and a lead both do. Once dropped from the team, they get `NotFoundError`."""

    @property
    def name(self) -> str:
        """The member's name."""
        return self._get("name")

    @property
    def team(self) -> Team:
        """Its team."""
        from ._team import Team

        return Team._of(self._get("team"))

    def receive(self, *, timeout: float | None = None) -> Listing[Message]:
        """The unread mail, waiting for some. It is delivered again until it is acknowledged."""
        return self._call("receive", timeout=timeout)

    def acknowledge(
        self, messages: Message | Iterable[Message], *, timeout: float | None = None
    ) -> int:
        """Mark those messages as dealt with, and say how many that changed."""
        return self._call("acknowledge", messages=messages, timeout=timeout)

    def send(
        self,
        to: str,
        text: str | Payload,
        *,
        summary: str | None = None,
        color: str | None = None,
        id: str | None = None,
        extra: Mapping[str, object] | None = None,
        allow_unknown: bool = False,
        timeout: float | None = None,
    ) -> Receipt:
        """`Team.send`, from this member."""
        return self._call("send", **given(locals()))

    def reply(
        self,
        message: Message,
        text: str | Payload,
        *,
        summary: str | None = None,
        color: str | None = None,
        id: str | None = None,
        extra: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> Receipt:
        """Send to a message's sender, and then acknowledge that message."""
        return self._call("reply", **given(locals()))

    def ask(
        self,
        to: str,
        text: str,
        *,
        summary: str | None = None,
        color: str | None = None,
        id: str | None = None,
        extra: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> Message:
        """Send a question, and give that member's first prose message after it.

        Asks to one member take turns, and other mail stays unread. `WaitTimeoutError` if no answer
        comes.
        """
        return self._call("ask", **given(locals()))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} of {self.team.name!r}>"


class Teammate(Participant):
    """An outside member of a team. As a context manager, it leaves at the end."""

    def wait(
        self, *, where: Callable[[Task], object] | None = None, timeout: float | None = None
    ) -> Wake | None:
        """Wait for the end, mail or a claimable task, in that order. `None` at the deadline."""
        return self._call("wait", predicate(where), timeout=timeout)

    def claim_next(
        self, *, where: Callable[[Task], object] | None = None, timeout: float | None = None
    ) -> Task | None:
        """`TaskList.claim_next`, for this member."""
        return self._call("claim_next", predicate(where), timeout=timeout)

    def complete(self, id: str, *, timeout: float | None = None) -> Task:
        """Mark a task completed. `ConflictError` if it has gone to another member."""
        return self._call("complete", id=id, timeout=timeout)

    def notify_idle(self, *, timeout: float | None = None) -> Receipt:
        """Tell the lead that its turn has ended, with the summary of a last message to a peer."""
        return self._call("notify_idle", timeout=timeout)

    def request_plan_approval(
        self, plan: str, *, timeout: float | None = None
    ) -> PlanApprovalResponse:
        """Ask the lead to approve a plan, and give its answer."""
        return self._call("request_plan_approval", plan=plan, timeout=timeout)

    def approve_shutdown(self, request: Message, *, timeout: float | None = None) -> None:
        """Agree to a shutdown request: leave, and tell whoever asked."""
        self._call("approve_shutdown", request=request, timeout=timeout)

    def reject_shutdown(
        self, request: Message, reason: str, *, timeout: float | None = None
    ) -> Receipt:
        """Refuse a shutdown request, and acknowledge it."""
        return self._call("reject_shutdown", request=request, reason=reason, timeout=timeout)

    def leave(self, *, timeout: float | None = None) -> list[Task]:
        """Leave the roster and free its unfinished tasks, which it gives. Twice is no error."""
        return self._call("leave", timeout=timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.leave()


class Lead(Participant):
    """The lead of a team. Its waits answer no requests: do that from another thread or task."""

    def register(
        self,
        name: str,
        *,
        agent_type: str | None = None,
        model: str | None = None,
        prompt: str | None = None,
        color: str | None = None,
        plan_mode_required: bool | None = None,
        permission_mode: str | None = None,
        cwd: str | PathLike[str] | None = None,
        program: str = "claude",
        extra: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> Launch:
        """Add a member, and give the command that starts a real teammate as it, in a terminal.

        A prompt becomes its first message.
        """
        return self._call("register", **given(locals()))

    def allow(
        self,
        request: Message,
        *,
        input: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> Receipt:
        """Let a permission request's tool call run, with other arguments if they are given."""
        return self._call("allow", request=request, input=input, timeout=timeout)

    def deny(self, request: Message, reason: str, *, timeout: float | None = None) -> Receipt:
        """Refuse a permission request. The model is told the reason."""
        return self._call("deny", request=request, reason=reason, timeout=timeout)

    def approve_plan(
        self, request: Message, *, permission_mode: str | None = None, timeout: float | None = None
    ) -> Receipt:
        """Approve a plan. The teammate goes on in that permission mode, or else in "default"."""
        return self._call("approve_plan", **given(locals()))

    def reject_plan(
        self, request: Message, feedback: str, *, timeout: float | None = None
    ) -> Receipt:
        """Send a plan back with feedback."""
        return self._call("reject_plan", request=request, feedback=feedback, timeout=timeout)

    def request_shutdown(
        self, name: str, *, reason: str | None = None, timeout: float | None = None
    ) -> ShutdownAnswer:
        """Ask a member to shut down, and wait for its answer. One that agrees is removed."""
        return self._call("request_shutdown", name=name, reason=reason, timeout=timeout)

    def wait_until_idle(self, *, timeout: float | None = None) -> None:
        """Wait until every teammate has shut down, or gone idle since it was last written to."""
        self._call("wait_until_idle", timeout=timeout)

    def wait_until_done(
        self, ids: Iterable[str] | None = None, *, timeout: float | None = None
    ) -> None:
        """Wait until those tasks, or all, are completed or deleted."""
        self._call("wait_until_done", ids=ids, timeout=timeout)

    def reclaim_tasks(self, *, timeout: float | None = None) -> list[Task]:
        """Free the unfinished tasks of owners who have left or shut down, and give them."""
        return self._call("reclaim_tasks", timeout=timeout)
