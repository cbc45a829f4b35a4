"""The results as Markdown."""

import os
import platform
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from .contenders import EVERYONE
from .results import Row, Times, number

BEGIN, END = "<!-- results: begin -->", "<!-- results: end -->"
VERDICTS = {True: "met", False: "**missed**", None: ""}


def table(head: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *body))


def targets(results: dict[str, list[Row]]) -> str:
    body = [
        ("" if index else title, row.subject, row.figure, row.against, row.ratio, row.target)
        + (VERDICTS[row.met],)
        for title, rows in results.items()
        for index, row in enumerate(rows)
    ]
    verdicts = [row.met for rows in results.values() for row in rows if row.met is not None]
    head = ("Work", "Hive", "Figure", "Comparison", "Ratio", "Target", "Result")
    return f"{sum(verdicts)} of {len(verdicts)} targets are met.\n\n{table(head, body)}"


def medians(races: dict[str, Times]) -> str:
    body = [
        (title, *(number(times[each]) if each in times else "" for each in EVERYONE))
        for title, times in races.items()
    ]
    head = ("Work", *(each.name for each in EVERYONE))
    syncing = ("_syncs its writes_", *("yes" if each.fsync else "no" for each in EVERYONE))
    return f"Every contender's median, in milliseconds:\n\n{table(head, [syncing, *body])}"


def hardware(scratch: Path) -> str:
    def output(*command: str) -> str:
        return subprocess.check_output(command, text=True).strip()

    cpuinfo = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in cpuinfo if line.startswith("model name"))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    filesystem = output("df", "--output=fstype", str(scratch)).split()[-1]
    kernel = ".".join(platform.release().split(".")[:2])
    return (
        f"{next(models, platform.machine())}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory:.0f} GiB, {filesystem}, Linux {kernel}. "
        f"Rust {output('rustc', '--version').split()[1]}, Python {platform.python_version()}, "
        f"Node {output('node', '--version').lstrip('v')}."
    )


def fill(page: Path, text: str) -> None:
    before, rest = page.read_text().split(BEGIN)
    _, after = rest.split(END)
    page.write_text(f"{before}{BEGIN}\n\n{text}\n\n{END}{after}")
