use std::fs;

use hive_core::{ErrorKind, Hive, Limits, Options};
use proptest::prelude::*;

use crate::support::*;

#[test]
fn a_line_that_arrives_byte_by_byte_is_read_once_when_whole() {
    let world = World::new();
    for byte in lines(&[mail("bob", "Привет 🐝")]).bytes() {
        assert!(world.team.history().unwrap().is_empty());
        append(&world.lead_path(), [byte]);
    }
    assert_eq!(told(&world.team.history().unwrap()), ["bob>team-lead: Привет 🐝"]);
}

#[test]
fn junk_and_huge_lines_hide_nothing() {
    let world = World::new();
    append(&world.lead_path(), b"\n[1]\n{\"type\":\n\xff\xfe\n{\"type\":\"user\",\"message\":7}\n");
    append(&world.lead_path(), format!("{{\"a\":{}\n", "[".repeat(100_000)));
    world.lead_writes(&[mail("bob", &"x".repeat(4 << 20)), mail("bob", "after")]);
    assert_eq!(world.team.history().unwrap()[0].text.len(), 4 << 20);

    let options = Options::new().limits(Limits::new().max_file_bytes(1 << 20));
    let team = Hive::open_with(&world.root, options).unwrap().team("ops").unwrap();
    team.history().unwrap();
    world.lead_writes(&[mail("bob", "last")]);
    let history = team.history().unwrap();
    assert_eq!(told(&history), ["bob>team-lead: after", "bob>team-lead: last"]);
    assert_eq!(
        history.problems().iter().map(|p| p.kind).collect::<Vec<_>>(),
        [ErrorKind::TooLarge]
    );
}

#[test]
fn a_transcript_that_is_cut_rewritten_or_removed_is_counted_afresh() {
    let world = World::new();
    world.bob_writes(&[response("b", "m", 1000, 1)]);
    let input = || world.team.usage_report().unwrap().total.input_tokens;
    for (rows, expected) in [(&[1, 2][..], 1003), (&[4], 1004), (&[8, 16, 32], 1056)] {
        let rows: Vec<_> = rows.iter().map(|n| response(&n.to_string(), "m", *n, 1)).collect();
        append(&world.lead_path(), "");
        fs::write(world.lead_path(), lines(&rows)).unwrap();
        assert_eq!(input(), expected);
    }
    fs::remove_file(world.lead_path()).unwrap();
    assert_eq!(input(), 1000);
}

#[test]
fn a_refresh_does_not_read_the_old_rows_again() {
    let world = World::new();
    world.lead_writes(&[response("a", "m", 111, 1), turn("padding")]);
    world.team.usage_report().unwrap();
    let text = fs::read_to_string(world.lead_path()).unwrap();
    fs::write(world.lead_path(), text.replace(":111,", ":999,")).unwrap();
    world.lead_writes(&[response("b", "m", 1, 1)]);
    assert_eq!(world.team.usage_report().unwrap().total.input_tokens, 112);
}

#[test]
fn rows_are_read_from_an_offset() {
    let world = World::new();
    let read = |offset| world.hive.read_transcript(world.lead_path(), offset).unwrap();
    assert!(read(0).rows.is_empty());
    append(&world.lead_path(), "{\"n\":1}\njunk\n{\"n\":");
    let first = read(0);
    append(&world.lead_path(), "2}\n");
    let second = read(first.next_offset);
    assert_eq!((first.rows.len(), second.rows.len(), &second.rows[0]["n"]), (1, 1, &2.into()));
    for misfit in [3, u64::MAX] {
        assert_eq!((read(misfit).restarted, read(misfit).rows.len()), (true, 2));
    }
}

#[test]
fn a_folder_in_a_transcripts_place_is_a_problem() {
    let world = World::new();
    fs::create_dir_all(world.lead_path()).unwrap();
    assert_eq!(world.team.usage_report().unwrap().problems[0].kind, ErrorKind::Corrupt);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn damage_to_a_real_transcript_is_never_fatal(
        release in prop::sample::select(&RELEASES[..]),
        damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 40),
    ) {
        let world = World::recorded(release);
        for file in world.reopened().transcripts().unwrap() {
            let mut bytes = fs::read(&file.path).unwrap();
            damage.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
            fs::write(&file.path, bytes).unwrap();
        }
        world.team.history().unwrap();
        world.team.usage_report().unwrap();
        world.team.background_tracker().tasks().unwrap();
    }
}

#[test]
fn a_turn_that_has_ended_is_idleness_even_without_a_notification() {
    use hive_core::PresenceState::{Active, Idle};
    let world = World::new();
    let state = || world.team.presence().unwrap()[1].state;
    let last = says("Done");
    world.bob_writes(&[
        with(mail("team-lead", "go"), serde_json::json!({"timestamp": last["timestamp"]})),
        last,
    ]);
    assert_eq!(state(), Idle);
    world.bob_writes(&[mail("team-lead", "more")]);
    assert_eq!(state(), Active);
}

