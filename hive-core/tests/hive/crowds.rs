//! Hundreds of threads of one process that wait or claim at once.

use std::{fs, thread, time::Duration};

use hive_core::{CancelToken, ErrorKind, Wake};

use crate::support::*;

const CROWD: usize = 300;

/// Runs `call` on that many threads, and `meanwhile` on this one.
fn in_threads<T: Send>(call: impl Fn(usize) -> T + Sync, meanwhile: impl FnOnce()) -> Vec<T> {
    thread::scope(|scope| {
        let call = &call;
        let start = |number| {
            thread::Builder::new()
                .stack_size(256 << 10)
                .spawn_scoped(scope, move || call(number))
                .unwrap()
        };
        let threads: Vec<_> = (0..CROWD).map(start).collect();
        meanwhile();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[cfg(unix)]
#[test]
fn a_crowd_of_claims_all_succeed_with_few_descriptors() {
    use std::collections::BTreeSet;

    use rustix::process::{Resource, Rlimit, setrlimit};
    let world = World::new();
    if role().is_none() {
        let child =
            this_test_as("claimer", world.root.path()).env("TMPDIR", world.root.path()).spawn();
        return assert_eq!(reports([child.unwrap()]), [CROWD.to_string()]);
    }
    (0..CROWD).for_each(|_| drop(world.tasks.create("Build").unwrap()));
    setrlimit(Resource::Nofile, Rlimit { current: Some(24), maximum: Some(24) }).unwrap();
    let claim = |number| match number % 3 {
        0 => world.tasks.claim_next_where("bob", |_| true),
        _ => world.tasks.claim_next("bob"),
    };
    let ids = in_threads(|number| claim(number).unwrap().unwrap().id, || {});
    report(BTreeSet::from_iter(ids).len());
}

#[test]
fn a_crowd_behind_a_stuck_lock_times_out_and_writes_nothing() {
    let world = World::new();
    world.team.send("bob", "first").unwrap();
    let writer_lock = fs::File::open(world.path("teams/crew/inboxes/bob.lock")).unwrap();
    writer_lock.lock().unwrap();
    // With the default timeout. Were it renewed for each in line, this would take half an hour.
    let kinds = in_threads(|_| world.team.send("bob", "late").unwrap_err().kind(), || {});
    assert_eq!(kinds, [ErrorKind::LockTimeout; CROWD]);
    assert_eq!(world.texts("bob"), ["first"]);
}

#[test]
fn a_filter_may_claim_from_the_same_list() {
    let world = World::new();
    (0..2).for_each(|_| drop(world.tasks.create("Build").unwrap()));
    let claims_first = |task: &hive_core::Task| {
        task.id == "2" || world.tasks.claim_next("eve").unwrap().unwrap().id != "1"
    };
    assert_eq!(world.tasks.claim_next_where("bob", claims_first).unwrap().unwrap().id, "2");
}

#[test]
fn each_of_a_crowd_of_waits_hears_its_own_news() {
    let world = World::new();
    let members: Vec<_> = (0..3).map(|n| world.team.join(&format!("m{n}")).unwrap()).collect();
    let token = CancelToken::new();
    let wait = |number: usize| match number % 3 {
        0 => members[0].receive(Duration::MAX).unwrap()[0].text.clone(),
        1 => match members[1].wait(Duration::MAX).unwrap() {
            Some(Wake::Task(task)) => task.subject,
            other => panic!("{other:?}"),
        },
        _ => members[2].with_cancel(&token).receive(Duration::MAX).unwrap_err().kind().to_string(),
    };
    let heard = in_threads(wait, || {
        let _guard = token.cancel_on_drop();
        thread::sleep(Duration::from_millis(200));
        world.team.send("m0", "mail").unwrap();
        world.tasks.create("task").unwrap();
    });
    assert_eq!(heard, ["mail", "task", "cancelled"].repeat(CROWD / 3));
}

#[test]
fn a_disarmed_guard_does_not_cancel() {
    let token = CancelToken::new();
    token.cancel_on_drop().disarm();
    assert!(!token.is_cancelled());
}
