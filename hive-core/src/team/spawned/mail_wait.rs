//! Waiting for mail to resume an agent.

use std::{collections::HashMap, thread, time::Duration};

use super::{SpawnedMember, supervisor::Route};
use crate::{
    clock,
    error::{ErrorKind, Result},
    format::agents::LeadNotice,
    json::Object,
    model::{Key, Message, ResumeOptions, TeammateTerminated},
    store::Operation,
};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

impl SpawnedMember {
    /// Keeps the thread that was its supervisor at work, for as long as that thread is to wait for
    /// mail, or the agent's record or a notice is still to be written.
    pub(super) fn wait_after_end(&self) {
        let me = Some(thread::current().id());
        while self.slot.update(|state| state.mail_waiter == me || state.is_unsettled) {
            self.settle_again();
            if let Some(_transition) = self.slot.transition.try_lock()
                && self.slot.update(|state| state.mail_waiter == me)
            {
                match self.resume_for_new_mail(self.store.begin().polling()) {
                    Err(error) if error.kind() == ErrorKind::NotFound => {
                        self.slot.update(|state| {
                            state.mail_waiter = None;
                            state.unlock_if_unused();
                        })
                    }
                    Err(error) => self.report(&error),
                    Ok(()) => {}
                }
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    /// A stop would otherwise be undone at once by mail that was sent before it.
    pub(super) fn ignore_waiting_mail(&self, op: Operation<'_>) -> Result<()> {
        if self.slot.with(|state| state.record.settings.resume_on_mail)? {
            self.has_new_mail(op)?;
        }
        Ok(())
    }

    /// `not_found` once it has left the team.
    fn resume_for_new_mail(&self, op: Operation<'_>) -> Result<()> {
        if !self.has_new_mail(op)? {
            return Ok(());
        }
        let Err(error) = self.resume_in(op, &ResumeOptions::new()) else { return Ok(()) };
        self.membership(op.renewed())?;
        self.report(&error);
        let words = format!("{} was not resumed: {error}", self.name());
        self.slot.with(|state| {
            // Whoever waits for it then learns that it has ended again, and why.
            if let Some(exit) = &mut state.record.exit {
                exit.message.clone_from(&words);
            }
            state.record.since = clock::now();
            state.note_old_mail();
            let notice = LeadNotice::new(TeammateTerminated::new(words), Object::new());
            state.record.notices.push(notice);
            state.is_unsettled = true;
        })?;
        self.settle(op.renewed())
    }

    /// Each message counts once, so that one which crashes the agent cannot do so for ever.
    fn has_new_mail(&self, op: Operation<'_>) -> Result<bool> {
        let (config, _) = self.membership(op)?;
        let lead = config.lead_name();
        let unread = self.inbox_of(self.name()).unread_in(op)?;
        let is_for_model = |message: &&Message| {
            matches!(Route::of(message, self.name(), lead), Route::Model { .. })
        };
        let mail = unread.iter().filter(is_for_model).map(|it| (it.owned_key(), it.timestamp));
        let mail: HashMap<Key<String>, _> = mail.collect();
        self.slot.with(|state| {
            let is_new = mail.keys().any(|key| !state.old_mail.contains_key(key));
            state.old_mail = mail;
            is_new
        })
    }
}
