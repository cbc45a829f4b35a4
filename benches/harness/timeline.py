"""How soon a timeline's consumer has a new row, and what a long timeline costs."""

import os
import random
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial

from . import files
from .bench import Bench, Scenario
from .contenders import HIVES, RUST
from .history import LARGE, SMALL, shown
from .results import Row, ms, number, under, within
from .transcripts import line, turn, whole_turn, write_transcript
from .worker import Worker

# A message and its state, and then a text, a call, what they cost, and the call's result.
ENTRIES_PER_STEP = 6

ROUNDS = 101


class BusyTeam:
    """A team whose lead has been at work for a while, and a consumer that keeps a journal."""

    def __init__(self, worker: Worker, entries: int) -> None:
        self.worker = worker
        self.journal = worker.root.parent / "journal.jsonl"
        self._transcript = worker.root / f"projects/-project/{files.SESSION}.jsonl"
        self._transcript.parent.mkdir(parents=True)
        self._parent: str | None = None
        steps = entries // ENTRIES_PER_STEP + 1
        start = time.time() - steps / 1e3 - 60
        with self._transcript.open("wb") as file:
            for step in range(steps):
                when = start + step / 1e3
                file.write(shown(f"Test {files.serial()} passes", when))
                self._parent = None
                file.write(self._rows(turn(step), when))
        files.rest()
        self.opened = worker.call("timeline", str(self.journal))
        worker.check(int(self.opened.values[0]) >= entries, "missed some entries")

    def _rows(self, bodies: Iterable[files.Json], when: float) -> bytes:
        common = {"timestamp": datetime.fromtimestamp(when, UTC).isoformat(), "version": "2.1.358"}
        data = b""
        for body in bodies:
            id = str(uuid.uuid4())
            data += line({"parentUuid": self._parent, **body, "uuid": id, **common})
            self._parent = id
        return data

    def hear_transcript_row(self) -> float:
        text = f"Test {files.serial()} fails"
        content = [{"type": "text", "text": text}]
        message = {"id": f"msg_{files.serial()}", "model": "model", "content": content}
        row = self._rows([{"type": "assistant", "message": message}], time.time())
        with self._transcript.open("ab", buffering=0) as file:
            return self._hear(text, lambda: file.write(row))

    def hear_inbox_row(self, *, is_agents: bool = False) -> float:
        """A program's row, or one whose sender's transcript has yet to record the send."""
        row = files.message(files.serial(), read=False)
        row["timestamp"] = datetime.now(UTC).isoformat()
        if not is_agents:
            row["messageId"] = row.pop("msg_id")
            del row["msgV"]
        staged = self.worker.root.parent / "staged"  # Outside the root, so it gives no early hint.
        files.write(staged, files.pretty([row]))
        return self._hear(row["text"], lambda: staged.replace(files.inbox_path(self.worker.root)))

    def _hear(self, text: str, write: Callable[[], object]) -> float:
        """The time from the write until the consumer has its entry."""
        self.worker.start("await_entry", text, seconds=5)
        time.sleep(random.uniform(0.03, 0.09))  # Not in step with any timer of the timeline's.
        written = time.time()
        write()
        return (float(self.worker.finish().values[0]) - written) * 1e3


def latency(hear: Callable[[BusyTeam], float], bench: Bench, _title: str) -> list[Row]:
    with ExitStack() as stack:
        teams = [BusyTeam(stack.enter_context(bench.spawn(RUST)), it) for it in (SMALL, LARGE)]
        before = [team.worker.cpu_seconds() for team in teams]
        small, large = bench.race(teams, hear, ROUNDS).values()
        cpu_small, cpu_large = (
            (team.worker.cpu_seconds() - start) * 1e3 / (bench.rounds(ROUNDS) + 1)
            for team, start in zip(teams, before, strict=True)
        )
    at_small = f"at {SMALL:,}:"
    return [
        under(RUST.name, large, 10, "ms"),
        within(RUST.name, large, at_small, small, 2, "ms"),
        within(f"{RUST.name}: CPU time", cpu_large, at_small, cpu_small, 2, "ms"),
    ]


def longest_wait(bench: Bench, _title: str) -> list[Row]:
    with bench.spawn(RUST) as worker:
        team = BusyTeam(worker, SMALL)
        median = bench.race([team], partial(BusyTeam.hear_inbox_row, is_agents=True), 11)[team]
    return [Row(RUST.name, ms(median))]


def idle(bench: Bench, _title: str) -> list[Row]:
    with bench.spawn(RUST) as worker:
        team = BusyTeam(worker, LARGE)
        worker.call("entries", seconds=1)
        cpu, started = worker.cpu_seconds(), time.perf_counter()
        while (elapsed := time.perf_counter() - started) < (2 if bench.quick else 15):
            worker.check(worker.call("entries", seconds=5).values == [], "invented an entry")
        share = (worker.cpu_seconds() - cpu) / elapsed * 100
        team.hear_transcript_row()  # A timeline that has died costs nothing either.
    return [under(RUST.name, share, 0.5, "% of a core")]


def start(bench: Bench, _title: str) -> list[Row]:
    with bench.home() as home:
        with bench.spawn(RUST, home) as worker:
            team = BusyTeam(worker, LARGE)
        with bench.spawn(RUST, home) as worker:
            resumed = worker.call("resume_timeline", str(team.journal), count=LARGE)
            worker.check(resumed.values == team.opened.values, "renumbered its entries")
            memory = worker.megabytes("VmRSS")
        size = team.journal.stat().st_size / 1e6
    return [
        Row(f"{RUST.name}: from the transcripts", ms(team.opened.ms)),
        Row(f"{RUST.name}: resumed", ms(resumed.ms)),
        Row(f"{RUST.name}: memory when resumed", f"{number(memory)} MB"),
        Row(f"{RUST.name}: journal", f"{number(size)} MB"),
    ]


def backlog(bench: Bench, _title: str) -> list[Row]:
    rows = []
    with bench.home() as home:
        path = home / f".claude/projects/-project/{files.SESSION}.jsonl"
        turns = str(write_transcript(path, (20 if bench.quick else 1000) * 10**6, rows=whole_turn))
        for hive in HIVES:
            os.sync()
            files.rest()
            with bench.spawn(hive, home) as worker:
                reply = worker.call("count_turns", turns)
                worker.check(reply.values == [turns], f"counted {reply.values} of {turns} turns")
                peak = worker.megabytes("VmHWM")
            (home / "backlog.jsonl").unlink()  # Its journal, which the next would carry on.
            rows += [
                under(f"{hive.name}: peak of the process", peak, 200, "MB"),
                Row(hive.name, ms(reply.ms)),
            ]
    return rows


def scenarios() -> Iterator[tuple[str, Scenario]]:
    for row, hear in (
        ("transcript", BusyTeam.hear_transcript_row),
        ("inbox", BusyTeam.hear_inbox_row),
    ):
        yield f"timeline: {row} row to consumer, {LARGE:,} entries", partial(latency, hear)
    yield "timeline: an agent's row, ahead of its transcript", longest_wait
    yield f"timeline: idle, {LARGE:,} entries", idle
    yield f"timeline: start, {LARGE:,} entries", start
    yield "timeline: a backlog of 1 GB", backlog
