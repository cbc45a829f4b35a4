//! The timeline, its journal and its report.

mod agreement;
mod ask;
mod cuts;
mod entries;
mod journal;
mod messages;
mod report;
mod root;
mod tasks;
mod turn_ends;

use std::{
    fs,
    path::PathBuf,
    time::{Duration, Instant},
};

use hive_core::{EntryKind, Timeline, TimelineEntry, TimelineMessage, TimelineOptions, Value};
use serde_json::json;

use crate::support::*;

impl World {
    fn journal(&self) -> PathBuf {
        self.root.path().join("journal.jsonl")
    }

    /// A timeline with a journal, on a handle that has sent nothing.
    fn follow(&self) -> Timeline {
        let team = self.fresh_hive().team(self.team.name()).unwrap();
        team.timeline_with(TimelineOptions::new().journal(self.journal())).unwrap()
    }

    /// The same, past the entries that it starts with.
    fn follow_from_now(&self) -> Timeline {
        let timeline = self.follow();
        news(&timeline);
        timeline
    }

    fn resume(&self, after: u64) -> Timeline {
        self.fresh_hive().resume_timeline(self.journal(), after).unwrap()
    }

    /// Writes those rows as a client does, in place.
    fn set_inbox(&self, member: &str, rows: &[Value]) {
        let inbox = self.team.inbox(member).unwrap();
        append(inbox.path(), "");
        fs::write(inbox.path(), json!(rows).to_string()).unwrap();
    }

    /// What the journal has, once a new process has caught up.
    fn caught_up(&self) -> Vec<TimelineEntry> {
        news(&self.resume(0))
    }

    /// Cuts the journal after each line in turn. `check` gets the entries, and the lines that were kept.
    fn resume_at_each_line(&self, check: impl Fn(&[TimelineEntry], &str)) {
        let journal = fs::read_to_string(self.journal()).unwrap();
        for (end, _) in journal.match_indices('\n') {
            fs::write(self.journal(), &journal[..=end]).unwrap();
            check(&self.caught_up(), &journal[..end]);
        }
    }
}

fn news(timeline: &Timeline) -> Vec<TimelineEntry> {
    timeline.poll(Duration::ZERO).unwrap()
}

/// The entries up to the poll that brings one with those words.
fn until(timeline: &Timeline, wanted: &str) -> Vec<TimelineEntry> {
    let (mut entries, start) = (Vec::new(), Instant::now());
    while !entries.iter().any(|entry| words(entry).contains(wanted)) {
        assert!(start.elapsed() < LONG, "no {wanted:?} among {:?}", story(&entries));
        entries.extend(timeline.poll(Duration::from_secs(1)).unwrap());
    }
    entries
}

/// Who did what, in a few words.
fn words(entry: &TimelineEntry) -> String {
    let what = match &entry.kind {
        EntryKind::Message { message, .. } => {
            let text = message.payload.as_ref().map_or(&*message.text, |it| it.type_name());
            format!("to {}: {text}", message.recipient)
        }
        EntryKind::MessageStateChanged { state, .. } => state.to_string(),
        EntryKind::UserPrompt { text, .. } | EntryKind::AgentText { text, .. } => text.clone(),
        EntryKind::ToolStarted { tool, .. }
        | EntryKind::ToolEnded { tool, .. }
        | EntryKind::PermissionRequested { tool, .. } => tool.clone(),
        EntryKind::PermissionAnswered { allowed, .. } => allowed.to_string(),
        EntryKind::TurnEnded { outcome, text, error, .. } => {
            format!("{outcome} {}", error.as_ref().unwrap_or(text))
        }
        EntryKind::Spend { usage, .. } => usage.output_tokens.to_string(),
        EntryKind::BackgroundStarted { task, .. } | EntryKind::BackgroundEnded { task, .. } => {
            task.state.to_string()
        }
        EntryKind::TaskAdded { task, .. }
        | EntryKind::TaskChanged { task, .. }
        | EntryKind::TaskRemoved { task, .. } => format!("{} {}", task.subject, task.status),
        EntryKind::PresenceChanged { presence, .. } => presence.state.to_string(),
        _ => String::new(),
    };
    let who = entry.member.as_ref().or(entry.subagent.as_ref()).map_or("-", String::as_str);
    format!("{who} {} {what}", entry.kind).trim_end().to_owned()
}

/// The words for the entries that `keeps` accepts the kind of.
fn only(entries: &[TimelineEntry], keeps: impl Fn(&str) -> bool) -> Vec<String> {
    entries.iter().filter(|entry| keeps(entry.kind.as_str())).map(words).collect()
}

/// All but spend and presence, which come with almost any row.
fn story(entries: &[TimelineEntry]) -> Vec<String> {
    only(entries, |kind| !["spend", "presence_changed"].contains(&kind))
}

fn messages(entries: &[TimelineEntry]) -> Vec<String> {
    only(entries, |kind| kind == "message")
}

fn records(entries: &[TimelineEntry]) -> Vec<TimelineMessage> {
    let record = |entry: &TimelineEntry| match &entry.kind {
        EntryKind::Message { message, .. } => Some(message.clone()),
        _ => None,
    };
    entries.iter().filter_map(record).collect()
}
