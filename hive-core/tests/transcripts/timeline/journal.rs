//! The journal's file: who may write it, what opens, and what is refused.

use std::fs;

use hive_core::{ErrorKind, Hive, TeamOptions};

use super::*;

/// A world whose journal has five entries and no writer, and the journal's text.
fn journaled() -> (World, String) {
    let world = World::new();
    world.team.send("bob", "Héllo").unwrap();
    world.team.tasks().create("Build").unwrap();
    assert_eq!(news(&world.follow()).len(), 5);
    let text = fs::read_to_string(world.journal()).unwrap();
    (world, text)
}

#[test]
fn it_is_a_header_and_a_line_for_each_entry() {
    let (_, text) = journaled();
    let lines = Vec::from_iter(text.lines().map(|it| serde_json::from_str::<Value>(it).unwrap()));
    assert_eq!((&lines[0]["format"], &lines[0]["version"]), (&json!("hive-timeline"), &json!(3)));
    assert!(lines[1..].iter().map(|line| line["seq"].as_u64().unwrap()).eq(1..=5));
}

#[cfg(unix)]
#[test]
fn only_its_owner_reads_it() {
    use std::os::unix::fs::PermissionsExt;
    let (world, _) = journaled();
    let mode = || fs::metadata(world.journal()).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(), 0o600);
    fs::set_permissions(world.journal(), fs::Permissions::from_mode(0o644)).unwrap();
    world.resume(0);
    assert_eq!(mode(), 0o600);
}

#[test]
fn resuming_gives_what_follows_a_number_and_then_what_happened_meanwhile() {
    let (world, _) = journaled();
    let before = world.hive.read_journal(world.journal(), 0).unwrap();
    world.lead_writes(&[turn("Meanwhile")]);
    world.team.force_delete().unwrap();
    let timeline = world.resume(3);
    let rest = news(&timeline);
    assert_eq!(rest[..2], before[3..]);
    assert_eq!(story(&rest[2..]), ["team-lead user_prompt Meanwhile", "- team_ended"]);
    assert!(timeline.has_ended());
    drop(timeline);
    assert_eq!(world.caught_up()[3..], rest);
    assert_eq!(world.hive.journal_report(world.journal()).unwrap().tasks[0].subject, "Build");
}

#[test]
fn it_has_one_writer_and_any_number_of_readers() {
    let (world, _) = journaled();
    let _writer = world.resume(0);
    let error = world.hive.resume_timeline(world.journal(), 0).unwrap_err();
    assert_eq!((error.kind(), error.path()), (ErrorKind::Conflict, Some(&*world.journal())));
    assert_eq!(world.hive.read_journal(world.journal(), 4).unwrap().len(), 1);
}

