//! Times that lie in the future.

use std::{collections::HashSet, time::Duration};

use hive_core::{
    Draft, ErrorKind::*, FindingKind, IdleNotification, NewTask, Payload, PermissionRequest,
    PlanApprovalRequest, ShutdownApproved, ShutdownRequest, Timestamp,
};

use crate::support::*;

/// Has Bob tell the lead something, dated that far ahead.
fn postdate(world: &World, payload: impl Into<Payload>, ahead: Duration) {
    world.team.send("team-lead", Draft::payload(payload).sender("bob")).unwrap();
    let time = Timestamp::now().checked_add(ahead).unwrap().to_string();
    world.edit(LEAD, |rows| rows[0]["timestamp"] = time.into());
}

#[test]
fn a_notice_from_the_future_ends_no_wait_and_hides_no_true_one() {
    for payload in [Payload::from(IdleNotification::new()), ShutdownApproved::new("r").into()] {
        let world = World::new();
        let (lead, bob) = (world.team.as_lead().unwrap(), world.team.join("bob").unwrap());
        world.tasks.create(NewTask::new("Build").owner("bob")).unwrap();
        postdate(&world, payload, Duration::from_hours(1));
        lead.send("bob", "More work").unwrap();
        bob.acknowledge(&bob.receive(NOW).unwrap()).unwrap();
        refused(lead.wait_until_idle(NOW), Timeout, "bob");
        assert_eq!(lead.reclaim_tasks().unwrap(), []);
        assert_eq!(world.findings(), [FindingKind::FutureTime]);
        bob.notify_idle().unwrap();
        lead.wait_until_idle(NOW).unwrap();
    }
}

#[test]
fn a_notice_does_not_end_a_wait_when_its_time_comes() {
    let world = World::new();
    let lead = world.team.as_lead().unwrap();
    postdate(&world, IdleNotification::new(), Duration::from_secs(5));
    refused(lead.wait_until_idle(Duration::from_secs(6)), Timeout, "bob");
}

#[test]
#[cfg(unix)]
fn a_lock_from_the_future_is_named_by_the_doctor_and_by_a_writer() {
    use std::{fs, time::SystemTime};
    let world = World::new();
    let lock = world.path(BOB).with_extension("json.lock");
    fs::create_dir(&lock).unwrap();
    let date = |ahead| fs::File::open(&lock).unwrap().set_modified(SystemTime::now() + ahead);
    date(Duration::from_millis(1005)).unwrap();
    assert_eq!(world.findings(), []);
    date(Duration::from_hours(1)).unwrap();
    assert_eq!(world.findings(), [FindingKind::FutureTime]);
    let error = refused(world.team.with_timeout(NOW).send("bob", "hi"), LockTimeout, "busy");
    assert!(error.remedy().contains("future"), "{error}");
}

#[test]
fn thousands_of_request_ids_differ_and_no_time_runs_ahead() {
    let world = World::new();
    let requests: [Payload; 3] = [
        ShutdownRequest::new().into(),
        PlanApprovalRequest::new("p").into(),
        PermissionRequest::new("Bash").into(),
    ];
    let receipts =
        world.team.send_many("bob", requests.iter().cycle().take(9000).cloned()).unwrap();
    let created_at = world.hive.create_team("next").unwrap().config().unwrap().unwrap().created_at;
    let now = Timestamp::now();
    assert!(created_at <= Some(now) && receipts.iter().all(|receipt| receipt.timestamp <= now));

    let number = |id: &str| id.split(['-', '@']).nth(1).unwrap().parse::<i64>().unwrap();
    let numbers: HashSet<_> =
        receipts.iter().map(|it| number(it.request_id.as_ref().unwrap())).collect();
    assert_eq!(numbers.len(), 9000);
    assert!(numbers.iter().all(|number| *number <= now.as_millisecond()));
}
