"""Join a live team, and run one fixed command for each task that is assigned to this member.

    python worker.py TEAM tester pytest -q

It reports the output to the lead, and leaves when it is asked to shut down or the team ends.
"""

import subprocess
import sys

from hive_core import Hive, HiveError, ShutdownRequest, Task, Teammate


def work(me: Teammate, task: Task, command: list[str]) -> None:
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    report = f"Task #{task.id} exited with {result.returncode}:\n{result.stdout[-2000:]}"
    me.send("team-lead", report, summary=task.subject)
    me.complete(task.id)
    me.notify_idle()


def serve(me: Teammate, command: list[str]) -> None:
    def is_mine(task: Task) -> bool:
        return task.owner == me.name

    while (wake := me.wait(where=is_mine)) and wake.kind in ("mail", "task"):
        for message in wake.messages:
            if isinstance(message.payload, ShutdownRequest):
                me.approve_shutdown(message)
                return
            # An assignment needs no answer, since the task list says the same.
            print(f"{message.sender}: {message.text}")
            me.acknowledge(message)
        if wake.kind == "task" and (task := me.claim_next(where=is_mine)):
            work(me, task, command)


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit("usage: worker.py TEAM NAME COMMAND...")
    team, name, *command = sys.argv[1:]
    try:
        # Leaving frees its unfinished tasks, even after an error or Ctrl-C.
        with Hive().team(team).join(name) as me:
            serve(me, command)
    except HiveError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
