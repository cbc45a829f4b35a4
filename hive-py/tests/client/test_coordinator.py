"""The coordinator examples, with three real agents, and with all that can go wrong."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from hive_core import Hive

from . import releases
from .crew import is_sleeping, processes_in, start_sleep
from .model import Agent
from .waiting import TIMEOUT, settles, wait_until
from .world import World

REPO = Path(__file__).parents[3]
ONCE = pytest.mark.since(
    releases.DEFAULT[-1], reason="Python drives the same core on the older releases"
)
Start = Callable[..., "subprocess.Popen[str]"]


@pytest.fixture(params=["python", pytest.param("node", marks=ONCE)])
def start(world: World, request: pytest.FixtureRequest) -> Iterator[Start]:
    example = {
        "python": [sys.executable, str(REPO / "hive-py/examples/coordinator.py")],
        "node": [world.node, str(REPO / "hive-node/examples/coordinator.mjs")],
    }[request.param]
    started: list[subprocess.Popen[str]] = []

    def start(*options: str) -> subprocess.Popen[str]:
        usual = ["--program", str(world.program), "--allow", "Bash", "--tokens-each", "90000"]
        command = [*example, "ops", "Make a file", *usual, *options]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, env=world.env, cwd=world.cwd, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def test_the_graph_gets_done_whatever_happens(world: World, hive: Hive, start: Start) -> None:
    one, two, three = (world.agent(subject) for subject in ("code", "tests", "docs"))
    for model in (one, two, three):
        model.mark = f"Your task: Study the {model.name}"

    def remembers(model: Agent, word: str) -> bool:
        return word in json.dumps(model.request())

    def owners() -> list[str | None]:
        return [task.owner for task in team.tasks.list()]

    # The coordinator is killed with every worker in a turn, and one in a command.
    first = start()
    for model in (one, two, three):
        model.request()
    team = hive.team("ops")
    one.call("Bash", command="echo quince")
    two.call("Bash", command="echo medlar")
    start_sleep(world, two)
    wait_until(lambda: not any(team.inbox(f"worker-{n}").unread() for n in (1, 2)))
    first.kill()
    settles(lambda: processes_in(world.cwd), [])
    assert {(it.state, it.exit.reason) for it in team.agents()} == {("crashed", "orphaned")}
    team.send("worker-3", "Sent while nobody ran it", sender="team-lead")
    one.abandon()
    three.abandon()
    while two.has_request():
        two.abandon()

    # Its next run resumes them all, each with its task, its context and its mail.
    second = start()
    assert "Sent while nobody ran it" in three.heard()
    assert "Your task: Study the docs" in three.heard()
    assert remembers(one, "quince")
    assert remembers(two, "medlar")
    assert owners() == ["worker-1", "worker-2", "worker-3", None, None]

    # The third meets an API error, and loses its task.
    three.fail_until("The model is gone", lambda: owners()[2] is None)

    # The first is killed, is resumed with its context, and takes that task as well.
    one.call("Bash", command="echo damson")
    one.call("TaskList")  # A kill can lose the last step.
    settles(lambda: team.usage()["worker-1"].tool_uses, 3)
    os.kill(team.agents()[0].pid, signal.SIGKILL)
    one.abandon()
    assert remembers(one, "damson")
    one.say("The code needs a file")
    one.hear("Your task: Study the docs")
    one.say("The docs need nothing")
    two.say("The tests need nothing")

    # Whoever implements it passes its budget, and the last worker does the rest.
    wait_until(lambda: one.has_request() or two.has_request(), "the next task")
    spender, last = (one, two) if one.has_request() else (two, one)
    assert "The code needs a file" in spender.hear("Your task: Implement")
    wait_until(
        lambda: (
            last.has_request()
            or (spender.has_request() and spender.start_call("Bash", command="sleep 0.05"))
        ),
        "the budget to be spent",
    )
    assert "budget" in [it.exit.reason for it in team.agents()]
    assert "The tests need nothing" in last.hear("Your task: Implement")
    last.call("Bash", command="touch made")
    if world.at_least(releases.SAFETY_REASONS):
        assert "Only a person" in last.call("Bash", command="echo x > .claude/settings.json")
    last.say("It is made")
    assert "It is made" in last.hear("Your task: Verify")

    # It is interrupted in a command, and carries on. That takes a run of its own, since a worker
    # whose model this test keeps waiting would be interrupted too.
    second.kill()
    settles(lambda: processes_in(world.cwd), [])
    last.abandon()
    third = start("--patience", "4")
    start_sleep(world, last)
    assert "interrupted" in last.heard()
    wait_until(lambda: not is_sleeping(world), "the command to end", 10)
    last.say("Nothing is wrong with it")

    report = third.communicate(timeout=TIMEOUT)[0]
    assert third.returncode == 0
    assert report.count("completed") == 5
    assert all(f"worker\\-{n}" in report or f"worker-{n}" in report for n in (1, 2, 3))
    assert report.endswith("Nothing is wrong with it\n")
    assert (world.cwd / "made").exists()
    assert (hive.teams(), processes_in(world.cwd)) == ([], [])
