"""A hook that lets no task be completed while the tests fail.

In `.claude/settings.json`, with your own test command in place of `pytest -q`:

    {"hooks": {"TaskCompleted": [{"hooks": [
        {"type": "command", "command": "python gate.py pytest -q"}
    ]}]}}
"""

import subprocess
import sys

from hive_core import Hook, HookOutcome, run_hook


def gate(hook: Hook) -> HookOutcome:
    tests = subprocess.run(
        sys.argv[1:], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    if tests.returncode == 0:
        return HookOutcome.allow()
    return HookOutcome.block(
        f"Fix the tests to finish {hook.task_subject}:\n{tests.stdout[-2000:]}"
    )


if __name__ == "__main__":
    # If the tests cannot even be started, this blocks too.
    run_hook(gate)
