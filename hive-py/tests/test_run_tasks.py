"""What is particular to Python in running a task list."""

import asyncio
import dataclasses
import json
import pickle
import sys
import threading

import pytest
from hive_core import Hive, HookOutcome, InvalidInputError, ScratchRoot
from hive_core.aio import AsyncHive
from support import PATIENCE


@pytest.fixture
def scratch():
    with ScratchRoot() as scratch:
        yield scratch


@pytest.fixture
def run(scratch, tmp_path):
    """Runs one more task, whose agent has an answer for everything."""
    team = Hive(scratch.path).create_team("ops")

    def run(**options):
        task = team.tasks.create("Go")
        scratch.fake_agent(f"task-{task.id}").keep_saying("Done")
        team.as_lead().run_tasks(cwd=tmp_path, retries=0, timeout=PATIENCE, **options)
        return team.tasks.get(task.id)

    return run


@pytest.mark.parametrize(
    ("check", "failure"),
    [
        (lambda folder: folder.is_dir(), None),
        (lambda folder, task: None if task.subject == "Go" else "no", None),
        (lambda folder, strict=False: not strict, None),
        (lambda folder: False, "It gave false"),
        (lambda folder: "2 tests fail", "2 tests fail"),
        (lambda folder: 1 / 0, "ZeroDivisionError: division by zero"),
        ([sys.executable, "-c", "pass"], None),
        ((sys.executable, "-c", "exit('no')"), "exited with code 1.\nno"),
    ],
)
def test_only_true_nothing_or_success_passes_the_check(run, check, failure):
    task = run(check=check)
    assert task.status == "completed" if failure is None else failure in task.failure


@pytest.mark.parametrize(("given", "words"), [(0, "int"), (object(), "object"), ("", "empty text")])
def test_a_check_without_a_verdict_fails_the_call_and_no_task(scratch, run, given, words):
    with pytest.raises(InvalidInputError, match=words):
        run(check=lambda folder: given)
    assert run(check=lambda folder: True).status == "completed"
    assert Hive(scratch.path).team("ops").tasks.get("1").status == "completed"


def test_a_check_is_told_that_its_time_is_up(run):
    told = threading.Event()

    def check(folder, cancelled: threading.Event):
        cancelled.wait()
        told.set()

    assert "did not finish" in run(check=check, check_timeout=0.05).failure
    assert told.wait(PATIENCE)


def test_each_task_can_have_its_own_tools_gate_and_schema(scratch, run):
    @dataclasses.dataclass
    class Count:
        parts: int

    def stock() -> int:
        return calls.append("stock") or 3

    def clock() -> int:
        return calls.append("clock") or 12

    def gate(hook):
        return HookOutcome.block("No") if hook.input.get("tool_name") == "Bash" else None

    calls, agent = [], scratch.fake_agent("task-1")
    for name in ("mcp__hive__stock", "mcp__hive__clock", "Bash"):
        agent.call_tool(name)
    agent.deliver({"parts": 3})
    chosen = {"tools": [stock], "gate": gate, "schema": Count}
    record = run(tools=[clock], options_for=lambda task: chosen).run
    assert (calls, record.value, record.denied_tools) == (
        ["stock", "clock"],
        {"parts": 3},
        ["Bash"],
    )
    assert run(options_for=lambda task: None).status == "completed"


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"check": "pytest -q"}, TypeError, "`check` must be"),
        ({"check": lambda: True}, TypeError, "must take the folder"),
        ({"on_entry": 3}, TypeError, "must be a function"),
        ({"resume_on_mail": True}, TypeError, "resume_on_mail"),
        ({"options_for": lambda task: {"modle": "x"}}, InvalidInputError, "unknown option `modle`"),
        ({"options_for": lambda task: "haiku"}, InvalidInputError, "not a dict"),
    ],
)
def test_wrong_options_are_refused(run, options, error, words):
    with pytest.raises(error, match=words):
        run(**options)


def test_async_functions_run_on_the_callers_loop_and_the_report_is_a_plain_value(scratch, tmp_path):
    loops, stages = set(), []

    async def note(value=None):
        loops.add(asyncio.get_running_loop())
        if getattr(value, "kind", None) == "task_changed":
            stages.append(value.task.run.stage)

    async def main():
        team = await AsyncHive(scratch.path).create_team("ops")
        await team.tasks.create("Go")
        scratch.fake_agent("task-1").say("Done")
        functions = dict.fromkeys(("check", "on_entry", "options_for"), note)
        report = await (await team.as_lead()).run_tasks(cwd=tmp_path, **functions)
        assert loops == {asyncio.get_running_loop()}
        return report

    report = asyncio.run(main())
    assert stages == ["preparing", "working", "checking", "completed"]
    assert json.loads(json.dumps(report.to_dict()))["completed"][0]["run"]["result"] == "Done"
    assert pickle.loads(pickle.dumps(report)).to_markdown().startswith("# Team ops")
