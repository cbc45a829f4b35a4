"""Every call once, in blocking style. `test_calls.py` plays these through both faces."""

import json
import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import hive_core as core
import pytest
from hive_core import Draft, NotFoundError, PermissionRequest, Price, WaitTimeoutError
from support import BROWSED, PATIENCE, RECORDED, STORED_JOURNAL, STUB_CLIENT, texts, until

PAYLOADS = [
    core.TaskAssignment("1", "Build"),
    core.IdleNotification(summary="done"),
    core.ShutdownRequest(reason="done"),
    core.ShutdownApproved("r"),
    core.ShutdownRejected("r", "busy"),
    core.PlanApprovalRequest("plan"),
    core.PlanApprovalResponse("r", True),
    core.PermissionRequest("Bash", input={"snake_case": [1]}),
    core.PermissionResponse("r", False, error="no"),
    core.TeammateTerminated("gone"),
    core.UnknownPayload("mine", {"a_b": 1}),
]


def crew(hive):
    team = hive.create_team("crew", lead_session_id="s1", cwd=hive.root)
    team.add_member("bob", model="opus", extra={"a_b": 1})
    return team


def teams(hive):
    team = crew(hive)
    assert hive.teams() == ["crew"]
    assert hive.team("crew") == hive.team_for_session("s1") == hive.team_for_directory(hive.root)
    assert (team.name, team.path) == ("crew", hive.root / "teams" / "crew")
    assert team.update_config(description="new") == team.config()
    assert team.update_member("bob", color="red") == team.member("bob")
    assert team.members() == [team.lead(), team.member("bob")]
    assert team.is_lead_alive() is None
    later = datetime.now(timezone.utc) + timedelta(days=1)
    assert {each.state for each in team.presence(now=later, active_within=1)} == {"idle"}
    assert team.read_json("app.json") is None
    assert team.update_json("app.json", lambda _: {"runs": []}) == {"runs": []}
    team.update_json("app.json", lambda state: state["runs"].append(1))
    assert team.read_json("app.json") == {"runs": [1]}
    hive.create_team("twin", cwd=hive.root)
    with pytest.raises(core.AmbiguousError) as raised:
        hive.team_for_directory(hive.root)
    assert raised.value.candidates == raised.value.to_dict()["candidates"] == ["crew", "twin"]
    assert team.remove_member("bob") == []
    assert team.delete(force=True) is None


def mail(hive):
    team = crew(hive)
    inbox = team.inbox("bob")
    assert (inbox.name, inbox.path.name) == ("bob", "bob.json")
    receipt = team.send("bob", "one", sender="me", summary="s", color="red", id="m1")
    team.send_many("bob", ("two", Draft("three", sender="you")))
    assert [each.error for each in team.broadcast("four")] == [None, None]
    assert texts(inbox.unread()) == ["one", "two", "three", "four"]
    assert team.message_state(receipt) == "queued"
    assert inbox.mark_read({"m1"}) == 1
    assert team.wait_until_taken(receipt) == "taken"
    with pytest.raises(WaitTimeoutError):
        team.wait_until_seen(receipt, timeout=0)
    assert texts(inbox.prune(keep=0)) == ["one"]
    team.send_many("bob", PAYLOADS)
    assert [type(each.payload) for each in inbox.messages()[3:]] == list(map(type, PAYLOADS))
    assert team.inboxes() == ["bob", "team-lead"]


def tasks(hive):
    board = crew(hive).tasks
    first = board.create("Design", description="d", active_form="Designing", metadata={"a_b": 1})
    second = board.create("Build", blocked_by=[first.id])
    assert (board.name, board.path, hive.task_lists()) == (
        "crew",
        hive.root / "tasks/crew",
        ["crew"],
    )
    assert board.list() == board.list_all() == board.ready() + board.blocked()
    assert hive.task_list("crew").get(second.id) == second
    assert "Design" in board.to_mermaid()
    assert board.assign("1", "bob").owner == board.update("1", subject="Plan").owner == "bob"
    assert board.update("1", owner=None).owner is None
    assert board.claim_next("bob", where=lambda task: task.subject == "other") is None
    assert board.claim_next("bob").id == board.release("1").id == board.claim("1", "bob").id
    assert len(board.release_all("bob")) == 1
    assert board.complete("1").status == "completed"
    assert (board.delete("2").subject, board.clear()) == ("Build", 1)


