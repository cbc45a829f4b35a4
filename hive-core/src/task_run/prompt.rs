//! What a task's agent is told, and what its commits say.

use std::{fmt::Write, path::Path};

use crate::{
    limits::RESULTS_LENGTH,
    model::{Task, TaskRun},
};

const LONGEST_SUBJECT: usize = 200;

pub(super) const AFTER_MAIL: &str =
    "Finish your task if anything is left to do, and end with your report on all of it.";

pub(super) struct Briefing<'a> {
    pub(super) task: &'a Task,
    pub(super) run: &'a TaskRun,
    pub(super) blockers: &'a [Task],
    /// The caller's words for every task.
    pub(super) instructions: Option<&'a str>,
    pub(super) list: &'a Path,
    pub(super) scratchpad: &'a Path,
    pub(super) has_worktree: bool,
    /// Whether an agent may have been cut off in this attempt.
    pub(super) is_resumed: bool,
}

impl Briefing<'_> {
    /// Each prompt has the whole task, since a crash can lose what an earlier one said.
    pub(super) fn text(&self) -> String {
        let Self { task, run, .. } = self;
        let mut parts = vec![format!("Your task: {}", task.subject), task.description.clone()];
        parts.extend(self.instructions.map(str::to_owned));
        parts.extend(self.blockers.iter().map(|blocker| self.result_of(blocker)));
        if let Some(reason) = &run.reason {
            parts.push(format!("The last attempt was not accepted:\n{}", quoted(reason)));
        }
        if !run.conflicts.is_empty() {
            let files = quoted(&run.conflicts.join("\n"));
            parts.push(format!(
                "Other tasks' changes have been merged into your folder. Edit these files to resolve \
                 their conflicts, keeping what both sides mean:\n{files}"
            ));
        }
        if self.is_resumed {
            parts.push("The work was interrupted. See how far it has come, and go on.".into());
        }
        let place = match self.has_worktree {
            true => {
                "Your folder is a git worktree of your own. When you end your turn, what you have \
                     changed there is committed and merged for you. Do not push, stash or switch branches."
            }
            false => "Other tasks are done in your folder too.",
        };
        parts.push(format!(
            "This is task {} of a shared list. {place} Notes for other agents can go in {}. A task that \
             you create is run by another agent after yours. Do not mark your own completed. End your \
             turn with a report, which the tasks that wait for yours are given.",
            task.id,
            self.scratchpad.display(),
        ));
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    }

    fn result_of(&self, blocker: &Task) -> String {
        let mut part = format!("It follows task {}, {:?}.", blocker.id, blocker.subject);
        if let Some(result) = blocker.run.as_ref().and_then(|run| run.result.as_ref()) {
            let shown =
                String::from_iter(result.chars().take(RESULTS_LENGTH / self.blockers.len()));
            let _ = write!(part, " Its agent has reported:\n{}", quoted(&shown));
            if shown.len() < result.len() {
                let _ =
                    write!(part, "\nThe rest is in that task's file in {}.", self.list.display());
            }
        }
        part
    }
}

/// No line of it can pass for the run's own words.
fn quoted(text: &str) -> String {
    let is_line_end = |c| matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let text = text.replace("\r\n", "\n");
    Vec::from_iter(text.split(is_line_end).map(|line| format!("> {line}"))).join("\n")
}

/// The subject is kept to one line, so that it cannot add a trailer.
pub(super) fn commit_message(team: &str, task: &Task) -> String {
    let line =
        |text: &str| format!("{:.LONGEST_SUBJECT$}", text.replace(char::is_control, " ").trim());
    format!("{}\n\nTask {} of the team {}.\n", line(&task.subject), line(&task.id), line(team))
}
