"""Objects that live in a worker, so that one scene can be played in every language.

A request is one line of JSON. It names the `call`, the kept handle that it is `on`, its `args` with
their `names`, its `options`, and the number under which to `keep` the result. An argument with
`kept` and a JSON `pointer` stands for a part of an earlier result. With `by_hand`, the worker runs
its own lines of that name instead. The reply has `ms`, and the result's `size`, `path` or class of
`handle`. An empty line makes the worker forget what it has kept.
"""

import itertools
import json
import re
import runpy
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..worker import BENCHES, WrongAnswer
from . import table

WORKERS = BENCHES / "workers/calls"
COMMANDS: dict[str, list[str | Path]] = {
    "Rust": [table.PROGRAM],
    "Python": [sys.executable, "-I", WORKERS / "main.py"],
    "asyncio": [sys.executable, "-I", WORKERS / "main.py"],
    "Node": [shutil.which("node") or "node", WORKERS / "main.mjs"],
}
BY_HAND = frozenset(runpy.run_path(str(WORKERS / "by_hand.py"))["calls"](""))
DURATIONS = ("timeout", "wait")


@dataclass(frozen=True)
class Face:
    language: str
    is_by_hand: bool = False


@dataclass(frozen=True)
class Sample:
    call: str
    ms: float
    size: int | None


class Process:
    def __init__(self, face: Face, home: Path) -> None:
        self.face = face
        self.samples: list[Sample] = []
        self._numbers = itertools.count()
        self._process = subprocess.Popen(
            [*COMMANDS[face.language], home / ".claude", f"--{face.language}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=home,
            env={"HOME": str(home), "TMPDIR": str(home), "XDG_RUNTIME_DIR": str(home)},
            text=True,
        )

    def call(self, on: "Remote", call: table.Call, args: Any, options: Any) -> "Remote":
        is_by_hand = on.is_timed and self.face.is_by_hand and str(call) in BY_HAND
        request = {
            "on": on.kept,
            "call": call.name,
            "method": call.method,
            "is_property": call.is_property,
            "names": [self._spell(name) for name in call.first],
            "args": [self._plain(*each) for each in zip(call.first, args, strict=True)],
            "options": {self._spell(name): self._plain(name, it) for name, it in options.items()},
            "by_hand": str(call) if is_by_hand else None,
            "keep": (number := next(self._numbers)),
        }
        reply = self._ask(json.dumps(request), str(call))
        if on.is_timed and is_by_hand == self.face.is_by_hand:
            self.samples.append(Sample(str(call), reply["ms"], reply.get("size")))
        return Remote(self, number, reply.get("handle"), folder=reply.get("path"))

    def forget(self) -> None:
        self._ask("", "forgetting")

    def stop(self) -> None:
        self._process.kill()
        self._process.communicate()

    def _ask(self, line: str, what: str) -> Any:
        assert self._process.stdin and self._process.stdout
        print(line, file=self._process.stdin, flush=True)
        if not (reply := self._process.stdout.readline()):
            raise WrongAnswer(f"{what} failed for {self.face}")
        return json.loads(reply)

    @property
    def _is_python(self) -> bool:
        """The Rust worker gives the table its arguments as Node does."""
        return self.face.language in ("Python", "asyncio")

    def _spell(self, name: str) -> str:
        return name if self._is_python else re.sub("_(.)", lambda it: it[1].upper(), name)

    def _plain(self, name: str, value: Any) -> Any:
        if isinstance(value, Remote):
            return {"kept": value.kept, "pointer": self._spell(value.pointer)}
        if isinstance(value, list):
            return [self._plain(name, item) for item in value]
        if name in DURATIONS and not self._is_python:
            return value * 1000
        return str(value) if isinstance(value, Path) else value


@dataclass(frozen=True)
class Remote:
    """A handle, on which each call and property is a method, or a value, which can be indexed."""

    process: Process
    kept: int | None = None
    handle: str | None = "Module"
    pointer: str = ""
    folder: str | None = None
    is_timed: bool = False

    def __getitem__(self, step: str | int) -> "Remote":
        return replace(self, pointer=f"{self.pointer}/{step}")

    def __getattr__(self, name: str) -> Callable[..., "Remote"]:
        call = table.classes()[str(self.handle)][name]
        return lambda *args, **options: self.process.call(self, call, args, options)


def timed(handle: Remote) -> Remote:
    """The same handle, whose calls count."""
    return replace(handle, is_timed=True)
