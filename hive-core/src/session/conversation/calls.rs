//! Pairing tool calls with their results, and what a pair tells: a send, a spawn or background work.

use super::{
    Conversation, CurrentRow, Detail,
    early_results::{EarlyResult, EarlyResults},
    facts::RowContext,
    order::OrderedRow,
    records::{MailTrace, StepKind},
    turns::RowAt,
};
use crate::{
    format::{
        KeyMap, KeySet, fingerprint,
        journal::SourceKey,
        transcript::{
            glance,
            item::{self, ResultBlock, ToolCall},
            meta::Spawn,
            row::{self, Kind, Row},
            send::{self, SendCall, SendOutcome},
            task_call::BackgroundCall,
            tool,
        },
    },
    model::Activity,
};

/// The calls and results whose other half has not come. Ids are fingerprints.
#[derive(Default)]
pub(super) struct UnpairedCalls {
    wanted: KeyMap<u64, OpenCall>,
    /// The calls whose results cannot change a count, if only counts are wanted.
    unwanted: KeySet<u64>,
    early: EarlyResults<ResultPlace>,
}

/// A tool call that has no result yet.
struct OpenCall {
    key: u64,
    row: RowContext,
    subject: Option<String>,
    starts_agent: bool,
    send: Option<SendCall>,
    background: Option<BackgroundCall>,
}

/// What was known of a result's row when it was taken in.
#[derive(Clone, Copy)]
struct ResultPlace {
    context: RowContext,
    at: RowAt,
    mail_count: u64,
}

impl UnpairedCalls {
    /// Whether the result in that line need not be parsed. Its call is then no longer open.
    pub(super) fn passes_over_result(&mut self, line: &[u8]) -> bool {
        self.wanted.is_empty()
            && glance::answered_call(line).is_some_and(|id| self.unwanted.remove(&fingerprint(id)))
    }
}

impl Conversation {
    pub(super) fn call(
        &mut self,
        call: &ToolCall<'_>,
        response: Option<SourceKey>,
        current: &mut CurrentRow<'_>,
    ) {
        let CurrentRow { row, context, .. } = *current;
        if row.kind != Kind::Assistant || self.detail == Detail::Stream {
            return;
        }
        // A gateway may repeat the ids of tool calls too.
        let id = fingerprint(row::unquoted(call.id));
        let key = fingerprint((id, response.filter(|_| row.response_id.is_some())));
        if !context.is_copy {
            self.records.calls.push((key, context.team));
        }
        let (tool, subject) = (call.tool.to_string(), row::subject(call.input));
        let activity = Activity { tool, subject: subject.clone(), timestamp: context.time };
        let is_pending = self.keeps_steps() && !call.is_server;
        self.facts.note_call(is_pending.then_some(id), key, context.team, activity);

        let send = if call.tool == send::TOOL { SendCall::read(call.input) } else { None };
        // Go by the call and not its result, since the process can exit before it writes that.
        if send.as_ref().is_some_and(SendCall::approves_shutdown) {
            self.facts.turns.shutdown_approved = context.time;
        }
        let starts_agent = tool::starts_agent(&call.tool);
        if self.keeps_steps() || starts_agent || send.is_some() {
            current.has_content();
            let background = if self.keeps_steps() { BackgroundCall::start(call) } else { None };
            let open = OpenCall { key, row: context, subject, starts_agent, send, background };
            self.calls.wanted.insert(id, open);
        } else {
            // The next result with this id is not that of an earlier call which never got one.
            self.calls.wanted.remove(&id);
            self.calls.unwanted.insert(id);
        }
        if let Some(early) = self.calls.early.take(id, row) {
            self.late_call(call, &early, current);
        }
    }

    pub(super) fn result(
        &mut self,
        block: u64,
        result: ResultBlock<'_>,
        current: &mut CurrentRow<'_>,
    ) {
        let (id, is_server) = (fingerprint(row::unquoted(result.id)), result.is_server);
        let call_offset = self.pair(block, result, current);
        let is_unwanted = self.calls.unwanted.remove(&id) || self.detail == Detail::Stream;
        if call_offset.is_none() && !is_unwanted && !is_server {
            let CurrentRow { row, context, mail_count, .. } = *current;
            self.calls.early.keep(
                id,
                row,
                ResultPlace { context, at: current.ordered.at, mail_count },
            );
        }
        let call = call_offset.unwrap_or(current.context.offset);
        let step = StepKind::Result { block: block as u32, is_server, call };
        let steps = &mut current.ordered.steps;
        // A server's result comes before the words that rest on it, even where one row has both.
        match is_server {
            false => steps.push(step),
            true if call == current.context.offset => current.has_content(),
            true => steps.insert(
                steps.iter().take_while(|it| matches!(it, StepKind::Result { .. })).count(),
                step,
            ),
        }
    }

    /// Pairs the call in `current` with its result, as if that had been written after it.
    fn late_call(
        &mut self,
        call: &ToolCall<'_>,
        early: &EarlyResult<ResultPlace>,
        current: &mut CurrentRow<'_>,
    ) {
        let Some(row) = &Row::parse(&early.line) else { return };
        let Some((block, result)) = item::result_of(row, call.id) else { return };
        let ResultPlace { context, at, mail_count } = early.note;
        let ordered = OrderedRow { at, ..OrderedRow::default() };
        let mut again = CurrentRow { row, context, ordered, mail_count };
        let Some(offset) = self.pair(block, result, &mut again) else { return };
        // The result's own step has been given if its call was very late.
        let Some(steps) = self.order.held_steps(at.offset) else {
            return current.ordered.steps.extend(again.ordered.steps);
        };
        for step in steps.iter_mut() {
            if let StepKind::Result { block: number, call, .. } = step
                && u64::from(*number) == block
            {
                *call = offset;
            }
        }
        steps.splice(..0, again.ordered.steps);
    }

    /// Notes what a result tells together with its call, and gives the offset of the call's row.
    fn pair(
        &mut self,
        block: u64,
        result: ResultBlock<'_>,
        current: &mut CurrentRow<'_>,
    ) -> Option<u64> {
        let (id, details) = (fingerprint(row::unquoted(result.id)), current.row.tool_result);
        self.facts.note_result(id);
        let call = self.calls.wanted.remove(&id)?;
        if let Some(event) = call.background.and_then(|it| it.finish(current.row, result)) {
            self.background(event, current);
        }
        let sent = |trace, number| (trace, number, send::derived_id(result.id), call.row.time);
        if let Some(spawn) = details.and_then(Spawn::read) {
            if let Some(team) = &spawn.team {
                self.facts.name_team(team);
            }
            self.add_mail(sent(MailTrace::Spawned(spawn, call.subject), block), current);
        } else if let Some(details) = details.filter(|_| call.starts_agent) {
            self.records.agents.extend(details.text_at("agentId").map(|id| (id, Some(call.key))));
        } else if let Some(send) = call.send {
            match SendOutcome::read(details, result.content).filter(|_| !result.failed) {
                Some(outcome) => {
                    self.facts.name = self.facts.name.take().or_else(|| outcome.sender.clone());
                    let trace = MailTrace::Sent(send, outcome, current.context.time);
                    self.add_mail(sent(trace, current.next_mail_number()), current);
                }
                None if send.approves_shutdown() => self.facts.turns.shutdown_approved = None,
                None => {}
            }
        }
        Some(call.row.offset)
    }
}
