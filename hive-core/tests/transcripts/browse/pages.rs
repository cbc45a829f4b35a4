//! Paging through a conversation.

use std::{fs, process};

use hive_core::ErrorKind;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::*;

fn numbered(count: usize) -> World {
    let world = World::new();
    world.lead_writes(&chain(None, (0..count).flat_map(|n| [turn(&n.to_string()), says("ok")])));
    world
}

#[test]
fn a_page_starts_at_either_end_or_at_a_cursor() {
    let (session, _world) = numbered(5).session_and_root();
    let all = session.conversation(()).unwrap();
    let (turn, item) = (&all[2].cursor, &all[2].items[0].cursor);
    for (query, expected) in [
        (page().last(2), "34"),
        (page().limit(2), "01"),
        (page().last(0), ""),
        (page().last(9), "01234"),
        (page().before(turn), "01"),
        (page().before(turn).last(1), "1"),
        (page().before(item).last(2), "12"),
        (page().after(turn).limit(1), "3"),
        (page().after(item), "34"),
        (page().at(item).limit(2), "23"),
        (page().at(turn).last(9), "234"),
        (page().after(turn).before(turn), ""),
    ] {
        let turns = session.conversation(query.clone()).unwrap();
        assert_eq!(
            String::from_iter(turns.into_iter().filter_map(|it| it.prompt)),
            expected,
            "{query:?}"
        );
    }
}

impl World {
    fn session_and_root(self) -> (Session, Self) {
        (self.session(), self)
    }
}

