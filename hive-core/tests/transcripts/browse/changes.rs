//! The diffs of what a session has changed.

use hive_core::FileChange;

use super::*;

fn edit(id: &str, [old, new]: [&str; 2], original: Option<&str>) -> [Value; 2] {
    let input = json!({"file_path": "/a.txt", "old_string": old, "new_string": new});
    [call(id, "Edit", input), result(id, json!({"originalFile": original}))]
}

fn only_change(world: &World) -> FileChange {
    let [change] = world.session().changes().unwrap().into_vec().try_into().unwrap();
    change
}

#[test]
fn a_files_edits_are_one_diff_with_its_own_tabs_and_last_line() {
    let world = World::new();
    world.lead_writes(&edit("1", ["two", "2"], Some("one\ntwo\n\tthree")));
    world.nested_writes("a1", &edit("2", ["one", ""], None));
    let mut refused = edit("3", ["three", "3"], None);
    refused[1]["message"]["content"][0]["is_error"] = true.into();
    world.lead_writes(&refused);
    let change = only_change(&world);
    let hunk = "@@ -1,3 +1,2 @@\n-one\n-two\n+2\n \tthree\n\\ No newline at end of file\n";
    assert_eq!(change.diff, format!("--- /a.txt\n+++ /a.txt\n{hunk}"));
    assert_eq!((change.added, change.removed, change.is_new, change.is_exact), (1, 2, false, true));
}

#[test]
fn what_something_else_changed_in_between_is_left_out() {
    let world = World::new();
    let write = call("1", "Write", json!({"file_path": "/a.txt", "content": "a\n"}));
    world.lead_writes(&[write, result("1", json!({"type": "create", "originalFile": null}))]);
    world.lead_writes(&edit("2", ["a", "A"], Some("a\ntheirs\n")));
    let (first, second) = ("@@ -0,0 +1 @@\n+a\n", "@@ -1,2 +1,2 @@\n-a\n+A\n theirs\n");
    let change = only_change(&world);
    assert_eq!(
        change.diff,
        format!("--- /dev/null\n+++ /a.txt\n{first}--- /a.txt\n+++ /a.txt\n{second}")
    );
    assert!(change.is_new && change.is_exact);
}

#[test]
fn an_edit_of_an_unknown_text_is_shown_once_and_marked() {
    let (world, rows) = (World::new(), edit("1", ["old", "new"], None));
    world.lead_writes(&rows.clone().map(|row| progress("a1", &row)));
    let copied = only_change(&world);
    assert_eq!((copied.diff.ends_with("@@\n-old\n+new\n"), copied.is_exact), (true, false));
    world.nested_writes("a1", &rows);
    world.nested_writes("a2", &rows);
    assert_eq!(only_change(&world), copied);
}

#[test]
fn an_edit_counts_if_its_result_was_written_first() {
    let world = World::new();
    // This result's call is lost, and a gateway has given its id to the next.
    world.lead_writes(&[ago(9, result("1", json!({"originalFile": "one, but older\n"})))]);
    let [call, result] = edit("1", ["one", "1"], Some("one\n"));
    world.lead_writes(&[result, call]);
    assert_eq!(only_change(&world).diff, "--- /a.txt\n+++ /a.txt\n@@ -1 +1 @@\n-one\n+1\n");
}

#[test]
fn a_path_cannot_pass_for_lines_of_the_diff() {
    let world = World::new();
    let write = call("1", "Write", json!({"file_path": "/a\n+forged", "content": "a\n"}));
    world.lead_writes(&[write, result("1", json!({"type": "create"}))]);
    assert_eq!(only_change(&world).diff.lines().nth(1), Some(r#"+++ "/a\n+forged""#));
}