#[test]
fn a_damaged_newer_or_foreign_file_is_refused_with_its_cause_and_left_as_it_is() {
    let (world, text) = journaled();
    let lines = Vec::from_iter(text.split_inclusive('\n'));
    let utf16 = Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    let cases: [(Vec<u8>, &str); 9] = [
        (text.replacen(r#""version":3"#, r#""version":4"#, 1).into(), "has version 4"),
        (text.replacen(r#""seq":2"#, r#""seq"#, 1).into(), "line 3 of the journal is not JSON"),
        ([&lines[..2], &lines[3..]].concat().concat().into(), "the entry 3 in place of 2"),
        (text.replacen("task_added", "task_invented", 1).into(), "cannot be used"),
        (text.replacen(r#""folder":"ops""#, r#""folder":"..""#, 1).into(), "outside the root"),
        (format!("{text}my notes").into(), "line 7 of the journal is not JSON"),
        ("My only copy of something".into(), "no timeline's journal"),
        (text.replace('\n', "\r").into(), "line 1 is not JSON"),
        (utf16, "in UTF-8"),
    ];
    for (bytes, cause) in cases {
        fs::write(world.journal(), &bytes).unwrap();
        let carried_on = world.team.timeline_with(TimelineOptions::new().journal(world.journal()));
        for error in [carried_on, world.hive.resume_timeline(world.journal(), 0)] {
            let error = error.unwrap_err();
            assert_eq!((error.kind(), error.path()), (ErrorKind::Corrupt, Some(&*world.journal())));
            assert!(error.to_string().contains(cause), "{error}");
        }
        assert_eq!(fs::read(world.journal()).unwrap(), bytes, "{cause}");
    }
}

#[test]
fn a_journal_that_an_editor_has_saved_is_carried_on() {
    let saves: [fn(&str) -> String; 4] = [
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| text.trim_end().to_owned(),
        |text| format!("{text}\n \n"),
    ];
    for save in saves {
        let (world, text) = journaled();
        let before = world.caught_up();
        fs::write(world.journal(), save(&text)).unwrap();
        world.team.send("bob", "More").unwrap();
        let after = world.caught_up();
        assert_eq!(after[..5], before);
        assert_eq!(story(&after[5..]), ["user message to bob: More"]);
        assert_eq!(world.hive.read_journal(world.journal(), 0).unwrap(), after);
    }
}

#[test]
fn a_number_that_no_journal_has_is_refused() {
    let (world, _) = journaled();
    let missing = world.root.path().join("missing.jsonl");
    let start = |options: TimelineOptions| world.team.timeline_with(options.after(6));
    let errors = [
        world.hive.resume_timeline(world.journal(), 6),
        start(TimelineOptions::new()),
        start(TimelineOptions::new().journal(&missing)),
        world.hive.resume_timeline(&missing, 0),
    ];
    let (invalid, not_found) = (ErrorKind::InvalidInput, ErrorKind::NotFound);
    assert_eq!(errors.map(|it| it.unwrap_err().kind()), [invalid, invalid, not_found, not_found]);
    assert!(!missing.exists());
}

#[test]
fn a_timeline_that_has_ended_frees_its_journal_and_still_reports() {
    let (world, _) = journaled();
    world.team.force_delete().unwrap();
    let ended = world.resume(0);
    let entries = Vec::from_iter(ended.entries().map(Result::unwrap));
    assert_eq!(world.caught_up(), entries);
    assert_eq!(ended.report().unwrap(), world.hive.journal_report(world.journal()).unwrap());
}

#[test]
fn a_later_team_of_the_same_name_is_not_mixed_in() {
    let (world, _) = journaled();
    world.team.force_delete().unwrap();
    let later = world.hive.create_team_with("ops", TeamOptions::new()).unwrap();
    later.send("team-lead", "Not for this journal").unwrap();
    later.tasks().create("Nor this").unwrap();
    let error = later.timeline_with(TimelineOptions::new().journal(world.journal())).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Conflict);
    assert_eq!(story(&news(&world.resume(5))), ["- team_ended"]);
}

#[test]
fn under_another_root_it_is_read_and_its_team_is_not_declared_ended() {
    let ((world, text), elsewhere) = (journaled(), tempfile::tempdir().unwrap());
    let timeline = Hive::open(&elsewhere).unwrap().resume_timeline(world.journal(), 0).unwrap();
    assert_eq!(timeline.entries().map(Result::unwrap).count(), 5);
    assert_eq!(fs::read_to_string(world.journal()).unwrap(), text);
}

#[test]
#[cfg(unix)]
fn no_entry_is_given_out_that_the_journal_could_not_take() {
    let (world, _) = journaled();
    let (timeline, aside) = (world.resume(5), world.root.path().join("aside"));
    fs::rename(world.journal(), &aside).unwrap();
    world.team.send("bob", "Kept").unwrap();
    assert_eq!(timeline.poll(Duration::ZERO).unwrap_err().kind(), ErrorKind::Conflict);
    fs::rename(aside, world.journal()).unwrap();
    let entries = news(&timeline);
    assert_eq!(story(&entries), ["user message to bob: Kept"]);
    assert_eq!(world.hive.read_journal(world.journal(), 5).unwrap(), entries);
}

/// A journal of the recorded run with every kind of entry. It stands for those that users have, so
/// it must never be written anew.
fn stored_version_1() -> String {
    fs::read_to_string(fixtures("journals").join("version-1.jsonl")).unwrap()
}

/// A field that did not exist when the line was stored must be null.
fn without_new_nulls(read: Value, stored: &Value) -> Value {
    let Value::Object(read) = read else { return read };
    let known =
        read.into_iter().filter(|(key, value)| !value.is_null() || stored.get(key).is_some());
    known.map(|(key, value)| (key.clone(), without_new_nulls(value, &stored[key]))).collect()
}

#[test]
fn a_stored_journal_of_version_1_opens_whole() {
    let (world, stored) = (World::new(), stored_version_1());
    fs::write(world.journal(), &stored).unwrap();
    let entries = world.caught_up();
    assert_eq!(entries.len(), stored.lines().count() - 1);
    for (entry, line) in entries.iter().zip(stored.lines().skip(1)) {
        let mut line: Value = serde_json::from_str(line).unwrap();
        line.as_object_mut().unwrap().remove("source");
        assert_eq!(without_new_nulls(json!(entry), &line), line);
    }
}

/// These are of the session in `browsed`, and must never be written anew either.
#[test]
fn later_stored_journals_open_whole_and_nothing_in_them_is_told_again() {
    for name in ["version-2.jsonl", "version-3.jsonl"] {
        let (world, stored) =
            (World::new(), fs::read_to_string(fixtures("journals").join(name)).unwrap());
        append(
            &world.path("p/made.jsonl"),
            fs::read(fixtures("browsed").join("made.jsonl")).unwrap(),
        );
        fs::write(world.journal(), &stored).unwrap();
        let entries = world.caught_up();
        assert_eq!(entries.len(), stored.lines().count() - 1, "{:?}", story(&entries));
        for (entry, line) in entries.iter().zip(stored.lines().skip(1)) {
            let mut line: Value = serde_json::from_str(line).unwrap();
            line.as_object_mut().unwrap().retain(|key, _| key != "source" && key != "rules");
            assert_eq!(without_new_nulls(json!(entry), &line), line);
        }
    }
}

#[test]
fn nothing_in_a_stored_journal_of_version_1_is_told_again() {
    let (world, stored) = (World::recorded("2.1.358"), stored_version_1());
    let (before_end, _) = stored.trim_end().rsplit_once('\n').unwrap();
    fs::write(world.journal(), before_end).unwrap();
    let timeline = world.resume(before_end.lines().count() as u64 - 1);
    assert_eq!(only(&news(&timeline), |kind| kind != "presence_changed"), [""; 0]);
    assert!(!timeline.has_ended());
}

#[test]
fn a_line_as_deep_as_any_file_may_be_is_read_back() {
    let world = World::new();
    world.team.send("bob", hive_core::Draft::new("Hello").extra("tree", "leaf")).unwrap();
    drop(world.follow());
    let tree = format!("{}{}", "[".repeat(510), "]".repeat(510));
    let journal = fs::read_to_string(world.journal()).unwrap();
    fs::write(world.journal(), journal.replace("\"leaf\"", &tree)).unwrap();
    assert_eq!(records(&world.caught_up())[0].extra["tree"].to_string(), tree);
}

#[test]
fn a_long_journal_is_read_in_order_and_its_damaged_line_is_named() {
    let world = World::new();
    world.team.send_many("bob", (0..300).map(|it| format!("{it} {}", "é".repeat(5000)))).unwrap();
    let entries = news(&world.follow());
    assert_eq!(world.hive.read_journal(world.journal(), 0).unwrap(), entries);

    let text = fs::read_to_string(world.journal()).unwrap();
    fs::write(world.journal(), text.replacen(r#""seq":290,"#, r#""seq":,"#, 1)).unwrap();
    let error = world.hive.read_journal(world.journal(), 0).unwrap_err();
    assert!(error.to_string().contains("line 291 of the journal is not JSON"), "{error}");
}

#[test]
fn a_line_without_end_is_refused_and_left_as_it_is() {
    let world = World::new();
    drop(world.follow_from_now());
    append(&world.journal(), r#"{"kind":"agent_text","text":""#);
    fs::File::options().write(true).open(world.journal()).unwrap().set_len(257 << 20).unwrap();
    let error = world.fresh_hive().resume_timeline(world.journal(), 0).unwrap_err();
    assert!(error.reason().ends_with("of the journal has over 268435456 bytes"), "{error}");
    let length = fs::metadata(world.journal()).unwrap().len();
    assert_eq!((error.kind(), length), (hive_core::ErrorKind::TooLarge, 257 << 20));
}
