"""Turns blocking methods into coroutines whose cancellation ends the wait."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import threading
from collections.abc import Callable, Coroutine, Generator
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, cast

from .._handle import EventSource, Handle, cancel_token, event_loop
from .._native import CancelToken
from ._pool import on_thread

if TYPE_CHECKING:
    from typing_extensions import Self

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S")
W = TypeVar("W")
C = TypeVar("C", bound=contextlib.AbstractAsyncContextManager[Any])


async def run(work: Callable[[], R], undo: Callable[[CancelToken], None] = CancelToken.undo) -> R:
    """Run off the loop. If the caller is cancelled, `undo` gives back what the call has taken."""
    token, running, loop = CancelToken(), threading.Lock(), asyncio.get_running_loop()
    running.acquire()

    def call() -> R:
        cancel_token.set(token)
        event_loop.set(loop)
        try:
            return work()
        finally:
            running.release()

    def abandon() -> None:
        with running:
            undo(token)

    try:
        return await on_thread(call)
    except asyncio.CancelledError:
        token.cancel()
        # The call is left to end first, so that nothing is written after the cancellation.
        undone = on_thread(abandon)
        await asyncio.wait([undone])
        if failure := undone.exception():
            raise asyncio.CancelledError from failure
        raise


async def fill(work: Callable[[], bool]) -> bool:
    """`run`, for a poll that leaves its items with the handle, where a cancellation loses none."""
    return await run(work, undo=lambda _: None)


class Face:
    """The asyncio face of a blocking object, which is at `sync`."""

    sync: Handle

    def __init__(self, sync: Handle) -> None:
        self.sync = sync

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Face) and bool(self.sync == other.sync)

    def __hash__(self) -> int:
        return hash(self.sync)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.sync!r})"


def awaitable(
    method: Callable[Concatenate[S, P], R],
) -> Callable[Concatenate[Face, P], Coroutine[Any, Any, R]]:
    """The coroutine method with that method's signature and docstring."""
    return opening(method, lambda result: result)


def opening(
    method: Callable[Concatenate[S, P], R], wrap: Callable[[R], W]
) -> Callable[Concatenate[Face, P], Coroutine[Any, Any, W]]:
    """The same, for a method whose result needs an asyncio face of its own."""

    async def call(self: Face, /, *args: P.args, **kwargs: P.kwargs) -> W:
        return wrap(await run(lambda: method(cast(S, self.sync), *args, **kwargs)))

    functools.update_wrapper(call, method)
    return call


class Entering(Coroutine[Any, Any, C]):
    """A coroutine that can also be given straight to `async with`."""

    def __init__(self, start: Callable[[], Coroutine[Any, Any, C]]) -> None:
        self._start = start

    @functools.cached_property
    def _call(self) -> Coroutine[Any, Any, C]:
        return self._start()

    def send(self, value: Any, /) -> Any:
        return self._call.send(value)

    def throw(self, *error: Any) -> Any:
        return self._call.throw(*error)

    def close(self) -> None:
        self._call.close()

    def __await__(self) -> Generator[Any, None, C]:
        return self._start().__await__()

    async def __aenter__(self) -> C:
        self._entered = await self._start()
        return self._entered

    async def __aexit__(self, *_: object) -> None:
        await self._entered.__aexit__(None, None, None)


def entering(
    method: Callable[Concatenate[S, P], R], wrap: Callable[[R], C]
) -> Callable[Concatenate[Face, P], Entering[C]]:
    """`opening`, for a result that is a context manager."""
    start = opening(method, wrap)

    def call(self: Face, /, *args: P.args, **kwargs: P.kwargs) -> Entering[C]:
        return Entering(lambda: start(self, *args, **kwargs))

    functools.update_wrapper(call, method)
    return call


class AsyncEventSource(Face, Generic[R]):
    """The face of a handle that can be iterated. An iteration that is cancelled loses no event."""

    sync: EventSource[R]

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> R:
        while not self.sync._is_closed():
            event: R | None = self.sync._take()
            if event is not None:
                return event
            if not await fill(self.sync._fill_unless_over):
                break
        raise StopAsyncIteration
