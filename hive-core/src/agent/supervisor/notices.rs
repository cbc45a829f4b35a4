//! Writing to the lead in the agent's name: its requests, and that it is idle.

use super::Supervisor;
use crate::{
    clock,
    error::{ErrorKind, Result},
    format::{
        inbox::{ANSWERED, TURN_MAIL},
        stream::input::permission_line,
    },
    json::Object,
    model::{Draft, IdleNotification, Payload, PermissionRequest, PermissionResponse},
    store::Operation,
};

/// What waits to be written to the lead's inbox, in order.
pub(super) enum LeadNotice {
    Send(Box<Draft>),
    /// Closes the requests there that the client no longer waits for.
    Withdrawal,
}

/// A tool call that waits for the lead's answer.
pub(super) struct OpenPermission {
    pub(super) client_id: String,
    request_id: String,
    pub(super) input: Object,
}

impl OpenPermission {
    pub(super) fn is_answered_by(&self, answer: &PermissionResponse) -> bool {
        self.request_id == answer.request_id
    }
}

impl Supervisor {
    pub(super) fn tell(&mut self, draft: Draft) {
        // With an id, a send that is tried again cannot be doubled.
        let draft = draft.sender(self.agent.name()).id(uuid::Uuid::new_v4().to_string());
        self.notices.push_back(LeadNotice::Send(draft.into()));
    }

    /// `mail` has the ids of the messages that the turn was shown.
    pub(super) fn tell_idle(&mut self, notice: IdleNotification, mail: Vec<String>) {
        self.tell(Draft::payload(notice).extra(TURN_MAIL, mail));
    }

    pub(super) fn ask_permission(&mut self, client_id: String, request: PermissionRequest) {
        let ((now, number), input) = (clock::request_time(true), request.input.clone());
        let (name, team) = (self.agent.name(), &self.agent.files.name);
        let request = Payload::from(request).filled(name, &self.lead, team, now, Some(number));
        let request_id = request.request_id().unwrap_or_default().to_owned();
        self.permissions.push(OpenPermission { client_id, request_id, input });
        self.tell(Draft::payload(request));
    }

    /// The one that has that id at the client, or all.
    pub(super) fn withdraw_permissions(&mut self, client_id: Option<&str>) {
        self.permissions.retain(|open| client_id.is_some_and(|id| id != open.client_id));
        self.notices.push_back(LeadNotice::Withdrawal);
    }

    pub(super) fn send_notices(&mut self, op: Operation<'_>) -> Result<()> {
        while let Some(notice) = self.notices.front() {
            let sent = match notice {
                LeadNotice::Send(draft) => {
                    self.agent.inbox_of(&self.lead).deliver(op, (**draft).clone()).map(drop)
                }
                LeadNotice::Withdrawal => self.close_old_requests(op),
            };
            match sent {
                // It would never fit, and would hold up all that comes after it.
                Err(error) if error.kind() == ErrorKind::TooLarge => {
                    self.agent.report(&error);
                    self.deny_unsent(error.reason());
                }
                other => other?,
            }
            self.notices.pop_front();
        }
        Ok(())
    }

    /// If the first notice is a request, answers it in the lead's place.
    fn deny_unsent(&mut self, cause: &str) {
        let Some(LeadNotice::Send(draft)) = self.notices.front() else { return };
        let Some(id) = draft.typed().and_then(Payload::request_id) else { return };
        let answer =
            PermissionResponse::new(id, false).error(format!("The lead was not asked: {cause}"));
        for open in self.permissions.extract_if(.., |open| open.is_answered_by(&answer)) {
            self.client.process.write(permission_line(&open.client_id, &open.input, &answer));
        }
    }

    fn close_old_requests(&self, op: Operation<'_>) -> Result<()> {
        let inbox = self.agent.inbox_of(&self.lead);
        for message in inbox.messages_in(op)? {
            if let Some(Payload::PermissionRequest(request)) = &message.payload
                && message.sender == self.agent.name()
                && !message.extra.contains_key(ANSWERED)
                && self.permissions.iter().all(|open| open.request_id != request.request_id)
            {
                inbox.mark_answered(op, &message)?;
            }
        }
        Ok(())
    }
}
