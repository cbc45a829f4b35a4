"""What a scene is played on: one worker, and its own copy of the inputs."""

from dataclasses import dataclass
from pathlib import Path

from .inputs import TEAM, Inputs
from .remote import Process, Remote

PATIENCE = 20


@dataclass(frozen=True)
class Stage:
    process: Process
    home: Path
    inputs: Inputs

    @property
    def root(self) -> Path:
        return self.home / ".claude"

    @property
    def count(self) -> int:
        return self.inputs.size.count

    @property
    def module(self) -> Remote:
        return Remote(self.process)

    def hive(self, root: Path | None = None) -> Remote:
        """A new handle, which has nothing in its cache."""
        return self.module.open(root=root or self.root, durability="off")

    def team(self) -> Remote:
        return self.hive().team(TEAM)

    def scratch(self, *folders: str) -> tuple[Remote, Path]:
        """A root for fake agents, with those folders of the inputs."""
        scratch = self.module.make_scratch_root()
        root = Path(str(scratch.path().folder))
        self.inputs.restore(root, *folders)
        return scratch, root

    def restore(self) -> None:
        self.inputs.restore(self.root, f"teams/{TEAM}", f"tasks/{TEAM}")
