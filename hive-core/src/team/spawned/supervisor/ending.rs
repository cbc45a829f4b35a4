//! What the end of a member's process means for its mail, its tasks and its lead.

use std::{thread, time::Duration};

use super::Supervisor;
use crate::{
    agent::AgentDriver,
    clock,
    error::{Error, Result},
    format::agents::LeadNotice,
    json::Object,
    model::{ExitReason, Payload, TeammateTerminated},
    store::Operation,
};

/// How long the first try at recording the end waits for locks. A stop waits as long.
const FIRST_SETTLING: Duration = Duration::from_secs(2);

impl Supervisor {
    pub(super) fn has_approved_shutdown(&self, op: Operation<'_>) -> Result<bool> {
        Ok(self.agent.inbox_of(&self.lead).messages_in(op)?.iter().any(|message| {
            message.sender == self.agent.name()
                && message.timestamp >= Some(self.started)
                && message.payload.as_ref().is_some_and(Payload::approves_shutdown)
        }))
    }

    pub(super) fn finish(mut self) {
        let ended = self.end_process();
        let store = self.agent.store.clone();
        let has_approved = self.has_approved_shutdown(store.begin());
        let exit =
            self.runner.exit(has_approved.inspect_err(|it| self.agent.report(it)) == Ok(true));
        let (reason, words) =
            (exit.reason, self.runner.client.connection.with_stderr(&format!("{}.", exit.message)));

        if let Err(error) =
            Error::unless_not_found(self.runner.count_last_spend(store.begin(), reason))
        {
            self.agent.report(&error);
        }
        if reason != ExitReason::Crashed {
            self.lines.settle_taken();
        }
        self.withdraw_permissions(None);
        self.step(Self::send_notices);
        let member = Error::unless_not_found(self.agent.membership(store.begin()));
        let is_member = !matches!(member, Ok(None));
        if is_member {
            self.patient_step(Self::mark_taken_mail);
        }
        let freed = member.and_then(|member| match member {
            Some((_, member)) if reason != ExitReason::Crashed => {
                let freed = self.agent.free_tasks(store.begin(), &member);
                self.agent.ignore_waiting_mail(store.begin()).and(freed)
            }
            _ => Ok(Vec::new()),
        });

        let mut record = self.update_record();
        record.end(exit.clone(), clock::now());
        record.notices = self.lasting_notices();
        if is_member && reason == ExitReason::Crashed {
            // Now that it counts as crashed, this also withdraws a plan.
            record.notices.push(LeadNotice::Withdrawal);
        }
        if is_member && matches!(reason, ExitReason::Budget | ExitReason::Crashed) {
            record.notices.push(LeadNotice::new(TeammateTerminated::new(words), Object::new()));
        }
        let is_resumable = matches!(reason, ExitReason::Stopped | ExitReason::Crashed)
            && record.settings.resume_on_mail
            && is_member;
        self.agent.slot.update(|slot| {
            (slot.record, slot.is_unsettled) = (record, true);
            slot.note_old_mail();
        });
        // This thread tries again for as long as it takes, so a failure is only a problem.
        if let Err(error) = self.agent.settle(store.begin_for(FIRST_SETTLING)) {
            self.agent.report(&error);
        }
        self.agent.slot.update(|slot| {
            slot.inputs = None;
            slot.mail_waiter = (is_resumable && !slot.is_released).then(|| thread::current().id());
            slot.unlock_if_unused();
        });

        let result = ended.and(freed).map_err(Error::after_write);
        result.as_ref().err().inspect(|error| self.agent.report(error));
        self.runner.answer_callers(&exit, result);
    }
}
