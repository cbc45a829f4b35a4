"""Running a task list, beside Sandcastle with a real client, and at length with fakes."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator

from .bench import Bench, Scenario
from .reaching import run_with_client
from .results import Row, ms, under, within
from .worker import BENCHES

# Two runs of the same length differ by this much.
NOISE = 1.1


def added_time(bench: Bench, _title: str) -> list[Row]:
    _, times = run_with_client(bench.rounds(9), "runs.py")
    each = {name: statistics.median(samples) for name, samples in times.items()}
    bare, peer = each.pop("bare"), each.pop("Sandcastle")
    rows = [
        within(name, it - bare, "Sandcastle", peer - bare, 0.5, "ms") for name, it in each.items()
    ]
    return [*rows, Row("the bare client", ms(bare))]


def with_fakes(bench: Bench, shape: str, count: int) -> dict[str, float]:
    with bench.home() as home:
        (home / "project").mkdir()
        env = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.environ["PATH"]}
        env["PYTHONPATH"] = str(BENCHES.parent / "hive-py/tests")
        command = [sys.executable, str(BENCHES / "workers/fake_runs.py"), shape, str(count)]
        found: dict[str, float] = json.loads(
            subprocess.check_output(command, env=env, cwd=home / "project")
        )
    return found


def growth(shape: str) -> Scenario:
    def scenario(bench: Bench, _title: str) -> list[Row]:
        short = [with_fakes(bench, shape, 100) for _ in range(bench.rounds(3))]
        long, rows = with_fakes(bench, shape, 1000), []
        for key, detail in (("ms", ""), ("cpu", ": CPU time")):
            each = statistics.median(it[key] for it in short)
            rows.append(within(f"Hive, Python{detail}", long[key], "100 tasks", each, NOISE, "ms"))
        if shape == "chain":
            rows.append(under("Hive, Python: a dependent's start", long["delay"], 50, "ms"))
        return rows

    return scenario


def scenarios() -> Iterator[tuple[str, Scenario]]:
    yield "run tasks: time added to each", added_time
    yield "run tasks: each of 1,000 in a chain", growth("chain")
    yield "run tasks: each of 1,000 in a repository", growth("wide")
