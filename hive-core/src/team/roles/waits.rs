//! A lead's waits for its teammates and their tasks.

use std::{collections::HashSet, time::Duration};

use super::lead::Lead;
use crate::{
    error::{Error, ErrorKind, Result, list_or_none},
    model::{Evidence, Message, Payload, Presence, PresenceOptions, PresenceState},
    store::{Operation, timed_out},
    team::{
        presence::FutureTimes,
        tasks::{board::TaskBoard, check_not_failed},
    },
};

impl Lead {
    /// Waits until every teammate has shut down, or has said that it is idle since it was last
    /// written to. A spawned agent counts once it has no turn to run, or its process has ended.
    ///
    /// # Errors
    ///
    /// `timeout`, naming those that are still busy.
    pub fn wait_until_idle(&self, timeout: Duration) -> Result<()> {
        let mut future = FutureTimes::default();
        self.wait_until_none(timeout, "teammates are still busy", |op| {
            let mut busy = Vec::new();
            for presence in self.team.read_presence(op, PresenceOptions::new(), &mut future)? {
                if presence.name != self.name() && !self.is_at_rest(op, &presence)? {
                    busy.push(presence.name);
                }
            }
            Ok(busy)
        })
    }

    /// Waits until no task is unfinished. One that the client has deleted counts as done, and one
    /// that cannot be read does not.
    ///
    /// A wait for a task that has failed in a run is `conflict`.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # let (me, lead) = (team.join("linter")?, team.as_lead()?);
    /// # use std::time::Duration;
    /// let task = team.tasks().create("Lint")?;
    /// let linter = std::thread::spawn(move || me.complete(&task.id));
    /// lead.wait_until_done(Duration::from_secs(60))?;
    /// # linter.join().unwrap()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `timeout`, naming the open tasks. `conflict` as soon as one of them, or a task that one waits
    /// for, belongs to a spawned agent that has crashed.
    pub fn wait_until_done(&self, timeout: Duration) -> Result<()> {
        self.wait_for_tasks(timeout, |_| true)
    }

    /// [`wait_until_done`](Self::wait_until_done), for those tasks alone.
    pub fn wait_until_done_with(
        &self,
        ids: impl IntoIterator<Item: AsRef<str>>,
        timeout: Duration,
    ) -> Result<()> {
        let ids: HashSet<String> = ids.into_iter().map(|id| id.as_ref().to_owned()).collect();
        self.wait_for_tasks(timeout, |id| ids.contains(id))
    }

    fn is_at_rest(&self, op: Operation<'_>, presence: &Presence) -> Result<bool> {
        let config = self.config(op)?;
        if config.member(&presence.name).is_some_and(|it| it.agent_record_id().is_some()) {
            // Its mail is read first, since its record says that it works before that is marked.
            let unread = self.team.inbox(&presence.name)?.unread_in(op)?;
            if let Some(agent) = self.team.known_agent(op, &config, &presence.name)? {
                return Ok(agent.is_at_rest(&unread));
            }
        }
        if presence.evidence != Evidence::IdleNotification {
            return Ok(presence.state == PresenceState::Terminated);
        }
        let last_sent = self.recent_sends()?.last_sent.get(&presence.name).copied();
        let keeps_busy = |message: &Message| {
            let is_work = !message.is_control()
                || matches!(message.payload, Some(Payload::TaskAssignment(_)));
            !message.read || (is_work && message.timestamp > presence.since)
        };
        Ok(last_sent <= presence.since
            && !self.team.inbox(&presence.name)?.messages_in(op)?.iter().any(keeps_busy))
    }

    fn wait_for_tasks(&self, timeout: Duration, counts: impl Fn(&str) -> bool) -> Result<()> {
        self.wait_until_none(timeout, "tasks are still open", |op| {
            let board = self.team.tasks().board(op)?;
            let mut open = Vec::from_iter(board.open_ids().filter(|id| counts(id)).cloned());
            if open.is_empty() {
                // The last task may have added another while the list was being read.
                let later = self.team.tasks().board(op)?;
                open.extend(later.ids().filter(|id| counts(id) && !board.has(id)).map(Into::into));
            }
            self.check_owners(op, &board, &open)?;
            Ok(open)
        })
    }

    /// Fails if one of those tasks, or one that they wait for, has failed or has a crashed owner.
    fn check_owners(&self, op: Operation<'_>, board: &TaskBoard, ids: &[String]) -> Result<()> {
        let config = self.config(op)?;
        let has_agents = config.members.iter().any(|member| member.agent_record_id().is_some());
        if !has_agents && board.tasks().all(|task| task.failure.is_none()) {
            return Ok(());
        }
        let (mut left, mut seen) = (Vec::from_iter(ids.iter().map(String::as_str)), HashSet::new());
        let mut checked_owners = HashSet::new();
        while let Some(id) = left.pop() {
            let task = board.task(id).filter(|it| it.is_unfinished() && seen.insert(id));
            let Some(task) = task else { continue };
            check_not_failed(task)?;
            left.extend(task.awaited_ids());
            let new_owner = task.owner.as_ref().filter(|it| checked_owners.insert(*it));
            let Some(owner) = new_owner else { continue };
            for member in config.members.iter().filter(|member| member.answers_to(owner)) {
                let checked = self.team.check_not_crashed(op, &config, &member.name);
                checked.map_err(|error| match error.kind() {
                    ErrorKind::Conflict => {
                        let reason = format!("task {id} cannot be done, since {}", error.reason());
                        Error::conflict(reason, "Resume its owner, or `stop` it to free its tasks")
                    }
                    _ => error,
                })?;
            }
        }
        Ok(())
    }

    fn wait_until_none(
        &self,
        timeout: Duration,
        what: &str,
        mut left: impl FnMut(Operation<'_>) -> Result<Vec<String>>,
    ) -> Result<()> {
        let mut names = Vec::new();
        let done = self.team.store.begin_for(timeout).wait_for(|op| {
            names = left(op)?;
            // Check the team after reading, so that a deleted team's missing tasks do not count as
            // done.
            self.follow_config(op)?;
            Ok(names.is_empty().then_some(()))
        })?;
        let late = || timed_out(format!("{what}: {}", list_or_none(&names))).at(self.team.path());
        done.ok_or_else(late)
    }
}
