//! A name's mail has one live receiver, and each message goes to one call.

use std::{
    io::{BufRead, BufReader},
    thread,
    time::Duration,
};

use hive_core::{Draft, ErrorKind::*, Hive, MemberOptions};

use crate::support::*;

const PATIENCE: Duration = Duration::from_secs(60);

#[test]
fn a_second_process_is_refused_until_the_first_has_died() {
    if role().is_some() {
        let team = Hive::open(".").unwrap().team("crew").unwrap();
        let (_bob, lead) = (team.join("bob").unwrap(), team.as_lead().unwrap());
        lead.receive(NOW).unwrap();
        report("receiving");
        return thread::sleep(PATIENCE);
    }
    let world = World::new();
    let mut first = this_test_as("first", world.root.path()).spawn().unwrap();
    let mut lines = BufReader::new(first.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("report: receiving")));

    let lead = world.team.as_lead().unwrap();
    refused(world.team.join("bob"), Conflict, "another process receives the mail of bob");
    refused(lead.receive(NOW), Conflict, "another process");
    refused(lead.ask("bob", "There?", NOW), Conflict, "another process");
    refused(world.team.relay(), Conflict, "another process");
    lead.send("bob", "Sending is open to all").unwrap();

    first.kill().unwrap();
    first.wait().unwrap();
    assert_eq!(world.team.join("bob").unwrap().receive(NOW).unwrap().len(), 1);
    assert_eq!(lead.receive(NOW).unwrap().len(), 0);
    drop(lead);
    assert!(tree(&world.path("hive-receivers")).is_empty(), "the dead one's file is removed too");
}

#[test]
fn a_name_is_free_once_its_member_has_left_or_its_handles_are_dropped() {
    if role().is_some() {
        let team = Hive::open(".").unwrap().team("crew").unwrap();
        return ["ann", "bob", "cy"].into_iter().for_each(|name| report(team.join(name).is_ok()));
    }
    let world = World::new();
    let [ann, bob, _cy] = ["ann", "bob", "cy"].map(|name| world.team.join(name).unwrap());
    ann.leave().unwrap();
    drop((bob, world.reopened().join("cy").unwrap()));
    let second = this_test_as("second", world.root.path()).spawn().unwrap();
    assert_eq!(reports([second]), ["true", "true", "false"]);
}

#[test]
fn the_mail_of_a_running_clients_lead_is_left_to_it() {
    let world = World::new();
    let session = world.json(CONFIG)["leadSessionId"].clone();
    let record = serde_json::json!({"pid": std::process::id(), "sessionId": session});
    let path = format!("sessions/{}.json", std::process::id());
    world.put(&path, record.to_string());
    world.team.send("team-lead", "For the model").unwrap();

    let lead = world.team.as_lead().unwrap();
    refused(lead.receive(NOW), Conflict, "a running client leads the team");
    refused(lead.ask("bob", "There?", NOW), Conflict, "a running client leads the team");
    refused(world.team.relay(), Conflict, "a running client leads the team");
    world.edit(&path, |record| record["entrypoint"] = "sdk-cli".into());
    world.team.relay().unwrap().close();
    std::fs::remove_file(world.path(&path)).unwrap();
    assert_eq!(lead.receive(NOW).unwrap().len(), 1);
}

#[test]
fn an_answer_goes_to_its_ask_alone_and_other_mail_to_receive() {
    let world = World::new();
    let (lead, bob) = (world.team.as_lead().unwrap(), world.team.join("bob").unwrap());
    thread::scope(|scope| {
        let asking = scope.spawn(|| {
            let ask = |number: u32| lead.ask("bob", number.to_string(), PATIENCE).unwrap().text;
            Vec::from_iter((0..20).map(ask))
        });
        scope.spawn(|| {
            for _ in 0..20 {
                let question = bob.receive(PATIENCE).unwrap()[0].clone();
                bob.send("team-lead", "Working on it").unwrap();
                bob.reply(&question, &*question.text).unwrap();
            }
        });
        let mut received = 0;
        while received < 20 {
            let mail = lead.receive(PATIENCE).unwrap();
            assert!(mail.iter().all(|it| it.text == "Working on it"), "{mail:?}");
            received += lead.acknowledge(&mail).unwrap();
        }
        assert_eq!(asking.join().unwrap(), Vec::from_iter((0..20).map(|it| it.to_string())));
    });
}

#[test]
fn closing_the_lead_through_any_handle_or_removing_a_member_frees_its_name() {
    if role().is_some() {
        let team = Hive::open(".").unwrap().team("crew").unwrap();
        team.as_lead().unwrap().receive(NOW).unwrap();
        let bob = team.join("bob").unwrap();
        return report(bob.claim_next().unwrap().unwrap().id);
    }
    let world = World::new();
    let (earlier, bob) = (world.team.as_lead().unwrap(), world.team.join("bob").unwrap());
    earlier.receive(NOW).unwrap();
    world.team.as_lead().unwrap().close().unwrap();
    world.team.remove_member("bob").unwrap();
    world.tasks.create("Build").unwrap();
    assert_eq!(reports([this_test_as("second", world.root.path()).spawn().unwrap()]), ["1"]);

    // The old handle is not the new member.
    world.team.send("bob", "For the new one").unwrap();
    refused(bob.receive(NOW), NotFound, "another member of that name");
    refused(bob.send("team-lead", "Hello"), NotFound, "another member of that name");
    assert_eq!(bob.leave().unwrap(), []);
    assert_eq!(world.tasks.get("1").unwrap().owner.unwrap(), "bob");
}

#[test]
fn a_second_join_in_one_process_is_the_same_member_and_a_terminal_teammate_is_not() {
    let world = World::new();
    let first = world.team.join("bob").unwrap();
    thread::sleep(Duration::from_millis(2));
    let _second = world.team.join("bob").unwrap();
    world.team.send("bob", "Hello").unwrap();
    assert_eq!(first.receive(NOW).unwrap().len(), 1);

    world.team.add_member_with("ann", MemberOptions::new().is_active(false)).unwrap();
    refused(world.team.join("ann"), AlreadyExists, "ann");
}

#[test]
fn an_ask_that_is_repeated_under_its_id_finds_the_answer() {
    let world = World::new();
    let (lead, bob) = (world.team.as_lead().unwrap(), world.team.join("bob").unwrap());
    let ask = |timeout| lead.ask("bob", Draft::new("Safe?").id("q"), timeout);
    assert_eq!(ask(NOW).unwrap_err().kind(), Timeout);
    bob.reply(&bob.receive(NOW).unwrap()[0], "Yes").unwrap();
    assert_eq!((&*ask(PATIENCE).unwrap().text, world.texts("bob").len()), ("Yes", 1));
}
