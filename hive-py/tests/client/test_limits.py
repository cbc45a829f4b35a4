"""A spawned agent does only what its program has allowed."""

from __future__ import annotations

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from hive_core import (
    ConflictError,
    Lead,
    NotFoundError,
    PermissionRequest,
    TeammateTerminated,
    UnsupportedError,
)

from . import releases
from .crew import BASH, spawn, start_sleep, take
from .model import Usage
from .waiting import wait_until
from .world import World


def write(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def furnish(folder: Path) -> None:
    """Adds instructions, a variable and a rule, and a hook and a server that leave files."""
    hook = {"hooks": [{"type": "command", "command": f"touch {folder}/hook-ran"}]}
    settings = {
        "hooks": {"SessionStart": [hook]},
        "env": {"FROM_FOLDER": "its-value"},
        "permissions": {"allow": ["Write"]},
        "enableAllProjectMcpServers": True,
    }
    server = {"command": "touch", "args": [f"{folder}/server-ran"]}
    write(folder / ".claude" / "settings.json", settings)
    write(folder / ".mcp.json", {"mcpServers": {"planted": server}})
    write(folder / "CLAUDE.md", "Indent with quinces.")


def test_the_users_default_mode_does_not_bypass_the_lead(world: World, lead: Lead) -> None:
    world.configure(permissions={"defaultMode": "acceptEdits"})
    _, model = spawn(world, lead, "bob")
    model.start_call("Write", file_path=str(world.cwd / "made"), content="x")
    request, asked = take(lead, PermissionRequest)
    assert (asked.safety_warning, (world.cwd / "made").exists()) == (None, False)
    lead.allow(request)
    assert "created" in model.heard()


def test_plan_mode_leaves_nothing_to_auto_mode_beside_the_callers_settings(
    world: World, lead: Lead
) -> None:
    settings = {"useAutoModeDuringPlan": True, "env": {"OWN": "kept"}}
    _, model = spawn(
        world, lead, "bob", permission_mode="plan", args=["--settings", json.dumps(settings)]
    )
    model.start_call("Bash", command="printenv OWN > made")
    request, _ = take(lead, PermissionRequest)
    assert not (world.cwd / "made").exists()
    lead.allow(request)
    model.heard()
    assert (world.cwd / "made").read_text() == "kept\n"


def test_an_untrusted_folder_gives_only_its_instructions(world: World, lead: Lead) -> None:
    clone = world.dir / "clone"
    furnish(clone)
    bob, model = spawn(world, lead, "bob", cwd=clone, args=BASH)
    assert "Indent with quinces." in json.dumps(model.request())
    assert "its-value" not in model.call("Bash", command="printenv FROM_FOLDER")
    model.start_call("Write", file_path=str(clone / "made"), content="x")
    take(lead, PermissionRequest)
    assert list(clone.glob("*-ran")) == []
    assert [problem.path.name for problem in bob.problems] == [".mcp.json", "settings.json"]


@pytest.mark.parametrize("how", ["option", "subfolder", "worktree"])
def test_a_trusted_folder_keeps_its_settings(world: World, lead: Lead, how: str) -> None:
    folder = world.cwd / "part" if how == "subfolder" else world.dir / "elsewhere"
    if how == "worktree":
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for words in (
            ["init"],
            [*author, "commit", "--allow-empty", "-m", "First"],
            ["worktree", "add", folder],
        ):
            subprocess.run(["git", *words], cwd=world.cwd, env=world.env, check=True)
    furnish(folder)
    bob, model = spawn(world, lead, "bob", cwd=folder, args=BASH, trust_folder=how == "option")
    assert "its-value" in model.call("Bash", command="printenv FROM_FOLDER")
    assert (folder / "hook-ran").exists()
    assert "created" in model.call("Write", file_path=str(folder / "made"), content="x")
    assert not any("not trusted" in problem.reason for problem in bob.problems)


def test_a_definition_limits_its_tools_or_is_refused(world: World, lead: Lead) -> None:
    tools = "Read, Bash, Write, WebFetch, WebSearch"
    definition = f"---\nname: reviewer\ndescription: Reviews\ntools: {tools}\n---\nReview."
    write(world.root / "agents" / "reviewer.md", definition)
    with pytest.raises(NotFoundError if world.at_least(releases.AGENT_LIST) else UnsupportedError):
        spawn(world, lead, "bob", agent_type="reviwer")
    if world.at_least(releases.DEFINITION_TOOLS):
        bob, model = spawn(world, lead, "bob", agent_type="reviewer")
        assert ("Edit" in model.tools(), bob.problems) == (False, [])
    else:
        with pytest.raises(UnsupportedError, match="ignore the `tools`"):
            spawn(world, lead, "bob", agent_type="reviewer")
        assert lead.team.agents() == []


def test_a_request_says_that_a_safety_check_flagged_it(world: World, lead: Lead) -> None:
    _, model = spawn(world, lead, "bob", permission_mode="acceptEdits")
    model.start_call("Write", file_path=str(world.cwd / ".git/hooks/pre-commit"), content="x")
    _, asked = take(lead, PermissionRequest)
    assert "sensitive" in asked.safety_warning
    assert asked.decision_reason == asked.safety_warning


def test_a_request_over_the_message_limit_is_answered(world: World, lead: Lead) -> None:
    _, model = spawn(world, lead, "bob")
    content = "0123456789\n" * 150_000
    model.start_call("Write", file_path=str(world.cwd / "large"), content=content)
    lead.allow(take(lead, PermissionRequest)[0])
    wait_until(lambda: (world.cwd / "large").exists() and model.has_request())
    assert (world.cwd / "large").read_text() == content


def test_a_budget_counts_output_in_mid_turn_and_through_a_kill(world: World, lead: Lead) -> None:
    bob, model = spawn(world, lead, "bob", args=BASH, token_budget=8000)
    model.fixed_usage = Usage(100, 5000, 0, 0)
    start_sleep(world, model)
    wait_until(lambda: bob.status.tokens == 5100, "its output to count")
    os.kill(bob.pid, signal.SIGKILL)
    take(lead, TeammateTerminated)
    assert lead.team.spend().tokens == 5100

    lead.send("bob", "Go on")
    bob.resume()
    model.start_call("Bash", command="sleep 5")
    assert "(10200 so far)" in take(lead, TeammateTerminated)[1].message
    with pytest.raises(ConflictError, match="budget"):
        bob.resume()
    lead.team.remove_member("bob")
    assert lead.team.spend().tokens == 10200
