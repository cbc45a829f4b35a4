//! The examples, run as a user runs them.

use std::{
    env,
    io::{BufRead, BufReader},
    path::Path,
    process::{Command, Stdio},
};

use hive_core::{NewTask, TeamOptions};
use serde_json::json;

use crate::support::*;

fn example(name: &str, home: &Path) -> Command {
    let profile = env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned();
    let path = profile.join("examples").join(name).with_extension(env::consts::EXE_EXTENSION);
    assert!(path.exists(), "`cargo test --test` builds no examples: run `cargo build --examples`");
    let mut command = isolated(Command::new(path), home);
    command.env("TMPDIR", home).env("TMP", home);
    command
}

#[test]
fn the_tour_finishes_its_board_shows_the_mail_and_cleans_up() {
    let home = tempfile::tempdir().unwrap();
    let output = example("tour", home.path()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let shown = String::from_utf8(output.stdout).unwrap();
    let counts = ["completed", "Mail for", "Finished"].map(|word| shown.matches(word).count());
    assert_eq!(counts, [6, 4, 18], "{shown}");
    assert!(tree(home.path()).is_empty());
}

#[cfg(all(feature = "run-tasks", feature = "testing"))]
#[test]
fn the_backlog_gets_done_and_cleans_up() {
    let home = tempfile::tempdir().unwrap();
    let mut backlog = example("backlog", home.path());
    let output = backlog.env("PATH", env::var_os("PATH").unwrap()).output().unwrap();
    let shown = String::from_utf8(output.stdout).unwrap();
    for words in ["waiting", "conflicts with the branch", "has a TODO", "Tasks: 4 completed"] {
        assert!(shown.contains(words) && output.status.success(), "{shown}");
    }
    assert!(tree(home.path()).is_empty());
}

#[test]
fn send_reaches_the_named_team_or_says_why_not() {
    let (world, home) = (World::new(), tempfile::tempdir().unwrap());
    let send = |arguments: &[&str]| {
        let mut command = example("send", home.path());
        let output =
            command.env("CLAUDE_CONFIG_DIR", world.root.path()).args(arguments).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    assert_eq!(send(&["crew", "bob", "hello", "there"]), (0, String::new()));
    assert!(matches!(send(&["crow", "bob", "hi"]), (1, error) if error.contains("teams: crew")));
    assert!(matches!(send(&["crew", "bob"]), (2, error) if error.starts_with("usage")));
    assert_eq!(world.texts("bob"), ["hello there"]);
}

#[test]
fn the_monitor_draws_members_tokens_board_and_mail() {
    let (world, home) = (World::new(), tempfile::tempdir().unwrap());
    world.team.update_config(TeamOptions::new().lead_session_id("lead")).unwrap();
    let usage = json!({"input_tokens": 100, "cache_read_input_tokens": 20, "output_tokens": 7});
    let message = json!({"id": "m", "model": "x", "content": [], "usage": usage});
    let row = json!({"type": "assistant", "timestamp": TIME, "message": message});
    world.put("projects/p/lead.jsonl", format!("{row}\n"));
    world.tasks.create("Design").unwrap();
    world.tasks.create(NewTask::new("Build").blocked_by(["1"])).unwrap();
    world.tasks.claim("1", "bob").unwrap();
    world.team.join("bob").unwrap().send("team-lead", "two\nlines\x1b[2J").unwrap();

    let mut monitor = example("monitor", home.path());
    monitor.env("CLAUDE_CONFIG_DIR", world.root.path());
    assert_eq!(monitor.output().unwrap().status.code(), Some(2));
    let shown = String::from_utf8(monitor.args(["crew", "--once"]).output().unwrap().stdout);
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let expected = [
        "crew tokens in tokens out last tool",
        "team-lead idle 120 7",
        "bob active 0 0",
        "",
        "Board",
        "#1 in progress bob Design",
        "#2 blocked Build",
        "",
        "Mail",
        "bob → team-lead queued two lines [2J",
    ];
    assert_eq!(shown.unwrap().lines().map(words).collect::<Vec<_>>(), expected);
}

#[test]
fn the_monitor_redraws_until_the_team_ends() {
    let (world, home) = (World::new(), tempfile::tempdir().unwrap());
    let mut command = example("monitor", home.path());
    command.env("CLAUDE_CONFIG_DIR", world.root.path()).arg("crew").stdout(Stdio::piped());
    let mut monitor = command.spawn().unwrap();
    let mut lines = BufReader::new(monitor.stdout.take().unwrap()).lines();
    let mut shows = |text| assert!(lines.any(|line| line.unwrap().contains(text)), "{text}");
    shows("Mail");
    world.team.send("bob", "Something new").unwrap();
    shows("Something new");
    world.team.force_delete().unwrap();
    shows("The team has ended");
    assert!(monitor.wait().unwrap().success());
}
