"""Results and errors behave as Python's own do."""

import copy
import json
import pickle
import traceback
from datetime import timezone

import hive_core
import pytest
from hive_core import Hive, HiveError, Payload, PermissionRequest, ShutdownRequest, Team
from scenes import PAYLOADS
from support import python

ERRORS = [getattr(hive_core, name) for name in hive_core.__all__ if name.endswith("Error")]


def test_a_value_prints_compares_hashes_and_cannot_change(team):
    task = team.tasks.create("Build", metadata={"a": [1]})
    assert repr(task).startswith("Task(id='1', subject='Build'")
    assert {task, team.tasks.get("1"), copy.deepcopy(task)} == {task}
    assert task not in (team.tasks.complete("1"), task.to_dict())
    with pytest.raises(AttributeError, match="snapshot"):
        task.subject = "Ship"
    with pytest.raises(AttributeError, match="snapshot"):
        del task.subject


def test_to_dict_is_json_and_shares_nothing(team):
    team.send("bob", ShutdownRequest(reason="done"), extra={"tags": ["a"]})
    [message] = team.inbox("bob").messages()
    plain = message.to_dict()
    assert json.loads(json.dumps(plain)) == plain
    assert plain["payload"]["type"] == "shutdown_request"
    assert plain["timestamp"] == message.timestamp.astimezone(timezone.utc).isoformat()
    plain["extra"]["tags"].clear()
    assert message.extra["tags"] == ["a"]


def test_payloads_match_by_position_and_keyword(team):
    team.send("bob", PermissionRequest("Bash", input={"command": "ls"}))
    match team.inbox("bob").unread():
        case [hive_core.Message(payload=PermissionRequest("Bash", input={"command": command}))]:
            assert command == "ls"
        case other:
            pytest.fail(repr(other))


@pytest.mark.parametrize("payload", PAYLOADS, ids=lambda payload: payload.type)
def test_a_payload_survives_its_text_and_its_repr(payload):
    assert Payload.parse(payload.to_text()) == eval(repr(payload), vars(hive_core)) == payload


def test_defaults_are_not_shared():
    PermissionRequest("Bash").input["changed"] = True
    assert PermissionRequest("Bash").input == {}


def test_a_listing_is_a_list_that_keeps_its_problems_when_pickled(team):
    inbox = team.inbox("bob")
    inbox.path.write_text('[5, {"from": "a", "text": "hi", "read": false}]')
    listing = pickle.loads(pickle.dumps(inbox.messages()))
    assert isinstance(listing, list) and len(listing) == 1
    assert [(problem.path, problem.row) for problem in listing.problems] == [(inbox.path, 0)]


def test_json_comes_back_as_it_was_given(team):
    data = {"big": 2**63, "low": -(2**63), "half": 0.5, "yes": True, "text": "é\0😀", "no": [None]}
    assert team.tasks.create("Build", metadata=data).metadata == data


def test_handles_compare_by_place_and_say_how_they_are_made(hive, team):
    assert {hive, Hive(hive.root), team, hive.team("crew")} == {hive, team}
    with pytest.raises(TypeError, match="comes from a Hive"):
        Team()
    with pytest.raises(TypeError, match="open it again"):
        pickle.dumps(team)


@pytest.mark.parametrize("kind", ERRORS)
def test_an_error_survives_pickling_and_shows_its_public_name(kind, tmp_path):
    error = pickle.loads(pickle.dumps(kind("why", tmp_path, True)))
    assert type(error) is kind and isinstance(error, HiveError)
    assert (str(error), error.path, error.written) == ("why", tmp_path, True)
    assert traceback.format_exception_only(error) == [f"hive_core.{kind.__name__}: why\n"]


def test_errors_are_also_the_builtin_ones(hive, team):
    with pytest.raises(LookupError) as missing:
        hive.team("crow")
    assert missing.value.to_dict()["code"] == "not_found"
    with pytest.raises(OSError) as refused:
        Hive(hive.root / ("long" * 100)).create_team("crew")
    assert refused.value.code == "io"


def test_a_broadcast_gives_failures_as_values(team):
    team.inbox("bob").path.write_text("[oops")
    [failed] = [delivery for delivery in team.broadcast("hi") if delivery.error]
    assert isinstance(failed.error, hive_core.CorruptError)
    assert failed.to_dict()["error"]["path"] == str(team.inbox("bob").path)


def test_everything_public_has_a_docstring():
    for name in set(hive_core.__all__) - {"ConversationItem", "Event", "TimelineEntry"}:
        thing = getattr(hive_core, name)
        members = [v for k, v in vars(thing).items() if not k.startswith("_") and callable(v)]
        assert all(each.__doc__ for each in [thing, *members]), name


@pytest.mark.parametrize(
    ("module", "value"),
    [
        ("_values", hive_core.Draft("hi")),
        ("_payloads", ShutdownRequest(reason="done")),
        ("_events", hive_core.TeamAdded("crew")),
        ("_story", hive_core.Price(1, 2, 3, 4)),
        ("_background", hive_core.BackgroundOutput("", 0, True)),
        ("_doctor", hive_core.RepairReport([], [])),
        ("_hooks", hive_core.HookResponse(2, "", "no")),
        ("_participants", hive_core.ShutdownAnswer(True, None)),
        ("_relay", hive_core.Batch(None, [], [])),
    ],
)
def test_a_pickle_that_names_a_former_module_loads_in_a_new_process(module, value):
    stored = pickle.dumps(value, protocol=2).replace(b"_generated.records", module.encode())
    assert f"hive_core.{module}\n".encode() in stored
    done = python(f"import pickle; print(repr(pickle.loads({stored!r})))")
    assert (done.stdout, done.stderr) == (f"{value!r}\n", "")


def test_join_takes_every_option_of_a_member(team):
    team.join("planner", plan_mode_required=True, is_active=False)
    member = team.member("planner")
    assert (member.plan_mode_required, member.is_active) == (True, False)


def test_texts_that_end_alike_and_times_of_any_year_keep_their_values(team):
    words = [f"{number:04}{'é' * (number % 25)}same end" for number in range(2000)]
    team.update_json("app.json", lambda _: [{word: word, "k": [word]} for word in words])
    assert team.read_json("app.json") == [{word: word, "k": [word]} for word in words]

    times = ["0001-01-02T00:00:00", "1969-12-31T23:59:59.999999", "9999-12-29T01:02:03.000004"]
    rows = [{"from": "a", "text": "b", "timestamp": f"{time}Z"} for time in times]
    team.inbox("bob").path.write_text(json.dumps(rows))
    found = [message.timestamp.isoformat() for message in team.inbox("bob").messages()]
    assert found == [f"{time}+00:00" for time in times]


def test_a_cost_looks_at_no_price_but_those_of_its_own_models(hive):
    message = {"id": "1", "model": "m-20260301", "usage": {"input_tokens": 3}}
    (folder := hive.root / "projects/p").mkdir(parents=True)
    (folder / "s.jsonl").write_text(json.dumps({"type": "assistant", "message": message}) + "\n")
    usage, prices = hive.usage_by_session()["s"], {"m": hive_core.Price(1e6, 0, 0, 0), "x": ...}
    assert usage.cost(prices) == usage.cost_report(prices).total == 3
    with pytest.raises(hive_core.NotFoundError):
        usage.cost({})
    with pytest.raises(TypeError):
        usage.cost(None)
