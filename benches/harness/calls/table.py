"""The public calls, from the table of which both packages are generated."""

import json
import subprocess
from dataclasses import dataclass
from functools import cache

from ..worker import BENCHES

PROGRAM = BENCHES / "target/release/calls"


@dataclass(frozen=True)
class Call:
    owner: str
    name: str
    first: tuple[str, ...]  # The parameters that are passed by position.
    is_property: bool
    method: tuple[str, str] | None  # For a function that is a record's method in Python.

    def __str__(self) -> str:
        return f"{self.owner}.{self.name}"


@cache
def classes() -> dict[str, dict[str, Call]]:
    """Each class's calls, with those of its base. The functions are those of `Module`."""
    found: dict[str, dict[str, Call]] = {}
    table = json.loads(subprocess.check_output([PROGRAM, "--table"], env={}))
    for owner, row in sorted(table.items(), key=lambda entry: entry[1]["base"] is not None):
        found[owner] = dict(found.get(row["base"], {}))
        for call in row["calls"]:
            first, method = tuple(call["first"]), call["method"] and tuple(call["method"])
            found[owner][call["name"]] = Call(
                owner, call["name"], first, call["is_property"], method
            )
    return found


def every_call() -> set[str]:
    return {str(call) for calls in classes().values() for call in calls.values()}
