"""Makes the calls that a test writes to it, blocking or with asyncio. `driver.mjs` and
`hive-core/tests/job-driver` are the same program in the other languages."""

import asyncio
import dataclasses
import json
import os
import queue
import signal
import sys
import threading
import time

from hive_core import Hive, HiveError, HookOutcome
from hive_core.aio import AsyncHive

root, face = sys.argv[1:]


def tell(**line):
    os.write(1, json.dumps(line, default=lambda it: it.to_dict()).encode() + b"\n")


@dataclasses.dataclass
class Report:
    name: str
    count: int

    def __post_init__(self):
        if self.count % 2:
            raise ValueError("the count is odd")

    def to_dict(self):
        return {"typed": f"{self.name}:{self.count}"}


def stock(part: str, boxes: int) -> dict:
    """Counts a part."""
    if part == "broken":
        raise RuntimeError("the shelf has collapsed")
    return {"total": boxes * 12}


def slow(cancelled: threading.Event):
    tell(note="slow")
    cancelled.wait()
    tell(note="slow cancelled")


async def slow_async():
    tell(note="slow")
    try:
        await asyncio.Event().wait()
    finally:
        tell(note="slow cancelled")


slow_async.__name__ = "slow"


def judge(hook):
    tool = hook.input.get("tool_name", "")
    about = json.dumps([hook.input.get("tool_input"), hook.input.get("last_assistant_message")])
    tell(note=f"{hook.event} {tool}{' by a subagent' * ('agent_id' in hook.input)}".strip())
    if f"CRASH {hook.event}" in about:
        raise RuntimeError("the gate broke")
    if f"HANG {hook.event}" in about:
        return ...
    if f"BLOCK {hook.event}" in about:
        return HookOutcome.block("not like that")
    if f"HALT {hook.event}" in about:
        return HookOutcome.stop("enough")
    if hook.event == "PermissionRequest" and ("WELCOME" in about or tool == "AskUserQuestion"):
        return HookOutcome.approve({"Which?": "B"})
    return None


def gate(hook):
    return time.sleep(600) if (outcome := judge(hook)) is ... else outcome


async def gate_async(hook):
    return await asyncio.sleep(600) if (outcome := judge(hook)) is ... else outcome


def check(folder):
    assert not (folder / "bad").exists(), "bad is there"


async def check_async(folder, task):
    return check(folder)


def parse(line):
    options = json.loads(line)
    is_async = face == "asyncio"
    if options.get("tools"):
        options["tools"] = [stock, slow_async if is_async else slow]
    if options.get("gate"):
        options["gate"] = gate_async if is_async else gate
    if options.pop("typed", None):
        options["schema"] = Report
    on, call = options.pop("call").split(".")
    if call == "run_tasks":
        options["on_entry"] = lambda entry: tell(entry=entry)
    if options.get("check"):
        options["check"] = check_async if is_async else check
    return on, call, options.pop("first", []), options


def read(deliver, cancel):
    for line in sys.stdin:
        cancel() if line == "cancel\n" else deliver(line)
    deliver(None)


def blocking():
    hive, lines = Hive(root), queue.Queue()
    handles = {"hive": hive, "lead": hive.team("ops").as_lead()}
    interrupt = lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)  # noqa: E731
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=read, args=(lines.put, interrupt), daemon=True).start()
    while line := lines.get():
        on, call, first, options = parse(line)
        try:
            value = getattr(handles[on], call)(*first, **options)
            if call == "spawn":
                handles["agent"], value = value, value.status
            if call == "stream":
                with value as stream:
                    for entry in stream:
                        tell(entry=entry)
                    value = stream.result()
            tell(value=value)
        except HiveError as error:
            tell(error=error)
        except KeyboardInterrupt:
            tell(error={"code": "cancelled"})


async def concurrent():
    hive, lines, loop = AsyncHive(root), asyncio.Queue(), asyncio.get_running_loop()
    handles = {"hive": hive, "lead": await (await hive.team("ops")).as_lead()}

    async def make(on, call, first, options):
        value = getattr(handles[on], call)(*first, **options)
        if call == "stream":
            async with value as stream:
                async for entry in stream:
                    tell(entry=entry)
                return await stream.result()
        value = await value
        if call == "spawn":
            handles["agent"], value = value, value.status
        return value

    def on_loop(work):
        return lambda *given: loop.call_soon_threadsafe(work, *given)

    calls = (on_loop(lines.put_nowait), on_loop(lambda: task.cancel()))
    threading.Thread(target=read, args=calls, daemon=True).start()
    while line := await lines.get():
        try:
            tell(value=await (task := asyncio.create_task(make(*parse(line)))))
        except HiveError as error:
            tell(error=error)
        except asyncio.CancelledError:
            tell(error={"code": "cancelled"})


asyncio.run(concurrent()) if face == "asyncio" else blocking()
