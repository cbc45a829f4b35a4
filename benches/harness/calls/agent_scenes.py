"""The calls that need someone to talk to. That is a fake agent, or this process."""

import json
from concurrent.futures import ThreadPoolExecutor

import hive_core

from .inputs import TEAM
from .remote import timed
from .stage import PATIENCE, Stage

NEVER_RUN = "never-run"  # A scratch root starts a fake agent in place of any program.


def teammate(stage: Stage) -> None:
    lead = stage.team()
    me = timed(timed(stage.team()).join("bob"))
    me.name()
    me.team()
    mail = me.receive(timeout=PATIENCE)
    me.send("team-lead", "On it")
    me.reply(mail[0], "Yes")
    me.acknowledge(mail)
    me.wait(timeout=PATIENCE)
    me.complete(me.claim_next()["id"])
    me.notify_idle()
    for answer, reason in ((me.reject_shutdown, ["Busy"]), (me.approve_shutdown, [])):
        lead.send(
            "bob", stage.module.parse_payload('{"type":"shutdown_request"}'), sender="team-lead"
        )
        answer(lead.inbox("bob").unread()[0], *reason)
    timed(lead.join("dan")).leave()
    stage.restore()


def planning(stage: Stage) -> None:
    def approve() -> None:
        with hive_core.Hive(stage.root, durability="off").team(TEAM).as_lead() as lead:
            lead.approve_plan(lead.receive(timeout=PATIENCE)[0])

    me = stage.team().join("dan")
    with ThreadPoolExecutor() as meanwhile:
        approval = meanwhile.submit(approve)
        timed(me).request_plan_approval(stage.inputs.prompt, timeout=PATIENCE)
        approval.result()
    stage.restore()


def answering(stage: Stage) -> None:
    team, other = stage.team(), stage.team()
    lead = timed(timed(team).as_lead())
    tool = {"type": "permission_request", "tool_name": "Bash", "input": {"command": "ls"}}
    plan = {"type": "plan_approval_request", "planContent": stage.inputs.prompt}
    for payload, answer, reason in (
        (tool, lead.allow, []),
        (tool, lead.deny, ["No"]),
        (plan, lead.approve_plan, []),
        (plan, lead.reject_plan, ["Shorter"]),
    ):
        other.send("team-lead", stage.module.parse_payload(json.dumps(payload)), sender="bob")
        answer(other.inbox("team-lead").unread()[0], *reason)
    lead.register("dan", program=NEVER_RUN)
    lead.reclaim_tasks()
    lead.wait_until_done(ids=["1"], timeout=PATIENCE)
    lead.close()
    stage.restore()


def relaying(stage: Stage) -> None:
    mail = [row["text"] for row in stage.inputs.mail[::10]]
    stage.team().send_many("team-lead", mail)
    relay = timed(timed(stage.team()).relay())
    relay.acknowledge(relay.next_batch(timeout=PATIENCE))
    relay.say("Go on")
    relay.close()
    stage.restore()


def leading(stage: Stage) -> None:
    scratch, root = stage.scratch(f"tasks/{TEAM}")
    team = stage.hive(root).create_team("ops", cwd=root, lead_session_id=stage.inputs.sessions[0])
    lead, fake = team.as_lead(), scratch.fake_agent("ann")
    fake.keep_saying("Done")
    timed(lead).set_budget(tokens=10**9)
    timed(lead).spawn("ann", program=NEVER_RUN)
    timed(lead).ask("ann", stage.inputs.prompt, timeout=PATIENCE)
    timed(team).wait_until_seen(lead.send("ann", "Go on"), timeout=PATIENCE)
    timed(fake).wait_until_heard("Go on", timeout=PATIENCE)
    timed(lead).wait_until_idle(timeout=PATIENCE)
    timed(team).agents()
    timed(team).spend()
    timed(timed(lead).agent("ann")).say("Once more")
    lead.close()
    fake = scratch.fake_agent("cy")
    timed(fake).join("ops")
    timed(fake).reject_shutdown("Busy")
    timed(fake).say("Not yet")
    timed(team.as_lead()).request_shutdown("cy", timeout=PATIENCE)
    timed(fake).quit()
    timed(scratch).close()


def jobs(stage: Stage) -> None:
    scratch = timed(timed(stage.module).make_scratch_root())
    root, prompt = scratch.path(), stage.inputs.prompt
    hive, fake = timed(stage.module.open(root=root)), timed(scratch.fake_agent("agent"))
    fake.keep_saying(prompt)
    hive.run(prompt, program=NEVER_RUN)
    agent = timed(hive.spawn(program=NEVER_RUN))
    agent.run(prompt)
    stream = timed(agent.stream(prompt))
    stream.result(timeout=PATIENCE)
    stream.poll(timeout=PATIENCE)
    stream.is_closed()
    stream.close()
    agent.set_model("m1")
    agent.set_permission_mode("plan")
    for call in ("name", "state", "pid", "exit", "status", "problems", "context", "interrupt"):
        getattr(agent, call)()
    agent.stop()
    agent.resume()
    for call in ("name", "heard", "problems", "rewind", "approve_shutdown", "halt"):
        getattr(fake, call)()
    for call in ("think", "compact", "rename", "reply", "call_tool", "fail", "crash", "deliver"):
        getattr(fake, call)(prompt)
    fake.send("bob", prompt)
    fake.write_file("notes.txt", prompt)
    fake.hit_rate_limit(1)
    fake.spend(input_tokens=7)
    scratch.close()


def running_tasks(stage: Stage) -> None:
    scratch, root = stage.scratch()
    team = stage.hive(root).create_team("ops")
    for number in range(1, stage.inputs.size.members + 1):
        team.tasks().create(f"Step {number}")
        fake = scratch.fake_agent(f"task-{number}")
        fake.fail("No", status=404) if number == 1 else fake.say("Done")
    report = timed(team.as_lead()).run_tasks(cwd=root, program=NEVER_RUN, parallel=2)
    timed(stage.module).run_report_to_markdown(report)
    timed(team.tasks()).retry("1")
    scratch.close()


def messaging(stage: Stage) -> None:
    scratch, root = stage.scratch("sessions")
    hive, fake, text = stage.hive(root), scratch.fake_agent("api"), stage.inputs.prompt
    fake.keep_saying("Yes")
    session = timed(fake).start_session(cwd=root)
    me, other = timed(timed(hive).peer("ci")), hive.peer("editor")
    me.ask(session, text, timeout=PATIENCE)
    receipt = me.send(session, f"Also {text}")
    me.wait_until_seen(receipt, timeout=PATIENCE)
    me.message_state(receipt)
    me.drop_reason(receipt)
    other.send(me.address(), text)
    me.reply(me.receive(timeout=PATIENCE)[0], "Thanks")
    for call in ("name", "is_closed", "close"):
        getattr(me, call)()
    other.close()
    scratch.close()


SCENES = (teammate, planning, answering, relaying, leading, jobs, running_tasks, messaging)
