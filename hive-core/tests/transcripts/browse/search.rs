//! Searching the transcripts.

use hive_core::{CancelToken, ErrorKind, SearchKind::*, SearchQuery, Timestamp};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::*;

fn snippets(world: &World, query: impl Into<SearchQuery>) -> Vec<String> {
    world.hive.search(query).unwrap().into_iter().map(|hit| hit.snippet).collect()
}

#[test]
fn it_finds_each_kind_of_text_and_no_key_or_copy() {
    let world = World::new();
    let input = json!({"needle": "no", "edits": [{"new": "3 needle"}]});
    let details = with(returns("x", "4 NEEDLE, needle"), json!({"toolUseResult": "needle"}));
    let rows = [
        turn("1 Needle"),
        thinks("2 needle"),
        call("x", "needle", input),
        details,
        says("5 needle"),
    ];
    world.lead_writes(&Vec::from_iter(
        rows.into_iter().zip((1..=5).rev()).map(|(row, age)| ago(age, row)),
    ));
    world.lead_writes(&[
        json!({"type": "api-request", "message": {"content": "needle"}}),
        with(turn("needle"), json!({"isMeta": true})),
    ]);
    let hits = world.hive.search("needle").unwrap();
    assert_eq!(
        Vec::from_iter(hits.iter().map(|hit| hit.kind)),
        [Text, ToolResult, ToolInput, Thinking, Prompt]
    );
    assert_eq!(
        snippets(&world, SearchQuery::new("needle").kinds([Prompt, Thinking])),
        ["2 needle", "1 Needle"]
    );
    for hit in &hits {
        let session = world.hive.session(&hit.session_id).unwrap();
        assert!(session.content(&hit.cursor).unwrap().text.contains(&hit.snippet));
        for query in [page().at(&hit.cursor), page().before(&hit.cursor).last(1)] {
            assert_eq!(session.conversation(query).unwrap()[0].prompt.as_deref(), Some("1 Needle"));
        }
    }
}

#[test]
fn it_matches_the_text_in_any_case_and_not_its_spelling() {
    let world = World::new();
    world.lead_writes(&[
        says("say \"Ärger\"\nin C:\\new ΣΟΦΌΣ"),
        command("/review"),
        turn("<bash-input>ls</bash-input>"),
    ]);
    append(
        &world.lead_path(),
        lines(&[says("É/<b>😀")]).replace("É/<b>😀", r"\u00c9\/\u003cb>\ud83d\ude00"),
    );
    for phrase in ["\"ärger\"\nIN", r"c:\new", "σοφός", "é/<B>😀", "/review all", "!ls", "\""]
    {
        assert_eq!(snippets(&world, phrase).len(), 1, "{phrase}");
    }
    for phrase in ["nin c", r#"\""#, "u00c9", "command-name", "s.y"] {
        assert_eq!(snippets(&world, phrase), [""; 0], "{phrase}");
    }
    world.lead_writes(&[says(&format!("{0}\nhere\t{0}", "é".repeat(200)))]);
    assert_eq!(snippets(&world, "here"), [format!("{0} here {0}", "é".repeat(79))]);
}

