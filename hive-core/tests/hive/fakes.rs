//! The test kit. `test_fakes.py`, in the real-client suite, holds its agents to the client.

use std::{
    thread,
    time::{Duration, Instant},
};

use hive_core::{
    AgentState, AttentionKind, EntryKind, ErrorKind::*, ExitReason, FakeAgent, FakeCallOptions,
    FakeSpend, Hive, Lead, Payload, ScratchRoot, SpawnOptions, Timeline, TimelineOptions,
    TurnOutcome,
};

use crate::support::refused;

/// Only a test that fails waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

fn crew() -> (ScratchRoot, Lead, FakeAgent) {
    let scratch = ScratchRoot::new().unwrap();
    let lead = Hive::open(&scratch).unwrap().create_team("ops").unwrap().as_lead().unwrap();
    let bob = scratch.fake_agent("bob").unwrap();
    (scratch, lead, bob)
}

fn prompted(prompt: &str) -> SpawnOptions {
    SpawnOptions::new().program("no-such-program").prompt(prompt)
}

/// The payload of the lead's next message, which it acknowledges.
fn next(lead: &Lead) -> Payload {
    let message = lead.receive(PATIENCE).unwrap()[0].clone();
    lead.acknowledge([&message]).unwrap();
    message.payload.unwrap()
}

fn next_result(lead: &Lead) -> Option<String> {
    let Payload::IdleNotification(idle) = next(lead) else { panic!("it is no idle notice") };
    idle.result
}

