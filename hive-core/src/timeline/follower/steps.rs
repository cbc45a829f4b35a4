//! The entries for one step of a transcript.

use jiff::Timestamp;

use super::Follower;
use crate::{
    format::journal::SourceKey,
    model::EntryKind,
    session::steps::{Step, StepContent},
    team::mail::ledger::{KnownMessage, LedgerChange},
    timeline::{log::EntryLog, tasks::replacement_key},
};

impl Follower {
    /// Adds those that neither the journal nor an earlier look has had.
    pub(super) fn add_new_steps(&mut self, steps: Vec<Step>, is_past: bool) {
        for step in steps {
            if self.steps.loader.claim(step.keys[0]) {
                self.add_step(Step { is_past, ..step });
            }
        }
    }

    pub(super) fn add_step(&mut self, Step { keys, time, order, writer, content, is_past }: Step) {
        let (member, session) = (writer.member.as_deref(), writer.session.clone());
        // A team's own files tell of its mail and its tasks too, and may do so first.
        if self.subject.team().is_none() || matches!(content, StepContent::Entry(_)) {
            self.log.session.clone_from(&session);
        }
        match content {
            StepContent::Entry(_) | StepContent::Mail(_) if is_past => {}
            StepContent::Entry(kind) => {
                self.log.source.keys.extend(keys);
                self.log.add_by(time, writer.member.clone(), writer.subagent.clone(), kind);
            }
            // Until it has a team, a lead works on a list of its own.
            StepContent::Task(_, called) if Some(called) < self.reader.scope.created_at => {}
            StepContent::Task(call, called) => {
                let tasks = match self.root.as_mut().zip(session) {
                    Some((root, session)) => root.tasks_of(&session),
                    None => &mut self.tasks,
                };
                if call.is_creation && !self.steps.loader.claim(replacement_key(keys[0])) {
                    tasks.forget(&call.id);
                }
                let log = if is_past { &mut EntryLog::default() } else { &mut self.log };
                tasks.take_call(&call, keys[0], member, [called, time], log);
            }
            StepContent::Background(event) => {
                let background = match self.root.as_mut().zip(session) {
                    Some((root, session)) => root.background.entry(session).or_default(),
                    None => &mut self.background,
                };
                let steps = background.take(event, writer, order);
                self.add_new_steps(steps, is_past);
            }
            StepContent::Mail(record) => {
                for (key, trace) in KnownMessage::of_record(&record, &writer) {
                    if self.follows_root() {
                        self.take_trace(key, trace.clone(), record.returned_at(), time);
                    }
                    self.add_trace(key, trace, member, time);
                }
            }
        }
        self.log.session = None;
    }

    /// A root's ledger is given each trace only as its step comes. Names repeat from team to team, and
    /// so no message must wait for its entry behind another's.
    fn take_trace(
        &mut self,
        key: SourceKey,
        trace: KnownMessage,
        returned: Option<Timestamp>,
        time: Timestamp,
    ) {
        self.messages.ledger.take_trace(key, trace, returned, time);
        for change in std::mem::take(&mut self.messages.ledger.changes) {
            if let LedgerChange::Traced { message, key, kind, time } = change {
                self.messages.note_trace(message, (key, kind), time, &mut self.log);
            }
        }
    }

    /// Adds what a call or a frame in that member's transcript says about its message.
    fn add_trace(
        &mut self,
        key: SourceKey,
        trace: KnownMessage,
        member: Option<&str>,
        time: Timestamp,
    ) {
        let Some(number) = self.messages.ledger.message_of(key) else { return };
        let is_bare = self.messages.get(number).is_some_and(|it| !it.traces.is_certain());
        if trace.traces.call {
            self.messages.add(number, &mut self.log);
        } else if is_bare && !self.steps.loader.claim(key) {
            // It has been given as a prompt.
        } else if is_bare && self.end.is_none() {
            // Mail from `user` would have had a row, which only the team's end removes unread.
            self.log.source.keys.push(key);
            self.log.add(time, member, EntryKind::UserPrompt { text: trace.text });
        } else {
            self.messages.add_shown(number, time, &mut self.log);
        }
    }
}
