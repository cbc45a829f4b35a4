//! Holding back what the team's files say about a member until its transcript has come as far.
//!
//! A client writes those files at once, and its transcript a moment later.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    Follower,
    telling::{CLOCK_TICK, Due},
};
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
        clock::between(time, self.look_started) < TRANSCRIPT_DELAY
            && clock::between(clock::now(), time) < TRANSCRIPT_DELAY
            && self.steps.progress(member).is_none_or(|progress| progress.latest < time)
            && self.has_client(member)
    }

    /// Moves what must wait from `due` to `held`. `due` is in order.
    pub(super) fn hold_back(&mut self, due: &mut Vec<(Timestamp, Due)>) {
        let early = due.iter().position(|(time, due)| match due {
            Due::TaskFile(_) => self.may_hide_calls(*time),
            _ => self.is_ahead_of_its_call(due),
        });
        let mut rest = due.split_off(early.unwrap_or(due.len()));
        // The next look finds those again.
        rest.retain(|(_, due)| !matches!(due, Due::Roster(..)));
        let must_wait = |(time, due): &mut (Timestamp, Due)| match due {
            Due::Message(label) | Due::Taken(label) if self.is_ahead_of_its_request(*label) => true,
            Due::Taken(label) => self.is_behind(self.messages.recipient(*label), *time),
            _ => false,
        };
        self.held = due.extract_if(.., must_wait).chain(rest).collect();
    }

    /// How long the tasks' files that are held now can still wait, if there are any.
    pub(in crate::timeline) fn task_wait(&self) -> Option<Duration> {
        let (time, _) = self.held.iter().rfind(|(_, due)| matches!(due, Due::TaskFile(_)))?;
        Some((TRANSCRIPT_DELAY + CLOCK_TICK).saturating_sub(clock::between(*time, clock::now())))
    }

    /// Whether a task's file of that time can be the sum of calls that no transcript has yet.
    /// Any client can write to any task, whoever owns it.
    fn may_hide_calls(&self, time: Timestamp) -> bool {
        let written_by = time.checked_add(CLOCK_TICK).unwrap_or(time);
        self.clients.iter().chain([&self.scope.lead]).any(|it| self.is_behind(it, written_by))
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
