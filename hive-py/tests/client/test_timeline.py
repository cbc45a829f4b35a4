"""The timeline of a real team, against the script."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
from hive_core import ConflictError, Hive, Message, NotFoundError, Team, Timeline, TimelineEntry

from . import releases
from .model import Agent, Json
from .test_taking_part import next_request
from .waiting import TIMEOUT, settles, wait_until
from .world import World

HERE = Path(__file__).parent
PROGRAMS = {
    "python": [sys.executable, str(HERE / "consumer.py")],
    "node": [shutil.which("node"), str(HERE / "consumer.mjs")],
}


class Consumer:
    """A process that stores the timeline."""

    def __init__(self, world: World, language: str) -> None:
        self.world, self.program = world, PROGRAMS[language]
        self.journal, self.store = world.dir / "journal.jsonl", world.dir / "store.jsonl"
        self.store.touch()
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        arguments = [self.world.root, self.world.team, self.journal, self.store]
        env = {key: self.world.env[key] for key in ("HOME", "TMPDIR", "LANG")}
        self.process = subprocess.Popen([*self.program, *arguments], env=env)

    def kill(self) -> None:
        assert self.process.poll() is None, "the consumer has ended by itself"
        self.process.kill()
        self.process.wait()

    def entries(self) -> list[Json]:
        return [json.loads(line) for line in self.store.read_text().split("\n")[:-1]]

    def conversations(self) -> dict[tuple[str, str], list[str]]:
        texts = defaultdict(list)
        for message in (it["message"] for it in self.entries() if it["kind"] == "message"):
            if message.get("payload") is None:
                texts[message["sender"], message["recipient"]].append(message["text"])
        return dict(texts)


@pytest.fixture(params=PROGRAMS)
def consumer(request: pytest.FixtureRequest, world: World) -> Iterator[Consumer]:
    consumer = Consumer(world, request.param)
    yield consumer
    if consumer.process:
        consumer.process.kill()
        consumer.process.wait()


class Follower:
    """A timeline in this process, with all that it has given."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline, self.entries = timeline, []

    def of(self, member: str, *kinds: str) -> list[TimelineEntry]:
        self.entries += self.timeline.poll(0.02)
        return [it for it in self.entries if it.member == member and it.kind in kinds]

    def story(self, member: str) -> list[tuple[object, ...]]:
        """What the member did and was told, in a few words for each entry."""
        words = {
            "user_prompt": lambda it: [it.text],
            "agent_text": lambda it: [it.text],
            "tool_started": lambda it: [it.tool],
            "tool_ended": lambda it: [it.is_error, *[path.name for path in it.changed_files]],
            "permission_requested": lambda it: [it.tool],
            "permission_answered": lambda it: [it.allowed],
            "turn_ended": lambda it: [it.outcome, it.text],
        }
        return [(it.kind, *words[it.kind](it)) for it in self.of(member, *words)]


def let_lead_drain(world: World, team: Team) -> None:
    """Some leads show their mail twice if their turn ends before they have removed its rows."""
    if world.at_least(releases.DRAINED_INBOX) and not world.at_least(releases.SHOWN_ONCE):
        settles(lambda: list(team.inbox("team-lead").messages()), [])


def rest(world: World, team: Team, agent: Agent, name: str) -> None:
    """End the agent's turns until it has been shown all the mail that it will be."""
    live, last_turn = Follower(team.timeline()), time.monotonic()

    def is_at_rest() -> bool:
        nonlocal last_turn
        if agent.has_request():
            if name == "team-lead":
                let_lead_drain(world, team)
            agent.say()
            last_turn = time.monotonic()
        is_shown = all(it.state == "seen" for it in team.history(recipient=name))
        # Under load, the older releases never show some mail, or stop taking it.
        has_given_up = (
            not world.at_least(releases.DRAINED_INBOX) and time.monotonic() - last_turn > 10
        )
        kinds = ("user_prompt", "message_state_changed", "tool_started", "turn_ended")
        # The timeline can still be holding back the start of the turn that has shown the last mail.
        is_idle = any((it.name, it.state) == (name, "idle") for it in team.presence())
        has_ended = live.of(name, *kinds)[-1].kind == "turn_ended"
        return (is_shown or has_given_up) and is_idle and has_ended

    with live.timeline:
        wait_until(is_at_rest, f"{name} to rest")


