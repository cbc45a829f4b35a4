"""The functions of an agent or a run. The native module gives each call a thread of its own."""

from __future__ import annotations

import atexit
import contextvars
import functools
import inspect
import itertools
import json
import threading
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from ._errors import InvalidInputError, WrongTypeError
from ._generated.records import HookOutcome
from ._handle import cancel_token, event_loop
from ._jobs import describe_schema, described, explain, listed, words_for
from ._native import OpenCall, stop_serving
from ._tool import tool

atexit.register(stop_serving)

_Start = Callable[[Any, OpenCall], object]


class Functions:
    """Serves calls in the context, and on the loop, that the functions were given in."""

    def __init__(self) -> None:
        # What starts each function, and what makes JSON of its result.
        self._functions: dict[int, tuple[_Start, Callable[[Any], object]]] = {}
        self._numbers, self._loop = itertools.count(), event_loop.get()
        # A call that a function makes is no part of the one that has started the agent.
        self._context = contextvars.copy_context()
        self._context.run(cancel_token.set, None)
        self._context.run(event_loop.set, None)

    def take_from(self, args: dict[str, Any]) -> None:
        """Put a number in the place of each function among those options."""
        if args.get("tools") is not None:
            tools = [_Tool(function) for function in listed("tools", args["tools"])]
            args["tools"] = [
                {**it.description, "function": self._add(it.start, _plain)} for it in tools
            ]
        if callable(args.get("check")):
            args["check"] = {"function": self._add(_check(args["check"]), _check_verdict)}
        converters = {"gate": _verdict, "options_for": self._options, "on_entry": lambda _: None}
        for option, convert in converters.items():
            if args.get(option) is not None:
                args[option] = self._add(_with_one_argument(option, args[option]), convert)

    def __call__(self, number: int, given: Any, call: OpenCall) -> None:
        self._context.copy().run(self._serve, number, given, call)

    def _add(self, start: _Start, convert: Callable[[Any], object]) -> int:
        self._functions[number := next(self._numbers)] = (start, convert)
        return number

    def _options(self, chosen: object) -> object:
        if not isinstance(chosen, Mapping | None):
            raise TypeError(f"it gave {chosen!r}, not a dict or None")
        options = dict(chosen or {})
        if options.get("schema") is not None:
            describe_schema(options)
        self.take_from(options)
        return options

    def _serve(self, number: int, given: Any, call: OpenCall) -> None:
        start, convert = self._functions[number]
        try:
            result = start(given, call)
            if inspect.isawaitable(result):
                self._await(_answer(result, convert, call), call)
            else:
                call.give(convert(result))
        except BaseException as error:
            call.fail(words_for(error))

    def _await(self, work: Any, call: OpenCall) -> None:
        import asyncio

        async def cancellable() -> None:
            task = asyncio.ensure_future(work)
            call.on_cancel(lambda: task.done() or task.get_loop().call_soon_threadsafe(task.cancel))
            await asyncio.wait([task])

        if self._loop and not self._loop.is_closed():
            asyncio.run_coroutine_threadsafe(cancellable(), self._loop)
        else:
            asyncio.run(cancellable())


async def _answer(result: Awaitable[Any], convert: Callable[[Any], object], call: OpenCall) -> None:
    try:
        call.give(convert(await result))
    except BaseException as error:
        call.fail(words_for(error))


def _with_one_argument(option: str, function: Any) -> _Start:
    if not callable(function):
        raise WrongTypeError(f"`{option}` must be a function, not {function!r}")
    return lambda given, _: function(given)


def _check(function: Callable[..., object]) -> _Start:
    """It gets the folder, the task if it needs a second argument, and events as a tool does."""
    signature = inspect.signature(function)
    parameters = signature.parameters.values()
    events = [it.name for it in parameters if it.annotation in (threading.Event, "threading.Event")]
    needed = [it for it in parameters if it.default is it.empty and it.kind < it.VAR_POSITIONAL]
    count = 2 if sum(it.name not in events for it in needed) > 1 else 1
    try:
        signature.bind(*range(count), **dict.fromkeys(events))
    except TypeError as error:
        raise WrongTypeError(
            f"`check` must take the folder, and may take the task: {error}"
        ) from None
    return lambda given, call: function(*given[:count], **_cancel_events(events, call))


def _check_verdict(given: object) -> object:
    return given if isinstance(given, bool | str | None) else {"type": type(given).__name__}


def _cancel_events(names: list[str], call: OpenCall) -> dict[str, threading.Event]:
    events = {name: threading.Event() for name in names}
    for event in events.values():
        call.on_cancel(event.set)
    return events


def _verdict(outcome: object) -> object:
    if not isinstance(outcome, HookOutcome | None):
        raise TypeError(f"the gate gave {outcome!r}, not a HookOutcome or None")
    return outcome and outcome.to_dict()


def _plain(result: object) -> object:
    import pydantic_core

    return pydantic_core.to_jsonable_python(result)


class _Tool:
    """A function, with what its signature says of its arguments."""

    def __init__(self, function: Any) -> None:
        if not callable(function):
            raise WrongTypeError(f"a tool must be a function, not {function!r}")
        if not hasattr(function, "__name__"):
            function = tool(function)
        self.name: str = function.__name__
        self._function = function
        try:
            parameters = inspect.signature(function, eval_str=True).parameters.values()
        except Exception as error:
            raise InvalidInputError(f"the tool {self.name!r} has no signature: {error}") from error
        self._events = [it.name for it in parameters if it.annotation is threading.Event]
        self._positional = [it.name for it in parameters if it.kind is it.POSITIONAL_ONLY]
        # The model must not replace what the program has bound.
        self._bound: set[str] = set()
        inner = function
        while isinstance(inner, functools.partial):
            self._bound, inner = {*self._bound, *inner.keywords}, inner.func
        offered = [
            it if it.kind is it.VAR_KEYWORD else it.replace(kind=it.KEYWORD_ONLY)
            for it in parameters
            if it.kind is not it.VAR_POSITIONAL and it.name not in {*self._events, *self._bound}
        ]

        def collect(**arguments: object) -> dict[str, object]:
            return arguments

        vars(collect)["__signature__"] = inspect.Signature(offered)
        collect.__annotations__ = {
            it.name: it.annotation for it in offered if it.annotation is not it.empty
        }
        self._checker, schema = described(f"the tool {self.name!r}", collect)
        self.description: dict[str, object] = {
            "name": self.name,
            "description": inspect.cleandoc(function.__doc__ or ""),
            "schema": schema,
            "read_only": bool(getattr(function, "read_only", False)),
        }

    def start(self, given: dict[str, Any], call: OpenCall) -> object:
        try:
            arguments = self._checker.validate_json(json.dumps(given))
        except Exception as error:
            raise TypeError(f"the arguments are wrong: {explain(error)}") from None
        if self._bound.intersection(arguments):
            raise TypeError("the arguments are wrong: some of them cannot be given")
        arguments |= _cancel_events(self._events, call)
        return self._function(*[arguments.pop(name) for name in self._positional], **arguments)
