"""Watching a real team, and telling who is there."""

from __future__ import annotations

from typing import Any

from hive_core import Event, Hive, ShutdownRequest, Snapshot, Team

from . import releases
from .waiting import wait_until
from .world import World

View = dict[tuple[str, ...], Any]


def view_of(snapshot: Snapshot) -> View:
    view: View = {}
    for team in snapshot.teams.values():
        view |= {("member", member.name): member for member in team.members}
        view |= {("presence", each.name): each.state for each in team.presence}
        view |= {("task", task.id): task for task in team.tasks}
        view |= {("mail", to, row.id): row for to, rows in team.inboxes.items() for row in rows}
    return view


def fresh_view(team: Team) -> View:
    return {
        **{("member", member.name): member for member in team.members()},
        **{("presence", each.name): each.state for each in team.presence()},
        **{("task", task.id): task for task in team.tasks.list()},
        **{("mail", to, m.id): m for to in team.inboxes() for m in team.inbox(to).messages()},
    }


def apply(view: View, event: Event) -> None:
    match event.kind:
        case "member_added":
            view["member", event.member.name] = event.member
            view["presence", event.member.name] = "idle"
        case "member_changed":
            view["member", event.member.name] = event.member
        case "member_removed":
            del view["member", event.member.name], view["presence", event.member.name]
        case "presence_changed":
            view["presence", event.presence.name] = event.presence.state
        case "message_added":
            assert ("mail", event.inbox, event.message.id) not in view
            view["mail", event.inbox, event.message.id] = event.message
        case "message_read":
            view["mail", event.inbox, event.message.id] = event.message
        case "message_taken":
            del view["mail", event.inbox, event.message.id]
        case "task_added" | "task_changed":
            view["task", event.task.id] = event.task
        case "task_removed":
            del view["task", event.task.id]
        case _:
            assert event.kind == "team_added", event


def test_the_watchers_view_ends_equal_to_a_fresh_read(world: World, hive: Hive) -> None:
    with hive.watch() as watcher:
        view = view_of(watcher.snapshot())
        lead = world.lead()

        def catch_up() -> None:
            def is_equal() -> bool:
                for event in watcher.poll(0.05):
                    apply(view, event)
                return view == fresh_view(hive.team(world.team))

            try:
                wait_until(is_equal)
            except TimeoutError:
                assert view == fresh_view(hive.team(world.team))

        bob = world.spawn(lead, "bob")
        catch_up()
        for subject in ("Draft", "Scrap"):
            lead.call("TaskCreate", subject=subject, description="Do it")
        lead.send("bob", "Start now")
        catch_up()
        ids = [task.id for task in hive.team(world.team).tasks.list()]
        lead.call("TaskUpdate", taskId=ids[0], subject="Design")
        lead.call("TaskUpdate", taskId=ids[1], status="deleted")
        bob.hear("Start now")
        bob.send("team-lead", "Started")
        catch_up()

    assert {key[1] for key in view if key[0] == "member"} == {"team-lead", "bob"}
    assert [task.subject for key, task in view.items() if key[0] == "task"] == ["Design"]


def test_presence_follows_a_teammate_to_its_end(world: World, hive: Hive) -> None:
    lead = world.lead()
    carol = world.spawn(lead, "carol")
    inbox = hive.team(world.team).inbox("team-lead")

    def becomes(state: str, name: str = "bob") -> None:
        # A new handle remembers no row that the client has drained.
        def is_so() -> bool:
            presence = Hive(world.root).team(world.team).presence()
            return [each.state for each in presence if each.name == name] == [state]

        wait_until(is_so, f"{name} to be {state}")

    def lead_takes(payload: str) -> None:
        lead.hear(payload)
        lead.say()
        wait_until(lambda: not inbox.unread(), "the lead to take its mail")
        assert bool(inbox.messages()) != world.at_least(releases.DRAINED_INBOX)

    # The lead is in mid-turn, so it takes this notice without showing it to its model.
    becomes("active", "carol")
    carol.say()
    becomes("idle", "carol")
    if world.at_least(releases.DRAINED_INBOX):
        wait_until(lambda: not inbox.messages(), "the drain")
    else:
        wait_until(inbox.messages, "the notice")
    becomes("idle", "carol")

    # Bob starts only now: a 2.1.150 lead whose turn ends just as carol's does can stop taking mail.
    hive.team(world.team).add_member("bob")
    bob = world.teammate(world.team, "bob")
    bob.call("TaskList")
    becomes("active")
    bob.say()
    lead_takes('"idle_notification","from":"bob"')
    becomes("idle")

    hive.team(world.team).send("bob", "One more thing")
    assert "One more thing" in bob.heard()
    bob.call("TaskList")
    becomes("active")
    # An older release also marks what arrives before it has marked this, and never shows that.
    wait_until(lambda: not hive.team(world.team).inbox("bob").unread(), "its mail to be marked")

    config = hive.team(world.team).path / "config.json"
    intact = config.read_bytes()
    hive.team(world.team).send("bob", ShutdownRequest(), sender="team-lead")
    bob.approve_shutdown()
    wait_until(lambda: not world.is_running("bob"), "bob to exit")
    if not world.at_least(releases.CONFIG_LOCK):
        # These releases can leave the config empty as it exits.
        config.write_bytes(intact)
    lead_takes("shutdown_approved")
    becomes("terminated")


def test_a_killed_lead_is_dead_where_its_files_can_tell(world: World, hive: Hive) -> None:
    world.lead()
    team = hive.team(world.team)
    if not world.at_least(releases.REGISTRY):
        assert team.is_lead_alive() is None
        return
    wait_until(team.is_lead_alive, "the lead to claim its team")
    world.kill("lead")
    wait_until(lambda: team.is_lead_alive() is False, "the lead to be found dead")
    assert [finding.kind for finding in hive.doctor()] == ["dead_lead"]
