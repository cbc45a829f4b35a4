"""Jobs, typed values, tools and gates. The latest release is run from every language."""

from __future__ import annotations

import base64
import contextlib
import json
import os
import signal
from dataclasses import astuple

import pytest

from . import releases
from .crew import is_sleeping, processes_in, start_sleep, start_subagent
from .model import QUESTION
from .program import Program, in_every_language
from .waiting import settles, wait_until

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
STOCK, SLOW, DELIVER = "mcp__hive__stock", "mcp__hive__slow", "StructuredOutput"


pytest_generate_tests = in_every_language


@pytest.fixture
def program(world, hive, language):
    hive.create_team("ops")
    program = Program(world, language)
    yield program
    program.close()
    settles(lambda: processes_in(world.cwd), [])


@pytest.fixture
def model(world):
    """The script of the agent, whose mark is in its first job's prompt."""
    return world.agent("solo")


@pytest.fixture
def go(world, model):
    """That prompt. The older releases would take its mark for a mention."""
    model.mark = "[[solo]]"
    return f"{model.mark} go"


def tokens(model, skip=0):
    return sum(sum(astuple(it.usage)) for it in model.served[skip:])


def denied(result):
    return [(it["tool"], it["input"].get("command")) for it in result["denials"]]


def is_refused(world, program, since, words):
    """Whether the release is older than that. The call that was started must then be refused."""
    if not world.at_least(since):
        program.error("unsupported", words)
    return not world.at_least(since)


def refuses_gates(world, program):
    return is_refused(world, program, releases.CLOSED_GATE, "although the gate has failed")


def refuses_schemas(world, program):
    return is_refused(world, program, releases.KEPT_SCHEMA, "can ignore a schema")


def client_pid(world):
    """The one client that runs. It is the child of the program, and all the rest are its own."""
    for pid in sorted(int(it) for it in os.listdir("/proc") if it.isdigit()):
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/{pid}/cwd") == str(world.cwd):
                return pid
    raise LookupError("no client runs")


def test_one_job_gives_its_result_and_leaves_nothing(world, hive, program, model, go):
    (world.cwd / "dot.png").write_bytes(PNG)
    limits = {"allow": ["Bash(fallocate -l1 allowed)"], "deny": ["Bash(fallocate -l1 denied)"]}
    program.start("hive.run", go, images=[str(world.cwd / "dot.png")], tools=True, **limits)
    blocks = [it for message in model.request()["messages"] for it in message["content"]]
    assert [it["source"]["media_type"] for it in blocks if "source" in it] == ["image/png"]
    for name in ("allowed", "denied", "unasked"):
        model.call("Bash", command=f"fallocate -l1 {name}")

    offered = model.tools()[STOCK]
    assert offered["description"] == "Counts a part."
    assert sorted(offered["input_schema"]["required"]) == ["boxes", "part"]
    assert model.call(STOCK, part="bolt", boxes=2).startswith('{"total":24}')
    assert "arguments are wrong" in model.call(STOCK, part="bolt", boxes="many")
    assert "the shelf has collapsed" in model.call(STOCK, part="broken", boxes=1)
    assert json.dumps(model.request()).count('"is_error": true') == 4
    model.say("All done")

    result = program.value()
    assert (result["text"], result["value"], result["outcome"]) == ("All done", None, "completed")
    assert denied(result) == [("Bash", f"fallocate -l1 {it}") for it in ("denied", "unasked")]
    assert sorted(os.listdir(world.cwd)) == ["allowed", "dot.png"]
    assert result["tokens"] >= tokens(model)
    assert result["dollars"] > 0 and result["problems"] == []
    assert (processes_in(world.cwd), hive.teams()) == ([], ["ops"])
    assert len(hive.session(result["session_id"]).conversation()) == 1


def test_a_prompt_attaches_no_file_and_runs_no_command(world, program, model, go):
    (world.cwd / "secret.txt").write_text("the-secret")
    program.start("hive.run", f"/clear {go} @secret.txt")
    if is_refused(world, program, releases.COMPOSED_LINES, "attach a file"):
        return
    assert f"/clear {go} @secret.txt" in model.heard()
    assert "the-secret" not in json.dumps(model.request())
    model.say()
    assert program.value()["text"] == "ok"


