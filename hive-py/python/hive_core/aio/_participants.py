"""The asyncio faces of teammates, leads and relays."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from .. import Lead, Participant, Relay, Teammate
from ._threads import ClosingFace, Face, awaitable

if TYPE_CHECKING:
    from ._handles import AsyncTeam

ParticipantT = TypeVar("ParticipantT", bound=Participant, covariant=True)


class AsyncParticipant(Face[ParticipantT]):
    @property
    def name(self) -> str:
        """The member's name."""
        return self.sync.name

    @property
    def team(self) -> AsyncTeam:
        """Its team."""
        from ._handles import AsyncTeam

        return AsyncTeam(self.sync.team)

    receive = awaitable(Participant.receive)
    acknowledge = awaitable(Participant.acknowledge)
    send = awaitable(Participant.send)
    reply = awaitable(Participant.reply)
    ask = awaitable(Participant.ask)


class AsyncTeammate(AsyncParticipant[Teammate]):
    """`Teammate`, for asyncio. As a context manager, it leaves at the end."""

    wait = awaitable(Teammate.wait)
    claim_next = awaitable(Teammate.claim_next)
    complete = awaitable(Teammate.complete)
    notify_idle = awaitable(Teammate.notify_idle)
    request_plan_approval = awaitable(Teammate.request_plan_approval)
    approve_shutdown = awaitable(Teammate.approve_shutdown)
    reject_shutdown = awaitable(Teammate.reject_shutdown)
    leave = awaitable(Teammate.leave)

    async def __aenter__(self) -> AsyncTeammate:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.leave()


class AsyncLead(AsyncParticipant[Lead]):
    """`Lead`, for asyncio."""

    register = awaitable(Lead.register)
    allow = awaitable(Lead.allow)
    deny = awaitable(Lead.deny)
    approve_plan = awaitable(Lead.approve_plan)
    reject_plan = awaitable(Lead.reject_plan)
    request_shutdown = awaitable(Lead.request_shutdown)
    wait_until_idle = awaitable(Lead.wait_until_idle)
    wait_until_done = awaitable(Lead.wait_until_done)
    reclaim_tasks = awaitable(Lead.reclaim_tasks)


class AsyncRelay(ClosingFace[Relay]):
    """`Relay`, for asyncio."""

    next_batch = awaitable(Relay.next_batch)
    acknowledge = awaitable(Relay.acknowledge)
    say = awaitable(Relay.say)
