"""Running a task list in a real repository. The latest release is run from every language."""

from __future__ import annotations

import json
import os
import signal

import pytest

from . import releases
from .crew import processes_in
from .program import Program, in_every_language
from .repository import Repository
from .waiting import settles, wait_until

pytest_generate_tests = in_every_language


@pytest.fixture
def repository(world):
    return Repository(world.cwd, shared="start\n")


@pytest.fixture
def tasks(hive):
    return hive.create_team("ops").tasks


@pytest.fixture
def program(world, repository, tasks, language):
    program = Program(world, language)
    yield program
    program.close()
    settles(lambda: processes_in(world.root / "worktrees"), [])
    assert repository.is_untouched()


def agent_of(world, subject):
    model = world.agent(subject)
    model.mark = f"Your task: {subject}"
    return model


def outcome(report):
    return [" ".join(it["id"] for it in report[key]) for key in ("completed", "failed", "blocked")]


def test_a_conflict_a_failing_check_and_a_rate_limit(world, hive, repository, tasks, program):
    subjects = ["One", "Two", "Hopeless", "After both", "Never"]
    for subject, blockers in zip(subjects, [[], [], [], ["1", "2"], ["3"]], strict=True):
        tasks.create(subject, description="Ask @nobody", blocked_by=blockers)
    one, two, hopeless, last, _ = (agent_of(world, subject) for subject in subjects)
    # The client then gives up at the first refusal, and leaves the wait to the run.
    env = {**world.env, "CLAUDE_CODE_MAX_RETRIES": "0"}
    program.start("lead.run_tasks", check=True, retries=1, allow=["Bash"], env=env)

    two.call("Bash", command="echo two > shared")
    one.call("Bash", command="echo one > shared")
    one.fail_until("Slow down", lambda: tasks.get("1").run.stage == "waiting", 429)
    assert "interrupted" in one.heard() and "echo one" in json.dumps(one.request())
    one.say("One is done")
    settles(lambda: tasks.get("1").status, "completed")

    two.say("Two is done")
    assert "conflicts with the branch in: shared" in two.heard()
    assert "<<<<<<<" in two.call("Bash", command="cat shared; echo one two > shared")
    two.say("Both are kept")

    hopeless.call("Bash", command="touch bad")
    hopeless.say("It is fine")
    assert "bad is there" in hopeless.heard()
    hopeless.say("It really is")

    assert "> One is done" in last.heard() and "> Both are kept" in last.heard()
    last.call("Bash", command="cp shared copy")
    last.say("Copied")

    report = program.value()
    assert (outcome(report), report["problems"]) == (["1 2 4", "3", "5"], [])
    assert repository.files(report["branch"]) == {"shared": "one two", "copy": "one two"}
    assert repository.landed(report["branch"]) == ["Start", "One", "Two", "After both"]
    [failed] = report["failed"]
    assert "bad is there" in failed["failure"] and "bad" in repository.files(
        failed["run"]["branch"]
    )
    runs = [it["run"] for it in report["completed"]]
    assert [(it["attempts"], it["restarts"]) for it in runs] == [(1, 0), (2, 0), (1, 0)]
    served = sum(sum(vars(it.usage()).values()) for it in (one, two, hopeless, last))
    # The oldest release also asks a model about each command.
    assert served <= report["tokens"] == hive.team("ops").spend().tokens and report["dollars"] > 0
    changes = [it["task"] for it in program.entries if it["kind"] == "task_changed"]
    stages = [it["run"]["stage"] for it in changes if it["id"] == "1"]
    assert stages == ["preparing", "working", "waiting", "working", "checking", "completed"]
    assert sum(it["kind"] == "tool_started" for it in program.entries) == 5


def test_a_cancelled_run_goes_on(world, repository, tasks, program):
    tasks.create("Go")
    model = agent_of(world, "Go")
    program.start("lead.run_tasks", allow=["Bash"])
    model.call("Bash", command="touch half")
    program.cancel()
    program.error("cancelled")
    model.abandon()
    assert (tasks.get("1").status, processes_in(world.root / "worktrees")) == ("pending", [])

    program.start("lead.run_tasks")
    assert "touch half" in json.dumps(model.request())
    model.say()
    assert sorted(repository.files(program.value()["branch"])) == ["half", "shared"]