pub(crate) fn until(is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < PATIENCE);
        thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn without_a_script_it_stays_at_work_until_it_is_given_one() {
    let (_scratch, lead, bob) = crew();
    let agent = lead.spawn("bob", prompted("Go")).unwrap();
    assert_eq!(bob.wait_until_heard("Go", PATIENCE).unwrap(), "Go");
    refused(bob.wait_until_heard("Stop", Duration::ZERO), Timeout, r#"but only ["Go"]"#);
    assert_eq!(agent.state(), AgentState::Working);
    bob.say("Gone");
    assert_eq!(next_result(&lead).unwrap(), "Gone");
}

#[test]
fn its_spend_counts_against_a_budget_and_across_a_resume() {
    let (_scratch, lead, bob) = crew();
    refused(bob.spend(FakeSpend::new().dollars(-1.0)), InvalidInput, "-1");
    let spend = FakeSpend::new().input_tokens(60).output_tokens(40).dollars(0.75);
    bob.spend(spend).unwrap().keep_saying("Done");
    let agent = lead.spawn("bob", prompted("One").dollar_budget(1.0)).unwrap();
    assert_eq!(next_result(&lead).unwrap(), "Done");
    agent.stop().unwrap();
    lead.send("bob", "Two").unwrap();
    agent.resume().unwrap();
    until(|| agent.exit().is_some_and(|exit| exit.reason == ExitReason::Budget));
    assert_eq!((agent.status().tokens, agent.status().dollars.0), (200, 1.5));
    assert_eq!(lead.team().usage().unwrap()["bob"].output_tokens, 80);
    assert_eq!(bob.heard(), ["One", "Two"]);
}

#[test]
fn after_a_crash_it_goes_on_with_its_script() {
    let (_scratch, lead, bob) = crew();
    bob.crash("Out of memory").say("Back");
    let agent = lead.spawn("bob", prompted("Go")).unwrap();
    assert!(matches!(next(&lead), Payload::TeammateTerminated(_)));
    let exit = agent.exit().unwrap();
    assert_eq!((exit.code, &*exit.stderr), (Some(1), "Out of memory"));
    agent.resume().unwrap();
    assert_eq!(next_result(&lead).unwrap(), "Back");
}

#[test]
fn mail_that_is_shown_again_after_a_crash_is_one_message() {
    let deploys = |timeline: Timeline| {
        let entries = timeline.poll(Duration::ZERO).unwrap();
        let is_it = |kind: &_| matches!(kind, EntryKind::Message { message, .. } if message.text == "Deploy");
        entries.iter().filter(|entry| is_it(&entry.kind)).count()
    };
    for has_earlier_turn in [false, true] {
        let (scratch, lead, bob) = crew();
        let (team, journal) = (lead.team().clone(), scratch.path().join("journal"));
        team.timeline_with(TimelineOptions::new().journal(&journal)).unwrap().close();
        if has_earlier_turn {
            bob.say("Ready");
        }
        bob.crash("Out of memory").keep_saying("Done");
        let first = if has_earlier_turn { "Hello" } else { "Deploy" };
        let agent = lead.spawn("bob", prompted(first)).unwrap();
        if has_earlier_turn {
            assert_eq!(next_result(&lead).unwrap(), "Ready");
            lead.send("bob", "Deploy").unwrap();
        }
        assert!(matches!(next(&lead), Payload::TeammateTerminated(_)));
        agent.resume().unwrap();
        assert_eq!(next_result(&lead).unwrap(), "Done");
        agent.stop().unwrap();

        assert_eq!(team.history().unwrap().iter().filter(|it| it.text == "Deploy").count(), 1);
        assert_eq!(deploys(team.timeline().unwrap()), 1);
        team.force_delete().unwrap();
        assert_eq!(deploys(Hive::open(&scratch).unwrap().resume_timeline(journal, 0).unwrap()), 1);
    }
}

#[test]
fn a_call_that_fails_is_a_problem_and_the_turn_goes_on() {
    let (_scratch, lead, bob) = crew();
    let create = FakeCallOptions::new().input("subject", "Build").input("colour", "red");
    bob.call_tool_with("TaskCreate", create).call_tool("TaskUpdate").approve_shutdown();
    bob.send("ann", "Hello").say("Done").join("ops").unwrap();
    lead.send("bob", "Go").unwrap();
    assert_eq!(next_result(&lead).unwrap(), "Done");
    let problems = bob.problems();
    assert_eq!(problems.len(), 4);
    for (problem, cause) in problems.iter().zip(["colour", "taskId", "no request", "ann"]) {
        assert!(problem.reason.contains(cause), "{problem}");
    }
    assert!(lead.team().tasks().list().unwrap().is_empty());
}

#[test]
fn starting_a_task_makes_it_the_owner_and_tells_it_so() {
    let (_scratch, lead, bob) = crew();
    let task = lead.team().tasks().create("Build").unwrap();
    let start = FakeCallOptions::new().input("taskId", &*task.id).input("status", "in_progress");
    bob.call_tool_with("TaskUpdate", start).keep_saying("Done").join("ops").unwrap();
    lead.send("bob", "Go").unwrap();
    bob.wait_until_heard("task_assignment", PATIENCE).unwrap();
    assert_eq!(lead.team().tasks().get(&task.id).unwrap().owner.unwrap(), "bob");
}

#[test]
fn it_runs_once_at_a_time() {
    let (_scratch, lead, bob) = crew();
    refused(bob.join("other"), NotFound, "other");
    bob.keep_saying("Done").join("ops").unwrap();
    refused(bob.join("ops"), Conflict, "running already");
    bob.quit().unwrap();
    lead.send("bob", "Are you there?").unwrap();
    assert_eq!(lead.team().inbox("bob").unwrap().unread().unwrap().len(), 1);
    bob.join("ops").unwrap();
    assert_eq!(next_result(&lead).unwrap(), "Done");
    assert!(lead.team().inbox("bob").unwrap().messages().unwrap().is_empty());
}

#[test]
fn a_fake_can_be_flagged_halted_and_rate_limited() {
    let (_scratch, lead, bob) = crew();
    bob.call_tool_with("Write", FakeCallOptions::new().safety_warning("A sensitive file"));
    bob.halt().hit_rate_limit(PATIENCE);
    let agent = lead.spawn("bob", prompted("Go")).unwrap();
    let request = lead.receive(PATIENCE).unwrap()[0].clone();
    let Some(Payload::PermissionRequest(asked)) = &request.payload else { panic!() };
    assert_eq!(asked.safety_warning.as_deref(), Some("A sensitive file"));
    lead.deny(&request, "No").unwrap();
    let Payload::IdleNotification(idle) = next(&lead) else { panic!("it is no idle notice") };
    assert!(idle.failure_reason.unwrap().contains("hook_stopped"));

    lead.send("bob", "Again").unwrap();
    while agent.status().retry.is_none() {
        thread::sleep(Duration::from_millis(5));
    }
    assert!(agent.status().rate_limited_until.is_some() && agent.interrupt().unwrap());
}

/// The outcome of each turn that the timeline ends, up to the turn with that final text.
fn outcomes_until(timeline: &Timeline, last_text: &str) -> Vec<TurnOutcome> {
    let (mut outcomes, started) = (Vec::new(), Instant::now());
    loop {
        assert!(started.elapsed() < PATIENCE, "{outcomes:?}");
        for entry in timeline.poll(Duration::from_millis(100)).unwrap() {
            if let EntryKind::TurnEnded { outcome, text, .. } = entry.kind {
                outcomes.push(outcome);
                if text == last_text {
                    return outcomes;
                }
            }
        }
    }
}

#[test]
fn a_turn_that_stops_early_ends_once_in_a_timeline() {
    use TurnOutcome::{Completed, CutOff, Failed, Halted, Interrupted};

    for outcome in [Halted, Interrupted, Failed, CutOff] {
        for calls in [0, 1] {
            let (_scratch, lead, bob) = crew();
            let earlier = lead.team().timeline().unwrap();
            bob.say("Ready");
            let agent = lead.spawn("bob", prompted("Start")).unwrap();
            next(&lead);

            if calls > 0 {
                bob.call_tool_with("TaskCreate", FakeCallOptions::new().input("subject", "Build"));
            }
            lead.send("bob", "Go").unwrap();
            bob.wait_until_heard("Go", PATIENCE).unwrap();
            until(|| lead.team().tasks().list().unwrap().len() == calls);
            match outcome {
                Halted => _ = bob.halt(),
                Failed => _ = bob.fail("Overloaded"),
                CutOff => _ = bob.crash("Out of memory"),
                _ => assert!(agent.interrupt().unwrap()),
            }
            next(&lead);

            // A last turn shows that no second end of that one is still to come.
            bob.say("Done");
            lead.send("bob", "Again").unwrap();
            if outcome == CutOff {
                agent.resume().unwrap();
            }
            for timeline in [earlier, lead.team().timeline().unwrap()] {
                let outcomes = outcomes_until(&timeline, "Done");
                assert_eq!(outcomes, [Completed, outcome, Completed], "after {calls} calls");
            }
        }
    }
}

#[test]
fn a_crash_in_the_first_turn_cuts_it_off() {
    let (_scratch, lead, bob) = crew();
    bob.crash("Out of memory");
    lead.spawn("bob", prompted("Go")).unwrap();
    assert_eq!(outcomes_until(&lead.team().timeline().unwrap(), ""), [TurnOutcome::CutOff]);
}

#[test]
fn closing_ends_every_fake_and_leaves_no_folder() {
    let (scratch, lead, bob) = crew();
    let agent = lead.spawn("bob", prompted("Go").resume_on_mail(true)).unwrap();
    scratch.fake_agent("ann").unwrap().join("ops").unwrap();
    scratch.close().unwrap();
    assert_eq!((agent.state(), scratch.path().exists()), (AgentState::Stopped, false));
    refused(scratch.fake_agent("cy"), Conflict, "closed");
    refused(bob.join("ops"), Conflict, "closed");

    let dropped = ScratchRoot::new().unwrap().path().to_owned();
    assert!(!dropped.exists());
}

#[cfg(unix)]
#[test]
fn a_session_drops_what_a_full_queue_or_its_exit_leaves_unseen() {
    use hive_core::DropReason::{QueueFull, SessionEnded};

    let (scratch, _, api) = crew();
    let (hive, session) = (Hive::open(&scratch).unwrap(), api.start_session().unwrap());
    let peers = ["ci", "cd"].map(|name| hive.peer(name).unwrap());
    let send = |number: usize| peers[number % 2].send(&session, &number.to_string()).unwrap();
    peers[0].wait_until_seen(&send(0), PATIENCE).unwrap();
    let receipts = Vec::from_iter((1..=51).map(send));
    refused(peers[1].wait_until_seen(&receipts[50], PATIENCE), Conflict, "dropped");
    assert_eq!(peers[1].drop_reason(&receipts[50]).unwrap(), Some(QueueFull));
    api.quit().unwrap();
    assert_eq!(peers[1].drop_reason(&receipts[0]).unwrap(), Some(SessionEnded));
    assert!(hive.live_sessions().unwrap().is_empty());
}

#[test]
#[cfg(unix)]
fn a_message_after_a_rewind_replaces_the_last_turn() {
    for kept in 0..2 {
        let scratch = ScratchRoot::new().unwrap();
        let (hive, api) = (Hive::open(&scratch).unwrap(), scratch.fake_agent("api").unwrap());
        api.rename("Checks");
        for _ in 0..=kept {
            api.think("Hm").say("No");
        }
        api.rewind().compact("So far").say("Yes");
        let (live, me) = (api.start_session().unwrap(), hive.peer("ci").unwrap());
        for number in 0..kept + 2 {
            me.ask(&live, &format!("Question {number}"), PATIENCE).unwrap();
        }
        let turns = hive.session(&live.session_id).unwrap().conversation(()).unwrap();
        let kinds = turns.iter().flat_map(|turn| &turn.items).map(|item| item.kind.as_str());
        assert_eq!(
            Vec::from_iter(kinds).join(" "),
            "thinking text ".repeat(kept) + "compaction text"
        );
        let entries = hive.timeline(()).unwrap().poll(Duration::ZERO).unwrap();
        assert_eq!(entries.iter().filter(|it| it.kind.as_str() == "rewound").count(), 1);
        let sessions = hive.sessions().unwrap();
        assert_eq!((sessions[0].title.as_deref(), api.problems()), (Some("Checks"), Vec::new()));
    }
}

#[test]
fn its_record_says_that_it_waits_before_its_request_arrives() {
    let (_scratch, lead, bob) = crew();
    let team = lead.team().path();
    let has = |file: &str, text: &str| {
        std::fs::read_to_string(team.join(file)).is_ok_and(|content| content.contains(text))
    };
    bob.call_tool_with("Bash", FakeCallOptions::new().needs_permission(true));
    let started = Instant::now();
    thread::scope(|scope| {
        scope.spawn(|| lead.spawn("bob", prompted("Go")).unwrap());
        // It must not sleep, since the two writes are under a millisecond apart.
        while !has("inboxes/team-lead.json", "permission_request") {
            assert!(started.elapsed() < PATIENCE);
        }
        assert!(has(".agents.json", r#""waiting""#));
    });
}

#[test]
fn its_session_says_what_it_needs() {
    let (scratch, lead, bob) = crew();
    let attention = || Hive::open(&scratch).unwrap().sessions().unwrap()[0].attention.clone();
    let needs = |kind| until(|| attention().is_some_and(|it| it.kind == kind));
    bob.call_tool_with("Bash", FakeCallOptions::new().needs_permission(true)).fail("Broken");
    lead.spawn("bob", prompted("Go")).unwrap();
    let request = lead.receive(PATIENCE).unwrap()[0].clone();
    let asked = attention().unwrap();
    assert_eq!((asked.kind, asked.tool.as_deref()), (AttentionKind::Permission, Some("Bash")));
    lead.allow(&request).unwrap();
    needs(AttentionKind::Failed);
    bob.hit_rate_limit(PATIENCE);
    lead.send("bob", "Again").unwrap();
    needs(AttentionKind::RateLimited);
}
