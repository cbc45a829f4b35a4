//! Making entries of the pending changes, in the order that they happened.

use std::collections::HashMap;

use jiff::Timestamp;

use super::{Change, Changes, Follower, TeamEnd, holds::CLOCK_TICK};
use crate::{
    clock,
    error::Result,
    model::EntryKind,
    store::Operation,
    team::presence::{FutureTimes, TeamState},
};

impl Follower {
    /// Adds the entries for one batch of steps and for all that came before its end. After a scan,
    /// it also checks the tasks and the members' presence.
    pub(crate) fn add_entries(
        &mut self,
        op: Operation<'_>,
        is_scan: bool,
        now: Timestamp,
    ) -> Result<()> {
        let (steps, backlog_from) = self.steps.take(op)?;
        for id in &self.reader.recorded_ids {
            if self.known_sessions.insert(id.clone()) {
                self.log.source.sessions.push(id.clone());
            }
        }
        self.has_backlog = backlog_from.is_some();
        self.awaits_scan &= !is_scan;

        // Of those with the same time, a step that was held comes first, and a row after its call.
        let mut changes = Vec::from_iter(self.pending.extract_if(.., |(_, it)| it.is_step()));
        changes.append(&mut self.roster_changes(now));
        changes.extend(steps.into_iter().map(|step| (step.order, Change::Step(step))));
        changes.append(&mut self.pending);
        if let Some(cutoff) = self.cutoff() {
            changes.retain(|(time, change)| !change.is_step() || *time <= cutoff);
        }
        sort(&mut changes);
        let batch_end = backlog_from.unwrap_or(Timestamp::MAX);
        let mut later = changes.split_off(changes.partition_point(|(time, _)| *time <= batch_end));
        self.leave_files_to_calls(&mut changes);
        if self.end.is_none() {
            self.pending = self.take_held(&mut changes, now);
        }
        self.pending.append(&mut later);
        // The next look finds those again.
        self.pending.retain(|(_, change)| !matches!(change, Change::Roster(..)));
        for (time, change) in changes {
            self.add(time, change);
        }

        let has_ended = self.end.is_some();
        let holds_task = self.task_wait(now).is_some();
        let holds_step = self.has_backlog || self.pending.iter().any(|(_, it)| it.is_step());
        self.awaits_scan |= holds_task || holds_step;
        if (is_scan || has_ended) && !holds_step {
            let time = self.log.totals.latest.filter(|_| has_ended).unwrap_or(now);
            let ends = match &mut self.root {
                Some(root) => root.settle_background(now),
                None => self.background.settle(has_ended, time),
            };
            self.add_new_steps(ends, false);
            if !holds_task {
                self.tasks.check(has_ended, &mut self.log, now);
            }
            self.add_presence(now);
        }
        for problem in std::mem::take(&mut self.problems) {
            if self.known_problems.insert(problem.clone()) {
                let session = self
                    .root
                    .as_ref()
                    .and_then(|it| it.sessions.session_of(op.root(), &problem.path));
                self.log.session = session.map(str::to_owned);
                self.log.add(now, None, EntryKind::Problem { problem });
                self.log.session = None;
            }
        }
        if let Some(end) = self.end.filter(|_| !self.has_backlog) {
            self.add_end(end, now);
        }
        Ok(())
    }

    /// When a lead deleted the team by a tool call.
    fn deleted_at(&self) -> Option<Timestamp> {
        let deletions = self.steps.loader.team_deletions.iter().copied();
        deletions.filter(|time| Some(*time) >= self.reader.scope.created_at).min()
    }

    /// For a team that has ended, the time after which rows are not its own.
    fn cutoff(&self) -> Option<Timestamp> {
        self.end?.latest.into_iter().chain(self.deleted_at()).min()
    }

    fn add_end(&mut self, end: TeamEnd, now: Timestamp) {
        self.has_ended = true;
        if self.team_ended_at.is_none() {
            let members = self.reader.own_files().filter(|(_, file)| file.member().is_some());
            let last_row = members.filter_map(|(_, file)| file.view.facts.written_until).max();
            let last_sign =
                self.deleted_at().or(end.removed_at.max(self.log.totals.latest).max(last_row));
            let time = self.cutoff().into_iter().fold(last_sign.unwrap_or(now), Timestamp::min);
            self.log.add(time, None, EntryKind::TeamEnded {});
        }
    }

