"""A hook script pays for the import on every event."""

import subprocess
import sys


def test_importing_loads_no_heavy_module(tmp_path):
    code = (
        "import os, sys; sys.path[:] = sys.argv[1:]; before = set(sys.modules); import hive_core\n"
        "print(*(m for m in set(sys.modules) - before if not m.startswith('hive_core')))"
    )
    # Without `site`, whose own imports would hide Hive's.
    command = [sys.executable, "-S", "-c", code, *sys.path]
    loaded = subprocess.check_output(command, env={"HOME": tmp_path}, text=True).split()
    assert set(loaded) <= {"__future__", "contextvars", "_contextvars"}
