"""How soon a watcher's consumer hears of a write, and what watching costs when nothing happens."""

import random
import time
from collections.abc import Iterator
from functools import partial

from . import files, mail
from .bench import Bench, Scenario
from .contenders import RUST
from .results import Row, under
from .worker import Worker

TEAMS = 200


def hear(worker: Worker, rows: list[files.Json]) -> float:
    """Append a row as another writer, and give the time from its rename to the consumer."""
    rows.append(files.message(files.serial(), read=False))
    path = files.inbox_path(worker.root)
    staged = worker.root / "staged"  # Outside the watched folders, so it gives no early hint.
    files.write(staged, files.pretty(rows))
    worker.call("poll", seconds=0)
    worker.start("poll", seconds=5)
    time.sleep(random.uniform(0.01, 0.05))  # Not in step with any timer of the watcher's.
    written = time.time()
    staged.replace(path)
    woke, *texts = worker.finish().values
    worker.check(texts == [rows[-1]["text"]], "reported the wrong messages")
    return (float(woke) - written) * 1e3


def latency(size: int, bench: Bench, _title: str) -> list[Row]:
    with bench.spawn(RUST) as worker:
        rows = mail.reset(worker, size)
        worker.call("watch")
        median = bench.race([RUST], lambda _: hear(worker, rows), 41)[RUST]
    return [under(RUST.name, median, 5, "ms")]


def idle(bench: Bench, _title: str) -> list[Row]:
    with bench.spawn(RUST) as worker:
        for number in range(1, TEAMS):
            files.make_team(worker.root, f"idle-{number}")
            files.make_tasks(worker.root, 5, f"idle-{number}")
        rows = mail.reset(worker, files.UNREAD)
        files.rest()
        closed = worker.descriptors()
        worker.check(len(worker.call("watch").values) == TEAMS, "missed some teams")
        worker.call("poll", seconds=0.2)

        cpu, started = worker.cpu_seconds(), time.perf_counter()
        while (elapsed := time.perf_counter() - started) < (2 if bench.quick else 15):
            worker.check(len(worker.call("poll", seconds=1).values) == 1, "invented a message")
        share = (worker.cpu_seconds() - cpu) / elapsed * 100
        descriptors = worker.descriptors() - closed
        hear(worker, rows)  # A watcher that has died costs nothing either.
    return [under(RUST.name, share, 1, "% of a core"), Row(RUST.name, f"{descriptors} descriptors")]


def scenarios() -> Iterator[tuple[str, Scenario]]:
    for size in (10, 1_000):
        yield f"watch: write to consumer, {size:,} rows", partial(latency, size)
    yield f"watch: {TEAMS} idle teams", idle
