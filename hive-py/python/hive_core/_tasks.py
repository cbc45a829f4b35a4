"""A task list."""

from __future__ import annotations

from ._handle import Place, given, predicate
from ._watch import Watcher

TYPE_CHECKING = False
if TYPE_CHECKING:
    import builtins
    from collections.abc import Callable, Iterable, Mapping
    from types import EllipsisType
    from typing import Literal

    from ._values import Listing, Task


class TaskList(Place):
    """A task list, shared with the agents that work on it."""

    def create(
        self,
        subject: str,
        *,
        description: str = "",
        active_form: str | None = None,
        owner: str | None = None,
        blocked_by: Iterable[str] = (),
        blocks: Iterable[str] = (),
        metadata: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> Task:
        """Create a task under the next id that neither Hive nor the client has ever used."""
        return self._call("create", **given(locals()))

    def get(self, id: str, *, timeout: float | None = None) -> Task:
        """One task."""
        return self._call("get", id=id, timeout=timeout)

    def list(self, *, timeout: float | None = None) -> Listing[Task]:
        """The tasks in numeric order, without the client's bookkeeping."""
        return self._call("list", timeout=timeout)

    def list_all(self, *, timeout: float | None = None) -> Listing[Task]:
        """The tasks in numeric order, with the client's bookkeeping."""
        return self._call("list_all", timeout=timeout)

    def ready(self, *, timeout: float | None = None) -> Listing[Task]:
        """The pending tasks whose blockers are all finished, owned or not."""
        return self._call("ready", timeout=timeout)

    def blocked(self, *, timeout: float | None = None) -> Listing[Task]:
        """The unfinished tasks that still wait for another."""
        return self._call("blocked", timeout=timeout)

    def to_mermaid(self, *, timeout: float | None = None) -> str:
        """The dependency graph as a Mermaid flowchart."""
        return self._call("to_mermaid", timeout=timeout)

    def update(
        self,
        id: str,
        *,
        subject: str | None = None,
        description: str | None = None,
        active_form: str | None = None,
        status: Literal["pending", "in_progress", "completed"] | None = None,
        owner: str | EllipsisType | None = ...,
        add_blocked_by: Iterable[str] = (),
        remove_blocked_by: Iterable[str] = (),
        add_blocks: Iterable[str] = (),
        remove_blocks: Iterable[str] = (),
        metadata: Mapping[str, object] | None = None,
        if_revision: str | None = None,
        timeout: float | None = None,
    ) -> Task:
        """Change a task, and give the result.

        `owner=None` makes it unowned, and `None` in `metadata` removes that key. With
        `if_revision`, it raises `ConflictError` if the task has changed since it was read.
        """
        return self._call("update", **given(locals()))

    def assign(
        self, id: str, owner: str, *, sender: str = "user", timeout: float | None = None
    ) -> Task:
        """Make a member the task's owner, and send it the `task_assignment` message."""
        return self._call("assign", id=id, owner=owner, sender=sender, timeout=timeout)

    def claim(self, id: str, owner: str, *, timeout: float | None = None) -> Task:
        """Own a task and set it in progress. `ConflictError` if it is taken, done or blocked."""
        return self._call("claim", id=id, owner=owner, timeout=timeout)

    def claim_next(
        self,
        owner: str,
        *,
        where: Callable[[Task], object] | None = None,
        timeout: float | None = None,
    ) -> Task | None:
        """Claim the lowest task that is pending, unblocked, and unowned or already `owner`'s."""
        return self._call("claim_next", predicate(where), owner=owner, timeout=timeout)

    def release(self, id: str, *, timeout: float | None = None) -> Task:
        """Make a task pending and unowned again."""
        return self._call("release", id=id, timeout=timeout)

    def release_all(self, owner: str, *, timeout: float | None = None) -> builtins.list[Task]:
        """Release every unfinished task of one owner, and give them."""
        return self._call("release_all", owner=owner, timeout=timeout)

    def complete(self, id: str, *, timeout: float | None = None) -> Task:
        """Mark a task completed."""
        return self._call("complete", id=id, timeout=timeout)

    def delete(self, id: str, *, timeout: float | None = None) -> Task:
        """Delete a task and the dependencies on it, and give it as it last was."""
        return self._call("delete", id=id, timeout=timeout)

    def clear(self, *, timeout: float | None = None) -> int:
        """Delete every readable task, and say how many. Ids go on from where they were."""
        return self._call("clear", timeout=timeout)

    def watch(
        self,
        *,
        polling: bool = False,
        poll_interval: float | None = None,
        timeout: float | None = None,
    ) -> Watcher:
        """Watch this list alone. `polling` is for network folders."""
        return Watcher._of(self._call("watch", **given(locals())))
