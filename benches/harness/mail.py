"""Sending, reading and marking, and how long a send holds the client's lock."""

import json
from collections.abc import Iterator
from functools import partial

from . import files
from .bench import Bench, Scenario
from .contenders import (
    BASELINE,
    FLOOR,
    HIVES,
    NODE,
    PYTHON,
    RUST,
    SYNCED,
    UNLOCKED,
    Contender,
    able_to,
)
from .results import Row, beside_the_floor, faster, fastest_peer, under, within
from .worker import Worker

ROUNDS = {10: 61, 1_000: 17, 10_000: 7}
NAMES = {"send": "send", "unread": "unread", "mark_read": "mark read"}


def gist(rows: list[files.Json]) -> list[tuple[object, ...]]:
    """What every contender must keep. Some drop other keys, and one renames `text`."""
    return [(row["from"], row.get("text", row.get("content")), row["read"]) for row in rows]


def reset(worker: Worker, size: int, *, new_front: bool = False) -> list[files.Json]:
    inbox = files.Inbox(size, new_front=new_front)
    files.write(files.inbox_path(worker.root), inbox.data)
    return inbox.rows


def checked(worker: Worker, op: str, rows: list[files.Json], *, fresh: bool = False) -> float:
    """Time one call on an inbox that holds `rows`, then check its answer and the file."""
    new = files.message(files.serial(), read=False)
    reply = worker.call(op, new["text"], fresh=fresh)
    if op != "send":
        unread = [row["text"] for row in rows if not row["read"]]
        worker.check(reply.values == unread, "gave the wrong unread messages")
    if op != "unread":
        wanted = [*rows, new] if op == "send" else [{**row, "read": True} for row in rows]
        found = json.loads(files.inbox_path(worker.root).read_bytes())
        worker.check(gist(found) == gist(wanted), f"left the wrong inbox after {op}")
    return reply.ms


def prepare(worker: Worker, size: int, case: str) -> list[files.Json]:
    """Bring the inbox and the handle to that case, given the round before."""
    rows = reset(worker, size, new_front=case == "changed at the front")
    if case == "own write":
        rows.append(files.message(files.serial(), read=False))
        worker.call("send", rows[-1]["text"])
    return rows


def operation(op: str, size: int, case: str, bench: Bench, title: str) -> list[Row]:
    def sample(contender: Contender) -> float:
        worker = bench.worker(contender)
        return checked(worker, op, prepare(worker, size, case), fresh=case == "cold")

    large = size >= 1_000
    entrants = able_to(op) if large else [*able_to(op), UNLOCKED]
    times = bench.times[title] = bench.race(entrants, sample, ROUNDS[size])
    rows = [faster(times, RUST, fastest_peer(times), 3 if large else 1)]
    if op == "send":
        rows += beside_the_floor(times)
    if op == "send" and large:
        rows += [faster(times, binding, BASELINE, 4) for binding in (PYTHON, NODE)]
    if op != "unread" and large:
        rows.append(faster(times, SYNCED, fastest_peer(times, lambda peer: peer.fsync)))
    return rows


def read_again(size: int, bench: Bench, title: str) -> list[Row]:
    workers = {contender: bench.worker(contender) for contender in able_to("unread")}
    held = {contender: reset(worker, size) for contender, worker in workers.items()}
    files.rest()
    times = bench.times[title] = bench.race(
        list(workers), lambda each: checked(workers[each], "unread", held[each]), ROUNDS[size]
    )
    for worker in workers.values():
        other = files.Inbox(size)
        files.overwrite_unnoticeably(files.inbox_path(worker.root), other.data)
        checked(worker, "unread", other.rows)
    return [faster(times, RUST, fastest_peer(times), 20)]


def lock_held(size: int, case: str, bench: Bench, title: str) -> list[Row]:
    def sample(contender: Contender) -> float:
        worker = bench.worker(contender, time_locks=True)
        rows = prepare(worker, size, case)
        worker.lock_log.write_text("")
        checked(worker, "send", rows, fresh=case == "cold")
        holds = worker.lock_log.read_text().split()
        worker.check(bool(holds), "was not seen to take the client's lock")
        return sum(map(float, holds))

    times = bench.times[title] = bench.race([*HIVES, BASELINE, FLOOR], sample, ROUNDS[size])
    rows = [within(RUST.name, times[RUST], BASELINE.name, times[BASELINE], 0.1, "ms")]
    return [*rows, under(RUST.name, times[RUST], 0.5, "ms")] if size == 1_000 else rows


def scenarios() -> Iterator[tuple[str, Scenario]]:
    cases = ("cold", "changed", "own write")
    for size in (1_000, 10_000):
        for case in cases:
            yield f"lock held, {size:,} rows, {case}", partial(lock_held, size, case)
    for op, name in NAMES.items():
        for size in (10, 1_000, 10_000) if op == "send" else (1_000, 10_000):
            for case in (*cases, "changed at the front") if size == 1_000 else cases:
                yield f"{name}, {size:,} rows, {case}", partial(operation, op, size, case)
            if op == "unread":
                yield f"unread, {size:,} rows, unchanged", partial(read_again, size)