def test_a_job_that_fails_or_passes_a_limit_is_an_error_with_its_result(world, program, model, go):
    program.call("hive.spawn", max_turns=2, silence_timeout=4, token_budget=40_000)
    program.start("agent.run", go)
    model.call("Write", file_path=str(world.cwd / "a"), content="")
    model.fail_until("The prompt is bad", program.has_ended)
    result = program.error("job_failed", "The prompt is bad")
    assert (result["outcome"], result["tokens"]) == ("failed", tokens(model))
    assert denied(result) == [("Write", None)] and result["dollars"] > 0

    program.start("agent.run", "Go on for ever")
    while wait_until(lambda: program.has_ended() or model.has_request()) and model.has_request():
        model.start_call("Read", file_path="/nowhere")
    assert program.error("job_failed", "turns")["outcome"] == "failed"

    for words, limit in (("silent for 4s", {}), ("in time", {"timeout": 1})):
        program.start("agent.run", "Think", **limit)
        model.abandon()
        assert program.error("timeout", words)["outcome"] == "interrupted"

    program.start("agent.run", "Spend")
    model.fixed_usage = type(model.served[0].usage)(50_000, 1, 0, 0)
    model.say("Dear words")
    result = program.error("job_failed", "budget of 40000 tokens")
    assert (result["text"], result["tokens"], result["outcome"]) == ("Dear words", 50_001, "halted")
    program.start("agent.run", "More")
    program.error("conflict", "not running")


def test_a_stream_gives_its_own_job_and_never_a_background_commands_turn(world, program, model, go):
    program.call("hive.spawn", allow=["Bash"])
    program.start("agent.stream", go)
    model.call("Bash", command="until [ -e end ]; do sleep 0.1; done", run_in_background=True)
    model.say("It runs")
    assert program.value()["text"] == "It runs"
    kinds = [it["kind"] for it in program.entries if it["kind"] != "spend"]
    steps = "user_prompt tool_started tool_ended text_delta agent_text turn_ended"
    assert kinds == steps.split()
    assert [it["seq"] for it in program.entries] == list(range(1, len(program.entries) + 1))

    (world.cwd / "end").touch()
    assert "task-notification" in model.heard()
    program.entries.clear()
    program.start("agent.stream", "The second job")
    model.call("Read", file_path="/nowhere")
    model.say("About the command")
    assert "The second job" in model.heard()
    model.say("About the job")
    result = program.value()
    assert (result["text"], result["tokens"]) == ("About the job", tokens(model, -1))
    texts = [it["text"] for it in program.entries if "text" in it]
    assert texts == ["The second job", *["About the job"] * 3]


def test_one_job_lasts_until_its_subagent_has_been_heard(world, program, model, go):
    program.start("hive.run", go)
    start_subagent(model, helper := world.agent("helper"))
    helper.request()
    model.say("The helper is at work")
    helper.say("Helped")
    finish(program, model, "The helper has helped")
    result = program.value()
    assert (result["text"], result["problems"]) == ("The helper has helped", [])
    assert result["tokens"] >= tokens(model) + tokens(helper)


def test_a_frozen_client_is_killed_and_a_running_session_is_only_forked(world, program, model, go):
    session = program.call("hive.spawn")["session_id"]
    program.start("agent.run", go)
    model.say()
    program.value()
    if world.at_least(releases.REGISTRY):
        wait_until(lambda: list(world.root.glob("projects/*/*l")))
        program.start("hive.run", "Again", resume=session)
        program.error("conflict", "is running")
    os.kill(client_pid(world), signal.SIGSTOP)
    program.start("agent.run", "Again", timeout=0.5)
    assert program.error("timeout")["outcome"] == "cut_off"
    assert processes_in(world.cwd) == []


def test_an_image_that_cannot_be_read_fails_the_job(world, program, model, go):
    (world.cwd / "torn.png").write_bytes(PNG[:8] + bytes(100))
    program.start("hive.run", go, images=[str(world.cwd / "torn.png")])
    if world.at_least(releases.LOST_IMAGES):
        finish(program, model)
        program.error("job_failed", "could not read an image")
    else:  # It passes any image on, and so leaves the refusal to the API.
        assert '"type": "image"' in json.dumps(model.request()["messages"])
        model.fail_until("Could not process image", program.has_ended)
        program.error("job_failed", "image")


