//! Listing, finding and watching the running sessions.

use std::{fs, process, time::Duration};

use hive_core::{ErrorKind, Event, FindingKind, Hook, SessionStatus, WatchOptions};
use serde_json::json;

use crate::support::*;

fn registry(world: &World) -> std::path::PathBuf {
    world.root.path().join("sessions")
}

#[test]
fn a_session_has_its_records_fields_and_its_team() {
    let (world, pid) = (World::new(), process::id());
    let more = json!({
        "name": "api", "cwd": "/work/api", "status": "waiting", "waitingFor": "permission prompt",
        "version": "9.9.9", "messagingSocketPath": world.root.path().join("gone.sock"),
    });
    world.register(pid, SESSION, more);
    let sessions = world.hive.live_sessions().unwrap();
    let [session] = &sessions[..] else { panic!("{sessions:?}") };
    assert_eq!(
        json!(session),
        json!({
            "pid": pid, "sessionId": SESSION, "name": "api", "cwd": "/work/api", "status": "waiting",
            "waitingFor": "permission prompt", "team": "ops", "reachable": false, "version": "9.9.9",
            "startedAt": null,
        })
    );

    let input = json!({"hook_event_name": "Stop", "session_id": SESSION, "transcript_path": world.lead_path()});
    let hook = Hook::parse(input.to_string()).unwrap();
    let found = [
        world.hive.live_session("api"),
        world.hive.live_session(SESSION),
        world.hive.live_session_for_directory("/work/api/src"),
        world.team.live_session(),
        hook.live_session().transpose().unwrap(),
    ];
    found.into_iter().for_each(|found| assert_eq!(found.as_ref(), Ok(session)));

    let missing = world.hive.live_session_for_directory("/work").unwrap_err();
    assert_eq!(missing.kind(), ErrorKind::NotFound);
    assert!(missing.reason().ends_with("(running: \"api\")"), "{missing}");
}

#[test]
fn a_lead_is_found_by_its_process_after_a_clear() {
    let world = World::new();
    world.lead_runs_as(process::id());
    assert_eq!(world.team.live_session().unwrap_err().kind(), ErrorKind::NotFound);
    world.register(process::id(), "cleared", json!({"status": "shell"}));
    let session = world.team.live_session().unwrap();
    assert_eq!((&*session.session_id, &session.status), ("cleared", &Some(SessionStatus::Busy)));
    assert_eq!(world.hive.live_sessions().unwrap()[..], [session]);
}

