//! Files that another program has open. `EBUSY` takes the same path as Windows' errors for that.

use std::fs::{self, File};

use serde_json::json;

use crate::{
    files::{MARK, Root, T1, T3, task},
    kinds,
    writer::{Call, Outcome, Writer, let_files_age, rehearse},
};

fn assert_no_sleep_under_a_lock(writer: &Writer) {
    let (trace, mut held) = (writer.trace(), Vec::new());
    for line in trace.lines() {
        let path = line.split('"').nth(1).unwrap_or_default();
        if line.contains("nanosleep(") {
            assert!(held.is_empty(), "it slept with {held:?}:\n{trace}");
        } else if line.contains("mkdir") && path.ends_with(".lock") && line.ends_with(" = 0") {
            held.push(path);
        } else if ["rmdir(", "AT_REMOVEDIR", " rename"].iter().any(|call| line.contains(call)) {
            // A deleted team takes its lock along. A lock that will not go has to be waited for.
            let is_gone = line.ends_with(" = 0") || path.ends_with(".lock");
            held.retain(|lock| !(is_gone && lock.starts_with(path)));
        }
    }
}

#[test]
fn contention_under_the_clients_lock_is_waited_out_without_that_lock() {
    for kind in kinds::ALL.iter().filter(|kind| kind.name != "create_team") {
        let clean = Root::in_memory();
        let_files_age();
        let mut rehearsal = Writer::start(&clean, kind.name, &[]);
        assert_eq!(rehearsal.finish(), Outcome::Done);
        let calls = rehearsal.calls();
        let first = calls.iter().position(Call::takes_a_lock).unwrap();
        let last_rename = calls.iter().rposition(|call| call.is("rename", ""));
        let last = calls.iter().position(Call::releases_a_lock).or(last_rename).unwrap();
        // A sync that has failed is never tried again, since a second could hide lost data.
        let retried = calls[first..=last].iter().filter(|call| !call.is("fsync", ""));
        let cases = Vec::from_iter(retried.map(|call| (call, Root::in_memory())));
        let_files_age();
        for (call, root) in cases {
            let mut writer =
                Writer::start(&root, kind.name, &[&call.inject_times("error=EBUSY", 3)]);
            assert_eq!(writer.finish(), Outcome::Done, "{}: {}", kind.name, call.line);
            assert_eq!((root.state(), root.locks()), (clean.state(), vec![]), "{}", call.line);
            assert_no_sleep_under_a_lock(&writer);
        }
    }
}

#[test]
fn contention_that_lasts_is_an_error_that_says_what_was_written() {
    for (from, wrote) in [(1, false), (2, true)] {
        let (root, injection) = (Root::new(), format!("renameat2:error=EBUSY:when={from}+"));
        let mut writer = Writer::start(&root, "add_blocker", &[&injection]);
        let outcome = writer.finish();
        let Outcome::Failed { written, message } = &outcome else { panic!("{outcome:?}") };
        assert!(*written == wrote && message.starts_with("io: "), "{outcome:?}");
        assert!(root.locks().is_empty() && root.temporaries().is_empty());
        assert_no_sleep_under_a_lock(&writer);
    }
}

#[test]
fn what_the_client_writes_while_contention_is_waited_out_is_kept() {
    let root = Root::new();
    let injections = ["renameat2:error=EBUSY:when=2", "clock_nanosleep:signal=SIGSTOP:when=1"];
    let mut writer = Writer::start(&root, "add_blocker", &injections);
    assert!(writer.stops(1) && root.locks().is_empty());
    root.write(T1, &task("1"));
    let outcome = writer.thaw().finish();
    let Outcome::Failed { written: true, message } = &outcome else { panic!("{outcome:?}") };
    assert!(message.starts_with("conflict: "), "{message}");
    assert_eq!((root.read(T1), &root.read(T3)["blockedBy"]), (task("1"), &json!(["1"])));
}

#[test]
fn a_lock_that_will_not_go_keeps_no_other_held() {
    let (root, calls) = (Root::new(), rehearse("add_blocker", &[]));
    let release = calls.iter().find(|call| call.releases_a_lock()).unwrap();
    // The first two tries of the first lock.
    let busy = release.inject_times("error=EBUSY", 2);
    let mut writer = Writer::start(&root, "add_blocker", &[&busy]);
    assert_eq!((writer.finish(), root.locks()), (Outcome::Done, vec![]));
    let last = writer.calls().into_iter().rfind(Call::releases_a_lock).unwrap();
    assert_eq!(last.line, release.line);
}

#[test]
fn an_empty_file_is_not_waited_for_under_the_lock() {
    let root = Root::new();
    let mut writer = Writer::start(&root, "create", &["fsync:signal=SIGSTOP:when=1..3"]);
    for round in 1..=3 {
        assert!(writer.stops(round));
        fs::write(root.join(MARK), (round * 10).to_string()).unwrap();
        if round == 3 {
            File::create(root.join(MARK)).unwrap();
            root.age(MARK);
        }
        writer.thaw();
    }
    assert_eq!(writer.finish(), Outcome::Done);
    assert_no_sleep_under_a_lock(&writer);
}