def end_team(world: World, team: Team, lead: Agent, bob: Agent) -> None:
    if world.at_least(releases.IMPLICIT_TEAM):
        rest(world, team, bob, "bob")
        rest(world, team, lead, "team-lead")
        world.type("lead", "/exit")
        # Some releases ask first, since the teammate is still there.
        wait_until(lambda: not world.is_running("lead") or "Exit anyway" in world.screen("lead"))
        if world.is_running("lead"):
            world.press("lead", "Enter")
    else:
        lead.send("bob", {"type": "shutdown_request", "reason": "Done"})
        bob.approve_shutdown()
        settles(lambda: team.usage()["bob"].requests, len(bob.served))
        with suppress(NotFoundError):  # The lead may have done it.
            team.remove_member("bob")
        assert '"success":true' in lead.call("TeamDelete").replace(" ", "")
    # A late write of an older client can make the folder again.
    wait_until(lambda: not (team.path / "config.json").exists(), "the team to end")


def test_a_consumer_that_is_killed_gets_each_message_once_and_in_order(
    world: World, hive: Hive, consumer: Consumer
) -> None:
    lead = world.lead()
    bob = world.spawn(lead, "bob")
    team, agents = hive.team(world.team), {"team-lead": lead, "bob": bob}
    script = {("team-lead", "bob"): [f"{bob.mark} work"]}

    def send(sender: str, recipient: str, *texts: str) -> None:
        for text in texts:
            if sender in agents:
                agents[sender].send(recipient, text)
            else:
                team.send(recipient, text, sender=sender)
            script.setdefault((sender, recipient), []).append(text)

    def talk(own: str) -> None:
        """The lead and bob are both in mid-turn, so none of this is shown yet."""
        send("bob", "team-lead", "Same words", own, "Same words")
        send("ci", "team-lead", "Same words", "Same words", own)
        send("team-lead", "bob", "Same words", "Same words", own)

    def wake() -> None:
        world.type("lead", f"{lead.mark} go on")
        lead.request()
        send("team-lead", "bob", "Wake up")
        bob.hear("Wake up")

    consumer.start()
    talk("One")
    # Mail from outside that the newest lead took before the consumer read it comes after the turn.
    pairs = [
        pair for pair in script if pair[0] in agents or not world.at_least(releases.DRAINED_INBOX)
    ]
    settles(lambda: [*map(consumer.conversations().get, pairs)], [script[it] for it in pairs])

    # The newest lead takes this mail out of its inbox, and no file holds the outside rows until its
    # turn ends. The consumer is back before that, and must not let later rows overtake them.
    consumer.kill()
    talk("Two")
    if world.at_least(releases.DRAINED_INBOX):
        settles(lambda: list(team.inbox("team-lead").messages()), [])
    consumer.start()
    talk("Three")
    # In the other order, a 2.1.150 lead can stop taking its mail.
    rest(world, team, bob, "bob")
    if world.at_least(releases.DRAINED_INBOX):
        # A slow lead shows the mail that nobody read in one turn, and later rows in the next.
        let_lead_drain(world, team)
        lead.say()
        lead.request()
        time.sleep(2)
    rest(world, team, lead, "team-lead")
    settles(consumer.conversations, script)

    consumer.kill()
    world.clear("lead")
    wake()
    send("bob", "team-lead", "Same words", "Four")
    consumer.start()
    send("bob", "team-lead", "Same words", "Five")
    send("team-lead", "bob", "Same words", "Five")
    settles(consumer.conversations, script)

    consumer.kill()
    send("bob", "team-lead", "Same words", "Six")
    send("team-lead", "bob", "Same words", "Six")
    end_team(world, team, lead, bob)
    consumer.start()
    assert consumer.process.wait(TIMEOUT) == 0

    entries = consumer.entries()
    assert consumer.conversations() == script
    assert [it["seq"] for it in entries] == list(range(1, len(entries) + 1))
    assert [it["kind"] for it in entries] == [it.kind for it in hive.read_journal(consumer.journal)]
    assert entries[-1]["kind"] == "team_ended"
    assert [it for it in entries if it["kind"] == "problem"] == []
    report = hive.journal_report(consumer.journal)
    for name, agent in agents.items():
        assert report.members[name].usage.input_tokens == agent.usage().input_tokens


