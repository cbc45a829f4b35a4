"""What the doctor finds, and what repair does."""

from __future__ import annotations

from ._record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ._errors import HiveError


class Finding(Record):
    """One thing that is wrong, such as a "damaged_file" or a "stale_lock".

    One that is not `repairable` needs a person's decision.
    """

    kind: str
    path: Path
    row: int | None
    reason: str
    remedy: str
    repairable: bool


class Repair(Record):
    """The repair of one finding. `backup` is where the file is kept as it was before."""

    finding: Finding
    backup: Path | None
    error: HiveError | None


class RepairReport(Record):
    """What a repair did, or in a dry run would do, and the findings that are left."""

    repairs: list[Repair]
    remaining: list[Finding]
