"""Have real agents study, implement and verify a goal, on a branch of the current repository.

They spend up to $5 each. If it is interrupted, the same command goes on.
"""

import os
import sys

from hive_core import Hive, TimelineEntry

STEPS = ["Study it, and edit nothing", "Implement it, with tests", "Verify it, and mend it"]


def show(entry: TimelineEntry) -> None:
    if entry.kind == "task_changed" and (run := entry.task.run):
        print(f"{entry.task.subject}: {run.stage}, ${run.dollars:.2f}", file=sys.stderr)


if len(sys.argv) < 4:
    sys.exit('usage: [PROGRAM=claude] coordinator.py TEAM "Add a --json flag" pytest -q')
(name, goal, *check), hive = sys.argv[1:], Hive()
team = hive.team(name) if name in hive.teams() else hive.create_team(name, description=goal)
if (config := team.config()) is None or config.description != goal:
    sys.exit(f"The team {name} has another goal. Choose another name")
for done, step in list(enumerate(STEPS))[len(team.tasks.list()) :]:
    team.tasks.create(step, description=f"The goal: {goal}", blocked_by=[str(done)] if done else [])

report = team.as_lead().run_tasks(
    cwd=".",
    check=check,
    program=os.environ.get("PROGRAM"),
    permission_mode="acceptEdits",
    allow=[f"Bash({' '.join(check)}:*)"],
    dollar_budget=5,
    on_entry=show,
)
print(report.to_markdown())
sys.exit(1 if report.failed else 0)
