"""Jobs for a real client, beside the Agent SDK of the same language."""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import replace

from .bench import Bench, Scenario
from .reaching import run_with_client
from .results import Row, number, under, within

Medians = dict[str, dict[str, float]]


def medians(bench: Bench, work: str, rounds: int) -> Medians:
    _, hosts = run_with_client(bench.rounds(rounds), "jobs.py", work)
    return {
        host: {key: statistics.median(it[key] for it in samples) for key in samples[0]}
        for host, samples in hosts.items()
    }


def beside_the_sdk(found: Medians, key: str, unit: str, targets: dict[str, float]) -> list[Row]:
    """There is no SDK for Rust, so its figure stands alone."""
    detail = {"ms": "", "cpu": ": CPU time", "peak": ": peak memory"}[key]
    rows = []
    for language, target in targets.items():
        hive, sdk = f"Hive, {language}", f"Agent SDK, {language}"
        row = within(hive + detail, found[hive][key], sdk, found[sdk][key], target, unit)
        rows.append(replace(row, is_loss=found[hive][key] > found[sdk][key]))
    return [*rows, Row(f"Hive, Rust{detail}", f"{number(found['Hive, Rust'][key])} {unit}")]


def question(bench: Bench, _title: str) -> list[Row]:
    found = medians(bench, "question", 21)
    return [
        *beside_the_sdk(found, "ms", "ms", {"Python": 0.5, "Node": 1}),
        *beside_the_sdk(found, "peak", "MB", {"Python": 0.5, "Node": 0.5}),
    ]


def busy(work: str) -> Callable[[Bench, str], list[Row]]:
    def scenario(bench: Bench, _title: str) -> list[Row]:
        return beside_the_sdk(medians(bench, work, 5), "cpu", "ms", {"Python": 0.5, "Node": 0.5})

    return scenario


def crowd(bench: Bench, _title: str) -> list[Row]:
    rows = []
    for host, found in medians(bench, "crowd", 1).items():
        growth = under(f"{host}: growth", found["late"] - found["early"], 5, "MB")
        rows += [Row(f"{host}: memory", f"{number(found['late'])} MB"), growth]
    return rows


def scenarios() -> Iterator[tuple[str, Scenario]]:
    yield "jobs: a whole process with one question", question
    yield "jobs: 1,000 tool calls", busy("tools")
    yield "jobs: 100,000 text deltas", busy("deltas")
    yield "jobs: 50 agents and 1,000 jobs", crowd
