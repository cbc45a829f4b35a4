"""The import, which a hook script pays for on every event."""

import shutil
import subprocess
import sys
from pathlib import Path

import hive_core
from support import bare_environment, python


def test_importing_loads_no_heavy_module(tmp_path):
    code = (
        "import os, sys; sys.path[:] = sys.argv[1:]; before = set(sys.modules); import hive_core\n"
        "print(*(m for m in set(sys.modules) - before if not m.startswith('hive_core')))"
    )
    # Without `site`, whose own imports would hide Hive's.
    command = [sys.executable, "-S", "-c", code, *sys.path]
    loaded = subprocess.check_output(command, env=bare_environment(tmp_path), text=True).split()
    assert set(loaded) <= {"__future__", "contextvars", "_contextvars"}


def test_a_native_module_that_the_system_refuses_says_why_and_how_to_build_one(tmp_path):
    package = Path(hive_core.__file__).parent
    shutil.copytree(package, tmp_path / "hive_core", ignore=shutil.ignore_patterns("_native*"))
    (tmp_path / "hive_core" / Path(hive_core._native.__file__).name).write_text("another system's")
    *_, cause, remedy = python("import hive_core", cwd=tmp_path).stderr.splitlines()
    assert cause.startswith("ImportError: hive_core cannot load its native module")
    assert "_native" in cause and "install Rust" in remedy
    assert ("glibc 2.28" in remedy and "musl" in remedy) == (sys.platform == "linux")
