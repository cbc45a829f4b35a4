"""Install releases of the client from npm, and find their command lines.

`python releases.py [VERSION...]` installs those releases and prints their versions.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# One release of each generation in docs/formats.md.
DEFAULT = ("2.1.47", "2.1.150", "2.1.358")
CACHE = Path(tempfile.gettempdir()) / "hive-client-cache"


def parse(version: str) -> tuple[int, ...]:
    """The numbers of an exact version, for comparing."""
    if not re.fullmatch(r"\d+\.\d+\.\d+", version):
        raise ValueError(f"expected an exact version such as {DEFAULT[-1]}, got {version!r}")
    return tuple(map(int, version.split(".")))


def selected() -> list[str]:
    """The releases that `scripts/test-client` was asked for."""
    return os.environ.get("HIVE_CLIENT_RELEASES", "").split() or list(DEFAULT)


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
        package = f"@anthropic-ai/claude-code@{version}"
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
    return [shutil.which("node") or "node", str(script)]


def _packages(version: str) -> Path:
    return CACHE / version / "node_modules" / "@anthropic-ai"


if __name__ == "__main__":
    versions = sys.argv[1:] or DEFAULT
    try:
        for wanted in versions:
            install(wanted)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"cannot install the client: {error}")
    print(*versions)
