"""Plays every call through the blocking and the asyncio face, and holds results to their types."""

import asyncio
import datetime
import inspect
import json
import pathlib
import pickle
import threading
import types
import typing

import hive_core
import pytest
from hive_core import Hive, Hook, HookOutcome, Payload, TaskNotification, aio
from hive_core._handle import Handle
from hive_core._record import Record
from hive_core.aio._threads import Face
from scenes import SCENES, faking, messaging, running
from support import RECORDS, WINDOWS, hook_input

NAMES = {**vars(typing), **vars(hive_core), "datetime": datetime.datetime, "Path": pathlib.Path}


class Stage:
    """Notes the calls and records that pass, and checks each against what is declared."""

    def __init__(self, loop):
        self.loop, self.calls, self.records = loop, set(), set()

    def finish(self, result):
        async def wait():
            return await result

        if inspect.isawaitable(result):
            return asyncio.run_coroutine_threadsafe(wait(), self.loop).result()
        return result

    def admit(self, result, declared):
        result = self.finish(result)
        if isinstance(result, Handle | Face):
            return Actor(self, result)
        assert self.fits(result, eval(declared, NAMES)), f"{result!r} is not {declared}"
        assert pickle.loads(pickle.dumps(result)) == result
        return result

    def fits(self, value, kind):
        origin, inner = typing.get_origin(kind), typing.get_args(kind)
        if origin in (typing.Union, types.UnionType):
            return any(self.fits(value, option) for option in inner)
        if origin is typing.Literal:
            return value in inner
        if origin is dict:
            return type(value) is dict and all(self.fits(v, inner[1]) for v in value.values())
        if origin is not None:
            return type(value) is origin and all(self.fits(item, inner[0]) for item in value)
        if kind is typing.Any or not isinstance(value, kind or types.NoneType):
            return kind is typing.Any
        if isinstance(value, Record):
            self.records.add(type(value).__name__)
            assert tuple(vars(value)) == value._fields
            json.dumps(value.to_dict())
            for name, field in vars(value).items():
                self.admit(field, type(value).__annotations__[name])
        return not isinstance(value, datetime.datetime) or value.tzinfo is not None


class Actor:
    """A handle of either face, driven in blocking style."""

    def __init__(self, stage, handle):
        self.stage, self.handle, self.is_async = stage, handle, isinstance(handle, Face)
        assert self.is_async == (stage.loop is not None)
        assert " at 0x" not in repr(handle)

    def __getattr__(self, name):
        self.stage.calls.add((type(self.handle), name))
        member = getattr(type(self.handle.sync if self.is_async else self.handle), name)
        declared = getattr(member, "fget", member).__annotations__["return"]
        declared = declared.removeprefix("builtins.")
        found = getattr(self.handle, name)
        if isinstance(member, property):
            return self.stage.admit(found, declared)
        return lambda *args, **options: self.stage.admit(found(*args, **options), declared)

    def scratch_root(self):
        """A new one, of this handle's face."""
        return Actor(
            self.stage, aio.AsyncScratchRoot() if self.is_async else hive_core.ScratchRoot()
        )

    def opening(self, root):
        return Actor(self.stage, (aio.AsyncHive if self.is_async else Hive)(root))

    def special(self, name, *args):
        method = getattr(self.handle, f"__a{name}__" if self.is_async else f"__{name}__")
        return self.stage.finish(method(*args))

    def __eq__(self, other):
        return self.handle == other.handle and hash(self.handle) == hash(other.handle)

    def __enter__(self):
        return Actor(self.stage, self.special("enter"))

    def __exit__(self, *error):
        self.special("exit", *error)

    def __iter__(self):
        return Actor(self.stage, self.special("iter"))

    def __next__(self):
        try:
            return self.stage.admit(self.special("next"), "Event | TimelineEntry")
        except StopAsyncIteration:
            raise StopIteration from None


@pytest.fixture
def loop():
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    yield loop
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.mark.parametrize("face", [hive_core, aio], ids=["blocking", "asyncio"])
def test_every_call_works_and_gives_what_it_declares(face, loop, tmp_path):
    stage = Stage(loop if face is aio else None)
    left_out = (running, messaging, faking) if WINDOWS else ()
    for scene in (scene for scene in SCENES if scene not in left_out):
        root = tmp_path.resolve() / scene.__name__
        scene(Actor(stage, (aio.AsyncHive if face is aio else Hive)(root, durability="off")))

    stage.admit(Hook.parse(hook_input(tmp_path)), "Hook")
    stage.admit(HookOutcome.block("no").response("TaskCreated"), "HookResponse")
    stage.admit(Hook.parse(hook_input(tmp_path)).response(HookOutcome.approve()), "HookResponse")
    notice = TaskNotification("a1", "completed", "done", tool_uses=2)
    assert stage.admit(TaskNotification.parse(notice.to_text()), "list[TaskNotification]") == [
        notice
    ]

    long_input = {"input_cost_per_token_above_200k_tokens": 2}
    table = {"m": {"input_cost_per_token": 1, "output_cost_per_token": 1, **long_input}}
    prices = stage.admit(hive_core.prices_from_litellm(json.dumps(table)), "dict[str, Price]")
    stage.admit(hive_core.Usage(0, 0, 0, 0, 0, {}, 0, 0, []).cost_report(prices), "CostReport")

    if left_out:
        pytest.skip("the other scenes passed, but those need sh or Unix sockets")
    bases = ("Participant", "Recorded")
    classes = [getattr(face, name) for name in face.__all__ if not name.endswith(bases)]
    handles = [cls for cls in classes if inspect.isclass(cls) and issubclass(cls, Handle | Face)]
    offered = {(cls, name) for cls in handles for name in dir(cls) if not name.startswith("_")}
    assert offered - stage.calls == set()
    only_given = {Payload.__name__, "Draft", "Price", "HookOutcome"}
    assert RECORDS.keys() - stage.records <= only_given
