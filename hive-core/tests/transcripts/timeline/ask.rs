//! `ask`, with the turn's final text as an answer.

use std::thread;

use hive_core::{AskOptions, ErrorKind, Message, Result};

use super::*;

/// Asks `bob`, who does `work` once the question is in his inbox.
fn ask(world: &World, timeout: Duration, accepts: bool, work: impl FnOnce()) -> Result<Message> {
    let (lead, inbox) = (world.team.as_lead().unwrap(), world.team.inbox("bob").unwrap());
    let options = AskOptions::new().accept_final_text(accepts);
    let asking = thread::spawn(move || lead.ask_with("bob", "Safe?", timeout, options));
    while inbox.messages().unwrap().is_empty() && !asking.is_finished() {
        thread::sleep(Duration::from_millis(1));
    }
    world.drain("bob");
    work();
    asking.join().unwrap()
}

fn question() -> Value {
    mail("team-lead", "Safe?")
}

#[test]
fn the_answer_is_the_end_of_the_turn_that_took_the_question() {
    let world = World::new();
    world.bob_writes(&[ago(9, question()), ago(9, says("An earlier answer")), turn("Busy")]);
    let work = || world.bob_writes(&[says("Not an answer"), question(), says("Yes")]);
    let answer = ask(&world, LONG, true, work).unwrap();
    assert_eq!((&*answer.sender, &*answer.text, answer.read), ("bob", "Yes", true));
    assert!(answer.id.starts_with("turn-"));
}

#[test]
fn a_message_in_that_turn_comes_before_its_final_text() {
    let world = World::new();
    world.bob_writes(&[turn("Busy")]);
    let send = |text| world.team.send("team-lead", hive_core::Draft::new(text).sender("bob"));
    let work = || {
        send("About the earlier job").unwrap();
        thread::sleep(Duration::from_millis(5));
        // A row is written later than it is dated.
        let rows = [says("That job is done"), question()];
        send("Yes").unwrap();
        world.bob_writes(&rows);
        world.bob_writes(&[says("I have answered")]);
    };
    assert_eq!(ask(&world, LONG, true, work).unwrap().text, "Yes");
    assert_eq!(world.team.inbox("team-lead").unwrap().unread().unwrap().len(), 1);
}

#[test]
fn a_turn_without_an_answer_is_an_error_long_before_the_deadline() {
    let failure = || with(says("API Error: 400."), json!({"isApiErrorMessage": true}));
    let ends: [(&dyn Fn() -> Value, _); 3] = [
        (&failure, "failed: API Error: 400"),
        (&|| turn("[Request interrupted by user]"), "was interrupted"),
        (&|| answer(1), "ended without a word"),
    ];
    for (end, cause) in ends {
        let world = World::new();
        let error = ask(&world, LONG, true, || world.bob_writes(&[question(), end()])).unwrap_err();
        assert_eq!((error.kind(), error.written()), (ErrorKind::Conflict, true));
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn without_the_option_a_final_text_is_no_answer() {
    let world = World::new();
    let work = || world.bob_writes(&[question(), says("Yes")]);
    let error = ask(&world, Duration::from_millis(300), false, work).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
}
