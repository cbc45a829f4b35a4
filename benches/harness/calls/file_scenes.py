"""The calls that read and write a root's files. Most get a new handle."""

import json

from .inputs import TEAM
from .remote import timed
from .stage import PATIENCE, Stage


def lookups(stage: Stage) -> None:
    hive, session = stage.hive, stage.inputs.sessions[0]
    timed(timed(stage.module).open(root=stage.root)).root()
    timed(hive()).teams()
    timed(hive()).task_lists()
    timed(hive()).task_list(TEAM)
    timed(hive()).team(TEAM)
    timed(hive()).team_for_directory("/project-0")
    timed(hive()).team_for_session(session)
    timed(hive()).live_sessions()
    timed(hive()).live_session("api-1")
    timed(hive()).live_session_for_directory("/project-1")
    team = timed(stage.team())
    for handle in team, timed(team.tasks()), timed(team.inbox("bob")):
        handle.name()
        handle.path()


def reading(stage: Stage) -> None:
    team = stage.team
    for call in ("config", "members", "lead", "inboxes", "sent_messages"):
        getattr(timed(team()), call)()
    timed(team()).member("bob")
    timed(team()).read_json("board.json")
    timed(team().inbox("bob")).messages()
    timed(team().inbox("bob")).unread()
    timed(team().tasks()).get("1")
    for call in ("list", "list_all", "ready", "blocked", "to_mermaid"):
        getattr(timed(team().tasks()), call)()


def writing(stage: Stage) -> None:
    team, text, last = stage.team, stage.inputs.mail[0]["text"], str(stage.count - 1)
    timed(team()).update_config(description=text)
    timed(team()).update_member("bob", model="m1")
    timed(team()).update_json("board.json", "count up")
    timed(team()).send("bob", text)
    timed(team().inbox("bob")).mark_read(
        [row["msg_id"] for row in stage.inputs.mail if not row["read"]]
    )
    timed(team()).send_many("bob", [row["text"] for row in stage.inputs.mail[::10]])
    timed(team().inbox("bob")).prune()
    timed(team().tasks()).create("Ship it")
    timed(team().tasks()).update(last, subject=text)
    timed(team().tasks()).claim(last, "bob")
    timed(team().tasks()).release(last)
    timed(team().tasks()).complete(last)
    stage.restore()


def managing(stage: Stage) -> None:
    team, last = stage.team, str(stage.count - 1)
    timed(team()).broadcast("Stand by")
    receipt = team().send("bob", "Go on")
    timed(team()).message_state(receipt)
    team().inbox("bob").mark_read([receipt["id"]])
    timed(team()).wait_until_taken(receipt, timeout=PATIENCE)
    timed(team()).add_member("dan")
    timed(team().tasks()).assign(last, "dan")
    timed(team().tasks()).claim_next("bob")
    timed(team().tasks()).release_all("bob")
    timed(team()).remove_member("dan")
    timed(team().tasks()).delete(last)
    timed(team().tasks()).clear()
    stage.restore()
    timed(stage.hive()).create_team("other").delete()
    timed(team()).delete(force=True)
    stage.restore()


def transcripts(stage: Stage) -> None:
    hive, (lead, second, *_) = stage.hive, stage.inputs.sessions
    timed(hive()).read_transcript(stage.root / f"projects/-project-0/{second}.jsonl")
    timed(hive()).usage_by_session()
    timed(stage.team()).usage()
    journal = stage.home / "journal.jsonl"
    if not journal.exists():
        timeline = hive().session(lead).timeline(journal=journal)
        timeline.report()
        timeline.close()
    timed(hive()).read_journal(journal)


def browsing(stage: Stage) -> None:
    hive, team, lead = stage.hive, stage.team, stage.inputs.sessions[0]
    timed(hive()).sessions()
    timed(hive()).search("race condition")
    timed(hive()).usage(by=["day"])
    timed(timed(hive()).session(lead)).id()
    turns = timed(hive().session(lead)).conversation()
    timed(hive().session(lead)).content(turns[0]["items"][0]["result"]["cursor"])
    timed(hive().session(lead)).context()
    timed(hive().session(lead)).changes()
    for call in ("history", "usage_report", "transcripts", "background_tracker", "presence"):
        getattr(timed(team()), call)()
    for call in ("live_session", "is_lead_alive"):
        getattr(timed(hive().team("team-1")), call)()
    timed(hive()).doctor()
    timed(hive()).repair(dry_run=True)


