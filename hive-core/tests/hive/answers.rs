//! A request is answered once.

use std::{sync::Barrier, thread};

use hive_core::{
    Draft, ErrorKind::*, Lead, Message, Payload, PermissionRequest, PermissionResponse,
    PlanApprovalRequest, ShutdownRequest,
};

use crate::support::*;

fn asked(world: &World, request: impl Into<Payload>) -> (Lead, Message) {
    world.team.send("team-lead", Draft::payload(request).sender("bob")).unwrap();
    let lead = world.team.as_lead().unwrap();
    let request = lead.receive(NOW).unwrap().into_vec().remove(0);
    (lead, request)
}

fn another_lead(world: &World) -> Lead {
    world.reopened().as_lead().unwrap()
}

#[test]
fn a_second_answer_is_refused_even_after_the_client_has_removed_the_first() {
    let world = World::new();
    let (lead, request) = asked(&world, PermissionRequest::new("Bash"));
    lead.acknowledge([&request]).unwrap();
    lead.allow(&request).unwrap();
    refused(another_lead(&world).deny(&request, "no"), Conflict, "answered");
    refused(lead.allow(&request), Conflict, "answered");
    assert_eq!(world.texts("bob").len(), 1);

    world.put(BOB, "[]");
    let id = request.payload.as_ref().unwrap().request_id().unwrap();
    refused(lead.deny(&request, "too late"), Conflict, "answered");
    refused(
        lead.reply(&request, Draft::payload(PermissionResponse::new(id, true))),
        Conflict,
        "answered",
    );
    assert!(world.texts("bob").is_empty());
    lead.reply(&request, "Prose is no answer").unwrap();
}

#[test]
fn of_many_leads_that_answer_at_once_one_succeeds() {
    let world = World::new();
    let (_, request) = asked(&world, PlanApprovalRequest::new("plan"));
    let start = Barrier::new(8);
    let answer = |lead: Lead| {
        start.wait();
        lead.approve_plan(&request, None).err().map(|error| error.kind())
    };
    let mut errors = thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| answer(another_lead(&world)))).map(|it| it.join().unwrap())
    });
    errors.sort_by_key(Option::is_some);
    assert_eq!((errors[0], &errors[1..]), (None, &[Some(Conflict); 7][..]));
    assert_eq!(world.texts("bob").len(), 1);
}

#[test]
fn the_handle_that_allowed_can_deny_until_the_member_has_read_it() {
    let world = World::new();
    let (lead, request) = asked(&world, PermissionRequest::new("Bash"));
    lead.allow(&request).unwrap();
    let denial = lead.deny(&request, "no").unwrap();
    assert_eq!(world.unread("bob"), [denial.text]);
    refused(lead.allow(&request), Conflict, "answered");

    let (lead, request) = asked(&world, PermissionRequest::new("Bash"));
    world.team.inbox("bob").unwrap().mark_read([lead.allow(&request).unwrap().id]).unwrap();
    refused(lead.deny(&request, "no"), Conflict, "answered");
}

#[test]
fn a_lead_that_died_before_acknowledging_does_not_answer_again_or_hear_it_for_ever() {
    let world = World::new();
    let (lead, request) = asked(&world, PermissionRequest::new("Bash"));
    let unacknowledged = world.bytes(LEAD);
    lead.allow(&request).unwrap();
    world.put(LEAD, unacknowledged);
    refused(another_lead(&world).allow(&request), Conflict, "answered");
    assert_eq!((world.texts("bob").len(), world.unread("team-lead").len()), (1, 0));
}

#[test]
fn another_tools_answer_counts_but_one_to_an_earlier_request_with_that_id_does_not() {
    let world = World::new();
    for _ in 0..2 {
        let (lead, request) = asked(&world, PermissionRequest::new("Bash").request_id("p"));
        lead.allow(&request).unwrap();
    }
    let (lead, request) = asked(&world, PermissionRequest::new("Bash").request_id("q"));
    while Some(hive_core::Timestamp::now().as_millisecond())
        <= request.timestamp.map(|it| it.as_millisecond())
    {}
    let answer = Draft::payload(PermissionResponse::new("q", false)).sender("team-lead");
    world.team.send("bob", answer).unwrap();
    refused(lead.allow(&request), Conflict, "answered");
}

#[test]
fn an_answer_counts_though_its_request_is_dated_in_the_future() {
    let world = World::new();
    let (lead, _) = asked(&world, PermissionRequest::new("Bash").request_id("p"));
    let inbox = "teams/crew/inboxes/team-lead.json";
    world.edit(inbox, |rows| rows[0]["timestamp"] = "2999-01-01T00:00:00.000Z".into());
    let answer = Draft::payload(PermissionResponse::new("p", false)).sender("team-lead");
    world.team.send("bob", answer).unwrap();
    refused(lead.allow(&lead.receive(NOW).unwrap()[0]), Conflict, "answered");
}

#[test]
fn a_member_that_has_refused_to_shut_down_does_not_leave_on_that_request() {
    let world = World::new();
    let bob = world.team.join("bob").unwrap();
    world.team.send("bob", Draft::payload(ShutdownRequest::new()).sender("team-lead")).unwrap();
    let request = &bob.receive(NOW).unwrap()[0];
    bob.reject_shutdown(request, "busy").unwrap();
    refused(bob.approve_shutdown(request), Conflict, "answered");
    assert_eq!(world.names(), ["team-lead", "bob"]);
}
