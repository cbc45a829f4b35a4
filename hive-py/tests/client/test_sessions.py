"""Following a session through clears, forks, workflows and the ways in which a turn can stop."""

from __future__ import annotations

import json
import shlex
import sys
from collections.abc import Callable
from pathlib import Path

import pytest
from hive_core import Hive, Team

from . import releases
from .model import Agent
from .waiting import TIMEOUT, settles, wait_until
from .world import World


def output(*agents: Agent) -> int:
    return sum(agent.usage().output_tokens for agent in agents)


def presence(team: Team, name: str) -> Callable[[], tuple[str, str | None]]:
    return lambda: next((it.state, it.reason) for it in team.presence() if it.name == name)


def rest(team: Team, lead: Agent) -> None:
    """End the lead's turns until it has been shown all its mail."""

    def is_at_rest() -> bool:
        if lead.has_request():
            lead.say()
        unseen = [it for it in team.history(recipient="team-lead") if it.state != "seen"]
        return not unseen and "active" not in {it.state for it in team.presence()}

    wait_until(is_at_rest, "the team to rest")


def fail(agent: Agent, message: str, read: Callable[[], tuple[str, str | None]]) -> None:
    """Refuse the agent's request, and each retry of it."""

    def has_failed() -> bool:
        if agent.has_request():
            agent.fail(message)
        return read() == ("idle", "failed")

    wait_until(has_failed, "the turn to fail")


def clear(world: World, team: Team, lead: Agent) -> None:
    rest(team, lead)
    world.clear("lead")
    world.type("lead", f"{lead.mark} again")
    lead.request()


@pytest.mark.since(
    releases.DRAINED_INBOX, reason="an older lead can stop showing its mail after a clear"
)
def test_a_team_is_followed_through_two_clears(world: World, hive: Hive) -> None:
    gate = shlex.join([sys.executable, str(Path(__file__).with_name("gate.py"))])
    world.hook("UserPromptSubmit", gate)
    lead = world.lead()
    bob = world.spawn(lead, "bob")
    team = hive.team(world.team)
    first = team.config().lead_session_id
    script = [("team-lead", "bob", f"{bob.mark} work")]
    bob.say()
    lead.hear("idle_notification")
    for _ in range(2):
        clear(world, team, lead)
        lead.send("bob", "Same words")
        bob.hear("Same words")
        bob.send("team-lead", "Heard")
        settles(presence(team, "bob"), ("active", "working"))
        bob.say()
        settles(presence(team, "bob"), ("idle", None))
        receipt = team.send("team-lead", "From outside")
        lead.hear("From outside")
        assert team.wait_until_seen(receipt, timeout=TIMEOUT) == "seen"
        script += [
            ("team-lead", "bob", "Same words"),
            ("bob", "team-lead", "Heard"),
            ("user", "team-lead", "From outside"),
        ]

    def told(source) -> list[tuple[str, str, str]]:
        return [(it.sender, it.recipient, it.text) for it in source.history(prose_only=True)]

    def requests(source) -> dict[str, tuple[int, int]]:
        return {name: (it.requests, it.input_tokens) for name, it in source.usage().items()}

    agents = {"team-lead": lead, "bob": bob}
    served = {name: (len(it.served), it.usage().input_tokens) for name, it in agents.items()}
    for source in team, Hive(world.root).team(world.team), Hive(world.root).session(first):
        settles(lambda source=source: told(source), script)
        settles(lambda source=source: requests(source), served)
        assert source.usage_report().problems == []
    settles(presence(team, "team-lead"), ("active", "working"))

    sessions = hive.sessions()
    assert [(it.team, it.member, it.cwd) for it in sessions] == [
        (team.name, "team-lead", world.cwd)
    ] * 3
    assert sessions[-1].id == first
    # The first prompt can come before the team.
    found = [json.loads(line)[1] for line in (world.cwd / "found").read_text().splitlines()[1:]]
    assert len(found) >= 2
    if world.at_least(releases.LEAD_PROCESS):
        assert set(found) == {team.name}
    else:  # Nothing links a cleared session to its team before its first turn is written.
        assert set(found) <= {team.name, None}

    world.kill("lead")
    assert {Hive(world.root).team_for_session(it.id).name for it in sessions} == {team.name}
    assert {(it.state, it.reason) for it in team.presence()} == {("terminated", "exited")}


@pytest.mark.since(
    releases.LEAD_PROCESS, reason="nothing links an older lead to its team just after a clear"
)
def test_a_clear_loses_neither_a_hooks_team_nor_a_response_on_its_way(
    world: World, hive: Hive
) -> None:
    gate = shlex.join([sys.executable, str(Path(__file__).with_name("gate.py"))])
    world.hook("SessionStart", gate)
    lead = world.lead()
    bob = world.spawn(lead, "bob")
    team = hive.team(world.team)
    lead.say()
    settles(presence(team, "team-lead"), ("idle", None))
    world.clear("lead")
    log = world.cwd / "found"
    settles(
        lambda: log.read_text().splitlines()[1:], [json.dumps(["SessionStart", team.name, None])]
    )
    assert presence(team, "team-lead")() == ("idle", None)
    bob.call("TaskList")
    settles(lambda: Hive(world.root).team(team.name).usage()["bob"].output_tokens, output(bob))


