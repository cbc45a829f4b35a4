//! Shows a live team's members, board and mail: `cargo run --example monitor -- TEAM [--once]`.

use std::{
    collections::BTreeMap,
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
    members: Vec<MemberView>,
    tasks: Vec<Task>,
    /// The last messages, by the `seq` of their entries.
    mail: BTreeMap<u64, TimelineMessage>,
    problems: Vec<Problem>,
}

#[derive(Default)]
struct MemberView {
    name: String,
    state: Option<PresenceState>,
    tokens_in: u64,
    tokens_out: u64,
    last_tool: String,
}

impl TeamView {
    fn apply(&mut self, entry: TimelineEntry) {
        let member = self.members.iter_mut().find(|it| Some(&it.name) == entry.member.as_ref());
        match (entry.kind, member) {
            (EntryKind::TeamStarted { team, .. }, _) => self.name = team,
            (EntryKind::MemberAdded { details, .. }, _) => {
                self.members.push(MemberView { name: details.name, ..MemberView::default() });
            }
            (EntryKind::MemberRemoved { details, .. }, _) => {
                self.members.retain(|member| member.name != details.name);
            }
            (EntryKind::PresenceChanged { presence, .. }, Some(member)) => {
                member.state = Some(presence.state);
            }
            (EntryKind::ToolStarted { tool, .. }, Some(member)) => member.last_tool = tool,
            (EntryKind::Spend { usage, .. }, Some(member)) => {
                member.tokens_in += usage.input_tokens
                    + usage.cache_creation_input_tokens
                    + usage.cache_read_input_tokens;
                member.tokens_out += usage.output_tokens;
            }
            (EntryKind::TaskAdded { task, .. }, _) => self.tasks.push(task),
            (EntryKind::TaskChanged { task, .. }, _) => {
                self.tasks
                    .iter_mut()
                    .filter(|it| it.id == task.id)
                    .for_each(|it| *it = task.clone());
            }
            (EntryKind::TaskRemoved { task, .. }, _) => self.tasks.retain(|it| it.id != task.id),
            (EntryKind::Message { message, .. }, _) if !message.is_control() => {
                self.mail.insert(entry.seq, message);
                if self.mail.len() > MESSAGES {
                    self.mail.pop_first();
                }
            }
            (EntryKind::MessageStateChanged { message_seq, state, .. }, _) => {
                self.mail.entry(message_seq).and_modify(|message| message.state = state);
            }
            (EntryKind::Problem { problem, .. }, _) => self.problems.push(problem),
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
        for member in &self.members {
            let state = member.state.unwrap_or(PresenceState::Idle);
            let style = match state {
                PresenceState::Active => GREEN,
                PresenceState::Terminated => RED,
                _ => YELLOW,
            };
            text += &line(&[
                (CYAN, 20, &member.name),
                (style, 10, state.as_str()),
                (PLAIN, 23, &format!("{:>9} {:>11}", member.tokens_in, member.tokens_out)),
                (DIM, 0, &member.last_tool),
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