    /// A change of a member waits for its transcript, and is found again by a later scan.
    fn roster_changes(&mut self, now: Timestamp) -> Changes {
        let Some(team) = self.subject.team().map(|team| &team.details) else { return Vec::new() };
        let (config, written) = match &self.config {
            Some(loaded) => {
                if let Some(content) = &loaded.content {
                    self.problems.extend(content.members(loaded.file.path()).problems);
                }
                (loaded.config(), loaded.file.modified().unwrap_or(now))
            }
            // The team ended before the journal had all of its first entries.
            None if self.roster.members.is_empty() => (team.config.as_ref(), now),
            None => return Vec::new(),
        };
        let mut changes = Vec::new();
        for (time, member, kind) in self.roster.changes(&team.name, config, written) {
            let is_new = matches!(kind, EntryKind::MemberAdded { .. });
            match member.as_ref().is_some_and(|it| !is_new && self.is_behind(it, time, now)) {
                true => self.awaits_scan = true,
                false => changes.push((time, Change::Roster(member, kind))),
            }
        }
        changes
    }

    /// Drops each task's file that has just what the calls among the changes had made of it by then.
    /// The calls say the same, step by step, and need not wait for anyone.
    fn leave_files_to_calls(&mut self, changes: &mut Changes) {
        let mut calls: HashMap<&str, Vec<_>> = HashMap::new();
        for (_, change) in changes.iter() {
            if let Some((call, called, step)) = change.task_call() {
                calls.entry(&call.id).or_default().push((call, called, step));
            }
        }
        let is_left = |(time, change): &(Timestamp, Change)| {
            let Change::TaskFile(task) = change else { return false };
            let by_then = (calls.get(&*task.id).into_iter().flatten())
                .filter(|(_, called, _)| clock::between(*time, *called) <= CLOCK_TICK)
                .map(|(call, _, step)| (*call, step.writer.member.as_deref(), step.time >= *time));
            self.tasks.leave_to_calls(task, by_then)
        };
        let mut left = Vec::from_iter(changes.iter().map(is_left)).into_iter();
        changes.retain(|_| left.next() != Some(true));
    }

    fn add_presence(&mut self, now: Timestamp) {
        if self.subject.team().is_none() || self.end.is_some() {
            return;
        }
        let inboxes = &Vec::from_iter(self.messages.ledger.inboxes());
        let Self { reader, lead, agents, .. } = &*self;
        let team = TeamState { members: &self.roster.members, inboxes, reader, lead, agents };
        for presence in team.judge(self.presence, &mut FutureTimes::default(), now) {
            let Some(time) = self.roster.time_of_change(&presence, now) else { continue };
            match presence.since.is_some_and(|since| self.is_behind(&presence.name, since, now)) {
                true => self.awaits_scan = true,
                false => self.roster.add_presence(time, presence, &mut self.log),
            }
        }
    }

    fn add(&mut self, time: Timestamp, change: Change) {
        let log = &mut self.log;
        match change {
            Change::Step(step) => self.add_step(step),
            Change::Sent(number, _) => self.messages.add(number, log),
            Change::Taken(number) => self.messages.add_state(number, time, log),
            Change::TaskFile(task) => self.tasks.take_file(time, task, log),
            Change::Roster(member, kind) => self.roster.add(time, member.as_deref(), kind, log),
        }
    }
}

/// By time, except that a task's file follows the call that wrote it even if it seems older.
fn sort(changes: &mut Changes) {
    let calls = changes.iter().filter_map(|(_, change)| change.task_call());
    let last_calls: HashMap<_, _> = calls.map(|(call, time, _)| (call.id.clone(), time)).collect();
    changes.sort_by_cached_key(|(time, change)| {
        let Change::TaskFile(task) = change else { return (*time, false) };
        let is_its_own = |it: &&Timestamp| *it >= time && clock::between(*time, **it) <= CLOCK_TICK;
        last_calls.get(&task.id).filter(is_its_own).map_or((*time, false), |it| (*it, true))
    });
}
