//! Acknowledged mail leaves the inbox, and stays in the history.

use std::ops::Range;

use hive_core::{
    Draft, EntryKind, ErrorKind, Lead, Limits, Options, PermissionRequest, PlanApprovalRequest,
    Team, Timeline,
};

use crate::support::*;

const FIRST_PART: &str = "teams/crew/.archive/team-lead/1.json";

fn texts(numbers: Range<usize>) -> Vec<String> {
    numbers.map(|number| number.to_string()).collect()
}

/// Has the lead get those messages from bob, and acknowledge them.
fn handle(lead: &Lead, numbers: Range<usize>) {
    let drafts = texts(numbers).into_iter().map(|text| Draft::new(text).sender("bob"));
    lead.team().send_many("team-lead", drafts).unwrap();
    lead.acknowledge(&lead.receive(NOW).unwrap()).unwrap();
}

fn history(team: &Team) -> Vec<String> {
    team.history().unwrap().into_iter().map(|entry| entry.text).collect()
}

fn news(timeline: &Timeline) -> Vec<String> {
    let text = |kind| match kind {
        EntryKind::Message { message, .. } => Some(message.text),
        _ => None,
    };
    timeline.poll(NOW).unwrap().into_iter().filter_map(|entry| text(entry.kind)).collect()
}

#[test]
fn the_history_and_the_timeline_have_each_message_once_and_in_order() {
    let world = World::new();
    let (lead, follower) = (world.team.as_lead().unwrap(), world.reopened());
    let (timeline, mut followed) = (follower.timeline().unwrap(), Vec::new());
    for round in 0..12 {
        handle(&lead, round * 250..(round + 1) * 250);
        assert!(world.texts("team-lead").len() < 500);
        // In some rounds it has seen the rows in the inbox, and in others they have left unseen.
        if round % 4 == 0 {
            assert_eq!(history(&follower), texts(0..(round + 1) * 250));
            followed.extend(news(&timeline));
        }
    }
    followed.extend(news(&timeline));
    let late = world.reopened();
    for all in [followed, history(&follower), history(&late), news(&late.timeline().unwrap())] {
        assert_eq!(all, texts(0..3000));
    }
    assert_eq!(world.findings(), []);
}

#[test]
fn an_inbox_takes_many_times_its_limit_and_unread_mail_stays() {
    let world = World::with(Options::new().limits(Limits::new().max_file_bytes(100_000)));
    let lead = world.team.as_lead().unwrap();
    world.team.send("team-lead", "Not dealt with").unwrap();
    for number in 0..100 {
        world.team.send("team-lead", format!("{number:9000}")).unwrap();
        lead.acknowledge(&lead.receive(NOW).unwrap()[1..]).unwrap();
    }
    assert_eq!(world.unread("team-lead"), ["Not dealt with"]);
    assert_eq!(history(&world.reopened()).len(), 101);
}

#[test]
fn a_request_is_answered_once_however_much_mail_follows() {
    let world = World::new();
    let lead = world.team.as_lead().unwrap();
    let requests = ["answered", "open", "last"].map(|id| {
        let request = Draft::payload(PermissionRequest::new("Bash").request_id(id));
        world.team.send("team-lead", request.sender("bob")).unwrap();
        lead.receive(NOW).unwrap().into_vec().pop().unwrap()
    });
    lead.deny(&requests[0], "No").unwrap();
    world.put(BOB, "[]");
    handle(&lead, 0..600);
    assert!(world.text(FIRST_PART).contains("answered"));
    refused(lead.allow(&requests[0]), ErrorKind::Conflict, "has been answered");
    lead.allow(&requests[1]).unwrap();
}

#[test]
fn a_kill_between_the_two_writes_doubles_nothing_and_a_damaged_part_is_listed() {
    let world = World::new();
    let lead = world.team.as_lead().unwrap();
    handle(&lead, 0..499);
    let mut unmoved = world.json(LEAD);
    handle(&lead, 499..500);
    unmoved.as_array_mut().unwrap().extend(world.json(LEAD).as_array().unwrap().last().cloned());
    world.put(LEAD, unmoved.to_string());
    for more in [500..500, 500..1000] {
        let (all, team) = (texts(0..more.end), world.reopened());
        handle(&lead, more);
        assert_eq!(history(&team), all);
        assert_eq!(news(&team.timeline().unwrap()), all);
    }

    for damaged in ["[oops", ""] {
        world.put(FIRST_PART, damaged);
        let history = world.reopened().history().unwrap();
        assert_eq!(history.problems()[0].path, world.path(FIRST_PART));
    }
}

#[test]
fn an_id_stays_used_when_its_message_has_been_archived() {
    let world = World::new();
    let (lead, draft) = (world.team.as_lead().unwrap(), |text| Draft::new(text).id("1"));
    world.team.send("team-lead", draft("Deploy").sender("ci")).unwrap();
    handle(&lead, 0..600);
    assert!(world.text(FIRST_PART).contains("Deploy"));
    for team in [&world.team, &world.team, &world.reopened()] {
        assert!(team.send("team-lead", draft("Deploy").sender("ci")).unwrap().duplicate);
        refused(team.send("team-lead", draft("Do not deploy")), ErrorKind::Conflict, "another");
    }

    let relay = world.team.relay().unwrap();
    relay.say(draft("Deploy")).unwrap();
    refused(relay.say(draft("Do not deploy")), ErrorKind::Conflict, "another message");
}

#[test]
fn no_kind_of_read_mail_fills_an_inbox() {
    let long = "x".repeat(9000);
    for kind in ["each member's last", "unanswered plans", "marked by id"] {
        let world = World::with(Options::new().limits(Limits::new().max_file_bytes(200_000)));
        let (lead, inbox) = (world.team.as_lead().unwrap(), world.team.inbox("team-lead").unwrap());
        for number in 0..40 {
            let name = world.team.add_member(&format!("m{number}")).unwrap().name;
            let draft = match kind {
                "unanswered plans" => Draft::payload(PlanApprovalRequest::new(&long)).sender("bob"),
                _ => Draft::new(&long).sender(name),
            };
            let receipt = world.team.send("team-lead", draft).unwrap();
            match kind {
                "marked by id" => inbox.mark_read([receipt.id]).unwrap(),
                _ => lead.acknowledge(&lead.receive(NOW).unwrap()).unwrap(),
            };
        }
        assert_eq!(history(&world.reopened()).len(), 40, "{kind}");
    }
}
