"""The same calls for asyncio. Cancelling one ends its wait.

hive = AsyncHive(root)
team = await hive.create_team("review")
"""

from ._handles import AsyncHive, AsyncInbox, AsyncTaskList, AsyncTeam
from ._live import AsyncBackgroundTracker, AsyncSession, AsyncWatcher
from ._participants import AsyncLead, AsyncRelay, AsyncTeammate

__all__ = [
    "AsyncBackgroundTracker",
    "AsyncHive",
    "AsyncInbox",
    "AsyncLead",
    "AsyncRelay",
    "AsyncSession",
    "AsyncTaskList",
    "AsyncTeam",
    "AsyncTeammate",
    "AsyncWatcher",
]
