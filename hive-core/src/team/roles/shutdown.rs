//! A lead's request that a member shut down.

use std::{
    cell::OnceCell,
    time::{Duration, Instant},
};

use super::lead::Lead;
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    format::releases,
    model::{
        Draft, Message, Payload, Presence, PresenceState, ShutdownAnswer, ShutdownRequest,
        TeamConfig,
    },
};

/// An outside member leaves first and approves afterwards, so its approval gets this long to come.
const APPROVAL_GRACE: Duration = Duration::from_secs(1);

impl Lead {
    /// Asks a member to shut down, and waits for its answer. One that agrees is removed from the
    /// roster, and its unfinished tasks are freed.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # let (me, lead) = (team.join("linter")?, team.as_lead()?);
    /// # use std::time::Duration;
    /// let linter = std::thread::spawn(move || me.approve_shutdown(&me.receive(Duration::MAX)?[0]));
    /// assert!(lead.request_shutdown("linter", Some("All done"), Duration::from_secs(60))?.approved);
    /// # linter.join().unwrap()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `timeout` if no answer came, and `conflict` if it is a spawned agent that has crashed.
    pub fn request_shutdown(
        &self,
        name: &str,
        reason: Option<&str>,
        timeout: Duration,
    ) -> Result<ShutdownAnswer> {
        if name == self.name() {
            return Err(Error::invalid(
                "the lead cannot shut itself down",
                "Delete the team instead",
            ));
        }
        let mut request = ShutdownRequest::new();
        request.reason = reason.map(str::to_owned);
        // A model copies the id by hand and the client never checks it, so any approval counts.
        let is_answer = |message: &Message| match &message.payload {
            Some(Payload::ShutdownRejected(_)) => true,
            other => other.as_ref().is_some_and(Payload::approves_shutdown),
        };
        let (has_left, asked) = (OnceCell::new(), clock::now());
        let wait = self.team.store.begin_for(timeout);
        let check_not_crashed =
            |config: &TeamConfig| self.team.check_not_crashed(wait.one_look(), config, name);
        let may_come = |config: &TeamConfig| {
            check_not_crashed(config)?;
            let is_there = match self.team.check_may_answer(wait.one_look(), config, name, asked) {
                Err(error) if error.kind() != ErrorKind::Conflict => return Err(error),
                running => running.and(self.team.files.find_member(config, name)),
            };
            match is_there {
                Err(gone) if has_left.get_or_init(Instant::now).elapsed() > APPROVAL_GRACE => {
                    Err(gone)
                }
                _ => Ok(()),
            }
        };
        let is_down = |presence: &Presence| {
            presence.name == name && presence.state == PresenceState::Terminated
        };
        let is_down = self.team.presence()?.iter().any(is_down);
        let config = self.config(wait.one_look())?;
        check_not_crashed(&config)?;
        // Mail resumes one that has crashed, and its model then answers.
        if !is_down || self.team.crash_of(wait.one_look(), &config, name)?.is_some() {
            let exchange = self.send_request(wait, name, Draft::payload(request), is_answer)?;
            match exchange.wait(wait, may_come, |op, exchange| exchange.first(op, |_, _| true)) {
                Ok(Message { payload: Some(Payload::ShutdownRejected(rejected)), .. }) => {
                    return Ok(ShutdownAnswer { approved: false, reason: Some(rejected.reason) });
                }
                Err(error) if has_left.get().is_none() || error.kind() == ErrorKind::Cancelled => {
                    return Err(error);
                }
                Err(error) if self.team.crash_of(wait.one_look(), &config, name)?.is_some() => {
                    return Err(error);
                }
                _ => {}
            }
        }
        self.dismiss(name).map_err(Error::after_write)?;
        Ok(ShutdownAnswer { approved: true, reason: None })
    }

    fn dismiss(&self, name: &str) -> Result<()> {
        #[cfg(feature = "processes")]
        self.release_agent(name)?;
        let store = &self.team.store;
        // Only a real client sets `isActive`. It may write the config as it exits, so the member
        // is removed again for as long as that can happen.
        let is_client =
            self.config(store.begin())?.member(name).is_some_and(|it| it.is_active.is_some());
        let remove = |op| -> Result<()> {
            if self.config(op)?.member(name).is_some() {
                Error::unless_not_found(self.team.remove_member(name))?;
            }
            Ok(())
        };
        store
            .begin_for(if is_client {
                releases::CONFIG_WRITES_AFTER_SHUTDOWN
            } else {
                Duration::ZERO
            })
            .wait_for(|_| match remove(store.begin().polling()) {
                Err(error) if error.kind() != ErrorKind::Corrupt => Err(error),
                _ => Ok(None::<()>),
            })?;
        remove(store.begin())?;
        self.team.tasks().release_all(name).map(drop)
    }
}
