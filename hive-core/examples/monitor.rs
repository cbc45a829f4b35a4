//! Shows a live team's members, board and mail: `cargo run --example monitor -- TEAM [--once]`.

use std::{
    env,
    io::{self, IsTerminal, Write},
    process::ExitCode,
    time::Duration,
};

use hive_core::{Event, HistoryQuery, Hive, PresenceState, Result, TaskStatus, Team};

const WIDTH: usize = 88;
const MESSAGES: usize = 10;

const BOLD: &str = "1";
const DIM: &str = "2";
const RED: &str = "31";
const GREEN: &str = "32";
const YELLOW: &str = "33";
const CYAN: &str = "36";
const PLAIN: &str = "0";

fn main() -> ExitCode {
    let mut arguments: Vec<String> = env::args().skip(1).collect();
    let once = arguments.extract_if(.., |argument| argument == "--once").count() > 0;
    match &arguments[..] {
        [team] if !team.starts_with('-') => match monitor(team, once) {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => {
                eprintln!("{error}");
                ExitCode::FAILURE
            }
        },
        _ => {
            eprintln!("usage: monitor TEAM [--once]");
            ExitCode::from(2)
        }
    }
}

fn monitor(name: &str, once: bool) -> Result<(), Box<dyn std::error::Error>> {
    // One handle throughout, so that each drawing reads only what is new in the transcripts.
    let team = Hive::discover()?.team(name)?;
    if once {
        return Ok(io::stdout().write_all(draw(&team)?.as_bytes())?);
    }
    let watcher = team.watch()?;
    let clear = if io::stdout().is_terminal() { "\x1b[H\x1b[2J" } else { "\n" };
    let mut shown = String::new();
    loop {
        // A file that cannot be read now may be readable at the next look.
        let screen = draw(&team).unwrap_or_else(|error| line(&[(RED, 0, &error.to_string())]));
        if screen != shown {
            write!(io::stdout(), "{clear}{screen}")?;
            shown = screen;
        }
        // Spending tokens is no event, so it also looks once a second.
        let events = watcher.poll(Duration::from_secs(1))?;
        if events.iter().any(|event| matches!(event, Event::TeamRemoved { .. })) {
            return Ok(writeln!(io::stdout(), "\nThe team has ended")?);
        }
    }
}

fn draw(team: &Team) -> Result<String> {
    Ok([members(team)?, board(team)?, mail(team)?].join("\n"))
}

fn members(team: &Team) -> Result<String> {
    let usage = team.usage()?;
    let mut text = line(&[(BOLD, 31, team.name()), (DIM, 0, "tokens in  tokens out   last tool")]);
    for presence in team.presence()? {
        let style = match presence.state {
            PresenceState::Active => GREEN,
            PresenceState::Terminated => RED,
            _ => YELLOW,
        };
        let spent = usage.get(&presence.name).cloned().unwrap_or_default();
        let input =
            spent.input_tokens + spent.cache_creation_input_tokens + spent.cache_read_input_tokens;
        text += &line(&[
            (CYAN, 20, &presence.name),
            (style, 10, presence.state.as_str()),
            (PLAIN, 23, &format!("{input:>9} {:>11}", spent.output_tokens)),
            (DIM, 0, spent.activities.last().map_or("", |activity| &activity.tool)),
        ]);
    }
    Ok(text)
}

fn board(team: &Team) -> Result<String> {
    let (tasks, blocked) = (team.tasks().list()?, team.tasks().blocked()?);
    let mut text = line(&[(BOLD, 0, "Board")]);
    for task in tasks.iter() {
        let (style, status) = match &task.status {
            TaskStatus::Completed => (GREEN, "completed"),
            TaskStatus::InProgress => (YELLOW, "in progress"),
            _ if blocked.iter().any(|other| other.id == task.id) => (DIM, "blocked"),
            other => (PLAIN, other.as_str()),
        };
        text += &line(&[
            (DIM, 4, &format!("#{}", task.id)),
            (style, 15, status),
            (CYAN, 10, task.owner.as_deref().unwrap_or_default()),
            (PLAIN, 0, &task.subject),
        ]);
    }
    Ok(text)
}

fn mail(team: &Team) -> Result<String> {
    // The history, since recent clients empty an inbox as they read it.
    let history = team.history_with(HistoryQuery::new().prose_only(true).last(MESSAGES))?;
    let mut text = line(&[(BOLD, 0, "Mail")]);
    for entry in history.iter() {
        text += &line(&[
            (CYAN, 24, &format!("{} → {}", entry.sender, entry.recipient)),
            (DIM, 6, entry.state.as_str()),
            (PLAIN, 0, &entry.text),
        ]);
    }
    Ok(text)
}

/// One line of cells, each with a style and a width. A width of 0 takes the rest of the line.
fn line(cells: &[(&str, usize, &str)]) -> String {
    let in_color = io::stdout().is_terminal() && env::var_os("NO_COLOR").is_none();
    let mut left = WIDTH;
    let cells = cells.iter().map(|&(style, width, text)| {
        let room = if width == 0 { left } else { width };
        left = left.saturating_sub(room + 1);
        // Agents write this text, so it must not reach the terminal as escape codes.
        let text = text.replace(char::is_control, " ");
        let cell = format!("{text:width$.room$}");
        if in_color { format!("\x1b[{style}m{cell}\x1b[0m") } else { cell }
    });
    cells.collect::<Vec<_>>().join(" ").trim_end().to_owned() + "\n"
}
