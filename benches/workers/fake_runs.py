"""Runs that many tasks with fake agents, and prints what each has cost. Its folder must be empty.

`chain` has each task wait for the one before, outside a repository. `wide` runs independent ones in
a repository, eight at once.
"""

import json
import os
import statistics
import sys
import time
from datetime import datetime
from pathlib import Path

from client.repository import Repository
from hive_core import Hive, ScratchRoot, TimelineEntry

shape, count = sys.argv[1], int(sys.argv[2])
completed: dict[str, datetime] = {}
delays: list[float] = []


def note(entry: TimelineEntry) -> None:
    if entry.kind == "task_changed" and entry.task.status == "completed":
        completed[f"task-{int(entry.task.id) + 1}"] = entry.timestamp
    elif entry.kind == "user_prompt" and entry.member in completed:
        delays.append((entry.timestamp - completed[entry.member]).total_seconds() * 1e3)


with ScratchRoot() as scratch:
    team = Hive(scratch.path).create_team("bench")
    if shape == "wide":
        Repository(Path.cwd(), log="")
    for number in range(count):
        blockers = [str(number)] if number and shape == "chain" else []
        scratch.fake_agent(f"task-{team.tasks.create('Go', blocked_by=blockers).id}").say("ok")
    started, cpu = time.perf_counter(), sum(os.times()[:4])
    report = team.as_lead().run_tasks(parallel=8, on_entry=note if shape == "chain" else None)
    wall, cpu = time.perf_counter() - started, sum(os.times()[:4]) - cpu
if len(report.completed) != count or report.problems:
    sys.exit(report.to_markdown())
slowest = statistics.quantiles(delays, n=100)[-1] if delays else 0
print(json.dumps({"ms": wall / count * 1e3, "cpu": cpu / count * 1e3, "delay": slowest}))
