"""Runs programs that give a real client its jobs, inside `scripts/test-client --run`.

It takes the rounds and the work, and prints what each host in `hosts` has measured in each round,
with the time of its whole process. The first round is a warm-up.
"""

import json
import random
import subprocess
import sys
import time
from pathlib import Path

from client import model, releases
from client.world import World

HOSTS = Path(__file__).parent / "hosts"
CALLS, CALLS_PER_RESPONSE, DELTAS, JOBS = 1000, 50, 100_000, 1000
ANSWERS = {"question": "ok", "tools": CALLS, "deltas": DELTAS, "crowd": JOBS}
USAGE = model.Usage(10, 10, 0, 0)


class Script(model.Model):
    """Answers at once, as the work asks, and keeps no request."""

    def respond(self, request: model.Json) -> model.Response:
        number, block = next(self._numbers), {"type": "text", "text": "ok"}
        turns = sum(message["role"] == "assistant" for message in request["messages"])
        blocks: list[model.Json] = [block]
        if work == "tools" and request.get("tools") and turns < CALLS // CALLS_PER_RESPONSE:
            call = {"type": "tool_use", "name": "mcp__hive__add"}
            blocks = [{**call, "input": {"a": turns, "b": it}} for it in range(CALLS_PER_RESPONSE)]
        elif work == "deltas" and request.get("tools"):
            blocks = [{**block, "pieces": ["word "] * DELTAS}]
        return model.Response(f"msg_{number}", request["model"], blocks, USAGE)


def run(world: World, command: list[str]) -> dict[str, float]:
    started = time.perf_counter()
    output = subprocess.check_output(
        [*command, work, world.root, world.program], env=world.env, cwd=world.cwd
    )
    took, measured = (time.perf_counter() - started) * 1e3, json.loads(output)
    if (answer := measured.pop("answer")) != ANSWERS[work]:
        sys.exit(f"{command[-1]} has given {answer!r}")
    return {**measured, "ms": took}


def measure(world: World, rounds: int) -> dict[str, list[dict[str, float]]]:
    python = [sys.executable, "-I"]
    hosts = {
        "Hive, Rust": [str(HOSTS.parents[1] / "target/release/host")],
        "Hive, Python": [*python, str(HOSTS / "with_hive.py")],
        "Hive, Node": [world.node, str(HOSTS / "with_hive.mjs")],
    }
    if work != "crowd":
        hosts["Agent SDK, Python"] = [*python, str(HOSTS / "with_sdk.py")]
        hosts["Agent SDK, Node"] = [world.node, str(HOSTS / "with_sdk.mjs")]
    results: dict[str, list[dict[str, float]]] = {name: [] for name in hosts}
    for _ in range(rounds + 1):
        for name in random.sample(list(hosts), len(hosts)):
            results[name].append(run(world, hosts[name]))
    return results


work, world = sys.argv[2], World(releases.selected()[-1])
world.model.close()
world.model = Script()
world.env["ANTHROPIC_BASE_URL"] = world.model.url
try:
    print(json.dumps({"release": world.version, **measure(world, int(sys.argv[1]))}))
finally:
    world.close()
