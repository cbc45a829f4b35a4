"""One work of `jobs.py` or `runs.py`, with Hive. Each imports only what its kind would."""

import json
import sys
import time

from hive_core import Hive

work, root, program = sys.argv[1:]
calls = 0


def megabytes(field: str) -> float:
    with open("/proc/self/status") as status:
        return next(int(it.split()[1]) for it in status if it.startswith(field)) * 1024 / 1e6


def add(a: int, b: int) -> int:
    """Adds two numbers."""
    global calls
    calls += 1
    return a + b


async def crowd() -> dict[str, object]:
    hive = AsyncHive(root)
    agents = await asyncio.gather(*(hive.spawn(program=program, timeout=300) for _ in range(50)))
    done, sizes = 0, []
    for _ in range(20):
        results = await asyncio.gather(*(agent.run("Go") for agent in agents))
        done += sum(result.text == "ok" for result in results)
        sizes.append(megabytes("VmRSS"))
    await asyncio.gather(*(agent.stop() for agent in agents))
    return {"answer": done, "early": sizes[3], "late": sizes[-1]}


if work == "tools":
    # As with the SDK, the time of importing does not count.
    import pydantic.type_adapter  # noqa: F401

started = time.process_time()
found: dict[str, object]
if work == "question":
    found = {"answer": Hive(root).run("Go", program=program).text}
elif work == "tools":
    Hive(root).run("Go", program=program, tools=[add])
    found = {"answer": calls}
elif work == "deltas":
    with Hive(root).spawn(program=program) as agent:
        found = {"answer": sum(it.kind == "text_delta" for it in agent.stream("Go"))}
elif work == "tasks":
    began = time.perf_counter()
    Hive(root).team("bench").as_lead().run_tasks(cwd=".", program=program, allow=["Bash"])
    found = {"wall": (time.perf_counter() - began) * 1e3}
else:
    import asyncio

    from hive_core.aio import AsyncHive

    found = asyncio.run(crowd())
print(
    json.dumps({**found, "cpu": (time.process_time() - started) * 1e3, "peak": megabytes("VmHWM")})
)
