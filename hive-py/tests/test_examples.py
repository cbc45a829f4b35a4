"""The examples, run as a user runs them. `client/test_examples.py` has those that need a client."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from hive_core import Hive
from support import STUB_CLIENT, needs_stub_client, until

EXAMPLES = Path(__file__).parents[1] / "examples"
LONG = 60

Start = Callable[..., "subprocess.Popen[str]"]


@pytest.fixture
def start(tmp_path: Path) -> Iterator[Start]:
    """Start an example whose root is `tmp_path / "root"`."""
    children: list[subprocess.Popen[str]] = []
    env = {
        **{key: os.environ[key] for key in ("PATH", "SYSTEMROOT") if key in os.environ},
        **dict.fromkeys(("HOME", "USERPROFILE"), str(tmp_path)),
        "CLAUDE_CONFIG_DIR": str(tmp_path / "root"),
        "PROGRAM": str(STUB_CLIENT),
    }

    def start(name: str, *arguments: str) -> subprocess.Popen[str]:
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, str(EXAMPLES / name), *arguments]
        children.append(subprocess.Popen(command, env=env, cwd=tmp_path, text=True, **pipes))
        return children[-1]

    yield start
    for child in children:
        with child:
            child.kill()


@pytest.mark.parametrize(
    ("tests", "code", "feedback"),
    [
        ([sys.executable, "-c", "print('fine')"], 0, ""),
        ([sys.executable, "-c", "raise SystemExit('1 failed')"], 2, "finish Build:\n1 failed"),
        (["./no-such-program"], 2, "The hook itself failed"),
        ([], 2, "The hook itself failed"),
    ],
)
def test_the_gate_allows_only_when_the_tests_pass(
    start: Start, tests: list[str], code: int, feedback: str
) -> None:
    gate = start("gate.py", *tests)
    event = {"hook_event_name": "TaskCompleted", "task_id": "1", "task_subject": "Build"}
    stdout, stderr = gate.communicate(json.dumps(event), LONG)
    assert (gate.returncode, stdout) == (code, "")
    assert feedback in stderr


@pytest.mark.parametrize("end", ["shutdown", "deletion"])
def test_the_worker_does_its_own_tasks_until_the_end(
    start: Start, tmp_path: Path, end: str
) -> None:
    team = Hive(tmp_path / "root").create_team("crew")
    team.add_member("tester")
    lead = team.as_lead()
    other, task = team.tasks.create("Not for it"), team.tasks.create("Test")
    worker = start("worker.py", "crew", "tester", sys.executable, "-c", "print('3 passed')")

    team.tasks.assign(task.id, "tester", sender=lead.name)
    lead.wait_until_done([task.id], timeout=LONG)
    lead.wait_until_idle(timeout=LONG)
    assert lead.receive()[0].text == "Task #2 exited with 0:\n3 passed\n"
    assert team.tasks.get(other.id) == other

    if end == "shutdown":
        assert lead.request_shutdown("tester", timeout=LONG).approved
    else:
        team.delete(force=True)
    assert (worker.communicate(timeout=LONG)[1], worker.returncode) == ("", 0)


def test_the_chat_bridge_passes_messages_both_ways_and_goes_on_after_a_restart(
    start: Start, tmp_path: Path
) -> None:
    team = Hive(tmp_path / "root").create_team("crew")
    bridge = start("chat_bridge.py", "crew")
    print("Hello", file=bridge.stdin, flush=True)
    assert bridge.stdout.readline() == "user to team-lead: 'Hello'\n"
    team.send("user", "Hi\n\x1b[2J", sender="team-lead")
    assert bridge.stdout.readline() == "team-lead to user: 'Hi\\n\\x1b[2J'\n"
    last = Hive(tmp_path / "root").read_journal(tmp_path / "crew.jsonl")[-1]
    until(lambda: int((tmp_path / "crew.seq").read_text()) >= last.seq)
    bridge.kill()

    team.send("user", "Meanwhile", sender="team-lead")
    bridge = start("chat_bridge.py", "crew")
    assert bridge.stdout.readline() == "team-lead to user: 'Meanwhile'\n"
    team.delete(force=True)
    assert (bridge.wait(LONG), *bridge.communicate()) == (0, "", "")
    assert start("chat_bridge.py", "crew").communicate(timeout=LONG) == ("", "")
    assert len((EXAMPLES / "chat_bridge.py").read_text().splitlines()) < 30


@pytest.mark.parametrize("name", ["worker.py", "coordinator.py", "chat_bridge.py"])
def test_without_a_team_an_example_only_gives_its_usage(
    start: Start, tmp_path: Path, name: str
) -> None:
    example = start(name)
    assert example.communicate(timeout=LONG)[1].startswith("usage")
    assert example.returncode != 0
    assert not (tmp_path / "root").exists()


def test_the_coordinator_leaves_an_existing_team_alone(start: Start, tmp_path: Path) -> None:
    team = Hive(tmp_path / "root").create_team("crew")
    coordinator = start("coordinator.py", "crew", "A goal", "true")
    assert "crew" in coordinator.communicate(timeout=LONG)[1]
    assert (coordinator.returncode, team.tasks.list()) == (1, [])


@needs_stub_client
def test_the_coordinator_shows_its_progress_and_says_if_a_step_has_failed(start: Start) -> None:
    for team, check, code, words in [
        ("a", "true", 0, "3 completed"),
        ("b", "false", 1, "2 blocked"),
    ]:
        coordinator = start("coordinator.py", team, "Goal", check)
        report, progress = coordinator.communicate(timeout=LONG)
        assert (coordinator.returncode, words in report) == (code, True)
        assert "Study it, and edit nothing: checking, $1.00" in progress


def test_the_notifier_exits_as_its_command_did_and_says_if_nobody_was_told(start: Start) -> None:
    passed = start("notify.py", sys.executable, "-c", "print('ok')")
    assert (*passed.communicate(timeout=LONG), passed.returncode) == ("ok\n", "", 0)
    failed = start("notify.py", sys.executable, "-c", "exit(3)")
    assert "no running session works in" in failed.communicate(timeout=LONG)[1]
    assert failed.returncode == 3
