"""The code in the README and the guides. As a program, it is cargo's runner for a Rust snippet."""

import re
import sys
from pathlib import Path

from support import REPO, isolated

LANGUAGES = {"python": "python", "py": "python", "js": "js", "javascript": "js", "rust": "rust"}
FENCE = re.compile(r"^( *)```(\w+)([^\n]*)\n(.*?)^\1```", re.M | re.S)


def snippets(language: str) -> dict[str, str]:
    """Each snippet in that language, by its page and line."""
    found = {}
    for page in [REPO / "README.md", *sorted(REPO.glob("docs/*.md"))]:
        text = page.read_text(encoding="utf-8")
        for fence in FENCE.finditer(text):
            if LANGUAGES.get(fence[2]) == language:
                line = text.count("\n", 0, fence.start()) + 1
                found[f"{page.name}:{line}"] = re.sub(f"(?m)^{fence[1]}", "", fence[4])
    return found


def went_well(done) -> bool:
    """A gate may block, but not by crashing."""
    blocked = done.returncode == 2 and done.stderr != ""
    return (done.returncode == 0 or blocked) and "The hook itself failed" not in done.stderr


if __name__ == "__main__":
    done = isolated([Path(sys.argv[1]).resolve(), *sys.argv[2:]])
    sys.exit(0 if went_well(done) else f"{done.stdout}{done.stderr}exit code {done.returncode}")
