"""The coordinator examples, with real agents."""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path

import pytest

from . import releases
from .crew import processes_in
from .repository import Repository
from .waiting import TIMEOUT, settles

REPO = Path(__file__).parents[3]


@pytest.mark.since(releases.DEFAULT[-1], reason="`test_run_tasks.py` has the older releases")
@pytest.mark.parametrize("language", ["python", "node"])
def test_the_goal_is_reached_although_it_is_killed(world, language):
    example = {
        "python": [sys.executable, REPO / "hive-py/examples/coordinator.py"],
        "node": [world.node, REPO / "hive-node/examples/coordinator.mjs"],
    }[language]
    repository = Repository(world.cwd, check="test ! -e bad && sleep ${1:-0}")
    study, implement, verify = (world.agent(step) for step in ("Study", "Implement", "Verify"))
    for model in (study, implement, verify):
        model.mark = f"Your task: {model.name}"

    def start():
        command = [*example, "ops", "Make a file", "sh", "check"]
        env = {**world.env, "PROGRAM": str(world.program)}
        pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, env=env, cwd=world.cwd, text=True, **pipes)

    with start() as first:
        study.say("It needs a file")
        assert "> It needs a file" in implement.heard()
        folder = next(world.root.glob("worktrees/*/*-task-2"))
        implement.call("Write", file_path=str(folder / "made"), content="made")
        assert "Nobody" in implement.call("Write", file_path=str(world.cwd / "mine"), content="no")
        implement.start_call("Bash", command="sh check 60")
        settles(lambda: any("sleep 60" in it for it in processes_in(folder)), True)
        first.kill()
        assert "Study it, and edit nothing: completed" in first.stderr.read()
    settles(lambda: processes_in(folder), [])

    with start() as second:
        while "interrupted" not in implement.heard():
            implement.abandon()
        assert "made" in json.dumps(implement.request())
        implement.say("It is made")
        verify.say("Nothing is wrong with it")
        report = second.communicate(timeout=TIMEOUT)[0]
    assert (second.returncode, "Tasks: 3 completed" in report) == (0, True)
    assert repository.files("hive/ops")["made"] == "made" and repository.is_untouched()
