"""A hook that logs what Hive finds, then does once what the file `verdict-<event>` says."""

from __future__ import annotations

import json
from pathlib import Path

from hive_core import Hook, HookOutcome, run_hook


def gate(hook: Hook) -> HookOutcome | None:
    team, task = hook.team(), hook.task()
    with Path("found").open("a") as log:
        print(json.dumps([hook.event, team and team.name, task and task.subject]), file=log)
    order = Path(f"verdict-{hook.event}")
    if not order.exists():
        return None
    verdict = order.read_text()
    order.unlink()
    if verdict == "crash":
        raise RuntimeError("FEEDBACK")
    if verdict == "approve":
        return HookOutcome.approve()
    if verdict == "answer":
        return HookOutcome.approve({"Which?": "FEEDBACK"})
    if verdict == "allow":
        return HookOutcome.allow()
    return HookOutcome.stop("FEEDBACK") if verdict == "stop" else HookOutcome.block("FEEDBACK")


if __name__ == "__main__":
    run_hook(gate)
