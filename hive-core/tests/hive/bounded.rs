//! Wide edits, many empty files and many bad rows cost a bounded wait and bounded memory.

use std::{fs, thread, time::Duration};

use hive_core::{CancelToken, ErrorKind::*, FindingKind, NewTask, TaskList, TaskUpdate};
use serde_json::json;

use crate::support::*;

const BRIEF: Duration = Duration::from_millis(100);

/// The tasks 1 to 50, which are more than one commit takes, and their ids.
fn wide() -> (World, Vec<String>) {
    let world = World::new();
    let ids = (0..50).map(|_| world.tasks.create("Part").unwrap().id).collect();
    (world, ids)
}

fn locks(world: &World) -> Vec<String> {
    let names = fs::read_dir(world.tasks.path()).unwrap().map(|entry| entry.unwrap().path());
    names
        .filter(|path| path.is_dir())
        .map(|path| path.file_name().unwrap().display().to_string())
        .collect()
}

/// Runs an edit until it waits for task 40, then does `meanwhile` and lets it go on.
fn held_up<T: Send>(
    world: &World,
    edit: impl FnOnce(&TaskList) -> T + Send,
    meanwhile: impl FnOnce(),
) -> T {
    let (lock, before) = (world.path("tasks/crew/40.json.lock"), world.bytes("tasks/crew/32.json"));
    fs::create_dir(&lock).unwrap();
    thread::scope(|scope| {
        let editor = scope.spawn(|| edit(&world.tasks));
        while world.bytes("tasks/crew/32.json") == before {
            assert!(!editor.is_finished(), "the edit did not get that far");
            // On Windows, the edit cannot replace the file while it is open here.
            thread::sleep(Duration::from_millis(5));
        }
        meanwhile();
        fs::remove_dir(&lock).unwrap();
        editor.join().unwrap()
    })
}

#[test]
fn a_wide_edit_writes_both_sides_of_every_edge() {
    let (world, ids) = wide();
    let sides =
        || world.tasks.get("50").map(|task| (task.blocks.len(), task.blocked_by.len())).unwrap();
    let ship = world.tasks.create(NewTask::new("Ship").blocked_by(&ids)).unwrap();
    assert_eq!((&ship.blocked_by, sides(), world.findings()), (&ids, (1, 0), vec![]));
    world
        .tasks
        .update(&ship.id, TaskUpdate::new().remove_blocked_by(&ids).add_blocks(&ids))
        .unwrap();
    assert_eq!((sides(), world.findings()), ((0, 1), vec![]));
    world.tasks.delete(&ship.id).unwrap();
    assert_eq!((sides(), world.findings(), locks(&world)), ((0, 0), vec![], vec![]));
}

#[test]
fn a_wide_edit_is_checked_whole_before_its_first_step() {
    let (world, ids) = wide();
    let before = world.tree();
    let ship = || NewTask::new("Ship").blocked_by(&ids);
    refused(world.tasks.create(ship().blocked_by(["99"])), NotFound, "no task 99");
    refused(world.tasks.create(ship().blocks(["50"])), InvalidInput, "cycle");
    let stale = TaskUpdate::new().add_blocks(&ids[1..]).if_revision("old");
    refused(world.tasks.update("1", stale), Conflict, "has changed");
    assert_eq!(world.tree(), before);
}

#[test]
fn a_wide_edit_that_is_cut_short_has_blocked_its_task_leaves_no_lock_and_can_be_repaired() {
    let (world, ids) = wide();
    let token = CancelToken::new();
    let create =
        |tasks: &TaskList| tasks.with_cancel(&token).create(NewTask::new("Ship").blocked_by(&ids));
    let meanwhile = || {
        assert!(!world.path("tasks/crew/.lock.lock").exists(), "the client can create tasks");
        token.cancel();
    };
    let error = held_up(&world, create, meanwhile).unwrap_err();
    assert_eq!((error.kind(), error.written(), locks(&world)), (Cancelled, true, vec![]));
    assert_eq!(world.tasks.blocked().unwrap()[0].blocked_by, ids);
    assert_eq!(world.findings(), [FindingKind::OneSidedDependency; 18]);
    assert_eq!(world.hive.repair().unwrap().remaining, []);
}

#[test]
fn a_wide_edit_ends_at_the_callers_deadline() {
    let (world, ids) = wide();
    fs::create_dir(world.path("tasks/crew/40.json.lock")).unwrap();
    let error =
        world.tasks.with_timeout(BRIEF).create(NewTask::new("Ship").blocks(&ids)).unwrap_err();
    assert!(matches!(error.kind(), LockTimeout | Timeout) && error.written(), "{error}");
    assert!(error.remedy().contains("task 51"), "{error}");
    assert_eq!(locks(&world), ["40.json.lock"]);
}

