"""Browsing what the client writes: branches, compactions, titles, results and attention."""

from __future__ import annotations

import base64
import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from hive_core import Hive, Session, SessionInfo, Turn

from . import releases
from .model import QUESTION, Agent
from .waiting import TIMEOUT, settles, wait_until
from .world import World

ID = "11111111-1111-4111-8111-111111111111"
PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def line(turn: Turn) -> str:
    words = (getattr(it, "tool", None) or getattr(it, "text", it.kind) for it in turn.items)
    return " ".join([f"{(turn.prompt or '').rpartition('@@ ')[2]}:", *words])


def story(hive: Hive, id: str = ID) -> list[str]:
    """A line for each turn but the commands, from a handle that has read nothing."""
    turns = Hive(hive.root).session(id).conversation()
    assert turns.problems == []
    return [line(turn) for turn in turns if not (turn.prompt or "").startswith("/")]


def info(hive: Hive, id: str = ID) -> SessionInfo:
    return wait_until(lambda: next((it for it in hive.sessions() if it.id == id), None))


def start(world: World, hive: Hive, *flags: str) -> tuple[Agent, Session]:
    agent = world.start("agent", "--session-id", ID, *flags)
    agent.request()
    return agent, hive.session(info(hive).id)


def end_turn(world: World, agent: Agent, session: Session, text: str) -> None:
    agent.say(text)
    settles(lambda: [it.outcome for it in session.conversation(last=1)], ["completed"])
    wait_until(lambda: "esc to interrupt" not in world.screen("agent"))


def talk(world: World, agent: Agent, session: Session, prompt: str) -> None:
    world.type("agent", prompt)
    assert prompt in agent.heard()
    settles(lambda: session.conversation(last=1)[0].prompt, prompt)
    end_turn(world, agent, session, prompt.upper())


def rewind(world: World, prompt: str) -> None:
    """Take back the last turn. The client offers its prompt for editing, which is cleared."""

    def is_selected(screen: str) -> bool:
        return screen.rpartition("\u276f")[2].strip().startswith(prompt)

    world.type("agent", "/rewind")
    wait_until(lambda: "(current)" in world.screen("agent"))
    world.press_until("agent", "Up", is_selected)
    world.press_until("agent", "Enter", lambda screen: "(current)" not in screen)
    if "Never mind" in world.screen("agent"):
        world.press_until("agent", "Enter", lambda screen: "Never mind" not in screen)
    if world.version == releases.REWIND_WITHOUT_PROMPT:
        wait_until(lambda: prompt not in world.screen("agent"))
        return
    wait_until(lambda: is_selected(world.screen("agent")))
    world.press_until("agent", "C-u", lambda screen: not is_selected(screen))


def resume(world: World, agent: Agent, prompt: str, *flags: str) -> None:
    command = ["claude", "-p", "--resume", ID, *flags, "--", prompt]
    with subprocess.Popen(command, env=world.env, cwd=world.cwd, stdin=subprocess.DEVNULL) as child:
        assert prompt in agent.heard()
        agent.say(prompt.upper())
    assert child.returncode == 0


