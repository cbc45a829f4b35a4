//! Finding and mending what is wrong.

use std::fs::{self, File};

use hive_core::{
    Draft, FindingKind, FindingKind::*, Limits, NewTask, Options, RepairOptions, RepairReport,
    TaskStatus,
};
use serde_json::json;

use crate::support::{BOB, CONFIG, MARK, TASK, World, backdate, fixture, row};

/// Checks that the doctor and a dry run find just this and change nothing, then repairs it all.
#[track_caller]
fn mend(world: &World, expected: &[FindingKind]) -> RepairReport {
    let before = world.tree();
    assert_eq!(world.findings(), expected);
    let dry = world.hive.repair_with(RepairOptions::new().dry_run(true)).unwrap();
    assert_eq!(dry.repairs.len(), expected.len());
    assert_eq!(world.tree(), before);

    let report = world.hive.repair().unwrap();
    assert!(
        report.remaining.is_empty() && report.repairs.iter().all(|repair| repair.error.is_none()),
        "{report:#?}"
    );
    for repair in &report.repairs {
        if let Some(Some((original, _))) = before.get(&repair.finding.path) {
            assert_eq!(fs::read(repair.backup.as_ref().unwrap()).unwrap(), *original);
        }
    }
    assert_eq!(world.findings(), []);
    report
}

/// Checks that this is found, and that repair leaves it for a person.
#[track_caller]
fn leave(world: &World, expected: &[FindingKind]) {
    let before = world.tree();
    let report = world.hive.repair().unwrap();
    assert_eq!(report.remaining.iter().map(|finding| finding.kind).collect::<Vec<_>>(), expected);
    assert!(
        report.remaining.iter().all(|finding| finding.path.exists() && !finding.remedy.is_empty())
    );
    assert_eq!((report.repairs.len(), world.tree()), (0, before));
}

fn awkward(name: &str) -> Vec<u8> {
    fs::read(fixture("awkward").join(name)).unwrap()
}

fn task(id: &str, blocks: &[&str], blocked_by: &[&str]) -> String {
    json!({"id": id, "subject": "Work", "description": "", "status": "pending", "blocks": blocks, "blockedBy": blocked_by}).to_string()
}

#[test]
fn a_sound_root_has_no_findings() {
    let world = World::new();
    world.team.send_many("user", ["for the person"]).unwrap();
    world.tasks.create(NewTask::new("One").owner("bob")).unwrap();
    world.tasks.create(NewTask::new("Two").blocked_by(["1"])).unwrap();
    world.tasks.delete(&world.tasks.create("Three").unwrap().id).unwrap();
    world.put("teams/crew/inboxes/team-lead.json", awkward("inbox-empty.json"));
    leave(&world, &[]);
}

#[test]
fn every_whole_row_of_a_damaged_inbox_is_saved() {
    let cases: [(_, _, &[&str]); 5] = [
        ("inbox-truncated.json", DamagedFile, &["one"]),
        ("inbox-trailing-bytes.json", DamagedFile, &["one", "two"]),
        ("inbox-object.json", DamagedFile, &["one"]),
        ("inbox-bad-row.json", BadRow, &["one", "three"]),
        ("inbox-bom-crlf.json", ForeignEncoding, &["one", "two"]),
    ];
    for (name, kind, texts) in cases {
        let world = World::new();
        world.put(BOB, awkward(name));
        mend(&world, &[kind]);
        assert_eq!(world.texts("bob"), texts, "{name}");
        assert_eq!(world.json(BOB).as_array().unwrap().len(), texts.len());
    }
}

#[test]
fn rows_after_the_damage_are_saved_and_an_old_tail_doubles_none() {
    let world = World::new();
    world.put(BOB, format!("[{}, {{\"from\": \"al\0\0, {}]", row("one"), row("two")));
    mend(&world, &[DamagedFile]);
    assert_eq!(world.texts("bob"), ["one", "two"]);
    world.put(BOB, format!("[{0},{0}]se}},{0},{1}]", row("twin"), row("lost")));
    mend(&world, &[DamagedFile]);
    assert_eq!(world.texts("bob"), ["twin", "twin", "lost"]);
}

#[test]
fn an_inbox_cut_anywhere_keeps_the_rows_before_the_cut() {
    let world = World::new();
    world.team.send_many("bob", ["één {\"from\":\"x\",\"text\":\"y\"}", "two"]).unwrap();
    let (whole, all) = (world.bytes(BOB), world.texts("bob"));
    for cut in (1..whole.len()).step_by(7) {
        world.put(BOB, &whole[..cut]);
        world.hive.repair().unwrap();
        let rows = String::from_utf8_lossy(&whole[..cut]).matches("\n  }").count();
        assert_eq!(world.texts("bob"), all[..rows], "cut at {cut}");
    }
}

