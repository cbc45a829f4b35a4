//! The Rust writer of the test in which three languages share an inbox and a task list.

use std::{env, error::Error, io};

use hive_core::Hive;

fn main() -> Result<(), Box<dyn Error>> {
    let root = env::args().nth(1).ok_or("usage: crowd_writer ROOT")?;
    let team = Hive::open(root)?.team("crew")?;
    for line in io::stdin().lines() {
        let text = format!("rust {}", line?);
        team.send("bob", &*text)?;
        team.tasks().create(text)?;
        println!("{}", team.tasks().claim_next("rust")?.ok_or("no task was left")?.id);
    }
    Ok(())
}
