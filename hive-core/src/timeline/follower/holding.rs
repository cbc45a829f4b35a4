//! Holding back what the team's files say about a member until its transcript has come as far.
//!
//! A client writes those files at once, and its transcript a moment later.

use jiff::Timestamp;

use super::{Follower, telling::Due};
use crate::{
    clock,
    format::releases::TRANSCRIPT_DELAY,
    model::TeamConfig,
    timeline::messages::Label,
    transcripts::{News, Step},
};

impl Follower {
    /// Whether the member's client may have yet to write some of what it did before that time.
    pub(super) fn is_behind(&self, member: &str, time: Timestamp) -> bool {
        clock::now().duration_since(time).unsigned_abs() < TRANSCRIPT_DELAY
            && self.steps.progress(member).is_none_or(|progress| progress.latest < time)
            && self.has_client(member)
    }

    /// Moves what must wait from `due` to `held`. `due` is in order.
    pub(super) fn hold_back(&mut self, due: &mut Vec<(Timestamp, Due)>) {
        let early = due.iter().position(|(_, due)| self.is_ahead_of_its_call(due));
        let mut rest = due.split_off(early.unwrap_or(due.len()));
        // The next look finds those again.
        rest.retain(|(_, due)| !matches!(due, Due::Roster(..)));
        // A task's file must not be told after a later call, or it would undo that.
        let is_call = |due: &Due| matches!(due, Due::Step(Step { news: News::Task(..), .. }, _));
        let last_call = due.iter().rfind(|(_, it)| is_call(it)).map(|(time, _)| *time);
        let mut has_held_task = false;
        let must_wait = |(time, due): &mut (Timestamp, Due)| match due {
            Due::Message(label) | Due::Taken(label) if self.is_ahead_of_its_request(*label) => true,
            Due::Taken(label) => self.is_behind(self.messages.recipient(*label), *time),
            Due::TaskFile(task) if Some(*time) > last_call => {
                has_held_task |= task.owner.as_ref().is_some_and(|it| self.is_behind(it, *time));
                has_held_task
            }
            _ => false,
        };
        self.held = due.extract_if(.., must_wait).chain(rest).collect();
    }

    /// Whether it is a frame that would tell of its message before its sender's transcript does.
    fn is_ahead_of_its_call(&self, due: &Due) -> bool {
        let Due::Step(Step { news: News::Shown(frame), .. }, Some(label)) = due else {
            return false;
        };
        !self.messages.is_told(*label)
            && !self.messages.traces(*label).call
            && self.messages.sent_at(*label).is_some_and(|sent| self.is_behind(&frame.sender, sent))
    }

    /// A program can answer a request while that still waits for its sender's transcript.
    fn is_ahead_of_its_request(&self, answer: Label) -> bool {
        self.messages.untold_request(answer).is_some_and(|request| self.arrivals.holds(request))
    }

    pub(super) fn ready_messages(&mut self, has_ended: bool) -> Vec<(Timestamp, Label)> {
        let mut arrivals = std::mem::take(&mut self.arrivals);
        // Only a client in a process of its own keeps that flag.
        let is_running = |name: &str| match name == self.scope.lead {
            true => self.is_lead_alive == Some(true),
            false => self.roster.members.iter().any(|it| it.name == name && it.is_active.is_some()),
        };
        let has_client = |name: &str| self.has_client(name);
        let ready = match has_ended {
            true => arrivals.take_all(),
            false => arrivals.take_ready(&self.messages, &self.steps, is_running, has_client),
        };
        self.arrivals = arrivals;
        ready
    }

    /// Notes who on that roster runs a client. A member's last rows can follow its removal.
    pub(super) fn note_clients(&mut self, config: &TeamConfig) {
        for member in &config.members {
            let has_client = member.backend_type.is_some() || member.is_active.is_some();
            let host = Some(&self.scope.lead).filter(|_| member.is_in_process());
            self.clients
                .extend(has_client.then_some(&member.name).into_iter().chain(host).cloned());
        }
    }

    fn has_client(&self, name: &str) -> bool {
        let is_alive = self.is_lead_alive.filter(|_| name == self.scope.lead);
        is_alive.unwrap_or_else(|| self.clients.contains(name))
    }
}
