//! Finding the root, and the teams in it.

use hive_core::{ErrorKind::*, Hive, Inbox, MemberOptions, TaskList, Team, TeamOptions};

use crate::support::*;

#[test]
fn discovery_takes_the_variable_before_the_home_folder() {
    if role().is_some() {
        return report(Hive::discover().unwrap().root().display());
    }
    let home = tempfile::tempdir().unwrap();
    let (default, other) = (home.path().join(".claude"), home.path().join("other"));
    for (variable, expected) in [(None, &default), (Some(""), &default), (other.to_str(), &other)] {
        let mut child = this_test_as("finder", home.path());
        child.envs(variable.map(|root| ("CLAUDE_CONFIG_DIR", root)));
        assert_eq!(reports([child.spawn().unwrap()]), [expected.to_str().unwrap()]);
    }
    assert!(tree(home.path()).is_empty());
}

#[test]
fn a_missing_root_is_empty_until_the_first_write() {
    let parent = tempfile::tempdir().unwrap();
    let hive = Hive::open(parent.path().join("a/b")).unwrap();
    assert!(hive.teams().unwrap().is_empty() && hive.task_lists().unwrap().is_empty());
    assert_eq!(hive.task_list("solo").unwrap().claim_next("bob").unwrap(), None);
    refused(hive.team("crew"), NotFound, "teams: none");
    assert!(tree(parent.path()).is_empty());

    hive.task_list("solo").unwrap().create("Build").unwrap();
    assert_eq!(hive.task_lists().unwrap(), ["solo"]);
}

#[test]
fn a_file_or_an_empty_path_is_no_root() {
    refused(Hive::open(World::new().path(CONFIG)), InvalidInput, "not a folder");
    refused(Hive::open(""), InvalidInput, "not a usable path");
}

#[test]
fn the_team_of_a_directory_is_the_nearest_and_a_tie_names_both() {
    let world = World::new();
    let (outer, inner) = (world.path("project"), world.path("project/app"));
    std::fs::create_dir_all(inner.join("src")).unwrap();
    world.hive.create_team_with("outer", TeamOptions::new().cwd(&outer)).unwrap();
    world.hive.create_team_with("inner", TeamOptions::new().cwd(&inner)).unwrap();
    world.put("teams/damaged/config.json", "{");
    assert_eq!(world.hive.team_for_directory(inner.join("src")).unwrap().name(), "inner");
    assert_eq!(world.hive.team_for_directory(&outer).unwrap().name(), "outer");

    world.team.update_member("bob", MemberOptions::new().cwd(&inner)).unwrap();
    refused(world.hive.team_for_directory(&inner), Ambiguous, "crew, inner");
}

#[test]
fn the_team_of_a_session_is_found_by_its_config() {
    let world = World::new();
    let led = || TeamOptions::new().lead_session_id("s-1");
    refused(world.hive.team_for_session("s-1"), NotFound, "teams: crew");
    world.team.update_config(led()).unwrap();
    assert_eq!(world.hive.team_for_session("s-1").unwrap().name(), "crew");
    world.hive.create_team_with("twin", led()).unwrap();
    refused(world.hive.team_for_session("s-1"), Ambiguous, "crew, twin");
}

#[test]
fn no_name_leaves_the_root_or_is_a_device() {
    let world = World::new();
    let (before, long) = (world.tree(), "x".repeat(300));
    for name in ["", ".", "..", "../x", "a/b", "a\\b", "/x", "a\0", "NUL", "com1.x", "LPT²", &long]
    {
        refused(world.hive.team(name), InvalidInput, "team name");
        refused(world.hive.create_team(name), InvalidInput, "team name");
        refused(world.hive.task_list(name), InvalidInput, "task list name");
        refused(world.team.add_member(name), InvalidInput, "member name");
        refused(world.team.send(name, "hi"), InvalidInput, "member name");
        refused(world.tasks.get(name), InvalidInput, "task id");
        refused(world.tasks.delete(name), InvalidInput, "task id");
    }
    refused(world.tasks.get("C:1"), InvalidInput, "task id");
    assert_eq!(world.tree(), before);
}

#[test]
fn the_files_of_every_client_generation_are_read() {
    for (release, name) in
        [("2.1.47", "alpha"), ("2.1.150", "alpha"), ("2.1.358", "session-519030c5")]
    {
        let root = fixture("samples").join(release);
        let (before, hive) = (tree(&root), Hive::open(&root).unwrap());
        assert_eq!(hive.teams().unwrap(), [name]);
        let team = hive.team(name).unwrap();
        assert_eq!(team.lead().unwrap().unwrap().name, "team-lead");
        assert_eq!(team.member("bob").unwrap().color.as_deref(), Some("blue"));
        let mail = team.inbox("carol").unwrap().messages().unwrap();
        let types: Vec<_> =
            mail.iter().map(|m| m.payload.as_ref().map(|p| p.type_name())).collect();
        assert_eq!(types, [Some("task_assignment"), None, Some("shutdown_request")]);
        assert_eq!(mail[1].text, "Привет 🐝\nsecond line");
        assert_eq!(team.tasks().get("2").unwrap().blocked_by, ["1"]);
        assert!(team.tasks().list_all().unwrap().problems().is_empty());
        assert_eq!(tree(&root), before);
    }
}

const _: fn() = || {
    fn shareable<T: Clone + Send + Sync + 'static>() {}
    shareable::<(Hive, Team, Inbox, TaskList, hive_core::Error)>();
};
