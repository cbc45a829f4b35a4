"""Waits leave other threads and tasks running, and end on Ctrl-C or cancellation."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hive_core import CallCancelledError, Hive, LockTimeoutError
from hive_core.aio import AsyncHive
from support import PATIENCE, WINDOWS, locked, python, texts, until

WAITS = [
    'team.send("bob", "never", timeout=1e9)',
    "team.watch().poll()",
    "list(team.watch())",
    "list(team.timeline())",
    'team.join("me").receive()',
    'team.join("me").ask("team-lead", "Safe?")',
    "team.relay().next_batch()",
    'team.background_tracker().wait("b1")',
]


def test_other_threads_run_while_a_call_waits(team):
    me = team.join("me")
    with ThreadPoolExecutor() as meanwhile:
        answer = meanwhile.submit(me.ask, "bob", "Safe?", timeout=PATIENCE)
        until(team.inbox("bob").unread)
        team.send("me", "Yes", sender="bob")
        assert answer.result().text == "Yes"


def test_a_timeout_comes_from_the_call_or_else_the_root(hive, team):
    hasty = Hive(hive.root, timeout=0).team("crew", timeout=PATIENCE)
    with locked(team.inbox("bob").path):
        for send in lambda: team.send("bob", "a", timeout=0.01), lambda: hasty.send("bob", "a"):
            with pytest.raises(LockTimeoutError) as raised:
                send()
            assert isinstance(raised.value, TimeoutError) and not raised.value.written


@pytest.mark.skipif(WINDOWS, reason="os.kill ends a Windows process, and sends it no Ctrl-C")
@pytest.mark.parametrize("wait", WAITS)
@pytest.mark.parametrize("face", ["blocking", "asyncio"])
def test_ctrl_c_ends_a_wait(face, wait, hive, team):
    wait = f"(ctrl_c.start(), {wait})"
    if face == "asyncio":
        wait = f"asyncio.run(run(lambda: {wait}))"
    code = f"""
import asyncio, os, signal, threading
from hive_core import Hive
from hive_core.aio._threads import run
team = Hive().team("crew")
signal.signal(signal.SIGINT, signal.default_int_handler)
ctrl_c = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
try:
    {wait}
except KeyboardInterrupt:
    print("interrupted")
"""
    with locked(team.inbox("bob").path):
        done = python(code, root=hive.root)
    assert (done.stdout, done.stderr, done.returncode) == ("interrupted\n", "", 0)
    assert team.inbox("bob").messages() == []


def test_a_process_can_end_while_a_daemon_thread_waits(hive, team):
    code = """