#[test]
fn rows_that_the_client_would_delete_are_made_deliverable() {
    let world = World::new();
    let mut null_summary = row("one");
    null_summary["summary"] = json!(null);
    world.put(BOB, json!([null_summary, {"from": "alice", "text": "two"}]).to_string());
    let report = mend(&world, &[BadRow, BadRow]);
    assert_eq!(report.repairs[1].finding.row, Some(1));
    assert_eq!(world.json(BOB)[0], row("one"));
    assert!(world.json(BOB)[1]["timestamp"].is_string());
}

#[test]
fn a_damaged_task_keeps_its_whole_keys_and_still_blocks() {
    let world = World::new();
    world.tasks.create(NewTask::new("Design").description("in full")).unwrap();
    world.tasks.create(NewTask::new("Build").blocked_by(["1"])).unwrap();
    let whole = world.text(TASK);
    world.put(TASK, &whole[..whole.find("\"status").unwrap() + 4]);
    mend(&world, &[DamagedFile]);
    let task = world.tasks.get("1").unwrap();
    assert_eq!(
        (&*task.description, task.status, task.blocks),
        ("in full", TaskStatus::Pending, vec!["2".to_owned()])
    );
}

#[test]
fn a_damaged_config_keeps_its_members() {
    let world = World::new();
    world.team.add_member("eve").unwrap();
    let whole = world.text(CONFIG);
    let names =
        || world.team.members().unwrap().into_iter().map(|member| member.name).collect::<Vec<_>>();
    for (text, expected) in [
        (format!("{whole}\n  ]\n}}"), &["team-lead", "bob", "eve"][..]),
        (whole[..whole.rfind("joinedAt").unwrap()].to_owned(), &["team-lead", "bob", "eve"]),
        (String::new(), &["team-lead", "bob", "eve"]),
    ] {
        world.put(CONFIG, text);
        mend(&world, &[DamagedFile]);
        assert_eq!(names(), expected);
        assert_eq!(world.reopened().lead().unwrap().unwrap().name, "team-lead");
    }
}

#[test]
fn hidden_tasks_are_mended_where_that_needs_no_guess() {
    let world = World::new();
    world.put(TASK, awkward("task-null-owner.json"));
    mend(&world, &[HiddenTask]);
    assert_eq!(world.json(TASK).get("owner"), None);
    world
        .put("tasks/crew/3f2b8c1e-5d4a-4e7b-9a10-6c2d8e4f7a91.json", awkward("task-app-uuid.json"));
    leave(&world, &[HiddenTask]);
}

#[test]
fn a_mark_is_rewritten_without_being_lowered() {
    let world = World::new();
    world.put("tasks/crew/7.json", task("7", &[], &[]));
    for (text, kind, expected) in
        [("junk", DamagedFile, "7"), ("", DamagedFile, "7"), ("\u{feff}20", ForeignEncoding, "20")]
    {
        world.put(MARK, text);
        mend(&world, &[kind]);
        assert_eq!(world.text(MARK), expected);
    }
}

#[test]
fn dependencies_and_owners_are_put_right_but_cycles_are_only_named() {
    let world = World::new();
    world.put(TASK, task("1", &["2"], &["9"]));
    world.put("tasks/crew/2.json", task("2", &[], &[]));
    world.tasks.create(NewTask::new("Orphan").owner("gone")).unwrap();
    mend(&world, &[DanglingDependency, OneSidedDependency, OrphanedTask]);
    let tasks = world.tasks.list().unwrap();
    assert_eq!(
        (tasks[0].blocked_by.len(), &*tasks[1].blocked_by[0], &tasks[2].owner),
        (0, "1", &None)
    );

    world.put(TASK, task("1", &["2"], &["2"]));
    world.put("tasks/crew/2.json", task("2", &["1"], &["1"]));
    leave(&world, &[DependencyCycle]);
    assert!(world.hive.doctor().unwrap()[0].reason.ends_with("1 -> 2 -> 1"));
}

#[test]
fn dead_writers_are_cleaned_up_after_and_live_ones_left_alone() {
    let world = World::new();
    world.tasks.create("Build").unwrap();
    let [stale, filled] =
        ["teams/crew/config.json.lock", "tasks/crew/.lock.lock"].map(|name| world.path(name));
    [&stale, &filled].iter().for_each(|lock| fs::create_dir(lock).unwrap());
    fs::write(filled.join("pid"), "1").unwrap();
    fs::write(world.path("teams/crew/inboxes/.hive-1.tmp"), "[]").unwrap();
    leave(&world, &[]);

    [&stale, &filled, &world.path("teams/crew/inboxes/.hive-1.tmp")]
        .iter()
        .for_each(|path| backdate(path));
    world.put("teams/crew/inboxes/bob.json.lock", "");
    mend(&world, &[StaleLock, Leftover, JammedLock, JammedLock]);
    assert!(world.path("tasks/crew/.lock").exists());
    world.team.send("bob", "through at last").unwrap();
}

