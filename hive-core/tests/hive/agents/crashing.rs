//! What a crash means for those who wait on the agent.

use hive_core::{Draft, ErrorKind::*, Hive, NewTask, PlanApprovalRequest};

use super::*;

#[test]
fn a_crash_is_no_approval_of_a_shutdown() {
    let crew = Crew::new();
    let bob = crew.lead.spawn("bob", crew.options()).unwrap();
    let during = crew.lead.request_shutdown("bob", Some("CRASH"), PATIENCE).unwrap_err();
    assert_eq!((during.kind(), during.reason()), (Conflict, "bob exited with code 3"));
    until(|| crew.lead.request_shutdown("bob", None, NOW).is_err_and(|it| it.kind() == Conflict));
    assert_eq!((bob.state(), crew.world.names().len()), (AgentState::Crashed, 2));
}

#[test]
fn a_crash_withdraws_its_requests() {
    let crew = Crew::new();
    let bob = crew.spawn("ASK");
    let plan = Draft::payload(PlanApprovalRequest::new("A plan")).sender("bob");
    crew.world.team.send("team-lead", plan).unwrap();
    until(|| crew.world.unread("team-lead").len() == 2);
    let requests = crew.lead.receive(NOW).unwrap();
    crew.lead.send("bob", "CRASH").unwrap();
    until(|| crew.world.texts("team-lead").len() == 3);
    assert!(crew.next_exit().contains("code 3") && bob.state() == AgentState::Crashed);
    for request in &requests {
        let answer = match request.payload {
            Some(Payload::PermissionRequest(_)) => crew.lead.allow(request),
            _ => crew.lead.approve_plan(request, None),
        };
        refused(answer, Conflict, "withdrawn");
    }
}

#[test]
fn a_crash_ends_the_waits_that_only_that_agent_could_satisfy() {
    let crew = Crew::new();
    crew.lead.spawn("bob", crew.options()).unwrap();
    let tasks = &crew.world.tasks;
    let own = tasks.create(NewTask::new("Build").owner("bob")).unwrap().id;
    let later = tasks.create(NewTask::new("Ship").blocked_by([&own])).unwrap().id;
    let other = tasks.create("Unrelated").unwrap().id;
    let receipt = crew.lead.send("bob", "CRASH").unwrap();

    refused(crew.lead.wait_until_done(PATIENCE), Conflict, "task 1 cannot be done");
    refused(crew.lead.wait_until_done_with([later], PATIENCE), Conflict, "exited with code 3");
    refused(crew.lead.wait_until_done_with([other], NOW), Timeout, "still open");
    refused(crew.world.team.wait_until_seen(&receipt, PATIENCE), Conflict, "exited with code 3");
}

#[test]
fn an_agent_that_died_with_its_program_is_announced_once_to_the_next_run() {
    if role().is_some() {
        let lead = Hive::open(".").unwrap().team("crew").unwrap().as_lead().unwrap();
        lead.spawn("bob", SpawnOptions::new().program(STUB).cwd(".").prompt("ASK")).unwrap();
        return thread::sleep(PATIENCE);
    }
    let crew = Crew::new();
    let mut first_run = this_test_as("first", crew.world.root.path()).spawn().unwrap();
    until(|| crew.world.unread("team-lead").len() == 1);
    first_run.kill().unwrap();
    first_run.wait().unwrap();

    until(|| crew.world.reopened().as_lead().is_ok() && crew.world.texts("team-lead").len() == 2);
    assert_eq!(crew.next_exit(), "bob ended with the program that ran it.");
    assert_eq!(crew.world.reopened().as_lead().unwrap().receive(NOW).unwrap().len(), 0);
}

#[test]
fn a_resume_by_mail_that_fails_ends_the_waits_and_says_why() {
    let crew = Crew::new();
    let options = crew.options().env([("STUB_START", "[ ! -e broken ] || exit 7")]);
    let bob = crew.lead.spawn("bob", options.resume_on_mail(true)).unwrap();
    crew.world.tasks.create(NewTask::new("Build").owner("bob")).unwrap();
    crew.world.put("broken", "");
    bob.say("CRASH").unwrap();
    crew.next_exit();

    let error = crew.lead.ask("bob", "There?", PATIENCE).unwrap_err();
    assert!(error.kind() == Conflict && error.reason().contains("was not resumed"), "{error}");
    refused(crew.lead.wait_until_done(NOW), Conflict, "code 7");
    crew.lead.wait_until_idle(NOW).unwrap();
    assert!(reasons(&bob)[0].contains("code 7"));
}
