"""A contender's process.

A request is one line of JSON: `op`, `text`, and `fresh` to open a new handle inside the timed
call. The reply has `ms`, timed by the worker, and `values`, the answer as strings. The op `open`
does nothing more. The op `burst` sends `count` messages `pause` seconds apart, for at most
`seconds`, and replies with the acknowledged texts, the number of `errors`, and the slowest send.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from .contenders import Contender

BENCHES = Path(__file__).resolve().parent.parent
COMMANDS = {
    "rust": [str(BENCHES / "target/release/worker")],
    "python": [sys.executable, "-I", str(BENCHES / "workers/python.py")],
    "node": [shutil.which("node") or "node", str(BENCHES / "workers/node.mjs")],
}


class WrongAnswer(Exception):
    """Ends the run, so that a fast wrong answer cannot win."""


@dataclass(frozen=True)
class Reply:
    ms: float
    values: list[str]
    errors: int = 0


class Worker:
    def __init__(self, contender: Contender, home: Path, *, time_locks: bool = False) -> None:
        self.contender = contender
        self.root = home / ".claude"
        self.lock_log = home / "locks.log"
        # Peers default to the home folder, so they see no other variable that could lead out.
        env = {"HOME": str(home), "TMPDIR": str(home)}
        if time_locks:
            env["LD_PRELOAD"] = str(BENCHES / "target/lock_timer.so")
            env["LOCK_LOG"] = str(self.lock_log)
        self.process = subprocess.Popen(
            [*COMMANDS[contender.language], contender.key, str(self.root)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=home,
            env=env,
            text=True,
        )
        self._proc = Path(f"/proc/{self.process.pid}")

    def start(self, op: str, text: str = "", *, fresh: bool = False, **more: float) -> None:
        assert self.process.stdin
        request = json.dumps({"op": op, "text": text, "fresh": fresh, **more})
        print(request, file=self.process.stdin, flush=True)

    def finish(self) -> Reply:
        assert self.process.stdout
        line = self.process.stdout.readline()
        self.check(bool(line), "failed")
        return Reply(**json.loads(line))

    def call(self, op: str, text: str = "", *, fresh: bool = False, **more: float) -> Reply:
        self.start(op, text, fresh=fresh, **more)
        return self.finish()

    def check(self, correct: bool, complaint: str) -> None:
        if not correct:
            raise WrongAnswer(f"{self.contender.name} {complaint}")

    def megabytes(self, field: str) -> float:
        """`VmRSS` is the resident memory now, and `VmHWM` its peak."""
        lines = (self._proc / "status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6

    def cpu_seconds(self) -> float:
        # Linux's id for that process's CPU clock, which is finer than the ticks in /proc.
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def descriptors(self) -> int:
        return len(os.listdir(self._proc / "fd"))

    def threads(self) -> int:
        return len(os.listdir(self._proc / "task"))

    def inotify_instances(self) -> int:
        return sum("inotify" in os.readlink(path) for path in (self._proc / "fd").iterdir())

    def stop(self) -> None:
        self.process.kill()
        self.process.communicate()
