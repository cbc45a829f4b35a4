//! Summing entries into a report.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::PathBuf,
};

use jiff::Timestamp;

use crate::model::{
    EntryKind, Prices, Task, TaskReport, TaskStatus, TimelineEntry, TimelineReport, TurnOutcome,
    UsageTier, WorkReport,
};

#[derive(Default)]
pub(super) struct Totals {
    /// Only the fields that are not sums.
    report: TimelineReport,
    pub(super) latest: Option<Timestamp>,
    tasks: Vec<TimedTask>,
    /// Where the latest task with each id is.
    task_places: HashMap<String, usize>,
    members: BTreeMap<String, Work>,
    subagents: Work,
    total: Work,
}

#[derive(Clone, Default)]
struct TimedTask {
    report: TaskReport,
    in_progress_since: Option<Timestamp>,
}

#[derive(Default)]
struct Work {
    report: WorkReport,
    changed_files: BTreeSet<PathBuf>,
}

impl Totals {
    pub(super) fn add(&mut self, entry: &TimelineEntry) {
        let time = entry.timestamp;
        self.report.started_at = Some(self.report.started_at.map_or(time, |it| it.min(time)));
        self.latest = self.latest.max(Some(time));
        match &entry.kind {
            EntryKind::TeamStarted { team, .. } => self.report.team = Some(team.clone()),
            EntryKind::TeamEnded {} => self.report.ended_at = Some(time),
            EntryKind::Problem { problem } => self.report.problems.push(problem.clone()),
            EntryKind::MemberAdded { details } => _ = self.work_of(&details.name),
            EntryKind::TaskAdded { task } => {
                self.task_places.insert(task.id.clone(), self.tasks.len());
                let mut timed = TimedTask::default();
                timed.change(task, time);
                self.tasks.push(timed);
            }
            EntryKind::TaskChanged { task, .. } => {
                if let Some(timed) = self.task(task) {
                    timed.change(task, time);
                }
            }
            EntryKind::TaskRemoved { task } => {
                if let Some(timed) = self.task(task) {
                    timed.pause(time);
                    timed.report.removed_at = Some(time);
                }
            }
            // Anyone can send, and only those who do something else too are listed.
            EntryKind::Message { message } if !message.is_control() => {
                self.total.report.messages += 1;
                if let Some(work) = self.members.get_mut(&message.sender) {
                    work.report.messages += 1;
                }
            }
            EntryKind::ToolStarted { .. }
            | EntryKind::ToolEnded { .. }
            | EntryKind::TurnEnded { .. }
            | EntryKind::Spend { .. } => {
                self.total.add(&entry.kind);
                match &entry.member {
                    Some(member) => self.work_of(member).add(&entry.kind),
                    None => self.subagents.add(&entry.kind),
                }
            }
            _ => {}
        }
    }

    /// A task that is still in progress counts until the latest entry.
    pub(super) fn report(&self, prices: Option<&Prices>) -> TimelineReport {
        let end = self.report.ended_at.or(self.latest).unwrap_or_default();
        let tasks = self.tasks.iter().cloned().map(|mut task| {
            task.pause(end);
            task.report
        });
        let members = self.members.iter().map(|(name, work)| (name.clone(), work.report(prices)));
        TimelineReport {
            tasks: tasks.collect(),
            members: members.collect(),
            subagents: self.subagents.report(prices),
            total: self.total.report(prices),
            ..self.report.clone()
        }
    }

    fn task(&mut self, task: &Task) -> Option<&mut TimedTask> {
        self.tasks.get_mut(*self.task_places.get(&task.id)?)
    }

    fn work_of(&mut self, member: &str) -> &mut Work {
        self.members.entry(member.to_owned()).or_default()
    }
}

impl TimedTask {
    fn change(&mut self, task: &Task, time: Timestamp) {
        self.pause(time);
        let report = &mut self.report;
        let is_completed = task.status == TaskStatus::Completed;
        report.completed_at = report.completed_at.or(Some(time)).filter(|_| is_completed);
        report.id = task.id.clone();
        report.subject = task.subject.clone();
        report.status = task.status.clone();
        report.owner = task.owner.clone();
        self.in_progress_since = Some(time).filter(|_| task.status == TaskStatus::InProgress);
        report.started_at = report.started_at.or(self.in_progress_since);
    }

    /// Counts the time in progress until then.
    fn pause(&mut self, time: Timestamp) {
        let Some(since) = self.in_progress_since.take() else { return };
        let millis = u64::try_from(time.duration_since(since).as_millis()).unwrap_or(0);
        let TaskReport { duration_ms, duration_ms_by_owner, owner, .. } = &mut self.report;
        let by_owner = owner.clone().map(|owner| duration_ms_by_owner.entry(owner).or_default());
        for sum in by_owner.into_iter().chain([duration_ms.get_or_insert(0)]) {
            *sum = sum.saturating_add(millis);
        }
    }
}

impl Work {
    fn add(&mut self, kind: &EntryKind) {
        let report = &mut self.report;
        match *kind {
            EntryKind::ToolStarted { ref tool, .. } => {
                *report.tools.entry(tool.clone()).or_default() += 1;
                report.usage.tool_uses += 1;
            }
            EntryKind::ToolEnded { is_error, ref changed_files, .. } => {
                report.failed_tool_uses += u64::from(is_error);
                self.changed_files.extend(changed_files.iter().cloned());
            }
            EntryKind::TurnEnded { outcome, .. } => {
                report.turns += 1;
                report.failed_turns += u64::from(outcome == TurnOutcome::Failed);
            }
            EntryKind::Spend { ref model, usage, fast, us_only, input_above } => {
                let tier = UsageTier { model: model.clone(), fast, us_only, input_above, usage };
                report.usage.add(&tier);
            }
            _ => {}
        }
    }

    fn report(&self, prices: Option<&Prices>) -> WorkReport {
        WorkReport {
            changed_files: self.changed_files.iter().cloned().collect(),
            cost: prices.map(|prices| self.report.usage.cost_report(prices)),
            ..self.report.clone()
        }
    }
}
