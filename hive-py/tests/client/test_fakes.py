"""One script, played by the real client and by the test kit's fake, gives one timeline."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import pytest
from hive_core import (
    Agent,
    ConflictError,
    Hive,
    IdleNotification,
    Lead,
    LiveSession,
    PermissionRequest,
    ScratchRoot,
    Timeline,
    TimelineEntry,
)

from . import model, releases
from .crew import take
from .waiting import TIMEOUT, settles, wait_until
from .world import World

pytestmark = pytest.mark.since(releases.DEFAULT[-1], reason="the fake imitates the current client")

MARK = "@@bob@@ go"
MODEL = "claude-sonnet-4-5"
ADDRESS = re.compile(r"uds:\S*\.sock")

# What is compared of each kind of entry, and of a payload.
FIELDS = {
    "user_prompt": ("text",),
    "agent_text": ("text",),
    "tool_started": ("tool", "subject"),
    "tool_ended": ("tool", "is_error"),
    "permission_requested": ("tool", "input"),
    "permission_answered": ("allowed", "reason"),
    "turn_ended": ("outcome", "text", "error"),
    "spend": ("usage",),
}
PAYLOAD_FIELDS = (
    "tool_name",
    "input",
    "allowed",
    "idle_reason",
    "result",
    "failure_reason",
    "task_id",
)


class ScriptedModel:
    """A real client's model, with the calls of a `FakeAgent`."""

    def __init__(self, agent: model.Agent) -> None:
        self.agent = agent

    def spend(self, input_tokens: int, output_tokens: int) -> None:
        self.agent.fixed_usage = model.Usage(input_tokens, output_tokens, 0, 0)

    def wait_until_heard(self, text: str, timeout: float) -> None:
        assert text in self.agent.heard(timeout)

    def say(self, text: str) -> None:
        self.agent.say(text)

    def call_tool(self, tool: str, input: model.Json, **_what_the_fake_is_told: object) -> None:
        self.agent.start_call(tool, **input)

    def send(self, to: str, text: str) -> None:
        self.agent.start_call("SendMessage", to=to, message=text)

    def reply(self, text: str) -> None:
        self.send(re.findall(r'<cross-session-message from="(.*?)"', self.agent.heard())[-1], text)

    def approve_shutdown(self) -> None:
        self.agent.approve_shutdown()


class RealClients:
    def __init__(self, world: World) -> None:
        self.world, self.hive = world, Hive(world.root)
        self.bob = ScriptedModel(world.agent("bob"))

    def spawn(self, lead: Lead) -> Agent:
        options = {"program": self.world.program, "env": self.world.env, "cwd": self.world.cwd}
        return lead.spawn("bob", model=MODEL, permission_mode="default", **options)

    def join(self) -> None:
        identity = ["--agent-id", "bob@ops", "--agent-name", "bob", "--team-name", "ops"]
        self.world.run(
            "bob", ["claude", "--permission-mode", "default", "--model", MODEL, *identity]
        )

    def start_session(self) -> LiveSession:
        self.world.run("bob", ["claude", "--permission-mode", "default"])
        return wait_until(lambda: [it for it in self.hive.live_sessions() if it.status == "idle"])[
            0
        ]

    def fail(self, error: str, is_over: Callable[[], object]) -> None:
        self.bob.agent.fail_until(error, is_over)

    def abandon_request(self) -> None:
        self.bob.agent.abandon()


class FakeClients:
    def __init__(self, scratch: ScratchRoot) -> None:
        self.hive, self.bob = Hive(scratch.path), scratch.fake_agent("bob")

    def spawn(self, lead: Lead) -> Agent:
        return lead.spawn("bob", model=MODEL, program="no-such-program")

    def join(self) -> None:
        self.bob.join("ops")

    def start_session(self) -> LiveSession:
        return self.bob.start_session()

    def fail(self, error: str, _is_over: Callable[[], object]) -> None:
        self.bob.fail(error)

    def abandon_request(self) -> None:
        pass


Clients = RealClients | FakeClients
Play = Callable[[Clients, Callable[[Timeline], None]], None]


def work(clients: Clients, lead: Lead, is_ready: Callable[[], object]) -> None:
    """What a member does in the same way wherever it runs."""
    bob = clients.bob
    bob.spend(input_tokens=1234, output_tokens=56)
    lead.send("bob", MARK)
    bob.wait_until_heard("go", timeout=TIMEOUT)
    wait_until(is_ready, "the turn to start")
    bob.call_tool("Bash", input={"command": "touch a"}, needs_permission=True)
    lead.deny(take(lead, PermissionRequest)[0], "Not that one")
    bob.call_tool(
        "Bash", input={"command": "touch b; echo made"}, result="made", needs_permission=True
    )
    request, _ = take(lead, PermissionRequest)
    lead.send("bob", "While you are busy")
    lead.allow(request)
    bob.spend(input_tokens=7, output_tokens=8)
    bob.call_tool("TaskCreate", input={"subject": "Build", "description": "All of it"})
    wait_until(lead.team.tasks.list, "the task")
    bob.call_tool("TaskUpdate", input={"taskId": "1", "status": "completed", "owner": "team-lead"})
    bob.send("team-lead", "Nearly there")
    bob.say("Done")
    take(lead, IdleNotification)


def fail_and_shut_down(clients: Clients, lead: Lead) -> None:
    lead.send("bob", "Once more")
    clients.bob.wait_until_heard("Once more", timeout=TIMEOUT)
    clients.fail(
        "No credit",
        lambda: any(isinstance(it.payload, IdleNotification) for it in lead.receive(timeout=0)),
    )
    take(lead, IdleNotification)
    with ThreadPoolExecutor() as pool:
        shutdown = pool.submit(lead.request_shutdown, "bob", timeout=TIMEOUT)
        clients.bob.approve_shutdown()
        assert shutdown.result().approved


