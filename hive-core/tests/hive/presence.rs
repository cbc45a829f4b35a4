//! Who is active, idle or terminated.

use std::time::Duration;

use hive_core::{
    Draft,
    Evidence::{self, *},
    PresenceOptions,
    PresenceState::{self, *},
    ShutdownApproved as Approval, Timestamp,
};
use serde_json::json;

use crate::support::{CONFIG, World};

const IDLE: &str = r#"{"type":"idle_notification","from":"bob"}"#;
const APPROVED: &str = r#"{"type":"shutdown_approved","requestId":"r"}"#;
const REJECTED: &str = r#"{"type":"shutdown_rejected","requestId":"r","reason":"busy"}"#;

fn minute(minute: i64) -> Timestamp {
    Timestamp::from_second(4_000_000_000 + 60 * minute).unwrap()
}

/// Bob's presence at minute 10, after he sent those texts at those minutes.
fn after(sent: &[(i64, &str)], options: PresenceOptions) -> (PresenceState, Evidence) {
    let world = World::new();
    let rows = sent.iter().map(
        |(at, text)| json!({"from": "bob", "text": text, "timestamp": minute(*at).to_string()}),
    );
    world.put("teams/crew/inboxes/team-lead.json", json!(rows.collect::<Vec<_>>()).to_string());
    world.put("teams/crew/inboxes/damaged.json", "[{");
    let bob = world.team.presence_with(options.now(minute(10))).unwrap().remove(1);
    (bob.state, bob.evidence)
}

#[test]
fn the_latest_sign_decides() {
    let cases: &[(&[(i64, &str)], _)] = &[
        (&[], (Idle, Roster)),
        (&[(5, "hi")], (Active, Message)),
        (&[(4, "hi")], (Idle, Message)),
        (&[(8, "hi"), (9, IDLE)], (Idle, IdleNotification)),
        (&[(8, IDLE), (9, "hi")], (Active, Message)),
        (&[(9, REJECTED)], (Active, Message)),
        (&[(1, APPROVED)], (Terminated, ShutdownApproved)),
        (&[(1, r#"{"type":"shutdown_response","approve":true}"#)], (Terminated, ShutdownApproved)),
        (&[(9, r#"{"type":"shutdown_response","approve":false}"#)], (Active, Message)),
        (&[(8, APPROVED), (9, IDLE)], (Terminated, ShutdownApproved)),
        (&[(7, APPROVED), (9, IDLE)], (Idle, IdleNotification)),
        (&[(8, APPROVED), (8, IDLE), (9, IDLE)], (Idle, IdleNotification)),
        (&[(8, APPROVED), (9, "back")], (Active, Message)),
        (&[(9, APPROVED), (2, "back, on a clock set back")], (Active, Message)),
    ];
    for (sent, expected) in cases {
        assert_eq!(after(sent, PresenceOptions::new()), *expected, "{sent:?}");
    }
}

#[test]
fn the_window_is_adjustable() {
    let within = |minutes| PresenceOptions::new().active_within(Duration::from_mins(minutes));
    assert_eq!(after(&[(0, "hi")], within(10)).0, Active);
    assert_eq!(after(&[(0, "hi")], within(9)).0, Idle);
}

#[test]
fn joining_again_revives() {
    let world = World::new();
    let sent =
        world.team.send("team-lead", Draft::payload(Approval::new("r")).sender("bob")).unwrap();
    assert_eq!(world.team.presence().unwrap()[1].state, Terminated);
    while Timestamp::now().as_millisecond() <= sent.timestamp.as_millisecond() {}
    let bob = world.team.join("bob").unwrap();
    assert_eq!(world.team.presence().unwrap()[1].state, Idle);
    bob.notify_idle().unwrap();
    assert_eq!(world.team.presence().unwrap()[1].evidence, IdleNotification);
}

#[test]
fn the_lead_is_alive_or_not_only_where_the_config_says_enough() {
    let world = World::new();
    let alive = |record| {
        let mut config = world.json(CONFIG);
        config["leadProcess"] = record;
        world.put(CONFIG, config.to_string());
        world.team.is_lead_alive().unwrap()
    };
    let pid = std::process::id();
    assert_eq!(world.team.is_lead_alive().unwrap(), None);
    assert_eq!(alive(json!({"pid": pid, "pidSpace": "elsewhere#pid:[1]"})), None);
    assert_eq!(alive(json!({"pid": -1})), None);
    assert_eq!(alive(json!({"pid": pid})), Some(true));
    assert_eq!(alive(json!({"pid": i32::MAX})), Some(false));
    let earlier = json!({"pid": pid, "procStart": "1", "claimedAt": 1_700_000_000_000_u64});
    assert_eq!(alive(earlier), Some(false), "a reused id");
    for (system, space) in [("macos", "darwin"), ("windows", "win32")] {
        let is_own = (std::env::consts::OS == system).then_some(true);
        assert_eq!(alive(json!({"pid": pid, "pidSpace": space})), is_own);
    }
}
