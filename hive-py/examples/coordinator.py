"""Lead three real teammates through research, implementation and verification.

    python coordinator.py TEAM "Add a --json flag"

It creates the team, starts the teammates in tmux, and asks you whenever one needs a permission.
They work in the current folder, which Claude Code must already trust, and spend your tokens.
"""

import argparse
import json
import subprocess
import sys
import time

from hive_core import Hive, HiveError, Launch, Lead, Message, PermissionRequest, Task

# Each stage waits for the one before it.
STAGES = {
    "researcher": ("Research", "Find out what must change. Edit nothing."),
    "implementer": ("Implement", "Make the change."),
    "verifier": ("Verify", "Test the change, and say what is wrong with it. Edit nothing."),
}
RULES = "Wait to be assigned a task. Do it, send team-lead a report, then mark the task completed."


class Panes:
    """A tmux server of the team's own, since each teammate needs a terminal."""

    def __init__(self, team: str) -> None:
        self.tmux = ["tmux", "-L", f"hive-{team}"]

    def start(self, launch: Launch) -> None:
        name, variables = launch.member.name, [f"{k}={v}" for k, v in launch.env.items()]
        command = ["env", *variables, *launch.command]
        subprocess.run([*self.tmux, "new-session", "-d", "-s", name, *command], check=True)
        print(f"To watch: {' '.join(self.tmux)} attach -t {name}")

    def is_running(self, name: str) -> bool:
        found = subprocess.run([*self.tmux, "has-session", "-t", f"={name}"], capture_output=True)
        return found.returncode == 0

    def close(self) -> None:
        subprocess.run([*self.tmux, "kill-server"], capture_output=True)


def plan(lead: Lead, goal: str) -> dict[str, Task]:
    """Create the task graph, and give each teammate's task."""
    tasks: dict[str, Task] = {}
    before: list[str] = []
    for name, (subject, job) in STAGES.items():
        description = f"The goal: {goal}\n{job}"
        tasks[name] = lead.team.tasks.create(subject, description=description, blocked_by=before)
        before = [tasks[name].id]
    return tasks


def handle(lead: Lead, message: Message, reports: list[str]) -> None:
    if isinstance(request := message.payload, PermissionRequest):
        call = f"{request.tool_name} {json.dumps(request.input)}"
        if input(f"Let {message.sender} use {call}? [y/N] ").strip().lower() == "y":
            lead.allow(message)
        else:
            lead.deny(message, "The user refused")
        return
    if not message.is_control:
        reports.append(f"The {message.sender} reports: {message.text}")
        print(reports[-1])
    lead.acknowledge(message)


def coordinate(lead: Lead, panes: Panes, tasks: dict[str, Task]) -> None:
    board = lead.team.tasks
    reports: list[str] = []
    for name, task in tasks.items():
        description = "\n\n".join([task.description, *reports])
        board.update(task.id, description=description)
        board.assign(task.id, name, sender=lead.name)
        print(f"{task.subject}: assigned to the {name}")
        is_open = True
        while is_open:
            if not panes.is_running(name):
                sys.exit(f"The {name} has exited")
            # Checked before the mail is read, so that a report sent just before is not missed.
            is_open = any(t.id == task.id and t.status != "completed" for t in board.list())
            for message in lead.receive(timeout=1 if is_open else 0):
                handle(lead, message, reports)


def main() -> None:
    parser = argparse.ArgumentParser(description="Lead three teammates to a goal.")
    parser.add_argument("team", help="a name for the new team")
    parser.add_argument("goal")
    parser.add_argument("--program", default="claude", help="the Claude Code to start")
    parser.add_argument("--permission-mode", default="default", help="such as acceptEdits")
    options = parser.parse_args()

    team = Hive().create_team(options.team, description=options.goal)
    panes = Panes(team.name)
    try:
        lead = team.as_lead()
        tasks = plan(lead, options.goal)
        for name in STAGES:
            launch = lead.register(
                name,
                prompt=f"You are the {name}. {RULES}",
                program=options.program,
                permission_mode=options.permission_mode,
            )
            panes.start(launch)
        coordinate(lead, panes, tasks)
        for name in STAGES:
            answer = lead.request_shutdown(name, reason="The work is done", timeout=120)
            # Until it has exited, its last words could bring the team's folder back.
            while answer.approved and panes.is_running(name):
                time.sleep(0.1)
        print(f"Done in {team.usage_report().total.requests} requests")
    finally:
        panes.close()
        team.delete(force=True)


if __name__ == "__main__":
    try:
        main()
    except HiveError as error:
        sys.exit(str(error))
