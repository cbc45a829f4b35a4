//! Handing each row of a client's output to the part that follows it.

use jiff::Timestamp;

use super::Supervisor;
use crate::{
    error::Error,
    format::{
        releases,
        stream::{
            input::{Control, refusal_line},
            output::ClientOutput,
        },
    },
};

impl Supervisor {
    pub(super) fn take_output(&mut self, output: ClientOutput, read_at: Timestamp) {
        match output {
            ClientOutput::TurnStarted { session, mode, version, names_lines, missing } => {
                self.report_missing(missing);
                (self.version, self.is_old_stream) = (version, !names_lines);
                self.start_turn(session, mode);
            }
            ClientOutput::ModeChanged(mode) => {
                self.agent.slot.update(|slot| slot.record.settings.permission_mode = Some(mode));
            }
            ClientOutput::Taken(uuid) if self.turn.is_none() => self.next_openers.push(uuid),
            ClientOutput::Taken(uuid) => self.note_taken(&uuid),
            ClientOutput::ResponseStarted { id, tokens } => {
                self.spend.start_response(id, tokens);
                self.note_response(String::new());
            }
            ClientOutput::Response { id, tokens, text } => {
                self.spend.add_response(id, tokens);
                self.spend_checked_at = None;
                match (text, &mut self.turn) {
                    (Some(text), _) => self.note_response(text),
                    (None, Some(turn)) => turn.has_delegated = true,
                    (None, None) => {}
                }
            }
            ClientOutput::ResponseEnded { tokens, stop_reason } => {
                self.spend.end_response(tokens);
                self.spend_checked_at = None;
                self.note_stop(stop_reason);
            }
            ClientOutput::Retrying(notice) => self.note_retry(notice, read_at),
            ClientOutput::RateLimit(until) => self.note_rate_limit(until),
            ClientOutput::SubagentStarted(id) if self.is_old_stream => self.note_subagent(id),
            ClientOutput::SubagentStarted(_) => {}
            // See "held result" in `releases`: there a subagent counts until the result comes.
            ClientOutput::TaskEnded(_) if releases::holds_results(&self.version) => {}
            ClientOutput::TaskEnded(id) => self.subagents.retain(|it| *it != id),
            ClientOutput::Subagents(ids) => self.subagents = ids,
            ClientOutput::ToolsEnded(time) => {
                (self.tools_ended_at, self.spend_checked_at) = (time.or(Some(read_at)), None);
            }
            ClientOutput::TurnEnded(result) => {
                self.spend.end_turn(&result);
                self.subagents.retain(|_| !releases::holds_results(&self.version));
                if self.end_turn(result.ending, &result.text) {
                    self.answered_interrupters.append(&mut self.interrupters);
                }
            }
            ClientOutput::Permission { id, request } => self.ask_permission(id, *request),
            ClientOutput::Withdrawn(id) => self.withdraw_permissions(Some(&id)),
            ClientOutput::OtherRequest { id, kind } => {
                let reason =
                    format!("the client's {kind:?} request was refused, since it needs a person");
                self.refuse(refusal_line(&id, "Nobody is there to answer"));
                self.agent.report(&Error::conflict(reason, "Run that work in a terminal"));
            }
            ClientOutput::Answer { answer: Ok(answer), .. } => {
                answer.dollars.inspect(|total| self.spend.note_cost(*total));
                self.report_missing(answer.missing);
            }
            // The subagent has ended already.
            ClientOutput::Answer { id, .. } if id == Control::StopTask("").id() => {}
            // The start of the next turn tells the same.
            ClientOutput::Answer { id, .. } if id == Control::McpStatus.id() => {}
            ClientOutput::Answer { id, answer: Err(words) } => {
                let reason = format!("the client refused {id}: {words}");
                self.agent.report(&Error::conflict(reason, "Check what was asked of it"));
            }
        }
    }
}
