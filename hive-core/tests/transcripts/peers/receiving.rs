//! What arrives at a peer's socket, from any program.

use std::thread;

use hive_core::{DropReason, ErrorKind::*, Hive, Limits, Options, PeerMessageState::*};

use super::*;

#[test]
fn each_usable_line_is_given_once_and_each_other_is_a_problem() {
    let scene = Scene::new();
    let (me, address) = (&scene.me, scene.me.address());
    let plain =
        json!({"type": "user", "from": "http://x", "message": {"content": [{"text": "Plain"}]}});
    let framed =
        message("m", &scene.address(), "Framed").to_string().replace("Framed", "Cut \\ud83d");
    write(address, "");
    write(address, format!("\u{feff}{{\"type\":\"auth\"}}\r\n\r\n{framed}\r\n{plain}"));
    let bad: [&[u8]; 5] = [b"{\"type\":", b"\xff", b"[]", b"{\"type\":\"user\"}", &[b'['; 100_000]];
    bad.iter().for_each(|line| write(address, line));
    scene.notify(&json!({"from": address}), json!({"status": "new"}));

    let mail = me.receive(NOW).unwrap();
    let told =
        mail.iter().map(|it| (&*it.sender, &*it.text, it.reply_to.is_some(), it.id.is_empty()));
    assert_eq!(
        Vec::from_iter(told),
        [("api", "Cut \u{fffd}", true, false), ("unknown", "Plain", false, false)]
    );
    let problems = mail.problems().iter().map(|it| (it.kind, &*it.path));
    assert_eq!(Vec::from_iter(problems), [(Corrupt, socket_of(address)); 6]);
    assert_eq!(me.receive(NOW).unwrap(), Default::default());

    fails(me.reply(&mail[1], "Who?"), InvalidInput, "no reply address");
    let receipt = me.reply(&mail[0], "Noted").unwrap();
    scene.world.lead_writes(&[shown(&scene.line())]);
    assert_eq!(me.message_state(&receipt), Ok(Seen));
}

#[test]
fn an_endless_line_is_cut_off_and_silent_connections_hold_up_nobody() {
    let scene = Scene::new();
    let connect = || UnixStream::connect(socket_of(scene.me.address())).unwrap();
    let mut endless = connect();
    assert!((0..1000).any(|_| endless.write_all(&[b'x'; 65_536]).is_err()));
    let silent = Vec::from_iter((0..100).map(|_| connect()));
    write(scene.me.address(), message("m", "", "Still here").to_string());

    let mail = scene.me.receive(LONG).unwrap();
    assert_eq!((&*mail[0].text, mail.problems()[0].kind), ("Still here", TooLarge));
    assert!(mail.problems()[1].reason.contains("stalled while others waited"));
    // Those that were left open run out of time.
    silent.iter().for_each(|mut it| assert_eq!(it.read(&mut [0]).unwrap(), 0));
    assert!(scene.me.receive(NOW).unwrap().problems()[0].reason.contains("still open"));
}

#[test]
fn messages_keep_their_order_and_the_sender_learns_of_each_that_finds_no_room() {
    let scene = Scene::new();
    let (me, other) = (&scene.me, scene.world.hive.peer("other").unwrap());
    let sent =
        Vec::from_iter((0..1002).map(|it| other.send(me.address(), &it.to_string()).unwrap()));
    fails(other.wait_until_seen(&sent[1001], LONG), Conflict, "queue is full");
    assert_eq!(other.message_state(&sent[0]), Ok(Queued));

    let mail = me.receive(NOW).unwrap();
    assert!(mail.iter().map(|it| &it.id).eq(sent[..1000].iter().map(|it| &it.id)));
    assert_eq!(mail.problems().len(), 2);
    assert!(sent[..1000].iter().all(|it| other.message_state(it) == Ok(Seen)));
    assert_eq!(other.drop_reason(&sent[1000]), Ok(Some(DropReason::QueueFull)));
}

#[test]
fn a_crowd_of_slow_senders_waits_its_turn_and_loses_nothing() {
    let scene = Scene::new();
    let connect = |_| UnixStream::connect(socket_of(scene.me.address())).unwrap();
    let crowd = Vec::from_iter((0..200).map(connect));
    let sent = crowd.into_iter().enumerate().filter_map(|(number, mut stream)| {
        let line = format!("{}\n", message(&number.to_string(), "", "Hello"));
        stream.write_all(line.as_bytes()).ok().map(|()| number.to_string())
    });
    let mut sent = Vec::from_iter(sent);
    assert!(sent.len() >= 64);
    while !sent.is_empty() {
        for message in scene.me.receive(LONG).unwrap() {
            sent.remove(sent.iter().position(|id| *id == message.id).unwrap());
        }
    }
}

#[test]
fn the_sender_of_a_line_over_the_limit_learns_that_it_was_dropped() {
    let scene = Scene::new();
    let options = Options::new().limits(Limits::new().max_message_bytes(1000));
    let small = Hive::open_with(&scene.world.root, options).unwrap().peer("small").unwrap();
    let receipt = scene.me.send(small.address(), &"x".repeat(2000)).unwrap();
    fails(scene.me.wait_until_seen(&receipt, LONG), Conflict, "dropped");
    assert_eq!(scene.me.drop_reason(&receipt), Ok(Some(DropReason::TooLarge)));

    // The news of many messages fits that limit too.
    let sent = Vec::from_iter((0..100).map(|_| small.send(scene.me.address(), "Hi").unwrap()));
    assert_eq!(scene.me.receive(NOW).unwrap().len(), 100);
    assert!(sent.iter().all(|it| small.message_state(it) == Ok(Seen)));
}

#[test]
fn closing_ends_the_waits_and_tells_the_senders_of_unread_messages() {
    let scene = Scene::new();
    let other = scene.world.hive.peer("other").unwrap();
    thread::scope(|scope| {
        let waiting = scope.spawn(|| other.receive(Duration::MAX));
        other.close().unwrap();
        fails(waiting.join().unwrap(), Cancelled, "closed");
    });
    assert!(other.is_closed() && other.close().is_ok());
    fails(other.send("api", "hello"), Cancelled, "closed");

    scene.reply(&json!({"from": scene.me.address()}), "unread", "hello");
    scene.me.close().unwrap();
    let notice = scene.line();
    assert_eq!([&notice["status"], &notice["orig_msg_id"]], ["dropped", "unread"]);
}

#[test]
fn an_address_holds_any_path() {
    let scene = Scene::new();
    let folder = scene.folder.path().join("a \"%é");
    std::fs::create_dir(&folder).unwrap();
    let listener = UnixListener::bind(folder.join("8.sock")).unwrap();
    let address = format!("uds:{}/a%20%22%25%C3%A9/", scene.folder.path().display());
    scene.me.send(format!("{address}8.sock"), "hello").unwrap();
    let line: Value = serde_json::from_reader(listener.accept().unwrap().0).unwrap();
    assert!(line["from"].as_str().unwrap().starts_with(&address), "{line}");
}