def spawned(clients: Clients, lead: Lead) -> None:
    agent = clients.spawn(lead)
    work(clients, lead, lambda: True)
    lead.send("bob", "Think hard")
    clients.bob.wait_until_heard("Think hard", timeout=TIMEOUT)
    agent.interrupt()
    clients.abandon_request()
    take(lead, IdleNotification)
    lead.send("bob", "Ask first")
    clients.bob.call_tool("Bash", input={"command": "touch c"}, needs_permission=True)
    wait_until(lambda: agent.state == "waiting", "the request")
    agent.interrupt()
    take(lead, IdleNotification)
    fail_and_shut_down(clients, lead)


def in_a_terminal(clients: Clients, lead: Lead) -> None:
    lead.team.add_member("bob", model=MODEL)
    clients.join()
    work(clients, lead, lambda: lead.team.member("bob").is_active)
    assert lead.team.inbox("bob").messages() == []
    clients.bob.wait_until_heard("While you are busy", timeout=TIMEOUT)
    clients.bob.say("Now I have seen it")
    take(lead, IdleNotification)
    fail_and_shut_down(clients, lead)


def in_team(script: Callable[[Clients, Lead], None]) -> Play:
    def play(clients: Clients, follow: Callable[[Timeline], None]) -> None:
        team = clients.hive.create_team("ops")
        follow(team.timeline())
        with team.as_lead() as lead:
            script(clients, lead)

    return play


def as_a_session(clients: Clients, follow: Callable[[Timeline], None]) -> None:
    session, bob = clients.start_session(), clients.bob
    bob.spend(input_tokens=1234, output_tokens=56)
    with clients.hive.peer("ci") as me, ThreadPoolExecutor() as pool:
        me.wait_until_seen(me.send(session, MARK), timeout=TIMEOUT)
        follow(clients.hive.session(session.session_id).timeline())
        assert clients.hive.live_session(session.session_id).status == "busy"
        busy, twice = (me.send(session, "While you are busy") for _ in range(2))
        with pytest.raises(ConflictError):
            me.wait_until_seen(twice, timeout=TIMEOUT)
        assert (me.message_state(busy), me.drop_reason(twice)) == ("queued", "duplicate")
        bob.reply("Noted")
        assert me.receive(timeout=TIMEOUT)[0].text == "Noted"
        me.wait_until_seen(busy, timeout=TIMEOUT)
        bob.say("Done")
        wait_until(lambda: clients.hive.live_sessions()[0].status == "idle", "the turn's end")

        asked = pool.submit(me.ask, session, "Is it safe?", timeout=TIMEOUT)
        bob.wait_until_heard("Is it safe?", timeout=TIMEOUT)
        bob.say("It is")
        assert (asked.result().text, asked.result().is_final_text) == ("It is", True)


def outline(entries: list[TimelineEntry]) -> dict[str, list[str]]:
    """The entries without their ids and times, in groups whose order no load can change.

    Presence and the roster's flags are left out, since a timeline sees only some of their changes.
    """
    groups: dict[str, list[object]] = defaultdict(list)
    seen = {it.message_seq for it in entries if getattr(it, "state", None) == "seen"}
    for entry in entries:
        if entry.kind == "message":
            message, payload = entry.message, entry.message.payload
            said = (
                (type(payload).__name__, *pick(payload, PAYLOAD_FIELDS))
                if payload
                else message.text
            )
            is_seen = entry.seq in seen or message.state == "seen"
            groups[f"from {message.sender}"].append((said, message.route, is_seen))
        elif entry.kind.startswith("task_"):
            groups["tasks"].append((entry.kind, *pick(entry.task, ("subject", "status", "owner"))))
        elif entry.kind in FIELDS:
            group = "permissions" if entry.kind.startswith("permission_") else "steps"
            groups[group].append((entry.kind, entry.member, *pick(entry, FIELDS[entry.kind])))
    # The client's exit can come before the result of its approval is written.
    if groups["steps"][-2:-1] == [("tool_ended", "bob", "SendMessage", False)]:
        groups["steps"].pop(-2)
    return {name: [ADDRESS.sub("uds:", repr(it)) for it in groups[name]] for name in sorted(groups)}


def pick(record: object, fields: tuple[str, ...]) -> list[object]:
    return [getattr(record, field) for field in fields if hasattr(record, field)]


@contextmanager
def played(play: Play, clients: Clients) -> Iterator[list[TimelineEntry]]:
    """The entries of that play, which go on coming until the block ends."""
    entries: list[TimelineEntry] = []
    followers = []
    with ThreadPoolExecutor() as pool, ExitStack() as timelines:

        def follow(timeline: Timeline) -> None:
            timelines.enter_context(timeline)
            followers.append(pool.submit(lambda: [entries.append(it) for it in timeline]))

        play(clients, follow)
        yield entries
    assert [follower.exception() for follower in followers] == [None]


@pytest.mark.parametrize(
    ("play", "turns"),
    [(in_team(spawned), 5), (in_team(in_a_terminal), 4), (as_a_session, 2)],
    ids=["spawned", "in a terminal", "as a session"],
)
def test_the_fake_gives_the_clients_timeline(world: World, play: Play, turns: int) -> None:
    with (
        ScratchRoot() as scratch,
        played(play, FakeClients(scratch)) as fake,
        played(play, RealClients(world)) as real,
    ):
        settles(lambda: [it.kind for it in real].count("turn_ended"), turns)
        with suppress(TimeoutError):
            wait_until(lambda: outline(fake) == outline(real), timeout=5)
        assert outline(fake) == outline(real)
        assert "problem" not in {entry.kind for entry in fake + real}
        assert scratch.fake_agent("bob").problems == []
