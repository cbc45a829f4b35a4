use std::{fs, thread, time::Duration};

use hive_core::{
    CancelToken, ErrorKind, MessageState::*, Payload, PlanApprovalResponse, Receipt,
    ShutdownRequest,
};
use proptest::prelude::*;

use crate::support::*;

#[test]
fn a_message_is_queued_then_taken_then_seen() {
    let world = World::new();
    let sent = world.team.send("bob", "a </teammate-message> b").unwrap();
    assert_eq!(world.team.message_state(&sent).unwrap(), Queued);
    world.team.inbox("bob").unwrap().mark_read([&sent.id]).unwrap();
    assert_eq!(world.team.message_state(&sent).unwrap(), Taken);
    world.drain("bob");
    assert_eq!(world.reopened().message_state(&sent).unwrap(), Taken);
    world.bob_writes(&[mail("user", "a <\\/teammate-message> b")]);
    let rebuilt = Receipt::new(&sent.id, "bob", "user", &sent.text, sent.timestamp);
    assert_eq!(rebuilt, sent);
    assert_eq!(world.reopened().message_state(&rebuilt).unwrap(), Seen);
}

#[test]
fn an_earlier_frame_with_the_same_text_proves_nothing() {
    let world = World::new();
    world.bob_writes(&[with(
        mail("user", "ping"),
        serde_json::json!({"timestamp": "2020-01-01T00:00:00Z"}),
    )]);
    let sent = world.team.send("bob", "ping").unwrap();
    world.drain("bob");
    assert_eq!(world.team.message_state(&sent).unwrap(), Taken);
}

#[test]
fn one_frame_proves_only_the_older_of_two_like_messages() {
    let world = World::new();
    let sent = [(); 2].map(|()| world.team.send("bob", "ping").unwrap());
    world.team.inbox("bob").unwrap().mark_read(sent.iter().map(|receipt| &receipt.id)).unwrap();
    world.bob_writes(&[mail("user", "ping")]);
    assert_eq!(sent.map(|receipt| world.team.message_state(&receipt).unwrap()), [Seen, Taken]);
}

#[test]
fn a_message_that_is_shown_before_its_row_is_removed_is_seen() {
    let world = World::new();
    let sent = world.team.send("bob", "ping").unwrap();
    world.bob_writes(&[mail("user", "ping")]);
    let handles = [world.team.clone(), world.reopened()];
    let states = || handles.each_ref().map(|team| team.message_state(&sent).unwrap());
    assert_eq!(states(), [Queued, Queued]);
    world.drain("bob");
    assert_eq!(states(), [Seen, Seen]);
}

#[test]
fn waits_end_when_the_recipient_acts() {
    let world = World::new();
    let sent = world.team.send("bob", "ping").unwrap();
    thread::scope(|scope| {
        scope.spawn(|| world.drain("bob"));
        assert_eq!(world.team.wait_until_taken(&sent, LONG).unwrap(), Taken);
        scope.spawn(|| world.bob_writes(&[mail("user", "ping")]));
        assert_eq!(world.team.wait_until_seen(&sent, LONG).unwrap(), Seen);
    });
}

#[test]
fn a_wait_times_out_or_is_cancelled() {
    let (world, token) = (World::new(), CancelToken::new());
    let sent = world.team.send("bob", "ping").unwrap();
    let error = world.team.wait_until_taken(&sent, Duration::ZERO).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
    thread::scope(|scope| {
        scope.spawn(|| token.cancel());
        let error =
            world.team.with_cancel(&token).wait_until_seen(&sent, Duration::MAX).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Cancelled);
    });
}

#[test]
fn a_damaged_inbox_does_not_pass_for_a_drained_one() {
    let world = World::new();
    let sent = world.team.send("bob", "ping").unwrap();
    fs::write(world.team.inbox("bob").unwrap().path(), "[{").unwrap();
    assert_eq!(world.team.message_state(&sent).unwrap_err().kind(), ErrorKind::Corrupt);
}

#[test]
fn a_payload_that_the_client_rewords_is_still_seen() {
    let world = World::new();
    let plan = Payload::from(PlanApprovalResponse::new("r", false).feedback("More"));
    let shutdown = Payload::from(ShutdownRequest::new().request_id("odd"));
    let sent = [plan, shutdown].map(|payload| world.team.send("bob", payload).unwrap());
    world.drain("bob");
    let blanked = sent[1].text.replace("odd", "[invalid id]");
    world.bob_writes(&[mail("user", "[Plan Rejected] More"), mail("user", &blanked)]);
    assert_eq!(sent.map(|receipt| world.team.message_state(&receipt).unwrap()), [Seen, Seen]);
}

#[test]
fn an_unframed_turn_confirms_the_users_mail_but_is_no_message_itself() {
    let world = World::new();
    let sent = world.team.send("bob", "ping").unwrap();
    world.team.inbox("bob").unwrap().mark_read([&sent.id]).unwrap();
    let later = |text| with(turn(text), serde_json::json!({"parentUuid": "earlier"}));
    world.lead_writes(&[turn("go")]);
    world.nested_writes("a1", &[mail("team-lead", "work")]);
    world.nested_writes("a1", &send("1", "bob", "team-lead", "hi"));
    world.nested_writes("a1", &[later("The hook says no")]);
    assert_eq!(world.team.message_state(&sent).unwrap(), Taken);
    world.nested_writes("a1", &[later("ping")]);
    assert_eq!(world.team.message_state(&sent).unwrap(), Seen);
    let history = world.team.history().unwrap();
    assert_eq!(told(&history), ["user>bob: ping", "team-lead>bob: work", "bob>team-lead: hi"]);
}

#[test]
fn a_release_that_removes_mail_can_still_show_it_unframed() {
    let world = World::new();
    let sent = world.team.send("bob", "ping").unwrap();
    world.drain("bob");
    world.lead_writes(&[turn("go")]);
    world.nested_writes("a1", &[mail("team-lead", "work")]);
    world.nested_writes("a1", &send("1", "bob", "team-lead", "hi"));
    let later = serde_json::json!({"parentUuid": "earlier", "version": "2.1.197"});
    world.nested_writes("a1", &[with(turn("ping"), later)]);
    assert_eq!(world.team.message_state(&sent).unwrap(), Seen);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    /// Messages are sent, shown and removed from the inbox, and the history is read, in any order.
    #[test]
    fn a_message_is_seen_once_it_is_both_shown_and_removed(
        steps in prop::collection::vec((0..4, "[ab]"), 40),
    ) {
        let world = World::new();
        let (mut sent, mut shown, mut removed) = (Vec::<Receipt>::new(), 0, 0);
        for (step, text) in steps {
            match step {
                0 => sent.push(world.team.send("bob", text).unwrap()),
                1 if shown < sent.len() => {
                    world.bob_writes(&[mail("user", &sent[shown].text)]);
                    shown += 1;
                }
                2 if removed < sent.len() => {
                    world.drain_oldest("bob", 1);
                    removed += 1;
                }
                _ => {
                    let states = sent.iter().map(|it| world.team.message_state(it).unwrap());
                    let expected = (0..sent.len()).map(|at| match (at < removed, at < shown) {
                        (false, _) => Queued,
                        (true, false) => Taken,
                        (true, true) => Seen,
                    });
                    prop_assert_eq!(Vec::from_iter(states), Vec::from_iter(expected));
                    prop_assert_eq!(world.team.history().unwrap().len(), sent.len());
                }
            }
        }
    }
}
