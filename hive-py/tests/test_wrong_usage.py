"""A mistake is a clear error that writes nothing."""

import math
from datetime import datetime

import pytest
from hive_core import Hive, HiveError, ShutdownApproved, TooLargeError


async def refuse(_):
    return False


WRONG_TYPES = {
    "`to` must be a string, not 5": lambda team: team.send(5, "hi"),
    "string or a payload": lambda team: team.send("bob", None),
    "type bytes": lambda team: team.send("bob", b"hi"),
    "unexpected keyword": lambda team: team.send("bob", "hi", form="me"),
    "`timeout` must be a number": lambda team: team.send("bob", "hi", timeout="1"),
    "not true": lambda team: team.send("bob", "hi", timeout=True),
    "`ids` must be a list": lambda team: team.inbox("bob").mark_read("m1"),
    "`id` must be a string, not 1": lambda team: team.tasks.complete(1),
    "type object": lambda team: team.tasks.create("a", metadata={"a": object()}),
    "key that is not a string": lambda team: team.tasks.create("a", metadata={1: 2}),
    "`where` must be a function": lambda team: team.tasks.claim_next("bob", where=5),
    "`where` must be a plain": lambda team: team.tasks.claim_next("bob", where=refuse),
    "`edit` must be a function": lambda team: team.update_json("app.json", None),
    "`edit` must be a plain": lambda team: team.update_json("app.json", refuse),
    "`receipt` must be an object": lambda team: team.message_state("m1"),
    "`root` must be a path": lambda team: Hive(5),
    "needs `request_id`": lambda team: ShutdownApproved(),
    "at most once": lambda team: ShutdownApproved("r", request="r"),
}
WRONG_VALUES = {
    "0 or more, not -1": lambda team: team.send("bob", "hi", timeout=-1),
    "finite": lambda team: team.send("bob", "hi", timeout=math.nan),
    "whole number, 0 or more, not -1": lambda team: team.inbox("bob").prune(keep=-1),
    "whole number, 0 or more, not 1.5": lambda team: team.history(limit=1.5),
    "64 bits": lambda team: team.tasks.create("a", metadata={"a": 2**64}),
    "lone surrogate": lambda team: team.send("bob", "\ud800"),
    "time zone": lambda team: team.presence(now=datetime(2026, 1, 1)),
    "done": lambda team: team.tasks.update("1", status="done"),
    "durability": lambda team: Hive(team.path, durability="most"),
}


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*.json")}


@pytest.mark.parametrize("message", [*WRONG_TYPES, *WRONG_VALUES])
def test_a_wrong_argument_is_named_and_changes_nothing(message, hive, team):
    team.tasks.create("Build")
    before = contents(hive.root)
    with pytest.raises(TypeError if message in WRONG_TYPES else ValueError, match=message):
        (WRONG_TYPES | WRONG_VALUES)[message](team)
    assert contents(hive.root) == before


def test_a_value_that_contains_itself_is_refused(team):
    loop = []
    loop.append(loop)
    for value in loop, (loop,):
        with pytest.raises(TooLargeError):
            team.tasks.create("Build", metadata={"a": value})


def test_an_error_in_the_callers_function_comes_out_and_nothing_is_written(hive, team):
    team.tasks.create("Build")
    before = contents(hive.root)
    with pytest.raises(ZeroDivisionError):
        team.tasks.claim_next("bob", where=lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        team.update_json("app.json", lambda _: 1 / 0)
    assert contents(hive.root) == before


@pytest.mark.parametrize(
    "edit",
    [
        lambda board: board.pop("count"),
        lambda board: board.pop("card"),
        lambda board: board["card"].pop("links"),
        lambda board: board.setdefault("new", {}),
    ],
)
def test_a_stray_return_value_does_not_replace_an_app_file(edit, team):
    board = {"count": 1, "card": {"links": {"a": 1}}}
    team.update_json("app.json", lambda _: board)
    with pytest.raises(HiveError, match="changed its argument") as raised:
        team.update_json("app.json", edit)
    assert (raised.value.code, raised.value.written) == ("invalid_input", False)
    assert team.read_json("app.json") == board


def test_an_edit_can_return_its_argument_or_new_content_of_any_kind(team):
    team.update_json("app.json", lambda _: {"a": 1})
    assert team.update_json("app.json", lambda it: it.update(b=2) or it) == {"a": 1, "b": 2}
    assert team.update_json("app.json", lambda it: {"c": it.pop("a"), **it}) == {"b": 2, "c": 1}
    assert team.update_json("app.json", sorted) == ["b", "c"]
    team.update_json("app.json", lambda _: {"version": 1, "data": {"a": 1}})
    assert team.update_json("app.json", lambda it: it.pop("version") and it["data"]) == {"a": 1}


def test_a_bug_in_the_bridge_is_an_internal_error_that_is_not_safe_to_repeat(team):
    with pytest.raises(HiveError, match="Please report") as raised:
        team._call("no_such_call")
    assert (raised.value.code, raised.value.written) == ("internal", True)
    assert team.send("bob", "still alive", timeout=math.inf)