def watching(hive):
    with hive.watch() as watcher:

        def sees(kind):
            while kind not in [event.kind for event in watcher.poll(PATIENCE) or pytest.fail(kind)]:
                pass

        team = hive.create_team("crew")
        sees("team_added")
        for kind, change in {
            "member_added": lambda: team.add_member("bob"),
            "member_changed": lambda: team.update_member("bob", model="opus"),
            "message_added": lambda: team.send("bob", "hi", id="m1"),
            "message_read": lambda: team.inbox("bob").mark_read(["m1"]),
            "message_taken": lambda: team.inbox("bob").prune(),
            "presence_changed": lambda: team.send("team-lead", "hi", sender="bob"),
            "task_added": lambda: team.tasks.create("Build"),
            "task_changed": lambda: team.tasks.complete("1"),
            "task_removed": lambda: team.tasks.delete("1"),
            "problem": lambda: team.inbox("bob").path.write_text("[oops"),
            "member_removed": lambda: team.remove_member("bob"),
        }.items():
            change()
            sees(kind)
        assert list(watcher.snapshot().teams) == ["crew"]
        with team.watch(polling=True, poll_interval=0.01) as own, team.tasks.watch() as board:
            assert own.is_polling
            team.tasks.create("Ship")
            assert next(iter(board)).task.subject == "Ship"
            board.close()
            assert list(board) == []
        team.delete()
        sees("team_removed")
    assert watcher.is_closed


def following(hive):
    team, journal = crew(hive), hive.root / "crew.jsonl"
    receipt = team.send("bob", "hi", extra={"a_b": 1})
    with team.timeline(journal=journal, polling=True, poll_interval=0.01) as timeline:
        *_, last = timeline.poll(PATIENCE)
        assert (last.kind, last.message.id, last.message.extra) == (
            "message",
            receipt.id,
            {"a_b": 1},
        )
        team.tasks.create("Build")
        assert "| Build |" in timeline.report().to_markdown()
        assert not timeline.has_ended
    assert timeline.is_closed
    team.delete(force=True)
    timeline = hive.resume_timeline(journal, after=last.seq)
    assert [entry.kind for entry in timeline] == ["task_added", "team_ended"]
    assert (timeline.has_ended, timeline.poll(), timeline.close()) == (True, [], None)

    assert len({entry.kind for entry in hive.read_journal(STORED_JOURNAL)}) == 23
    [model] = hive.journal_report(STORED_JOURNAL).total.usage.models
    total = hive.journal_report(STORED_JOURNAL, {model: Price(0, 1e6, 0, 0)}).total
    assert total.cost.total == total.usage.output_tokens > 0


def talking(hive):
    team = crew(hive)
    lead = team.as_lead()
    with team.join("linter") as me, ThreadPoolExecutor() as meanwhile:
        assert (me.name, me.team, lead.name, lead.team) == ("linter", team, "team-lead", team)
        for asker, other in (me, lead), (lead, me):
            answer = meanwhile.submit(
                asker.ask, other.name, "Safe?", id=asker.name, timeout=PATIENCE
            )
            other.reply(other.receive()[0], "Yes", color="red")
            assert answer.result().text == "Yes"
            asker.send(other.name, "Thanks")
            assert other.acknowledge(other.receive()) == 1

        for respond, approved in (lead.approve_plan, True), (lead.reject_plan, False):
            answer = meanwhile.submit(me.request_plan_approval, "plan", timeout=PATIENCE)
            respond(lead.receive()[0], *([] if approved else ["Shorter"]))
            assert answer.result().approved is approved

        me.send("team-lead", PermissionRequest("Bash"))
        lead.allow(lead.receive()[0], input={"command": "ls"})
        me.send("team-lead", PermissionRequest("Bash"))
        lead.deny(lead.receive()[0], "No")
        assert [each.payload.allowed for each in me.receive()] == [True, False]
    with pytest.raises(NotFoundError):
        team.member("linter")


def working(hive):
    team = hive.create_team("crew", lead_session_id="s1")
    lead, me = team.as_lead(), team.join("linter")
    assert me.wait(timeout=0) is None
    team.tasks.create("Lint")
    assert me.wait(where=lambda task: task.subject).task.id == "1"
    assert me.complete(me.claim_next().id).status == "completed"
    me.notify_idle()
    assert lead.wait_until_done(["1"]) is lead.wait_until_idle(timeout=PATIENCE) is None
    with ThreadPoolExecutor() as meanwhile:
        answer = meanwhile.submit(lead.request_shutdown, "linter", timeout=PATIENCE)
        me.reject_shutdown(me.receive()[0], "Busy")
        assert answer.result() == core.ShutdownAnswer(False, "Busy")
        answer = meanwhile.submit(lead.request_shutdown, "linter", reason="Done", timeout=PATIENCE)
        me.approve_shutdown(me.receive()[0])
        assert answer.result().approved
    assert me.leave() == lead.reclaim_tasks() == []
    assert lead.register("dan", program="never-run", model="opus").command[0] == "never-run"


