"""What several test files share."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import hive_core
import pytest
from hive_core._record import Record

REPO = Path(__file__).resolve().parents[2]
RECORDED = REPO / "hive-core/tests/transcripts/fixtures/2.1.150"
STORED_JOURNAL = RECORDED.with_name("journals") / "version-1.jsonl"
BROWSED = RECORDED.with_name("browsed")
STUB_CLIENT = REPO / "hive-core/tests/stub-client/claude"
RECORDS = {
    name: value
    for name, value in vars(hive_core).items()
    if isinstance(value, type) and issubclass(value, Record)
}
# Long enough that only a hang reaches it.
PATIENCE = 120

WINDOWS = sys.platform == "win32"
needs_peers = pytest.mark.skipif(WINDOWS, reason="Windows has no peers, which use Unix sockets")
needs_stub_client = pytest.mark.skipif(WINDOWS, reason="the stub client is a shell script")


def node() -> str:
    """Node itself: a version manager's shim would not run in a cleared environment."""
    return subprocess.check_output(["node", "-p", "process.execPath"], text=True).strip()


def hook_input(root: Path, event: str = "TaskCompleted") -> str:
    """What a client with that root gives a hook."""
    session = "519030c5-3f05-48c9-8158-18e5037e7da0"
    return json.dumps(
        {
            "session_id": session,
            "transcript_path": str(root / "projects" / "-project" / f"{session}.jsonl"),
            "cwd": str(root.parent),
            "hook_event_name": event,
            "task_id": "1",
            "task_subject": "Design",
            "task_description": "Do it",
            "teammate_name": "bob",
            "team_name": "crew",
        }
    )


def bare_environment(home: Path | str) -> dict[str, str]:
    """A scratch home and temporary folder, and what Windows needs to start a program."""
    needed = {name: os.environ[name] for name in ("SYSTEMROOT", "COMSPEC") if WINDOWS}
    return needed | dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TMP"), str(home))


def isolated(command, root=None, cwd=None, input=None) -> subprocess.CompletedProcess[str]:
    """Run with only a scratch home and root, and a hook's input."""
    with tempfile.TemporaryDirectory() as home:
        root = root or Path(home, "root")
        # The stub comes first, so that `claude` can never be the developer's own.
        path = os.pathsep.join([str(STUB_CLIENT.parent), os.defpath])
        env = {**bare_environment(home), "CLAUDE_CONFIG_DIR": str(root), "PATH": path}
        return subprocess.run(
            command,
            cwd=cwd or home,
            env=env,
            input=hook_input(root) if input is None else input,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE,
        )


def python(code: str, **options) -> subprocess.CompletedProcess[str]:
    return isolated([sys.executable, "-W", "error", "-c", code], **options)


@contextlib.contextmanager
def locked(path: Path):
    """Hold a file's lock as the client does."""
    lock = Path(f"{path}.lock")
    lock.mkdir()
    try:
        yield
    finally:
        lock.rmdir()


def until(condition) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def texts(messages) -> list[str]:
    return [message.text for message in messages]


def hold_loop_until_result():
    """Block the running loop until a call has ended, so that its result is on its way."""
    until(lambda: asyncio.get_running_loop()._ready)
