"""What is Python's own about jobs: its types as schemas, and its functions as tools."""

import asyncio
import contextvars
import datetime
import functools
import json
import subprocess
import sys
import threading

import pydantic
import pytest
from hive_core import Hive, InvalidInputError, JobFailedError, ScratchRoot, WrongTypeError, tool
from hive_core.aio import AsyncHive
from support import PATIENCE

NOBODY = {"program": "no-such-program", "timeout": PATIENCE}


@pytest.fixture
def scratch():
    with ScratchRoot() as scratch:
        yield scratch


def told(scratch, function, **arguments):
    """What the model hears of one call."""
    fake = scratch.fake_agent("agent")
    fake.call_tool(f"mcp__hive__{tool(function).__name__}", input=arguments)
    fake.say("Done")
    with Hive(scratch.path).spawn(tools=[function], **NOBODY) as agent:
        (ended,) = (it for it in agent.stream("Go") if it.kind == "tool_ended")
    return ended.result, ended.is_error


class Visit(pydantic.BaseModel, strict=True):
    day: datetime.date
    place: tuple[int, int]


def test_a_value_comes_back_as_its_type(scratch):
    fake, hive = scratch.fake_agent("agent"), Hive(scratch.path)
    fake.deliver([{"day": "2026-03-01", "place": [1, 2]}])
    visit = Visit(day=datetime.date(2026, 3, 1), place=(1, 2))
    assert hive.run("Go", schema=list[Visit], **NOBODY).value == [visit]

    with hive.spawn(schema=Visit, **NOBODY) as agent:
        fake.deliver(json.loads(visit.model_dump_json()))
        assert agent.stream("Go").result().value == visit
        fake.deliver({"day": "soon", "place": [1, 2]})
        with pytest.raises(JobFailedError, match="day: Input should be a valid date") as raised:
            agent.run("Go")
    assert raised.value.to_dict()["result"]["value"]["day"] == "soon"


def test_a_tool_gets_checked_arguments_of_their_types(scratch):
    def plan(visit: Visit, /, schema: int = 7):
        return {"on": visit.day, "schema": schema}

    visit = {"day": "2026-03-01", "place": [1, 2]}
    assert told(scratch, plan, visit=visit) == ('{"on":"2026-03-01","schema":7}', False)
    for wrong in ({}, {"visit": visit, "schema": "x"}, {"visit": visit, "other": 1}):
        words, is_error = told(scratch, plan, **wrong)
        assert is_error and "the arguments are wrong" in words


def test_the_model_cannot_replace_what_the_program_has_bound(scratch):
    def read(path: str, root: str = "/", **_: str):
        return root + path

    bound = tool(functools.update_wrapper(functools.partial(read, root="/safe/"), read))
    assert told(scratch, bound, path="a") == ("/safe/a", False)
    assert told(scratch, bound, path="a", root="/etc/")[1]


def test_any_failure_of_a_tool_is_its_error(scratch):
    def leave():
        sys.exit(3)

    async def vague():
        return object()

    assert told(scratch, leave) == ("SystemExit: 3", True)
    assert told(scratch, vague)[1]


def test_an_async_tool_runs_on_its_callers_loop_and_a_slow_one_holds_up_nobody(scratch):
    who, is_quick_done = contextvars.ContextVar("who"), threading.Event()

    def slow():
        assert is_quick_done.wait(PATIENCE)

    async def main():
        who.set("the caller")
        seen = []

        async def quick():
            seen.append((who.get(), asyncio.get_running_loop()))

        for name in ("slow", "quick"):
            scratch.fake_agent(name).call_tool(f"mcp__hive__{name}")
            scratch.fake_agent(name).say(name)
        run = functools.partial(AsyncHive(scratch.path).run, "Go", tools=[slow, quick], **NOBODY)
        waiting = asyncio.create_task(run(name="slow"))
        assert (await run(name="quick")).text == "quick"
        is_quick_done.set()
        assert (await waiting).text == "slow"
        assert seen == [("the caller", asyncio.get_running_loop())]

    asyncio.run(main())


def test_a_gate_that_gives_no_verdict_has_failed(scratch):
    scratch.fake_agent("agent").say("Done")
    with pytest.raises(JobFailedError, match="the gate gave True"):
        Hive(scratch.path).run("Go", gate=lambda _: True, **NOBODY)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"tools": print}, WrongTypeError),
        ({"tools": ["print"]}, WrongTypeError),
        ({"tools": [lambda: 1]}, InvalidInputError),
        ({"gate": True}, WrongTypeError),
        ({"schema": "{}"}, WrongTypeError),
        ({"schema": threading.Thread}, InvalidInputError),
        ({"images": "a.png"}, WrongTypeError),
        ({"images": [b"text"]}, InvalidInputError),
        ({"allow": "Read"}, WrongTypeError),
    ],
)
def test_a_wrong_option_is_refused(scratch, options, error):
    with pytest.raises(error):
        Hive(scratch.path).run("Go", **options, **NOBODY)


def test_pydantic_is_loaded_only_when_needed_and_a_busy_tool_lets_the_program_exit():
    program = """
import sys, threading, hive_core
started = threading.Event()
def busy():
    started.set()
    while True: sum(range(1000))
with hive_core.ScratchRoot() as scratch:
    fake, hive = scratch.fake_agent("agent"), hive_core.Hive(scratch.path)
    fake.deliver(1)
    hive.run("Go", program="none", schema={"type": "integer"}, gate=lambda hook: None)
    assert "pydantic" not in sys.modules
    fake.call_tool("mcp__hive__busy")
    stream = hive.spawn(program="none", tools=[busy]).stream("Go")
    started.wait()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr) == (0, b"")


def test_what_a_fake_writes_is_among_its_sessions_changes(scratch, tmp_path):
    (tmp_path / "old").write_text("a\n")
    fake, hive = scratch.fake_agent("agent"), Hive(scratch.path)
    fake.write_file("new", "b\n")
    fake.write_file("old", "b\n")
    fake.say("Done")
    result = hive.run("Go", cwd=tmp_path, permission_mode="acceptEdits", **NOBODY)
    new, old = hive.session(result.session_id).changes()
    assert (new.is_new, new.is_exact, old.is_new, old.is_exact) == (True, True, False, True)
    assert old.diff.endswith("-a\n+b\n")
