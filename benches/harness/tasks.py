"""Creating, listing and claiming among 1,000 tasks, and edits of 10,000."""

import json
import os
from collections.abc import Iterable, Iterator
from functools import cache, partial

from . import files
from .bench import Bench, Scenario
from .contenders import HIVES, PEERS, PYTHON, RUST, SYNCED, UNLOCKED, Contender, able_to
from .results import Row, beside_the_floor, faster, fastest_peer, under, within
from .worker import Worker

COUNT = 1_000
WIDE = 10_000
ROUNDS = 11


class Board:
    """A worker's task list, and what it should hold."""

    def __init__(self, worker: Worker, count: int) -> None:
        self.worker = worker
        self.tasks = files.make_tasks(worker.root, count)
        worker.call("open", fresh=True)

    def sample(self, op: str, case: str) -> float:
        """Time one call, check it, and put the list back as it was."""
        created = []
        if case == "changed":
            self.renew(len(self.tasks) // 2)
        elif case == "own write":
            created += self.worker.call("create", "Earlier").values
        subject = f"Task {files.serial()}"
        reply = self.worker.call(op, subject, fresh=case == "cold")
        if op == "list":
            wanted = [task["subject"] for task in self.tasks] + ["Earlier"] * len(created)
            self.worker.check(sorted(reply.values) == sorted(wanted), "listed the wrong tasks")
        elif op == "create":
            (id,) = reply.values
            self.worker.check(int(id) > len(self.tasks) and id not in created, "reused an id")
            self.worker.check(self.read(id)["subject"] == subject, "created the wrong task")
            created.append(id)
        else:
            id = next(task["id"] for task in self.tasks if task["status"] == "pending")
            found = self.read(id)
            claimed = (found.get("owner"), found["status"]) == (files.RECIPIENT, "in_progress")
            self.worker.check(reply.values == [id] and claimed, "claimed the wrong task")
            self.renew(int(id))
        for id in created:
            files.task_path(self.worker.root, id).unlink()
        return reply.ms

    def read(self, id: str) -> files.Json:
        task: files.Json = json.loads(files.task_path(self.worker.root, id).read_bytes())
        return task

    def renew(self, id: int, *, unnoticeably: bool = False) -> None:
        """Give one task a new subject, as another writer."""
        task = self.tasks[id - 1]
        task["subject"] = f"Task {files.serial()}"
        write = files.overwrite_unnoticeably if unnoticeably else files.write
        write(files.task_path(self.worker.root, id), files.pretty(task))


@cache
def board_of(worker: Worker) -> Board:
    """One for the whole run: after many deletions, ext4 is slow to create files for a while."""
    return Board(worker, COUNT)


def boards_for(bench: Bench, contenders: Iterable[Contender]) -> dict[Contender, Board]:
    boards = {contender: board_of(bench.worker(contender)) for contender in contenders}
    os.sync()  # Or the first contender to sync would pay for all of these files.
    files.rest()
    return boards


def create(case: str, bench: Bench, title: str) -> list[Row]:
    boards = boards_for(bench, [*able_to("create"), UNLOCKED])
    times = bench.times[title] = bench.race(
        list(boards), lambda each: boards[each].sample("create", case), ROUNDS
    )
    return [
        faster(times, RUST, fastest_peer(times, lambda peer: peer.locks_tasks), 1),
        faster(times, SYNCED, fastest_peer(times, lambda peer: peer.locks_tasks and peer.fsync), 1),
        *(faster(times, RUST, peer) for peer in PEERS if peer in times and not peer.locks_tasks),
        *beside_the_floor(times),
    ]


def listing(case: str, bench: Bench, title: str) -> list[Row]:
    boards = boards_for(bench, able_to("list"))
    times = bench.times[title] = bench.race(
        list(boards), lambda each: boards[each].sample("list", case), ROUNDS
    )
    for board in boards.values():
        board.renew(1, unnoticeably=True)
        board.sample("list", "unchanged")
    return [faster(times, RUST, fastest_peer(times), 5 if case == "unchanged" else 1.5)]


def claim(case: str, bench: Bench, title: str) -> list[Row]:
    boards = boards_for(bench, able_to("claim"))
    entrants = [(RUST, "list"), *((hive, "claim") for hive in (*HIVES, SYNCED))]
    times = bench.race(entrants, lambda each: boards[each[0]].sample(each[1], case), ROUNDS)
    bench.times[title] = {hive: times[hive, "claim"] for hive in boards}
    return [
        within(hive.name, times[hive, "claim"], "its listing", times[RUST, "list"], 2, "ms")
        for hive in (RUST, SYNCED)
    ]


def wide_edits(bench: Bench, _title: str) -> list[Row]:
    with bench.spawn(PYTHON, time_locks=True) as worker:
        board, last = Board(worker, WIDE), str(WIDE + 1)
        ids = [task["id"] for task in board.tasks]
        os.sync()

        def longest_hold(op: str, text: str, answer: str) -> Row:
            worker.lock_log.write_text("")
            worker.check(worker.call(op, text).values == [answer], f"gave a wrong answer to {op}")
            worker.check(not any(worker.root.glob("tasks/*/*.*.lock")), "left a lock")
            holds = map(float, worker.lock_log.read_text().split())
            return under(f"{PYTHON.name}: {op.replace('_', ' ')}", max(holds), 100, "ms")

        def waited_for() -> int:
            return sum(last in board.read(id)["blocks"] for id in ids)

        rows = [longest_hold("create_blocked", " ".join(ids), last)]
        worker.check(waited_for() == WIDE, "wrote only one side of a dependency")
        rows.append(longest_hold("delete", last, last))
        worker.check(waited_for() == 0, "left a dependency on a deleted task")
        return [*rows, longest_hold("clear", "", str(WIDE))]


def scenarios() -> Iterator[tuple[str, Scenario]]:
    for case in ("cold", "changed", "own write"):
        yield f"create a task among 1,000, {case}", partial(create, case)
    for case in ("cold", "changed", "own write", "unchanged"):
        yield f"list 1,000 tasks, {case}", partial(listing, case)
    for case in ("cold", "changed", "own write"):
        yield f"claim next among 1,000, {case}", partial(claim, case)
    yield f"longest lock in an edit of {WIDE:,} tasks", wide_edits