#[test]
fn an_old_lock_file_that_a_peer_still_holds_is_not_removed() {
    let world = World::new();
    world.put("teams/crew/inboxes/bob.json.lock", "");
    let held = File::open(world.path("teams/crew/inboxes/bob.json.lock")).unwrap();
    held.lock().unwrap();
    let report = world.hive.repair().unwrap();
    assert_eq!((report.repairs.len(), report.remaining[0].kind), (0, JammedLock));
}

#[test]
fn a_repair_waits_for_the_clients_lock_and_its_failure_stops_no_other() {
    let world = World::with(Options::new().timeout(std::time::Duration::from_secs(2)));
    world.put(BOB, awkward("inbox-truncated.json"));
    world.put(TASK, awkward("task-null-owner.json"));
    fs::create_dir(world.path("teams/crew/inboxes/bob.json.lock")).unwrap();
    let report = world.hive.repair().unwrap();
    let errors: Vec<_> = report
        .repairs
        .iter()
        .map(|repair| repair.error.as_ref().map(|error| error.kind().code()))
        .collect();
    assert_eq!(errors, [Some("lock_timeout"), None]);
    assert_eq!(world.bytes(BOB), awkward("inbox-truncated.json"));
}

#[test]
fn what_needs_a_decision_is_reported_and_left() {
    let world = World::new();
    world.team.send("stranger", Draft::new("anyone?").allow_unknown(true)).unwrap();
    world.team.send_many("bob", vec!["x"; 1001]).unwrap();
    fs::create_dir(world.path("teams/crew/inboxes/team.json")).unwrap();
    leave(&world, &[OversizedInbox, StrandedMail, DamagedFile]);

    let small = World::with(Options::new().limits(Limits::new().max_file_bytes(2000)));
    small.put(BOB, json!(vec![row("x"); 100]).to_string());
    leave(&small, &[OversizedInbox]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_split_team_and_a_dead_lead_are_reported_and_never_deleted() {
    let world = World::new();
    let config =
        json!({"name": "My Team", "members": [{"name": "bob"}], "leadProcess": {"pid": i32::MAX}});
    world.put("teams/my-team/config.json", config.to_string());
    world.put("teams/my-team/inboxes/bob.json", json!([row("in the wrong folder")]).to_string());
    world.put("teams/My-Team/inboxes/bob.json", json!([row("in the right one")]).to_string());
    leave(&world, &[DeadLead, SplitTeam, StrandedMail]);
}

#[test]
fn a_message_that_a_cut_row_quotes_is_not_taken_for_mail() {
    let world = World::new();
    world.put(
        BOB,
        format!(
            r#"[{}, {{"replyTo": {1}, "thread": [{1}], "from": "al"#,
            row("one"),
            row("quoted")
        ),
    );
    mend(&world, &[DamagedFile]);
    assert_eq!(world.texts("bob"), ["one"]);
}

#[test]
fn a_rebuilt_roster_frees_no_task_and_a_split_team_stays_one_team() {
    let world = World::new();
    world.put("teams/my-team/config.json", "");
    world.put("teams/My_Team/inboxes/bob.json", "[]");
    world.hive.task_list("my-team").unwrap().create(NewTask::new("Begun").owner("eve")).unwrap();
    world.hive.repair().unwrap();
    let team = world.hive.team("my-team").unwrap();
    assert_eq!(world.hive.teams().unwrap(), ["My_Team", "crew"]);
    assert_eq!(
        team.inbox(&team.member("bob").unwrap().name).unwrap().path(),
        world.path("teams/My_Team/inboxes/bob.json")
    );
    assert_eq!(team.tasks().get("1").unwrap().owner.as_deref(), Some("eve"));
}

#[test]
fn thousands_of_bad_rows_are_one_rewrite() {
    let world = World::new();
    world.put(BOB, json!(vec![json!({"from": "alice", "text": "x"}); 5000]).to_string());
    let report = world.hive.repair().unwrap();
    assert_eq!(
        (report.repairs.len(), report.remaining.len(), report.remaining[0].kind),
        (5000, 1, OversizedInbox)
    );
}

#[test]
fn the_locks_and_temporary_files_of_a_busy_writer_are_no_finding() {
    let world = World::new();
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for _ in 0..300 {
                backdate(&world.path(BOB));
                world.team.send("bob", "busy").unwrap();
            }
        });
        while !writer.is_finished() {
            assert_eq!(world.hive.doctor().unwrap(), []);
        }
    });
}