def following(stage: Stage) -> None:
    timed(stage.hive()).timeline().close()
    timeline = timed(timed(stage.team()).timeline())
    timeline.poll(timeout=PATIENCE)
    timed(stage.module).report_to_markdown(timeline.report())
    for call in ("has_ended", "is_closed", "close"):
        getattr(timeline, call)()
    journal = stage.home / "team.jsonl"
    if not journal.exists():
        timeline = stage.team().timeline(journal=journal)
        timeline.report()
        timeline.close()
    timed(stage.hive()).journal_report(journal)
    timed(stage.hive()).resume_timeline(journal).close()


def watching(stage: Stage) -> None:
    timed(stage.team()).watch().close()
    timed(stage.team().tasks()).watch().close()
    watcher = timed(timed(stage.hive()).watch())
    stage.team().send("bob", "Look")
    watcher.poll(timeout=PATIENCE)
    for call in ("snapshot", "is_polling", "is_closed", "close"):
        getattr(watcher, call)()
    stage.restore()


def background(stage: Stage) -> None:
    output = stage.home / "claude/project/session/tasks/b0.output"
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(stage.inputs.prompt)
    rows = (
        {"type": "system", "subtype": subtype, "task_id": f"b{number}", **fields}
        for number in range(stage.count)
        for subtype, fields in (
            ("task_started", {"description": "npm test", "task_type": "local_bash"}),
            ("task_notification", {"status": "completed", "output_file": str(output)}),
        )
    )
    tracker = timed(timed(stage.hive()).background_tracker())
    tracker.feed("".join(f"{json.dumps(row)}\n" for row in rows))
    tracker.tasks()
    tracker.get("b0")
    tracker.poll(timeout=PATIENCE)
    tracker.wait("b0", timeout=PATIENCE)
    tracker.output("b0")
    tracker.scratchpad()


def texts(stage: Stage) -> None:
    module, text = timed(stage.module), stage.inputs.prompt
    payload = json.dumps({"type": "task_assignment", "taskId": "1", "subject": text})
    module.parse_payload(payload)
    module.payload_to_text(stage.module.parse_payload(payload))
    module.user_line(text)
    fields = "<task-id>b1</task-id><status>completed</status><summary>Done</summary>"
    tag = f"<task-notification>{fields}</task-notification>"
    module.notification_to_text(module.parse_notifications(tag * (stage.count // 10))[0])
    module.background_kind("b12345678")

    lead = stage.inputs.sessions[0]
    where = {
        "session_id": lead,
        "transcript_path": f"{stage.root}/projects/-project-0/{lead}.jsonl",
    }
    task = {"team_name": TEAM, "task_id": "1", "task_subject": "Ship", "task_description": text}
    event = json.dumps({"hook_event_name": "TaskCompleted", **where, **task})
    module.parse_hook(event)
    hook = stage.module.parse_hook(event)
    for call in ("hook_hive", "hook_team", "hook_task", "hook_live_session"):
        getattr(module, call)(hook)
    module.allow()
    module.approve()
    module.stop(text)
    module.hook_response_to(hook, verdict := module.block(text))
    module.hook_response(verdict, "TaskCompleted")


def costs(stage: Stage) -> None:
    module, price = (
        timed(stage.module),
        {"input_cost_per_token": 1e-6, "output_cost_per_token": 5e-6},
    )
    prices = module.prices_from_litellm(json.dumps({f"m{it}": price for it in range(stage.count)}))
    usage = stage.team().usage_report()["total"]
    module.cost(usage, prices)
    module.cost_report(usage, prices)
    module.model_cost(usage["models"]["m0"], prices["m0"])


# The hand-written lines play only these.
WITH_LINES = (lookups, reading, writing, transcripts, texts)
SCENES = (*WITH_LINES, managing, browsing, following, watching, background, costs)
