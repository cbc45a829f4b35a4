"""Threads for asyncio's calls. There is always one free, since waits would soon fill the loop's
shared executor. One that has finished is used again, since starting it costs more than most calls.
"""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import functools
import os
import queue
import threading
from collections.abc import Callable
from typing import TypeVar

R = TypeVar("R")
# It gives its last step, before which its thread is offered to the next call.
Job = Callable[[], Callable[[], object]]

IDLE_SECONDS = 1

_idle: list[queue.SimpleQueue[Job]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def on_thread(work: Callable[[], R]) -> asyncio.Future[R]:
    """Start the work. If the future is cancelled, the work goes on and its outcome is dropped."""
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    future: asyncio.Future[R] = loop.create_future()

    def job() -> Callable[[], object]:
        try:
            outcome = functools.partial(future.set_result, context.run(work))
        except StopIteration as error:
            # A future refuses this one, and would then never end.
            outcome = functools.partial(future.set_exception, _in_place_of(error))
        except BaseException as error:
            outcome = functools.partial(future.set_exception, error)
        return lambda: loop.call_soon_threadsafe(lambda: future.cancelled() or outcome())

    try:
        jobs = _idle.pop()
    except IndexError:
        jobs = queue.SimpleQueue()
        threading.Thread(target=_serve, args=(jobs,), name="hive-call", daemon=True).start()
    jobs.put(job)
    return future


def _in_place_of(error: StopIteration) -> RuntimeError:
    replacement = RuntimeError("the function raised StopIteration")
    replacement.__cause__ = error
    return replacement


def _serve(jobs: queue.SimpleQueue[Job]) -> None:
    while True:
        try:
            job = jobs.get(timeout=IDLE_SECONDS)
        except queue.Empty:
            # If it is not in the list, a call has just taken it.
            with contextlib.suppress(ValueError):
                return _idle.remove(jobs)
            continue
        report = job()
        _idle.append(jobs)
        # It fails if the loop has been closed, and then nobody waits.
        with contextlib.suppress(RuntimeError):
            report()
        # An idle thread must not keep a handle alive.
        del job, report
