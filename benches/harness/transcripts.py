"""Reading a team's usage from a large transcript."""

import json
import os
import statistics
import uuid
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

from . import files
from .bench import Bench, Scenario
from .contenders import RUST
from .results import Row, number, under

INPUT_TOKENS, OUTPUT_TOKENS = 100, 20
SOURCE_LINE = '    12\tlet token = parse("Bearer …", &config)?; // may have expired\n'

# Most tool results are short, and a few hold whole files.
RESULT_LINES = (1, 1, 2, 4, 8, 1, 30, 2, 15, 300)


def turn(number: int, output: str = "") -> Iterator[files.Json]:
    """One request, in rows shaped like those of client 2.1.358."""
    tool = f"toolu_{number:024}"
    usage = {
        "input_tokens": INPUT_TOKENS,
        "cache_creation_input_tokens": 3,
        "cache_read_input_tokens": 7,
        "output_tokens": OUTPUT_TOKENS,
        "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
        "service_tier": "standard",
        "cache_creation": {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": 3},
    }
    response = {"id": f"msg_{number:024}", "type": "message", "role": "assistant", "model": "model"}
    for block in (
        {"type": "text", "text": files.PROSE},
        {"type": "tool_use", "name": "Read", "input": {"file_path": "/project/a.rs"}, "id": tool},
    ):
        message = {**response, "content": [block], "stop_reason": "tool_use", "usage": usage}
        yield {"message": message, "requestId": f"req_{number:024}", "type": "assistant"}
    output = output or SOURCE_LINE * RESULT_LINES[number % len(RESULT_LINES)]
    result = {"tool_use_id": tool, "type": "tool_result", "content": output}
    yield {
        "type": "user",
        "message": {"role": "user", "content": [result]},
        "toolUseResult": {"type": "text", "file": {"filePath": "/project/a.rs", "content": output}},
    }


def whole_turn(number: int) -> Iterator[files.Json]:
    """A prompt, a tool call with a result of 3,000 bytes, and an answer of 300."""
    yield {"type": "user", "message": {"role": "user", "content": f"{number} {files.PROSE}"}}
    text, call, result = turn(number, (SOURCE_LINE * 50).encode()[:3000].decode())
    yield call
    yield result
    content = [{"type": "text", "text": f"{number} {files.PROSE * 2}"[:300]}]
    id = f"{files.serial():024}"
    answer = {**text["message"], "id": f"msg_{id}", "content": content, "stop_reason": "end_turn"}
    yield {**text, "message": answer, "requestId": f"req_{id}"}
    yield {"type": "system", "subtype": "turn_duration", "durationMs": 1}


def line(row: files.Json) -> bytes:
    return json.dumps(row, separators=(",", ":"), ensure_ascii=False).encode() + b"\n"


def write_transcript(
    path: Path,
    size: int,
    session: str = files.SESSION,
    rows: Callable[[int], Iterator[files.Json]] = turn,
) -> int:
    """Repeat the rows a millisecond apart, and give how many times."""
    path.parent.mkdir(parents=True, exist_ok=True)
    requests, parent = 0, None
    common = {
        "timestamp": "",
        "userType": "external",
        "entrypoint": "cli",
        "cwd": "/project",
        "sessionId": session,
        "version": "2.1.358",
        "gitBranch": "main",
    }
    with path.open("wb") as file:
        while file.tell() < size:
            when = datetime(2026, 3, 1, 0, 0, 1) + timedelta(milliseconds=requests)
            common["timestamp"] = f"{when.isoformat(timespec='milliseconds')}Z"
            request = {"type": "api-request", "sessionId": session, "body": files.PROSE * 5}
            file.write(line(request))
            for body in rows(files.serial()):
                id = str(uuid.uuid4())
                row = {"parentUuid": parent, "isSidechain": False, **body, "uuid": id, **common}
                file.write(line(row))
                parent = id
            requests += 1
    return requests


def usage(bench: Bench, _title: str) -> list[Row]:
    megabytes = 20 if bench.quick else 200
    scans, peaks, refreshes = [], [], []
    with bench.home() as home:
        path = home / ".claude/projects/-project" / f"{files.SESSION}.jsonl"
        requests = write_transcript(path, megabytes * 10**6)
        wanted = [str(requests * each) for each in (1, INPUT_TOKENS, OUTPUT_TOKENS)]
        os.sync()
        files.rest()
        for _ in range(bench.rounds(5)):
            with bench.spawn(RUST, home) as worker:
                replies = [worker.call("usage") for _ in range(11)]
                worker.check(all(each.values == wanted for each in replies), "miscounted usage")
                scans.append(replies[0].ms)
                refreshes += [reply.ms for reply in replies[1:]]
                peaks.append(worker.megabytes("VmHWM"))
    rate = megabytes / statistics.median(scans) * 1e3
    return [
        Row(f"{RUST.name}: scan", f"{number(rate)} MB/s", target="≥ 500 MB/s", met=rate >= 500),
        under(f"{RUST.name}: peak of the process", max(peaks), 50, "MB"),
        under(f"{RUST.name}: refresh, nothing new", statistics.median(refreshes), 1, "ms"),
    ]


def scenarios() -> Iterator[tuple[str, Scenario]]:
    yield "usage from a 200 MB transcript", usage
