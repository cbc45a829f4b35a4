"""Hive and a running client on the same inboxes and task list."""

from __future__ import annotations

import re
import threading
from concurrent.futures import ThreadPoolExecutor

from hive_core import Hive

from . import releases
from .waiting import TIMEOUT, wait_until
from .world import World


def test_a_teammate_hears_hive_and_the_receipt_follows(world: World, hive: Hive) -> None:
    bob = world.spawn(world.lead(), "bob")
    team = hive.team(world.team)
    text = 'Привет 🐝 <b> & "quotes"\nsecond line'

    # In mid-turn, bob takes no mail.
    receipt = team.send("bob", text, summary="greeting")
    assert team.message_state(receipt) == "queued"

    bob.say()
    assert team.wait_until_taken(receipt, timeout=TIMEOUT) in ("taken", "seen")
    assert text in bob.heard()
    assert ('teammate_id="user"' in bob.heard()) == world.at_least(releases.USER_FRAME)
    bob.say()
    assert team.wait_until_seen(receipt, timeout=TIMEOUT) == "seen"
    assert hive.team(world.team).message_state(receipt) == "seen"
    assert team.inbox("bob").unread() == []
    assert [(each.id, each.state) for each in team.history(sender="user")] == [(receipt.id, "seen")]


def test_the_client_works_on_hives_tasks_and_no_id_is_reused(world: World, hive: Hive) -> None:
    lead = world.lead()
    tasks = hive.team(world.team).tasks

    def client_creates() -> str:
        result = lead.call("TaskCreate", subject="Theirs", description="From the client")
        return re.findall(r"#(\d+)", result)[0]

    design = tasks.create("Design", description="From Hive", metadata={"app": 1})
    build = tasks.create("Build", blocked_by=[design.id])
    listed = lead.call("TaskList")
    assert "#1 [pending] Design" in listed
    assert "#2 [pending] Build [blocked by #1]" in listed

    lead.call("TaskUpdate", taskId=design.id, status="completed")
    assert (tasks.get(design.id).status, tasks.get(design.id).metadata) == ("completed", {"app": 1})
    assert [task.id for task in tasks.ready()] == [build.id]

    assert client_creates() == "3"
    tasks.delete("3")
    assert client_creates() == "4"
    lead.call("TaskUpdate", taskId="4", status="deleted")
    assert tasks.create("Ours").id == "5"
    lead.call("TaskUpdate", taskId="5", status="deleted")
    assert tasks.create("Ours").id == "6"
    tasks.clear()
    assert client_creates() == "7"
    assert [task.description for task in tasks.list()] == ["From the client"]


def test_sending_to_one_inbox_at_once_loses_nothing(world: World, hive: Hive) -> None:
    lead = world.lead()
    team = hive.team(world.team)
    team.add_member("sink")
    theirs = [f"client {n}" for n in range(15)]
    ours: list[str] = []
    done = threading.Event()

    def keep_sending() -> None:
        while not done.wait(0.005):
            ours.append(team.send("sink", f"hive {len(ours)}").text)

    def texts(sender: str) -> list[str]:
        return [row.text for row in team.inbox("sink").messages() if row.sender == sender]

    with ThreadPoolExecutor() as pool:
        sending = pool.submit(keep_sending)
        try:
            for text in theirs:
                lead.send("sink", text)
        finally:
            done.set()
        sending.result()

    assert texts("user") == ours
    assert len(ours) > len(theirs)
    if world.at_least(releases.INBOX_RETRIES):
        wait_until(lambda: len(texts("team-lead")) == len(theirs), "the client's messages")
        assert texts("team-lead") == theirs
    else:
        # This client drops its own message if anyone at all holds the lock when it tries.
        kept = texts("team-lead")
        assert kept
        assert kept == [text for text in theirs if text in kept]


def test_a_healthy_team_passes_the_doctor_and_repaired_mail_is_heard(
    world: World, hive: Hive
) -> None:
    lead = world.lead()
    bob = world.spawn(lead, "bob")
    team = hive.team(world.team)
    first, second = team.tasks.create("Design"), team.tasks.create("Build")
    lead.call("TaskUpdate", taskId=second.id, addBlockedBy=[first.id])
    lead.call("TaskCreate", subject="Ship", description="Do it")
    bob.send("team-lead", "Started")
    assert hive.doctor() == []

    team.send_many("bob", ["first survivor", "second survivor", "cut short"])
    inbox = team.inbox("bob").path
    whole = inbox.read_bytes()
    inbox.write_bytes(whole[: whole.index(b"cut short")])
    assert [(found.kind, found.path) for found in hive.doctor()] == [("damaged_file", inbox)]

    report = hive.repair()
    assert ([repair.error for repair in report.repairs], report.remaining) == ([None], [])
    heard = bob.hear("second survivor")
    assert "first survivor" in heard
    assert "cut short" not in heard
