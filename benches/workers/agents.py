"""Times a spawned agent against a teammate in a terminal, inside `scripts/test-client --run`.

It prints the milliseconds from each send until the model has the request, for both, and from each
interrupt of a command until its turn has ended. The first of each is a warm-up.
"""

import json
import random
import sys
import time

from client import releases
from client.crew import is_sleeping, spawn, start_sleep
from client.model import Agent
from client.waiting import wait_until
from client.world import World
from hive_core import Hive, Lead

# How often a teammate in a terminal reads its inbox, in seconds.
POLL = 1.0


def time_mail(lead: Lead, model: Agent, number: int, rounds: int) -> float:
    lead.wait_until_idle(timeout=60)
    # Spread evenly between two polls. With random moments, chance would set the median.
    time.sleep(0.5 + (POLL * number / rounds - time.monotonic() - 0.5) % POLL)
    text, started = f"Message {number}.", time.perf_counter()
    lead.send(model.name, text)
    heard = model.heard()
    took = (time.perf_counter() - started) * 1e3
    if text not in heard:
        sys.exit(f"the model's request lacks {text!r}")
    return took


def measure(world: World, lead: Lead, rounds: int) -> dict[str, list[float]]:
    agent, spawned = spawn(world, lead, "spawned", args=["--allowedTools", "Bash"])
    lead.team.add_member("terminal")
    terminal = world.teammate(lead.team.name, "terminal")
    for model in (spawned, terminal):
        model.say()
    times: dict[str, list[float]] = {"spawned": [], "terminal": [], "interrupt": []}
    for number in [rounds, *random.sample(range(rounds), rounds)]:
        times["terminal"].append(time_mail(lead, terminal, number, rounds))
        terminal.say()
        times["spawned"].append(time_mail(lead, spawned, number, rounds))

        start_sleep(world, spawned)
        started = time.perf_counter()
        if not agent.interrupt() or agent.state != "idle":
            sys.exit("the interrupt ended no turn")
        times["interrupt"].append((time.perf_counter() - started) * 1e3)
        wait_until(lambda: not is_sleeping(world), "the command to end", 5)
    return times


world = World(releases.selected()[-1])
try:
    with Hive(world.root).create_team("ops").as_lead() as lead:
        print(json.dumps({"release": world.version, **measure(world, lead, int(sys.argv[1]))}))
finally:
    world.close()
