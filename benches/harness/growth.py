"""Memory, and how time and memory grow with ten times the data."""

import os
import statistics
from collections.abc import Iterator
from functools import partial

from . import files, mail, tasks
from .bench import Bench, Scenario
from .contenders import HIVES, RUST, Contender
from .results import Row, within

# Ten times the data may cost ten times as much, and more once it outgrows the CPU's caches.
LINEAR = 15
SIZES = {"send": 10_000, "unread": 10_000, "list": 1_000, "create": 1_000}


def first_call(bench: Bench, contender: Contender, op: str, size: int) -> tuple[float, float]:
    """The time and the added peak memory, in a process that has no freed memory to reuse."""
    with bench.spawn(contender) as worker:
        # A small call first, so that loading code and starting threads are not counted.
        if op in ("list", "create"):
            tasks.Board(worker, 10).sample(op, "cold")
            call = partial(tasks.Board(worker, size).sample, op, "cold")
            os.sync()
        else:
            mail.checked(worker, op, mail.reset(worker, files.UNREAD))
            call = partial(mail.checked, worker, op, mail.reset(worker, size), fresh=True)
        before = worker.megabytes("VmRSS")
        return call(), worker.megabytes("VmHWM") - before


def memory(size: int, bench: Bench, _title: str) -> list[Row]:
    peaks = bench.race(
        HIVES, lambda hive: first_call(bench, hive, "send", size)[1], 3, warm_up=False
    )
    file = len(files.Inbox(size).data) / 1e6
    return [within(hive.name, peak, "the file", file, 2, "MB") for hive, peak in peaks.items()]


def tenfold(op: str, bench: Bench, _title: str) -> list[Row]:
    small, large = SIZES[op], SIZES[op] * 10
    peaks: dict[int, list[float]] = {small: [], large: []}

    def sample(size: int) -> float:
        time, peak = first_call(bench, RUST, op, size)
        peaks[size].append(max(peak, 0.1))  # The kernel's count is no finer.
        return time

    times = bench.race([small, large], sample, 3, warm_up=False)
    peak, base = (statistics.median(peaks[size]) for size in (large, small))
    return [
        within(RUST.name, times[large], f"at {small:,}:", times[small], LINEAR, "ms"),
        within(RUST.name, peak, f"at {small:,}:", base, LINEAR, "MB"),
    ]


def scenarios() -> Iterator[tuple[str, Scenario]]:
    for size in (1_000, 10_000):
        yield f"memory during a send, {size:,} rows", partial(memory, size)
    yield "growth: send, 100,000 rows", partial(tenfold, "send")
    yield "growth: unread, 100,000 rows", partial(tenfold, "unread")
    yield "growth: list 10,000 tasks", partial(tenfold, "list")
    yield "growth: create a task among 10,000", partial(tenfold, "create")
