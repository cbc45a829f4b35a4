"""Work on a root with many sessions: its usage, against ccusage, and the start of a watcher."""

import json
import os
import shutil
import statistics
import subprocess
import time
import uuid
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from . import files
from .bench import Bench, Scenario
from .contenders import CCUSAGE, RUST
from .results import Row, faster, under, within
from .transcripts import line, write_transcript
from .worker import BENCHES, WrongAnswer

MONTH = 30 * 86_400
SESSIONS_PER_TEAM, SESSIONS_PER_PROJECT = 40, 10

# About how much the client writes before the first row that names the session's process.
PREAMBLE = files.PROSE * 200

# The native program, without the script that starts it from Node.
NATIVE = next(BENCHES.glob("node_modules/@ccusage/*/bin/ccusage"), None)
NOT_RUN = Row(CCUSAGE.name, "not run: only its build for x86-64 is installed")


def ccusage(program: Path, home: Path, grouping: str) -> tuple[float, list[str]]:
    """The time of one run, and its totals."""
    started = time.perf_counter()
    report = subprocess.run(
        [program, "claude", grouping, "--offline", "--json"],
        env={"HOME": str(home), "TMPDIR": str(home)},
        cwd=home,
        capture_output=True,
        check=True,
    )
    elapsed = (time.perf_counter() - started) * 1e3
    totals = json.loads(report.stdout)["totals"]
    counters = ("inputTokens", "outputTokens", "cacheCreationTokens", "cacheReadTokens")
    return elapsed, [str(totals[counter]) for counter in counters]


def usage(bench: Bench, _title: str) -> list[Row]:
    if NATIVE is None:
        return [NOT_RUN]
    peaks: list[float] = []
    refreshes: list[float] = []
    totals: set[tuple[str, ...]] = set()
    with bench.home() as home:
        program = Path(shutil.copy(NATIVE, home))
        program.chmod(0o755)
        for number in range(30 if bench.quick else 300):
            session = str(uuid.uuid4())
            path = home / f".claude/projects/-project-{number % 30}/{session}"
            # From 0.1 to 1.9 MB, a fifth of it a subagent's.
            size = 100_000 + number % 10 * 200_000
            write_transcript(path.with_suffix(".jsonl"), size * 4 // 5, session)
            write_transcript(path / "subagents/agent-a1.jsonl", size // 5, session)
        os.sync()
        files.rest()

        def sample(contender: object) -> float:
            if contender is CCUSAGE:
                elapsed, counted = ccusage(program, home, "session")
                totals.add(tuple(counted))
                return elapsed
            started = time.perf_counter()
            with bench.spawn(RUST, home) as worker:
                replies = [worker.call("usage_by_session")]
                elapsed = (time.perf_counter() - started) * 1e3
                replies += [worker.call("usage_by_session") for _ in range(5)]
                totals.update(tuple(reply.values) for reply in replies)
                refreshes.extend(reply.ms for reply in replies[1:])
                peaks.append(worker.megabytes("VmHWM"))
            return elapsed

        cold = bench.race([RUST, CCUSAGE], sample, 9)
    if len(totals) != 1:
        raise WrongAnswer(f"the totals differ: {totals}")
    warm = faster({**cold, RUST: statistics.median(refreshes)}, RUST, CCUSAGE, 50)
    return [
        replace(faster(cold, RUST, CCUSAGE, 2), subject=f"{RUST.name}: cold"),
        under(f"{RUST.name}: peak of the process", max(peaks), 50, "MB"),
        replace(warm, subject=f"{RUST.name}: nothing new"),
    ]


def write_session(root: Path, number: int, when: float) -> str:
    session = str(uuid.uuid4())
    common = {"sessionId": session, "timestamp": datetime.fromtimestamp(when, UTC).isoformat()}
    response = {"id": session, "content": [], "stop_reason": "end_turn", "usage": {}}
    rows: list[files.Json] = [
        {"type": "user", "message": {"content": files.PROSE}},
        {"type": "attachment", "attachment": {"type": "skill_listing", "content": PREAMBLE}},
        {"type": "assistant", "message": response, "session_id": session},
    ]
    path = root / f"projects/-project-{number // SESSIONS_PER_PROJECT}/{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(line({**row, **common, "uuid": str(uuid.uuid4())}) for row in rows))
    os.utime(path, (when, when))
    return session


def write_month(root: Path, teams: int) -> None:
    """The oldest team is as old as the oldest session, so that any session could be a member's."""
    sessions = teams * SESSIONS_PER_TEAM
    for number in range(sessions):
        when = time.time() - 3600 - MONTH * (1 - number / sessions)
        session = write_session(root, number, when)
        if number % SESSIONS_PER_TEAM == 0:
            name = f"team-{number}" if number else files.TEAM
            config = root / "teams" / name / "config.json"
            if number:
                files.make_team(root, name)
            led = {"createdAt": int(when * 1e3), "leadSessionId": session}
            config.write_text(json.dumps({**json.loads(config.read_text()), **led}))


def watching(bench: Bench, _title: str) -> list[Row]:
    small, large = (5, 50) if bench.quick else (50, 500)
    peaks: dict[int, list[float]] = {small: [], large: []}
    with bench.home() as first, bench.home() as second:
        homes = {small: first, large: second}
        for teams, home in homes.items():
            write_month(home / ".claude", teams)
        os.sync()
        files.rest()

        def sample(teams: int) -> float:
            with bench.spawn(RUST, homes[teams]) as worker:
                reply = worker.call("watch_presence")
                worker.check(reply.values == ["transcript"] * teams, "missed some leads")
                peaks[teams].append(worker.megabytes("VmHWM"))
                return reply.ms

        times = bench.race([small, large], sample, 7)
    peak, base = (statistics.median(peaks[teams]) for teams in (large, small))
    tenfold = f"{RUST.name}: ten times the root"
    return [
        under(RUST.name, times[small], 200, "ms"),
        within(tenfold, times[large], "before:", times[small], 12, "ms"),
        within(tenfold, peak, "before:", base, 12, "MB"),
    ]


def scenarios() -> Iterator[tuple[str, Scenario]]:
    yield "usage of a root, 300 sessions and 300 MB", usage
    yield "watch: start, 50 teams and 2,000 sessions", watching
