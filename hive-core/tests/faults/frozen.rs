//! A writer that is suspended while it holds the client's lock.

use std::{fs, thread, time::Duration};

use hive_core::{ErrorKind, Hive};

use crate::{
    files::{BOB, Root, row},
    writer::{Call, Outcome, Writer, once_checked},
};

const LOCK: &str = "teams/crew/inboxes/bob.json.lock";

/// It has made the lock, and noted which folder that is.
fn once_locked(calls: &[Call]) -> Option<usize> {
    Some(calls.iter().position(Call::takes_a_lock)? + 1)
}

/// The client takes the lock and reads. The writer thaws. Only then does the client write.
fn take_over_and_thaw(root: &Root, writer: &mut Writer) {
    // Made beside the old one, so that it cannot get the same inode.
    fs::create_dir(root.join("lock")).unwrap();
    fs::rename(root.join("lock"), root.join(LOCK)).unwrap();
    let mut rows = root.read(BOB);
    writer.thaw().reaches("bob.json.lock\", 0777) = -1 EEXIST");
    rows.as_array_mut().unwrap().push(row("client", false));
    root.write(BOB, &rows);
    fs::remove_dir(root.join(LOCK)).expect("the client's lock was left alone");
    assert_eq!(writer.finish(), Outcome::Done);
}

#[test]
fn past_the_stale_age_others_time_out_and_the_thawed_writer_starts_over() {
    let root = Root::new();
    let mut writer = Writer::stopped(&root, "send", &[], once_locked);
    thread::sleep(Duration::from_millis(10_100));

    let team = Hive::open(root.path()).unwrap().team("crew").unwrap();
    let error = team.with_timeout(Duration::from_millis(100)).send("bob", "other").unwrap_err();
    assert_eq!((error.kind(), error.written()), (ErrorKind::LockTimeout, false));

    take_over_and_thaw(&root, &mut writer);
    team.send("bob", "later").unwrap();
    assert_eq!(root.mail(), ["read", "unread", "client", "new", "later"]);
}

#[test]
fn a_lock_that_is_taken_early_is_noticed_too() {
    let root = Root::new();
    let mut writer = Writer::stopped(&root, "send", &[], once_locked);
    take_over_and_thaw(&root, &mut writer);
    assert_eq!(root.mail(), ["read", "unread", "client", "new"]);
}

/// The window that the guarantees name.
#[test]
fn frozen_between_its_last_check_and_its_rename_a_writer_can_lose_a_message() {
    let root = Root::new();
    let mut writer = Writer::stopped(&root, "send", &[], once_checked);
    take_over_and_thaw(&root, &mut writer);
    assert_eq!(root.mail(), ["read", "unread", "client"]);
}
