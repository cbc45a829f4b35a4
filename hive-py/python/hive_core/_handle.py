"""The base of the classes whose methods are calls into the core."""

from __future__ import annotations

from contextvars import ContextVar

from ._errors import CallCancelledError, HiveError, WrongTypeError
from ._loader import CancelToken
from ._loader import Handle as Native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any, Generic, NoReturn, TypeVar

    from pydantic import TypeAdapter
    from typing_extensions import Self

    from ._functions import Functions

    T = TypeVar("T")
else:

    class Generic:
        """Stands in for `typing`'s, which is slow to import."""

        def __class_getitem__(cls, _: object) -> type:
            return cls


# The asyncio face sets these on the thread where it runs a call.
cancel_token: ContextVar[CancelToken | None] = ContextVar("cancel_token", default=None)
event_loop: ContextVar[AbstractEventLoop | None] = ContextVar("event_loop", default=None)


class Handle:
    """Holds an object of the core."""

    _native: Native
    # For an agent or a stream, the type that its schema was made of.
    _value_type: TypeAdapter[Any] | None = None

    def __init__(self) -> None:
        raise TypeError(f"a {type(self).__name__} comes from a Hive, and is not made directly")

    @classmethod
    def _of(cls, native: Native) -> Self:
        handle = cls.__new__(cls)
        handle._native = native
        return handle

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be pickled or copied: open it again")

    # `T` appears only in the results, so that each caller's annotation gives their type.
    def _get(self, call: str, /, **args: object) -> T:  # type: ignore[type-var]
        """Make a call that does no I/O."""
        result: T = self._native.get(call, args)
        return result

    def _call(  # type: ignore[type-var]
        self,
        call: str,
        function: Callable[[Any], object] | None = None,
        serve: Functions | None = None,
        /,
        **args: object,
    ) -> T:
        given = cancel_token.get()
        token = given or CancelToken()
        try:
            result: T = self._native.call(call, args, token, given is None, function, serve)
        except HiveError:
            raise
        except BaseException:
            # Ctrl-C can come when the call has succeeded, and its result is on its way here.
            token.undo()
            raise
        return result

    def _get_adapted(self, call: str, /, **args: object) -> T:  # type: ignore[type-var]
        from . import _jobs

        result: T = _jobs.call(self, call, args, waits=False)
        return result

    def _call_adapted(self, call: str, /, **args: object) -> T:  # type: ignore[type-var]
        from . import _jobs

        result: T = _jobs.call(self, call, args, waits=True)
        return result


class Polled(Handle):
    """A handle whose `poll` gives each item once. Finding and handing out are separate steps, so
    that an asyncio call which is cancelled between them loses nothing.

    Python raises `KeyboardInterrupt`, and changes threads, only at a call or at the end of a loop's
    round. So the lines that move items use slices and `del`, and call nothing.
    """

    # Newest first.
    _found: list[Any]
    _polls_in_progress: int

    @classmethod
    def _of(cls, native: Native) -> Self:
        handle = super()._of(native)
        handle._found, handle._polls_in_progress = [], 0
        return handle

    def _fill(self, timeout: float | None) -> bool:
        """Whether there were items, or some came."""
        if self._found:
            return True
        self._polls_in_progress += 1
        try:
            items: list[Any] = self._call("poll", timeout=timeout)
            self._found[:0] = items[::-1]
        finally:
            self._polls_in_progress -= 1
        return bool(items)

    def _holds_items(self) -> bool:
        """Whether some have been found, or are on their way here, and have not been handed out."""
        return bool(self._polls_in_progress or self._found)

    def _drain(self) -> list[Any]:
        items = self._found[::-1]
        del self._found[:]
        return items

    def _take(self) -> Any:
        """The next item, or `None`."""
        if not self._found:
            return None
        item = self._found[-1]
        del self._found[-1]
        return item


class EventSource(Polled, Generic["T"]):
    """A handle that can be iterated until it is closed, or until an endless poll gives nothing."""

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        while self._fill_unless_over():
            event: T | None = self._take()
            if event is not None:
                return event
        raise StopIteration

    def _is_closed(self) -> bool:
        return self._get("is_closed")

    def _fill_unless_over(self) -> bool:
        try:
            return self._fill(None) and not self._is_closed()
        except CallCancelledError:
            if not self._is_closed():
                raise
            return False


def blocking(name: str, function: Callable[[T], object]) -> Callable[[T], object]:
    """The same function, but refused if it is async: its coroutine would pass for an answer."""
    if not callable(function):
        raise WrongTypeError(f"`{name}` must be a function, not {function!r}")

    def run(value: T) -> object:
        answer = function(value)
        if hasattr(answer, "__await__"):
            getattr(answer, "close", lambda: None)()
            raise WrongTypeError(f"`{name}` must be a plain function, not an async one")
        return answer

    return run


def predicate(where: Callable[[T], object] | None) -> Callable[[T], object] | None:
    """The same filter, but giving a real boolean."""
    if where is None:
        return None
    accepts = blocking("where", where)
    return lambda value: bool(accepts(value))


def editor(edit: Callable[[T], object]) -> Callable[[T], object]:
    """The same edit, but giving its argument too, since it may have changed that."""
    change = blocking("edit", edit)
    return lambda value: {"returned": change(value), "argument": value}


def decoded(output: str | bytes) -> str:
    return output.decode(errors="replace") if isinstance(output, bytes) else output


def used_prices(models: Iterable[str], prices: Mapping[str, T]) -> Mapping[str, T]:
    """Those that the models need. Anything but a dict is left for the call to take or refuse."""
    if not isinstance(prices, dict):
        return prices
    names: list[str] = module._get("price_names", models=list(models))
    return {name: prices[name] for name in names if name in prices}


module = Handle._of(Native())