def test_the_entries_and_the_report_equal_the_script(world: World, hive: Hive) -> None:
    world.configure(permissions={"allow": ["Write", "Edit", "Bash(echo:*)"]})
    lead, file = world.lead(), world.cwd / "a.txt"
    team, journal = hive.team(world.team), world.dir / "journal.jsonl"
    live = Follower(team.timeline(journal=journal))
    bob = world.spawn(lead, "bob")

    lead.call("TaskCreate", subject="Build", description="Do it")
    task = next(iter(team.tasks.list())).id
    bob.call("TaskUpdate", taskId=task, owner="bob", status="in_progress")
    bob.call("Write", file_path=str(file), content="one")
    bob.call("Edit", file_path=str(file), old_string="two", new_string="three")
    bob.call("Edit", file_path=str(file), old_string="one", new_string="two")
    bob.call("TaskUpdate", taskId=task, status="completed")
    bob.say("Built")
    calls = [("TaskUpdate", False), ("Write", False, "a.txt"), ("Edit", True)]
    calls += [("Edit", False, "a.txt"), ("TaskUpdate", False)]
    story = [it for tool, *end in calls for it in [("tool_started", tool), ("tool_ended", *end)]]
    story += [("agent_text", "Built"), ("turn_ended", "completed", "Built")]
    settles(lambda: live.story("bob")[: len(story)], story)
    assert live.of("bob", "tool_started")[1].input == {"file_path": str(file), "content": "one"}
    assert "not found" in live.of("bob", "tool_ended")[2].result

    lead.call("Bash", command="echo hi", description="greet", run_in_background=True)
    rest(world, team, bob, "bob")
    rest(world, team, lead, "team-lead")

    def background() -> list[tuple[str, str]]:
        if lead.has_request():
            lead.say()
        runs = live.of("team-lead", "background_started", "background_ended")
        return [(it.task.description, it.task.state) for it in runs]

    settles(background, [("greet", "running"), ("greet", "completed")])
    rest(world, team, lead, "team-lead")
    world.type("lead", "Now fail")

    def last_turn() -> tuple[str, bool]:
        if lead.has_request():
            lead.fail("no such thing")
        end = live.of("team-lead", "turn_ended")[-1]
        return end.outcome, "no such thing" in (end.error or "")

    settles(last_turn, ("failed", True))
    typed = [it.text for it in live.of("team-lead", "user_prompt")]
    assert typed == [f"{lead.mark} go", "Now fail"]

    report = live.timeline.report()
    [built] = report.tasks
    assert (built.subject, built.owner, built.status) == ("Build", "bob", "completed")
    assert built.duration_ms > 0
    assert report.members["bob"].tools == {"Edit": 2, "TaskUpdate": 2, "Write": 1}
    assert report.members["bob"].changed_files == [file]
    assert report.problems == []
    for name, spent in team.usage().items():
        assert report.members[name].usage.models == spent.models
    assert report == hive.journal_report(journal)
    # One that starts only now reads the same from the files.
    assert Follower(team.timeline()).story("bob") == live.story("bob")


def test_permission_requests_and_their_answers_are_told_once(world: World, hive: Hive) -> None:
    team = hive.create_team("ops")
    team.add_member("dan")
    lead, live = team.as_lead(), Follower(team.timeline())
    dan = world.teammate(team.name, "dan")
    dan.request()
    world.wait_for_turn(hive, team.name, "dan", active=True)
    story = [("user_prompt", f"{dan.mark} go")]

    def is_recorded(command: str) -> bool:
        rows = [line for it in team.transcripts() for line in it.path.read_text().splitlines()]
        return any(command in row and '"type":"assistant"' in row for row in rows)

    for is_allowed in True, False:
        dan.start_call("Bash", command=f"touch {is_allowed}")
        request = next_request(lead, "permission_request")
        # A request is held only briefly for its call's row, which a busy client can write later.
        wait_until(partial(is_recorded, f"touch {is_allowed}"), "the call's row")
        wait_until(lambda: live.story("dan")[-1:] == [("permission_requested", "Bash")])
        lead.allow(request) if is_allowed else lead.deny(request, "No")
        live.story("dan")
        dan.request()
        story += [
            ("tool_started", "Bash"),
            ("permission_requested", "Bash"),
            ("permission_answered", is_allowed),
            ("tool_ended", not is_allowed),
        ]
        settles(lambda: live.story("dan"), story)


