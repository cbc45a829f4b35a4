"""A user's program in any of the languages, which makes the calls that a test writes to it."""

from __future__ import annotations

import json
import re
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from . import releases
from .model import Json
from .waiting import wait_until
from .world import World

HERE = Path(__file__).parent
LANGUAGES = ["python", "asyncio", "node", "rust"]


def in_every_language(metafunc: Any) -> None:
    """Run a test on each release from Python, and on the latest from every language."""
    others = [] if metafunc.definition.get_closest_marker("python_only") else LANGUAGES
    latest = releases.parse(releases.DEFAULT[-1])
    cases = [
        (release, language)
        for release in releases.selected()
        for language in LANGUAGES
        if language == "python" or (language in others and releases.parse(release) >= latest)
    ]
    metafunc.parametrize(("release", "language"), cases)


class Program:
    """`start` makes a call, and `value` or `error` waits for its end. Keys are in snake_case."""

    def __init__(self, world: World, language: str) -> None:
        command = {
            "node": [world.node, HERE / "driver.mjs"],
            "rust": [HERE.parents[2] / "target/debug/examples/job-driver"],
        }.get(language, [sys.executable, HERE / "driver.py"])
        self.language, self.notes, self.entries = language, [], []
        self._usual = {"program": str(world.program), "cwd": str(world.cwd), "env": world.env}
        self._ends: list[Json] = []
        self._process = subprocess.Popen(
            [*command, world.root, language],
            env={name: world.env[name] for name in ("HOME", "PATH", "TMPDIR")},
            cwd=world.dir,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def start(self, call: str, *first: str, **options: Any) -> None:
        if call in ("hive.run", "hive.spawn", "lead.spawn", "lead.run_tasks"):
            options = {**self._usual, **options}
        self._write(json.dumps({"call": call, "first": first, **options}))

    def call(self, call: str, *first: str, **options: Any) -> Any:
        self.start(call, *first, **options)
        return self.value()

    def cancel(self) -> None:
        self._write("cancel")

    def has_ended(self) -> bool:
        return bool(self._ends)

    def value(self) -> Any:
        end = self._end()
        assert "value" in end, end
        return end["value"]

    def error(self, code: str, words: str = "") -> Json:
        """The result that the error carries. Python's own cancellations carry none."""
        error = self._end().get("error", {})
        assert error.get("code") == code and words in error.get("message", words), error
        return error.get("result")

    def await_note(self, note: str) -> None:
        wait_until(lambda: note in self.notes, f"the note {note!r}")
        self.notes.remove(note)

    def close(self) -> None:
        self._process.stdin.close()
        try:
            assert self._process.wait(30) == 0
        finally:
            self._process.kill()
            self._process.wait()
            self._reader.join()
            self._process.stdout.close()

    def _write(self, line: str) -> None:
        print(line, file=self._process.stdin, flush=True)

    def _end(self) -> Json:
        return wait_until(lambda: self._ends, "the call's end").pop(0)

    def _read(self) -> None:
        def respelled(pairs: list[tuple[str, Any]]) -> Json:
            return {re.sub("(?<=[a-z])([A-Z])", r"_\1", key).lower(): it for key, it in pairs}

        for text in self._process.stdout:
            line = json.loads(text, object_pairs_hook=respelled)
            if "note" in line:
                self.notes.append(line["note"])
            elif "entry" in line:
                self.entries.append(line["entry"])
            else:
                self._ends.append(line)
