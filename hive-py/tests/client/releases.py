"""The releases of the client: what each can do, how to install it, and its command line.

`python releases.py [VERSION | latest | all]...` installs those releases and prints their versions.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

# What CI runs, and what `scripts/test-client --all` runs.
DEFAULT = ("2.1.47", "2.1.150", "2.1.358")
ALL = (*DEFAULT, "2.1.100", "2.1.120", "2.1.200", "2.1.240", "2.1.260", "2.1.280", "2.1.321")

# The first release with each feature. docs/formats.md says what they are.
TEAMMATE_TOKENS = "2.1.59"
AGENT_LIST = "2.1.63"
INBOX_RETRIES = "2.1.63"
REGISTRY = "2.1.75"
RETRY_ROWS = "2.1.77"
TASK_CREATED_HOOK = "2.1.84"
EARLY_ANSWERS = "2.1.85"
CONTEXT_USAGE = "2.1.86"
MID_TURN_ROWS = "2.1.97"
REGISTRY_VERSION = "2.1.113"
REGISTRY_STATUS = "2.1.119"
HEADLESS_STATUS = "2.1.269"
HEADLESS_CLEAR = "2.1.117"
DEFINITION_TOOLS = "2.1.119"
CONFIG_LOCK = "2.1.105"
WORKFLOWS = "2.1.157"
DRAINED_INBOX = "2.1.160"
IMPLICIT_TEAM = "2.1.178"
RESULT_BEFORE_SUBAGENT = "2.1.179"
EMPTY_RESPONSE = "2.1.186"
BACKGROUND_SESSIONS = "2.1.187"
USER_FRAME = "2.1.198"
PLAN_VERDICT = "2.1.169"
SOCKET = "2.1.248"
COMPOSED_LINES = "2.1.248"
COMPOSED_REMINDERS = "2.1.318"
SHOWN_ONCE = "2.1.280"
EXIT_ROW = "2.1.246"
LEAD_PROCESS = "2.1.311"
PERMISSION_DECISION = "2.1.293"
MARKED_INTERRUPT = "2.1.339"
MONITOR = "2.1.310"
KEPT_SCHEMA = "2.1.205"
CLOSED_GATE = "2.1.317"
SCHEMA_UNDER_DEFINITION = "2.1.354"
LOST_IMAGES = "2.1.354"

# The first release that is known to take a line and its Enter in one write to its terminal.
ENTER_WITH_TEXT = "2.1.150"

# The first and the last release seen to start a turn, at times, when their subagent is stopped.
TURN_AFTER_STOPPED_SUBAGENT = ("2.1.100", "2.1.150")

# The one release seen not to offer a prompt for editing after its rewind.
REWIND_WITHOUT_PROMPT = "2.1.120"

# A client lives for seconds here, so Node's optimising and its early collections only cost time.
QUICK_START = ("--no-opt", "--min-semi-space-size=64", "--max-semi-space-size=64")

PACKAGE = "@anthropic-ai/claude-code"
CACHE = Path(tempfile.gettempdir()) / "hive-client-cache"


def parse(version: str) -> tuple[int, ...]:
    """The numbers of an exact version, for comparing."""
    if not re.fullmatch(r"\d+\.\d+\.\d+", version):
        raise ValueError(f"expected an exact version such as {DEFAULT[-1]}, got {version!r}")
    return tuple(map(int, version.split(".")))


def selected() -> list[str]:
    """The releases that `scripts/test-client` was asked for."""
    return os.environ.get("HIVE_CLIENT_RELEASES", "").split() or list(DEFAULT)


def resolve(names: Iterable[str]) -> list[str]:
    """The exact versions for those names, oldest first."""
    versions: set[str] = set()
    for name in names:
        if name == "latest":
            ask = ["npm", "view", f"{PACKAGE}@latest", "version"]
            versions.add(subprocess.check_output(ask, text=True).strip())
        else:
            versions.update(ALL if name == "all" else [name])
    return sorted(versions, key=parse)


def install(version: str) -> None:
    """Put that release in the cache, unless it is there."""
    parse(version)
    CACHE.mkdir(exist_ok=True)
    if CACHE.stat().st_uid not in (0, os.getuid()):
        raise PermissionError(f"{CACHE} belongs to another user; set TMPDIR to your own folder")
    if _packages(version).exists():
        return
    # Staged, so that an interrupted download is never taken for a release.
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        staged = Path(scratch) / version
        staged.mkdir()
        options = ["--prefix", str(staged), "--ignore-scripts", "--no-audit", "--no-fund"]
        package = f"{PACKAGE}@{version}"
        subprocess.run(["npm", "install", *options, package], check=True, stdout=sys.stderr)
        if not _packages(version).exists():  # Another run may have installed it meanwhile.
            staged.rename(CACHE / version)


def command(version: str) -> list[str]:
    """The command line of an installed release: a native program, or a script for Node."""
    packages = _packages(version)
    if native := sorted(packages.glob("claude-code-linux-*"), key=lambda path: path.name):
        return [str(native[0] / "claude")]
    script = packages / "claude-code" / "cli.js"
    if not script.exists():
        raise FileNotFoundError(f"{version} is not in {CACHE}; run scripts/test-client {version}")
    return [shutil.which("node") or "node", *QUICK_START, str(script)]


def _packages(version: str) -> Path:
    return CACHE / version / "node_modules" / "@anthropic-ai"


if __name__ == "__main__":
    try:
        versions = resolve(sys.argv[1:] or DEFAULT)
        for wanted in versions:
            install(wanted)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"cannot install the client: {error}")
    print(*versions)
