"""Rust, Python and Node write to one inbox and one task list at once."""

import contextlib
import os
import subprocess
import sys

from support import REPO, bare_environment, node, texts

ROUNDS = 40
PYTHON = """
import sys, hive_core
team = hive_core.Hive(sys.argv[1]).team("crew")
for line in sys.stdin:
    team.send("bob", f"python {line.strip()}")
    team.tasks.create(f"python {line.strip()}")
    print(team.tasks.claim_next("python").id, flush=True)
"""
NODE = """
import { createInterface } from "node:readline";
import { Hive } from "hive-node";
const team = await new Hive(process.argv[1]).team("crew");
for await (const line of createInterface(process.stdin)) {
  await team.send("bob", `node ${line}`);
  await team.tasks.create(`node ${line}`);
  console.log((await team.tasks.claimNext("node")).id);
}
"""


def test_nothing_is_lost_and_no_task_is_claimed_twice(hive, team, tmp_path):
    target = REPO / os.environ.get("CARGO_TARGET_DIR", "target")
    commands = {
        "rust": [target / "debug/examples/crowd_writer"],
        "python": [sys.executable, "-c", PYTHON],
        "node": [node(), "--input-type=module", "-e", NODE],
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    claims, env = [], bare_environment(tmp_path)
    with contextlib.ExitStack() as stack:
        writers = {
            name: stack.enter_context(
                subprocess.Popen([*command, hive.root], cwd=REPO, env=env, **pipes)
            )
            for name, command in commands.items()
        }
        # Each round starts all three together, so that none can finish before another begins.
        for number in range(ROUNDS):
            for writer in writers.values():
                print(number, file=writer.stdin, flush=True)
            claims += [(each.stdout.readline().strip(), name) for name, each in writers.items()]

    mail, tasks = texts(team.inbox("bob").messages()), team.tasks.list()
    for name, writer in writers.items():
        assert writer.returncode == 0
        assert [text for text in mail if name in text] == [f"{name} {n}" for n in range(ROUNDS)]
    assert sorted(task.subject for task in tasks) == sorted(mail)
    assert sorted(claims) == sorted((task.id, task.owner) for task in tasks)
