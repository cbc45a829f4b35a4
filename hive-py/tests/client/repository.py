"""A real repository for the runs of task lists."""

from __future__ import annotations

import subprocess
from pathlib import Path


class Repository:
    def __init__(self, path: Path, **files: str) -> None:
        self.path = path
        self.git("init", "-q", "-b", "main")
        for name, text in files.items():
            (path / name).write_text(text)
        self.git("add", "--all")
        self.git(
            "-c", "user.name=Test", "-c", "user.email=test@localhost", "commit", "-qm", "Start"
        )

    def git(self, *arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=self.path, text=True).strip()

    def files(self, branch: str) -> dict[str, str]:
        names = self.git("ls-tree", "-r", "--name-only", branch).splitlines()
        return {name: self.git("show", f"{branch}:{name}") for name in names}

    def landed(self, branch: str) -> list[str]:
        """The subject of each commit that the branch has been at, oldest first."""
        return self.git("log", "--first-parent", "--reverse", "--format=%s", branch).splitlines()

    def is_untouched(self) -> bool:
        """Whether the checkout is as it was made, and no other worktree is left."""
        worktrees = self.git("worktree", "list").splitlines()
        return (self.git("status", "-sb"), self.landed("main"), len(worktrees)) == (
            "## main",
            ["Start"],
            1,
        )
