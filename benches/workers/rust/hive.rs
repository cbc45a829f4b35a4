//! Hive, through its public API alone.

use std::{
    path::Path,
    time::{Duration, SystemTime},
};

use hive_core::{
    Draft, Durability, EntryKind, Event, HistoryQuery, Hive, NewTask, Options, Receipt, Team,
    Timeline, TimelineEntry, TimelineOptions, Usage, Watcher,
};

use crate::{Contender, DESCRIPTION, RECIPIENT, Request, Result, SENDER, SUMMARY, TEAM, browsing};

pub struct Subject {
    hive: Hive,
    team: Team,
    watcher: Option<Watcher>,
    timeline: Option<Timeline>,
    receipt: Option<Receipt>,
}

impl Subject {
    pub fn open(root: &Path, durability: Durability) -> Result<Self> {
        let hive = Hive::open_with(root, Options::new().durability(durability))?;
        Ok(Self { team: hive.team(TEAM)?, hive, watcher: None, timeline: None, receipt: None })
    }

    /// The time at which the consumer woke, then the new messages' texts.
    fn poll(&self, seconds: f64) -> Result<Vec<String>> {
        let watcher = self.watcher.as_ref().ok_or("nothing is being watched")?;
        let events = watcher.poll(Duration::from_secs_f64(seconds))?;
        let mut values = vec![now()?];
        for event in events {
            if let Event::MessageAdded { message, .. } = event {
                values.push(message.text);
            }
        }
        Ok(values)
    }

    /// Takes all that has happened so far, and gives the last `seq`.
    fn follow(&mut self, timeline: Timeline) -> Result<Vec<String>> {
        let (timeline, mut last) = (self.timeline.insert(timeline), None);
        while let Some(entry) = timeline.poll(Duration::ZERO)?.pop() {
            last = Some(entry.seq);
        }
        Ok(vec![last.ok_or("the timeline is empty")?.to_string()])
    }

    /// Drops entries until that many turns have ended or no more come, and gives how many have.
    fn count_turns(&self, wanted: usize) -> Result<Vec<String>> {
        let timeline = self.team.timeline_with(TimelineOptions::new().journal("backlog.jsonl"))?;
        let is_end = |entry: &&TimelineEntry| matches!(entry.kind, EntryKind::TurnEnded { .. });
        let mut turns = 0;
        while turns < wanted {
            match &timeline.poll(Duration::from_secs(30))?[..] {
                [] => break,
                entries => turns += entries.iter().filter(is_end).count(),
            }
        }
        Ok(vec![turns.to_string()])
    }

    fn entries(&self, seconds: f64) -> Result<Vec<TimelineEntry>> {
        let timeline = self.timeline.as_ref().ok_or("no timeline is open")?;
        Ok(timeline.poll(Duration::from_secs_f64(seconds))?)
    }

    /// The time at which the consumer had the entry with that text.
    fn await_entry(&self, wanted: &str, seconds: f64) -> Result<Vec<String>> {
        let has_text = |entry: &TimelineEntry| match &entry.kind {
            EntryKind::AgentText { text, .. } => text == wanted,
            EntryKind::Message { message, .. } => message.text == wanted,
            _ => false,
        };
        loop {
            match &self.entries(seconds)?[..] {
                [] => return Err("the entry never came".into()),
                entries if entries.iter().any(has_text) => return Ok(vec![now()?]),
                _ => {}
            }
        }
    }
}

fn now() -> Result<String> {
    Ok(SystemTime::UNIX_EPOCH.elapsed()?.as_secs_f64().to_string())
}

impl Contender for Subject {
    fn run(&mut self, request: &Request) -> Result<Vec<String>> {
        let (team, text) = (&self.team, request.text.as_str());
        Ok(match request.op.as_str() {
            "send" => {
                team.send(RECIPIENT, Draft::new(text).sender(SENDER).summary(SUMMARY))?;
                Vec::new()
            }
            "unread" => team.inbox(RECIPIENT)?.unread()?.into_iter().map(|m| m.text).collect(),
            "mark_read" => {
                let inbox = team.inbox(RECIPIENT)?;
                let unread = inbox.unread()?;
                inbox.mark_read(unread.iter().map(|message| &message.id))?;
                unread.into_iter().map(|message| message.text).collect()
            }
            "create" => vec![team.tasks().create(NewTask::new(text).description(DESCRIPTION))?.id],
            "list" => team.tasks().list()?.into_iter().map(|task| task.subject).collect(),
            "claim" => team.tasks().claim_next(RECIPIENT)?.into_iter().map(|t| t.id).collect(),
            "usage" => {
                let spent = team.usage()?.remove(SENDER).ok_or("the lead has no usage")?;
                [spent.requests, spent.input_tokens, spent.output_tokens]
                    .map(|count| count.to_string())
                    .into()
            }
            "usage_by_session" => {
                let sessions = self.hive.usage_by_session()?;
                let sum = |counter: fn(&Usage) -> u64| sessions.values().map(counter).sum::<u64>();
                let counters: [fn(&Usage) -> u64; 4] = [
                    |usage| usage.input_tokens,
                    |usage| usage.output_tokens,
                    |usage| usage.cache_creation_input_tokens,
                    |usage| usage.cache_read_input_tokens,
                ];
                counters.map(|counter| sum(counter).to_string()).into()
            }
            "history" => {
                let last = team.history_with(HistoryQuery::new().last(20))?;
                last.into_iter().map(|entry| entry.text).collect()
            }
            "tell_lead" => {
                self.receipt = Some(team.send(SENDER, Draft::new(text).sender(RECIPIENT))?);
                Vec::new()
            }
            "message_state" => {
                let receipt = self.receipt.as_ref().ok_or("nothing has been sent")?;
                vec![team.message_state(receipt)?.to_string()]
            }
            "watch_presence" => {
                let teams = self.watcher.insert(self.hive.watch()?).snapshot()?.teams.into_values();
                teams.map(|team| team.presence[0].evidence.to_string()).collect()
            }
            "watch" => {
                self.watcher.insert(self.hive.watch()?).snapshot()?.teams.into_keys().collect()
            }
            "poll" => self.poll(request.seconds)?,
            "timeline" => self.follow(team.timeline_with(TimelineOptions::new().journal(text))?)?,
            "resume_timeline" => {
                self.follow(self.hive.resume_timeline(text, request.count as u64)?)?
            }
            "entries" => {
                self.entries(request.seconds)?.iter().map(|it| it.kind.to_string()).collect()
            }
            "await_entry" => self.await_entry(text, request.seconds)?,
            "count_turns" => self.count_turns(text.parse()?)?,
            _ => browsing::run(&self.hive, &mut self.timeline, request)?,
        })
    }
}
