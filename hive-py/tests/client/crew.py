"""What the tests of spawned agents share."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any, TypeVar

from hive_core import Agent as Spawned
from hive_core import Lead, Message

from .model import Agent
from .waiting import TIMEOUT, wait_until
from .world import World

P = TypeVar("P")

BASH = ["--allowedTools", "Bash"]


def spawn(world: World, lead: Lead, name: str, **options: Any) -> tuple[Spawned, Agent]:
    """An agent that is in its first turn, and the script of its model."""
    model = world.agent(name)
    usual = {"prompt": f"{model.mark} go", "cwd": world.cwd, "env": world.env}
    agent = lead.spawn(name, program=world.program, **{**usual, **options})
    return agent, model


def take(lead: Lead, kind: type[P]) -> tuple[Message, P]:
    """The lead's oldest unread message with such a payload, once there is one."""

    def find() -> tuple[Message, P] | None:
        mail = lead.receive(timeout=TIMEOUT)
        return next(((it, it.payload) for it in mail if isinstance(it.payload, kind)), None)

    found = wait_until(find, kind.__name__)
    lead.acknowledge(found[0])
    return found


def start_sleep(world: World, model: Agent) -> None:
    """Has the model start a long command, and waits until that runs."""
    model.start_call("Bash", command="touch asleep; sleep 30")
    wait_until(lambda: is_sleeping(world), "the command to start")


def start_subagent(model: Agent, helper: Agent) -> None:
    """Has the model start a subagent in the background, whose script is `helper`."""
    job = {"description": "help", "prompt": helper.mark, "subagent_type": "general-purpose"}
    model.call("Agent" if "Agent" in model.tools() else "Task", **job, run_in_background=True)


def is_sleeping(world: World) -> bool:
    return "sleep 30" in processes_in(world.cwd)


def processes_in(folder: Path) -> list[str]:
    """The command lines of the processes that work within that folder, and of Hive's watchdogs."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            command = (process / "cmdline").read_text().replace("\0", " ").strip()
            if "hive-watchdog" in command or (process / "cwd").readlink().is_relative_to(folder):
                found.append(command)
    return found
