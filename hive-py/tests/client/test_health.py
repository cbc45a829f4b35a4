"""The program of a spawned agent is told the truth, promptly."""

from __future__ import annotations

import json

import pytest
from hive_core import IdleNotification, Lead, NotFoundError

from . import releases
from .crew import BASH, spawn, take
from .waiting import wait_until
from .world import World

tells_retries = pytest.mark.since(releases.RETRY_ROWS, reason="older releases retry in silence")


@pytest.mark.parametrize("event", ["PreToolUse", "PostToolUse"])
def test_a_turn_that_a_hook_has_stopped_is_no_success(world: World, lead: Lead, event: str) -> None:
    world.hook(event, """echo '{"continue": false, "stopReason": "halt"}'""")
    _, model = spawn(world, lead, "bob", args=BASH)
    model.start_call("Bash", command="true")
    _, idle = take(lead, IdleNotification)
    assert idle.idle_reason == "failed"
    assert "cut short" in idle.failure_reason


@tells_retries
def test_a_wrong_key_fails_the_turn_long_before_the_client_gives_up(
    world: World, lead: Lead
) -> None:
    bob, model = spawn(world, lead, "bob")
    retries = []

    def is_over() -> bool:
        retries.append(bob.status.retry)
        return bob.state == "idle"

    model.fail_until("Bad key", is_over, 401)
    _, idle = take(lead, IdleNotification)
    assert (idle.idle_reason, "401" in idle.failure_reason) == ("failed", True)
    assert max((it.attempt for it in retries if it), default=0) <= 3


@tells_retries
def test_a_rate_limit_shows_until_the_model_answers(world: World, lead: Lead) -> None:
    bob, model = spawn(world, lead, "bob")
    model.fail("Slow down", 429)
    retry = wait_until(lambda: bob.status.retry, "a retry")
    assert (retry.attempt, retry.status, retry.error) == (1, 429, "rate_limit")
    assert (bob.state, bob.status.rate_limited_until) == ("working", retry.next_at)
    model.say("Done")
    assert take(lead, IdleNotification)[1].result == "Done"
    assert (bob.status.retry, bob.status.rate_limited_until) == (None, None)


def test_a_failed_server_and_a_reduced_start_are_problems(world: World, lead: Lead) -> None:
    servers = {"mcpServers": {"ledger": {"command": str(world.dir / "missing")}}}
    bob, _ = spawn(world, lead, "bob", args=["--mcp-config", json.dumps(servers)])
    wait_until(lambda: any("ledger" in it.reason for it in bob.problems), "the server to fail")
    ann, _ = spawn(world, lead, "ann", prompt=None, env={**world.env, "CLAUDE_CODE_SIMPLE": "1"})
    assert "CLAUDE_CODE_SIMPLE starts a reduced client" in ann.problems[0].reason


def test_a_lost_transcript_is_named_as_the_cause(world: World, lead: Lead) -> None:
    bob, model = spawn(world, lead, "bob")
    model.say()
    take(lead, IdleNotification)
    bob.stop()
    for transcript in world.root.glob("projects/*/*.jsonl"):
        transcript.unlink()
    with pytest.raises(NotFoundError, match="transcript"):
        bob.resume()
