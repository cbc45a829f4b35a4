"""A call that is interrupted or cancelled just as it succeeds consumes nothing."""

import asyncio
import contextlib
import sys
import threading

import pytest
from hive_core import aio
from support import PATIENCE, RECORDED, hold_loop_until_result, needs_peers, texts

# Each case gives a handle, a call that consumes something, and a check that this is still there.


def timeline(hive, team, stack):
    handle = stack.enter_context(team.timeline())
    handle.poll(0)
    team.tasks.create("Build")
    return handle, lambda it: it.poll(), lambda: handle.poll(0)[0].kind == "task_added"


def watcher(hive, team, stack):
    handle = stack.enter_context(team.watch())
    team.send("bob", "Hello")
    return handle, lambda it: it.poll(), lambda: handle.poll(0)[0].message.text == "Hello"


def tracker(hive, team, stack):
    handle = hive.background_tracker()
    handle.feed((RECORDED / "stream.jsonl").read_bytes())
    return handle, lambda it: it.poll(), lambda: len(handle.poll(0)) == 2


def claim(hive, team, stack):
    team.tasks.create("Build")
    return team.tasks, lambda it: it.claim_next("bob"), lambda: len(team.tasks.ready()) == 1


def claim_by_id(hive, team, stack):
    team.tasks.create("Build")
    return team.tasks, lambda it: it.claim("1", "bob"), lambda: team.tasks.get("1").owner is None


def wait(hive, team, stack):
    team.tasks.create("Build")
    return team.join("me"), lambda it: it.wait(), lambda: len(team.tasks.ready()) == 1


def prune(hive, team, stack):
    inbox = team.inbox("bob")
    inbox.mark_read([team.send("bob", "Old").id])
    return inbox, lambda it: it.prune(keep=0), lambda: texts(inbox.messages()) == ["Old"]


def answer_from(other, stack):
    thread = threading.Thread(target=lambda: other.reply(other.receive(timeout=PATIENCE)[0], "Yes"))
    thread.start()
    stack.callback(thread.join)


def ask(hive, team, stack):
    me = team.join("me")
    answer_from(team.join("bob"), stack)
    return me, lambda it: it.ask("bob", "Safe?"), lambda: texts(me.receive(timeout=0)) == ["Yes"]


def peers(hive, stack):
    return [stack.enter_context(hive.peer(name)) for name in ("me", "other")]


def peer_receive(hive, team, stack):
    me, other = peers(hive, stack)
    other.send(me.address, "Hello")
    return me, lambda it: it.receive(), lambda: texts(me.receive(timeout=0)) == ["Hello"]


def peer_ask(hive, team, stack):
    me, other = peers(hive, stack)
    answer_from(other, stack)
    return (
        me,
        lambda it: it.ask(other.address, "Safe?"),
        lambda: texts(me.receive(timeout=0)) == ["Yes"],
    )


@pytest.fixture(
    params=[
        *(timeline, watcher, tracker, claim, claim_by_id, wait, prune, ask),
        *(pytest.param(case, marks=needs_peers) for case in (peer_receive, peer_ask)),
    ]
)
def case(request, hive, team):
    with contextlib.ExitStack() as stack:
        yield request.param(hive, team, stack)


def test_ctrl_c_as_a_call_returns(case):
    handle, call, is_still_there = case

    def interrupt(_frame, event, function):
        if event == "c_return" and function.__name__ == "call":
            raise KeyboardInterrupt

    sys.setprofile(interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            call(handle)
    finally:
        sys.setprofile(None)
    assert is_still_there()


def test_a_cancellation_after_the_call_has_succeeded(case):
    handle, call, is_still_there = case

    async def main():
        task = asyncio.ensure_future(call(getattr(aio, f"Async{type(handle).__name__}")(handle)))
        await asyncio.sleep(0)
        hold_loop_until_result()
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()

    asyncio.run(main())
    assert is_still_there()