def test_a_users_own_answers_and_interruption_are_told(world: World, hive: Hive) -> None:
    lead = world.lead()
    live = Follower(hive.team(world.team).timeline())
    for name, key in ("a", "Enter"), ("b", "Escape"):
        lead.start_call("Bash", command=f"touch {name}")
        world.answer("lead", key)
    story = [("user_prompt", f"{lead.mark} go")]
    if not world.at_least(releases.IMPLICIT_TEAM):
        story += [("tool_started", "TeamCreate"), ("tool_ended", False)]
    # Only the answers that a release records are told. Some record a refusal as an interrupt.
    recorded = {True: releases.PERMISSION_DECISION, False: releases.MARKED_INTERRUPT}
    for is_allowed, since in recorded.items():
        story.append(("tool_started", "Bash"))
        if world.at_least(since):
            story += [("permission_requested", "Bash"), ("permission_answered", is_allowed)]
        story.append(("tool_ended", not is_allowed))
    settles(lambda: live.story("team-lead"), [*story, ("turn_ended", "interrupted", "")])


def test_a_text_that_a_stop_hook_objects_to_ends_no_turn(world: World, hive: Hive) -> None:
    block = world.block_next_stop()
    team = hive.create_team("ops")
    team.add_member("bob")
    me, bob = team.as_lead(), world.teammate(team.name, "bob")
    with team.timeline() as timeline, ThreadPoolExecutor() as pool:
        ends = (it.text for it in timeline if it.kind == "turn_ended")
        bob.say("Ready")
        assert next(ends) == "Ready"
        [transcript] = hive.root.glob("projects/*/*.jsonl")
        wait_until(lambda: "stop_hook_summary" in transcript.read_text(), "the hook's first run")
        block()
        asked = pool.submit(me.ask, "bob", "Is it safe?", accept_final_text=True, timeout=TIMEOUT)
        bob.hear("Is it safe?")
        bob.say("Yes")
        ended = pool.submit(next, ends)
        bob.hear("Run the tests")
        bob.say("No")
        assert (asked.result().text, ended.result(TIMEOUT)) == ("No", "No")


@pytest.mark.parametrize("place", ["in-process", "own process"])
def test_ask_takes_a_final_text_and_fails_with_the_turn(
    world: World, hive: Hive, place: str
) -> None:
    if place == "in-process":
        bob = world.spawn(world.lead(), "bob")
        team = hive.team(world.team)
        me = team.join("script")
    else:
        team = hive.create_team("ops")
        team.add_member("bob")
        me, bob = team.as_lead(), world.teammate(team.name, "bob")
        bob.request()
    pool = ThreadPoolExecutor()

    def ask(question: str) -> Future[Message]:
        answer = pool.submit(me.ask, "bob", question, accept_final_text=True, timeout=TIMEOUT)
        wait_until(lambda: question in [it.text for it in team.history()], "the question")
        return answer

    # The turn that is running as the question comes is not the one that answers it.
    answer = ask("Which port?")
    bob.say("Not the answer")
    assert "Which port?" in bob.heard()
    bob.call("TaskList")
    bob.say("8080")
    assert (answer.result().sender, answer.result().text) == ("bob", "8080")

    answer = ask("Which host?")
    bob.hear("Which host?")
    bob.send(me.name, "localhost")
    bob.say("I have answered")
    assert answer.result().text == "localhost"

    if world.at_least(releases.EMPTY_RESPONSE):  # It has a model that has said nothing go on.
        answer = ask("Which user?")
        bob.hear("Which user?")
        bob.say("")
        bob.say("root")
        assert answer.result().text == "root"

    answer = ask("Which key?")
    bob.hear("Which key?")
    wait_until(lambda: answer.done() or (bob.has_request() and bob.fail("no such thing")))
    with pytest.raises(ConflictError, match="no such thing"):
        answer.result()
