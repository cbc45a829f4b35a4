//! Values and errors as JSON, as text and as keys.

use std::{collections::HashSet, fmt::Debug, hash::Hash, str::FromStr};

use hive_core::*;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use crate::support::*;

/// Checks that it survives JSON and can be a key, and gives the JSON.
#[track_caller]
fn as_json<T: Serialize + DeserializeOwned + Debug + Eq + Hash>(value: T) -> Value {
    let text = serde_json::to_string(&value).unwrap();
    let again: T = serde_json::from_str(&text).unwrap();
    assert_eq!(again, value);
    assert_eq!(HashSet::from([again, value]).len(), 1);
    serde_json::from_str(&text).unwrap()
}

#[test]
fn a_task_has_the_shape_that_node_gives() {
    let world = World::new();
    let task = NewTask::new("Build").active_form("Building").metadata("snake_case", 1);
    let task = world.tasks.create(task).unwrap();
    let wanted = json!({
        "id": "1", "subject": "Build", "description": "", "activeForm": "Building",
        "status": "pending", "owner": null, "blocks": [], "blockedBy": [],
        "metadata": {"snake_case": 1}, "extra": {}, "revision": task.revision, "isInternal": false,
        "failure": null, "run": null,
    });
    assert_eq!(as_json(task), wanted);
    assert_eq!(as_json(world.tasks.list().unwrap()), json!([wanted]));
}

#[test]
fn what_a_team_gives_survives_json() {
    let world = World::new();
    let (team, watcher) = (&world.team, world.team.watch().unwrap());
    let (me, lead) = (team.join("me").unwrap(), team.as_lead().unwrap());
    let receipt = as_json(lead.send("me", Draft::payload(ShutdownRequest::new())).unwrap());
    assert_eq!(receipt["timestamp"].as_str().unwrap().len(), TIME.len());

    let wake = as_json(me.wait(NOW).unwrap().unwrap());
    let payload = &wake["messages"][0]["payload"];
    assert_eq!([&wake["kind"], &payload["type"]], ["mail", "shutdown_request"]);
    assert_eq!(payload["requestId"], receipt["requestId"]);

    world.tasks.create("Build").unwrap();
    let events = as_json(watcher.poll(NOW).unwrap());
    let added = events.as_array().unwrap().iter().find(|event| event["kind"] == "task_added");
    assert_eq!(added.unwrap()["taskList"], "crew");

    as_json(watcher.snapshot().unwrap());
    as_json(team.config().unwrap());
    as_json(team.presence().unwrap());
    as_json(team.history().unwrap());
    as_json(team.usage_report().unwrap());
    as_json(lead.register("eve", LaunchOptions::new().program("true")).unwrap());
    as_json([HookOutcome::Allow, HookOutcome::Block("no".into())]);
}

#[test]
fn errors_and_problems_have_the_shape_that_node_gives() {
    let world = World::new();
    let error = world.tasks.get("9").unwrap_err();
    let wanted = json!({"code": "not_found", "message": error.to_string(), "path": error.path(), "written": false});
    assert_eq!(as_json(error), wanted);

    world.put(BOB, "[oops");
    let deliveries = as_json(world.team.broadcast("hi").unwrap());
    assert_eq!(
        [&deliveries[1]["receipt"], &deliveries[1]["error"]["code"]],
        [&json!(null), &json!("corrupt")]
    );
    as_json(world.hive.repair().unwrap());

    world.put(BOB, "[5]");
    let (_, problems) = world.team.inbox("bob").unwrap().messages().unwrap().into_parts();
    assert_eq!(as_json(problems)[0]["code"], "corrupt");
}

#[test]
fn words_are_shown_and_parsed_as_the_other_languages_spell_them() {
    #[track_caller]
    fn spelled<T: FromStr<Err: Debug> + ToString + Serialize + Debug + PartialEq>(
        value: T,
        word: &str,
    ) {
        assert_eq!((value.to_string(), json!(value)), (word.into(), json!(word)));
        assert_eq!(word.parse::<T>().unwrap(), value);
    }
    spelled(TaskStatus::InProgress, "in_progress");
    spelled(TaskStatus::Other("review".into()), "review");
    spelled(ErrorKind::LockTimeout, "lock_timeout");
    spelled(MessageState::Seen, "seen");
    spelled(Durability::Off, "off");
    spelled(HookEvent::TaskCreated, "TaskCreated");
    refused("most".parse::<Durability>(), ErrorKind::InvalidInput, "\"most\" is unknown");
}

#[test]
fn json_that_fits_no_case_is_an_error() {
    let error = serde_json::from_value::<HookOutcome>(json!({"kind": "block"})).unwrap_err();
    assert!(error.to_string().contains("with a reason"), "{error}");
    assert!(serde_json::from_value::<Payload>(json!({"type": "shutdown_approved"})).is_err());
}

#[test]
fn a_listing_keeps_its_problems_in_json() {
    let world = World::new();
    let listed = || world.team.inbox("bob").unwrap().messages().unwrap();
    world.put(BOB, json!([row("hi")]).to_string());
    assert!(json!(listed()).is_array());
    world.put(BOB, json!([row("hi"), 5]).to_string());
    let again: Listing<Message> = serde_json::from_value(json!(listed())).unwrap();
    assert_eq!((again.len(), again.problems().len()), (1, 1));
}

#[test]
fn debug_output_shows_no_secret() {
    let spawn = SpawnOptions::new().env([("KEY", "a-secret")]).args(["--settings", "a-secret"]);
    let shown = format!("{spawn:?} {:?}", PeerSendOptions::new().token("a-secret"));
    assert!(!shown.contains("a-secret"), "{shown}");
}
