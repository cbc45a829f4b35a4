//! Writing to the lead in the agent's name: its requests, and that it is idle.

use super::Supervisor;
use crate::{
    clock,
    error::Result,
    format::{agents::LeadNotice, stream::input::permission_line},
    json::Object,
    model::{IdleNotification, Payload, PermissionRequest, PermissionResponse},
    store::Operation,
};

/// Far more than a model's parallel calls and its subagents ask for at once.
const MOST_OPEN_PERMISSIONS: usize = 256;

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
    /// Fails for one that no inbox could take, since it would hold up all that comes after it.
    fn tell(&mut self, notice: LeadNotice) -> Result<()> {
        let size = self.agent.size_of(&notice).inspect_err(|error| self.agent.report(error))?;
        self.notices.push_back((notice, self.runner.client.connection.backlog.add(size)));
        Ok(())
    }

    pub(super) fn tell_idle(&mut self, notice: IdleNotification, extra: Object) {
        if let Err(error) = self.tell(LeadNotice::new(notice, extra.clone())) {
            let reason = format!("Its result is only in its transcript: {}", error.reason());
            let notice = IdleNotification::new().idle_reason("failed").failure_reason(reason);
            self.notices.push_back((
                LeadNotice::new(notice, extra),
                self.runner.client.connection.backlog.add(0),
            ));
        }
    }

    pub(super) fn ask_permission(&mut self, client_id: String, request: PermissionRequest) {
        let ((now, number), input) = (clock::request_time(true), request.input.clone());
        let (name, team) = (self.agent.name(), &self.agent.files.name);
        let request = Payload::from(request).filled(name, &self.lead, team, now, Some(number));
        let request_id = request.request_id().unwrap_or_default().to_owned();
        let asked = match self.permissions.len() < MOST_OPEN_PERMISSIONS {
            true => self
                .tell(LeadNotice::new(request, Object::new()))
                .map_err(|it| it.reason().to_owned()),
            false => Err(format!("{MOST_OPEN_PERMISSIONS} requests are open already")),
        };
        match asked {
            Ok(()) => self.permissions.push(OpenPermission { client_id, request_id, input }),
            Err(cause) => {
                let answer = PermissionResponse::new(request_id, false);
                let answer = answer.error(format!("The lead was not asked: {cause}"));
                self.runner.client.connection.refuse(permission_line(&client_id, &input, &answer));
            }
        }
    }

    /// The one that has that id at the client, or all.
    pub(super) fn withdraw_permissions(&mut self, client_id: Option<&str>) {
        self.permissions.retain(|open| client_id.is_some_and(|id| id != open.client_id));
        self.notices
            .push_back((LeadNotice::Withdrawal, self.runner.client.connection.backlog.add(0)));
    }

    pub(super) fn send_notices(&mut self, op: Operation<'_>) -> Result<()> {
        let is_open = |id: &str| self.permissions.iter().any(|open| open.request_id == id);
        while let Some((notice, _)) = self.notices.front() {
            // A request can be withdrawn before it has been written.
            if request_id_of(notice).is_none_or(is_open) {
                self.agent.deliver(op, notice, is_open)?;
            }
            self.notices.pop_front();
        }
        Ok(())
    }

    /// Those that still wait, and would mean something after the client's end.
    pub(super) fn lasting_notices(&self) -> Vec<LeadNotice> {
        let notices = self.notices.iter().map(|(notice, _)| notice);
        notices.filter(|notice| request_id_of(notice).is_none()).cloned().collect()
    }
}

fn request_id_of(notice: &LeadNotice) -> Option<&str> {
    match notice {
        LeadNotice::Send { payload, .. } => payload.request_id(),
        LeadNotice::Withdrawal => None,
    }
}
