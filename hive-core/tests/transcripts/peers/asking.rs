//! Which message, or which turn's text, answers a question.

use std::{fs, thread};

use hive_core::{ErrorKind::*, PeerMessage, Timestamp};

use super::*;

/// Asks the session, and has `session` play its part with the question's line.
fn ask(scene: &Scene, session: impl FnOnce(&Value) + Send) -> Result<PeerMessage> {
    thread::scope(|scope| {
        scope.spawn(|| session(&scene.line()));
        scene.me.ask("api", "Is it safe?", LONG)
    })
}

fn texts(peer: &Peer, timeout: Duration) -> Vec<String> {
    peer.receive(timeout).unwrap().into_iter().map(|message| message.text).collect()
}

#[test]
fn a_reply_comes_before_the_final_text_and_no_receive_takes_it() {
    let scene = Scene::new();
    let answer = ask(&scene, |line| {
        scene.reply(line, "r1", "Yes");
        scene.reply(line, "r2", "And more");
        assert_eq!(texts(&scene.me, NOW), [""; 0]);
        let sent = result("1", json!({"msg_id": "r1"}));
        scene.world.lead_writes(&[shown(line), sent, says("I have replied")]);
    });
    let PeerMessage { id, sender, text, reply_to, is_final_text, .. } = answer.unwrap();
    assert_eq!((&*id, &*sender, &*text, is_final_text), ("r1", "api", "Yes", false));
    assert_eq!(reply_to, Some(scene.address()));
    assert_eq!(texts(&scene.me, NOW), ["And more"]);
    assert!(scene.has_no_connection(), "a session is not told that its reply was seen");
}

#[test]
fn neither_an_earlier_reply_nor_an_earlier_turn_nor_another_sender_answers() {
    let scene = Scene::new();
    let answer = ask(&scene, |line| {
        scene.reply(line, "early", "The tests pass");
        scene.world.lead_writes(&[result("1", json!({"msg_id": "early"})), says("Done")]);
        assert_eq!(texts(&scene.me, LONG), ["The tests pass"]);
        scene.world.lead_writes(&[shown(line)]);
        write(scene.me.address(), message("other", "uds:/other.sock", "No").to_string());
        assert_eq!(texts(&scene.me, LONG), ["No"]);
        scene.world.lead_writes(&[says("It is safe"), noted("turn_duration")]);
    });
    assert_eq!(answer.map(|it| (it.text, it.is_final_text)), Ok(("It is safe".into(), true)));
}

#[test]
fn a_session_that_keeps_no_transcript_can_still_reply() {
    let scene = Scene::new();
    fs::remove_file(scene.world.lead_path()).unwrap();
    assert_eq!(ask(&scene, |line| scene.reply(line, "r", "Yes")).unwrap().text, "Yes");
}

#[test]
fn an_ask_ends_as_soon_as_no_answer_can_come() {
    let scene = Scene::new();
    let refused = ask(&scene, |line| scene.notify(line, json!({"status": "denied"})));
    assert!(!fails(refused, Conflict, "is refused").written());

    let error = with(says("Out of credit"), json!({"isApiErrorMessage": true}));
    let failed = ask(&scene, |line| scene.world.lead_writes(&[shown(line), error]));
    assert!(fails(failed, Conflict, "failed: Out of credit").written());

    let interrupted = ask(&scene, |line| {
        scene.world.lead_writes(&[shown(line)]);
        let soon = Timestamp::now().as_millisecond() + 1;
        scene.register(SESSION, json!({"status": "idle", "statusUpdatedAt": soon}));
    });
    fails(interrupted, Conflict, "was interrupted");

    let ended = ask(&scene, |line| {
        scene.world.lead_writes(&[shown(line)]);
        let pid = rustix::process::Pid::from_child(&scene.process);
        rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
    });
    assert!(fails(ended, NotFound, "has ended").written());
}

#[test]
fn a_late_reply_is_received_and_asks_run_one_at_a_time() {
    let scene = Scene::new();
    assert!(fails(scene.me.ask("api", "Quick?", NOW), Timeout, "is queued").written());
    let must_wait = || {
        assert!(!fails(scene.me.ask("api", "And?", NOW), Timeout, "earlier question").written());
    };
    let first = scene.line();
    scene.world.lead_writes(&[shown(&first)]);
    must_wait();
    scene.reply(&first, "late", "Sorry");
    scene.world.lead_writes(&[says("I have replied"), noted("turn_duration")]);
    let answer = ask(&scene, |line| {
        must_wait();
        scene.world.lead_writes(&[shown(line), says("Yes"), noted("turn_duration")]);
    });
    assert_eq!((&*answer.unwrap().text, texts(&scene.me, NOW)), ("Yes", vec!["Sorry".to_owned()]));
}

