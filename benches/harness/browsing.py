"""Browsing a real root, and one ten times as large, against the Agent SDK, rg and ccusage."""

import os
import shutil
import subprocess
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from . import files, recount
from .bench import Bench, Scenario
from .contenders import CCUSAGE, HIVES, RIPGREP, RUST, SDK, Contender
from .results import Row, Times, faster, ms, under, within
from .roots import NATIVE, NOT_RUN, ccusage
from .worker import WrongAnswer

PHRASE, COMMON_WORD = "race condition", "the"
ALL = str(10**9)


@dataclass(frozen=True)
class Root:
    """Copies of a real root, so that no contender touches that and no session grows meanwhile."""

    source: Path
    copies: int


def renamed(text: bytes, session: str, copy: int) -> tuple[str, bytes]:
    """The transcript with ids of its own, so that it is no fork of the original."""
    new = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{session} {copy}"))
    for start in (b'uid":"', b'"msg_', b"toolu_"):
        text = text.replace(start, b"%s%d" % (start, copy))
    return new, text.replace(session.encode(), new.encode())


@cache
def home_of(bench: Bench, root: Root) -> Path:
    home = bench.lasting_home()
    projects = home / ".claude/projects"
    shutil.copytree(root.source / "projects", projects)
    for path in list(projects.glob("*/*.jsonl")):
        text = path.read_bytes()
        for copy in range(1, root.copies):
            session, own = renamed(text, path.stem, copy)
            (folder := projects / f"{path.parent.name}-{copy}").mkdir(exist_ok=True)
            (folder / f"{session}.jsonl").write_bytes(own)
    os.sync()
    files.rest()
    return home


def transcripts(home: Path) -> list[Path]:
    return sorted(home.glob(".claude/projects/*/*.jsonl"))


def race(
    bench: Bench, home: Path, op: str, text: str, other: Contender, rounds: int
) -> tuple[Times, dict[Contender, list[str]]]:
    """The times of a call on a new handle, and each contender's answer."""
    answers: dict[Contender, list[str]] = {}

    def sample(contender: Contender) -> float:
        if contender is RIPGREP:
            started = time.perf_counter()
            command = [shutil.which("rg") or "rg", "-i", "-F", "-c", "--no-ignore", text, "."]
            subprocess.run(command, cwd=home / ".claude/projects", env={}, capture_output=True)
            return (time.perf_counter() - started) * 1e3
        reply = workers[contender].call(op, text, fresh=True)
        answers[contender] = reply.values
        return reply.ms

    with bench.spawn_all([*HIVES, *([other] if other is SDK else [])], home) as workers:
        times = bench.race([*HIVES, other], sample, rounds)
    if len({tuple(answers[hive]) for hive in HIVES}) != 1 or answers[RUST] == ["0"]:
        raise WrongAnswer(f"Hive's answers are empty or differ: {answers}")
    return times, answers


def against_sdk(op: str, text: str, root: Root, bench: Bench, _title: str) -> list[Row]:
    home = home_of(bench, root)
    if op == "last_page":
        text = max(transcripts(home), key=lambda path: path.stat().st_size).stem
    elif op == "conversations":
        text = " ".join(path.stem for path in transcripts(home))
    times, _ = race(bench, home, op, text, SDK, 3 if op == "conversations" else 15)
    return [faster(times, hive, SDK, 2) for hive in HIVES]


def search(op: str, text: str, root: Root, bench: Bench, _title: str) -> list[Row]:
    if not shutil.which("rg"):
        return [Row(RIPGREP.name, "not run: it is not installed")]
    times, _ = race(bench, home_of(bench, root), op, text, RIPGREP, 15)
    if op == "first_hits":
        return [faster(times, hive, RIPGREP, 2) for hive in HIVES]
    return [within(hive.name, times[hive], "rg", times[RIPGREP], 1.5, "ms") for hive in HIVES]


