//! The list of sessions.

use std::{fs, process};

use hive_core::{AttentionKind::*, ErrorKind, SessionInfo, SessionQuery};

use super::*;

fn info(world: &World, id: &str) -> SessionInfo {
    let (kept, fresh) = (world.hive.sessions().unwrap(), world.fresh_hive().sessions().unwrap());
    assert_eq!(kept, fresh);
    kept.into_iter().find(|it| it.id == id).unwrap()
}

#[test]
fn the_title_is_the_users_else_the_clients_else_from_the_first_prompt() {
    let world = World::new();
    let title = || info(&world, SESSION).title.unwrap();
    let padding = Vec::from_iter((0..60).map(|_| says(&"x".repeat(10_000))));
    world.lead_writes(&[command("/model")]);
    assert_eq!((&*title(), info(&world, SESSION).is_empty), ("/model all", true));

    let prompt = "<system_instruction>\nBe brief\n</system_instruction>\n\nFix it\nnow";
    world.lead_writes(&[turn(prompt), turn("later")]);
    let first = info(&world, SESSION);
    assert_eq!(
        (&*title(), first.first_prompt.as_deref(), first.is_empty),
        ("Fix it", Some(prompt), false)
    );
    for (row, expected) in [
        (json!({"type": "ai-title", "aiTitle": "Auto"}), "Auto"),
        (json!({"type": "custom-title", "customTitle": "Mine"}), "Mine"),
        (json!({"type": "ai-title", "aiTitle": "Newer"}), "Mine"),
        (says(r#"{"type":"custom-title","customTitle":"Quoted"}"#), "Mine"),
        (json!({"type": "custom-title", "customTitle": ""}), "Newer"),
    ] {
        world.lead_writes(&[row]);
        world.lead_writes(&padding);
        assert_eq!(title(), expected);
    }
    fs::write(world.lead_path(), turn("Rewritten").to_string()).unwrap();
    assert_eq!(title(), "Rewritten");
}

#[test]
fn it_has_the_latest_branch_model_and_time_of_its_own_rows() {
    let world = World::new();
    let last = ago(20, with(stand_in(), json!({"gitBranch": "fix"})));
    world.lead_writes(&[
        ago(50, with(turn("go"), json!({"gitBranch": "main"}))),
        ago(40, response("r", "large", 1, 1)),
    ]);
    world.lead_writes(&[last.clone(), ago(30, progress("a1", &response("s", "small", 1, 1)))]);
    let SessionInfo { branch, model, updated_at, .. } = info(&world, SESSION);
    assert_eq!((branch.as_deref(), model.as_deref()), (Some("fix"), Some("large")));
    let written: hive_core::Timestamp = last["timestamp"].as_str().unwrap().parse().unwrap();
    assert_eq!(updated_at.unwrap().as_millisecond(), written.as_millisecond());
}

#[test]
fn pages_go_by_the_last_row_and_a_folder_has_those_below_it() {
    let world = World::new();
    let cwd = |folder: &str| json!({"cwd": world.root.path().join(folder)});
    let tie = ago(20, turn("go"));
    world.session_writes(
        "old-but-active",
        &[ago(90, with(turn("go"), cwd("app"))), ago(5, says("ok"))],
    );
    world.session_writes("tie-a", &[with(tie.clone(), cwd("app/src"))]);
    world.session_writes("tie-b", &[with(with(tie, cwd("apple")), json!({"uuid": "b"}))]);
    world.session_writes("oldest", &[ago(60, turn("go"))]);
    let list = |query| world.fresh_hive().sessions_with(query).unwrap().into_vec();
    let ids = |all: &[SessionInfo]| Vec::from_iter(all.iter().map(|it| &*it.id)).join(" ");

    let first = list(SessionQuery::new().limit(2));
    let rest = list(SessionQuery::new().after(&first[1].cursor));
    assert_eq!([ids(&first), ids(&rest)], ["old-but-active tie-a", "tie-b oldest"]);
    assert_eq!([first, rest].concat(), list(SessionQuery::new()));
    assert_eq!(
        ids(&list(SessionQuery::new().folder(world.root.path().join("app")))),
        "old-but-active tie-a"
    );
    let error = world.hive.sessions_with(SessionQuery::new().after("tie-a")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
}

#[test]
fn a_cleared_session_names_the_next_but_no_fork() {
    let world = World::new();
    let rows = |age| [ago(age, turn("go")), ago(age - 1, in_process("a", says("ok")))];
    let first = rows(50);
    world.session_writes("a", &first);
    world.session_writes("b", &rows(40));
    world.session_writes("c", &rows(30));
    world.session_writes(
        "fork",
        &first.map(|row| with(row, json!({"forkedFrom": {"sessionId": "a"}}))),
    );
    let next = ["a", "b", "c", "fork"].map(|id| info(&world, id).continued_as.unwrap_or_default());
    assert_eq!(next, ["b", "c", "", ""]);
}

#[test]
fn a_running_session_says_what_it_needs() {
    let world = World::new();
    let attention = |record: Value| {
        world.register(process::id(), SESSION, with(record, json!({"kind": "bg"})));
        let info = info(&world, SESSION);
        assert!(info.is_running && info.is_background);
        info.attention.map(|it| (it.kind, it.tool.or(it.detail).unwrap_or_default()))
    };
    let waiting = |what: &str| attention(json!({"status": "waiting", "waitingFor": what}));
    let status = |status: &str| attention(json!({"status": status}));
    world.lead_writes(&[
        turn("go"),
        part("r", "w", "Agent"),
        part("r", "x", "Bash"),
        part("r", "y", "Write"),
    ]);
    assert_eq!(
        (status("busy"), waiting("permission prompt")),
        (None, Some((Permission, "Bash".into())))
    );
    world.lead_writes(&[returns("x", ""), returns("y", "")]);
    world.nested_writes("a1", &[turn("help"), part("s", "z", "Edit")]);
    assert_eq!(waiting("permission prompt"), Some((Permission, "Edit".into())));
    world.nested_writes("a1", &[returns("z", "")]);
    world.lead_writes(&[returns("w", ""), part("t", "q", "AskUserQuestion")]);
    assert_eq!(waiting("input needed"), Some((Question, "AskUserQuestion".into())));

    world.lead_writes(&[
        returns("q", ""),
        with(noted("api_error"), json!({"error": {"status": 429}})),
    ]);
    assert_eq!((status("busy"), status("idle")), (Some((RateLimited, "".into())), None));
    for (cause, kind) in [("rate_limit", RateLimited), ("unknown", Failed)] {
        let error = with(says("No"), json!({"isApiErrorMessage": true, "error": cause}));
        world.lead_writes(&[error, noted("turn_duration")]);
        assert_eq!(status("idle"), Some((kind, "No".into())));
    }
    fs::remove_dir_all(world.root.path().join("sessions")).unwrap();
    assert_eq!((info(&world, SESSION).attention, info(&world, SESSION).is_running), (None, false));
    world.lead_writes(&[turn("again"), says("ok")]);
    assert_eq!((status("idle"), waiting("dialog open")), (None, None));
}

#[test]
fn a_damaged_row_is_a_problem_and_hides_no_title() {
    let world = World::new();
    world.lead_writes(&[turn("go"), says("ok")]);
    append(&world.lead_path(), r#"{"type":"user","message":{"content":"cut o"#);
    world.lead_writes(&[
        json!({"type": "custom-title", "customTitle": "Mine", "sessionId": SESSION}),
    ]);
    let sessions = world.hive.sessions().unwrap();
    assert_eq!((sessions[0].title.as_deref(), sessions.problems().len()), (Some("Mine"), 1));
}

#[test]
fn a_title_that_is_masked_in_place_is_not_kept() {
    let world = World::new();
    let titled = json!({"type": "custom-title", "customTitle": "secret"});
    world.lead_writes(&[turn("secret"), titled, says(&"x".repeat(9000))]);
    let words = || world.hive.sessions().unwrap().into_iter().map(|it| (it.title, it.first_prompt));
    assert!(words().eq([(Some("secret".into()), Some("secret".into()))]));
    let masked = fs::read_to_string(world.lead_path()).unwrap().replace("secret", "******");
    fs::write(world.lead_path(), masked).unwrap();
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(5);
    fs::File::options().write(true).open(world.lead_path()).unwrap().set_modified(later).unwrap();
    assert!(words().eq([(Some("******".into()), Some("******".into()))]));
}
