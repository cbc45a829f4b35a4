//! Putting what one look has read in order, and adding it to the log.

use jiff::Timestamp;

use super::{
    Follower,
    reading::{Reading, TeamEnd},
};
use crate::{
    clock,
    format::journal::TraceKind,
    model::{EntryKind, MessageState, Problem, Task},
    presence,
    presence::FutureTimes,
    team_files::LoadedConfig,
    timeline::messages::{Label, Sending},
    transcripts::{News, Step},
};

/// Something to tell, once it has been put in order.
#[allow(clippy::large_enum_variant, reason = "most are steps")]
enum Due {
    Step(Step, Option<Label>),
    Message(Label),
    Taken(Label),
    TaskFile(Task),
    Roster(Option<String>, EntryKind),
}

impl Follower {
    pub(super) fn tell(&mut self, reading: Reading) {
        let Reading { config, mail, board, activity, mut problems, end } = reading;
        let new_sessions = self.steps.recorded_sessions().difference(&self.told.sessions);
        self.log.source.sessions.extend(new_sessions.cloned());
        self.told.sessions.extend(self.log.source.sessions.iter().cloned());
        self.is_lead_alive =
            activity.as_ref().map_or(self.is_lead_alive, |it| it.lead.is_alive == Some(true));

        let mut due = self.roster_changes(config.as_ref(), &mut problems);
        let news = self.mail.take(mail, &self.scope, &mut self.messages, &mut self.log);
        problems.extend(news.problems);
        news.idle.iter().for_each(|(member, time)| self.steps.note_idle(member, *time));
        let mut steps = self.steps.take(end.is_some());
        steps.retain(|step| end.and_then(|end| end.at).is_none_or(|end| step.at.order <= end));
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

        due.sort_by_key(|(time, _)| *time);
        due.into_iter().for_each(|(time, due)| self.tell_one(time, due));
        if has_board {
            self.tasks.check(end.is_some(), &mut self.log);
        }
        if let Some(activity) = activity {
            let (members, future) = (&self.roster.members, &mut FutureTimes::default());
            let all =
                presence::judge_by(&activity, members, self.mail.signs(), self.presence, future);
            self.roster.add_presence(all, &mut self.log);
        }
        for problem in problems.into_iter().filter(|it| self.told.problems.insert(it.clone())) {
            self.log.add(clock::now(), None, EntryKind::Problem { problem });
        }
        self.has_ended = end.is_some();
        if let Some(TeamEnd { at }) = end.filter(|_| self.told.team_ended_at.is_none()) {
            self.log.add(at.unwrap_or_else(clock::now), None, EntryKind::TeamEnded {});
        }
    }

    fn roster_changes(
        &self,
        loaded: Option<&LoadedConfig>,
        problems: &mut Vec<Problem>,
    ) -> Vec<(Timestamp, Due)> {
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
        let changes = self.roster.changes(&team.name, config, written).into_iter();
        changes.map(|(time, member, kind)| (time, Due::Roster(member, kind))).collect()
    }

    /// Joins the steps that are traces of mail to their messages: first the calls, then the frames.
    fn join(&mut self, steps: Vec<Step>, has_ended: bool) -> Vec<(Timestamp, Due)> {
        let (mut labels, mut frames, mut places) =
            (vec![None; steps.len()], Vec::new(), Vec::new());
        for (place, Step { key, at, news }) in steps.iter().enumerate() {
            match news {
                News::Sent(message) => {
                    let (message, extra) = (message.clone(), Default::default());
                    let call = Sending {
                        key: *key,
                        kind: TraceKind::Call,
                        message,
                        extra,
                        written: at.time,
                    };
                    labels[place] = Some(self.messages.join_sending(call, &mut self.log));
                }
                News::Shown(frame) => {
                    frames.push((*key, frame.clone()));
                    places.push(place);
                }
                _ => {}
            }
        }
        let has_inboxes = self.subject.team().is_some() && !has_ended;
        let shown = self.messages.join_frames(frames, has_inboxes, has_ended, &mut self.log);
        places.into_iter().zip(shown).for_each(|(place, label)| labels[place] = label);
        steps
            .into_iter()
            .zip(labels)
            .map(|(step, label)| (step.at.order, Due::Step(step, label)))
            .collect()
    }

    fn ready_messages(&mut self, has_ended: bool) -> Vec<(Timestamp, Label)> {
        if has_ended {
            return self.arrivals.take_all();
        }
        // Only a client in a process of its own keeps that flag.
        let is_running = |name: &str| match name == self.scope.lead {
            true => self.is_lead_alive,
            false => self.roster.members.iter().any(|it| it.name == name && it.is_active.is_some()),
        };
        self.arrivals.take_ready(&self.messages, &self.steps, is_running)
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
