//! A writer is stopped at a chosen call, the client acts, and the writer goes on.

use std::fs::{self, File};

use serde_json::json;

use crate::{
    files::{BOB, CONFIG, MARK, Root, T1, T2, T3, T4, row, task},
    writer::{Call, NO_EXCHANGE, Outcome, Writer, let_files_age, once_checked, once_staged},
};

fn assert_refused(outcome: Outcome, kind: &str) {
    let is_it = matches!(&outcome, Outcome::Failed { written: false, message } if message.starts_with(kind));
    assert!(is_it, "{outcome:?}");
}

#[test]
fn a_write_in_place_of_the_same_size_and_time_is_kept() {
    for filesystem in [&[][..], &[NO_EXCHANGE]] {
        let root = Root::new();
        let mut writer = Writer::stopped(&root, "send", filesystem, once_staged);
        let before = fs::metadata(root.join(BOB)).unwrap();
        root.write(BOB, &json!([row("read", true), row("UNREAD", false)]));
        let file = File::open(root.join(BOB)).unwrap();
        file.set_modified(before.modified().unwrap()).unwrap();
        assert_eq!(file.metadata().unwrap().len(), before.len());

        assert_eq!(writer.thaw().finish(), Outcome::Done);
        assert_eq!(root.mail(), ["read", "UNREAD", "new"]);
    }
}

/// Starts that call, and stops it when it has listed the tasks and read none.
fn once_tasks_are_listed(root: &Root, kind: &str) -> Writer {
    let mut rehearsal = Writer::start(root, kind, &[]);
    rehearsal.finish();
    let is_last = |call: &&Call| call.is("getdents", "tasks/crew") && call.line.ends_with("= 0");
    Writer::stopped_at(root, kind, &[], rehearsal.calls().iter().find(is_last).unwrap())
}

#[test]
fn a_claim_finds_a_task_that_is_added_while_the_others_are_read() {
    let root = Root::new();
    let mut taken = task("3");
    taken["owner"] = "bob".into();
    root.write(T3, &taken);
    let_files_age();
    let mut writer = once_tasks_are_listed(&root, "nothing_to_claim");
    root.write(T4, &task("4"));
    writer.thaw().finish();
    assert_eq!(root.read(T4)["owner"], "eve");
}

#[test]
fn a_wait_does_not_end_while_a_task_that_was_just_added_is_open() {
    let root = Root::new();
    let_files_age();
    let mut writer = once_tasks_are_listed(&root, "nothing_to_wait_for");
    root.write("tasks/crew/5.json", &task("5"));
    assert_refused(writer.thaw().finish(), "timeout");
}

#[test]
fn a_writer_waits_for_the_clients_lock() {
    let root = Root::new();
    let lock = root.join(&format!("{BOB}.lock"));
    let mut writer = Writer::stopped(&root, "send", &[], once_staged);
    fs::create_dir(&lock).unwrap();
    let mut rows = root.read(BOB);
    writer.thaw().reaches("bob.json.lock\", 0777) = -1 EEXIST");
    rows.as_array_mut().unwrap().push(row("client", false));
    root.write(BOB, &rows);
    fs::remove_dir(&lock).unwrap();

    assert_eq!(writer.finish(), Outcome::Done);
    assert_eq!(root.mail(), ["read", "unread", "client", "new"]);
}

#[test]
fn a_writer_holds_no_lock_while_it_waits_for_another() {
    let root = Root::new();
    fs::create_dir(root.join("tasks/crew/2.json.lock")).unwrap();
    let stop = "clock_nanosleep:signal=SIGSTOP:when=1";
    let mut writer = Writer::start(&root, "delete", &[stop]);
    assert!(writer.stops(1));
    assert_eq!(root.locks(), ["tasks/crew/2.json.lock"]);
    root.age_locks();
    assert_eq!(writer.thaw().finish(), Outcome::Done);
}

#[test]
fn after_three_lost_races_a_writer_stages_under_the_lock() {
    let root = Root::new();
    let mut writer = Writer::start(&root, "update", &["fsync:signal=SIGSTOP:when=1..4"]);
    let mut changed = task("3");
    for round in 1..=3 {
        assert!(writer.stops(round) && root.locks().is_empty());
        changed["description"] = json!(round.to_string());
        root.write(T3, &changed);
        writer.thaw();
    }
    assert!(writer.stops(4));
    assert_eq!(root.locks(), ["tasks/crew/3.json.lock"]);
    assert_eq!(writer.thaw().finish(), Outcome::Done);
    changed["subject"] = json!("new");
    assert_eq!(root.read(T3), changed);
}

#[test]
fn a_task_that_the_client_claims_meanwhile_is_not_claimed_again() {
    let root = Root::new();
    let mut writer = Writer::stopped(&root, "claim_next", &[], once_staged);
    let mut claimed = task("3");
    claimed["owner"] = json!("bob");
    root.write(T3, &claimed);
    assert_eq!(writer.thaw().finish(), Outcome::Done);
    assert_eq!(root.read(T3), claimed);
}

