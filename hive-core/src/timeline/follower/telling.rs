//! Putting what one look has read in order, and adding it to the log.

use std::{collections::HashMap, time::Duration};

use jiff::Timestamp;

use super::{
    Follower,
    reading::{Findings, TeamEnd},
};
use crate::{
    clock,
    format::journal::TraceKind,
    model::{EntryKind, MessageState, Problem, Task},
    presence,
    presence::FutureTimes,
    team_files::LoadedConfig,
    timeline::messages::{FramePlace, Label, Sending},
    transcripts::{News, Step, TeamActivity},
};

/// How far a file's time can trail the clock.
pub(super) const CLOCK_TICK: Duration = Duration::from_millis(10);

/// Something to tell, once it has been put in order.
#[allow(clippy::large_enum_variant, reason = "most are steps")]
pub(super) enum Due {
    Step(Step, Option<Label>),
    Message(Label),
    Taken(Label),
    TaskFile(Task),
    Roster(Option<String>, EntryKind),
}

impl Follower {
    pub(super) fn tell(&mut self, found: Findings) {
        let Findings { config, mail, board, activity, mut problems, end } = found;
        let new_sessions = self.steps.recorded_sessions().difference(&self.told.sessions);
        self.log.source.sessions.extend(new_sessions.cloned());
        self.told.sessions.extend(self.log.source.sessions.iter().cloned());
        self.is_lead_alive = activity.as_ref().map_or(self.is_lead_alive, |it| it.lead.is_alive);

        let mut due = std::mem::take(&mut self.held);
        self.awaits_scan &= activity.is_none();
        for (time, member, kind) in self.roster_changes(config.as_ref(), &mut problems) {
            let is_new = matches!(kind, EntryKind::MemberAdded { .. });
            match member.as_ref().is_some_and(|it| !is_new && self.is_behind(it, time)) {
                true => self.awaits_scan = true,
                false => due.push((time, Due::Roster(member, kind))),
            }
        }
        let news = self.mail.take(mail, &self.scope, &mut self.messages, &mut self.log);
        problems.extend(news.problems);
        news.idle.iter().for_each(|(member, time)| self.steps.note_idle(member, *time));
        let mut steps = self.steps.take(end.is_some());
        steps.retain(|step| end.and_then(|end| end.cutoff).is_none_or(|end| step.at.order <= end));
        due.extend(self.join(steps, end.is_some()));
        self.arrivals.add(news.arrivals, news.changes);
        due.extend(
            self.ready_messages(end.is_some())
                .into_iter()
                .map(|(time, it)| (time, Due::Message(it))),
        );
        due.extend(news.taken.into_iter().map(|(time, label)| (time, Due::Taken(label))));
        let has_board = board.is_some();
        if let Some(board) = board {
            problems.extend(board.problems());
            let files = self.tasks.take_board(board).into_iter();
            due.extend(files.map(|(time, task)| (time, Due::TaskFile(task))));
        }

        sort(&mut due);
        self.leave_files_to_calls(&mut due);
        if end.is_none() {
            self.hold_back(&mut due);
        }
        due.into_iter().for_each(|(time, due)| self.tell_one(time, due));
        let holds_task = self.task_wait().is_some();
        let holds_step = self.held.iter().any(|(_, due)| matches!(due, Due::Step(..)));
        self.awaits_scan |= holds_task || holds_step;
        if has_board && !holds_task && !holds_step {
            self.tasks.check(end.is_some(), &mut self.log);
        }
        activity.iter().filter(|_| !holds_step).for_each(|activity| self.tell_presence(activity));
        for problem in problems.into_iter().filter(|it| self.told.problems.insert(it.clone())) {
            self.log.add(clock::now(), None, EntryKind::Problem { problem });
        }
        self.has_ended = end.is_some();
        if let Some(TeamEnd { time, .. }) = end.filter(|_| self.told.team_ended_at.is_none()) {
            self.log.add(time, None, EntryKind::TeamEnded {});
        }
    }

    /// Drops each task's file that has just what the calls in `due` had made of it by then. They
    /// tell the same, step by step, and need not wait for anyone.
    fn leave_files_to_calls(&mut self, due: &mut Vec<(Timestamp, Due)>) {
        let mut calls: HashMap<&str, Vec<_>> = HashMap::new();
        for (_, due) in due.iter() {
            if let Due::Step(Step { news: News::Task(call, called), at, .. }, _) = due {
                calls.entry(&call.id).or_default().push((call, *called, at));
            }
        }
        let is_left = |(time, due): &(Timestamp, Due)| {
            let Due::TaskFile(task) = due else { return false };
            let by_then = (calls.get(&*task.id).into_iter().flatten())
                .filter(|(_, called, _)| clock::between(*time, *called) <= CLOCK_TICK)
                .map(|(call, _, at)| (*call, at.writer.member.as_deref(), at.time >= *time));
            self.tasks.leave_to_calls(task, by_then)
        };
        let mut left = Vec::from_iter(due.iter().map(is_left)).into_iter();
        due.retain(|_| left.next() != Some(true));
    }

