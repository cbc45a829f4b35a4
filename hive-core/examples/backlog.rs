//! Fake agents finish a task list in a temporary repository. On the way, two changes conflict, one fails
//! its check, and one agent meets a rate limit.

use std::{error::Error, fs, path::Path, process::Command, time::Duration};

use hive_core::{EntryKind, Hive, NewTask, RunTasksOptions, ScratchRoot, TimelineEntry};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result {
    let (scratch, repository) = (ScratchRoot::new()?, tempfile::tempdir()?);
    git(repository.path(), &["init", "-q"])?;
    git(repository.path(), &["commit", "-q", "--allow-empty", "-m", "Start"])?;

    let team = Hive::open(&scratch)?.create_team("release")?;
    let task = |subject, blockers: &[&str]| {
        let task = team.tasks().create(NewTask::new(subject).blocked_by(blockers.to_vec()))?;
        scratch.fake_agent(&format!("task-{}", task.id))
    };
    task("Design", &[])?.write_file("NEWS", "").say("We need a parser and a server");
    task("Write the parser", &["1"])?.write_file("NEWS", "A parser\n").say("It parses");
    let server = task("Write the server", &["1"])?;
    server.hit_rate_limit(Duration::from_secs(2)).write_file("NEWS", "A server\n").say("It serves");
    server.write_file("NEWS", "A parser\nA server\n").say("It serves, and both are in the news");
    let docs = task("Write the docs", &["2", "3"])?;
    docs.write_file("README", "TODO\n")
        .say("Done")
        .write_file("README", "Run it\n")
        .say("Now done");

    let options = RunTasksOptions::new().cwd(repository.path()).on_entry(show);
    let report = team.as_lead()?.run_tasks(options.check_by(|folder, _, _| check(folder)))?;
    println!("\n{report}");
    git(repository.path(), &["log", "--first-parent", "--oneline", "hive/release"])
}

fn check(folder: &Path) -> Result {
    match fs::read_to_string(folder.join("README")) {
        Ok(text) if text.contains("TODO") => Err("README has a TODO".into()),
        _ => Ok(()),
    }
}

fn show(entry: &TimelineEntry) {
    if let EntryKind::TaskChanged { task, before, .. } = &entry.kind
        && let Some(run) = &task.run
    {
        let is_new = |reason: &&str| {
            before.run.as_ref().is_none_or(|it| it.reason.as_deref() != Some(reason))
        };
        let reason = run.reason.as_deref().filter(is_new).unwrap_or_default().replace('\n', " ");
        println!("{}", format!("{:<18}{:<11}{reason}", task.subject, run.stage).trim_end());
    }
}

fn git(folder: &Path, args: &[&str]) -> Result {
    let settings = ["user.name=Hive", "user.email=hive@localhost", "commit.gpgSign=false"];
    let mut command = Command::new("git");
    command.arg("--no-pager").args(settings.iter().flat_map(|it| ["-c", it])).args(args);
    if command.current_dir(folder).status()?.success() {
        Ok(())
    } else {
        Err("git has failed".into())
    }
}