#[test]
fn a_row_torn_at_any_byte_is_listed_and_the_row_after_it_is_read() {
    let torn = call("t", "Bash", serde_json::json!({"command": "echo \"{}\\\" }"})).to_string();
    for cut in 1..torn.len() {
        let world = World::new();
        append(&world.lead_path(), &torn[..cut]);
        world.lead_writes(&[mail("bob", "red {\"\\")]);
        let history = world.team.history().unwrap();
        assert_eq!(told(&history), ["bob>team-lead: red {\"\\"], "{cut}");
        let rows = world.hive.read_transcript(world.lead_path(), 0).unwrap();
        assert_eq!(
            (history.problems().len(), rows.rows.len(), rows.problems.len()),
            (1, 1, 1),
            "{cut}"
        );
    }
}

#[test]
fn a_byte_order_mark_crlf_or_a_lost_newline_loses_nothing() {
    let world = World::new();
    let [a, b, c] = ["a", "b", "c"].map(|text| mail("bob", text));
    append(&world.lead_path(), format!("\u{feff}{a}\r\n{b}{c}\n"));
    let history = world.team.history().unwrap();
    assert_eq!((history.len(), history.problems()), (3, &[][..]));
}

#[test]
fn a_last_line_that_stays_without_its_newline_is_listed_until_it_is_whole_and_then_read_once() {
    let (world, line) = (World::new(), mail("bob", "hi").to_string());
    let found = || world.team.history().map(|it| (it.len(), it.problems().len())).unwrap();
    for (part, expected) in [(&line[..40], (0, 1)), (&line[40..], (1, 0))] {
        append(&world.lead_path(), part);
        assert_eq!(found(), (0, 0));
        set_modified(&world.lead_path(), 1_000_000);
        assert_eq!(found(), expected);
    }
    append(&world.lead_path(), format!("\n{}\n", mail("bob", "more")));
    assert_eq!(found(), (2, 0));
}

#[test]
fn every_handle_of_a_hive_shares_what_has_been_read() {
    let world = World::new();
    world.lead_writes(&[response("a", "m", 111, 1), turn("padding")]);
    drop(world.hive.watch().unwrap());
    let text = fs::read_to_string(world.lead_path()).unwrap();
    fs::write(world.lead_path(), text.replace(":111,", ":999,")).unwrap();
    let inputs = [
        world.reopened().usage_report().unwrap().total.input_tokens,
        world.hive.session(SESSION).unwrap().usage_report().unwrap().total.input_tokens,
        world.hive.usage_by_session().unwrap()[SESSION].input_tokens,
        world.fresh_hive().usage_by_session().unwrap()[SESSION].input_tokens,
    ];
    assert_eq!(inputs, [111, 111, 111, 999]);
}

#[test]
fn threads_that_share_the_index_each_see_every_row_once() {
    let world = World::new();
    world.lead_writes(&[turn("go")]);
    let readers: [&(dyn Fn() -> u64 + Sync); 3] = [
        &|| world.hive.usage_by_session().unwrap().values().map(|it| it.requests).sum(),
        &|| world.reopened().usage_report().unwrap().total.requests,
        &|| world.team.history().unwrap().len() as u64,
    ];
    std::thread::scope(|scope| {
        for read in readers {
            scope.spawn(move || {
                let (mut last, started) = (0, std::time::Instant::now());
                while last < 200 && started.elapsed() < LONG {
                    let now = read();
                    assert!((last..=200).contains(&now), "{now} after {last}");
                    last = now;
                }
                assert_eq!(last, 200);
            });
        }
        for number in 0..200 {
            let rows = [mail("bob", "ok"), in_process(SESSION, answer(1))];
            world.session_writes(&(number / 20).to_string(), &rows);
        }
    });
}

#[test]
fn rows_keep_their_order_over_many_batches_and_junk_never_passes_for_the_end() {
    let world = World::new();
    let row = |number: u64| format!("{{\"n\":{number},\"text\":\"{}\"}}\n", "é".repeat(500));
    append(&world.lead_path(), String::from_iter((0..5000).map(row)));
    append(&world.lead_path(), format!("{}\n", "junk".repeat(250)).repeat(9000));
    append(&world.lead_path(), row(5000));

    let (mut numbers, mut offset) = (Vec::new(), 0);
    loop {
        let batch = world.hive.read_transcript(world.lead_path(), offset).unwrap();
        if batch.rows.is_empty() {
            break;
        }
        numbers.extend(batch.rows.iter().map(|row| row["n"].as_u64().unwrap()));
        offset = batch.next_offset;
    }
    assert_eq!(numbers, Vec::from_iter(0..=5000));
}