def test_a_rewind_a_rename_and_a_compaction(world: World, hive: Hive) -> None:
    with hive.timeline(from_now=True) as feed:
        agent, session = start(world, hive)
        end_turn(world, agent, session, "GO")
        talk(world, agent, session, "wrong")
        abandoned = session.conversation(last=1)[0].cursor
        rewind(world, "wrong")
        talk(world, agent, session, "better")
        assert story(hive) == ["go: GO", "better: BETTER"]
        [hit] = hive.search("wrong", kinds=["text"])
        [turn] = session.conversation(at=hit.cursor)
        assert (line(turn), turn.is_abandoned) == ("wrong: WRONG", True)

        world.type("agent", "/rename Mine")
        settles(lambda: info(hive).title, "Mine")
        world.type("agent", "/compact")

        def compactions() -> list[str | None]:
            if agent.has_request():
                agent.say("<summary>So far</summary>")
            items = (item for turn in session.conversation() for item in turn.items)
            return [item.summary for item in items if item.kind == "compaction" and item.summary]

        assert len(wait_until(compactions, "the compaction")) == 1
        wait_until(lambda: "Compacted" in world.screen("agent"))
        world.type("agent", "last")
        # The mark may be gone with the summary, and then the model just says "ok".
        wait_until(lambda: compactions() and story(hive)[-1] == "last: ok", "the last answer")
        told = [each.replace(" compaction", "") for each in story(hive)]
        assert told == ["go: GO", "better: BETTER", "last: ok"]
        assert (info(hive).title, info(hive).first_prompt) == ("Mine", f"{agent.mark} go")

        entries = []
        while not any(it.kind == "agent_text" and it.text == "ok" for it in entries):
            entries += feed.poll(TIMEOUT) or pytest.fail(f"the feed has only {entries}")
    kinds = [it.kind for it in entries if it.kind in ("agent_text", "rewound", "compacted")]
    assert " ".join(kinds) == "agent_text agent_text rewound agent_text compacted agent_text"
    assert [it.cursor for it in entries if it.kind == "rewound"] == [abandoned]
    assert {it.session_id for it in entries} == {ID}


def test_a_fork_and_a_resume_at_an_earlier_row(world: World, hive: Hive) -> None:
    agent, session = start(world, hive)
    end_turn(world, agent, session, "GO")
    talk(world, agent, session, "two")
    world.type("agent", "/exit")
    wait_until(lambda: not world.is_running("agent"))

    resume(world, agent, "forked", "--fork-session")
    fork, original = hive.sessions()
    assert story(hive, fork.id) == ["go: GO", "two: TWO", "forked: FORKED"]
    assert (story(hive), original.continued_as) == (["go: GO", "two: TWO"], None)

    rows = map(json.loads, original.path.read_text().splitlines())
    first_answer = next(row["uuid"] for row in rows if row["type"] == "assistant")
    resume(world, agent, "anew", "--resume-session-at", first_answer)
    assert story(hive) == ["go: GO", "anew: ANEW"]

    # What the fork has copied is told once, and counted once.
    with hive.timeline() as feed:
        said = [(it.session_id, it.text) for it in feed.poll(0) if it.kind == "agent_text"]
    assert said == [(ID, "GO"), (ID, "TWO"), (fork.id, "FORKED"), (ID, "ANEW")]
    [total] = hive.usage()
    assert total.input_tokens == agent.usage().input_tokens


def test_parallel_calls_their_results_and_their_changes(world: World, hive: Hive) -> None:
    old, new, image = (world.cwd / name for name in ("old.txt", "new.txt", "pixel.png"))
    old.write_text("one\n\ttwo\nthree\n")
    image.write_bytes(base64.b64decode(PIXEL))
    agent, session = start(world, hive, "--allowedTools", "Bash,Write,Edit")
    helper, task = world.agent("helper"), "Agent" if "Agent" in agent.tools() else "Task"
    agent.start_calls(
        ("Read", {"file_path": str(old)}),
        ("Bash", {"command": "seq 30000; echo Gr''üße"}),
        ("Read", {"file_path": str(image)}),
        thinking="Hm",
    )
    agent.call("Write", file_path=str(new), content="fresh\n")
    for before, after in (("two", "2"), ("three", "3")):
        agent.call("Edit", file_path=str(old), old_string=before, new_string=after)
    agent.start_call(
        task, description="help", prompt=f"{helper.mark} look", subagent_type="general-purpose"
    )
    helper.say("Seen")
    agent.say("Done")
    expected = f"go: Hm Read Bash Read Write Edit Edit {task}"
    wait_until(lambda: story(hive)[0].startswith(f"{expected} Done"), "the turn")

    _, read, bash, look, *_, started = session.conversation()[0].items[:8]
    assert "three" in read.result.text
    assert bash.result.is_cut
    whole = session.content(bash.result.cursor).text
    assert whole.split() == [*map(str, range(1, 30001)), "Grüße"]
    assert [hit.cursor for hit in hive.search("GRÜßE")] == [bash.result.cursor]
    [shown] = session.content(look.result.cursor).images
    assert base64.b64decode(shown.data).startswith(b"\x89PNG")
    settles(
        lambda: list(map(line, session.conversation(subagent=started.subagent))), ["look: Seen"]
    )

    changes = {change.path: change for change in session.changes()}
    assert (changes.keys(), changes[new].is_new, changes[new].added) == ({old, new}, True, 1)
    assert changes[old].diff.endswith("@@ -1,3 +1,3 @@\n one\n-\ttwo\n-three\n+\t2\n+3\n")
    last = agent.served[-1]
    assert session.context().model == info(hive).model == last.model