#[test]
fn a_cursor_that_is_not_of_this_transcript_is_refused() {
    let (session, world) = numbered(2).session_and_root();
    let stale = session.conversation(()).unwrap()[0].cursor.clone();
    fs::write(world.lead_path(), lines(&chain(None, [turn("new"), says("ok")]))).unwrap();
    assert_eq!(story(&session.conversation(()).unwrap()), ["new: ok"]);
    for cursor in
        [&*stale, "", "7", "7-0", "99999999999-0", "0-0-x", "0-0@../x", "18446744073709551615-0"]
    {
        for error in
            [session.conversation(page().before(cursor)).err(), session.content(cursor).err()]
        {
            assert_eq!(error.unwrap().kind(), ErrorKind::InvalidInput, "{cursor}");
        }
    }
    assert_eq!(
        session.conversation(page().last(1).limit(1)).unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
}

#[test]
fn the_last_page_reads_nothing_of_a_long_files_start() {
    let world = World::new();
    append(&world.lead_path(), "{\"a damaged\":\"first line\n");
    let padding = "x".repeat(10_000);
    world.lead_writes(&chain(None, (0..300).flat_map(|_| [turn("go"), says(&padding)])));
    let mut unlinked = compaction(&json!({"uuid": "never written"}), "so far");
    unlinked[0]["compactMetadata"]["trigger"] = "auto".into();
    unlinked[0]["version"] = "2.1.62".into();
    world.lead_writes(&[unlinked.clone(), chain(unlinked.last(), [says("ok")])].concat());
    let problems = |query| world.session().conversation(query).unwrap().problems().len();
    assert_eq!((problems(page().last(20)), problems(page())), (0, 1));
    assert_eq!(world.story().len(), 300);
}

#[test]
fn a_session_is_read_from_its_announcement_on_and_a_row_once_it_is_whole() {
    let world = World::new();
    world.register(process::id(), SESSION, json!({"status": "busy"}));
    let session = world.session();
    let now = || session.conversation(page().last(5)).unwrap();
    assert!(now().is_empty() && session.changes().unwrap().is_empty());

    let text = lines(&[turn("go"), says("ok")]);
    let cuts = [0, 10, text.len() - 10, text.len() - 1, text.len()];
    for (cut, expected) in cuts.windows(2).zip(["", "go:", "go: ok", "go: ok"]) {
        append(&world.lead_path(), &text[cut[0]..cut[1]]);
        assert_eq!((&*story(&now()).concat(), now().problems()), (expected, &[][..]));
    }
}

#[test]
fn a_line_over_the_limit_is_skipped_with_a_problem() {
    let world = World::new();
    world.lead_writes(&chain(None, [turn("a"), says(&"x".repeat(700_000)), turn("b"), says("B")]));
    let limits = hive_core::Limits::new().max_file_bytes(2000);
    let hive =
        hive_core::Hive::open_with(&world.root, hive_core::Options::new().limits(limits)).unwrap();
    let turns = hive.session(SESSION).unwrap().conversation(()).unwrap();
    assert_eq!(
        (story(&turns), turns.problems()[0].kind),
        (vec!["a:".into(), "b: B".into()], ErrorKind::TooLarge)
    );
    assert_eq!(hive.search("x").unwrap().problems()[0].kind, ErrorKind::TooLarge);
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// The rows are long, so that a page needs only some of them.
    #[test]
    fn pages_from_either_end_add_up_to_the_whole(
        script in prop::collection::vec((0..9_u8, 0..40_usize, 0..3_usize), 1..120),
        size in 1..5_usize,
    ) {
        let (world, mut rows) = (World::new(), Vec::<Value>::new());
        let kept = {
            append(&world.lead_path(), "");
            world.session()
        };
        for (number, (kind, back, length)) in script.into_iter().enumerate() {
            let (id, text) = (number.to_string(), "x".repeat(length * 20_000 + 1));
            let parent = rows.iter().nth_back(if back < 4 { back * 3 } else { 0 }).or(rows.last());
            let new = match kind {
                0 | 1 => chain(parent, [turn(&id)]),
                2 | 3 => chain(parent, [says(&text)]),
                4 | 5 => chain(parent, [part(&id, &id, "Read"), returns(&id, text)]),
                6 => chain(parent, [command("/model")]),
                7 => chain(parent, [stand_in()]),
                _ => compaction(parent.unwrap_or(&Value::Null), &text),
            };
            world.lead_writes(&new);
            rows.extend(new);
            if number % 16 == 0 {
                kept.conversation(page().last(1)).unwrap();
            }
        }
        let whole = world.session().conversation(()).unwrap().into_vec();
        prop_assert_eq!(&kept.conversation(()).unwrap().into_vec(), &whole);

        let (mut backwards, mut forwards) = (Vec::<Turn>::new(), Vec::<Turn>::new());
        loop {
            let query = backwards.first().map_or(page(), |turn| page().before(&turn.cursor));
            let earlier = world.session().conversation(query.last(size)).unwrap();
            let query = forwards.last().map_or(page(), |turn| page().after(&turn.cursor));
            let later = world.session().conversation(query.limit(size)).unwrap();
            if earlier.is_empty() && later.is_empty() {
                break;
            }
            backwards.splice(..0, earlier);
            forwards.extend(later);
        }
        prop_assert!(backwards == whole && forwards == whole, "{:.20?}", [&backwards, &forwards, &whole].map(|it| {
            Vec::from_iter(it.iter().map(|turn| (turn.prompt.clone(), turn.items.len(), turn.outcome)))
        }));
    }
}

#[test]
fn a_long_files_last_page_has_the_rows_that_follow_a_lost_one() {
    let world = World::new();
    let long = with(says("One"), json!({"padding": " ".repeat(600 << 10)}));
    let rows = [turn("1"), long, turn("2"), says("Two"), turn("3"), thinks("lost"), says("Three")];
    let mut rows = chain(None, rows);
    rows[5] = json!({"type": "last-prompt", "leafUuid": rows[4]["uuid"]});
    world.lead_writes(&rows);
    assert_eq!(world.story(), ["1: One", "2: Two", "3: Three"]);
    assert_eq!(story(&world.session().conversation(page().last(1)).unwrap()), ["3: Three"]);
}