#[test]
fn a_task_deleted_before_or_after_the_check_stays_deleted() {
    for filesystem in [&[][..], &[NO_EXCHANGE]] {
        for moment in [once_staged, once_checked] {
            let root = Root::new();
            let mut writer = Writer::stopped(&root, "update", filesystem, moment);
            fs::remove_file(root.join(T3)).unwrap();
            assert_refused(writer.thaw().finish(), "not_found");
            assert!(!root.join(T3).exists());
        }
    }
}

/// The window that the guarantees name.
#[test]
fn without_exchange_a_task_deleted_just_before_the_rename_comes_back() {
    let root = Root::new();
    let last_look = |calls: &[Call]| Some(calls.iter().rposition(|c| c.is("rename", ""))? - 1);
    let mut writer = Writer::stopped(&root, "update", &[NO_EXCHANGE], last_look);
    fs::remove_file(root.join(T3)).unwrap();
    assert_eq!(writer.thaw().finish(), Outcome::Done);
    assert_eq!(root.read(T3)["subject"], "new");
}

#[test]
fn a_neighbour_deleted_during_the_commit_stays_deleted() {
    let root = Root::new();
    let mut writer = Writer::stopped(&root, "add_blocker", &[], once_checked);
    fs::remove_file(root.join(T1)).unwrap();
    assert_eq!(writer.thaw().finish(), Outcome::Done);
    assert!(!root.join(T1).exists());
}

#[test]
fn a_later_step_whose_staged_file_was_swept_away_is_reported() {
    let root = Root::new();
    let first_rename = |calls: &[Call]| Some(once_checked(calls)? + 1);
    let mut writer = Writer::stopped(&root, "add_blocker", &[], first_rename);
    root.temporaries().iter().for_each(|file| fs::remove_file(root.join(file)).unwrap());
    assert!(matches!(writer.thaw().finish(), Outcome::Failed { written: true, .. }));
}

#[test]
fn an_id_that_the_client_creates_and_deletes_meanwhile_is_not_reused() {
    let root = Root::new();
    let mut writer = Writer::stopped(&root, "create", &[], once_staged);
    root.write(T4, &task("4"));
    root.write(MARK, &json!(4));
    fs::remove_file(root.join(T4)).unwrap();

    assert_eq!(writer.thaw().finish(), Outcome::Done);
    assert!(!root.join(T4).exists());
    assert_eq!(root.read("tasks/crew/5.json")["subject"], "new");
}

#[test]
fn a_task_created_even_after_the_check_is_not_replaced() {
    for filesystem in [&[][..], &[NO_EXCHANGE]] {
        let root = Root::new();
        let mut writer = Writer::stopped(&root, "create", filesystem, once_checked);
        root.write(T4, &task("4"));
        assert_eq!(writer.thaw().finish(), Outcome::Done);
        assert_eq!(root.read(T4), task("4"));
        assert_eq!(root.read("tasks/crew/5.json")["subject"], "new");
    }
}

#[test]
fn a_mark_that_the_client_raises_meanwhile_is_not_lowered() {
    let root = Root::new();
    root.write(MARK, &json!(0));
    let mut writer = Writer::stopped(&root, "delete", &[], once_staged);
    root.write(MARK, &json!(9));
    assert_eq!(writer.thaw().finish(), Outcome::Done);
    assert_eq!(root.read(MARK), 9);
    assert_eq!(root.read(T2)["blockedBy"], json!([]));
}

/// ext4 shows a file that is being truncated as empty with its old time, so that is tried too.
#[test]
fn an_empty_mark_is_waited_for_however_old_it_looks() {
    for looks_old in [false, true] {
        let root = Root::new();
        File::create(root.join(MARK)).unwrap();
        if looks_old {
            root.age(MARK);
        }
        let mut writer = Writer::start(&root, "create", &["clock_nanosleep:signal=SIGSTOP:when=1"]);
        assert!(writer.stops(1), "it did not wait");
        root.write(MARK, &json!(9));
        assert_eq!(writer.thaw().finish(), Outcome::Done);
        assert_eq!(root.read("tasks/crew/10.json")["subject"], "new");
    }
}

#[test]
fn a_team_that_ends_meanwhile_does_not_come_back() {
    for kind in ["send", "create", "add_member"] {
        for moment in [once_staged, once_checked] {
            let root = Root::new();
            let mut writer = Writer::stopped(&root, kind, &[], moment);
            fs::remove_dir_all(root.join("teams/crew")).unwrap();
            fs::remove_dir_all(root.join("tasks/crew")).unwrap();
            assert_refused(writer.thaw().finish(), "not_found");
            assert!(!root.join("teams/crew").exists() && !root.join("tasks/crew").exists());
        }
    }
}

#[test]
fn a_new_team_of_the_same_name_is_not_deleted() {
    let root = Root::new();
    let mut writer = Writer::stopped(&root, "delete_team", &[], once_staged);
    let mut config = root.read(CONFIG);
    config["createdAt"] = json!(2);
    root.write(CONFIG, &config);
    assert_refused(writer.thaw().finish(), "not_found");
    assert_eq!(root.read(CONFIG), config);
}
