//! Browsing, with input at and past its limits.

use hive_core::{ErrorKind, Hive, Limits, Options, SessionQuery, UsageKey, UsageQuery};

use super::*;

#[test]
fn a_page_can_have_any_size_and_a_long_cursor_is_refused_briefly() {
    let world = World::new();
    world.lead_writes(&[turn("Go"), says("Done")]);
    for query in [page().last(usize::MAX), page().limit(usize::MAX)] {
        assert_eq!(story(&world.session().conversation(query).unwrap()), ["Go: Done"]);
    }
    assert_eq!(world.hive.sessions_with(SessionQuery::new().limit(usize::MAX)).unwrap().len(), 1);
    for cursor in ["9".repeat(1 << 20), format!("0-0@{}", "a".repeat(1 << 20))] {
        let error = world.session().content(&cursor).unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidInput && error.reason().len() < 200);
    }
}

#[test]
fn edits_that_double_a_file_again_and_again_give_a_diff_that_is_not_exact() {
    let world = World::new();
    let double = json!({"old_string": "a", "new_string": "aa", "replace_all": true});
    let input = json!({"file_path": "/a.txt", "edits": vec![double; 60]});
    world.lead_writes(&[call("1", "MultiEdit", input), result("1", json!({"originalFile": "a"}))]);
    let options = Options::new().limits(Limits::new().max_file_bytes(1 << 16));
    let session = Hive::open_with(&world.root, options).unwrap().session(SESSION).unwrap();
    let change = &session.changes().unwrap()[0];
    assert_eq!((change.is_exact, change.added, change.removed), (false, 60, 60));
}

#[test]
fn a_key_that_is_given_many_times_groups_as_it_does_once() {
    let world = World::new();
    world.lead_writes(&[response("1", "large", 1, 2), response("2", "small", 1, 2)]);
    let groups =
        |count| world.hive.usage(UsageQuery::new().by(vec![UsageKey::Model; count])).unwrap();
    assert_eq!((groups(100_000), groups(1).len()), (groups(1), 2));
}