    fn roster_changes(
        &self,
        loaded: Option<&LoadedConfig>,
        problems: &mut Vec<Problem>,
    ) -> Vec<(Timestamp, Option<String>, EntryKind)> {
        let Some(team) = self.subject.team().map(|team| &team.details) else { return Vec::new() };
        let config = match loaded {
            Some(loaded) => loaded.config(),
            // The team ended before the journal had all of its first entries.
            None if self.roster.members.is_empty() => team.config.as_ref(),
            None => return Vec::new(),
        };
        let file = loaded.and_then(|it| Some(it.content.as_ref()?.members(it.file.path())));
        problems.extend(file.into_iter().flat_map(|members| members.problems));
        let written = loaded.and_then(|it| it.file.modified()).unwrap_or_else(clock::now);
        self.roster.changes(&team.name, config, written)
    }

    /// Joins the steps that are traces of mail to their messages: first the calls, then the frames.
    fn join(&mut self, steps: Vec<Step>, has_ended: bool) -> Vec<(Timestamp, Due)> {
        let (messages, log) = (&mut self.messages, &mut self.log);
        let join_call = |Step { key, at, news }: &Step| {
            let News::Sent(message) = news else { return None };
            let (key, message, extra) = (*key, message.clone(), Default::default());
            let call = Sending { key, kind: TraceKind::Call, message, extra, written: at.time };
            Some(messages.join_sending(call, log))
        };
        let calls = Vec::from_iter(steps.iter().map(join_call));
        let has_inboxes = self.subject.team().is_some() && !has_ended;
        let join_frame = |(step, mut label): (Step, _)| {
            if let News::Shown(frame) = &step.news {
                let place = FramePlace { is_main: step.at.writer.is_main, has_inboxes, has_ended };
                label = messages.join_frame(step.key, frame, place, log);
            }
            (step.at.order, Due::Step(step, label))
        };
        steps.into_iter().zip(calls).map(join_frame).collect()
    }

    fn tell_presence(&mut self, activity: &TeamActivity) {
        let (members, future) = (&self.roster.members, &mut FutureTimes::default());
        let all = presence::judge_by(activity, members, self.mail.signs(), self.presence, future);
        for presence in all {
            let Some(time) = self.roster.time_of_change(&presence) else { continue };
            match presence.since.is_some_and(|since| self.is_behind(&presence.name, since)) {
                true => self.awaits_scan = true,
                false => self.roster.add_presence(time, presence, &mut self.log),
            }
        }
    }

    fn tell_one(&mut self, time: Timestamp, due: Due) {
        let log = &mut self.log;
        match due {
            Due::Step(step, label) => self.tell_step(step, label),
            Due::Message(label) => self.messages.tell(label, log),
            Due::Taken(label) => self.messages.tell_state(label, MessageState::Taken, time, log),
            Due::TaskFile(task) => self.tasks.take_file(time, task, log),
            Due::Roster(member, kind) => self.roster.add(time, member.as_deref(), kind, log),
        }
    }

    fn tell_step(&mut self, Step { key, at, news }: Step, label: Option<Label>) {
        let (log, writer) = (&mut self.log, &at.writer);
        let kind = match (news, label) {
            (News::Sent(_), Some(label)) => return self.messages.tell(label, log),
            (News::Shown(_), Some(label)) => {
                return self.messages.tell_state(label, MessageState::Seen, at.time, log);
            }
            (News::Sent(bare) | News::Shown(bare), None) => {
                EntryKind::UserPrompt { text: bare.text }
            }
            (News::Entry(kind), _) => kind,
            (News::Task(call, called), _) => {
                // Until it has a team, a lead works on a list of its own.
                if Some(called) >= self.scope.created_at {
                    self.tasks.take_call(
                        &call,
                        key,
                        writer.member.as_deref(),
                        [called, at.time],
                        log,
                    );
                }
                return;
            }
        };
        log.source.keys.push(key);
        log.add_by(at.time, writer.member.clone(), writer.subagent.clone(), kind);
    }
}

/// By time, except that a task's file follows the call that wrote it even if it seems older.
fn sort(due: &mut [(Timestamp, Due)]) {
    let mut last_calls = HashMap::new();
    for (_, due) in due.iter() {
        if let Due::Step(Step { news: News::Task(call, called), .. }, _) = due {
            last_calls.insert(call.id.clone(), *called);
        }
    }
    due.sort_by_cached_key(|(time, due)| {
        let called = if let Due::TaskFile(task) = due { last_calls.get(&task.id) } else { None };
        let called = called.filter(|it| *it >= time && clock::between(*time, **it) <= CLOCK_TICK);
        (*called.unwrap_or(time), called.is_some())
    });
}