RETRY = """echo '{"type":"system","subtype":"api_retry","error_status":429}'"""


def running(hive):
    team = hive.create_team("crew", cwd=hive.root.parent)
    with team.as_lead() as lead:
        lead.set_budget(tokens=10_000, dollars=9.5)
        ann = lead.spawn("ann", prompt="ASK", program=STUB_CLIENT, env={"A": "b"}, args=["-x"])
        [request] = lead.receive(timeout=PATIENCE)
        assert (ann.name, ann.state, ann.exit, ann.problems) == ("ann", "waiting", None, [])
        with pytest.raises(core.InvalidInputError, match="always"):
            lead.allow(request, input={}, always=True)
        assert '"permission_updates":[7]' in lead.allow(request, always=True).text
        lead.wait_until_idle(timeout=PATIENCE)
        ann.say("HOLD")
        assert (ann.interrupt(), ann.stop(), ann.pid) == (True, [], None)
        lead.agent("ann").resume(env={"STUB_TURN": RETRY}, dollar_budget=5, trust_folder=True)
        assert team.agents() == [ann.status]
        assert (team.spend().tokens, team.spend().dollar_budget) == (ann.status.tokens, 9.5)
        ann.say("SCRIPT")
        until(lambda: ann.status.retry)
        assert ann.status.rate_limited_until == ann.status.retry.next_at
    assert (ann.state, ann.exit.reason, lead.close()) == ("stopped", "stopped", None)


def relaying(hive):
    team = crew(hive)
    with team.relay() as relay:
        assert relay.next_batch(timeout=0) is None
        team.send("team-lead", "Done", sender="bob")
        batch = relay.next_batch()
        assert "Done" in batch.line
        assert relay.acknowledge(batch) is None
        assert relay.say("Go on") == core.user_line("Go on")
    assert texts(team.sent_messages()) == ["Done", "Go on"]
    team.relay().close()


def transcripts(hive):
    shutil.copytree(RECORDED, hive.root)
    team = hive.team("alpha")
    session = hive.session(team.config().lead_session_id)
    assert session.id == team.config().lead_session_id
    for source in team, session:
        [entry] = source.history(last=1, since=datetime(2020, 1, 1, tzinfo=timezone.utc))
        assert source.history(after=entry.cursor) == []
        assert source.usage() == source.usage_report().members
        assert hive.read_transcript(source.transcripts()[0].path).rows
        with source.timeline() as timeline:
            assert "turn_ended" in [entry.kind for entry in timeline.poll(0)]
        assert [run.state for run in source.background_tracker().poll(0)] == ["killed", "failed"]
    usage, price = team.usage()["bob"], Price(1e6, 0, 0, 0)
    [(model, spent)] = usage.models.items()
    assert usage.cost({model: price}) == spent.cost(price) == usage.input_tokens == 8144


def whole_root(hive):
    shutil.copytree(RECORDED, hive.root)
    total = hive.team("alpha").usage_report().total
    shutil.rmtree(hive.root / "teams")
    lead, dan = hive.sessions()
    assert [(each.team, each.member) for each in (dan, lead)] == [
        ("alpha", "dan"),
        ("alpha", "team-lead"),
    ]
    spent = hive.usage_by_session()
    assert spent[dan.id].input_tokens + spent[lead.id].input_tokens == total.input_tokens

    fast = {"input_tokens": 10, "speed": "fast", "cache_creation": {"ephemeral_1h_input_tokens": 1}}
    rows = [
        {"type": "assistant", "message": {"id": "1", "model": "big", "usage": fast}},
        {"type": "assistant", "message": {"id": "2", "model": "odd", "usage": {}}},
        {"type": "cost-state", "totalCostUSD": 0.5},
    ]
    lead.path.with_name("new.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    big = {
        "input_cost_per_token": 1,
        "output_cost_per_token": 1,
        "cache_creation_input_token_cost_above_1hr": 4,
        "input_cost_per_token_above_200k_tokens": 2,
        "provider_specific_entry": {"fast": 3},
    }
    usage = hive.usage_by_session()["new"]
    report = usage.cost_report(core.prices_from_litellm(json.dumps({"big": big}).encode()))
    assert (report.models, list(report.unpriced), usage.client_cost) == ({"big": 42}, ["odd"], 0.5)


