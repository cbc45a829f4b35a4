//! Fails each system call of a write in turn, and compares what is left with a model.
//!
//! The model: a write is a row of steps, each of which changes one file or folder at once. The files
//! are always as after some number of those steps, and the caller's answer says which numbers.

use hive_core::{Draft, Hive};

use crate::{
    files::{BOB, Root, State},
    kinds,
    writer::{Call, Fault, NO_EXCHANGE, Outcome, Writer, let_files_age, rehearse},
};

pub(crate) fn fail_each_call(kind: &str, always: &[&str]) {
    let root = Root::in_memory();
    let before = root.state();
    let_files_age();
    let mut clean = Writer::start(&root, kind, always);
    assert_eq!(clean.finish(), Outcome::Done);
    let states = states_between(before, &root.state(), kinds::named(kind).steps);

    let calls = clean.calls();
    let faults: Vec<_> = calls
        .iter()
        .filter(|call| !call.line.contains("INJECTED"))
        .flat_map(|call| faults_of(call).map(move |fault| (call, fault, Root::in_memory())))
        .collect();
    let_files_age();
    let (mut hits, mut deaths) = (0, 0);
    for (call, fault, root) in &faults {
        let injection = call.injection(*fault);
        let mut writer = Writer::start(root, kind, &[always, &[&injection]].concat());
        let outcome = writer.finish();
        let context = format!("{fault:?} at {}\ngave {outcome:?}", call.line);

        let keeps_failing = |names: &[&str]| {
            matches!(fault, Fault::Lasting(_)) && names.iter().any(|name| call.is(name, ""))
        };

        let state = root.state();
        let done = states.iter().position(|allowed| *allowed == state);
        let done = done.unwrap_or_else(|| panic!("{context}\nand an unknown state: {state:?}"));
        match &outcome {
            Outcome::Done => assert_eq!(done, states.len() - 1, "{context}"),
            Outcome::Failed { written, message } => {
                assert_eq!(*written, done > 0, "{context}");
                // A child that can no longer write cannot report its error either.
                assert!(message.starts_with("io: ") || keeps_failing(&["write"]), "{context}");
            }
            Outcome::Killed => assert_others_can_write(root),
            Outcome::Answered(_) => panic!("{context}"),
        }
        if outcome == Outcome::Killed {
            deaths += 1;
        } else {
            assert!(root.locks().is_empty() || keeps_failing(&["rmdir"]), "{context}");
            // A folder is removed by opening and listing it.
            let removing: &[&str] = match kind {
                "create_team" | "delete_team" => {
                    &["unlink", "open", "getdents", "stat", "newfstat"]
                }
                _ => &["unlink"],
            };
            assert!(root.temporaries().is_empty() || keeps_failing(removing), "{context}");
            let is_hit = |hit: &Call| hit.name == call.name && hit.line.contains("INJECTED");
            hits += usize::from(writer.calls().iter().any(is_hit));
        }
    }
    println!(
        "{kind}: {} calls, {} runs, {hits} errors, {deaths} deaths",
        calls.len(),
        faults.len()
    );
    // A write that reads its own fresh file can make a few calls fewer than its rehearsal.
    assert!(deaths > 0 && (hits + deaths) * 10 >= faults.len() * 9, "the faults missed");
}

/// The state after each number of steps, from none to all.
fn states_between(before: State, after: &State, steps: &[&str]) -> Vec<State> {
    let mut states = vec![before];
    for step in steps {
        let mut state = states.last().unwrap().clone();
        state.retain(|file, _| !file.starts_with(step));
        state.extend(after.clone().into_iter().filter(|(file, _)| file.starts_with(step)));
        assert!(!states.contains(&state), "{step} did not change");
        states.push(state);
    }
    assert_eq!(states.last(), Some(after), "it changed more than its steps");
    for (file, (mode, _)) in after {
        assert!(states[0].get(file).is_none_or(|(old, _)| old == mode), "{file} changed mode");
    }
    states
}

/// What can befall that call. Death before a read leaves the same as death before the next change.
fn faults_of(call: &Call) -> impl Iterator<Item = Fault> + use<> {
    let is_any = |names: &[&str]| names.iter().any(|name| call.name.starts_with(name));
    let allocates =
        call.is("open", "O_CREAT") || is_any(&["write", "mkdir", "rename", "link", "fsync"]);
    let changes = allocates || is_any(&["unlink", "rmdir", "fchmod", "fchown", "ftruncate"]);
    let needs_rights = is_any(&["open", "mkdir", "rename", "link", "unlink", "rmdir", "fch"]);
    call.failures()
        .chain(allocates.then_some(Fault::Once("error=ENOSPC")))
        .chain(needs_rights.then_some(Fault::Once("error=EACCES")))
        .chain(changes.then_some(Fault::Once("signal=SIGKILL")))
}

/// Once a dead writer's locks are stale, nothing that it left is in the way.
fn assert_others_can_write(root: &Root) {
    root.age_locks();
    let hive = Hive::open(root.path()).unwrap();
    let tasks = hive.task_list("crew").unwrap();
    tasks.create("next").unwrap();
    assert!(tasks.list().unwrap().problems().is_empty());
    tasks.clear().unwrap();
    if root.join(BOB).exists() {
        let team = hive.team("crew").unwrap();
        team.add_member("next").unwrap();
        team.send("bob", Draft::new("next").allow_unknown(true)).unwrap();
    }
}

#[test]
fn the_same_holds_without_exchange() {
    for kind in ["send", "create_blocked", "create_team"] {
        fail_each_call(kind, &[NO_EXCHANGE]);
    }
}

#[test]
fn a_deleted_team_that_cannot_be_freed_is_reported() {
    let root = Root::new();
    let outcome = Writer::start(&root, "delete_team", &["unlinkat:error=EACCES"]).finish();
    let Outcome::Failed { written: true, message } = outcome else { panic!("{outcome:?}") };
    assert!(root.temporaries().iter().any(|leftover| message.contains(leftover)), "{message}");
    assert!(root.state().is_empty());
}

#[test]
fn a_lock_that_cannot_be_inspected_is_still_released() {
    let (root, calls) = (Root::new(), rehearse("send", &[]));
    let inspection = &calls[calls.iter().position(Call::releases_a_lock).unwrap() - 1];
    let outcome = Writer::start(&root, "send", &[&inspection.inject_from("error=EIO")]).finish();
    assert_eq!((outcome, root.locks()), (Outcome::Done, vec![]));
}

#[test]
fn a_lock_that_cannot_be_released_does_not_fail_the_write() {
    let (root, calls) = (Root::new(), rehearse("send", &[]));
    let release = calls.iter().find(|call| call.releases_a_lock()).unwrap();
    let outcome = Writer::start(&root, "send", &[&release.inject_from("error=EIO")]).finish();
    assert_eq!(outcome, Outcome::Done);
    assert_eq!(root.mail(), ["read", "unread", "new"]);
}
