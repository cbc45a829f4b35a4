//! Shows a live team's members, board and mail: `cargo run --example monitor -- TEAM [--once]`.

use std::{
    collections::{BTreeMap, HashMap},
    env,
    io::{self, IsTerminal, Write},
    process::ExitCode,
    time::Duration,
};

use hive_core::{
    EntryKind, Hive, PresenceState, Problem, Task, TaskStatus, TimelineEntry, TimelineMessage,
};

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
    let timeline = Hive::discover()?.team(name)?.timeline()?;
    let clear = if io::stdout().is_terminal() { "\x1b[H\x1b[2J" } else { "\n" };
    let (mut view, mut shown) = (TeamView::default(), String::new());
    while !timeline.has_ended() {
        timeline.poll(Duration::MAX)?.into_iter().for_each(|entry| view.apply(entry));
        let screen = view.draw();
        if once {
            return Ok(io::stdout().write_all(screen.as_bytes())?);
        }
        if screen != shown {
            write!(io::stdout(), "{clear}{screen}")?;
            shown = screen;
        }
    }
    Ok(writeln!(io::stdout(), "\nThe team has ended")?)
}

/// What the entries so far come to.
#[derive(Default)]
struct TeamView {
    name: String,
    roster: Vec<String>,
    /// By name. A lead can have been at work before it made its team.
    agents: HashMap<Option<String>, AgentView>,
    tasks: Vec<Task>,
    /// The last messages, by the `seq` of their entries.
    mail: BTreeMap<u64, TimelineMessage>,
    problems: Vec<Problem>,
}

#[derive(Default)]
struct AgentView {
    state: Option<PresenceState>,
    tokens_in: u64,
    tokens_out: u64,
    last_tool: String,
}

impl TeamView {
    fn apply(&mut self, entry: TimelineEntry) {
        let agent = self.agents.entry(entry.member).or_default();
        match entry.kind {
            EntryKind::TeamStarted { team, .. } => self.name = team,
            EntryKind::MemberAdded { details, .. } => self.roster.push(details.name),
            EntryKind::MemberRemoved { details, .. } => {
                self.roster.retain(|name| *name != details.name);
            }
            EntryKind::PresenceChanged { presence, .. } => agent.state = Some(presence.state),
            EntryKind::ToolStarted { tool, .. } => agent.last_tool = tool,
            EntryKind::Spend { usage, .. } => {
                agent.tokens_in += usage.input_tokens
                    + usage.cache_creation_input_tokens
                    + usage.cache_read_input_tokens;
                agent.tokens_out += usage.output_tokens;
            }
            EntryKind::TaskAdded { task, .. } | EntryKind::TaskChanged { task, .. } => {
                self.tasks.retain(|it| it.id != task.id);
                self.tasks.push(task);
                self.tasks.sort_by_key(|it| it.id.parse::<u64>().ok());
            }
            EntryKind::TaskRemoved { task, .. } => self.tasks.retain(|it| it.id != task.id),
            EntryKind::Message { message, .. } if !message.is_control() => {
                self.mail.insert(entry.seq, message);
                if self.mail.len() > MESSAGES {
                    self.mail.pop_first();
                }
            }
            EntryKind::MessageStateChanged { message_seq, state, .. } => {
                self.mail.entry(message_seq).and_modify(|message| message.state = state);
            }
            EntryKind::Problem { problem, .. } => self.problems.push(problem),
            _ => {}
        }
    }

    fn draw(&self) -> String {
        let problems = self.problems.iter().map(|it| line(&[(RED, 0, &it.to_string())]));
        [self.members(), self.board(), self.mail()].join("\n") + &String::from_iter(problems)
    }

    fn members(&self) -> String {
        let mut text =
            line(&[(BOLD, 31, &self.name), (DIM, 0, "tokens in  tokens out   last tool")]);
        for name in &self.roster {
            let Some(agent) = self.agents.get(&Some(name.clone())) else { continue };
            let state = agent.state.unwrap_or(PresenceState::Idle);
            let style = match state {
                PresenceState::Active => GREEN,
                PresenceState::Terminated => RED,
                _ => YELLOW,
            };
            text += &line(&[
                (CYAN, 20, name),
                (style, 10, state.as_str()),
                (PLAIN, 23, &format!("{:>9} {:>11}", agent.tokens_in, agent.tokens_out)),
                (DIM, 0, &agent.last_tool),
            ]);
        }
        text
    }

    fn board(&self) -> String {
        let mut text = line(&[(BOLD, 0, "Board")]);
        for task in &self.tasks {
            let blocks = |other: &Task| {
                other.status != TaskStatus::Completed && task.blocked_by.contains(&other.id)
            };
            let (style, status) = match &task.status {
                TaskStatus::Completed => (GREEN, "completed"),
                TaskStatus::InProgress => (YELLOW, "in progress"),
                _ if self.tasks.iter().any(blocks) => (DIM, "blocked"),
                other => (PLAIN, other.as_str()),
            };
            text += &line(&[
                (DIM, 4, &format!("#{}", task.id)),
                (style, 15, status),
                (CYAN, 10, task.owner.as_deref().unwrap_or_default()),
                (PLAIN, 0, &task.subject),
            ]);
        }
        text
    }

    fn mail(&self) -> String {
        let mut text = line(&[(BOLD, 0, "Mail")]);
        for message in self.mail.values() {
            text += &line(&[
                (CYAN, 24, &format!("{} → {}", message.sender, message.recipient)),
                (DIM, 6, message.state.as_str()),
                (PLAIN, 0, &message.text),
            ]);
        }
        text
    }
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