#[test]
fn a_question_that_will_get_no_reply_holds_up_no_other() {
    let scene = Scene::new();
    let give_up = |question| fails(scene.me.ask("api", question, NOW), Timeout, "is queued");
    give_up("Refused?");
    scene.notify(&scene.line(), json!({"status": "denied"}));
    give_up("In no transcript?");
    scene.line();
    assert_eq!(ask(&scene, |line| scene.reply(line, "r", "Yes")).unwrap().text, "Yes");
}

#[test]
fn a_reply_from_the_next_turn_does_not_answer_though_it_comes_before_the_rows() {
    let scene = Scene::new();
    let answer = ask(&scene, |line| {
        let mut rows = [says("It is safe"), turn("Next"), result("1", json!({"msg_id": "next"}))];
        rows[0]["timestamp"] = (Timestamp::now() - Duration::from_secs(1)).to_string().into();
        scene.reply(line, "next", "About the next");
        scene.world.lead_writes(&[&[shown(line)][..], &rows].concat());
    });
    assert_eq!(answer.unwrap().text, "It is safe");
    assert_eq!(texts(&scene.me, NOW), ["About the next"]);
}

#[test]
fn a_text_is_final_only_once_no_stop_hook_can_carry_the_turn_on() {
    let scene = Scene::new();
    scene.world.lead_writes(&[says("Earlier"), noted("stop_hook_summary")]);
    let answer = ask(&scene, |line| {
        scene.world.lead_writes(&[shown(line), says("Yes")]);
        set_modified(&scene.world.lead_path(), Timestamp::now().as_second() as u64 - 60);
        let receipt = scene.me.send("api", "Makes it read").unwrap();
        scene.me.message_state(&receipt).unwrap();
        scene.world.lead_writes(&hook_feedback());
        scene.world.lead_writes(&[says("No")]);
        let soon = Timestamp::now().as_millisecond() + 1;
        scene.register(SESSION, json!({"status": "idle", "statusUpdatedAt": soon}));
    });
    assert_eq!(answer.unwrap().text, "No");
}

#[test]
fn a_text_that_no_status_can_confirm_is_unsupported() {
    let scene = Scene::new();
    scene.register(SESSION, json!({"status": null}));
    scene.world.lead_writes(&[says("Earlier"), noted("stop_hook_summary")]);
    thread::scope(|scope| {
        let asked = scope.spawn(|| scene.me.ask("api", "Safe?", Duration::from_secs(3)));
        scene.world.lead_writes(&[shown(&scene.line()), says("Yes")]);
        assert!(fails(asked.join().unwrap(), Unsupported, "stop hook").written());
    });
}

#[test]
fn a_peers_reply_to_another_message_does_not_answer() {
    let scene = Scene::new();
    let other = scene.world.hive.peer("other").unwrap();
    fails(scene.me.ask(other.address(), "Delete it?", NOW), Timeout, "is queued");
    let first = other.receive(LONG).unwrap();
    thread::scope(|scope| {
        let asked = scope.spawn(|| scene.me.ask(other.address(), "Deploy it?", LONG));
        let second = other.receive(LONG).unwrap();
        other.reply(&first[0], "Yes").unwrap();
        other.reply(&second[0], "No").unwrap();
        assert_eq!(asked.join().unwrap().unwrap().text, "No");
    });
    assert_eq!(texts(&scene.me, NOW), ["Yes"]);
}

#[test]
fn a_peer_answers_only_once_it_has_received_the_question() {
    let scene = Scene::new();
    let other = scene.world.hive.peer("other").unwrap();
    thread::scope(|scope| {
        let asked = scope.spawn(|| scene.me.ask(other.address(), "Is it safe?", LONG));
        other.send(scene.me.address(), "Unrelated").unwrap();
        other.reply(&other.receive(LONG).unwrap()[0], "Yes").unwrap();
        assert_eq!(asked.join().unwrap().unwrap().text, "Yes");
    });
    assert_eq!(texts(&scene.me, NOW), ["Unrelated"]);
}
