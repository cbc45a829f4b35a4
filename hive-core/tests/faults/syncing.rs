//! The order of syncs and renames, on which the promises about power loss rest.

use hive_core::{Durability, Hive, Options, TimelineOptions};

use crate::{
    files::Root,
    kinds,
    logged::{child_hive, printed_with},
    writer::{Call, Outcome, Writer},
};

fn calls(kind: &str, durability: Durability) -> Vec<Call> {
    let root = Root::in_memory();
    let mut writer = Writer::start_with(&root, kind, &[], durability);
    assert_eq!(writer.finish(), Outcome::Done);
    writer.calls().into_iter().filter(|call| !call.line.contains(" = -1 ")).collect()
}

fn syncs(calls: &[Call], path: &str) -> bool {
    calls.iter().any(|call| call.is("fsync", &format!("<{path}>")))
}

#[test]
fn content_is_synced_before_its_rename_and_every_new_name_after() {
    for kind in kinds::ALL {
        let calls = calls(kind.name, Durability::Full);
        for (index, call) in calls.iter().enumerate() {
            let paths: Vec<&str> = call.line.split('"').filter(|s| s.starts_with("ROOT")).collect();
            let is_rename = call.is("rename", "");
            if is_rename && paths[0].ends_with(".tmp") {
                assert!(syncs(&calls[..index], paths[0]), "{}: {}", kind.name, call.line);
            }
            if is_rename || (call.is("mkdir", "") && !call.takes_a_lock()) {
                let (folder, _) = paths[0].rsplit_once('/').unwrap();
                assert!(syncs(&calls[index..], folder), "{}: {}", kind.name, call.line);
            }
        }
    }
}

#[test]
fn under_the_clients_lock_nothing_is_written_synced_or_freed() {
    // A deleted team takes its lock along, so there is no release to see.
    for kind in kinds::ALL.iter().filter(|kind| kind.name != "delete_team") {
        let mut held = 0;
        for call in calls(kind.name, Durability::Full) {
            held += i32::from(call.takes_a_lock()) - i32::from(call.releases_a_lock());
            let is_slow = call.is("write", "") || call.is("fsync", "") || call.is("unlink", ".tmp");
            assert!(held == 0 || !is_slow, "{}: {}", kind.name, call.line);
        }
    }
}

#[test]
fn by_default_tasks_and_configs_are_synced_and_mail_is_not() {
    let is_synced = |kind, durability| calls(kind, durability).iter().any(|c| c.is("fsync", ""));
    assert!(is_synced("update", Durability::Standard));
    assert!(is_synced("update_config", Durability::Standard));
    assert!(!is_synced("send", Durability::Standard));
    assert!(kinds::ALL.iter().all(|kind| !is_synced(kind.name, Durability::Off)));
}

#[test]
fn a_sync_that_the_filesystem_refuses_falls_back() {
    let refusals = ["EINVAL", "EOPNOTSUPP", "ENOSYS", "ENOTTY"];
    for (kind, refusal) in kinds::ALL.iter().zip(refusals.iter().cycle()) {
        let (root, always) = (Root::in_memory(), format!("fsync:error={refusal}"));
        let mut writer = Writer::start_with(&root, kind.name, &[&always], Durability::Full);
        assert_eq!(writer.finish(), Outcome::Done, "{} with {refusal}", kind.name);
    }

    // As on macOS, where the first of each pair is `F_FULLFSYNC`.
    let root = Root::in_memory();
    let mut writer = Writer::start(&root, "update", &["fsync:error=ENOTTY:when=1+2"]);
    assert_eq!(writer.finish(), Outcome::Done);
    let synced = writer.calls().into_iter().filter(|call| call.is("fsync", " = 0"));
    assert_eq!(synced.count(), 2, "the file and its folder");
}

#[test]
fn a_journal_outlasts_a_refused_sync_but_not_a_failed_one() {
    if let Some(hive) = child_hive() {
        let hive = Hive::open_with(hive.root(), Options::new().durability(Durability::Full));
        let team = hive.unwrap().team("crew").unwrap();
        let started = team.timeline_with(TimelineOptions::new().journal(team.path().join("log")));
        return println!("gave {:?}", started.map(drop).map_err(|error| error.kind()));
    }
    let warnings = |printed: &str| printed.matches("WARN hive_core::sync").count();
    for (injection, outcome, warned) in [
        ("fdatasync:error=EINVAL", "gave Ok", 0),
        ("fdatasync,fsync:error=EOPNOTSUPP", "gave Ok", 1),
        ("fdatasync:error=EIO", "gave Err(Io)", 0),
        ("fdatasync:error=EROFS", "gave Err(Io)", 0),
    ] {
        let printed = printed_with(injection);
        assert!(
            printed.contains(outcome) && warnings(&printed) == warned,
            "{injection}: {printed}"
        );
    }
}