def test_what_was_set_outlasts_a_resume(world, program, model, go):
    model.has_few_tools = True
    program.call("hive.spawn", system_prompt="You count.", builtin_tools=["Write"], tools=True)
    program.call("agent.set_model", "haiku")
    program.call("agent.set_permission_mode", "acceptEdits")
    program.start("agent.set_permission_mode", "nonsense")
    program.error("invalid_input", "permission mode")
    for name in "ab":
        program.start("agent.run", go)
        request = model.request()
        assert "haiku" in request["model"] and request["system"][-1]["text"].endswith("You count.")
        assert sorted(model.tools()) == ["Write", SLOW, STOCK]
        assert (name == "b") == ("Wrote a" in json.dumps(request))
        model.call("Write", file_path=str(world.cwd / name), content="")
        model.say(f"Wrote {name}")
        assert program.value()["denials"] == [] and (world.cwd / name).exists()
        program.call("agent.stop")
        program.call("agent.resume")
    program.start("agent.context")
    if is_refused(world, program, releases.CONTEXT_USAGE, "get_context_usage"):
        return
    context = program.value()
    assert context["tokens"] > 0 and 0 < context["fraction"] < 1


def test_a_past_session_is_resumed_or_forked(world, hive, program, model, go):
    program.start("hive.run", go, append_system_prompt="Be brief.")
    assert "Be brief." in json.dumps(model.request()["system"])
    model.say("First words")
    first = program.value()["session_id"]
    for fork in (True, False):
        # Without a folder, it works in the session's.
        again = {"resume": first, "fork": fork, "cwd": None, "token_budget": 9000}
        program.start("hive.run", "Again", append_system_prompt="Be long.", **again)
        request = json.dumps(model.request())
        assert "First words" in request and "Be long." in request and "Forked" not in request
        model.say("Forked" if fork else "Resumed")
        result = program.value()
        assert ((result["session_id"] != first), result["tokens"]) == (fork, tokens(model, -1))
        assert len(hive.session(result["session_id"]).conversation()) == 2
    program.start("hive.run", "Again", resume="0" * 8)
    program.error("not_found")


def test_a_value_has_its_type_and_a_missing_or_wrong_one_is_an_error(world, program, model, go):
    program.start("hive.run", go, typed=True)
    if refuses_schemas(world, program):
        return
    assert "must be integer" in model.call(DELIVER, name="a", count="two")
    model.start_call(DELIVER, name="a", count=2)
    finish(program, model)
    assert program.value()["value"] == {"typed": "a:2"}

    program.call("hive.spawn")
    program.start("agent.run", go, typed=True)
    model.start_call(DELIVER, name="a", count=3)
    finish(program, model)
    assert program.error("job_failed", "the count is odd")["value"] == {"name": "a", "count": 3}
    program.start("agent.run", "Once more", typed=True)
    finish(program, model)
    assert program.error("job_failed", "no value")["text"] == "ok"

    program.start("agent.run", "A list", schema={"type": "array", "items": {"type": "integer"}})
    assert "Once more" in json.dumps(model.request())
    model.start_call(DELIVER, value=[1, 2])
    finish(program, model)
    result = program.value()
    assert (result["value"], result["text"]) == ([1, 2], "[1,2]")
    program.start("agent.run", "Bad", schema={"type": "object", "required": 7})
    program.error("invalid_input", "schema")
    program.start("agent.run", "Plain words")
    assert DELIVER not in model.tools()
    model.say()
    result = program.value()
    assert (result["value"], result["tokens"]) == (None, tokens(model, -1))


def test_a_definition_with_a_list_of_tools_can_give_a_value(world, program, model, go):
    (world.root / "agents").mkdir()
    (world.root / "agents" / "counter.md").write_text(
        "---\nname: counter\ndescription: Counts\ntools: Read, Bash, Write, Edit\n---\nCount."
    )
    program.start("hive.run", go, typed=True, agent_type="counter")
    if is_refused(world, program, releases.SCHEMA_UNDER_DEFINITION, ""):
        return
    model.start_call(DELIVER, name="a", count=2)
    finish(program, model)
    assert program.value()["value"] == {"typed": "a:2"}


