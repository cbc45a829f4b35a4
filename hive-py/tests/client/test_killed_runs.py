"""A run that is killed at a random moment, and repeated, ends as an unbroken one does.

`HIVE_KILLS` says how many are killed.
"""

from __future__ import annotations

import json
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hive_core import Hive

from . import releases
from .isolation import require_isolation
from .model import _OK, _Exchange, _text
from .repository import Repository
from .waiting import TIMEOUT

KILLS = int(os.environ.get("HIVE_KILLS") or 0)
WORK = Path(__file__).with_name("task_work.sh")
STUB = Path(__file__).parents[3] / "hive-core/tests/stub-client/claude"

PROGRAM = """
import json, signal, sys
from hive_core import Hive
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
lead = Hive(sys.argv[1]).team("ops").as_lead()
print(flush=True)
report = lead.run_tasks(
    setup=["touch", "made-by-setup"], check=["test", "!", "-e", "bad"], **json.loads(sys.argv[2])
)
ends = report.completed, report.failed, report.blocked
print(json.dumps([[it.id for it in tasks] for tasks in ends]))
"""
# Each task's blockers. 2 and 3 conflict, 4 fails its first check, and 6 fails every one.
GRAPH = [[], [], [], ["1"], ["1", "2", "3", "4"], [], ["6"]]
# The first kills everything that the run has started too, as a power cut would.
WAYS = ["everything", "kill -9", "Ctrl-C"]
OWN_PIDS = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]


class Run:
    def __init__(self, folder, options):
        self.folder, self.root = folder, folder / ".claude"
        (folder / "project").mkdir(parents=True)
        self.repository = Repository(folder / "project", shared="start\n")
        self.team = Hive(self.root).create_team("ops")
        for number, blockers in enumerate(GRAPH, 1):
            self.team.tasks.create(
                f"Task {number}", description=f"SCRIPT {folder} ", blocked_by=blockers
            )
        self.options = json.dumps({"cwd": str(self.repository.path), **options(folder)})

    def start(self, way=None):
        alone = OWN_PIDS if way == "everything" else []
        process = subprocess.Popen(
            [*alone, sys.executable, "-c", PROGRAM, self.root, self.options],
            env={"PATH": os.environ["PATH"], "HOME": str(self.folder), "TMPDIR": str(self.folder)},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if way else None,
            text=True,
            start_new_session=True,
        )
        process.stdout.readline()
        return process

    def kill(self, way, delay):
        """Says whether the run was still going."""
        with self.start(way) as process:
            time.sleep(delay)
            os.killpg(process.pid, signal.SIGINT if way == "Ctrl-C" else signal.SIGKILL)
            return not process.stdout.read()

    def turns(self):
        path = self.folder / "turns"
        return [line.split() for line in path.read_text().splitlines()] if path.exists() else []

    def finish(self):
        """Gives the files on the run's branch, but for those that count the turns."""
        done = {it.id for it in self.team.tasks.list() if it.status == "completed" or it.failure}
        earlier = len(self.turns())
        outcome = self.start().communicate(timeout=TIMEOUT)[0]
        assert json.loads(outcome) == [["1", "2", "3", "4", "5"], ["6"], ["7"]], [
            it.failure for it in self.team.tasks.list()
        ]
        assert not done & {task for task, _ in self.turns()[earlier:]}
        repository, files = self.repository, self.repository.files("hive/ops")
        kept = repository.files("hive/ops-task-6") | files
        assert all(kept[f"turns-{task}"].count(turn) == 1 for task, turn in self.turns())
        landed = [subject for subject in repository.landed("hive/ops") if subject != "Own"]
        assert sorted(set(landed) | {"Task 1"}) == ["Start", *(f"Task {n}" for n in range(1, 6))]
        assert not repository.git("log", "--first-parent", "hive/ops", "--", "bad")
        assert len(landed) == len(set(landed))
        assert repository.git("branch", "--format=%(refname:short)").split() == [
            "hive/ops",
            "hive/ops-task-6",
            "main",
        ]
        assert repository.is_untouched() and len(self.team.members()) == 1
        return {name: text for name, text in files.items() if not name.startswith("turns-")}


def survives_kills(folder, options, count):
    started = time.monotonic()
    with ThreadPoolExecutor(2) as pool:
        unbroken, same = pool.map(lambda name: Run(folder / name, options).finish(), "ab")
        length = time.monotonic() - started
        assert unbroken == same and unbroken["summary"] == "one\nfrom 2\nfrom 3\nstart"

        def kill_once(seed):
            chance = random.Random(seed)
            latest = length
            for attempt in range(20):
                run = Run(folder / f"{seed}-{attempt}", options)
                delay = chance.uniform(0, latest)
                if run.kill(WAYS[seed % len(WAYS)], delay):
                    assert run.finish() == unbroken, seed
                    return
                # That came after the end. The machine can have been busier when `length` was taken.
                latest = delay
            pytest.fail("each run was over before its kill")

        list(pool.map(kill_once, range(count)))


def test_with_a_stub_for_the_client(tmp_path):
    require_isolation()

    def options(folder):
        turn = f"sh {WORK} {folder}; respond; end_turn success Done"
        return {"program": str(STUB), "env": {"STUB_TURN": turn}}

    survives_kills(tmp_path, options, KILLS or 24)


@pytest.mark.since(releases.DEFAULT[-1], reason="the older releases add only time")
def test_with_the_client(world):
    def respond(request):
        exchange = _Exchange(next(world.model._numbers), request)
        prompts = [_text(it["content"]) for it in request["messages"] if it["role"] != "assistant"]
        after_last_answer = [it["role"] for it in request["messages"]][::-1] + ["assistant"]
        new = "".join(prompts[-after_last_answer.index("assistant") :])
        if "SCRIPT" not in new or len(request.get("tools", [])) <= 3:
            return exchange.answer([_OK])
        command = f"sh {WORK} {new.split('SCRIPT')[1].split()[0]}"
        return exchange.answer(
            [{"type": "tool_use", "name": "Bash", "input": {"command": command}}]
        )

    world.model.respond = respond
    options = {"program": str(world.program), "env": world.env, "allow": ["Bash"]}
    survives_kills(world.dir, lambda folder: options, KILLS or 3)
