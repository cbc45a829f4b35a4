"""The `world` fixture, run once for each release, and the marker that limits a test to some."""

from __future__ import annotations

from collections.abc import Generator, Iterator

import pytest
from hive_core import Hive, Lead

from . import releases
from .crew import processes_in
from .world import World

_LEFT_OUT = pytest.StashKey[list[str]]()


@pytest.fixture(params=releases.selected())
def release(request: pytest.FixtureRequest) -> str:
    """The version of the client under test."""
    return request.param


@pytest.fixture
def world(release: str) -> Iterator[World]:
    """An empty home in which to start that release."""
    world = World(release)
    yield world
    world.close()


@pytest.fixture
def hive(world: World) -> Hive:
    """The world's root."""
    return Hive(world.root)


@pytest.fixture
def lead(world: World, hive: Hive) -> Iterator[Lead]:
    """A program that leads a new team, and whose agents must have left no process."""
    with hive.create_team("ops").as_lead() as lead:
        yield lead
    assert processes_in(world.cwd) == []


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "since(version, reason): only that release and later ones")
    config.addinivalue_line("markers", "python_only: not from the other languages too")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    left_out = {item: reason for item in items if (reason := _reason_to_leave_out(item))}
    items[:] = [item for item in items if item not in left_out]
    config.hook.pytest_deselected(items=list(left_out))
    config.stash[_LEFT_OUT] = [f"{item.nodeid}: {reason}" for item, reason in left_out.items()]


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    if lines := terminalreporter.config.stash.get(_LEFT_OUT, []):
        terminalreporter.section("not run on these releases")
        for line in lines:
            terminalreporter.line(line)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    world = getattr(item, "funcargs", {}).get("world")
    if report.failed and report.when != "teardown" and world:
        report.sections += [(f"screen of {name}", text) for name, text in world.screens().items()]
    return report


def _reason_to_leave_out(item: pytest.Item) -> str | None:
    version = item.callspec.params.get("release") if hasattr(item, "callspec") else None
    for marker in item.iter_markers("since"):
        if version is None or len(marker.args) != 1 or not marker.kwargs.get("reason"):
            raise pytest.UsageError(
                f'{item.nodeid}: use since("VERSION", reason="...") on a test with a world'
            )
        if releases.parse(version) < releases.parse(marker.args[0]):
            return marker.kwargs["reason"]
    return None