def finish(program, model, words="ok"):
    """Has the model say that for as long as it is asked."""
    wait_until(lambda: program.has_ended() or (model.has_request() and model.say(words)))


def test_an_option_that_a_release_cannot_keep_is_refused(world, program):
    options = {releases.CLOSED_GATE: {"gate": True}, releases.KEPT_SCHEMA: {"schema": {}}}
    for since, option in options.items():
        program.start("hive.spawn", **option)
        if world.at_least(since):
            assert program.value()["state"] == "idle"
        else:
            program.error("unsupported")
    if not world.at_least(releases.KEPT_SCHEMA):
        program.call("hive.spawn")
        program.start("agent.run", "Count", typed=True)
        program.error("unsupported", "can ignore a schema")


def test_a_gate_sees_every_call_and_answers_requests_and_questions(world, program, model, go):
    helper = world.agent("helper")
    program.start("hive.run", go, gate=True, allow=["Bash(echo:*)"], gate_timeout=2)
    if refuses_gates(world, program):
        return
    assert "not like that" in model.call("Bash", command="echo BLOCK PreToolUse >a")
    assert "gate has failed" in model.call("Bash", command="echo CRASH PreToolUse >b")
    assert "no verdict in 2s" in model.call("Bash", command="echo HANG PreToolUse >c")
    assert "gate has failed" in model.call("Bash", command="touch 'CRASH PermissionRequest'")
    assert "Nobody" in model.call("Bash", command="touch unanswered")
    model.call("Bash", command="touch WELCOME")
    assert '"B"' in model.call("AskUserQuestion", **QUESTION)
    model.call("TaskCreate", subject="Plan", description="Plan")
    start_subagent(model, helper)
    helper.call("Read", file_path="/etc/hostname")
    assert "not like that" in helper.call("Bash", command="echo BLOCK PreToolUse >d")
    model.say("BLOCK Stop")
    assert "not like that" in model.heard()
    model.say("The helper is at work")
    helper.say("Helped")
    assert "task-notification" in model.heard()
    model.say("Now it is right")

    result = program.value()
    assert (result["text"], len(result["denials"])) == ("Now it is right", 7)
    assert os.listdir(world.cwd) == ["WELCOME"]
    assert {"PreToolUse Read by a subagent", "TaskCreated"} <= set(program.notes)
    assert sum("gate has failed" in it["reason"] for it in result["problems"]) == 3


def test_no_failure_of_a_gate_lets_a_job_finish(world, program, model, go):
    program.start("hive.spawn", gate=True, gate_timeout=2, allow=["Bash"])
    if refuses_gates(world, program):
        return
    program.value()
    program.start("hive.spawn", gate=True, args=["--bare"])
    program.error("unsupported", "bare")
    cases = {
        "BLOCK": "not like that",
        "CRASH": "has failed",
        "HANG": "no verdict",
        "HALT": "enough",
    }
    for word, cause in cases.items():
        program.start("agent.run", go)
        finish(program, model, f"{word} Stop")
        assert program.error("job_failed", cause)["text"] == f"{word} Stop"
    program.start("agent.run", go)
    model.start_call("Bash", command="echo HALT PreToolUse >a")
    assert program.error("job_failed", "enough")["outcome"] == "halted"
    program.start("agent.run", go)
    start_subagent(model, helper := world.agent("helper"))
    model.abandon()
    helper.start_call("Bash", command="echo HALT PreToolUse >a")
    assert program.error("job_failed", "enough")["outcome"] == "halted"
    assert os.listdir(world.cwd) == []

    for word, cause in cases.items():
        program.start("agent.run", go, typed=True)
        model.start_call(DELIVER, name=f"{word} Stop", count=2)
        finish(program, model, f"{word} Stop")
        assert program.error("job_failed", cause)["value"] is None
    program.start("agent.run", go, typed=True)
    assert "not like that" in model.call(DELIVER, name="BLOCK Stop", count=2)
    model.start_call(DELIVER, name="good", count=2)
    assert program.value()["value"] == {"typed": "good:2"}


