//! A fake teammate in a terminal. It empties its own inbox, and writes to its lead's.

use super::host::{FakeEnding, FakeHost, FakeIdentity, FakeInput, FakePrompt, HostKind};
use crate::{
    error::Result,
    format::transcript::frame::{self, Frame},
    hive::Hive,
    model::{Draft, IdleNotification, LEAD, MemberOptions, Payload, PermissionRequest},
    team::{Team, mail::Inbox, spawned::Route},
};

pub(super) struct TerminalHost {
    team: Team,
    inbox: Inbox,
    lead: String,
    open_request: Option<String>,
}

impl TerminalHost {
    pub(super) fn join(hive: &Hive, team: &str, name: &str) -> Result<(Self, FakeIdentity)> {
        let team = hive.team(team)?;
        team.join(name)?;
        let (member, lead) = (team.member(name)?, team.lead()?);
        let identity = FakeIdentity {
            name: name.to_owned(),
            session: uuid::Uuid::new_v4().to_string(),
            cwd: member.cwd.unwrap_or_else(|| hive.root().to_owned()),
            model: member.model,
            team: Some(team.clone()),
            address: None,
            kind: HostKind::Terminal,
        };
        let lead = lead.map_or(LEAD.to_owned(), |lead| lead.name);
        Ok((Self { inbox: team.inbox(name)?, team, lead, open_request: None }, identity))
    }

    /// Gives the payload as it was sent.
    fn tell_lead(&self, payload: impl Into<Payload>) -> Result<Option<Payload>> {
        let draft = Draft::payload(payload).sender(self.inbox.name());
        Ok(Payload::parse(&self.team.send(&self.lead, draft)?.text))
    }

    fn set_active(&self, is_active: bool) -> Result<()> {
        let changes = MemberOptions::new().is_active(is_active);
        self.team.update_member(self.inbox.name(), changes).map(drop)
    }
}

impl FakeHost for TerminalHost {
    fn look(&mut self, arrivals: &mut FakeInput) -> Result<()> {
        let mut mail = self.inbox.unread()?.into_vec();
        if mail.is_empty() {
            return Ok(());
        }
        self.inbox.mark_read(mail.iter().map(|message| &message.id))?;
        self.inbox.prune(0)?;
        mail.retain(|message| match Route::of(message, self.inbox.name(), &self.lead) {
            Route::Permission(answer) => {
                if self.open_request.take_if(|open| *open == answer.request_id).is_some() {
                    arrivals.permission = Some(answer.clone());
                }
                false
            }
            route => matches!(route, Route::Model { .. }),
        });
        for mail in mail.chunks(frame::MOST_IN_A_TURN) {
            let messages = mail.iter().map(|message| Frame {
                sender: message.sender.clone(),
                text: message.text.clone(),
                ..Frame::default()
            });
            let (text, messages) = (frame::render_all(mail, |_| false), messages.collect());
            arrivals.prompts.push(FakePrompt { id: String::new(), text, messages, origin: None });
        }
        Ok(())
    }

    fn start_turn(&mut self, _: &[FakePrompt]) -> Result<()> {
        self.set_active(true)
    }

    /// A client in a terminal gives no reasons.
    fn ask_permission(&mut self, request: PermissionRequest) -> Result<()> {
        let sent = self.tell_lead(PermissionRequest { safety_warning: None, ..request })?;
        self.open_request = sent.as_ref().and_then(Payload::request_id).map(str::to_owned);
        Ok(())
    }

    fn end_turn(&mut self, ending: &FakeEnding) -> Result<()> {
        let idle = |reason| IdleNotification::new().idle_reason(reason);
        let notice = match ending {
            FakeEnding::Completed(text) => idle("available").result(text),
            FakeEnding::Failed(error) => idle("failed").failure_reason(error),
            FakeEnding::Halted | FakeEnding::OutOfTurns => idle("available"),
            FakeEnding::Interrupted => idle("interrupted"),
        };
        self.set_active(false)?;
        self.tell_lead(notice).map(drop)
    }
}
