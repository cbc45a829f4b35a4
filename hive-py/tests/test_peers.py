"""A peer beside Python's ways of ending: cancellation, an exit and a kill."""

import asyncio
import signal
import tempfile
from pathlib import Path

import pytest
from hive_core.aio import AsyncHive
from support import PATIENCE, hold_loop_until_result, needs_peers, python, texts

pytestmark = needs_peers


def test_cancelled_receives_lose_no_message(hive):
    async def main():
        async with AsyncHive(hive.root).peer("ci") as me:
            with hive.peer("other") as other:
                received = []
                for number in range(50):
                    receive = asyncio.create_task(me.receive())
                    await asyncio.sleep(0)
                    other.send(me.address, str(number))
                    await asyncio.sleep(number % 5 / 5000)
                    receive.cancel()
                    await asyncio.wait([receive], timeout=PATIENCE)
                    received += [] if receive.cancelled() else receive.result()
                while rest := await me.receive(timeout=0):
                    received += rest
                return texts(received)

    assert asyncio.run(main()) == list(map(str, range(50)))


async def cancel_when_done(call, finish):
    """Cancel a call after `finish` has let it end, and before the loop has noticed."""
    task = asyncio.create_task(call)
    await asyncio.sleep(0)
    receipt = finish()
    hold_loop_until_result()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    return receipt


def test_what_a_cancelled_call_had_taken_counts_as_not_received(hive):
    async def main(other):
        def answer():
            return other.reply(other.receive(timeout=PATIENCE)[0], "Yes")

        async with AsyncHive(hive.root).peer("ci") as me:
            receipt = await cancel_when_done(me.ask(other.address, "Is it safe?"), answer)
            assert other.message_state(receipt) == "queued"
            assert texts(await me.receive(timeout=0)) == ["Yes"]
            assert other.message_state(receipt) == "seen"
            receipt = await cancel_when_done(me.receive(), lambda: other.send(me.address, "Bye"))
        assert other.message_state(receipt) == "dropped"

    with hive.peer("other") as other:
        asyncio.run(main(other))


def test_each_of_many_receives_waits_for_a_message_of_its_own(hive):
    async def main(other):
        async with AsyncHive(hive.root).peer("ci") as me:
            receives = [asyncio.create_task(me.receive()) for _ in range(5)]
            await asyncio.sleep(0)
            for number in range(5):
                other.wait_until_seen(other.send(me.address, str(number)), timeout=PATIENCE)
            return sorted(map(texts, await asyncio.gather(*receives)))

    with hive.peer("other") as other:
        assert asyncio.run(main(other)) == [[str(number)] for number in range(5)]


def test_an_exit_closes_a_peer_and_the_doctor_finds_what_a_kill_leaves(hive):
    code = "import hive_core, os; me = hive_core.Hive().peer('ci', listed=True)"
    assert python(code, root=hive.root).returncode == 0
    assert not list(hive.root.rglob("*.json"))

    # Its sockets outlast the run's own temporary folder.
    code = f"import os; os.environ['TMPDIR'] = {tempfile.gettempdir()!r}; {code}"
    killed = python(
        f"{code}; print(me.address, flush=True); os.kill(os.getpid(), 9)", root=hive.root
    )
    socket = Path(killed.stdout.strip().removeprefix("uds:"))
    left = {socket, *hive.root.rglob("*.json")}
    assert (killed.returncode, len(left), hive.live_sessions()) == (-signal.SIGKILL, 3, [])
    assert {(it.kind, it.path) for it in hive.doctor()} == {("dead_peer", path) for path in left}
    assert hive.repair().remaining == []
    assert not any(path.exists() for path in (*left, socket.parent))
