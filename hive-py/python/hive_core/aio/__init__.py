# Generated from the Rust types by `scripts/generate`. Do not edit it.

"""The same calls for asyncio. Cancelling one ends its wait.

A function that a call takes is a plain one, and runs off the loop.
"""

from ._generated import (
    AsyncAgent,
    AsyncBackgroundTracker,
    AsyncFakeAgent,
    AsyncHive,
    AsyncInbox,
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
    "AsyncRelay",
    "AsyncPeer",
    "AsyncSession",
    "AsyncBackgroundTracker",
    "AsyncScratchRoot",
    "AsyncFakeAgent",
]
