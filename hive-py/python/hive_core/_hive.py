"""The root folder, and the way to everything in it."""

from __future__ import annotations

from ._background import BackgroundTracker
from ._handle import Handle, given, module
from ._story import Session
from ._tasks import TaskList
from ._team import Team
from ._watch import Watcher

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from os import PathLike
    from pathlib import Path
    from typing import Literal

    from ._doctor import Finding, RepairReport
    from ._story import TranscriptRows


class Hive(Handle):
    """A Claude Code root folder: `root`, else `CLAUDE_CONFIG_DIR`, else `~/.claude`.

    `timeout` is how many seconds a call may wait for locks (15 by default), and each call can give
    its own. `durability` says which writes are synced to the disk: tasks and configs, everything,
    or nothing. The limits default to 64 MiB, 1 MiB and 128 levels.
    """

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
        self._native = module._get("open", **given(locals()))

    @property
    def root(self) -> Path:
        """The root's absolute path."""
        return self._get("root")

    def teams(self, *, timeout: float | None = None) -> list[str]:
        """The names of the teams, sorted."""
        return self._call("teams", timeout=timeout)

    def team(self, name: str, *, timeout: float | None = None) -> Team:
        """Open a team by its name, or by the name of one of its folders."""
        return Team._of(self._call("team", name=name, timeout=timeout))

    def create_team(
        self,
        name: str,
        *,
        description: str | None = None,
        lead_session_id: str | None = None,
        cwd: str | PathLike[str] | None = None,
        extra: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> Team:
        """Create a team whose only member is "team-lead". Use `a-z`, digits and `-`."""
        return Team._of(self._call("create_team", **given(locals())))

    def team_for_directory(
        self, directory: str | PathLike[str], *, timeout: float | None = None
    ) -> Team:
        """The team that works in that folder, or the nearest above. `AmbiguousError` if several."""
        return Team._of(self._call("team_for_directory", directory=directory, timeout=timeout))

    def team_for_session(self, session_id: str, *, timeout: float | None = None) -> Team:
        """The team that this session leads."""
        return Team._of(self._call("team_for_session", session_id=session_id, timeout=timeout))

    def task_lists(self, *, timeout: float | None = None) -> list[str]:
        """The names of the task lists, sorted."""
        return self._call("task_lists", timeout=timeout)

    def task_list(self, name: str) -> TaskList:
        """A task list by name. If it does not exist, it is empty, and its first task creates it."""
        return TaskList._of(self._get("task_list", name=name))

    def watch(
        self,
        *,
        polling: bool = False,
        poll_interval: float | None = None,
        active_within: float | None = None,
        timeout: float | None = None,
    ) -> Watcher:
        """Watch every team and task list. `polling` is for network folders."""
        return Watcher._of(self._call("watch", **given(locals())))

    def session(self, id: str, *, timeout: float | None = None) -> Session:
        """Open a session by its id, whether or not it has or still has a team."""
        return Session._of(self._call("session", id=id, timeout=timeout))

    def read_transcript(
        self, path: str | PathLike[str], offset: int = 0, *, timeout: float | None = None
    ) -> TranscriptRows:
        """A few megabytes of a transcript's rows, from 0 or from an earlier `next_offset`."""
        return self._call("read_transcript", path=path, offset=offset, timeout=timeout)

    def background_tracker(self) -> BackgroundTracker:
        """A tracker that knows only what it is fed."""
        return BackgroundTracker._of(self._get("background_tracker"))

    def doctor(self, *, timeout: float | None = None) -> list[Finding]:
        """Everything that is damaged, or that the client would drop or hide. It changes nothing."""
        return self._call("doctor", timeout=timeout)

    def repair(self, *, dry_run: bool = False, timeout: float | None = None) -> RepairReport:
        """Mend the repairable findings, keeping copies under `hive-backups` in the root."""
        return self._call("repair", dry_run=dry_run, timeout=timeout)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hive) and self.root == other.root

    def __hash__(self) -> int:
        return hash(self.root)

    def __repr__(self) -> str:
        return f"Hive({str(self.root)!r})"
