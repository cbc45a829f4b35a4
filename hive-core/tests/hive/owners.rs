//! Root, in another user's root. Run as anyone else, these tests leave out what needs root.

use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt, chown},
    path::{Path, PathBuf},
};

use hive_core::{Draft, ErrorKind, FindingKind, Hive, NewTask, TeamOptions};
use rustix::{
    process::geteuid,
    thread::{CapabilitySet, capabilities, set_capabilities},
};

use crate::support::*;

const USER: u32 = 65534;

fn give_away(root: &Path) {
    for path in tree(root).into_keys().chain([root.to_owned()]) {
        chown(path, Some(USER), Some(USER)).unwrap();
    }
}

fn not_the_users(root: &Path) -> Vec<PathBuf> {
    let is_theirs =
        |path: &PathBuf| path.metadata().is_ok_and(|it| (it.uid(), it.gid()) == (USER, USER));
    tree(root).into_keys().filter(|path| !is_theirs(path)).collect()
}

#[test]
fn what_root_creates_in_a_users_root_belongs_to_that_user() {
    if !geteuid().is_root() {
        return;
    }
    let home = tempfile::tempdir().unwrap();
    give_away(home.path());
    let hive = Hive::open(home.path().join("new/root")).unwrap();
    let team = hive.create_team("crew").unwrap();
    team.add_member("bob").unwrap();
    team.send("user", Draft::new("hi").sender("bob")).unwrap();
    team.tasks().delete(&team.tasks().create("Build").unwrap().id).unwrap();
    team.update_json("app.json", |value| *value = 1.into()).unwrap();
    team.relay().unwrap().say("hi").unwrap();
    hive.task_list("solo").unwrap().create("Alone").unwrap();
    fs::write(team.inbox("bob").unwrap().path(), "[{").unwrap();
    assert!(hive.repair().unwrap().repairs[0].backup.is_some());
    assert_eq!(not_the_users(home.path()), [] as [PathBuf; 0]);
}

#[test]
fn the_doctor_reports_what_the_owner_cannot_write() {
    let world = World::new();
    fs::set_permissions(world.path(CONFIG), fs::Permissions::from_mode(0o444)).unwrap();
    let mut expected = vec![world.path(CONFIG)];
    if geteuid().is_root() {
        give_away(world.root.path());
        expected.extend(
            ["teams/crew/inboxes", BOB, "teams/crew/inboxes/bob.lock"].map(|it| world.path(it)),
        );
        expected[1..].iter().for_each(|path| chown(path, Some(0), Some(0)).unwrap());
    }
    let findings = world.hive.doctor().unwrap();
    assert!(findings.iter().all(|finding| finding.kind == FindingKind::UnwritableFile));
    assert_eq!(findings.into_iter().map(|finding| finding.path).collect::<Vec<_>>(), expected);
}

#[test]
fn a_file_that_may_not_be_read_is_a_listed_problem_or_an_error_but_never_a_guess() {
    let world = World::new();
    world.tasks.create(NewTask::new("Secret").owner("bob")).unwrap();
    world.tasks.create("Open").unwrap();
    world.hive.create_team_with("other", TeamOptions::new().lead_session_id("s")).unwrap();
    for file in [TASK, "teams/other/config.json"] {
        fs::set_permissions(world.path(file), fs::Permissions::from_mode(0o000)).unwrap();
    }
    let as_user = || {
        // Without its capabilities, even root's thread may not read them.
        let mut own = capabilities(None).unwrap();
        own.effective = CapabilitySet::empty();
        set_capabilities(None, own).unwrap();
        let (hive, team) = (Hive::open(&world.root).unwrap(), world.reopened());
        assert_eq!(team.tasks().list().unwrap().problems()[0].kind, ErrorKind::Io);
        assert_eq!(team.tasks().claim_next("eve").unwrap().unwrap().id, "2");
        refused(team.tasks().claim_next("eve"), ErrorKind::Io, "denied");
        refused(team.remove_member("bob"), ErrorKind::Io, "denied");
        assert_eq!(hive.teams().unwrap(), ["crew", "other"]);
        refused(hive.team_for_session("s"), ErrorKind::Io, "denied");
    };
    std::thread::scope(|scope| scope.spawn(as_user).join().unwrap());
}
