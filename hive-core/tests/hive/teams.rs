//! Teams and their rosters.

use hive_core::{Draft, ErrorKind::*, MemberOptions, NewTask, TaskStatus, TeamOptions, Value};
use serde_json::json;

use crate::support::*;

#[test]
fn a_new_team_has_what_the_client_expects() {
    let world = World::new();
    let config = world.json(CONFIG);
    assert_eq!(
        (&config["name"], &config["leadAgentId"]),
        (&json!("crew"), &json!("team-lead@crew"))
    );
    assert!(config["createdAt"].is_u64() && config["leadSessionId"].is_string());
    let bob = &config["members"][1];
    assert_eq!((&bob["agentId"], &bob["subscriptions"]), (&json!("bob@crew"), &json!([])));
    assert!(bob["joinedAt"].is_u64() && bob["tmuxPaneId"].is_string() && bob["cwd"].is_string());
    assert_eq!(world.team.inboxes().unwrap(), ["bob", "team-lead"]);
    assert_eq!(world.text(BOB), "[]");
}

#[test]
fn a_name_that_collides_after_mapping_or_by_case_already_exists() {
    let world = World::new();
    world.hive.create_team("a-b").unwrap();
    world.team.add_member("c-d").unwrap();
    world.hive.task_list("solo").unwrap().create("Build").unwrap();
    for name in ["crew", "CREW", "a_b", "a.b"] {
        refused(world.hive.create_team(name), AlreadyExists, name);
    }
    for name in ["bob", "Bob", "c.d"] {
        refused(world.team.add_member(name), AlreadyExists, name);
    }
    refused(world.team.send("BOB", Draft::new("hi").allow_unknown(true)), AlreadyExists, "bob");
    if !world.path("tasks/Solo").exists() {
        refused(world.hive.task_list("Solo").unwrap().create("Build"), AlreadyExists, "solo");
    }
}

#[test]
fn a_name_that_the_client_would_split_is_not_created() {
    let world = World::new();
    for name in ["My Team", "Upper", "a_b", "é"] {
        refused(world.hive.create_team(name), InvalidInput, "one folder");
    }
    refused(world.team.add_member("a b"), InvalidInput, "does not accept");
}

#[test]
fn a_split_team_is_one_team_with_mail_where_teammates_read() {
    let world = World::new();
    let config =
        json!({"name": "My Team.v2_é", "members": [{"name": "team-lead"}, {"name": "bob"}]});
    world.put("teams/my-team-v2--/config.json", config.to_string());
    world.hive.team("My Team.v2_é").unwrap().send("bob", "hi").unwrap();
    assert_eq!(world.json("teams/My-Team-v2_-/inboxes/bob.json")[0]["text"], "hi");
    assert_eq!(world.hive.teams().unwrap(), ["My Team.v2_é", "crew"]);
    for folder in ["my-team-v2--", "My-Team-v2_-"] {
        assert_eq!(world.hive.team(folder).unwrap().name(), "My Team.v2_é");
    }

    let team = world.hive.team("My Team.v2_é").unwrap();
    team.tasks().create("Build").unwrap();
    assert_eq!(world.hive.task_lists().unwrap(), ["my-team-v2--"]);
    team.force_delete().unwrap();
    assert_eq!(world.hive.teams().unwrap(), ["crew"]);
    assert!(world.hive.task_lists().unwrap().is_empty());
}

#[test]
fn a_team_without_a_config_takes_mail_for_the_inboxes_it_has() {
    let world = World::new();
    world.put("teams/bare/inboxes/eve.json", "[]");
    let team = world.hive.team("bare").unwrap();
    assert_eq!((team.config().unwrap(), team.lead().unwrap()), (None, None));
    team.send("eve", "hi").unwrap();
    assert_eq!(world.json("teams/bare/inboxes/eve.json")[0]["text"], "hi");
    refused(team.send("eva", "hi"), NotFound, "members: eve");
    refused(team.add_member("eva"), NotFound, "no config");
}

#[test]
fn the_lead_is_found_by_its_agent_id_first() {
    let world = World::new();
    let members = json!([{"name": "team-lead"}, 7, {"name": "boss", "agentId": "b"}]);
    world.put(CONFIG, json!({"leadAgentId": "b", "members": members}).to_string());
    let team = world.reopened();
    assert_eq!(team.lead().unwrap().unwrap().name, "boss");
    let members = team.members().unwrap();
    assert_eq!((members.len(), members.problems()[0].row), (2, Some(1)));
    refused(team.remove_member("boss"), InvalidInput, "is the lead");
}

