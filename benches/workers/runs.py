"""Times a chain of trivial tasks with a real client, inside `scripts/test-client --run`.

It takes the rounds, and prints each contender's milliseconds for one task in each round. The first
round is a warm-up.
"""

import json
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

from client import model, releases
from client.repository import Repository
from client.world import World
from hive_core import Hive

HOSTS = Path(__file__).parent / "hosts"
TASKS = 10
WORK = "date +%N >> log && git add log && git commit -qm Work"
USAGE = model.Usage(10, 10, 0, 0)


class Script(model.Model):
    """Has each agent make one commit, since Sandcastle leaves that to it."""

    def respond(self, request: model.Json) -> model.Response:
        block: model.Json = {"type": "text", "text": "ok"}
        if request.get("tools") and all(it["role"] != "assistant" for it in request["messages"]):
            block = {"type": "tool_use", "name": "Bash", "input": {"command": WORK}}
        return model.Response(f"msg_{next(self._numbers)}", request["model"], [block], USAGE)


def bare(world: World) -> float:
    command = ["claude", "-p", "Go", "--verbose", "--output-format", "stream-json"]
    started = time.perf_counter()
    for _ in range(TASKS):
        subprocess.check_output(
            [*command, "--allowedTools", "Bash"],
            env=world.env,
            cwd=world.cwd,
            stdin=subprocess.DEVNULL,
        )
    return (time.perf_counter() - started) * 1e3


def hosted(world: World, command: list[str]) -> float:
    team = Hive(world.root).create_team("bench")
    for number in range(TASKS):
        team.tasks.create("Go", blocked_by=[str(number)] if number else [])
    output = subprocess.check_output(
        [*command, "tasks", world.root, world.program], env=world.env, cwd=world.cwd
    )
    team.delete()
    return float(json.loads(output.splitlines()[-1])["wall"])


def measure(world: World, name: str, command: list[str]) -> float:
    shutil.rmtree(world.cwd)
    world.cwd.mkdir()
    repository = Repository(world.cwd, log="")
    took = hosted(world, command) if command else bare(world)
    log = repository.files("hive/bench" if name.startswith("Hive") else "main")["log"]
    if len(log.splitlines()) != TASKS:
        sys.exit(f"{name} has left this log: {log!r}")
    return took / TASKS


world = World(releases.selected()[-1])
world.model.close()
world.model = Script()
# Sandcastle skips permissions, which the client lets root do only in a sandbox.
world.env |= {"ANTHROPIC_BASE_URL": world.model.url, "IS_SANDBOX": "1"}
(world.root.parent / ".gitconfig").write_text("[user]\nname = Test\nemail = test@localhost\n")
contenders = {
    "bare": [],
    "Sandcastle": [world.node, str(HOSTS / "with_sandcastle.mjs")],
    "Hive, Rust": [str(HOSTS.parents[1] / "target/release/host")],
    "Hive, Python": [sys.executable, "-I", str(HOSTS / "with_hive.py")],
    "Hive, Node": [world.node, str(HOSTS / "with_hive.mjs")],
}
try:
    results: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(int(sys.argv[1]) + 1):
        for name in random.sample(list(contenders), len(contenders)):
            results[name].append(measure(world, name, contenders[name]))
    print(json.dumps({"release": world.version, **results}))
finally:
    world.close()
