"""How soon a real client's model has a message, and how soon a real agent is interrupted."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from .bench import Bench, Scenario
from .contenders import PYTHON
from .results import Row, ms, under, within
from .worker import BENCHES


def run_with_client(rounds: int, worker: str, *more: str) -> tuple[str, dict[str, list[Any]]]:
    """The client's release, and the worker's measurements without their warm-ups."""
    script = [str(BENCHES / "workers" / worker), str(rounds), *more]
    command = [str(BENCHES.parent / "scripts" / "test-client"), "--run", *script]
    found = json.loads(
        subprocess.check_output(command, env={**os.environ, "HIVE_PYTHON": sys.executable})
    )
    return found.pop("release"), {key: times[1:] for key, times in found.items()}


def reaching(bench: Bench, _title: str) -> list[Row]:
    release, times = run_with_client(bench.rounds(21), "reach.py")
    socket, inbox, call = (statistics.median(times[key]) for key in ("socket", "inbox", "call"))
    return [
        within(f"{PYTHON.name}: socket", socket, f"inbox of {release}", inbox, 0.1, "ms"),
        Row(f"{PYTHON.name}: the call itself", ms(call)),
    ]


def spawned_agent(bench: Bench, _title: str) -> list[Row]:
    release, times = run_with_client(bench.rounds(21), "agents.py")
    spawned, terminal = (statistics.median(times[key]) for key in ("spawned", "terminal"))
    return [
        within(f"{PYTHON.name}: mail", spawned, f"{release} in a terminal", terminal, 0.2, "ms"),
        under(f"{PYTHON.name}: interrupt", statistics.median(times["interrupt"]), 200, "ms"),
        under(f"{PYTHON.name}: slowest interrupt", max(times["interrupt"]), 200, "ms"),
    ]


def scenarios() -> Iterator[tuple[str, Scenario]]:
    yield "send until the model's request", reaching
    yield "a spawned agent", spawned_agent