#[test]
fn a_number_is_found_as_written_and_so_is_a_command_whose_arguments_start_with_a_tag() {
    let world = World::new();
    let tagged = turn("<command-name>/fix</command-name><command-args><b></command-args>");
    let rows = lines(&[tagged, call("x", "Fit", json!({"rates": [true, "N"], "steps": 20}))]);
    append(&world.lead_path(), rows.replace(r#""N""#, "0.000001"));
    assert_eq!(snippets(&world, "0.000001"), ["0.000001"]);
    assert_eq!(snippets(&world, "20"), ["20"]);
    assert_eq!(snippets(&world, "fix <b"), ["/fix <b>"]);
    assert_eq!([snippets(&world, "true"), snippets(&world, "steps")], [[""; 0]; 2]);
}

#[test]
fn the_newest_come_first_across_sessions_within_the_filters() {
    let world = World::new();
    for age in (0..60).rev() {
        let cwd = json!({"cwd": world.root.path().join(format!("app{}", age % 2))});
        let row = with(says(&format!("hit {age} {}", " ".repeat(9000))), cwd);
        world.session_writes(&format!("s{}", age % 6), &[ago(age * 3600, row)]);
    }
    let ages = |query| snippets(&world, query).join(" ").replace("hit ", "");
    let (query, hours_ago) = (
        || SearchQuery::new("hit"),
        |hours: i64| {
            Timestamp::from_second(Timestamp::now().as_second() - hours * 3600 - 60).unwrap()
        },
    );
    assert_eq!(ages(query().limit(8)), "0 1 2 3 4 5 6 7");
    assert_eq!(ages(query().limit(3).folder(world.root.path().join("app1"))), "1 3 5");
    assert_eq!(ages(query().since(hours_ago(22)).until(hours_ago(19))), "20 21 22");
    assert_eq!((snippets(&world, query()).len(), ages(query().limit(0))), (60, String::new()));
}

#[test]
fn a_subagents_rows_are_found_once_in_its_file_or_in_their_copies() {
    let (world, own) = (World::new(), says("own word"));
    world.lead_writes(&[turn("go"), progress("a1", &own), progress("a2", &says("copied word"))]);
    world.nested_writes("a1", &[turn("help"), own]);
    let hits = world.hive.search("word").unwrap();
    let opened = hits
        .iter()
        .map(|hit| story(&world.session().conversation(page().at(&hit.cursor)).unwrap()).concat());
    let found = Vec::from_iter(hits.iter().map(|hit| hit.subagent.as_deref().unwrap()).zip(opened));
    assert_eq!(found, [("a2", "-: copied word".into()), ("a1", "help: own word".into())]);
}

#[test]
fn a_damaged_row_a_bad_phrase_and_a_cancellation_are_told() {
    let world = World::new();
    append(&world.lead_path(), r#"{"type":"user","message":{"content":"a lost word"#);
    world.lead_writes(&[says("a word")]);
    let hits = world.hive.search("word").unwrap();
    assert_eq!((hits.len(), hits.problems().len()), (1, 1));

    let token = CancelToken::new();
    token.cancel();
    let errors = [
        world.hive.search(""),
        world.hive.search("x".repeat(1001)),
        world.hive.with_cancel(&token).search("word"),
    ];
    assert_eq!(
        errors.map(|it| it.unwrap_err().kind()),
        [ErrorKind::InvalidInput, ErrorKind::TooLarge, ErrorKind::Cancelled]
    );
    assert!(world.hive.search("é".repeat(1000)).unwrap().is_empty());
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_spelling_of_a_row_hides_a_phrase_that_its_text_has(
        texts in prop::collection::vec((r#"[akKéÉ😀 "\\/<\n]{1,12}"#, any::<u16>()), 20),
        phrase in r#"[AkÉ😀 "\\/<\n]{1,3}"#,
    ) {
        let world = World::new();
        for (text, escaped) in &texts {
            let spell = |(at, c): (usize, char)| match escaped >> at & 1 {
                0 => json!(c).to_string().replacen('"', "", 1).strip_suffix('"').unwrap().to_owned(),
                _ => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04X}")).collect(),
            };
            let spelled = String::from_iter(text.chars().enumerate().map(spell));
            append(&world.lead_path(), lines(&[says("TEXT")]).replace("TEXT", &spelled));
        }
        let expected = texts.iter().filter(|(text, _)| text.to_lowercase().contains(&phrase.to_lowercase()));
        prop_assert_eq!(snippets(&world, &phrase).len(), expected.count());
    }
}

#[test]
fn a_hit_opens_in_whichever_of_a_sessions_folders_it_is() {
    let world = World::new();
    world.lead_writes(&[ago(60, turn("early word"))]);
    append(&world.path(&format!("q/{SESSION}.jsonl")), lines(&[turn("late word")]));
    let (session, hits) = (world.session(), world.hive.search("word").unwrap());
    let opened = hits.iter().flat_map(|it| session.conversation(page().at(&it.cursor)).unwrap());
    assert_eq!(story(&Vec::from_iter(opened)), ["late word:", "early word:"]);
    assert_eq!(session.content(&hits[1].cursor).unwrap().text, "early word");
}
