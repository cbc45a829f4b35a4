"""Lead three real agents through a task graph, with nobody watching, and print the report.

    python coordinator.py TEAM "Add a --json flag" --allow Bash --dollars 5

They work in the current folder, may edit it, and spend your tokens. All that the coordinator knows
is in the team's files, so if it is killed, run the same command again and it goes on.
"""

import argparse
import contextlib
import sys
from collections import Counter
from datetime import datetime, timezone

from hive_core import (
    ConflictError,
    Hive,
    HiveError,
    IdleNotification,
    Lead,
    Message,
    PermissionRequest,
    Task,
    Team,
    TeammateTerminated,
)

WORKERS = ["worker-1", "worker-2", "worker-3"]
# Each task's job, and the tasks that it waits for.
PLAN = {
    "Study the code": ("Find what must change in the code. Edit nothing.", []),
    "Study the tests": ("Find what must change in the tests. Edit nothing.", []),
    "Study the docs": ("Find what must change in the docs. Edit nothing.", []),
    "Implement": ("Make the change.", ["Study the code", "Study the tests", "Study the docs"]),
    "Verify": ("Test the change, and say what is wrong with it. Edit nothing.", ["Implement"]),
}
MOST_CRASHES = 3


def open_team(hive: Hive, name: str, goal: str) -> Team:
    """The team with its tasks, as far as an earlier run has not made them."""
    team = hive.team(name) if name in hive.teams() else hive.create_team(name, description=goal)
    if (config := team.config()) is None or config.description != goal:
        sys.exit(f"The team {name} has another goal. Choose another name")
    ids = {task.subject: task.id for task in team.tasks.list()}
    for subject, (job, blockers) in PLAN.items():
        if subject not in ids:
            text, blocked_by = f"The goal: {goal}\n{job}", [ids[each] for each in blockers]
            ids[subject] = team.tasks.create(subject, description=text, blocked_by=blocked_by).id
    return team


class Coordinator:
    def __init__(self, lead: Lead, options: argparse.Namespace) -> None:
        self.lead, self.options, self.tasks = lead, options, lead.team.tasks
        self.crashes: Counter[str] = Counter()

    def start_workers(self) -> None:
        self.lead.set_budget(dollars=self.options.dollars)
        spent = {agent.name: agent.tokens for agent in self.lead.team.agents()}
        program, budget = self.options.program, self.options.tokens_each
        for name in WORKERS:
            if name not in spent:
                mode = "acceptEdits"
                self.lead.spawn(name, program=program, permission_mode=mode, token_budget=budget)
            elif spent[name] < budget:
                self.lead.agent(name).resume(token_budget=budget)
            else:
                self.lead.agent(name).stop()
            for problem in self.lead.agent(name).problems:
                log(f"{name}: {problem.path}: {problem.reason}")

    def run(self) -> bool:
        """Whether every task got done before the last worker stopped."""
        while any(task.status != "completed" for task in self.tasks.list()):
            # Read before the mail, so that the notice of each worker who is idle has been handled.
            states = {agent.name: agent.state for agent in self.lead.team.agents()}
            if mail := self.lead.receive(timeout=0.2):
                for message in mail:
                    self.handle(message)
            elif set(states.values()) == {"stopped"}:
                return False
            else:
                for name, state in states.items():
                    self.supervise(name, state)
        return True

    def handle(self, message: Message) -> None:
        name, task = message.sender, self.task_of(message.sender)
        match message.payload:
            case PermissionRequest(tool_name=tool, safety_warning=warning):
                # The request is withdrawn if its worker has just been interrupted or has crashed.
                with contextlib.suppress(ConflictError):
                    if warning is not None:
                        self.lead.deny(message, f"Only a person may allow that: {warning}")
                    elif tool in self.options.allow:
                        self.lead.allow(message)
                    else:
                        self.lead.deny(message, f"Nobody is there to allow {tool}. Do without it")
            case IdleNotification(idle_reason="available", result=report) if task:
                self.tasks.update(task.id, status="completed", metadata={"report": report})
                log(f"{name} has finished {task.subject!r}")
            case IdleNotification(idle_reason="failed", failure_reason=reason):
                log(f"{name} has failed, so its task goes to another: {reason!r}")
                self.lead.agent(name).stop()
            case TeammateTerminated(message=words):
                log(repr(words))
        self.lead.acknowledge(message)

    def supervise(self, name: str, state: str) -> None:
        agent = self.lead.agent(name)
        if state == "crashed":
            self.crashes[name] += 1
            if self.crashes[name] > MOST_CRASHES:
                agent.stop()
            else:
                agent.resume()
        elif state == "idle" and not self.lead.team.inbox(name).unread():
            # One that still has a task was interrupted or resumed, and hears of it again.
            if task := self.task_of(name) or self.tasks.claim_next(name):
                self.lead.send(name, self.briefing(task))
        elif state == "working" and self.silence_of(name) > self.options.patience:
            log(f"{name} has been silent for too long, and is interrupted")
            agent.interrupt()

    def task_of(self, name: str) -> Task | None:
        held = (it for it in self.tasks.list() if (it.owner, it.status) == (name, "in_progress"))
        return next(held, None)

    def briefing(self, task: Task) -> str:
        earlier = [self.tasks.get(each) for each in task.blocked_by]
        reports = [f"{it.subject}: {it.metadata.get('report')}" for it in earlier]
        order = "If you have started on it, go on, and avoid slow commands. End with your report."
        return "\n\n".join([f"Your task: {task.subject}", task.description, *reports, order])

    def silence_of(self, name: str) -> float:
        since = next(it.since for it in self.lead.team.presence() if it.name == name)
        return (datetime.now(timezone.utc) - since).total_seconds() if since else 0


def log(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Lead three agents to a goal.")
    parser.add_argument("team", help="a new team, or the one of an unfinished run")
    parser.add_argument("goal")
    parser.add_argument("--program", default="claude", help="the Claude Code to start")
    parser.add_argument("--allow", action="append", default=[], help="a tool that they may use")
    parser.add_argument("--dollars", type=float, default=10, help="the team's budget")
    parser.add_argument("--tokens-each", type=int, default=10**8, help="each worker's budget")
    parser.add_argument("--patience", type=float, default=900, help="seconds of silence to allow")
    options = parser.parse_args()

    team = open_team(Hive(), options.team, options.goal)
    with team.as_lead() as lead:
        coordinator = Coordinator(lead, options)
        coordinator.start_workers()
        is_done = coordinator.run()
    with team.timeline() as timeline:
        timeline.poll(timeout=0)
        print(timeline.report().to_markdown())
    if not is_done:
        sys.exit("No worker is left. Run it again to go on, with larger budgets if they are spent")
    print(team.tasks.list()[-1].metadata.get("report"))
    team.delete(force=True)


if __name__ == "__main__":
    try:
        main()
    except HiveError as error:
        sys.exit(str(error))
