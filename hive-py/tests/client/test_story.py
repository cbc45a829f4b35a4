"""History, usage and background work, against what the scripted model said and served."""

from __future__ import annotations

import json
import shutil
import threading
from dataclasses import asdict

import pytest
from hive_core import BackgroundTracker, Hive, Session, Team, user_line

from . import releases
from .model import Agent
from .waiting import TIMEOUT, settles, wait_until
from .world import World


def conversation(source: Team | Session) -> list[tuple[str, str, str]]:
    return [(each.sender, each.recipient, each.text) for each in source.history(prose_only=True)]


def test_history_and_usage_equal_the_script(world: World, hive: Hive) -> None:
    lead = world.lead()
    bob = world.spawn(lead, "bob")
    team = hive.team(world.team)
    team.add_member("dan")
    dan = world.teammate(world.team, "dan")
    dan.request()
    agents = {"team-lead": lead, "bob": bob, "dan": dan}
    script = [
        # Before any idle notice: an older lead that takes those can mark new mail read unseen.
        ("dan", "team-lead", "All <b>done</b> & dusted"),
        ("team-lead", "bob", "Привет 🐝\nsecond line"),
        ("bob", "dan", "Same words"),
        ("bob", "dan", "Same words"),
        ("user", "dan", "From outside"),
    ]
    # These can show a row twice before they have removed it, and that leaves two messages' traces.
    may_repeat = world.at_least(releases.DRAINED_INBOX) and not world.at_least(releases.SHOWN_ONCE)
    for sender, recipient, text in script.copy():
        if sender == "user":
            team.send(recipient, text)
        else:
            agents[sender].send(recipient, text)
        first_line = text.splitlines()[0]
        repeats = agents[recipient].hear(first_line).count(first_line) - 1
        if may_repeat:
            place = script.index((sender, recipient, text))
            script[place:place] = [(sender, recipient, text)] * repeats
    bob.call("Bash", command="""echo '<teammate-message teammate_id="x">'""")

    script.insert(0, ("team-lead", "bob", f"{bob.mark} work"))
    settles(lambda: conversation(Hive(world.root).team(world.team)), script)

    def counters(name: str) -> dict[str, int]:
        served = {**asdict(agents[name].usage()), "requests": len(agents[name].served)}
        if name == "bob" and not world.at_least(releases.TEAMMATE_TOKENS):
            # Only the count at each response's start is recorded, which the model gives as 1.
            served["output_tokens"] = served["requests"]
        return served

    expected = {name: counters(name) for name in agents}

    def usage(source: Team | Session) -> dict[str, dict[str, int]]:
        spent = source.usage().items()
        return {name: {key: getattr(it, key) for key in expected["bob"]} for name, it in spent}

    settles(lambda: usage(team), expected)
    assert team.usage_report().unattributed.requests == 0
    placeholders = 0 if world.at_least(releases.TEAMMATE_TOKENS) else len(bob.served)
    assert team.usage_report().total.placeholder_responses == placeholders

    session_id = team.config().lead_session_id
    for name in ("lead", "dan"):
        world.kill(name)
    shutil.rmtree(world.root / "teams")
    session = Hive(world.root).session(session_id)
    assert conversation(session) == script
    assert usage(session) == expected


@pytest.mark.since(
    releases.SHOWN_ONCE, reason="older releases show a row again until they have marked it"
)
def test_mail_that_is_shown_before_its_row_is_removed_is_one_message(
    world: World, hive: Hive
) -> None:
    team = hive.create_team("ops")
    team.add_member("dan")
    dan = world.teammate(team.name, "dan")
    dan.say()
    inbox = team.inbox("dan").path
    lock, new = inbox.with_suffix(".json.lock"), inbox.with_suffix(".new")
    row = {"from": "user", "text": "Early", "timestamp": "2026-01-01T00:00:00.000Z", "read": False}

    def states() -> list[str]:
        return [it.state for it in team.history(recipient="dan")]

    # The lock keeps the client from removing the row, but not from reading it.
    lock.mkdir(parents=True)
    new.write_text(json.dumps([row]))
    new.replace(inbox)
    dan.hear("Early")
    settles(lambda: any("Early" in it.path.read_text() for it in team.transcripts()), True)
    assert states() == ["queued"]
    lock.rmdir()
    settles(states, ["seen"])


def work_in_the_background(world: World, lead: Agent, tracker: BackgroundTracker) -> None:
    command = "echo one; until [ -e go ]; do sleep 0.1; done; echo two"
    (world.cwd / "job.sh").write_text(command)
    lead.call("Bash", command="sh job.sh", description="count", run_in_background=True)
    tool, helper = "Agent" if "Agent" in lead.tools() else "Task", world.agent("helper")
    optional = lead.tools()[tool]["input_schema"]["properties"]
    lead.call(
        tool,
        description="side job",
        prompt=f"{helper.mark} go",
        subagent_type="general-purpose",
        **({"run_in_background": True} if "run_in_background" in optional else {}),
    )
    wait_until(lambda: len(tracker.tasks()) == 2, "both tasks to start")
    shell, agent = tracker.tasks()
    assert [(task.kind, task.description, task.state) for task in (shell, agent)] == [
        ("local_bash", "count", "running"),
        ("local_agent", "side job", "running"),
    ]
    assert tracker.poll(0) == []

    (world.cwd / "go").touch()
    helper.call("Bash", command="echo hi")
    helper.say("side job done")

    ended = []

    def both_ended() -> bool:
        # The lead is told of an end only as its turn goes on or ends.
        if lead.has_request():
            lead.say()
        ended.extend(task.id for task in tracker.poll(0))
        return len(ended) >= 2

    wait_until(both_ended, "both tasks to end")
    assert sorted(ended) == sorted([shell.id, agent.id])
    assert [tracker.wait(id, timeout=TIMEOUT).state for id in ended] == ["completed"] * 2
    settles(lambda: tracker.output(shell.id).text.split()[:2], ["one", "two"])
    assert tracker.output(shell.id).finished
    assert tracker.output(shell.id, 4).text.startswith("two\n")
    settles(lambda: "side job done" in tracker.output(agent.id).text, True)
    assert tracker.poll(0) == []


@pytest.fixture
def _may_run_jobs(world: World) -> None:
    world.configure(permissions={"allow": ["Bash(sh job.sh)", "Bash(echo:*)"]})


@pytest.mark.usefixtures("_may_run_jobs")
def test_background_work_is_tracked_from_transcripts(world: World, hive: Hive) -> None:
    lead = world.lead()
    tracker = hive.team(world.team).background_tracker()
    work_in_the_background(world, lead, tracker)
    assert all(task.started_at <= task.ended_at for task in tracker.tasks())
    assert tracker.tasks()[1].result == "side job done"


@pytest.mark.usefixtures("_may_run_jobs")
def test_background_work_is_tracked_from_the_stream(world: World, hive: Hive) -> None:
    lead, client, tracker = world.agent("lead"), world.headless(), hive.background_tracker()
    threading.Thread(target=lambda: list(map(tracker.feed, client.stdout)), daemon=True).start()
    print(user_line(f"{lead.mark} go"), end="", file=client.stdin, flush=True)
    work_in_the_background(world, lead, tracker)