@pytest.mark.since(releases.REGISTRY_STATUS, reason="older records have no status")
def test_a_running_session_says_what_it_waits_for(world: World, hive: Hive) -> None:
    def attention() -> tuple[str, str | None] | None:
        return (found := info(hive).attention) and (found.kind, found.tool)

    agent, session = start(world, hive)
    assert (info(hive).is_running, attention()) == (True, None)
    for tool, arguments, kind in (
        ("Bash", {"command": "touch made"}, "permission"),
        ("AskUserQuestion", QUESTION, "question"),
    ):
        agent.start_call(tool, **arguments)
        settles(attention, (kind, tool))
        wait_until(lambda: world.press("agent", "Enter") or agent.has_request(), "the result")
        settles(attention, None)
    agent.fail_until("Broken", attention)
    assert attention() == ("failed", None)
    assert "Broken" in info(hive).attention.detail

    world.type("agent", "again")
    settles(lambda: session.conversation(last=1)[0].prompt, "again")
    world.kill("agent")
    assert (info(hive).is_running, attention()) == (False, None)
    assert [turn.outcome for turn in session.conversation()] == ["failed", "cut_off"]


@pytest.mark.since(releases.LEAD_PROCESS, reason="older rows do not name their first session")
def test_a_cleared_session_names_the_next(world: World, hive: Hive) -> None:
    agent, session = start(world, hive)
    end_turn(world, agent, session, "GO")
    world.clear("agent")
    settles(lambda: [it.is_empty for it in hive.sessions()], [True, False])
    world.type("agent", f"{agent.mark} anew")
    agent.say("ANEW")
    later = wait_until(lambda: info(hive).continued_as)
    settles(lambda: story(hive, later), ["anew: ANEW"])
    assert [(it.id, it.is_running) for it in hive.sessions()] == [(later, True), (ID, False)]


@pytest.mark.since(releases.BACKGROUND_SESSIONS, reason="older releases have no --bg")
def test_a_background_session_is_listed(world: World, hive: Hive) -> None:
    # Its daemon puts sockets in /tmp, whatever TMPDIR says. So it gets a /tmp of its own.
    script = """exec 3<"$1" 4<"$2"; mount -t tmpfs none /tmp; mkdir -p "$1" "$2"
        mount -c --bind /proc/self/fd/3 "$1"; mount -c --bind /proc/self/fd/4 "$2"
        cd "$1/project"; readlink /proc/self/ns/mnt > namespace; shift 2; exec "$@" 3<&- 4<&-"""
    # An older daemon does not pass the model's address on to its clients.
    world.configure(env={"ANTHROPIC_BASE_URL": world.model.url})
    agent = world.agent("job")
    client = ["claude", "--bg", "--permission-mode", "default", f"{agent.mark} go"]
    private = ["unshare", "--mount", "sh", "-ec", script, "sh", world.dir, releases.CACHE]
    try:
        world.run("job", [*map(str, private), *client])
        agent.start_call("Bash", command="touch made")
        job = wait_until(lambda: next((it for it in hive.sessions() if it.attention), None))
        assert (job.is_background, job.attention.kind) == (True, "permission")
        settles(lambda: story(hive, job.id), ["go: Bash"])
    finally:
        end_processes_of((world.cwd / "namespace").read_text().strip())


def end_processes_of(namespace: str) -> None:
    """The daemon starts another client for each that ends, so this goes on until none is left."""

    def is_empty() -> bool:
        found = False
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.readlink(process / "ns/mnt") == namespace:
                    found = True
                    os.kill(int(process.name), signal.SIGKILL)
        return not found

    wait_until(is_empty, "the daemon to end")
