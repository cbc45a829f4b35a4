//! What the registry and the system say about the processes that write a reader's files.

use jiff::Timestamp;

use super::{
    conversation::{
        facts::TeamTag,
        turns::{ProcessSign, TurnSigns},
    },
    index::Index,
    reader::{FollowedFile, Place, Reader},
    registry,
};
use crate::{
    error::Result,
    format::{agents::AgentRecord, registry::SessionRecord},
    model::{AgentState, Payload, SessionStatus},
    store::Operation,
};

#[derive(Default)]
pub(crate) struct LeadProcess {
    pub(crate) record: Option<SessionRecord>,
    /// `None` where that cannot be told.
    pub(crate) is_alive: Option<bool>,
}

impl ProcessSign {
    pub(super) fn of_record(record: &SessionRecord) -> Self {
        match (&record.status, record.status_since) {
            (Some(SessionStatus::Idle), Some(since)) => {
                Self::Idle { since, started: record.process.ran_at }
            }
            (Some(SessionStatus::Busy | SessionStatus::Waiting), _) => Self::Busy,
            _ => Self::Running,
        }
    }
}

impl Reader {
    /// Notes that the member has sent an idle notice at that time.
    pub(crate) fn note_idle(&mut self, member: &str, time: Timestamp) {
        let latest = self.idle_notices.entry(member.to_owned()).or_insert(time);
        *latest = time.max(*latest);
    }

    /// Has each running turn ended if it is over by `now`, and gives the time at which the next may be.
    /// `agents` are the members that Hive runs, and `is_last` says that the team has ended.
    pub(crate) fn settle(
        &mut self,
        op: Operation<'_>,
        index: &Index,
        (agents, is_last): (&[AgentRecord], bool),
        now: Timestamp,
    ) -> Result<Option<Timestamp>> {
        let mut next_due = None::<Timestamp>;
        // A host's status is its own only once its guests' turns have ended.
        let unsettled = self.own_files().filter(|(_, file)| file.view.is_unsettled);
        let mut numbers = Vec::from_iter(unsettled.map(|(number, _)| number));
        numbers.sort_by_key(|at| self.files[*at].place != Place::Nested);
        for number in numbers {
            let file = &self.files[number];
            let process = match is_last && file.place != Place::Lead {
                true => ProcessSign::Exited,
                false => self.process_of(op, index, file, agents)?,
            };
            let idle_notice = self.idle_notice_of(file);
            let signs = TurnSigns { process, idle_notice, is_last, ..TurnSigns::default() };
            next_due = next_due.into_iter().chain(file.file.settle(op, signs, now)?).min();
            self.update_view(op, number, now)?;
        }
        Ok(next_due)
    }

    pub(crate) fn lead_process(&self, op: Operation<'_>, index: &Index) -> Result<LeadProcess> {
        let is_alive = registry::is_alive(self.scope.process.as_ref())?;
        if self.scope.process.is_some() && is_alive != Some(false) {
            return Ok(LeadProcess { record: self.lead_record.clone(), is_alive });
        }
        // An older config names no process, and another process can have resumed the session.
        let is_leads = |id: &str| {
            let followed = self.files.iter().filter(|file| file.place == Place::Lead);
            followed.map(|file| &*file.session.id).chain(self.lead_ids()).any(|own| own == id)
        };
        let record = registry::latest_in(&index.registry(op)?, is_leads).cloned();
        let is_alive =
            record.as_ref().map_or(Ok(is_alive), |it| registry::is_alive(Some(&it.process)))?;
        Ok(LeadProcess { record, is_alive })
    }

    /// Whether the lead's process is dead, or has left its last session and gone on in no other.
    pub(crate) fn has_lead_exited(&self, op: Operation<'_>, index: &Index) -> Result<bool> {
        if let Some(is_alive) = self.lead_process(op, index)?.is_alive {
            return Ok(!is_alive);
        }
        let leads = self.files.iter().filter(|file| file.place == Place::Lead);
        match leads.max_by_key(|file| last_activity(file)).filter(|last| last.view.facts.is_closed)
        {
            Some(last) => Ok(!may_have_moved(op, index, last)?),
            None => Ok(false),
        }
    }