def browsing(hive):
    shutil.copytree(BROWSED, hive.root / "projects" / "p")
    [info] = hive.sessions(limit=5)
    assert (info.title, hive.sessions(after=info.cursor)) == ("Mine", [])
    session = hive.session(info.id)
    [turn] = session.conversation(last=1)
    kinds = ["image", "thinking", "tool", "prompt", "compaction", "notice", "text"]
    assert [item.kind for item in turn.items] == kinds
    assert session.conversation(before=turn.cursor) == []
    assert session.content(turn.items[0].cursor).images[0].media_type == "image/png"
    assert session.context(window=100).fraction == 0.3
    assert session.changes()[0].diff.endswith("+new\n")
    [hit] = hive.search("GRÜN", kinds=["tool_result"], since=turn.timestamp)
    assert (hit.session_id, hit.cursor) == (info.id, turn.items[2].result.cursor)
    [day] = hive.usage(by=["day"], time_zone="-05:00", prices={"m": Price(1e6, 0, 0, 0)})
    assert (day.day, day.cost) == ("2026-02-28", 80)

    with hive.timeline() as feed, hive.timeline(from_now=True) as news:
        assert {"rewound", "compacted"} <= {entry.kind for entry in feed.poll(0)}
        assert news.poll(0) == []
    record = {"pid": os.getpid(), "sessionId": info.id, "status": "waiting"}
    (hive.root / "sessions").mkdir()
    (hive.root / f"sessions/{os.getpid()}.json").write_text(json.dumps(record))
    assert hive.sessions()[0].attention.kind == "permission"


def background(hive):
    tracker = hive.background_tracker()
    stream = (RECORDED / "stream.jsonl").read_bytes()
    tracker.feed(stream.replace(b"/home/dev", hive.root.as_posix().encode()))
    command, agent = tracker.tasks()
    assert tracker.poll() == [agent, command]
    assert tracker.get(command.id) == tracker.wait(command.id) == command
    assert core.background_kind(command.id) == command.kind
    command.output_file.parent.mkdir(parents=True)
    command.output_file.write_text("one two")
    assert tracker.output(command.id, 4) == core.BackgroundOutput("two", 7, True)
    scratchpad = command.output_file.parents[1] / "scratchpad"
    scratchpad.mkdir()
    assert tracker.scratchpad() == scratchpad


def messaging(hive):
    team, record = crew(hive), hive.root / "sessions" / f"{os.getpid()}.json"
    record.parent.mkdir()
    with hive.watch(live_sessions=True) as watcher:
        for status in ("idle", "busy"):
            fields = {"sessionId": "s1", "name": "api", "cwd": str(hive.root), "status": status}
            record.write_text(json.dumps({"pid": os.getpid(), "version": "2.1.150", **fields}))
            session = next(it for it in watcher.poll(timeout=0) if "session" in it.kind).session
        assert [session] == hive.live_sessions() == watcher.snapshot().live_sessions
        assert session == hive.live_session("api") == hive.live_session_for_directory(hive.root)
        assert (session.status, session.team, session) == ("busy", "crew", team.live_session())
        with hive.peer("ci") as me, pytest.raises(core.UnsupportedError, match=r"2\.1\.150"):
            me.send(session, "The build is red")
        record.unlink()
        assert "session_ended" in [event.kind for event in watcher.poll(timeout=0)]

    with hive.peer("ci") as me, hive.peer("editor", listed=True) as editor:
        with ThreadPoolExecutor() as pool:
            asked = pool.submit(me.ask, editor.name, "Is it safe?", timeout=PATIENCE, token="t")
            receipt = editor.reply(editor.receive(timeout=PATIENCE)[0], "Yes")
            assert (asked.result().sender, asked.result().text) == ("editor", "Yes")
        assert editor.wait_until_seen(receipt, timeout=PATIENCE) == "seen"

        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(me.address.removeprefix("uds:"))
            connection.sendall(b"oops\n")
        assert [problem.code for problem in me.receive(timeout=0).problems] == ["corrupt"]

        receipt = me.send(editor.address, "Never read")
        editor.close()
        assert (editor.is_closed, me.message_state(receipt)) == (True, "dropped")
        assert me.drop_reason(receipt) == "session_ended"


def doctoring(hive):
    inbox = crew(hive).inbox("bob")
    inbox.path.write_text("[oops")
    [finding] = hive.doctor()
    assert (finding.kind, finding.path) == ("damaged_file", inbox.path)
    assert hive.repair(dry_run=True).repairs[0].finding == finding
    assert hive.repair().repairs[0].backup.read_text() == "[oops"


