"""Gates written with Hive, run by the client."""

from __future__ import annotations

import json
import re
import shlex
import sys
from pathlib import Path

import pytest
from hive_core import Hive

from . import releases
from .model import QUESTION, Agent
from .waiting import wait_until
from .world import World

GATE = shlex.join([sys.executable, str(Path(__file__).with_name("gate.py"))])


def order(world: World, event: str, verdict: str) -> Path:
    path = world.cwd / f"verdict-{event}"
    path.write_text(verdict)
    return path


def found(world: World) -> set[tuple[str | None, ...]]:
    return {tuple(json.loads(line)) for line in (world.cwd / "found").read_text().splitlines()}


@pytest.mark.since(releases.TASK_CREATED_HOOK, reason="older releases have no TaskCreated hook")
def test_a_gate_stops_a_task_from_being_created(world: World, hive: Hive) -> None:
    world.hook("TaskCreated", GATE)
    lead = world.lead()
    tasks = hive.team(world.team).tasks

    for verdict in ("block", "crash", "stop"):
        order(world, "TaskCreated", verdict)
        assert "FEEDBACK" in lead.call("TaskCreate", subject="Build", description="d"), verdict
        assert tasks.list() == []
    lead.call("TaskCreate", subject="Build", description="d")
    assert [task.subject for task in tasks.list()] == ["Build"]
    assert found(world) == {("TaskCreated", world.team, "Build")}


def test_a_gate_stops_a_task_from_completing(world: World, hive: Hive) -> None:
    world.hook("TaskCompleted", GATE)
    lead = world.lead()
    bob = world.spawn(lead, "bob")
    tasks = hive.team(world.team).tasks
    task = tasks.create("Build")
    tasks.create("Keeps the list from being cleared")

    for agent, verdict in ((lead, "block"), (bob, "block"), (bob, "crash"), (bob, "stop")):
        order(world, "TaskCompleted", verdict)
        assert "FEEDBACK" in agent.call("TaskUpdate", taskId=task.id, status="completed"), verdict
        assert tasks.get(task.id).status == "pending"
    bob.call("TaskUpdate", taskId=task.id, status="completed")
    assert tasks.get(task.id).status == "completed"
    assert found(world) == {("TaskCompleted", world.team, "Build")}


@pytest.fixture
def bob(world: World, hive: Hive) -> Agent:
    """A teammate in its own process, which the gate judges whenever its turn ends."""
    world.hook("TeammateIdle", GATE)
    hive.create_team("ops").add_member("bob")
    return world.teammate("ops", "bob")


def test_a_gate_keeps_a_teammate_from_going_idle(world: World, bob: Agent) -> None:
    for verdict in ("block", "crash"):
        order(world, "TeammateIdle", verdict)
        bob.say()
        assert "FEEDBACK" in bob.heard(), verdict
    assert found(world) == {("TeammateIdle", "ops", None)}


def test_a_stop_lets_a_teammate_go_idle(world: World, hive: Hive, bob: Agent) -> None:
    stop = order(world, "TeammateIdle", "stop")
    bob.say()
    wait_until(lambda: not stop.exists(), "the hook to run")
    # Had the turn gone on, the next request would have come without this.
    hive.team("ops").send("bob", "Wake up")
    assert "Wake up" in bob.heard()


@pytest.mark.parametrize("event", ["PermissionRequest", "PreToolUse"])
def test_a_gate_refuses_a_tool_call(world: World, event: str) -> None:
    world.hook(event, GATE)
    agent = world.start("agent", *(["--allowedTools", "Bash"] if event == "PreToolUse" else []))

    for verdict in ("block", "crash"):
        order(world, event, verdict)
        assert "FEEDBACK" in agent.call("Bash", command="touch made"), verdict
    order(world, event, "stop")
    agent.start_call("Bash", command="touch made")

    def results() -> int:
        rows = "".join(path.read_text() for path in world.root.glob("projects/*/*.jsonl"))
        # By id, since the client can also write a copy of a result.
        return len(set(re.findall(r'"tool_use_id":"(\w+)"', rows)))

    wait_until(lambda: results() == 3, "the third call's result")
    assert not (world.cwd / "made").exists()


@pytest.mark.parametrize("event", ["PermissionRequest", "PreToolUse"])
def test_only_an_approval_answers_a_dialog(world: World, event: str) -> None:
    world.hook(event, GATE)
    agent = world.start("agent")

    order(world, event, "approve")
    agent.call("Bash", command="touch approved")
    assert (world.cwd / "approved").exists()
    verdict = order(world, event, "answer")
    agent.start_call("AskUserQuestion", **QUESTION)
    if event == "PermissionRequest" or world.at_least(releases.EARLY_ANSWERS):
        assert "FEEDBACK" in agent.heard()
    else:  # A hook is not told the release, so the question just stays for the user.
        wait_until(lambda: not verdict.exists() and "to select" in world.screen("agent"))
        world.press_until("agent", "Enter", lambda screen: "to select" not in screen)
        assert '"Which?"="A"' in agent.heard()

    verdict = order(world, event, "allow")
    agent.start_call("Bash", command="touch allowed")
    wait_until(lambda: not verdict.exists() and "Do you want to" in world.screen("agent"))
    assert not (world.cwd / "allowed").exists()
