//! What keeps a running session from going on.

use jiff::Timestamp;

use super::{
    browse::summary::Trouble,
    conversation::turns::ProcessSign,
    index::Index,
    reader::{FollowedFile, Reader},
    running::RunningSession,
    source::TranscriptSource,
};
use crate::{
    clock,
    error::Result,
    format::{releases, transcript::tool},
    model::{Activity, AgentState, Attention, AttentionKind, SessionStatus},
    store::Operation,
};

impl Reader {
    /// The call that a dialog is for, if it opened at that time. The registry does not say, so it is
    /// taken to be the next call of the agent that has called last.
    pub(crate) fn asking_call(
        &self,
        opened: Option<Timestamp>,
    ) -> Option<(&FollowedFile, &Activity)> {
        let candidates = self.own_files().filter_map(|(_, file)| {
            let calls = file.view.facts.pending_calls().map(|(_, call)| call);
            let calls = calls.filter(|call| opened.is_none() || call.timestamp <= opened);
            // A subagent runs on beside the calls that follow it.
            Some((file, calls.min_by_key(|call| tool::starts_agent(&call.tool))?))
        });
        candidates.max_by_key(|(_, call)| (!tool::starts_agent(&call.tool), call.timestamp))
    }
}

/// `trouble` is what the last rows of the session's transcript tell.
pub(super) fn of_session(
    op: Operation<'_>,
    index: &Index,
    (id, running): (&str, &RunningSession),
    trouble: Trouble,
) -> Result<Option<Attention>> {
    let (agent, now) = (running.agent.as_ref(), clock::now());
    let dialog = running.record.as_ref().filter(|it| it.status == Some(SessionStatus::Waiting));
    if dialog.is_some() || agent.is_some_and(|agent| agent.state == AgentState::Waiting) {
        let source = TranscriptSource::of_session(index, id);
        let reader = source.refresh(op, now)?;
        let call = reader.asking_call(dialog.and_then(|it| it.status_since)).map(|(_, call)| call);
        let waiting_for = dialog.and_then(|record| record.waiting_for.as_deref());
        let kind = match waiting_for {
            _ if call.is_some_and(|call| call.tool == tool::ASK_USER) => {
                Some(AttentionKind::Question)
            }
            Some(what) if releases::is_own_dialog(what) && call.is_none() => None,
            Some(what) if !releases::is_permission_dialog(what) => Some(AttentionKind::Question),
            _ => Some(AttentionKind::Permission),
        };
        if let Some(kind) = kind {
            let (tool, detail) =
                (call.map(|it| it.tool.clone()), call.and_then(|it| it.subject.clone()));
            return Ok(Some(Attention { kind, tool, detail }));
        }
    }
    let is_idle = matches!(running.sign(), ProcessSign::Idle { .. });
    let is_limited = agent.is_some_and(|agent| {
        agent.rate_limited_until > Some(now)
            || agent.retry.as_ref().is_some_and(|it| it.status == Some(429))
    });
    let (kind, detail) = match trouble {
        Trouble::Failed { error, is_rate_limit } if !is_rate_limit && !is_limited => {
            (AttentionKind::Failed, error)
        }
        Trouble::Failed { error, .. } => (AttentionKind::RateLimited, error),
        Trouble::Retrying if !is_idle => (AttentionKind::RateLimited, None),
        _ if is_limited => (AttentionKind::RateLimited, None),
        _ => return Ok(None),
    };
    Ok(Some(Attention { kind, tool: None, detail }))
}
