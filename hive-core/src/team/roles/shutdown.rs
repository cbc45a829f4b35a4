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
    model::{Draft, Message, Payload, PresenceState, ShutdownAnswer, ShutdownRequest, TeamConfig},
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
            let reason = "the lead cannot shut itself down";
            return Err(Error::invalid(reason, "Delete the team instead"));
        }
        let (asked, wait) = (clock::now(), self.team.store.begin_for(timeout));
        let presence = self.team.presence()?;
        let is_down =
            presence.iter().any(|it| it.name == name && it.state == PresenceState::Terminated);
        let config = self.config(wait.one_look())?;
        self.team.check_not_crashed(wait.one_look(), &config, name)?;
        let has_crashed =
            || self.team.crash_of(wait.one_look(), &config, name).map(|it| it.is_some());

        let left_at = OnceCell::new();
        let may_come = |config: &TeamConfig| {
            self.team.check_not_crashed(wait.one_look(), config, name)?;
            let is_there = match self.team.check_may_answer(wait.one_look(), config, name, asked) {
                Err(error) if error.kind() != ErrorKind::Conflict => return Err(error),
                running => running.and(self.team.files.find_member(config, name).map(drop)),
            };
            let is_in_grace = || left_at.get_or_init(Instant::now).elapsed() <= APPROVAL_GRACE;
            if is_there.is_err() && is_in_grace() { Ok(()) } else { is_there }
        };
        // Mail resumes one that has crashed, and its model then answers.
        if !is_down || has_crashed()? {
            let mut request = ShutdownRequest::new();
            request.reason = reason.map(str::to_owned);
            let exchange = self.send_request(wait, name, Draft::payload(request), is_answer)?;
            match exchange.wait(wait, may_come, |op, exchange| exchange.first(op, |_, _| true)) {
                Ok(Message { payload: Some(Payload::ShutdownRejected(rejected)), .. }) => {
                    return Ok(ShutdownAnswer { approved: false, reason: Some(rejected.reason) });
                }
                Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
                // Leaving without a word counts as an approval, but a crash does not.
                Err(error) if left_at.get().is_none() || has_crashed()? => return Err(error),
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
        let remove = |op| -> Result<()> {
            if self.config(op)?.member(name).is_some() {
                Error::unless_not_found(self.team.remove_member(name))?;
            }
            Ok(())
        };
        // Only a real client sets `isActive`. It may write the config as it exits, so the member
        // is removed again for as long as that can happen.
        let window = match self.config(store.begin())?.member(name).and_then(|it| it.is_active) {
            Some(_) => releases::CONFIG_WRITES_AFTER_SHUTDOWN,
            None => Duration::ZERO,
        };
        store.begin_for(window).wait_for(|_| match remove(store.begin().polling()) {
            Err(error) if error.kind() != ErrorKind::Corrupt => Err(error),
            _ => Ok(None::<()>),
        })?;
        remove(store.begin())?;
        self.team.tasks().release_all(name).map(drop)
    }
}

/// A model copies the request's id by hand and the client never checks it, so any approval counts.
fn is_answer(message: &Message) -> bool {
    let Some(payload) = &message.payload else { return false };
    payload.approves_shutdown() || matches!(payload, Payload::ShutdownRejected(_))
}
