//! What the client and desktop apps leave in the roots that people really have.

use std::{fs, path::Path};

use hive_core::{
    Draft, ErrorKind::*, Event, FindingKind, LaunchOptions, MemberOptions, MessageState, NewTask,
    TaskStatus, TaskUpdate, TeamOptions,
};
use serde_json::json;

use crate::support::*;

#[test]
fn a_team_that_is_being_deleted_is_no_team() {
    let world = World::new();
    let (watcher, name) =
        (world.hive.watch().unwrap(), "crew.deleted-e8eda299-4300-49c2-a7f5-9bd39deb7817");
    let aside = world.team.path().with_file_name(name);
    fs::rename(world.team.path(), &aside).unwrap();
    assert!(world.hive.teams().unwrap().is_empty());
    refused(world.hive.team(name), NotFound, "teams: none");
    assert_eq!(
        watcher.poll(NOW).unwrap().iter().map(Event::kind).collect::<Vec<_>>(),
        ["team_removed"]
    );
    assert_eq!(world.findings(), []);
    backdate(&aside);
    assert_eq!(world.findings(), [FindingKind::Leftover]);
}

#[test]
fn a_new_member_works_where_the_team_does() {
    let world = World::new();
    world.team.update_config(TeamOptions::new().cwd("/srv/app")).unwrap();
    world.team.join("ci").unwrap();
    assert_eq!(world.team.member("ci").unwrap().cwd.as_deref(), Some(Path::new("/srv/app")));

    world.edit(CONFIG, |config| config["members"] = json!([{"name": "team-lead"}]));
    assert_eq!(world.team.add_member("eve").unwrap().cwd, None);
}

#[test]
fn unread_mail_in_the_default_team_is_stranded() {
    let world = World::new();
    world.put("teams/bare/inboxes/bob.json", json!([row("a team without a config")]).to_string());
    assert_eq!(world.findings(), []);
    world.put("teams/default/inboxes/bob.json", json!([row("Take task 1")]).to_string());
    assert_eq!(world.findings(), [FindingKind::StrandedMail]);
    world.put("teams/default/config.json", json!({"members": [{"name": "bob"}]}).to_string());
    assert_eq!(world.findings(), []);
}

#[test]
fn an_apps_file_can_have_dots_unless_it_would_share_a_lock() {
    let world = World::new();
    world.team.update_json("team.meta.json", |value| *value = 1.into()).unwrap();
    assert_eq!(
        (world.team.read_json("team.meta.json").unwrap(), world.findings()),
        (json!(1), vec![])
    );
    for name in ["a.json.json", "a.JSON.tmp.json", "a..json", "a b.json"] {
        refused(world.team.read_json(name), InvalidInput, name);
    }
}

#[test]
fn the_members_of_an_apps_roster_keep_their_tasks_and_get_mail() {
    let (world, roster) = (World::new(), "teams/crew/members.meta.json");
    let members = json!([{"name": "ada"}, {"name": "gone", "removedAt": 1}]);
    world.put(roster, json!({"version": 1, "members": members}).to_string());
    world.tasks.assign(&world.tasks.create("Build").unwrap().id, "ada", "user").unwrap();
    assert_eq!((world.texts("ada").len(), world.findings()), (1, vec![]));
    refused(world.team.send("gone", "hi"), NotFound, "gone");

    world.tasks.create(NewTask::new("Left").owner("gone")).unwrap();
    let lead = world.team.as_lead().unwrap();
    assert_eq!(
        lead.reclaim_tasks().unwrap().into_iter().map(|it| it.id).collect::<Vec<_>>(),
        ["2"]
    );

    world.put(roster, "{");
    refused(lead.reclaim_tasks(), Corrupt, "cut off");
    assert_eq!(world.hive.repair().unwrap().remaining[0].path, world.path(roster));
    assert_eq!(world.tasks.get("1").unwrap().owner.as_deref(), Some("ada"));
}

#[test]
fn a_task_that_an_app_marked_deleted_blocks_nothing_and_closes_no_cycle() {
    let world = World::new();
    world.tasks.create("Scrapped").unwrap();
    world.tasks.create(NewTask::new("After").blocked_by(["1"])).unwrap();
    world.tasks.create(NewTask::new("Before").blocks(["1"])).unwrap();
    world.edit(TASK, |task| task["status"] = "deleted".into());
    assert_eq!(ids(world.tasks.ready()), ["2", "3"]);
    world.tasks.update("3", TaskUpdate::new().add_blocked_by(["2"])).unwrap();
    assert_eq!(world.tasks.claim_next("bob").unwrap().unwrap().id, "2");
    assert_eq!(world.findings(), []);
}

