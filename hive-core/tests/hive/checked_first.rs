//! A call of several steps refuses what it can before its first write.

use std::{sync::Barrier, thread};

use hive_core::{
    Draft, ErrorKind::*, LaunchOptions, Limits, MemberOptions, NewTask, Options, Result,
    ShutdownRequest, TaskAssignment, TaskUpdate, Team, TeamOptions,
};

use crate::support::*;

fn prompted(prompt: &str) -> LaunchOptions {
    LaunchOptions::new().member(MemberOptions::new().prompt(prompt))
}

fn shutdown() -> Draft {
    Draft::payload(ShutdownRequest::new()).sender("team-lead")
}

#[test]
fn a_message_that_would_be_refused_registers_and_assigns_nobody() {
    let world = World::with(Options::new().limits(Limits::new().max_message_bytes(1000)));
    let (lead, long) = (world.team.as_lead().unwrap(), "x".repeat(1000));
    world.tasks.create(NewTask::new("Build").description(&long)).unwrap();
    world.put("teams/crew/inboxes/dan.json", "[{");
    let before = world.tree();
    refused(lead.register("eve", prompted(r#"{"type":"review_request"}"#)), InvalidInput, "obey");
    refused(lead.register("eve", prompted(&long)), TooLarge, "message limit");
    refused(lead.register("dan", prompted("Go")), Corrupt, "cut off");
    refused(world.tasks.assign("1", "bob", "team-lead"), TooLarge, "message limit");
    refused(lead.request_shutdown("team-lead", None, NOW), InvalidInput, "itself");
    assert_eq!(world.tree(), before);
}

#[test]
fn nobody_leaves_or_replies_when_the_next_step_must_fail() {
    let world = World::new();
    let bob = world.team.join("bob").unwrap();
    world.team.send_many("bob", [shutdown(), Draft::new("hi")]).unwrap();
    let mail = bob.receive(NOW).unwrap();
    world.put(LEAD, "[{");
    refused(bob.approve_shutdown(&mail[0]), Corrupt, "cut off");
    assert_eq!(world.names(), ["team-lead", "bob"]);
    world.put(BOB, "[{");
    refused(bob.reply(&mail[1], "hello"), Corrupt, "cut off");
    assert!(world.texts("user").is_empty());
}

#[test]
fn a_new_member_inherits_prose_but_no_control_message_and_one_that_restarts_keeps_both() {
    let world = World::new();
    world.team.send_many("bob", [shutdown(), Draft::new("prose")]).unwrap();
    world.team.join("bob").unwrap();
    assert_eq!(world.unread("bob").len(), 2);

    world.team.remove_member("bob").unwrap();
    world.team.as_lead().unwrap().register("bob", prompted("A new job")).unwrap();
    assert_eq!(world.unread("bob"), ["prose", "A new job"]);
    assert_eq!(world.texts("bob").len(), 3, "nothing is removed");
}

#[test]
fn control_messages_that_were_meant_for_the_new_member_itself_are_kept() {
    let world = World::new();
    let assign = |owner: &str| {
        let task = world.tasks.create(NewTask::new(owner).owner(owner)).unwrap();
        let notice = Draft::payload(TaskAssignment::new(&task.id, owner));
        world.team.send("eve", notice.allow_unknown(true)).unwrap().text
    };
    let [own, _] = ["eve", "bob"].map(assign);
    world.team.join("eve").unwrap();
    assert_eq!(world.unread("eve"), [own]);

    world.put("teams/crew/members.meta.json", r#"{"members": [{"name": "ada"}]}"#);
    world.team.send("ada", shutdown()).unwrap();
    world.team.join("ada").unwrap();
    assert_eq!(world.unread("ada").len(), 1);
}

#[test]
fn joins_of_one_name_at_once_all_succeed() {
    let (world, start) = (World::new(), Barrier::new(4));
    thread::scope(|scope| {
        for team in (0..4).map(|_| world.reopened()) {
            let start = &start;
            scope.spawn(move || {
                let join = |number| (start.wait(), team.join(&format!("m{number}"))).1;
                let joined: Vec<_> = (0..10).map(join).collect();
                assert!(joined.iter().all(Result::is_ok), "{joined:?}");
            });
        }
    });
    assert_eq!(world.names().len(), 12);
}

#[test]
fn every_write_to_an_ended_team_is_not_found() {
    let writes: [fn(&Team) -> Result<()>; 16] = [
        |team| team.tasks().release_all("bob").map(drop),
        |team| team.tasks().clear().map(drop),
        |team| team.tasks().claim_next("bob").map(drop),
        |team| team.tasks().claim("1", "bob").map(drop),
        |team| team.tasks().assign("1", "bob", "user").map(drop),
        |team| team.tasks().update("1", TaskUpdate::new()).map(drop),
        |team| team.tasks().delete("1").map(drop),
        |team| team.inbox("bob")?.mark_read(["m"]).map(drop),
        |team| team.inbox("bob")?.prune(0).map(drop),
        |team| team.send_many("bob", [""; 0]).map(drop),
        |team| team.broadcast("hi").map(drop),
        |team| team.update_config(TeamOptions::new()).map(drop),
        |team| team.update_json("app.json", |_| {}).map(drop),
        |team| team.remove_member("bob").map(drop),
        |team| team.join("bob").map(drop),
        |team| team.relay().map(drop),
    ];
    let world = World::new();
    world.team.force_delete().unwrap();
    for has_namesake in [false, true] {
        if has_namesake {
            world.hive.create_team("crew").unwrap().tasks().create("Build").unwrap();
        }
        let before = world.tree();
        writes.iter().for_each(|write| drop(refused(write(&world.team), NotFound, "has ended")));
        assert_eq!(world.tree(), before);
    }
}

#[test]
fn a_teammate_completes_neither_bookkeeping_nor_a_deleted_task() {
    let world = World::new();
    let bob = world.team.join("bob").unwrap();
    world.tasks.create("Scrapped").unwrap();
    world.edit(TASK, |task| task["status"] = "deleted".into());
    world.tasks.create(NewTask::new("bob").metadata("_internal", true)).unwrap();
    refused(bob.complete("1"), Conflict, "deleted");
    refused(bob.complete("2"), Conflict, "bookkeeping");
}

#[test]
fn a_full_inbox_is_known_before_the_first_step() {
    let world = World::with(Options::new().limits(Limits::new().max_file_bytes(10_000)));
    world.tasks.create("Build").unwrap();
    for inbox in [BOB, "teams/crew/inboxes/eve.json"] {
        world.put(inbox, format!("[{}]", row(&"x".repeat(9850))));
    }
    let (lead, before) = (world.team.as_lead().unwrap(), world.tree());
    refused(world.tasks.assign("1", "bob", "team-lead"), TooLarge, "limit");
    refused(lead.register("eve", prompted("Go")), TooLarge, "limit");
    assert_eq!(world.tree(), before);
}

#[test]
fn a_new_team_inherits_no_tasks() {
    let world = World::new();
    let left = world.hive.task_list("next").unwrap();
    left.create("An earlier team's").unwrap();
    let before = world.tree();
    refused(world.hive.create_team("next"), AlreadyExists, "would inherit");
    assert_eq!(world.tree(), before);
    left.clear().unwrap();
    assert_eq!(world.hive.create_team("next").unwrap().tasks().list().unwrap().len(), 0);
}
