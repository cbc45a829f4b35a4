//! Jobs, with fake agents. `test_jobs.py`, in the real-client suite, has them with the client.

use std::{fs, sync::mpsc, thread, time::Duration};

use hive_core::{
    AgentState, CancelToken, EntryKind, Error, ErrorKind::*, FakeAgent, FakeCallOptions, FakeSpend,
    Hive, Hook, HookOutcome, Job, ResumeOptions, ScratchRoot, SpawnOptions, Tool, TurnOutcome,
    Value,
};
use serde_json::json;

use crate::{
    fakes::{PATIENCE, until},
    support::refused,
};

pub(crate) fn alone() -> (ScratchRoot, Hive, FakeAgent) {
    let scratch = ScratchRoot::new().unwrap();
    let (hive, fake) = (Hive::open(&scratch).unwrap(), scratch.fake_agent("agent").unwrap());
    (scratch, hive, fake)
}

pub(crate) fn options() -> SpawnOptions {
    SpawnOptions::new().program("no-such-program")
}

fn command(words: &str) -> FakeCallOptions {
    FakeCallOptions::new().input("command", words).needs_permission(true)
}

#[test]
fn rules_allow_and_deny_and_what_nobody_answers_is_listed() {
    let (_scratch, hive, fake) = alone();
    for words in ["git log", "git push", "make"] {
        fake.call_tool_with("Bash", command(words));
    }
    fake.say("Done");
    let result = hive.run("Go", options().allow(["Bash(git:*)"]).deny(["Bash(git push)"])).unwrap();
    let denied = Vec::from_iter(result.denials.iter().map(|it| &it.input["command"]));
    assert_eq!((&*result.text, result.tokens), ("Done", 440));
    assert_eq!(denied, ["git push", "make"]);
    assert!(hive.teams().unwrap().is_empty());
}

#[test]
fn every_way_to_fail_is_an_error_that_carries_the_result() {
    use TurnOutcome::{CutOff, Failed, Halted};

    type Script = fn(&FakeAgent) -> &FakeAgent;
    let cases: [(Script, _, _, _); 6] = [
        (|it| it.fail("Overloaded"), options(), "Overloaded", Failed),
        (|it| it.halt(), options(), "hook_stopped", Halted),
        (|it| it.crash("No memory"), options(), "No memory", CutOff),
        (|it| it, options().max_turns(1), "number of turns", Failed),
        (|it| it, options().token_budget(100), "budget of 100 tokens", Halted),
        (|it| it.say("No value"), options().schema(json!({})), "no value", Failed),
    ];
    for (script, options, cause, outcome) in cases {
        let (_scratch, hive, fake) = alone();
        script(fake.spend(FakeSpend::new().dollars(0.5)).unwrap().call_tool("Read"));
        let error = hive.run("Go", options).unwrap_err();
        assert!(
            error.kind() == JobFailed && error.written() && error.reason().contains(cause),
            "{error}"
        );
        let result = error.result().unwrap();
        assert!(result.outcome == outcome && result.tokens >= 110, "{result:?}");
        assert!(hive.session(&result.session_id).is_ok());
        let stored: Error = serde_json::from_value(json!(error)).unwrap();
        assert_eq!((&stored, stored.result()), (&error, Some(result)));
    }
}

#[test]
fn jobs_from_many_threads_each_get_their_own_result() {
    let (_scratch, hive, fake) = alone();
    let agent = hive.spawn(options()).unwrap();
    (0..8).for_each(|number| _ = fake.say(&number.to_string()));
    thread::scope(|scope| {
        for number in 0..8 {
            let (agent, fake) = (&agent, &fake);
            scope.spawn(move || {
                let result = agent.run(format!("Job {number}")).unwrap();
                assert_eq!(
                    fake.heard()[result.text.parse::<usize>().unwrap()],
                    format!("Job {number}")
                );
                assert_eq!(result.tokens, 110);
            });
        }
    });
}

#[test]
fn a_job_that_waits_behind_another_times_out_without_touching_that() {
    let (_scratch, hive, fake) = alone();
    let agent = hive.spawn(options()).unwrap();
    let first = agent.stream("First").unwrap();
    let error = agent.run(Job::new("Second").timeout(Duration::from_millis(50))).unwrap_err();
    assert_eq!((error.kind(), error.written(), error.result()), (Timeout, false, None));
    refused(agent.say("Something else"), Conflict, "in a job");
    fake.say("Done");
    assert_eq!((&*first.result().unwrap().text, fake.heard().len()), ("Done", 1));
}

#[test]
fn a_dropped_stream_cancels_its_tool_and_a_dropped_agent_stops() {
    let (_scratch, hive, fake) = alone();
    let (sender, calls) = mpsc::channel();
    let slow = Tool::new("slow", json!({"type": "object"}), move |_: Value, cancel| {
        sender.send(cancel.clone())?;
        until(|| cancel.is_cancelled());
        Ok(())
    });
    let agent = hive.spawn(options().tools([slow])).unwrap();
    fake.call_tool("mcp__hive__slow").say("In two pieces");
    let stream = agent.stream("Go").unwrap();
    let call: CancelToken = calls.recv_timeout(PATIENCE).unwrap();
    drop(stream);
    until(|| call.is_cancelled());

    let pieces = agent.stream("Again").unwrap().filter_map(|entry| match entry.unwrap().kind {
        EntryKind::TextDelta { text, .. } => Some(text),
        _ => None,
    });
    assert_eq!(Vec::from_iter(pieces), ["In ", "two ", "pieces"]);
    drop(agent);
    // The fake plays one agent at a time, and its functions go with that.
    assert_eq!(calls.recv_timeout(PATIENCE).unwrap_err(), mpsc::RecvTimeoutError::Disconnected);
}

