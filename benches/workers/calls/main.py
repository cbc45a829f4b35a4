"""Makes any call from Python or asyncio. harness/calls/remote.py describes the protocol."""

import asyncio
import inspect
import json
import runpy
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import hive_core
from hive_core import aio

ROOT, IS_ASYNC = sys.argv[1], "--asyncio" in sys.argv
BY_HAND = runpy.run_path(str(Path(__file__).with_name("by_hand.py")))["calls"](ROOT)
CONSTRUCTORS = {
    "open": aio.AsyncHive if IS_ASYNC else hive_core.Hive,
    "make_scratch_root": aio.AsyncScratchRoot if IS_ASYNC else hive_core.ScratchRoot,
}
kept: dict[int, Any] = {}


def count_up(state: dict[str, int]) -> None:
    state["count"] += 1


def resolve(value: Any) -> Any:
    if isinstance(value, list):
        return [resolve(item) for item in value]
    if not isinstance(value, dict) or "kept" not in value:
        return value
    whole = kept[value["kept"]]
    for step in value["pointer"].split("/")[1:]:
        key = int(step) if isinstance(whole, list) else step
        whole = whole[key] if isinstance(whole, list | dict) else getattr(whole, step)
    return whole


def prepare(request: dict[str, Any]) -> Callable[[], Any]:
    call, on = request["call"], kept.get(request["on"])
    given = zip(request["names"], request["args"], strict=True)
    args = [count_up if name == "edit" else resolve(value) for name, value in given]
    options = {name: resolve(value) for name, value in request["options"].items()}
    if lines := request["by_hand"]:
        work = partial(BY_HAND[lines], *args, **options)
        return partial(asyncio.to_thread, work) if IS_ASYNC and on is not None else work
    if request["is_property"]:
        return partial(getattr, on, call)
    if request["method"]:
        record, name = request["method"]
        function = getattr(getattr(hive_core, record), name)
    else:
        function = CONSTRUCTORS.get(call) or getattr(hive_core if on is None else on, call)
    return partial(function, *args, **options)


async def answer(request: dict[str, Any]) -> dict[str, object]:
    run = prepare(request)
    started = time.perf_counter()
    value = run()
    ended = time.perf_counter()
    if inspect.isawaitable(value):
        value = await value
        ended = time.perf_counter()
    kept[request["keep"]] = value
    items = getattr(value, "rows", value)
    return {
        "ms": (ended - started) * 1e3,
        "size": len(items) if isinstance(items, list) else None,
        "path": str(value) if isinstance(value, Path) else None,
        "handle": type(value).__name__.removeprefix("Async"),
    }


async def main() -> None:
    for line in sys.stdin:
        if not line.strip():
            kept.clear()
        print(json.dumps(await answer(json.loads(line)) if line.strip() else {"ms": 0}), flush=True)


asyncio.run(main())
