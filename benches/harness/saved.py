"""A run's results, kept so that the pages can be written again without another run."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from .contenders import EVERYONE
from .results import Row, Times


@dataclass(frozen=True)
class Run:
    hardware: str
    results: dict[str, list[Row]]
    times: dict[str, Times]


def save(run: Run, path: Path) -> None:
    results = {title: [asdict(row) for row in rows] for title, rows in run.results.items()}
    times = {
        title: {each.name: time for each, time in race.items()} for title, race in run.times.items()
    }
    path.write_text(json.dumps({"hardware": run.hardware, "results": results, "times": times}))


def load(path: Path) -> Run:
    stored, named = json.loads(path.read_text()), {each.name: each for each in EVERYONE}
    results = {title: [Row(**row) for row in rows] for title, rows in stored["results"].items()}
    times = {
        title: {named[name]: time for name, time in race.items()}
        for title, race in stored["times"].items()
    }
    return Run(stored["hardware"], results, times)