import threading, hive_core
team = hive_core.Hive().team("crew")
threading.Thread(target=team.join("me").ask, args=("bob", "Safe?"), daemon=True).start()
team.join("bob").receive()
"""
    done = python(code, root=hive.root)
    assert (done.stderr, done.returncode) == ("", 0)


def test_closing_from_another_thread_ends_an_iteration_and_a_wait(team):
    with ThreadPoolExecutor() as meanwhile:
        with team.watch() as watcher, team.relay() as relay:
            events, batch = meanwhile.submit(list, watcher), meanwhile.submit(relay.next_batch)
            until(lambda: events.running() and batch.running())
        assert events.result(PATIENCE) == []
        assert isinstance(batch.exception(PATIENCE), CallCancelledError)


def test_waiting_sends_hold_up_neither_the_loop_nor_its_executor_and_can_be_cancelled(hive, team):
    async def main():
        crew = await AsyncHive(hive.root).team("crew")
        with locked(team.inbox("bob").path):
            sends = [asyncio.create_task(crew.send("bob", str(n), timeout=1e9)) for n in range(40)]
            await asyncio.sleep(0)
            assert await asyncio.to_thread(hive.teams) == ["crew"]
            assert await crew.inbox("bob").unread() == []
            assert not any(send.done() for send in sends)
            for send in sends[1:]:
                send.cancel()
            await asyncio.wait(sends[1:])
            assert all(send.cancelled() for send in sends[1:])
        await sends[0]

    asyncio.run(main())
    assert texts(team.inbox("bob").messages()) == ["0"]


def test_cancelled_polls_lose_no_event_and_closing_ends_the_loop(hive, team):
    async def main():
        seen = []
        async with AsyncHive(hive.root).watch() as watcher:
            for number in range(20):
                team.send("bob", str(number))
                poll = asyncio.create_task(watcher.poll())
                await asyncio.sleep(number / 5000)
                poll.cancel()
                await asyncio.wait([poll])
                seen += [] if poll.cancelled() else poll.result()
            team.send("bob", "last")
            async for event in watcher:
                seen.append(event)
                if event.message.text == "last":
                    asyncio.get_running_loop().call_later(0.01, watcher.close)
        return [event.message.text for event in seen]

    assert asyncio.run(main()) == [*map(str, range(20)), "last"]


def test_cancelled_polls_of_a_timeline_lose_no_entry_and_the_teams_end_ends_the_loop(hive, team):
    async def main():
        seen = []
        async with (await AsyncHive(hive.root).team("crew")).timeline() as timeline:
            for number in range(20):
                team.tasks.create(str(number))
                poll = asyncio.create_task(timeline.poll())
                await asyncio.sleep(number / 5000)
                poll.cancel()
                await asyncio.wait([poll])
                seen += [] if poll.cancelled() else poll.result()
            await timeline.report()
            team.delete(force=True)
            return seen + [entry async for entry in timeline]

    entries = asyncio.run(main())
    assert [entry.seq for entry in entries] == list(range(1, len(entries) + 1))
    assert sum(entry.kind == "task_added" for entry in entries) == 20
    assert entries[-1].kind == "team_ended"


def test_a_timeline_has_not_ended_while_an_entry_is_still_to_come(team):
    with team.timeline() as timeline:
        team.delete(force=True)
        *earlier, last = [(entry.kind, timeline.has_ended) for entry in timeline]
    assert last == ("team_ended", True) and {has_ended for _, has_ended in earlier} == {False}


def test_a_cancelled_teammate_still_leaves(hive, team):
    async def main():
        joined = asyncio.Event()

        async def work():
            async with (await AsyncHive(hive.root).team("crew")).join("me") as me:
                joined.set()
                await me.wait()

        worker = asyncio.create_task(work())
        await joined.wait()
        worker.cancel()
        await asyncio.wait([worker])

    asyncio.run(main())
    assert [member.name for member in team.members()] == ["team-lead", "bob"]


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads in /proc")
def test_an_idle_asyncio_wait_takes_one_thread_and_no_open_file_and_hears_its_mail():
    code = """
import asyncio, os, resource
from hive_core.aio import AsyncHive

resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))

async def main():
    team = await AsyncHive(durability="off").create_team("crew")
    members = [await team.join(f"m{number}") for number in range(50)]
    waits = [asyncio.create_task(me.receive()) for me in members]
    await asyncio.sleep(0.5)
    print(len(os.listdir("/proc/self/task")) - 1)
    await team.broadcast("hello")
    print(*{mail[0].text for mail in await asyncio.gather(*waits)})

asyncio.run(main())
"""
    assert python(code).stdout.split() == ["50", "hello"]


def test_a_function_that_raises_under_asyncio_comes_out_and_nothing_is_written(hive, team):
    async def main():
        crew = await AsyncHive(hive.root).team("crew")
        with pytest.raises(ZeroDivisionError):
            await crew.tasks.claim_next("bob", where=lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            await crew.update_json("app.json", lambda _: 1 / 0)

    team.tasks.create("Build")
    asyncio.run(main())
    assert (team.tasks.get("1").owner, team.read_json("app.json")) == (None, None)


def test_stop_iteration_from_a_function_under_asyncio_comes_out(hive, team):
    async def main():
        crew = await AsyncHive(hive.root).team("crew")
        with pytest.raises(RuntimeError, match="StopIteration"):
            await asyncio.wait_for(crew.update_json("app.json", lambda _: next(iter([]))), PATIENCE)

    asyncio.run(main())


@pytest.mark.skipif(WINDOWS, reason="Windows has no interval timer")
def test_a_signal_ends_a_read_that_waits_for_a_half_written_file(hive, team):
    code = """
import os, signal, threading, time
from hive_core import Hive
inbox = Hive().team("crew").inbox("bob")
file = inbox.path.open("wb", buffering=0)
file.write(b"[")
def keep_writing():
    while file.write(b" "):
        time.sleep(0.01)
signal.signal(signal.SIGALRM, signal.default_int_handler)
threading.Thread(target=keep_writing, daemon=True).start()
os.mkdir(f"{inbox.path}.lock")
try:
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    inbox.messages(timeout=1e9)
except KeyboardInterrupt:
    print("interrupted")
"""
    done = python(code, root=hive.root)
    assert (done.stdout, done.stderr) == ("interrupted\n", "")