#[test]
fn a_gate_that_never_agrees_fails_the_job_with_or_without_a_schema() {
    let gate = |hook: &Hook| {
        let is_good = hook.event.as_str() != "Stop" || hook.input.get("value") == Some(&json!(2));
        Ok(if is_good { HookOutcome::Allow } else { HookOutcome::Block("Not yet".into()) })
    };
    let (_scratch, hive, fake) = alone();
    let agent = hive.spawn(options().gate(gate)).unwrap();
    fake.deliver(1).deliver(2).keep_saying("Finished");
    let result = agent.run(Job::new("Count").schema(json!({"type": "integer"}))).unwrap();
    assert_eq!((result.value, result.denials.len()), (json!(2), 1));
    let error = agent.run("Go").unwrap_err();
    assert_eq!(error.reason(), "the job has failed: the gate has not let it finish: Not yet");
    assert_eq!(fake.heard().iter().filter(|it| *it == "Not yet").count(), 8);
}

#[test]
fn a_member_is_not_resumed_without_its_gate_and_keeps_what_was_set() {
    let (scratch, hive, _) = alone();
    let lead = hive.create_team("ops").unwrap().as_lead().unwrap();
    let gate = |_: &Hook| Ok(HookOutcome::Allow);
    let bob = lead.spawn("bob", options().gate(gate).deny(["Bash"])).unwrap();
    bob.set_model("haiku").and_then(|()| bob.stop()).unwrap();

    // Under another path, the team is as a later run of the program finds it.
    let later = match cfg!(windows) {
        true => Hive::open(scratch.path().as_os_str().to_ascii_uppercase()).unwrap(),
        false => Hive::open(scratch.path().join("teams/..")).unwrap(),
    };
    let lead = later.team("ops").unwrap().as_lead().unwrap();
    let bob = lead.agent("bob").unwrap();
    refused(bob.resume(), InvalidInput, "bob's gate");
    bob.resume_with(ResumeOptions::new().gate(gate)).unwrap();
    scratch.fake_agent("bob").unwrap().call_tool("Bash").say("Done");
    assert_eq!(bob.run("Go").unwrap().denials.len(), 1);
    assert_eq!(bob.context().unwrap().model.unwrap(), "haiku");
    assert!(lead.receive(Duration::ZERO).unwrap().is_empty());
    lead.close().unwrap();
}

#[test]
fn a_job_does_not_wait_for_ever_behind_a_request_to_its_own_caller() {
    let (scratch, hive, _) = alone();
    let lead = hive.create_team("ops").unwrap().as_lead().unwrap();
    scratch.fake_agent("bob").unwrap().call_tool_with("Bash", command("make"));
    let bob = lead.spawn("bob", options().prompt("Build")).unwrap();
    refused(bob.run("Go"), Conflict, "waits for its lead");
    assert_eq!(bob.state(), AgentState::Waiting);
    let gated = ResumeOptions::new().gate(|_| Ok(HookOutcome::Allow));
    refused(bob.resume_with(gated), Conflict, "without that gate");
}

#[test]
fn a_session_is_resumed_or_forked_and_its_old_spend_does_not_count() {
    let (_scratch, hive, fake) = alone();
    fake.keep_saying("Done");
    let first = hive.run("Go", options()).unwrap().session_id;
    for fork in [true, false] {
        let result =
            hive.run("Again", options().resume(&first).fork(fork).token_budget(200)).unwrap();
        assert_eq!((result.session_id != first, result.tokens), (fork, 110));
        assert_eq!(hive.session(&result.session_id).unwrap().conversation(()).unwrap().len(), 2);
    }
}

#[test]
fn the_instructions_of_a_folder_that_is_not_trusted_go_with_the_agent() {
    let (scratch, hive, fake) = alone();
    let copies = || {
        let all = fs::read_dir(std::env::temp_dir()).unwrap().map(|it| it.unwrap().path());
        let texts = all.filter_map(|it| fs::read_to_string(it.join("CLAUDE.md")).ok());
        let name = scratch.path().file_name().unwrap().to_str().unwrap();
        texts.filter(|text| text.contains(name)).count()
    };
    fs::write(scratch.path().join("CLAUDE.local.md"), "Be brief").unwrap();
    let agent = hive.spawn(options().cwd(scratch.path())).unwrap();
    assert_eq!((copies(), fake.problems()), (1, Vec::new()));
    agent.stop().unwrap();
    assert_eq!(copies(), 0);
}

#[test]
fn bad_input_is_refused_before_any_model_is_asked() {
    let (scratch, hive, fake) = alone();
    let tool = |name: &str, schema| Tool::new(name, schema, |_: Value, _| Ok(()));
    let object = || json!({"type": "object"});
    let cases = [
        (options().fork(true), "needs a session"),
        (options().max_turns(0), "is 0"),
        (options().prompt("Hi"), "members"),
        (options().deny(["--flag"]), "taken for a flag"),
        (options().schema("text"), "not an object"),
        (options().tools([tool("a b", object())]), "no usable name"),
        (options().tools([tool("a", object()), tool("a", object())]), "twice"),
        (options().tools([tool("a", json!({}))]), "does not take an object"),
    ];
    for (options, cause) in cases {
        refused(hive.run("Go", options), InvalidInput, cause);
    }
    refused(hive.run(" ", options()), InvalidInput, "empty");
    refused(hive.run(Job::new("Look").images([b"text".to_vec()]), options()), InvalidInput, "PNG");
    let missing = scratch.path().join("missing.png");
    refused(hive.run(Job::new("Look").images([missing]), options()), NotFound, "cannot open");
    assert!(fake.heard().is_empty());
}
