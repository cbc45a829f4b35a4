//! Three worker processes share a dependency graph and message each other, in a temporary folder.

use std::{
    env,
    error::Error,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use hive_core::{Draft, Hive, NewTask, Team};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const TEAM: &str = "release";
const WORKERS: [&str; 3] = ["ada", "bob", "cyd"];

fn main() -> Result {
    match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => lead(),
        [flag, root, name] if flag == "--worker" => work(&Hive::open(root)?.team(TEAM)?, name),
        _ => Err("the tour takes no arguments".into()),
    }
}

fn lead() -> Result {
    let root = tempfile::tempdir()?;
    let team = Hive::open(&root)?.create_team(TEAM)?;
    for name in WORKERS {
        team.add_member(name)?;
    }

    let tasks = team.tasks();
    let design = tasks.create("Design")?;
    let mut parts = Vec::new();
    for subject in ["Write the parser", "Write the server", "Write the docs"] {
        parts.push(tasks.create(NewTask::new(subject).blocked_by([&design.id]))?.id);
    }
    let test = tasks.create(NewTask::new("Test").blocked_by(&parts[..2]))?;
    tasks.create(NewTask::new("Ship").blocked_by([&parts[2], &test.id]))?;

    let mut workers = Vec::new();
    for name in WORKERS {
        let mut worker = Command::new(env::current_exe()?);
        workers.push(worker.arg("--worker").arg(root.path()).arg(name).spawn()?);
    }
    let mut all_succeeded = true;
    for worker in &mut workers {
        all_succeeded &= worker.wait()?.success();
    }
    show(&team)?;
    if all_succeeded { Ok(()) } else { Err("a worker failed".into()) }
}

fn work(team: &Team, name: &str) -> Result {
    let (tasks, started) = (team.tasks(), Instant::now());
    while !tasks.blocked()?.is_empty() || !tasks.ready()?.is_empty() {
        if let Some(task) = tasks.claim_next(name)? {
            thread::sleep(Duration::from_millis(100)); // The work itself.
            tasks.complete(&task.id)?;
            let news = Draft::new(format!("Finished {}: {}", task.id, task.subject)).sender(name);
            for delivery in team.broadcast(news)? {
                delivery.result?;
            }
        } else if started.elapsed() > Duration::from_secs(60) {
            return Err("another worker never finished its task".into());
        } else {
            thread::sleep(Duration::from_millis(10));
        }
    }
    Ok(())
}

fn show(team: &Team) -> Result {
    println!("The board");
    for task in team.tasks().list()? {
        let owner = task.owner.as_deref().unwrap_or("-");
        let after = if task.blocked_by.is_empty() { "" } else { "after " };
        let line = format!(
            "  {}  {:<17} {:<10} {owner}  {after}{}",
            task.id,
            task.subject,
            task.status,
            task.blocked_by.join(", ")
        );
        println!("{}", line.trim_end());
    }
    for member in team.members()? {
        println!("\nMail for {}", member.name);
        for message in team.inbox(&member.name)?.messages()? {
            println!("  {}: {}", message.sender, message.text);
        }
    }
    Ok(())
}
