//! Running as a hook, and finding what its input refers to.

use std::{
    env,
    io::{self, Read, Write},
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    process::ExitCode,
};

use crate::{
    error::{Error, Result},
    hive::Hive,
    layout::PROJECTS,
    model::{GateResult, Hook, HookEvent, LiveSession, OnCrash, Task},
    team::Team,
};

/// Runs this process as a hook: reads the input, asks the gate, and tells the client.
///
/// If the gate fails or panics, or the input is not a hook's, the action is blocked. The gate must
/// print nothing to standard output.
///
/// ```no_run
/// use hive_core::{HookOutcome, run_hook};
///
/// fn main() -> std::process::ExitCode {
///     run_hook(|hook| match hook.task()? {
///         Some(task) if task.description.is_empty() => Ok(HookOutcome::Block("Describe it".into())),
///         _ => Ok(HookOutcome::Allow),
///     })
/// }
/// ```
pub fn run_hook(gate: impl FnOnce(&Hook) -> GateResult) -> ExitCode {
    run_hook_with(OnCrash::Block, gate)
}

/// [`run_hook`], with a choice of what a failure of the gate means.
pub fn run_hook_with(on_crash: OnCrash, gate: impl FnOnce(&Hook) -> GateResult) -> ExitCode {
    let mut event = HookEvent::Other(String::new());
    let judge = || {
        let mut input = Vec::new();
        io::stdin().take(Hook::MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut input)?;
        let hook = Hook::parse(input)?;
        event = hook.event.clone();
        gate(&hook).map(|outcome| hook.response(&outcome))
    };
    let response = match catch_unwind(AssertUnwindSafe(judge)) {
        Ok(Ok(response)) => response,
        Ok(Err(error)) => on_crash.response_to(&event, &error.to_string()),
        Err(_) => on_crash.response_to(&event, "it panicked"),
    };
    // With its pipes closed, the exit code is all that the client can still be told.
    let _ = io::stdout().write_all(response.stdout.as_bytes());
    let _ = io::stderr().write_all(response.stderr.as_bytes());
    response.exit_code.into()
}

impl Hook {
    /// The root of the client that ran the hook: where its transcript is, else the user's own.
    pub fn hive(&self) -> Result<Hive> {
        let above = self.transcript_path.iter().flat_map(|path| path.ancestors().skip(2));
        let projects =
            above.filter(|folder| folder.is_absolute()).find(|folder| folder.ends_with(PROJECTS));
        projects.and_then(Path::parent).map_or_else(Hive::discover, Hive::open)
    }

    /// The team that it refers to. `None` for a session that is in no team.
    pub fn team(&self) -> Result<Option<Team>> {
        let hive = self.hive()?;
        match (&self.team_name, &self.session_id) {
            (Some(name), _) => Error::unless_not_found(hive.team(name)),
            (None, Some(session)) => {
                Error::unless_not_found(hive.team_for_process(session, client_pid(session)))
            }
            (None, None) => Ok(None),
        }
    }

    /// The running session that ran the hook. `None` if it has no record, as a teammate in a
    /// process of its own has not.
    pub fn live_session(&self) -> Result<Option<LiveSession>> {
        let Some(id) = &self.session_id else { return Ok(None) };
        let (sessions, pid) = (self.hive()?.live_sessions()?, client_pid(id));
        // Two processes can have resumed one session.
        let is_own = |session: &&LiveSession| Some(session.pid) == pid;
        let has_id = || sessions.iter().find(|session| session.session_id == *id);
        Ok(sessions.iter().find(is_own).or_else(has_id).cloned())
    }

    /// The task that it refers to, as it is in its file now. `None` if there is none.
    pub fn task(&self) -> Result<Option<Task>> {
        let Some(id) = &self.task_id else { return Ok(None) };
        let (hive, team) = (self.hive()?, self.team()?);
        // The teammates of a split team keep a list of their own, under the team's other name.
        let lists = [
            env::var("CLAUDE_CODE_TASK_LIST_ID").ok().filter(|name| !name.is_empty()),
            team.map(|team| team.tasks().name().to_owned()),
            self.team_name.clone(),
            self.session_id.clone(),
        ];
        let mut same_id = None;
        for (rank, name) in lists.into_iter().flatten().enumerate() {
            match Error::unless_not_found(hive.task_list(&name)?.get(id))? {
                Some(task) if Some(&task.subject) == self.task_subject.as_ref() => {
                    return Ok(Some(task));
                }
                // The id matches but the subject does not. In the likeliest list that means a
                // renamed task, and in any other list a different task.
                other if rank == 0 => same_id = other,
                _ => {}
            }
        }
        Ok(same_id)
    }
}

/// The process of the client that ran the hook. Just after a clear, only this links the new id to
/// the old one. The variable may be another session's, if this program is not the hook itself.
fn client_pid(session: &str) -> Option<u64> {
    let is_own = env::var("CLAUDE_CODE_SESSION_ID").ok().is_none_or(|id| id == session);
    env::var("CLAUDE_PID").ok().filter(|_| is_own)?.parse().ok()
}
