"""`run_hook` in a process of its own."""

import json
import sys

import pytest
from support import hook_input, python

CRASHES = [
    "1 / 0",
    "sys.exit(0)",
    "raise KeyboardInterrupt",
    "return False",
    "return 'allow'",
    "return HookOutcome('block')",
    "return HookOutcome.block(5)",
    "return asyncio.sleep(0)",
    "return gate(hook)",
    "raise ValueError('\\ud800')",
    "sys.stdout.close(); sys.stderr.close(); 1 / 0",
    "sys.stderr = io.StringIO(); 1 / 0",
    "threading.Thread(target=threading.Event().wait).start(); 1 / 0",
    "hive_core._handle.module._call('no_such_call')",
]


def run(body, options="", **context):
    code = f"""
import asyncio, atexit, io, os, sys, threading, hive_core
from hive_core import HookOutcome
def gate(hook):
    {body}
try:
    hive_core.run_hook(gate, {options})
except BaseException:
    pass
"""
    done = python(code, **context)
    return done.returncode, done.stdout, done.stderr


def test_each_verdict_reaches_the_client():
    assert run("pass") == run("return HookOutcome.allow()") == (0, "", "")
    assert run("return HookOutcome.block('né')") == (2, "", "né\n")
    assert run("return HookOutcome.block('x' * 300_000)") == (2, "", "x" * 300_000 + "\n")


@pytest.mark.skipif(sys.platform == "win32", reason="it reads /dev/zero")
def test_an_endless_input_is_refused_at_its_limit():
    done = python("import sys, hive_core; sys.stdin = open('/dev/zero'); hive_core.run_hook(print)")
    assert done.returncode == 2 and "over the limit" in done.stderr


def test_what_the_gate_prints_stays_clear_of_the_verdict():
    noise = "print('one'); os.system('echo two'); atexit.register(print, 'three')"
    code, verdict, printed = run(f"{noise}; return HookOutcome.stop('enough')")
    assert (code, json.loads(verdict)["decision"]) == (0, "block")
    assert sorted(printed.split()) == ["one", "three", "two"]


def test_a_stop_answers_the_event_that_it_was_given(tmp_path):
    idle = hook_input(tmp_path, "TeammateIdle")
    verdict = run("return HookOutcome.stop('enough')", input=idle)[1]
    assert json.loads(verdict) == {"continue": False, "stopReason": "enough"}


def test_a_crash_denies_a_permission_in_the_way_that_its_event_needs(tmp_path):
    code, verdict, _ = run("1 / 0", input=hook_input(tmp_path, "PermissionRequest"))
    assert (code, json.loads(verdict)["hookSpecificOutput"]["decision"]["behavior"]) == (0, "deny")


def test_the_gate_finds_its_root_team_and_task(hive, team):
    team.tasks.create("Design")
    body = "print(hook.event, hook.hive().root, hook.team().name, hook.task().subject)"
    assert run(body, root=hive.root) == (0, "", f"TaskCompleted {hive.root} crew Design\n")
    assert run("print(hook.team(), hook.task())") == (0, "", "None None\n")


@pytest.mark.parametrize("body", CRASHES)
def test_a_crash_blocks_unless_told_otherwise(body):
    for options, wanted in ("", 2), ("on_crash='allow'", 0):
        code, verdict, feedback = run(body, options)
        assert (code, verdict) == (wanted, "")
        assert "The hook itself failed" in feedback


def test_bad_input_and_a_misspelt_option_block():
    assert run("pass", input="")[0] == run("pass", input="{}")[0] == 2
    assert run("1 / 0", "on_crash='alow'")[0] == 2


def test_an_approval_carries_its_answers_and_fails_without_one(tmp_path):
    asked = {"questions": [{"question": "Which?"}]}
    call = {"tool_name": "AskUserQuestion", "tool_input": asked}
    given = json.dumps({**json.loads(hook_input(tmp_path, "PermissionRequest")), **call})
    code, verdict, _ = run("return HookOutcome.approve({'Which?': 'B'})", input=given)
    decision = {"behavior": "allow", "updatedInput": {**asked, "answers": {"Which?": "B"}}}
    assert (code, json.loads(verdict)["hookSpecificOutput"]["decision"]) == (0, decision)
    code, verdict, feedback = run("return HookOutcome.approve()", input=given)
    assert (code, verdict, "Which?" in feedback) == (1, "", True)
