//! Why a member is in its state.

use std::{process, time::Duration};

use hive_core::{
    Draft, Event, IdleNotification, PermissionRequest, PresenceOptions,
    PresenceReason::{self, *},
    PresenceState::{self, *},
    Timestamp, Value,
};
use serde_json::json;

use crate::support::*;

fn why(world: &World, member: usize) -> (PresenceState, Option<PresenceReason>) {
    let presence = world.team.presence().unwrap().remove(member);
    (presence.state, presence.reason)
}

fn detail(world: &World, member: usize) -> String {
    world.team.presence().unwrap().remove(member).detail.unwrap()
}

fn api_error() -> Value {
    let mut row = with(response("e", "<synthetic>", 0, 0), json!({"isApiErrorMessage": true}));
    row["message"]["content"] = json!([{"type": "text", "text": "Limit reached"}]);
    row
}

/// A team whose lead is this process.
fn running() -> World {
    let world = World::new();
    world.lead_runs_as(process::id());
    world
}

fn status(world: &World, status: Value) {
    world.register(process::id(), SESSION, status);
}

#[test]
fn the_last_row_tells_how_a_turn_stands() {
    let world = World::new();
    let after = |row| {
        world.bob_writes(&[row]);
        why(&world, 1)
    };
    assert_eq!(after(turn("go")), (Active, Some(Working)));
    assert_eq!(
        (after(api_error()), detail(&world, 1)),
        ((Idle, Some(Failed)), "Limit reached".into())
    );
    assert_eq!(after(turn("[Request interrupted by user]")), (Idle, Some(Interrupted)));
    assert_eq!(after(turn("<command-name>/clear</command-name>")), (Idle, None));
    assert_eq!(after(turn("go")), (Active, Some(Working)));
    assert_eq!(after(noted("turn_duration")), (Idle, None));
    assert_eq!(after(json!({"type": "cost-state"})), (Terminated, Some(Exited)));
    assert_eq!(after(turn("resumed")), (Active, Some(Working)));
}

#[test]
fn a_members_mail_tells_of_a_failure_or_of_a_request_until_it_is_answered() {
    let world = World::new();
    let failed = IdleNotification::new().idle_reason("failed").failure_reason("Overloaded");
    world.team.send("team-lead", Draft::payload(failed).sender("bob")).unwrap();
    assert_eq!((why(&world, 1), detail(&world, 1)), ((Idle, Some(Failed)), "Overloaded".into()));

    let request = Draft::payload(PermissionRequest::new("Bash")).sender("bob");
    world.team.send("team-lead", request).unwrap();
    assert_eq!(
        (why(&world, 1), detail(&world, 1)),
        ((Active, Some(WaitingForPermission)), "Bash".into())
    );
    let asked = world.team.inbox("team-lead").unwrap().messages().unwrap().into_vec().remove(1);
    world.team.as_lead().unwrap().allow(&asked).unwrap();
    world.drain("bob");
    assert_eq!(why(&world, 1), (Active, Some(Working)));
}

#[test]
fn a_dialog_is_not_for_a_call_that_was_written_after_its_result() {
    let world = running();
    let (first, answer) = (call("1", "TeamCreate", json!({})), result("1", json!({})));
    world.lead_writes(&[answer, first, call("2", "Bash", json!({}))]);
    status(&world, json!({"status": "waiting", "waitingFor": "permission prompt"}));
    assert_eq!(detail(&world, 0), "Bash");
}

#[test]
fn a_dialog_is_for_the_last_call_before_it_that_has_no_result() {
    let world = running();
    let waiting = json!({"status": "waiting", "waitingFor": "permission prompt"});
    world.lead_writes(&[call("1", "Bash", json!({}))]);
    world.teammate_writes(SESSION, "bob", &[call("2", "Edit", json!({}))]);
    status(&world, waiting.clone());
    assert_eq!([0, 1].map(|it| why(&world, it).1), [Some(Working), Some(WaitingForPermission)]);
    assert_eq!(detail(&world, 1), "Edit");

    world.teammate_writes(SESSION, "bob", &[result("2", json!({}))]);
    status(&world, waiting);
    assert_eq!([0, 1].map(|it| why(&world, it).1), [Some(WaitingForPermission), Some(Working)]);
    status(&world, json!({"status": "waiting", "waitingFor": "approve Bash"}));
    assert_eq!(why(&world, 0).1, Some(WaitingForPermission));
    status(&world, json!({"status": "waiting", "waitingFor": "input needed"}));
    assert_eq!(
        (why(&world, 0).1, detail(&world, 0)),
        (Some(WaitingForInput), "input needed".into())
    );
}

#[test]
fn the_registry_tells_a_long_call_from_a_turn_that_was_cut_off() {
    let world = running();
    world.lead_writes(&[ago(900, turn("go"))]);
    assert_eq!(why(&world, 0), (Idle, None));
    status(&world, json!({"status": "busy"}));
    assert_eq!(why(&world, 0), (Active, Some(Working)));
    let earlier = Timestamp::now() - Duration::from_secs(10);
    status(&world, json!({"status": "idle", "statusUpdatedAt": earlier}));
    assert_eq!(why(&world, 0), (Idle, Some(Interrupted)));
    world.lead_writes(&[turn("again")]);
    assert_eq!(why(&world, 0), (Active, Some(Working)), "the status is older than that row");
}

#[test]
fn a_lead_that_has_only_left_a_session_has_not_exited() {
    let world = running();
    world.lead_writes(&[answer(1), json!({"type": "cost-state"})]);
    assert_eq!(why(&world, 0), (Idle, None));
}

#[test]
fn a_dead_lead_has_exited_whatever_its_record_says_and_a_teammate_outside_it_has_not() {
    let world = World::new();
    world.lead_writes(&[turn("go")]);
    world.bob_writes(&[turn("go")]);
    world.team.add_member("eve").unwrap();
    world.teammate_writes(SESSION, "eve", &[turn("go")]);
    let elsewhere = json!({"status": "busy", "pidDomain": "linux:elsewhere:pid:[1]"});
    world.register(DEAD, SESSION, elsewhere);
    assert_eq!(why(&world, 0), (Active, Some(Working)));
    let tomorrow = PresenceOptions::new().now(Timestamp::now() + Duration::from_secs(86_400));
    assert_eq!(world.team.presence_with(tomorrow).unwrap()[0].state, Idle);

    world.register(DEAD, SESSION, json!({"status": "busy"}));
    let exited = (Terminated, Some(Exited));
    assert_eq!([0, 1, 2].map(|it| why(&world, it)), [exited, (Active, Some(Working)), exited]);
}

#[test]
fn a_watcher_reports_a_new_reason_for_the_same_state() {
    let world = World::new();
    world.bob_writes(&[says("Done")]);
    let watcher = world.team.watch().unwrap();
    world.bob_writes(&[api_error()]);
    let [Event::PresenceChanged { presence, before, .. }] =
        &watcher.poll(Duration::ZERO).unwrap()[..]
    else {
        panic!("no change of presence")
    };
    assert_eq!((before.state, before.reason, presence.reason), (Idle, None, Some(Failed)));
}
