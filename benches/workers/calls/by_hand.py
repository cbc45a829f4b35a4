"""The few lines that a user would write in place of a call.

A write takes the client's lock and renames a copy. Nothing here checks a file, waits for a lock or
for a torn file, or gives a typed value.
"""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


def read(path: str) -> Any:
    with open(path, "rb") as file:
        return json.loads(file.read())


def names(folder: str) -> list[str]:
    return sorted(name for name in os.listdir(folder) if not name.startswith("."))


def read_all(folder: str) -> list[Any]:
    return [read(f"{folder}/{name}") for name in names(folder) if name.endswith(".json")]


def rows(path: str) -> list[Any]:
    with open(path, encoding="utf-8") as file:
        return [json.loads(line) for line in file]


@contextmanager
def locked(path: str) -> Iterator[None]:
    os.mkdir(f"{path}.lock")
    yield
    os.rmdir(f"{path}.lock")


def write(path: str, value: object) -> None:
    with open(f"{path}.tmp", "w", encoding="utf-8") as file:
        file.write(json.dumps(value, indent=2, ensure_ascii=False))
    os.replace(f"{path}.tmp", path)


def change(path: str, edit: Callable[[Any], object]) -> object:
    with locked(path):
        value = read(path)
        result = edit(value)
        write(path, value)
    return result


def message(text: str) -> dict[str, object]:
    return {"from": "user", "text": text, "timestamp": "2026-03-01T00:00:00.000Z", "read": False}


def tokens(path: str) -> int:
    responses = (row["message"] for row in rows(path) if row["type"] == "assistant")
    return sum({each["id"]: each["usage"]["output_tokens"] for each in responses}.values())


def calls(root: str) -> dict[str, Callable[..., object]]:
    team, tasks, projects = f"{root}/teams/crew", f"{root}/tasks/crew", f"{root}/projects"
    config, inbox = f"{team}/config.json", f"{team}/inboxes/bob.json"

    def open_tasks(*, is_blocked: bool) -> list[Any]:
        unfinished = {it["id"]: it for it in read_all(tasks) if it["status"] != "completed"}
        waits = (any(id in unfinished for id in it["blockedBy"]) for it in unfinished.values())
        return [
            it for it, does in zip(unfinished.values(), waits, strict=True) if does == is_blocked
        ]

    def send_many(_to: str, texts: list[str]) -> object:
        sent = [message(text) for text in texts]
        change(inbox, lambda rows: rows.extend(sent))
        return sent

    def mark_read(rows: list[Any], ids: set[str]) -> None:
        for row in rows:
            row["read"] |= row.get("msg_id") in ids

    def prune(rows: list[Any]) -> object:
        gone, rows[:] = [it for it in rows if it["read"]], [it for it in rows if not it["read"]]
        return gone

    def create(subject: str) -> None:
        with locked(f"{tasks}/.lock"):
            id = str(max(int(name[:-5]) for name in names(tasks) if name.endswith(".json")) + 1)
            task = {"id": id, "subject": subject, "description": "", "status": "pending"}
            write(f"{tasks}/{id}.json", {**task, "blocks": [], "blockedBy": []})

    def update(id: str, **changes: object) -> object:
        return change(f"{tasks}/{id}.json", lambda task: task.update(changes))

    return {
        "Hive.teams": lambda: names(f"{root}/teams"),
        "Hive.task_lists": lambda: names(f"{root}/tasks"),
        "Hive.team": lambda _name: read(config),
        "Hive.live_sessions": lambda: read_all(f"{root}/sessions"),
        "Hive.read_transcript": rows,
        "Hive.read_journal": lambda path: rows(path)[1:],
        "Hive.usage_by_session": lambda: {
            name: tokens(f"{projects}/{project}/{name}")
            for project in names(projects)
            for name in names(f"{projects}/{project}")
        },
        "Recorded.usage": lambda: tokens(
            f"{projects}/-project-0/{read(config)['leadSessionId']}.jsonl"
        ),
        "Team.config": lambda: read(config),
        "Team.members": lambda: read(config)["members"],
        "Team.member": lambda name: next(
            it for it in read(config)["members"] if it["name"] == name
        ),
        "Team.lead": lambda: read(config)["members"][0],
        "Team.inboxes": lambda: names(f"{team}/inboxes"),
        "Team.read_json": lambda name: read(f"{team}/{name}"),
        "Team.sent_messages": lambda: read(f"{team}/sentMessages.json"),
        "Team.update_config": lambda **new: change(config, lambda it: it.update(new)),
        "Team.update_member": lambda _, **new: change(
            config, lambda it: it["members"][1].update(new)
        ),
        "Team.update_json": lambda name, edit: change(f"{team}/{name}", edit),
        "Team.send": lambda _to, text: change(inbox, lambda rows: rows.append(message(text))),
        "Team.send_many": send_many,
        "Inbox.messages": lambda: read(inbox),
        "Inbox.unread": lambda: [row for row in read(inbox) if not row["read"]],
        "Inbox.mark_read": lambda ids: change(inbox, lambda rows: mark_read(rows, set(ids))),
        "Inbox.prune": lambda: change(inbox, prune),
        "TaskList.get": lambda id: read(f"{tasks}/{id}.json"),
        "TaskList.list": lambda: read_all(tasks),
        "TaskList.list_all": lambda: read_all(tasks),
        "TaskList.ready": lambda: open_tasks(is_blocked=False),
        "TaskList.blocked": lambda: open_tasks(is_blocked=True),
        "TaskList.create": create,
        "TaskList.update": update,
        "TaskList.claim": lambda id, owner: update(id, owner=owner),
        "TaskList.release": lambda id: update(id, owner=None),
        "TaskList.complete": lambda id: update(id, status="completed"),
        "Module.parse_payload": json.loads,
        "Module.parse_hook": json.loads,
        "Module.user_line": lambda text: (
            json.dumps({"type": "user", "message": {"role": "user", "content": text}}) + "\n"
        ),
    }
