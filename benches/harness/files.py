"""The files that contenders work on, written as the client writes them and without Hive."""

import itertools
import json
import os
import shutil
import time
import uuid
from functools import cache
from pathlib import Path
from typing import Any

TEAM = "bench"
SENDER = "team-lead"
RECIPIENT = "bob"
SESSION = "3f0c5a52-7d1e-4b8a-9c64-0e2b7a91d5c3"
UNREAD = 10
PROSE = (
    'I went through the parser and the "auth" module.\nTwo of the tests still fail when the '
    "token has expired, so please hold the merge until I have had a look."
)

Json = dict[str, Any]
_serials = itertools.count(10_000_000)


def serial() -> int:
    """A number that is always new and always as wide, so that texts differ and sizes do not."""
    return next(_serials)


def rest() -> None:
    """Outlast the 50 ms in which Hive distrusts a file's timestamps."""
    time.sleep(0.1)


def write(path: Path, data: bytes) -> None:
    """Rename a new file into place. Syncing keeps its cost out of the next timed call."""
    staged = path.with_name(".staged")
    with staged.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    staged.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


def overwrite_unnoticeably(path: Path, data: bytes) -> None:
    """Change the bytes but not the inode, size or mtime: what a careless cache misses."""
    before = path.stat()
    assert len(data) == before.st_size
    with path.open("r+b") as file:
        file.write(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def pretty(value: object) -> bytes:
    return json.dumps(value, indent=2).encode()


def inbox_path(root: Path, team: str = TEAM) -> Path:
    return root / "teams" / team / "inboxes" / f"{RECIPIENT}.json"


def task_path(root: Path, id: int | str, team: str = TEAM) -> Path:
    return root / "tasks" / team / f"{id}.json"


def make_team(root: Path, team: str = TEAM) -> None:
    inbox_path(root, team).parent.mkdir(parents=True)
    common = {"joinedAt": 1772323200000, "tmuxPaneId": "", "cwd": "/project", "subscriptions": []}
    config = {
        "name": team,
        "createdAt": 1772323200000,
        "leadAgentId": f"{SENDER}@{team}",
        "leadSessionId": SESSION if team == TEAM else str(uuid.uuid4()),
        "members": [
            {"agentId": f"{name}@{team}", "name": name, **common} for name in (SENDER, RECIPIENT)
        ],
    }
    (root / "teams" / team / "config.json").write_bytes(pretty(config))
    inbox_path(root, team).write_bytes(Inbox(UNREAD).data)
    make_tasks(root, 0, team)


def message(number: int, *, read: bool) -> Json:
    return {
        "from": SENDER,
        "text": f"{number:08} {PROSE}",
        "summary": "Status",
        "timestamp": "2026-03-01T00:00:00.000Z",
        "color": "blue",
        "msgV": 1,
        "msg_id": str(uuid.UUID(int=number, version=4)),
        "type": "message",
        "read": read,
    }


def _elements(rows: list[Json]) -> bytes:
    return pretty(rows)[2:-2]


@cache
def _history(count: int) -> tuple[list[Json], bytes]:
    rows = [message(number, read=True) for number in range(count)]
    return rows, _elements(rows)


class Inbox:
    """An inbox whose last ten rows are unread and were never in another.

    With `new_front`, neither was its first row.
    """

    def __init__(self, count: int, *, new_front: bool = False) -> None:
        front = [message(serial(), read=True)] if new_front else []
        history, history_data = _history(count - UNREAD - len(front))
        unread = [message(serial(), read=False) for _ in range(UNREAD)]
        self.rows = front + history + unread
        parts = [_elements(front), history_data, _elements(unread)]
        self.data = b"[\n" + b",\n".join(filter(None, parts)) + b"\n]"


def task(id: int, *, completed: bool = False) -> Json:
    return {
        "id": str(id),
        "subject": f"Task {serial()}",
        "description": PROSE,
        "activeForm": "Working",
        "status": "completed" if completed else "pending",
        "blocks": [],
        "blockedBy": [],
    }


def make_tasks(root: Path, count: int, team: str = TEAM) -> list[Json]:
    """A new list, of which the first nine tenths are completed."""
    folder = root / "tasks" / team
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / ".lock").touch()
    tasks = [task(id, completed=id <= count * 0.9) for id in range(1, count + 1)]
    for each in tasks:
        task_path(root, each["id"], team).write_bytes(pretty(each))
    return tasks