def usage(root: Root, bench: Bench, _title: str) -> list[Row]:
    if NATIVE is None:
        return [NOT_RUN]
    home, totals = home_of(bench, root), set[tuple[str, ...]]()
    program = Path(shutil.copy(NATIVE, home))
    program.chmod(0o755)

    def sample(contender: Contender) -> float:
        if contender is CCUSAGE:
            elapsed, counted = ccusage(program, home, "daily")
        else:
            started = time.perf_counter()
            with bench.spawn(contender, home) as worker:
                counted = worker.call("usage_by_day").values
                elapsed = (time.perf_counter() - started) * 1e3
        totals.add(tuple(counted))
        return elapsed

    times = bench.race([*HIVES, CCUSAGE], sample, 9 if root.copies == 1 else 3)
    if len(totals) != 1:
        raise WrongAnswer(f"the totals differ: {totals}")
    return [faster(times, hive, CCUSAGE, 2) for hive in HIVES]


def counts(root: Root, bench: Bench, _title: str) -> list[Row]:
    home = home_of(bench, root)
    with bench.spawn(RUST, home) as worker:
        found = worker.call("conversations", " ".join(it.stem for it in transcripts(home))).values
        found += worker.call("search", PHRASE).values
    plain = recount.count(home / ".claude/projects", PHRASE)
    return [
        Row(name, f"{own:,}", f"recount {plain[name]:,}", target="equal", met=own == plain[name])
        for name, own in zip(("calls", "prompts", "hits"), map(int, found), strict=True)
    ]


def long_session(root: Root, bench: Bench, _title: str) -> list[Row]:
    largest = max(transcripts(home_of(bench, root)), key=lambda path: path.stat().st_size)
    text, lengths = largest.read_bytes(), (5, 50)
    with bench.home() as home, bench.spawn(RUST, home) as worker:
        (folder := home / ".claude/projects/p").mkdir(parents=True)
        for length in lengths:
            parts = (renamed(text, largest.stem, copy)[1] for copy in range(length))
            (folder / f"{length}.jsonl").write_bytes(b"".join(parts))
        times = bench.race(lengths, lambda it: worker.call("last_page", str(it), fresh=True).ms, 21)
    return [within(RUST.name, times[50], "a tenth of it:", times[5], 1.2, "ms")]


def idle_feed(start: str, root: Root, bench: Bench, _title: str) -> list[Row]:
    rows, seconds = [], 2 if bench.quick else 20
    for hive in HIVES:
        with bench.spawn(hive, home_of(bench, root)) as worker:
            own_threads = worker.threads() - 1
            opened = worker.call("open_feed", start)
            worker.check((opened.values == ["0"]) == (start == "now"), "gave the wrong entries")
            before = worker.cpu_seconds()
            worker.start("await_feed", str(seconds))
            time.sleep(seconds / 2)
            threads, instances = worker.threads() - own_threads, worker.inotify_instances()
            worker.check(worker.finish().values == ["0"], "gave entries at rest")
            share = (worker.cpu_seconds() - before) / seconds * 100
            rows += [
                Row(f"{hive.name}: {int(opened.values[0]):,} entries", ms(opened.ms)),
                replace(under(hive.name, instances, 2, "inotify"), target="1"),
                under(hive.name, threads, 10, "threads"),
                under(hive.name, share, 1, "% of a core"),
                under(hive.name, worker.megabytes("VmRSS"), 150, "MB"),
            ]
    return rows


def scenarios(source: Path) -> Iterator[tuple[str, Scenario]]:
    real, tenfold = Root(source, 1), Root(source, 10)
    yield "real root: Hive's counts", partial(counts, real)
    for name, root in (("real root", real), ("real root × 10", tenfold)):
        yield f"{name}: all sessions", partial(against_sdk, "sessions", ALL, root)
        yield f"{name}: the first 20 sessions", partial(against_sdk, "sessions", "20", root)
        yield f"{name}: a last page", partial(against_sdk, "last_page", "", root)
        yield f"{name}: all conversations", partial(against_sdk, "conversations", "", root)
        yield f"{name}: search", partial(search, "search", PHRASE, root)
        yield f"{name}: the first 20 hits", partial(search, "first_hits", COMMON_WORD, root)
        yield f"{name}: usage by day", partial(usage, root)
    yield "real root: the last page of 50 sessions in one", partial(long_session, real)
    yield "real root × 10: an idle feed, from now", partial(idle_feed, "now", tenfold)
    yield "real root × 10: an idle feed, from the start", partial(idle_feed, "start", tenfold)
