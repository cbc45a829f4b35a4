"""Every snippet runs by itself, with a scratch home, an empty root and a hook's input."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from snippets import snippets, went_well
from support import REPO, isolated, needs_peers, node, python

PYTHON, JS = snippets("python"), snippets("js")
CANARY = """\
assert!(std::env::var_os("HIVE_SNIPPETS").is_none(), "the environment was not cleared");
assert!(std::io::read_to_string(std::io::stdin()).unwrap().contains("TaskCompleted"));
"""


def places(found):
    marks = {place: [needs_peers] if ".peer(" in code else [] for place, code in found.items()}
    return [pytest.param(place, marks=marks[place]) for place in found]


@pytest.mark.parametrize("place", places(PYTHON))
def test_python(place, tmp_path):
    if "def test_" in PYTHON[place]:
        (tmp_path / "test_snippet.py").write_text(PYTHON[place], encoding="utf-8")
        done = isolated([sys.executable, "-m", "pytest"], cwd=tmp_path)
        assert done.returncode == 0, done.stdout
    else:
        done = python(PYTHON[place])
        assert went_well(done), done.stderr


@pytest.mark.parametrize("place", places(JS))
def test_js(place, tmp_path):
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/hive-node").symlink_to(REPO)
    script = tmp_path / ("snippet.cjs" if "require(" in JS[place] else "snippet.mjs")
    script.write_text(JS[place], encoding="utf-8")
    done = isolated([node(), script], cwd=tmp_path)
    assert went_well(done), done.stderr


def test_rust(tmp_path):
    rust = {"canary": CANARY, **snippets("rust")}
    # Merged doctests would share one runner, and so one root.
    fences = [f"```standalone_crate\n// {place}\n{code}```\n" for place, code in rust.items()]
    page = tmp_path / "snippets.md"
    page.write_text("\n".join(fences), encoding="utf-8")
    runner = json.dumps([sys.executable, str(Path(__file__).with_name("snippets.py"))])
    # With the same packages as scripts/test, so that the features, and so the build, are the same.
    command = ["cargo", "test", "--locked", "--doc", "-p", "hive-core", "-p", "hive-bridge"]
    command += ["-p", "hive-server-example"]
    command += ["--config", f"target.'cfg(all())'.runner = {runner}", "snippets"]
    env = {**os.environ, "HIVE_SNIPPETS": str(page), "CLAUDE_CONFIG_DIR": str(tmp_path)}
    done = subprocess.run(command, cwd=REPO, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"ok. {len(rust)} passed" in done.stdout