@pytest.mark.python_only
def test_an_agent_adds_tasks_but_finishes_none_and_sees_a_failed_one(world, tasks, program):
    for subject in ("Fail", "Plan"):
        tasks.create(subject)
    failing, plan, first, second = (
        agent_of(world, it) for it in ("Fail", "Plan", "First", "Second")
    )
    program.start("lead.run_tasks", permission_mode="acceptEdits")
    failing.fail_until("The prompt is too odd", lambda: tasks.get("1").failure)
    assert "hive:failed" in plan.call("TaskList")

    assert "End your turn" in plan.call("TaskUpdate", taskId="2", status="completed")
    for subject in ("Second", "First"):
        plan.call("TaskCreate", subject=subject, description="Do it", activeForm="Doing")
    plan.call("TaskUpdate", taskId="3", addBlockedBy=["4"])
    assert [it.status for it in tasks.list()] == ["pending", "in_progress", "pending", "pending"]
    scratchpad = next(world.root.glob("worktrees/*/scratchpad"))
    plan.call("Write", file_path=str(scratchpad / "plan"), content="Two steps")
    plan.say("Planned")

    assert "Two steps" in first.call("Read", file_path=str(scratchpad / "plan"))
    assert not second.has_request()
    first.say()
    assert "> Planned" in second.heard()
    second.say()
    report = program.value()
    assert (outcome(report), report["scratchpad"]) == (["2 3 4", "1", ""], str(scratchpad))


@pytest.mark.python_only
def test_a_crash_a_silence_a_wrong_key_and_a_budget(world, hive, repository, tasks, program):
    tasks.create("Go")
    model, team = agent_of(world, "Go"), hive.team("ops")
    env = {**world.env, "CLAUDE_CODE_MAX_RETRIES": "0"}
    program.start("lead.run_tasks", allow=["Bash"], env=env, silence_timeout=4)
    model.call("Bash", command="touch half")
    os.kill(team.agents()[0].pid, signal.SIGKILL)
    model.abandon()
    assert "interrupted" in model.heard()
    model.abandon()
    settles(lambda: tasks.get("1").run.restarts, 2)
    model.fail_until("The key is wrong", program.has_ended, 401)
    assert program.error("job_failed", "Mend the account")["api_failure"] == "account"

    team.as_lead().set_budget(tokens=team.spend().tokens + 1)
    program.start("lead.run_tasks", allow=["Bash"])
    model.start_call("Bash", command="sleep 60")
    program.error("job_failed", "budget")
    program.start("lead.run_tasks")
    program.error("conflict", "budget")

    team.as_lead().set_budget()
    program.start("lead.run_tasks")
    wait_until(lambda: program.has_ended() or (model.has_request() and model.say()), "the run")
    assert sorted(repository.files(program.value()["branch"])) == ["half", "shared"]


@pytest.mark.python_only
@pytest.mark.since(releases.RETRY_ROWS, reason="older releases retry in silence")
def test_a_limit_that_outlasts_the_silence_timeout_costs_no_restart(world, tasks, program):
    tasks.create("Go")
    model = agent_of(world, "Go")
    program.start("lead.run_tasks", restarts=0, silence_timeout=4)
    model.fail("Slow down", 429, retry_after=7)
    wait_until(lambda: tasks.get("1").run.waiting_until, "the wait")
    model.say("Done")
    [task] = program.value()["completed"]
    assert (task["run"]["result"], task["run"]["attempts"]) == ("Done", 1)


@pytest.mark.python_only
def test_a_tasks_own_budget_holds_until_it_is_raised(world, repository, tasks, program):
    tasks.create("Go")
    model = agent_of(world, "Go")
    program.start("lead.run_tasks", dollar_budget=0.0001)
    wait_until(lambda: program.has_ended() or (model.has_request() and model.say()), "the run")
    program.error("job_failed", "budget")
    program.start("lead.run_tasks", dollar_budget=0.0001)
    program.error("conflict", "budget")

    program.start("lead.run_tasks", dollar_budget=5)
    wait_until(lambda: program.has_ended() or (model.has_request() and model.say()), "the run")
    assert outcome(program.value()) == ["1", "", ""]
