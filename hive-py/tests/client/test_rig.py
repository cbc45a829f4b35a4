"""The rig itself, without Hive."""

from __future__ import annotations

import json
import os

import pytest

from .isolation import NotIsolatedError
from .releases import DEFAULT, TASK_CREATED_HOOK
from .waiting import wait_until
from .world import World


def test_a_teammate_hears_its_lead(world: World) -> None:
    lead = world.lead()
    bob = world.spawn(lead, "bob")
    lead.send("bob", "hello from the lead")

    assert '<teammate-message teammate_id="team-lead"' in bob.hear("hello from the lead")
    assert [response.blocks[0]["type"] for response in bob.served] == ["text"]
    assert lead.usage().input_tokens == sum(r.usage.input_tokens for r in lead.served)
    assert len({response.usage for response in lead.served}) == len(lead.served) > 1


@pytest.mark.since(TASK_CREATED_HOOK, reason="older releases have no TaskCreated hook")
def test_a_launched_client_runs_hooks_in_the_given_environment(world: World) -> None:
    world.hook("TaskCreated", 'cat > input.json; echo "$FLAVOUR" > flavour')
    solo = world.launch("solo", ["claude"], env={"FLAVOUR": "lime and salt"})
    solo.call("TaskCreate", subject="Build", description="Do it")

    wait_until((world.cwd / "flavour").exists)
    assert (world.cwd / "flavour").read_text() == "lime and salt\n"
    assert json.loads((world.cwd / "input.json").read_text())["task_subject"] == "Build"
    assert world.is_running("solo")


@pytest.mark.parametrize("shared", [None, "net", "pid"])
def test_no_world_is_made_outside_the_isolation(
    monkeypatch: pytest.MonkeyPatch, shared: str | None
) -> None:
    outer = os.readlink(f"/proc/self/ns/{shared}") if shared else ""
    monkeypatch.setenv("HIVE_CLIENT_OUTER_NAMESPACES", outer)
    with pytest.raises(NotIsolatedError):
        World(DEFAULT[0])
