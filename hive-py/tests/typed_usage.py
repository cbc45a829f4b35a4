"""Checked by mypy, and never run. An ignore that is not needed fails too."""

from datetime import datetime
from pathlib import Path

from hive_core import (
    Hive,
    HookOutcome,
    Listing,
    Message,
    PermissionRequest,
    Receipt,
    ShutdownApproved,
    ShutdownRequest,
    Task,
    TaskChanged,
    Usage,
    run_hook,
)
from hive_core.aio import AsyncHive, AsyncTeam, AsyncTeammate
from typing_extensions import assert_type


def blocking(root: Path) -> None:
    team = Hive(root, durability="off").create_team("review")
    assert_type(team.send("bob", ShutdownRequest(reason="done")), Receipt)
    assert_type(team.inbox("bob").unread(), Listing[Message])
    assert_type(team.tasks.claim_next("bob", where=lambda task: task.blocks), Task | None)
    assert_type(team.usage()["bob"], Usage)
    message = team.inbox("bob").messages()[0]
    assert_type(message.timestamp, datetime | None)
    match message.payload:
        case PermissionRequest(tool):
            assert_type(tool, str)
    with team.watch() as watcher:
        for event in watcher:
            if event.kind == "task_changed":
                assert_type(event, TaskChanged)
    for entry in team.timeline(journal=root / "review.jsonl"):
        if entry.kind == "message":
            assert_type(entry.message.sender, str)

    for item in Hive(root).session("s1").conversation(last=1)[0].items:
        if item.kind == "tool":
            assert_type(item.subagent, str | None)

    Hive(root).usage(by=["week"])  # type: ignore[list-item]
    team.send("bob", "hi", form="user")  # type: ignore[call-arg]
    team.tasks.update("1", status="done")  # type: ignore[arg-type]
    ShutdownApproved()  # type: ignore[call-arg]
    message.text = "changed"  # type: ignore[misc]
    run_hook(lambda hook: HookOutcome.block("no") if hook.task() else None)


async def with_asyncio(root: Path) -> None:
    team = await AsyncHive(root, timeout=1).create_team("review")
    assert_type(team, AsyncTeam)
    assert_type(await team.tasks.list(), Listing[Task])
    async with team.join("linter") as me:
        assert_type(me, AsyncTeammate)
        assert_type(await me.ask("bob", "Safe?", timeout=1), Message)
    async with team.watch() as watcher:
        async for event in watcher:
            assert_type(event.team, str | None)
    async with team.timeline() as timeline:
        async for entry in timeline:
            if entry.kind == "turn_ended":
                assert_type(entry.text, str)

    await team.send("bob", 5)  # type: ignore[arg-type]
    AsyncHive(root, timeot=1)  # type: ignore[call-arg]