#[test]
fn new_text_under_an_old_id_is_new_mail_everywhere() {
    let world = World::new();
    let (relay, inbox) = (world.team.relay().unwrap(), world.team.inbox("team-lead").unwrap());
    let send = |text| world.team.send("team-lead", Draft::new(text).id("status")).unwrap();
    let pass_on = || relay.acknowledge(&relay.next_batch(NOW).unwrap().unwrap()).unwrap();
    let first = send("first");
    pass_on();
    let watcher = world.team.watch().unwrap();
    world.team.history().unwrap();
    inbox.prune(0).unwrap();
    let second = send("second");

    let events = watcher.poll(NOW).unwrap();
    assert_eq!(
        events.iter().map(Event::kind).collect::<Vec<_>>(),
        ["message_taken", "message_added"]
    );
    let states = [&first, &second].map(|receipt| world.team.message_state(receipt).unwrap());
    assert_eq!(states, [MessageState::Taken, MessageState::Queued]);
    pass_on();
    for team in [&world.team, &world.reopened()] {
        let history: Vec<_> = team.history().unwrap().into_iter().map(|it| it.text).collect();
        assert_eq!(history, ["first", "second"]);
    }
}

#[test]
fn an_answer_under_an_old_id_answers_a_question() {
    let world = World::new();
    let (lead, bob) = (world.team.as_lead().unwrap(), world.team.join("bob").unwrap());
    bob.send("team-lead", Draft::new("first").id("status")).unwrap();
    let asking =
        std::thread::spawn(move || lead.ask("bob", "Well?", std::time::Duration::from_secs(60)));
    while world.texts("bob").is_empty() {}
    world.edit(LEAD, |rows| rows[0]["text"] = "second".into());
    assert_eq!(asking.join().unwrap().unwrap().text, "second");
}

#[test]
fn a_launched_teammate_gets_its_teams_task_list_and_its_agent_type() {
    let world = World::new();
    world.put(
        "teams/my-team/config.json",
        json!({"name": "My Team", "members": [{"name": "team-lead"}]}).to_string(),
    );
    let options = LaunchOptions::new().member(MemberOptions::new().agent_type("reviewer"));
    let launch =
        world.hive.team("My Team").unwrap().as_lead().unwrap().register("eve", options).unwrap();
    assert_eq!(launch.env["CLAUDE_CODE_TASK_LIST_ID"], "my-team");
    assert!(launch.command.join(" ").contains("--agent-type reviewer"));
}

#[test]
fn a_deleted_task_is_not_brought_back_into_a_cycle() {
    let world = World::new();
    world.tasks.create("First").unwrap();
    world.tasks.create(NewTask::new("Second").blocked_by(["1"])).unwrap();
    world.edit("tasks/crew/1.json", |task| task["status"] = "deleted".into());
    let revive = || TaskUpdate::new().status(TaskStatus::Pending);
    let refusal = |update| world.tasks.update("1", update).unwrap_err().kind();

    assert_eq!(refusal(revive().add_blocked_by(["2"])), InvalidInput);
    world.tasks.update("1", TaskUpdate::new().add_blocked_by(["2"])).unwrap();
    assert_eq!(refusal(revive()), InvalidInput);
    world.tasks.update("1", revive().remove_blocks(["2"])).unwrap();
}

#[test]
fn an_apps_damaged_roster_matters_only_for_those_whom_the_config_lacks() {
    let world = World::new();
    let lead = world.team.as_lead().unwrap();
    world.put("teams/crew/members.meta.json", "{}");
    world.tasks.create(NewTask::new("Build").owner("bob")).unwrap();
    assert_eq!(lead.reclaim_tasks().unwrap(), []);
    world.tasks.create(NewTask::new("Test").owner("ada")).unwrap();
    assert_eq!(lead.reclaim_tasks().unwrap_err().kind(), Corrupt);
}

#[test]
#[cfg(unix)]
fn a_members_folder_that_is_a_loop_of_symlinks_hides_no_team() {
    let (world, folder) = (World::new(), tempfile::tempdir().unwrap());
    let knot = folder.path().join("loop");
    std::os::unix::fs::symlink(&knot, &knot).unwrap();
    world.edit(CONFIG, |config| config["members"][0]["cwd"] = json!(folder.path()));
    world.edit(CONFIG, |config| config["members"][1]["cwd"] = json!(knot));
    assert_eq!(world.hive.team_for_directory(folder.path()).unwrap().name(), "crew");
}
