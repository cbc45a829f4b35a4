# Generated from the Rust types by `scripts/generate`. Do not edit it.

"""The same calls for asyncio. Cancelling one ends its wait.

A function that a call takes is a plain one, and runs off the loop. An agent's tool or gate can also
be async, and then runs on the loop that has started the agent.
"""

from ._generated import (
    AsyncAgent,
    AsyncBackgroundTracker,
    AsyncFakeAgent,
    AsyncHive,
    AsyncInbox,
    AsyncJobStream,
    AsyncLead,
    AsyncParticipant,
    AsyncPeer,
    AsyncRecorded,
    AsyncRelay,
    AsyncScratchRoot,
    AsyncSession,
    AsyncTaskList,
    AsyncTeam,
    AsyncTeammate,
    AsyncTimeline,
    AsyncWatcher,
)

__all__ = [
    "AsyncHive",
    "AsyncRecorded",
    "AsyncTeam",
    "AsyncInbox",
    "AsyncTaskList",
    "AsyncWatcher",
    "AsyncTimeline",
    "AsyncParticipant",
    "AsyncTeammate",
    "AsyncLead",
    "AsyncAgent",
    "AsyncJobStream",
    "AsyncRelay",
    "AsyncPeer",
    "AsyncSession",
    "AsyncBackgroundTracker",
    "AsyncScratchRoot",
    "AsyncFakeAgent",
]
