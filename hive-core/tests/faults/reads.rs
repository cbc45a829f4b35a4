//! Fails each system call of a read in turn. It gives the right answer, or says that it failed.

use std::{fs, time::Duration};

use hive_core::{ErrorKind, Hive, Receipt, Result, TaskUpdate, Team, Timestamp, WatchOptions};
use serde_json::json;

use crate::{
    files::{BOB, CONFIG, Root, T3, T4, row, task},
    writer::{Fault, Outcome, Writer, let_files_age},
};

type Read = fn(&Hive, &Team) -> Result<String>;

macro_rules! reads {
    ($($name:ident: |$hive:pat_param, $team:pat_param| $call:expr => $shows:literal;)*) => {
        pub(crate) fn named(name: &str) -> Option<Read> {
            match name {
                $(stringify!($name) => Some(|$hive, $team| Ok(format!("{:?}", $call))),)*
                _ => None,
            }
        }

        mod every_fault_gives_the_right_answer_or_an_error_in {
            $(#[test]
            fn $name() {
                super::fail_each_call(stringify!($name), $shows);
            })*
        }
    };
}

// They start from `root`. The right answer shows the text after the arrow.
reads! {
    teams: |hive, _| hive.teams()? => r#"["crew", "other"]"#;
    task_lists: |hive, _| hive.task_lists()? => r#"["crew"]"#;
    team_for_session: |hive, _| hive.team_for_session("s")?.name() => "crew";
    team_for_directory: |hive, _| hive.team_for_directory(hive.root())?.name() => "crew";
    members: |_, team| team.members()? => "bob";
    unread: |_, team| team.inbox("bob")?.unread()? => "unread";
    list: |_, team| team.tasks().list()? => r#"id: "4""#;
    ready: |_, team| team.tasks().ready()? => r#"id: "1""#;
    to_mermaid: |_, team| team.tasks().to_mermaid()? => "t3 --> t4";
    nothing_to_claim: |_, team| team.tasks().claim_next("eve")? => "None";
    a_cycle: |_, team| refusal(team.tasks().update("1", TaskUpdate::new().add_blocked_by(["4"])))? => "InvalidInput";
    nothing_to_reclaim: |_, team| team.as_lead()?.reclaim_tasks()? => "[]";
    nothing_to_wait_for: |_, team| team.as_lead()?.wait_until_done_with(["5"], Duration::ZERO)? => "()";
    presence: |_, team| team.presence()? => "IdleNotification";
    history: |_, team| team.history()? => "from a transcript";
    usage: |_, team| team.usage()? => "output_tokens: 7";
    session: |hive, _| hive.session("s")?.usage_report()? => "output_tokens: 7";
    message_state: |_, team| team.message_state(&receipt())? => "Queued";
    watch: |hive, _| hive.watch_with(WatchOptions::new().polling(true))?.snapshot()? => "unread";
    doctor: |hive, _| hive.doctor()? => "StrandedMail";
}

const TIME: &str = "2026-02-18T02:37:16.890Z";

fn receipt() -> Receipt {
    Receipt::new("unread", "bob", "team-lead", "unread", TIME.parse::<Timestamp>().unwrap())
}

/// The kind of error with which a write is refused.
fn refusal<T>(result: Result<T>) -> Result<Option<ErrorKind>> {
    match result {
        Err(error) if error.kind() == ErrorKind::Io => Err(error),
        other => Ok(other.err().map(|error| error.kind())),
    }
}

/// [`Root::new`] with a second team and transcripts. Each of the tasks 1 to 4 blocks the next, and
/// only the waiter says so from 2 on. The member `ada` is only in an app's roster.
fn root() -> Root {
    let root = Root::in_memory();
    for folder in ["teams/other/inboxes", "projects/p/s/subagents"] {
        fs::create_dir_all(root.join(folder)).unwrap();
    }
    let mut config = root.read(CONFIG);
    config["leadSessionId"] = "s".into();
    config["members"][0]["cwd"] = json!(root.path());
    let [mut third, mut fourth] = [task("3"), task("4")];
    (third["blockedBy"], fourth["blockedBy"]) = (json!(["2"]), json!(["3"]));
    fourth["owner"] = "ada".into();
    let idle = json!({"from": "bob", "text": r#"{"type":"idle_notification"}"#, "timestamp": TIME});
    let files = [
        (CONFIG, config),
        (T3, third),
        (T4, fourth),
        ("teams/crew/members.meta.json", json!({"members": [{"name": "ada"}]})),
        (&BOB.replace("bob", "team-lead"), json!([idle])),
        ("teams/other/config.json", json!({"members": []})),
        ("teams/other/inboxes/gone.json", json!([row("stranded", false)])),
        ("projects/p/s/subagents/agent-a1.meta.json", json!({"agentType": "bob", "name": "bob"})),
    ];
    files.iter().for_each(|(file, value)| root.write(file, value));

    let early = "2026-02-18T02:00:00.000Z";
    let frame =
        "<teammate-message teammate_id=\"team-lead\">\nfrom a transcript\n</teammate-message>";
    let heard =
        json!({"type": "user", "uuid": "u", "timestamp": early, "message": {"content": frame}});
    let message = json!({"id": "m", "model": "x", "content": [], "usage": {"output_tokens": 7}});
    let spent = json!({"type": "assistant", "timestamp": early, "message": message});
    fs::write(root.join("projects/p/s.jsonl"), format!("{spent}\n")).unwrap();
    fs::write(root.join("projects/p/s/subagents/agent-a1.jsonl"), format!("{heard}\n")).unwrap();
    root
}

fn fail_each_call(read: &str, shows: &str) {
    const DENIED: Fault = Fault::Once("error=EACCES");
    let root = root();
    let_files_age();
    let mut clean = Writer::start(&root, read, &[]);
    let right = clean.finish();
    assert!(matches!(&right, Outcome::Answered(answer) if answer.contains(shows)), "{right:?}");

    let (mut runs, mut errors) = (0, 0);
    for call in clean.calls() {
        for fault in call.failures().chain(call.is("open", "").then_some(DENIED)) {
            let outcome = Writer::start(&root, read, &[&call.injection(fault)]).finish();
            let is_true = match &outcome {
                Outcome::Failed { written, message } => !written && message.starts_with("io: "),
                // One file that may not be read can be a listed problem.
                Outcome::Answered(answer) if fault == DENIED && answer.contains("denied") => true,
                answer => *answer == right,
            };
            assert!(is_true, "{fault:?} at {}\ngave {outcome:?}\nand not {right:?}", call.line);
            (runs, errors) = (runs + 1, errors + usize::from(outcome != right));
        }
    }
    println!("{read}: {runs} runs, {errors} errors");
    assert!(errors * 2 >= runs, "the faults missed");
}