    fn process_of(
        &self,
        op: Operation<'_>,
        index: &Index,
        file: &FollowedFile,
        agents: &[AgentRecord],
    ) -> Result<ProcessSign> {
        let is_guest = file.place == Place::Nested;
        // See "a file for each turn" in `releases`.
        if is_guest && self.latest_turn_of(file) > last_activity(file) {
            return Ok(ProcessSign::Exited);
        }
        let sign = self.host_of(op, index, file, agents)?;
        let has_busy_guest = || {
            let mut guests = self.files.iter().filter(|it| it.place == Place::Nested);
            guests.any(|it| it.view.facts.turns.is_open() && it.session_id() == file.session_id())
        };
        Ok(match sign {
            ProcessSign::Busy if is_guest || has_busy_guest() => ProcessSign::Running,
            // A guest can work in the background of an idle host.
            ProcessSign::Idle { started, .. } if is_guest && started > last_activity(file) => {
                ProcessSign::Exited
            }
            ProcessSign::Idle { .. } if is_guest && !file.view.facts.turns.is_ending() => {
                ProcessSign::Running
            }
            ProcessSign::Unlisted if is_guest && may_have_moved(op, index, file)? => {
                ProcessSign::Unknown
            }
            sign => sign,
        })
    }

    /// The process of the session that the file is in.
    fn host_of(
        &self,
        op: Operation<'_>,
        index: &Index,
        file: &FollowedFile,
        agents: &[AgentRecord],
    ) -> Result<ProcessSign> {
        let (records, session) = (index.registry(op)?, file.session_id());
        let listed = match registry::latest_in(&records, |id| id == session) {
            Some(record) if registry::is_alive(Some(&record.process))? == Some(false) => {
                Some(ProcessSign::Exited)
            }
            record => record.map(ProcessSign::of_record),
        };
        let agent =
            agents.iter().find(|it| it.session == session || file.member() == Some(&it.name));
        let supervised = agent.map(|agent| match agent.state {
            // It has gone on in another session, or was resumed in one.
            _ if agent.session != session && last_activity(file) < Some(agent.since) => {
                ProcessSign::Exited
            }
            AgentState::Idle => ProcessSign::Idle { since: agent.since, started: None },
            AgentState::Working | AgentState::Waiting => ProcessSign::Busy,
            _ if file.view.facts.turns.started > Some(agent.since) => ProcessSign::Running,
            state if state.has_ended() => ProcessSign::Exited,
            _ => ProcessSign::Running,
        });
        // Some releases give a headless session's record no status.
        let with_status = listed.filter(|sign| *sign != ProcessSign::Running);
        if let Some(sign) = with_status.or(supervised).or(listed) {
            return Ok(sign);
        }
        let host = self.main_of(&file.session).unwrap_or(file);
        let lead = if host.place == Place::Lead {
            self.lead_process(op, index)?
        } else {
            LeadProcess::default()
        };
        // A teammate in a terminal has no record.
        let needs_record = file.view.facts.keeps_a_record && host.view.facts.head.agent.is_none();
        Ok(match lead {
            LeadProcess { is_alive: Some(false), .. } => ProcessSign::Exited,
            LeadProcess { is_alive: Some(true), record: None } => ProcessSign::Running,
            _ if needs_record && records.problems.is_empty() => ProcessSign::Unlisted,
            _ => ProcessSign::Unknown,
        })
    }

    /// When the file's member last started a turn in any file.
    fn latest_turn_of(&self, file: &FollowedFile) -> Option<Timestamp> {
        let member = file.member()?;
        let own = self.files.iter().filter(|other| other.member() == Some(member));
        own.filter_map(|other| other.view.facts.turns.started).max()
    }

    fn idle_notice_of(&self, file: &FollowedFile) -> Option<Timestamp> {
        let member = file.member()?;
        let shown =
            self.own_files().filter_map(|(_, it)| it.view.facts.notices.get(member)).flatten();
        let shown = shown.filter(|(.., payload)| matches!(**payload, Payload::IdleNotification(_)));
        let sent = shown.map(|(time, ..)| *time).chain(self.idle_notices.get(member).copied());
        sent.chain(self.latest_turn_of(file)).max()
    }
}

fn last_activity(file: &FollowedFile) -> Option<Timestamp> {
    file.view.facts.last_activity(TeamTag::default())
}

/// Whether the file's process may have gone on in another session. A clear leaves no link until its
/// first response, so any running process that is old enough could be the one.
fn may_have_moved(op: Operation<'_>, index: &Index, file: &FollowedFile) -> Result<bool> {
    for record in index.registry(op)?.iter().filter(|it| it.process.ran_at <= last_activity(file)) {
        if registry::is_alive(Some(&record.process))? != Some(false) {
            return Ok(true);
        }
    }
    Ok(false)
}
