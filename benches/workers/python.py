"""Runs one Python contender for the harness. harness/worker.py describes the protocol."""

import json
import signal
import sys
import time
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from hive_core import Hive, Timeline

TEAM = "bench"
SENDER = "team-lead"
RECIPIENT = "bob"
SUMMARY = "Status"
DESCRIPTION = "Made by the benchmark"
TIMESTAMP = "2026-03-01T00:00:00.000Z"

Handle = dict[str, Callable[[str], list[str]]]

# Each of these imports only its own library, so that no process carries another's memory.


def hive(root: str) -> Handle:
    from hive_core import Hive

    opened = Hive(root, durability="off")
    team = opened.team(TEAM)
    inbox, tasks = team.inbox(RECIPIENT), team.tasks

    def send(text: str) -> list[str]:
        team.send(RECIPIENT, text, sender=SENDER, summary=SUMMARY)
        return []

    def mark_read(_: str) -> list[str]:
        unread = inbox.unread()
        inbox.mark_read([message.id for message in unread])
        return [message.text for message in unread]

    def send_until_interrupted(text: str) -> list[str]:
        # A background job inherits an ignored SIGINT.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            return send(text)
        except KeyboardInterrupt:
            return [str(time.time())]

    def create_blocked(ids: str) -> list[str]:
        return [tasks.create("Last", blocked_by=ids.split()).id]

    def count_turns(wanted: str) -> list[str]:
        turns = 0
        with team.timeline(journal="backlog.jsonl") as timeline:
            while turns < int(wanted) and (entries := timeline.poll(timeout=30)):
                turns += sum(entry.kind == "turn_ended" for entry in entries)
        return [str(turns)]

    return {
        "send": send,
        "unread": lambda _: [message.text for message in inbox.unread()],
        "mark_read": mark_read,
        "create": lambda text: [tasks.create(text, description=DESCRIPTION).id],
        "list": lambda _: [task.subject for task in tasks.list()],
        "claim": lambda _: [task.id] if (task := tasks.claim_next(RECIPIENT)) else [],
        "create_blocked": create_blocked,
        "delete": lambda id: [tasks.delete(id).id],
        "clear": lambda _: [str(tasks.clear())],
        "send_until_interrupted": send_until_interrupted,
        **browsing(opened),
        "count_turns": count_turns,
    }


def browsing(hive: "Hive") -> Handle:
    feeds: list[Timeline] = []

    def conversations(ids: str) -> list[str]:
        calls = prompts = 0
        for id in ids.split():
            for turn in hive.session(id).conversation():
                kinds = [item.kind for item in turn.items]
                calls += kinds.count("tool")
                prompts += kinds.count("prompt") + (turn.prompt is not None)
        return [str(calls), str(prompts)]

    def usage_by_day(_: str) -> list[str]:
        days = hive.usage(by=["day"])
        counters = ("input", "output", "cache_creation_input", "cache_read_input")
        return [str(sum(getattr(it, f"{name}_tokens") for it in days)) for name in counters]

    def open_feed(start: str) -> list[str]:
        feeds.append(hive.timeline(from_now=start == "now"))
        return [str(sum(len(entries) for entries in iter(lambda: feeds[0].poll(timeout=0), [])))]

    def sessions(limit: str) -> list[str]:
        return [str(sum(bool(it.title) for it in hive.sessions(limit=int(limit))))]

    return {
        "sessions": sessions,
        "last_page": lambda id: [str(len(hive.session(id).conversation(last=20)))],
        "conversations": conversations,
        "search": lambda phrase: [str(len(hive.search(phrase)))],
        "first_hits": lambda phrase: [str(len(hive.search(phrase, limit=20)))],
        "usage_by_day": usage_by_day,
        "open_feed": open_feed,
        "await_feed": lambda seconds: [str(len(feeds[0].poll(timeout=float(seconds))))],
    }


@cache
def event_loop() -> "AbstractEventLoop":
    """An application has its loop already, so no later call pays for one."""
    import asyncio

    return asyncio.new_event_loop()


def cc_team(_root: str) -> Handle:
    from cc_team.inbox import InboxIO
    from cc_team.task_manager import TaskManager
    from cc_team.types import InboxMessage

    inbox, tasks = InboxIO(TEAM, RECIPIENT), TaskManager(TEAM)
    run = event_loop().run_until_complete

    def send(text: str) -> list[str]:
        run(inbox.write(InboxMessage(SENDER, text, TIMESTAMP, summary=SUMMARY)))
        return []

    return {
        "send": send,
        "unread": lambda _: [message.text for message in inbox.read_unread()],
        "mark_read": lambda _: [message.text for message in run(inbox.mark_read())],
        "create": lambda text: [run(tasks.create(subject=text, description=DESCRIPTION)).id],
        "list": lambda _: [task.subject for task in tasks.list_all()],
    }


def anyteam(_root: str) -> Handle:
    from claude_teams import messaging, tasks

    def send(text: str) -> list[str]:
        messaging.send_plain_message(TEAM, SENDER, RECIPIENT, text, SUMMARY)
        return []

    def unread(*, mark: bool) -> list[str]:
        messages = messaging.read_inbox(TEAM, RECIPIENT, unread_only=True, mark_as_read=mark)
        return [message.text for message in messages]

    return {
        "send": send,
        "unread": lambda _: unread(mark=False),
        "mark_read": lambda _: unread(mark=True),
        "create": lambda text: [tasks.create_task(TEAM, text, DESCRIPTION).id],
        "list": lambda _: [task.subject for task in tasks.list_tasks(TEAM)],
    }


def burst(handle: Handle, request: dict[str, Any]) -> dict[str, object]:
    deadline = time.perf_counter() + request["seconds"]
    sent, errors, worst = [], 0, 0.0
    for number in range(request["count"]):
        before = time.perf_counter()
        if before > deadline:
            break
        text = f"{request['text']} {number}"
        try:
            handle["send"](text)
            sent.append(text)
        except Exception:
            errors += 1
        worst = max(worst, time.perf_counter() - before)
        time.sleep(request["pause"])
    return {"ms": worst * 1e3, "values": sent, "errors": errors}


def main(name: str, root: str) -> None:
    open_handle = {"hive": hive, "cc-team": cc_team, "claude-anyteam": anyteam}[name]
    handle: Handle = {}
    for line in sys.stdin:
        request = json.loads(line)
        if request["fresh"]:
            handle = {}  # Freeing the old cache is no part of a cold call.
        started = time.perf_counter()
        handle = handle or open_handle(root)
        reply: dict[str, object] = {"ms": 0, "values": []}
        if request["op"] == "burst":
            reply = burst(handle, request)
        elif request["op"] != "open":
            values = handle[request["op"]](request["text"])
            reply = {"ms": (time.perf_counter() - started) * 1e3, "values": values}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
