//! The write path, beside other holders of the client's locks.

use std::{fs, thread, time::Duration};

use hive_core::{
    CancelToken, Draft, ErrorKind::*, MemberOptions, Result, TaskStatus, TaskUpdate, Team,
    TeamOptions,
};
use serde_json::json;

use crate::support::*;

const BOB_LOCK: &str = "teams/crew/inboxes/bob.json.lock";
const BRIEF: Duration = Duration::from_millis(30);

type Change = fn(&Team) -> Result<()>;

const WRITES: [(&str, Change); 6] = [
    (BOB_LOCK, |team| team.send("bob", "hi").map(drop)),
    ("teams/crew/config.json.lock", |team| {
        team.update_config(TeamOptions::new().description("d")).map(drop)
    }),
    ("tasks/crew/.lock.lock", |team| team.tasks().create("More").map(drop)),
    ("tasks/crew/1.json.lock", |team| team.tasks().claim_next("bob").map(drop)),
    ("tasks/crew/1.json.lock", |team| team.tasks().complete("1").map(drop)),
    ("tasks/crew/1.json.lock", |team| team.tasks().delete("1").map(drop)),
];

/// Runs `change` while the lock is held, and does `meanwhile` once the change is staged.
fn racing<T: Send>(
    world: &World,
    lock: &str,
    change: impl FnOnce() -> T + Send,
    meanwhile: impl FnOnce(),
) -> T {
    let lock = world.path(lock);
    fs::create_dir(&lock).unwrap();
    thread::scope(|scope| {
        let writer = scope.spawn(change);
        let is_staged = || {
            let mut entries = fs::read_dir(lock.parent().unwrap()).unwrap();
            entries.any(|entry| entry.unwrap().path().extension() == Some("tmp".as_ref()))
        };
        while !is_staged() {
            assert!(!writer.is_finished(), "the write did not wait for the lock");
            thread::sleep(Duration::from_millis(1));
        }
        meanwhile();
        fs::remove_dir(&lock).unwrap();
        writer.join().unwrap()
    })
}

#[test]
fn every_write_waits_for_a_live_lock_and_takes_over_a_stale_one() {
    let world = World::new();
    world.tasks.create("Build").unwrap();
    for (lock, write) in WRITES {
        let lock = world.path(lock);
        fs::create_dir(&lock).unwrap();
        let before = world.tree();
        let error = refused(write(&world.team.with_timeout(BRIEF)), LockTimeout, "busy");
        assert_eq!((error.path(), world.tree()), (Some(&*lock), before.clone()));

        backdate(&lock);
        write(&world.team).unwrap();
        assert!(!lock.exists());
    }
    assert_eq!(
        (world.texts("bob"), ids(world.tasks.list())),
        (vec!["hi".into()], vec!["2".into()])
    );
}

#[test]
fn a_jammed_lock_is_named_and_left_alone() {
    for (file, reason) in [("", "a file stands"), ("/pid", "something in it")] {
        let world = World::new();
        world.put(&format!("{BOB_LOCK}{file}"), "1\n2\n");
        backdate(&world.path(BOB_LOCK));
        let before = world.tree();
        let error = refused(world.team.send("bob", "hi"), LockTimeout, reason);
        assert_eq!((error.path(), world.tree()), (Some(&*world.path(BOB_LOCK)), before));
    }
}

#[test]
fn the_wait_behind_another_hive_writer_has_a_deadline_and_can_be_cancelled() {
    let world = World::new();
    let writer_lock = fs::File::open(world.path("teams/crew/inboxes/bob.lock")).unwrap();
    writer_lock.lock().unwrap();
    refused(world.team.with_timeout(BRIEF).send("bob", "late"), LockTimeout, "busy");
    let token = CancelToken::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            thread::sleep(BRIEF);
            token.cancel();
        });
        refused(world.team.with_cancel(&token).send("bob", "unwanted"), Cancelled, "cancelled");
    });
    drop(writer_lock);
    world.team.send("bob", "hi").unwrap();
    assert_eq!(world.texts("bob"), ["hi"]);
}

#[test]
fn a_write_cancelled_while_it_waits_leaves_no_trace() {
    let (world, token) = (World::new(), CancelToken::new());
    let (before, team) = (world.tree(), world.team.with_cancel(&token));
    refused(
        racing(&world, BOB_LOCK, || team.send("bob", "hi"), || token.cancel()),
        Cancelled,
        "cancelled",
    );
    assert_eq!(world.tree(), before);
}

#[test]
fn what_the_lock_holder_wrote_in_place_is_kept() {
    let world = World::new();
    world.put(BOB, json!([row("old")]).to_string());
    let overwrite = || fs::write(world.path(BOB), json!([row("new")]).to_string()).unwrap();
    racing(&world, BOB_LOCK, || world.team.send("bob", "hi"), overwrite).unwrap();
    assert_eq!(world.texts("bob"), ["new", "hi"]);
}

#[test]
fn a_half_written_file_is_waited_for_while_its_lock_is_held() {
    let whole = json!([row("theirs")]).to_string();
    for written in [0, 20] {
        let world = World::new();
        fs::create_dir(world.path(BOB_LOCK)).unwrap();
        world.put(BOB, &whole[..written]);
        thread::scope(|scope| {
            let writer = scope.spawn(|| world.team.send("bob", "ours"));
            thread::sleep(BRIEF);
            fs::write(world.path(BOB), &whole).unwrap();
            fs::remove_dir(world.path(BOB_LOCK)).unwrap();
            writer.join().unwrap().unwrap();
        });
        assert_eq!(world.texts("bob"), ["theirs", "ours"]);
    }
}

