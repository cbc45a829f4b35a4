"""What a Python user waits for: the import, and Ctrl-C."""

import random
import signal
import subprocess
import sys
import time
from collections.abc import Iterator

from . import files
from .bench import Bench, Scenario
from .contenders import PYTHON
from .results import Row, under

IMPORT = """
import time
started = time.perf_counter()
import hive_core
print((time.perf_counter() - started) * 1e3)
"""


def importing(bench: Bench, _title: str) -> list[Row]:
    with bench.home() as home:
        command, env = [sys.executable, "-I", "-c", IMPORT], {"HOME": str(home)}
        times = bench.race([PYTHON], lambda _: float(subprocess.check_output(command, env=env)), 21)
    return [under(PYTHON.name, times[PYTHON], 20, "ms")]


def interrupting(bench: Bench, _title: str) -> list[Row]:
    delays = []
    with bench.spawn(PYTHON) as worker:
        inbox = files.inbox_path(worker.root)
        before = inbox.read_bytes()
        lock = inbox.with_suffix(".json.lock")
        for _ in range(bench.rounds(11)):
            lock.mkdir()
            worker.start("send_until_interrupted", "Never sent")
            time.sleep(random.uniform(0.15, 0.25))  # Not in step with the wait's slices.
            pressed = time.time()
            worker.process.send_signal(signal.SIGINT)
            raised = worker.finish().values
            lock.rmdir()
            worker.check(bool(raised) and inbox.read_bytes() == before, "sent despite the lock")
            delays.append((float(raised[0]) - pressed) * 1e3)
    return [under(f"{PYTHON.name}: slowest", max(delays), 100, "ms")]


def scenarios() -> Iterator[tuple[str, Scenario]]:
    yield "import hive_core", importing
    yield "Ctrl-C during a lock wait", interrupting
