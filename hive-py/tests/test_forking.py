"""`fork` and `multiprocessing`, each in a process of its own."""

import os
import textwrap

import pytest
from support import python

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="the system has no fork")

SETUP = """
import multiprocessing, os, signal, threading, warnings
from hive_core import Hive, HiveError

warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
team = Hive(durability="off").create_team("crew")
team.add_member("bob")

def outcome(call):
    try:
        call()
        return "done"
    except HiveError as error:
        return error.code

def in_child(*calls):
    "How each call ends in a forked child. One that hangs is killed, and gives nothing."
    out, into = os.pipe()
    if not (child := os.fork()):
        signal.alarm(60)
        os.write(into, " ".join(map(outcome, calls)).encode())
        os._exit(0)
    os.close(into)
    os.waitpid(child, 0)
    with open(out) as answers:
        return answers.read()
"""


def printed(code):
    done = python(SETUP + textwrap.dedent(code))
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def test_a_child_neither_uses_nor_frees_its_parents_relay():
    assert printed("""
        relays = [team.relay()]
        use = lambda: relays[0].next_batch(timeout=0)
        print(in_child(use, lambda: relays[0].close(), relays.clear, team.relay))
        print(in_child(relays.clear), outcome(team.relay), outcome(use))
    """) == ["conflict done done conflict", "done conflict done"]


def test_a_child_neither_uses_nor_closes_its_parents_peer():
    assert printed("""
        peers = [Hive().peer("ci", listed=True)]
        send = lambda: Hive().peer("child").send("ci", "hello")
        print(in_child(lambda: peers[0].receive(), lambda: peers[0].close(), peers.clear, send))
        print(peers[0].receive(timeout=60)[0].sender)
    """) == ["conflict done done done", "child"]


def test_a_child_keeps_no_lock_of_a_parent_that_died():
    assert printed("""
        alive, keep_alive = os.pipe()
        started, say_started = os.pipe()

        def fork_and_die(_):
            if not os.fork():
                os.close(keep_alive)
                os.write(say_started, b"!")
                os.read(alive, 1)
            os._exit(0)

        if not (parent := os.fork()):
            relay = team.relay()
            team.update_json("app.json", fork_and_die)
        os.waitpid(parent, 0), os.read(started, 1)
        print(outcome(team.relay), team.update_json("app.json", lambda _: 1, timeout=0))
    """) == ["done 1"]


def test_a_watcher_is_an_error_in_a_child_and_goes_on_in_its_parent():
    assert printed("""
        watcher = team.watch()
        waiting = threading.Thread(target=lambda: print(watcher.poll()[0].kind))
        waiting.start()
        own = lambda: team.watch().poll(0)
        is_polling = lambda: watcher.is_polling
        print(in_child(watcher.poll, watcher.snapshot, is_polling, watcher.close, own))
        team.tasks.create("Build")
        waiting.join()
    """) == ["conflict conflict done done done", "task_added"]


def test_a_timeline_is_an_error_in_a_child_and_its_parent_stays_the_journals_writer():
    assert printed("""
        path = team.path.with_name("journal.jsonl")
        timeline, again = team.timeline(journal=path), lambda: team.timeline(journal=path)
        timeline.poll()
        print(in_child(timeline.poll, timeline.close, again), outcome(again))
        team.tasks.create("Build")
        print(timeline.poll()[0].kind)
    """) == ["conflict done conflict conflict", "task_added"]


def test_a_call_that_was_forked_in_its_middle_is_an_error_in_the_child():
    assert printed("""
        parent = os.getpid()
        def edit(_):
            if child := os.fork():
                os.waitpid(child, 0)
            return os.getpid()
        print(outcome(lambda: team.update_json("app.json", edit)), flush=True)
        if os.getpid() != parent:
            os._exit(0)
        print(team.read_json("app.json") == parent)
    """) == ["conflict", "done", "True"]


def test_so_is_a_call_that_was_forked_on_an_asyncio_thread():
    assert printed("""
        import asyncio
        from hive_core.aio._threads import run

        parent = os.getpid()
        def edit(_):
            if child := os.fork():
                os.waitpid(child, 0)
            return os.getpid()
        def call():
            print(outcome(lambda: team.update_json("app.json", edit)), flush=True)
            if os.getpid() != parent:
                os._exit(0)
        asyncio.run(run(call))
        print(team.read_json("app.json") == parent)
    """) == ["conflict", "done", "True"]


def test_a_child_does_not_queue_behind_its_parents_threads():
    assert printed("""
        holds, release = threading.Event(), threading.Event()
        def hold(_):
            holds.set()
            release.wait()
        writer = threading.Thread(target=team.update_json, args=("app.json", hold))
        writer.start()
        holds.wait()
        threading.Timer(0.2, release.set).start()
        print(in_child(lambda: team.update_json("app.json", lambda _: 1)))
    """) == ["done"]


def test_no_child_hangs_on_what_other_threads_were_doing():
    [ends] = printed("""
        lead, tracker, done = team.as_lead(), team.background_tracker(), threading.Event()
        calls = [lambda: lead.send("bob", "hi"), team.history, tracker.tasks, team.members]

        def repeat(call):
            while not done.is_set():
                call()

        threads = [threading.Thread(target=repeat, args=(call,)) for call in calls]
        [thread.start() for thread in threads]
        reopened = lambda: Hive().team("crew").history()
        print(*(in_child(*calls, reopened) for _ in range(10)), sep=",")
        done.set()
    """)
    for child in ends.split(","):
        *inherited, reopened = child.split()
        assert (len(inherited), reopened) == (4, "done")
        assert set(inherited) <= {"done", "conflict"}


def test_a_pool_shares_the_tasks_through_an_inherited_handle():
    assert printed("""
        def work(name):
            return [task.id for task in iter(lambda: team.tasks.claim_next(name), None)]

        for _ in range(40):
            team.tasks.create("Build")
        with multiprocessing.get_context("fork").Pool(4) as pool:
            claimed = sum(pool.map(work, "abcd"), [])
        print(len(claimed), len(set(claimed)))
    """) == ["40 40"]


def test_a_child_does_not_count_on_its_parents_idle_threads():
    assert printed("""
        import asyncio
        from hive_core.aio import AsyncTeam

        calls = lambda: team.send("bob", "a"), lambda: asyncio.run(AsyncTeam(team).send("bob", "b"))
        print(*map(outcome, calls))
        print(in_child(*calls))
    """) == ["done done", "done done"]