#[test]
fn a_task_deleted_during_an_update_stays_deleted() {
    let world = World::new();
    world.tasks.create("Build").unwrap();
    let delete = || fs::remove_file(world.path(TASK)).unwrap();
    refused(
        racing(&world, "tasks/crew/1.json.lock", || world.tasks.complete("1"), delete),
        NotFound,
        "no task 1",
    );
    assert!(!world.path(TASK).exists());
}

#[test]
fn a_task_that_the_client_claims_first_is_passed_over() {
    let world = World::new();
    world.tasks.create("One").unwrap();
    world.tasks.create("Two").unwrap();
    let mut theirs = world.json(TASK);
    theirs["owner"] = json!("eve");
    let claim = || world.put(TASK, theirs.to_string());
    let ours = racing(&world, "tasks/crew/1.json.lock", || world.tasks.claim_next("bob"), claim);
    assert_eq!((&*ours.unwrap().unwrap().id, world.json(TASK)), ("2", theirs));
}

#[test]
fn a_chosen_task_that_is_taken_or_blocked_before_the_lock_is_passed_over() {
    let World { root: _root, tasks, .. } = World::new();
    for subject in ["Blocker", "Taken", "Blocked", "Free"] {
        tasks.create(subject).unwrap();
    }
    tasks.update("3", TaskUpdate::new().add_blocked_by(["1"])).unwrap();
    tasks.complete("1").unwrap();
    let claimed = tasks.claim_next_where("bob", |task| {
        if task.subject == "Free" {
            tasks.claim("2", "eve").unwrap();
            tasks.update("1", TaskUpdate::new().status(TaskStatus::InProgress)).unwrap();
        }
        true
    });
    assert_eq!(claimed.unwrap().unwrap().subject, "Free");
    assert_eq!(tasks.get("2").unwrap().owner.unwrap(), "eve");
}

#[test]
fn a_task_that_is_created_while_the_only_choice_is_taken_is_claimed() {
    let World { root: _root, tasks, .. } = World::new();
    tasks.create("Taken").unwrap();
    let claimed = tasks.claim_next_where("bob", |task| {
        if task.subject == "Taken" {
            tasks.claim("1", "eve").unwrap();
            tasks.create("New").unwrap();
        }
        true
    });
    assert_eq!(claimed.unwrap().unwrap().subject, "New");
}

#[test]
fn an_id_that_the_client_used_and_deleted_meanwhile_is_skipped() {
    let world = World::new();
    world.tasks.create("One").unwrap();
    let ours = racing(
        &world,
        "tasks/crew/.lock.lock",
        || world.tasks.create("Ours"),
        || world.put(MARK, "2"),
    );
    assert_eq!(ours.unwrap().id, "3");
}

#[test]
fn an_empty_mark_is_a_write_in_progress() {
    let world = World::new();
    world.tasks.create("One").unwrap();
    fs::write(world.path(MARK), "").unwrap();
    refused(world.tasks.with_timeout(BRIEF).create("Two"), Timeout, "being written");
}

#[test]
fn a_team_that_ends_during_a_send_gets_no_mail() {
    let world = World::new();
    let end = || fs::remove_file(world.path(CONFIG)).unwrap();
    refused(racing(&world, BOB_LOCK, || world.team.send("bob", "hi"), end), NotFound, "has ended");
    assert_eq!(world.text(BOB), "[]");
}

#[test]
fn reads_and_changes_of_nothing_leave_no_trace() {
    let world = World::new();
    world.put(
        "teams/quiet/config.json",
        "\u{feff}{\"members\":[{\"name\":\"eve\",\"model\":\"m\"}]}",
    );
    world.put("teams/quiet/inboxes/eve.json", r#"[{"from":"a","text":"t","msg_id":"m-1"}]"#);
    world.put("tasks/quiet/1.json", r#"{"id":"1","subject":"s","status":"completed"}"#);
    let (before, team) = (world.tree(), world.hive.team("quiet").unwrap());
    let (inbox, tasks) = (team.inbox("eve").unwrap(), team.tasks());

    assert_eq!((inbox.messages().unwrap().len(), tasks.list().unwrap().len()), (1, 1));
    assert!(team.inbox("nobody").unwrap().messages().unwrap().is_empty());
    assert_eq!((inbox.mark_read(["other"]).unwrap(), inbox.prune(0).unwrap().len()), (0, 0));
    assert!(team.send("eve", Draft::new("t").sender("a").id("m-1")).unwrap().duplicate);
    assert!(team.send_many("eve", [""; 0]).unwrap().is_empty());
    team.update_member("eve", MemberOptions::new().model("m")).unwrap();
    refused(team.update_member("eva", MemberOptions::new().model("m")), NotFound, "eva");
    team.update_config(TeamOptions::new()).unwrap();
    tasks.update("1", TaskUpdate::new().subject("s")).unwrap();
    assert_eq!((tasks.claim_next("eve").unwrap(), world.tasks.clear().unwrap()), (None, 0));
    assert_eq!(world.tree(), before);
}

#[cfg(unix)]
#[test]
fn file_modes_are_kept() {
    use std::os::unix::fs::PermissionsExt;
    let world = World::new();
    world.tasks.create("Build").unwrap();
    world.put(MARK, "0");
    for (file, mode, write) in
        [(BOB, 0o600, 0), (CONFIG, 0o666, 1), (TASK, 0o640, 4), (MARK, 0o604, 5)]
    {
        let before = world.bytes(file);
        fs::set_permissions(world.path(file), fs::Permissions::from_mode(mode)).unwrap();
        WRITES[write].1(&world.team).unwrap();
        assert_ne!(world.bytes(file), before);
        assert_eq!(world.path(file).metadata().unwrap().permissions().mode() & 0o777, mode);
    }
}