def faking(hive):
    with hive.scratch_root() as scratch:
        lead = core.Hive(scratch.path).create_team("crew").as_lead()
        bob = scratch.fake_agent("bob")
        bob.spend(input_tokens=7, output_tokens=3, dollars=0.5)
        bob.call_tool("Bash", input={"a_b": 1}, result="out", is_error=True, needs_permission=True)
        bob.send("nobody", "Lost")
        bob.reply("Found")
        bob.say("Done")
        agent = lead.spawn("bob", prompt="Look")
        [request] = lead.receive(timeout=PATIENCE)
        assert (bob.name, bob.heard, request.payload.input) == ("bob", ["Look"], {"a_b": 1})
        lead.allow(request)
        lead.wait_until_idle(timeout=PATIENCE)
        assert (agent.status.tokens, agent.status.dollars) == (40, 2)
        assert [problem.code for problem in bob.problems] == ["not_found"]
        bob.crash("Out of memory")
        lead.send("bob", "Again")
        until(lambda: agent.exit)
        assert agent.exit.stderr == "Out of memory"

        cy = scratch.fake_agent("cy")
        cy.call_tool("Write", safety_warning="A sensitive file")
        cy.halt()
        other = core.Hive(scratch.path).create_team("other").as_lead()
        other.spawn("cy", prompt="Look")
        [request] = other.receive(timeout=PATIENCE)
        assert request.payload.safety_warning == "A sensitive file"
        other.deny(request, "No")
        assert other.receive(timeout=PATIENCE)[0].payload.idle_reason == "failed"
        cy.hit_rate_limit(PATIENCE)
        other.send("cy", "Again")
        until(lambda: other.agent("cy").status.retry)

        ann = scratch.fake_agent("ann")
        ann.join("crew")
        ann.reject_shutdown("Busy")
        ann.fail("Overloaded")
        ann.approve_shutdown()
        assert lead.request_shutdown("ann", timeout=PATIENCE).reason == "Busy"
        assert lead.request_shutdown("ann", timeout=PATIENCE).approved

        api = scratch.fake_agent("api")
        api.rename("Checks")
        api.think("Hm")
        api.say("No")
        api.rewind()
        api.compact("So far")
        api.keep_saying("Yes")
        session = api.start_session(scratch.path)
        with core.Hive(scratch.path).peer("ci") as me:
            assert me.ask(session, "Is it red?", timeout=PATIENCE).text == "No"
            assert me.ask(session, "Is it safe?", timeout=PATIENCE).text == "Yes"
        [turn] = core.Hive(scratch.path).session(session.session_id).conversation()
        assert [item.kind for item in turn.items] == ["compaction", "text"]
        assert api.wait_until_heard("safe", timeout=0) == "Is it safe?"
        api.quit()
    assert (scratch.path.exists(), scratch.close()) == (False, None)


def asking(hive):
    with hive.scratch_root() as scratch:
        hive, fake = hive.opening(scratch.path), scratch.fake_agent("agent")
        fake.call_tool("Bash", needs_permission=True)
        fake.deliver({"a_b": 1})
        result = hive.run("Count", program="never-run", schema={"type": "object"})
        assert (result.value, result.denials[0].tool) == ({"a_b": 1}, "Bash")
        with hive.spawn(program="never-run") as agent:
            fake.keep_saying("Two words")
            assert (agent.set_model("haiku"), agent.set_permission_mode("plan")) == (None, None)
            assert agent.run("Go").text == "Two words"
            assert (agent.context().model, agent.context().tokens) == ("haiku", 110)
            with agent.stream("Again") as stream:
                assert [it.text for it in stream if it.kind == "text_delta"] == ["Two ", "words"]
                assert (stream.poll(), stream.result().tokens) == ([], 110)
            assert (stream.close(), stream.is_closed) == (None, True)
        assert agent.state == "stopped"


def finishing(hive):
    with hive.scratch_root() as scratch:
        team, fake = hive.opening(scratch.path).create_team("ops"), scratch.fake_agent("task-1")
        team.tasks.create("Build")
        fake.fail("No", status=404)
        fake.write_file("built", "yes")
        fake.say("Built")
        options = {"cwd": scratch.path, "program": "never-run"}
        [failed] = team.as_lead().run_tasks(**options).failed
        assert ("404 No" in failed.failure, team.tasks.retry("1").failure) == (True, None)
        report = team.as_lead().run_tasks(**options)
        assert (report.completed[0].run.result, (scratch.path / "built").exists()) == (
            "Built",
            True,
        )
        assert "1 completed" in report.to_markdown()


SCENES = [
    teams,
    mail,
    tasks,
    watching,
    following,
    talking,
    working,
    running,
    relaying,
    transcripts,
    whole_root,
    browsing,
    background,
    messaging,
    doctoring,
    faking,
    asking,
    finishing,
]
