//! Sends a message to a live team: `cargo run --example send -- TEAM MEMBER TEXT`.

use std::{env, process::ExitCode};

use hive_core::{Hive, Receipt, Result};

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let (team, member, words) = match &arguments[..] {
        [team, member, words @ ..] if !words.is_empty() => (team, member, words),
        _ => {
            eprintln!("usage: send TEAM MEMBER TEXT");
            return ExitCode::from(2);
        }
    };
    match send(team, member, &words.join(" ")) {
        Ok(receipt) => {
            println!("Sent {} to {}", receipt.id, receipt.recipient);
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{}: {error}", error.kind());
            ExitCode::FAILURE
        }
    }
}

fn send(team: &str, member: &str, text: &str) -> Result<Receipt> {
    Hive::discover()?.team(team)?.send(member, text)
}