#[test]
fn a_wide_edit_does_not_bring_back_an_edge_that_was_removed_meanwhile() {
    let (world, ids) = wide();
    let create = |tasks: &TaskList| tasks.create(NewTask::new("Ship").blocked_by(&ids));
    let unlink = || world.edit("tasks/crew/51.json", |task| task["blockedBy"] = json!(ids[..49]));
    held_up(&world, create, unlink).unwrap();
    assert_eq!((world.tasks.get("50").unwrap().blocks, world.findings()), (vec![], vec![]));
}

#[test]
fn clearing_frees_no_waiter_on_its_way() {
    let (world, ids) = wide();
    world.tasks.update("50", TaskUpdate::new().add_blocks(&ids[..49])).unwrap();
    fs::create_dir(world.path("tasks/crew/1.json.lock")).unwrap();
    assert!(world.tasks.with_timeout(BRIEF).clear().unwrap_err().written());
    assert_eq!(
        (crate::support::ids(world.tasks.ready()), world.text(MARK)),
        (vec!["50".into()], "50".into())
    );
}

/// Sized so that a pause for each file would outlast the default deadline.
#[test]
fn empty_files_are_waited_for_together() {
    let world = World::new();
    (1..=500).for_each(|id| world.put(&format!("tasks/crew/{id}.json"), ""));
    assert_eq!(world.tasks.with_timeout(NOW).list().unwrap().problems().len(), 500);
    assert_eq!(world.reopened().watch().unwrap().snapshot().unwrap().problems.len(), 500);
    assert_eq!(world.findings().len(), 500);
}

#[test]
fn a_listing_a_watchers_start_and_the_doctor_end_at_a_deadline_or_a_cancellation() {
    let world = World::new();
    world.tasks.create("Build").unwrap();
    let token = CancelToken::new();
    let hive = world.hive.with_timeout(Duration::MAX).with_cancel(&token);
    let (task, done) = (world.path(TASK), CancelToken::new());
    // A held lock has readers wait for a second, and each write starts that anew.
    fs::create_dir(task.with_extension("json.lock")).unwrap();
    fs::write(&task, "{").unwrap();
    let errors = thread::scope(|scope| {
        scope.spawn(|| {
            while !done.is_cancelled() {
                fs::write(&task, "{").unwrap();
                thread::sleep(Duration::from_millis(5));
            }
        });
        let start = scope.spawn(|| hive.watch().err());
        let late = [
            world.tasks.with_timeout(BRIEF).list().err(),
            world.hive.with_timeout(BRIEF).doctor().err(),
        ];
        token.cancel();
        let cancelled = [start.join().unwrap(), hive.doctor().err(), hive.teams().err()];
        done.cancel();
        late.into_iter().chain(cancelled).map(|error| error.map(|it| it.kind())).collect::<Vec<_>>()
    });
    assert_eq!(errors, [Timeout, Timeout, Cancelled, Cancelled, Cancelled].map(Some));
}

#[test]
fn a_broadcast_reaches_the_others_past_a_locked_inbox() {
    let world = World::new();
    fs::create_dir(world.path(LEAD).with_extension("json.lock")).unwrap();
    let deliveries = world.team.with_timeout(BRIEF).broadcast("hi").unwrap();
    let errors: Vec<_> =
        deliveries.iter().map(|it| it.result.as_ref().err().map(|e| e.kind())).collect();
    assert_eq!((errors, world.texts("bob")), (vec![Some(LockTimeout), None], vec!["hi".into()]));
}

#[test]
fn past_a_limit_bad_rows_are_only_counted() {
    let world = World::new();
    world.put(BOB, format!("[{}{}]", "0,".repeat(12_000), row("kept")));
    world.edit(CONFIG, |config| {
        config["members"].as_array_mut().unwrap().extend(vec![json!(0); 150])
    });
    let (mail, members) =
        (world.team.inbox("bob").unwrap().unread().unwrap(), world.team.members().unwrap());
    assert_eq!((mail.len(), mail.problems().len(), members.problems().len()), (1, 101, 101));
    assert!(mail.problems()[100].reason.contains("11900 more"));
    assert!(members.problems()[100].reason.contains("50 more"));

    let mut findings = world.hive.doctor().unwrap();
    findings.retain(|it| it.path == world.path(BOB) && it.kind == FindingKind::BadRow);
    assert_eq!(findings.len(), 10_001);
    assert!(findings[10_000].reason.contains("2000 more"));
    world.hive.repair().unwrap();
    assert_eq!(world.json(BOB), json!([row("kept")]));
}
