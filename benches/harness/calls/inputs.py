"""A root of a given size, with random texts, written as the client writes it and without Hive."""

import json
import os
import random
import shutil
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ..files import Json
from ..transcripts import line

TEAM = "crew"
TEXT = (
    "the parser fails when a token has expired so hold this merge until tests pass and review "
    'lock inbox schema race condition "auth" src/main.rs fn(x) {ok} a\\b \n \n\t'
)
WORDS = TEXT.split(" ")
RARE_WORDS = ("größer", "→", "│", "テスト", "✓", "🙂")
START = datetime(2026, 3, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Size:
    name: str
    count: int  # Of messages, tasks, sessions, the lead's turns, prices and background tasks.
    members: int  # Also of teams and of running sessions.


SMALL, USUAL, LARGE = Size("small", 10, 2), Size("usual", 100, 6), Size("large", 1000, 60)


class Inputs:
    def __init__(self, folder: Path, size: Size, seed: int) -> None:
        self.folder, self.size = folder, size
        self._random = random.Random(seed)
        self._rows = 0
        self.sessions = [self._id() for _ in range(size.count)]
        self.names = ["team-lead", "bob", *(f"member-{it}" for it in range(2, size.members))]
        self.mail = [self._message(is_read=it < size.count * 0.8) for it in range(size.count)]
        self.prompt = self.text(size.count * 10)
        for number in range(size.members):
            self._write_team(f"team-{number}" if number else TEAM, number)
        self._write_crew()
        for number, session in enumerate(self.sessions):
            path = folder / f"projects/-project-{number // 10}/{session}.jsonl"
            path.parent.mkdir(parents=True, exist_ok=True)
            # The second is a stretch that `read_transcript` gives in one call.
            turns = (size.count, size.count * 2 // 5, 2)[min(number, 2)]
            path.write_bytes(self._transcript(session, turns))

    def text(self, words: int) -> str:
        chosen = self._random.choices(WORDS, k=words)
        if self._random.random() < 0.3:
            chosen.insert(words // 2, self._random.choice(RARE_WORDS))
        return " ".join(chosen)

    def restore(self, root: Path, *folders: str) -> None:
        for name in folders:
            # Hive's empty lock files stay, as they do in any root that is in use.
            for path in list((root / name).rglob("*")):
                if path.is_file() and (path.stat().st_size or not path.name.startswith(".")):
                    path.unlink()
            copy = os.link if name == "projects" else shutil.copy2
            shutil.copytree(self.folder / name, root / name, copy_function=copy, dirs_exist_ok=True)

    def _id(self) -> str:
        return str(uuid.UUID(int=self._random.getrandbits(128), version=4))

    def _now(self) -> str:
        self._rows += 1
        return f"{(START + timedelta(seconds=self._rows)).isoformat()[:19]}.000Z"

    def _write(self, name: str, value: object) -> None:
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(value, indent=2, ensure_ascii=False))

    def _message(self, *, is_read: bool) -> Json:
        text = self.text(self._random.randint(5, 120))
        row = {"from": "team-lead", "text": text, "summary": text[:30], "timestamp": self._now()}
        return {**row, "color": "blue", "msgV": 1, "msg_id": self._id(), "read": is_read}

    def _write_team(self, team: str, number: int) -> None:
        born, cwd, session = (
            int(START.timestamp() * 1e3),
            f"/project-{number}",
            self.sessions[number],
        )
        common = {
            "joinedAt": born,
            "tmuxPaneId": "",
            "cwd": cwd,
            "subscriptions": [],
            "model": "m0",
        }
        members = [
            {"agentId": f"{name}@{team}", "name": name, "prompt": self.text(40), **common}
            for name in self.names[: None if team == TEAM else 2]
        ]
        config = {"name": team, "createdAt": born, "leadAgentId": f"team-lead@{team}"}
        self._write(
            f"teams/{team}/config.json", {**config, "leadSessionId": session, "members": members}
        )
        (self.folder / "tasks" / team).mkdir(parents=True)
        (self.folder / "tasks" / team / ".lock").touch()

    def add_running_sessions(self, pids: list[int]) -> None:
        """They lead every team but the crew, whose mail a running lead would own."""
        for number, pid in enumerate(pids, start=1):
            record = {"pid": pid, "sessionId": self.sessions[number], "name": f"api-{number}"}
            self._write(
                f"sessions/{pid}.json", {**record, "cwd": f"/project-{number}", "status": "idle"}
            )

    def _write_crew(self) -> None:
        count = self.size.count
        for name in self.names:
            self._write(f"teams/{TEAM}/inboxes/{name}.json", self.mail if name == "bob" else [])
        self._write(f"teams/{TEAM}/sentMessages.json", self.mail[: count // 5])
        cards = [{"title": self.text(6), "rank": it, "tags": ["a", "b"]} for it in range(count)]
        self._write(f"teams/{TEAM}/board.json", {"count": 0, "cards": cards})
        # The first half is completed, and each even task waits for the one before it.
        for id in range(1, count + 1):
            task = {"id": str(id), "subject": self.text(6), "description": self.text(50)}
            edges = {"blocks": [str(id + 1)] * (id % 2), "blockedBy": [str(id - 1)] * (1 - id % 2)}
            status = "completed" if id <= count // 2 else "pending"
            self._write(f"tasks/{TEAM}/{id}.json", {**task, "status": status, **edges})

    def _transcript(self, session: str, turns: int) -> bytes:
        lines, parent = [], None
        for turn in range(turns):
            for body in self._turn(turn):
                row = {"parentUuid": parent, "isSidechain": False, **body, "uuid": self._id()}
                where = {"cwd": "/project", "sessionId": session, "version": "2.1.358"}
                lines.append(line({**row, "timestamp": self._now(), **where, "gitBranch": "main"}))
                parent = row["uuid"]
        return b"".join(lines)

    def _turn(self, number: int) -> list[Json]:
        """A prompt, a read or an edit, and an answer: about 8 kB."""

        def response(block: Json, stop: str) -> Json:
            usage = {"input_tokens": 90, "cache_read_input_tokens": 7000, "output_tokens": 25}
            message: Json = {"id": f"msg_{self._id()}", "role": "assistant", "model": "m0"}
            message |= {"content": [block], "stop_reason": stop, "usage": usage}
            return {"type": "assistant", "message": message, "requestId": f"req_{self._id()}"}

        id, path = f"toolu_{self._id()}", f"/project/{number // 8}.rs"
        output = self.text(self._random.choice((20, 60, 200, 1500)))
        old, new = self.text(8), self.text(8)
        patch = {"oldStart": 1, "oldLines": 1, "newStart": 1, "newLines": 1}
        edit = {"oldString": old, "newString": new, "filePath": path}
        tool, details = (
            ("Read", {"type": "text", "file": {"filePath": path, "content": output}}),
            ("Edit", {**edit, "structuredPatch": [{**patch, "lines": [f"-{old}", f"+{new}"]}]}),
        )[number % 4 == 0]
        call = {"type": "tool_use", "id": id, "name": tool, "input": {"file_path": path}}
        result = {"tool_use_id": id, "type": "tool_result", "content": output}
        return [
            {"type": "user", "message": {"role": "user", "content": self.text(30)}},
            response(call, "tool_use"),
            {"type": "user", "message": {"content": [result]}, "toolUseResult": details},
            response({"type": "text", "text": self.text(60)}, "end_turn"),
            {"type": "system", "subtype": "turn_duration", "durationMs": 900},
        ]
