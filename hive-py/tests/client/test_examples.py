"""The Python examples, with real agents."""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

from hive_core import Hive

from . import releases
from .waiting import wait_until
from .world import World

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_worker_serves_a_real_lead_and_shuts_down(world: World, hive: Hive) -> None:
    lead = world.lead()
    world.spawn(lead, "bob")
    team = hive.team(world.team)
    worker = [sys.executable, str(EXAMPLES / "worker.py"), world.team, "tester"]
    world.run("worker", [*worker, "echo", "3 passed"])
    wait_until(lambda: "tester" in [member.name for member in team.members()], "it to join")

    created = lead.call("TaskCreate", subject="Test", description="Run the tests")
    task_id = re.findall(r"#(\d+)", created)[0]
    other = team.tasks.create("Keeps the list from being cleared")
    lead.call("TaskUpdate", taskId=task_id, owner="tester")
    assert f"Task #{task_id} exited with 0:\n3 passed" in lead.hear("idle_notification")
    assert f"#{task_id} [completed] Test (tester)" in lead.call("TaskList")

    lead.send("tester", {"type": "shutdown_request", "reason": "Done"})
    lead.hear("shutdown_approved")
    wait_until(lambda: not world.is_running("worker"), "it to exit")
    assert "Traceback" not in world.screen("worker")
    assert [member.name for member in team.members()] == ["team-lead", "bob"]
    assert team.tasks.get(other.id) == other


def test_the_notifier_tells_the_session_in_its_folder_of_a_failure(world: World) -> None:
    agent = world.start("solo")
    agent.say()
    notify = [sys.executable, str(EXAMPLES / "notify.py"), "sh", "-c", "echo 1 failed; exit 3"]
    done = subprocess.run(notify, env=world.env, cwd=world.cwd, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (3, "1 failed\n")
    if not world.at_least(releases.SOCKET):
        cause = "has no socket" if world.at_least(releases.REGISTRY) else "keep no record"
        assert re.fullmatch(f"No session has seen the failure: .*{cause}.*\n", done.stderr)
        return
    assert re.fullmatch(r"project-\w+ has seen the failure\.\n", done.stderr)
    assert "failed with 3:\n1 failed" in agent.heard()
