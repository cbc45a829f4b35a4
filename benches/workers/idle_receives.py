"""Many asyncio `receive` calls with no mail: `idle_receives.py ROOT COUNT SECONDS`."""

import asyncio
import json
import os
import statistics
import sys
import time

from hive_core.aio import AsyncHive

WOKEN = 21


async def main(root: str, count: int, seconds: float) -> None:
    team = await AsyncHive(root, durability="off").create_team("idle")
    members = [await team.join(f"m{number}") for number in range(count)]
    waits = [asyncio.create_task(member.receive()) for member in members]
    await asyncio.sleep(3)

    before = time.process_time()
    await asyncio.sleep(seconds)
    percent = (time.process_time() - before) / seconds * 100
    threads = len(os.listdir("/proc/self/task")) - 1

    delays = []
    for member, wait in zip(members[-WOKEN:], waits[-WOKEN:], strict=True):
        receipt = await team.send(member.name, "Wake up")
        sent = time.perf_counter()
        if [message.id for message in await wait] != [receipt.id]:
            sys.exit("a wait gave the wrong mail")
        delays.append((time.perf_counter() - sent) * 1e3)
    print(json.dumps({"percent": percent, "threads": threads, "ms": statistics.median(delays)}))


asyncio.run(main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3])))