def test_a_member_has_all_of_it_and_its_mail_waits_for_a_job(world, hive, program, model, go):
    team = hive.team("ops")
    program.start("lead.spawn", "bob", tools=True, gate=True, deny=["Write"])
    if refuses_gates(world, program):
        assert [it.name for it in team.members()] == ["team-lead"]
        return
    program.value()
    program.call("agent.set_model", "haiku")
    program.start("agent.run", go, typed=True)
    assert "Write" not in model.tools() and "haiku" in model.request()["model"]
    team.send("bob", "Some mail")
    assert "Nobody" in model.call("Bash", command="touch a")
    assert "Some mail" not in model.call(STOCK, part="nut", boxes=1)
    model.start_call(DELIVER, name="a", count=2)
    assert program.value()["value"] == {"typed": "a:2"}

    assert "Some mail" in model.heard() and DELIVER not in model.tools()
    model.say("BLOCK Stop")
    model.say("About the mail")
    (notice,) = wait_until(team.inbox("team-lead").unread)
    assert (notice.payload.result, team.member("bob").model) == ("About the mail", "haiku")
    program.call("agent.stop")


def reach(step, world, program, model):
    """Brings a job as far as that step. The client then waits there."""
    if step == "start":
        wait_until(lambda: any("stream-json" in it for it in processes_in(world.cwd)))
    elif step == "request":
        model.abandon()
    elif step == "command":
        start_sleep(world, model)
    elif step == "tool":
        model.start_call(SLOW)
        program.await_note("slow")
    elif step == "gate":
        model.start_call("Bash", command="touch 'HANG PreToolUse'")
        program.await_note("PreToolUse Bash")
    else:
        model.say("HANG Stop")
        program.await_note("Stop")


def steps_of(world):
    gated = ["gate", "end"] if world.at_least(releases.CLOSED_GATE) else []
    return ["request", "command", "tool", *gated], {"gate": True} if gated else {}


@pytest.mark.parametrize("how", ["kill", "cancel"])
def test_one_job_that_is_cut_off_at_any_step_leaves_nothing(world, program, model, go, how):
    steps, gate = steps_of(world)
    for step in ["start", *steps]:
        program.notes.clear()
        # Without its mark, a job that gets past its start has no part in the later ones.
        program.start(
            "hive.run", "go" if step == "start" else go, tools=True, allow=["Bash"], **gate
        )
        reach(step, world, program, model)
        if how == "cancel":
            program.cancel()
            program.error("cancelled")
        else:
            os.kill(client_pid(world), signal.SIGKILL)
            result = program.error("conflict" if step == "start" else "job_failed", "signal 9")
            assert step == "start" or result["outcome"] == "cut_off"
            if step not in ("start", "request"):
                # A tool can start before the client has told its response's count of output.
                untold = model.served[-1].usage.output_tokens
                assert result["tokens"] >= tokens(model, -1) - untold
        if step == "tool":
            program.await_note("slow cancelled")
        assert processes_in(world.cwd) == [], step
    assert os.listdir(world.cwd) == ["asleep"]


@pytest.mark.parametrize("call", ["agent.run", "agent.stream"])
def test_an_agent_goes_on_after_a_cancel_at_any_step_and_after_a_kill(
    world, program, model, go, call
):
    steps, gate = steps_of(world)
    program.call("hive.spawn", tools=True, allow=["Bash"], **gate)
    for step in steps:
        program.notes.clear()
        program.start(call, go)
        reach(step, world, program, model)
        program.cancel()
        program.error("cancelled")
        if step == "tool":
            program.await_note("slow cancelled")
        wait_until(lambda: not is_sleeping(world), "the command to end")
        program.start(call, f"After {step}")
        assert f"After {step}" in model.heard()
        model.say(step)
        assert program.value()["text"] == step

    program.start(call, "The last")
    model.abandon()
    wait_until(
        lambda: any("After tool" in it.read_text() for it in world.root.glob("projects/*/*l"))
    )
    os.kill(client_pid(world), signal.SIGKILL)
    program.error("job_failed", "signal 9")
    program.call("agent.resume")
    program.start(call, "Are you there?")
    assert "After tool" in json.dumps(model.request())
    model.say("Yes")
    assert program.value()["text"] == "Yes"
