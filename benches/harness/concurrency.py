"""Hundreds of calls at once in one process."""

import json
import resource
import subprocess
from collections.abc import Iterator

from .bench import Bench, Scenario
from .contenders import NODE, PYTHON, Contender
from .results import Row, number, under, within
from .worker import BENCHES, COMMANDS, WrongAnswer

DESCRIPTORS = 256
RECEIVES = 500
CLAIMS = 1_000


def run(bench: Bench, contender: Contender, script: str, *arguments: object) -> dict[str, float]:
    """The figures that a script prints, in a new process with few descriptors."""
    *interpreter, _ = COMMANDS[contender.language]
    with bench.home() as home:
        done = subprocess.run(
            [*interpreter, BENCHES / "workers" / script, home / ".claude", *map(str, arguments)],
            env={"HOME": str(home), "TMPDIR": str(home)},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS,) * 2),
            stdout=subprocess.PIPE,
        )
    if done.returncode:
        raise WrongAnswer(f"{contender.name} failed")
    figures: dict[str, float] = json.loads(done.stdout)
    return figures


def idle_receives(bench: Bench, _title: str) -> list[Row]:
    found = run(bench, PYTHON, "idle_receives.py", RECEIVES, bench.rounds(15))
    threads = found["threads"]
    return [
        under(PYTHON.name, found["percent"], 10, "% of a core"),
        Row(PYTHON.name, f"{threads} threads", target=f"≤ {RECEIVES}", met=threads <= RECEIVES),
        Row(f"{PYTHON.name}: send to receive", f"{number(found['ms'])} ms"),
    ]


def claims(bench: Bench, _title: str) -> list[Row]:
    peaks = {}

    def sample(manner: str) -> float:
        found = run(bench, NODE, "claims.mjs", CLAIMS, manner)
        peaks[manner] = found["megabytes"]
        return found["ms"]

    times = bench.race(["together", "sequential"], sample, 3, warm_up=False)
    return [
        within(NODE.name, times["together"], "one by one", times["sequential"], 2, "ms"),
        Row(f"{NODE.name}: peak of the process", f"{number(peaks['together'])} MB"),
    ]


def scenarios() -> Iterator[tuple[str, Scenario]]:
    yield f"{RECEIVES} idle asyncio receives", idle_receives
    yield f"{CLAIMS:,} claims at once", claims