#[test]
fn dead_records_are_left_out_and_a_bad_one_hides_no_other() {
    let world = World::new();
    world.register(DEAD, "dead", json!({}));
    world.register(DEAD - 1, "elsewhere", json!({"pidDomain": "linux:other:pid:[1]"}));
    world.register(process::id(), "live", json!({"messagingSocketPath": "\0"}));
    let copy = registry(&world).join(format!("{}.json", DEAD - 2));
    fs::copy(registry(&world).join(format!("{}.json", process::id())), &copy).unwrap();
    for name in ["0.json".to_owned(), format!("{}.secret.key", process::id())] {
        append(&registry(&world).join(&name), "{\"pid\":");
        set_modified(&registry(&world).join(name), 1);
    }

    let sessions = world.hive.live_sessions().unwrap();
    assert_eq!(Vec::from_iter(sessions.iter().map(|it| &*it.session_id)), ["live"]);
    let problems =
        sessions.problems().iter().map(|it| it.path.file_stem().unwrap().to_str().unwrap());
    assert_eq!(
        Vec::from_iter(problems),
        ["0".to_owned(), (DEAD - 2).to_string(), (DEAD - 1).to_string()]
    );
    let error = world.hive.live_session("dead").unwrap_err();
    assert!(error.reason().contains("unless it is that of"), "{error}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_reused_pid_is_left_out() {
    let world = World::new();
    world.register(process::id(), "earlier", json!({"procStart": "0"}));
    assert_eq!(world.hive.live_sessions().unwrap().into_parts(), (vec![], vec![]));
}

#[test]
fn a_watcher_reports_sessions_only_if_asked() {
    let (world, pid) = (World::new(), process::id());
    let asking = WatchOptions::new().live_sessions(true);
    let other = world.hive.create_team("other").unwrap();
    let (root, team) =
        (world.hive.watch_with(asking).unwrap(), world.team.watch_with(asking).unwrap());
    let silent = [world.hive.watch().unwrap(), other.watch_with(asking).unwrap()];
    let news = |watcher: &hive_core::Watcher| {
        let events = watcher.poll(Duration::ZERO).unwrap();
        Vec::from_iter(events.iter().map(Event::kind).filter(|kind| kind.starts_with("session")))
    };
    let expect = |kinds: &[&str]| {
        assert_eq!([news(&root), news(&team)], [kinds; 2]);
        assert!(silent.iter().all(|watcher| news(watcher).is_empty()));
    };

    world.register(pid, SESSION, json!({"status": "idle"}));
    expect(&["session_started"]);
    world.register(pid, SESSION, json!({"status": "idle"}));
    expect(&[]);
    world.register(pid, SESSION, json!({"status": "busy"}));
    expect(&["session_changed"]);
    assert_eq!(root.snapshot().unwrap().live_sessions[0].status, Some(SessionStatus::Busy));

    let whole = world.hive.watch_with(asking).unwrap();
    let record = registry(&world).join(format!("{pid}.json"));
    fs::write(&record, "{").unwrap();
    set_modified(&record, 1);
    expect(&[]);
    assert_eq!(root.snapshot().unwrap().problems[0].path, record);
    fs::remove_file(record).unwrap();
    expect(&["session_ended"]);
    let events = whole.poll(Duration::ZERO).unwrap();
    let ended = events.iter().find(|event| event.kind() == "session_ended");
    assert!(matches!(ended, Some(Event::SessionEnded { team: Some(team), .. }) if team == "ops"));

    assert_eq!(world.team.tasks().watch_with(asking).unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
fn mail_to_a_lead_without_teammates_of_its_own_says_that_it_is_not_read() {
    let world = World::new();
    let me = world.team.join("linter").unwrap();
    let receipt = world.team.send("team-lead", "The build is red").unwrap();
    let errors = || {
        let taken = world.team.wait_until_taken(&receipt, Duration::ZERO).unwrap_err();
        let asked = me.ask("team-lead", "Is it safe?", Duration::ZERO).unwrap_err();
        let findings = world.hive.doctor().unwrap();
        let found = findings.iter().filter(|it| it.kind == FindingKind::StrandedMail);
        let texts = [taken.to_string(), asked.to_string()]
            .into_iter()
            .chain(found.map(|it| it.to_string()));
        texts.filter(|text| text.contains("reads no mail") && text.contains("`peer`")).count()
    };
    assert_eq!(errors(), 0);
    world.lead_runs_as(process::id());
    assert_eq!(errors(), 3);
    let spawned = hive_core::MemberOptions::new().extra("backendType", "in-process");
    world.team.add_member_with("carol", spawned).unwrap();
    assert_eq!(errors(), 0);
}

#[test]
fn a_lone_lead_is_also_known_by_its_teams_name() {
    let world = World::new();
    let team = world.hive.create_team("session-0123abcd").unwrap();
    let path = team.path().join("config.json");
    let config = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    fs::write(path, with(config, json!({"leadSessionId": "0123abcd-0"})).to_string()).unwrap();
    let receipt = team.send("team-lead", "The build is red").unwrap();
    let error = team.wait_until_taken(&receipt, Duration::ZERO).unwrap_err();
    assert!(error.to_string().contains("reads no mail"), "{error}");
}

#[cfg(all(windows, feature = "sockets"))]
#[test]
fn windows_has_no_peers_and_says_what_to_do_instead() {
    let world = World::new();
    let error = world.hive.peer("ci").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.remedy().contains("WSL") && !world.root.path().join("hive-peers").exists());
}