#[test]
fn members_get_the_first_free_colour() {
    let world = World::new();
    let colour = |name| world.team.add_member(name).unwrap().color.unwrap();
    assert_eq!([colour("cy"), colour("di")], ["green", "yellow"]);
    world.team.remove_member("cy").unwrap();
    assert_eq!(colour("ed"), "green");
}

#[test]
fn updates_change_only_what_they_name() {
    let world = World::new();
    let mut expected = world.json(CONFIG);
    world
        .team
        .update_config(TeamOptions::new().description("d").extra("a", 1).extra("b", 2))
        .unwrap();
    world.team.update_config(TeamOptions::new().extra("a", Value::Null)).unwrap();
    let bob = world.team.update_member("bob", MemberOptions::new().model("m")).unwrap();
    assert_eq!(bob.model.as_deref(), Some("m"));
    (expected["description"], expected["b"]) = (json!("d"), json!(2));
    expected["members"][1]["model"] = json!("m");
    assert_eq!(world.json(CONFIG), expected);
    refused(
        world.team.update_config(TeamOptions::new().extra("members", 1)),
        InvalidInput,
        "members",
    );
    refused(world.team.update_member("eve", MemberOptions::new()), NotFound, "team-lead, bob");
}

#[test]
fn removing_a_member_frees_only_its_unfinished_tasks() {
    let world = World::new();
    for owner in ["bob", "bob", "bob@crew", "eve"] {
        world.tasks.create(NewTask::new("Build").owner(owner)).unwrap();
    }
    world.tasks.complete("1").unwrap();
    world.tasks.claim("2", "bob").unwrap();
    let freed = world.team.remove_member("bob").unwrap();
    assert_eq!(
        freed.iter().map(|task| &task.status).collect::<Vec<_>>(),
        [&TaskStatus::Pending; 2]
    );
    let tasks = world.tasks.list().unwrap();
    let owners: Vec<_> = tasks.iter().map(|task| task.owner.as_deref()).collect();
    assert_eq!(owners, [Some("bob"), None, None, Some("eve")]);
    refused(world.team.member("bob"), NotFound, "members: team-lead)");
}

#[test]
fn deletion_waits_for_teammates_and_leaves_nothing() {
    let world = World::new();
    world.tasks.create("Build").unwrap();
    refused(world.team.delete(), Conflict, "bob");
    world.team.remove_member("bob").unwrap();
    world.team.delete().unwrap();
    assert_eq!(
        world.tree().into_keys().collect::<Vec<_>>(),
        [world.path("tasks"), world.path("teams")]
    );
}

#[test]
fn a_team_with_a_damaged_or_oversized_config_can_only_be_deleted_by_force() {
    for (config, kind) in [("{".to_owned(), Corrupt), ("[".repeat(200), TooLarge)] {
        let world = World::new();
        world.put(CONFIG, config);
        let team = world.reopened();
        refused(team.delete(), kind, "JSON");
        team.force_delete().unwrap();
        assert!(world.hive.teams().unwrap().is_empty());
    }
}

#[test]
fn an_old_handle_neither_recreates_its_team_nor_writes_to_a_namesake() {
    let world = World::new();
    world.team.force_delete().unwrap();
    for has_namesake in [false, true] {
        if has_namesake {
            world.hive.create_team("crew").unwrap().add_member("bob").unwrap();
        }
        let before = world.tree();
        refused(world.team.send("bob", "hi"), NotFound, "has ended");
        refused(world.team.send("user", "hi"), NotFound, "has ended");
        refused(world.team.add_member("eve"), NotFound, "has ended");
        refused(world.tasks.create("Build"), NotFound, "has ended");
        refused(world.team.force_delete(), NotFound, "has ended");
        assert_eq!(world.tree(), before);
    }
}

#[test]
fn any_creation_time_tells_a_team_from_its_namesake() {
    let world = World::new();
    world.put(CONFIG, r#"{"createdAt": 1, "members": []}"#);
    let team = world.reopened();
    assert_eq!(team.config().unwrap().unwrap().created_at.unwrap().as_millisecond(), 1);
    world.put(CONFIG, r#"{"createdAt": 2, "members": []}"#);
    refused(team.send("user", "hi"), NotFound, "has ended");
}