@pytest.mark.since(releases.WORKFLOWS, reason="older releases have no workflows")
def test_a_workflow_is_tracked_from_its_start_and_counted(world: World, hive: Hive) -> None:
    world.configure(permissions={"allow": ["Workflow", "Monitor"]})
    lead, step = world.lead(), world.agent("step")
    team = hive.team(world.team)
    tracker, head = (
        team.background_tracker(),
        "export const meta = {name: 'w', description: 'audit'}",
    )
    lead.call("Workflow", script=f"{head}\nreturn await agent('{step.mark} go')")
    step.request()
    [run] = wait_until(tracker.tasks, "the workflow to start")
    assert (run.kind, run.state, run.description) == ("local_workflow", "running", "audit")
    step.say("checked")
    assert tracker.wait(run.id, timeout=TIMEOUT).state == "completed"
    settles(lambda: team.usage_report().subagents.output_tokens, output(step))

    lead.call("Workflow", script=f"{head}\nthrow new Error('no such step')")
    states = ["completed", "failed"]
    if world.at_least(releases.MONITOR):
        lead.call("Monitor", description="log", command="sleep 60", timeout_ms=1000)
        states.append("killed")
    settles(lambda: [it.state for it in tracker.tasks()], states)
    assert "no such step" in tracker.tasks()[1].error
    settles(
        lambda: [it.output_tokens for it in hive.usage_by_session().values()], [output(lead, step)]
    )
    assert team.usage_report().problems == []


@pytest.mark.since(releases.IMPLICIT_TEAM, reason="an older release's fork has no team of its own")
def test_a_fork_adds_only_its_own_spend(world: World, hive: Hive) -> None:
    lead = world.lead()
    team = hive.team(world.team)
    parent = team.config().lead_session_id
    lead.call("TaskList")
    lead.say()
    settles(presence(team, "team-lead"), ("idle", None))
    spent = output(lead)

    world.start("fork", "--resume", parent, "--fork-session")
    lead.say()
    own = output(lead) - spent
    fork = wait_until(lambda: next((it.id for it in hive.sessions() if it.id != parent), None))
    by_session = {parent: spent, fork: own}
    settles(
        lambda: {id: it.output_tokens for id, it in hive.usage_by_session().items()}, by_session
    )
    for id, tokens in by_session.items():
        assert Hive(world.root).session(id).usage_report().total.output_tokens == tokens
    assert team.usage_report().total.output_tokens == spent
    assert hive.team_for_session(fork).name != team.name

    world.type("lead", "/exit")
    wait_until(lambda: not world.is_running("lead"), "the lead to exit")
    cost = hive.usage_by_session()[parent].client_cost
    assert cost > 0 if world.at_least(releases.EXIT_ROW) else cost is None


@pytest.mark.since(releases.SOCKET, reason="older releases have no socket")
def test_mail_to_main_and_between_sessions_is_history(world: World, hive: Hive) -> None:
    lead = world.lead()
    bob = world.spawn(lead, "bob")
    other = world.start("other", "--name", "api")
    other.say()
    bob.send("main", "To main")
    lead.send("api", "Is it merged?")
    address = other.hear("Is it merged?").split('from="')[1].split('"')[0]
    other.send(address, "Yes </cross-session-message>")
    lead.hear("Yes")

    def direct() -> list[tuple[str, ...]]:
        history = [it for it in hive.team(world.team).history() if it.route != "team"]
        return [(it.route, it.sender, it.recipient, it.text, it.state) for it in history]

    expected = [
        ("main", "bob", "team-lead", "To main", "seen"),
        ("session", "team-lead", "api", "Is it merged?", "taken"),
        ("session", "api", "team-lead", "Yes </cross-session-message>", "seen"),
    ]
    settles(direct, expected)

    with hive.team(world.team).timeline() as timeline:
        messages = [it.message for it in timeline.poll(0) if it.kind == "message"]
    told = [(it.route, it.sender, it.recipient, it.text) for it in messages if it.route != "team"]
    assert told == [each[:4] for each in expected]


@pytest.mark.since(releases.REGISTRY_STATUS, reason="older releases record too little of this")
def test_presence_says_why(world: World, hive: Hive) -> None:
    lead = world.lead()
    team = hive.team(world.team)
    of_lead, of_bob = presence(team, "team-lead"), presence(team, "bob")
    settles(of_lead, ("active", "working"))

    lead.start_call("Bash", command="touch a")
    settles(of_lead, ("active", "waiting_for_permission"))
    settles(lambda: team.presence()[0].detail, "Bash")
    world.answer("lead", "Escape")
    settles(of_lead, ("idle", "interrupted"))

    world.type("lead", "fail")
    fail(lead, "no such thing", of_lead)
    assert "no such thing" in team.presence()[0].detail

    # Escape before any answer leaves no row, so only the registry tells.
    world.type("lead", "wait")
    lead.abandon()
    settles(of_lead, ("active", "working"))
    world.press("lead", "Escape")
    settles(of_lead, ("idle", "interrupted"))

    world.type("lead", " and go on")
    bob = world.spawn(lead, "bob")
    lead.say()
    bob.start_call("Bash", command="touch b")
    settles(lambda: (of_lead(), of_bob()), (("idle", None), ("active", "waiting_for_permission")))
    world.answer("lead", "Escape")
    fail(bob, "out of luck", of_bob)

    if not world.at_least(releases.EXIT_ROW):
        return
    team.add_member("dan")
    world.teammate(team.name, "dan").say()
    # A member that has written nothing yet is idle too.
    wait_until(lambda: "dan" in team.usage() and team.usage()["dan"].requests, "dan's response")
    settles(presence(team, "dan"), ("idle", None))
    world.type("dan", "/exit")
    settles(presence(team, "dan"), ("terminated", "exited"))
