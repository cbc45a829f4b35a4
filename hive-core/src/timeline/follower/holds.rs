//! Which changes must wait, so that no entry gets ahead of an earlier one that is still unwritten.
//!
//! - A client writes the team's files at once, and its transcript a moment later.
//! - A busy client empties its inbox, and shows that mail only after its turn. If it may have taken a
//!   row that was never read here, later rows wait until that mail has been shown.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use jiff::Timestamp;

use super::{Change, Changes, Follower};
use crate::{
    clock::{after, apart, between},
    format::releases::TRANSCRIPT_DELAY,
    model::{Payload, TeamConfig},
    session::steps::{Step, StepContent},
    team::mail::ledger::{KnownMessage, ReplacedInbox, Stored},
};

/// How far a file's time can trail the clock.
pub(super) const CLOCK_TICK: Duration = Duration::from_millis(10);

/// An inbox that nobody has attended to for this long may have been filled and emptied meanwhile.
const UNATTENDED: Duration = Duration::from_millis(500);

/// How long an idle client takes to show the mail that it has taken, with time to spare.
const SHOWING: Duration = Duration::from_secs(1);

/// A client that has left a row in its inbox for this long is not taking any.
const TAKING: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Holds {
    /// When the inboxes were last read or watched. `None` before a new timeline's first look.
    pub(super) attended_at: Option<Timestamp>,
    /// The members that have been seen to run a client. One's last rows can follow its removal.
    clients: HashSet<String>,
    /// For each recipient, a time by which it may have taken a row that was never read.
    gaps: HashMap<String, Timestamp>,
}

impl Holds {
    pub(super) fn note_clients(&mut self, config: Option<&TeamConfig>, lead: &str) {
        for member in config.iter().flat_map(|config| &config.members) {
            if member.backend_type.is_some() || member.is_active.is_some() {
                self.clients.insert(member.name.clone());
            }
            if member.is_in_process() {
                self.clients.insert(lead.to_owned());
            }
        }
    }

    /// Another row may have come and gone if nobody was looking, if new rows have replaced the old
    /// ones, or if the inbox was empty and is empty again.
    pub(super) fn note_replaced(&mut self, inbox: ReplacedInbox) {
        let time = inbox.first_new.unwrap_or(inbox.written);
        let was_unattended = self.attended_at.is_some_and(|it| between(it, time) > UNATTENDED);
        if was_unattended || inbox.had_rows == inbox.first_new.is_some() {
            self.gaps.insert(inbox.recipient, time);
        }
    }
}

impl Follower {
    /// Takes what must wait out of those changes, which are in order.
    pub(super) fn take_held(&mut self, changes: &mut Changes, now: Timestamp) -> Changes {
        let mut gaps = std::mem::take(&mut self.holds.gaps);
        gaps.retain(|recipient, gap| self.may_hide_mail(recipient, *gap, now));
        self.holds.gaps = gaps;

        let mut waiting = HashSet::new();
        let must_wait = |(time, change): &mut (Timestamp, Change)| {
            let Change::Sent(number, read_at) = *change else { return false };
            let must_wait = self.must_wait(number, [*time, read_at], now);
            if must_wait {
                waiting.insert(number);
            }
            must_wait
        };
        let mut held = Vec::from_iter(changes.extract_if(.., must_wait));
        // These two hold up all that came after them.
        let blocking = changes.iter().position(|(time, change)| match change {
            Change::TaskFile(_) => self.may_hide_calls(*time, now),
            Change::Step(step) => self.is_ahead_of_its_call(step, now),
            _ => false,
        });
        let rest = changes.split_off(blocking.unwrap_or(changes.len()));
        // A program can answer a request while that still waits for its sender's transcript.
        let answers_held =
            |it| self.messages.missing_request(it).is_some_and(|it| waiting.contains(&it));
        let is_early = |(time, change): &mut (Timestamp, Change)| match *change {
            Change::Sent(number, _) => answers_held(number),
            Change::Taken(number) => {
                let message = self.messages.get(number);
                answers_held(number)
                    || message.is_some_and(|it| self.is_behind(&it.recipient, *time, now))
            }
            _ => false,
        };
        held.extend(changes.extract_if(.., is_early).chain(rest));
        held
    }

    /// Whether the member's client may have yet to write some of what it did before that time.
    pub(super) fn is_behind(&self, member: &str, time: Timestamp, now: Timestamp) -> bool {
        apart(time, now) < TRANSCRIPT_DELAY
            && self.has_client(member)
            && self.written_until(member) < Some(time)
    }

    /// How long the tasks' files that are held now can still wait, if there are any.
    pub(crate) fn task_wait(&self, now: Timestamp) -> Option<Duration> {
        let (time, _) = self.pending.iter().rfind(|(_, it)| matches!(it, Change::TaskFile(_)))?;
        Some((TRANSCRIPT_DELAY + CLOCK_TICK).saturating_sub(between(*time, now)))
    }

    /// Whether a message's row waits for its sender's transcript, or for mail that its recipient hides.
    fn must_wait(&self, number: usize, [sent, read_at]: [Timestamp; 2], now: Timestamp) -> bool {
        let is_in_inbox = |it: &&KnownMessage| it.traces.inbox.is_some() && !it.traces.receipt;
        let Some(message) = self.messages.get(number).filter(is_in_inbox) else { return false };
        let age = between(sent, now).max(apart(read_at, now));
        if self.messages.has_entry(number) {
            return false;
        }
        if message.may_be_from_client {
            let written = self.written_until(&message.sender);
            if written.is_some() || self.has_client(&message.sender) {
                return written < Some(sent) && age <= TRANSCRIPT_DELAY;
            }
        }
        // Someone waits for a request or an answer, and no later frame would show it.
        let is_urgent =
            || Payload::parse(&message.text).is_some_and(|it| it.request_id().is_some());
        let is_left = message.traces.inbox == Some(Stored::Unread) && age > TAKING;
        self.holds.gaps.contains_key(&message.recipient) && !is_left && !is_urgent()
    }

    /// Whether the recipient may still have to show mail that it took by the time of that gap.
    fn may_hide_mail(&self, recipient: &str, gap: Timestamp, now: Timestamp) -> bool {
        let Some(facts) = self.reader.latest_of(recipient) else { return false };
        let is_running = match recipient == self.scope.lead {
            true => self.lead.is_alive == Some(true),
            // Only a client in a process of its own keeps that flag.
            false => {
                self.roster.members.iter().any(|it| it.name == recipient && it.is_active.is_some())
            }
        };
        let may_be_busy = facts.turns.is_open()
            || between(facts.written_until.unwrap_or(gap).max(gap), now) < SHOWING;
        is_running && facts.drains_while_busy && facts.mail_shown_at < Some(gap) && may_be_busy
    }

    /// Whether a task's file of that time can be the sum of calls that no transcript has yet.
    /// Any client can write to any task, whoever owns it.
    fn may_hide_calls(&self, time: Timestamp, now: Timestamp) -> bool {
        let mut clients = self.holds.clients.iter().chain([&self.scope.lead]);
        clients.any(|member| self.is_behind(member, after(time, CLOCK_TICK), now))
    }

    /// Whether it shows a message whose sender's transcript has yet to record the call.
    fn is_ahead_of_its_call(&self, step: &Step, now: Timestamp) -> bool {
        let StepContent::Mail(record) = &step.content else { return false };
        let key = record.row.part("shown", record.number);
        let Some(number) = self.messages.ledger.message_of(key) else { return false };
        let Some(message) = self.messages.get(number) else { return false };
        let is_behind = |sent| self.is_behind(&message.sender, sent, now);
        !self.messages.has_entry(number)
            && !message.traces.call
            && message.timestamp.is_some_and(is_behind)
    }

    fn written_until(&self, member: &str) -> Option<Timestamp> {
        self.reader.latest_of(member)?.written_until
    }

    fn has_client(&self, name: &str) -> bool {
        let is_alive = self.lead.is_alive.filter(|_| name == self.scope.lead);
        is_alive.unwrap_or_else(|| self.holds.clients.contains(name))
    }
}

#[cfg(test)]
mod tests {
    use std::{
        collections::BTreeSet,
        fs::{self, File},
        io::Write,
        path::Path,
        time::UNIX_EPOCH,
    };

    use serde_json::{Value, json};

    use super::*;
    use crate::{
        EntryKind, Hive, MemberOptions, Team, TeamOptions, TimelineOptions,
        session::conversation::tests::{at, response, row, user, with},
        timeline::TimelineSubject,
    };

    /// A team whose `bob` runs a client. Every write and every look is given its time.
    struct Scene {
        root: tempfile::TempDir,
        team: Team,
        follower: Follower,
        entries: Vec<String>,
    }

    impl Scene {
        fn new() -> Self {
            let root = tempfile::tempdir().unwrap();
            let options = TeamOptions::new().lead_session_id("lead");
            let team = Hive::open(&root).unwrap().create_team_with("crew", options).unwrap();
            team.add_member_with("bob", MemberOptions::new().is_active(true)).unwrap();
            let subject = TimelineSubject::of_team(team.store.begin(), &team.files).unwrap();
            let follower = Follower::new(
                team.store.begin(),
                &team.transcripts.index,
                subject,
                &TimelineOptions::new(),
            );
            let mut scene = Self { root, team, follower, entries: Vec::new() };
            scene.look(-1000);
            scene
        }

        fn write(&self, path: &Path, text: &str, millis: i64) {
            let path = self.root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            let is_transcript = path.extension().is_some_and(|it| it == "jsonl");
            let mut options = File::options();
            options.create(true).write(true).append(is_transcript).truncate(!is_transcript);
            let mut file = options.open(path).unwrap();
            file.write_all(text.as_bytes()).unwrap();
            file.set_modified(UNIX_EPOCH + between(Timestamp::UNIX_EPOCH, at(millis))).unwrap();
        }

        fn rows(&self, session: &str, rows: &[(i64, Value)]) {
            for (millis, row) in rows {
                let mut own =
                    json!({"uuid": format!("{session}{millis}"), "timestamp": at(*millis)});
                if session != "lead" {
                    own = with(own, json!({"teamName": "crew", "agentName": session}));
                }
                let path = format!("projects/p/{session}.jsonl");
                self.write(path.as_ref(), &format!("{}\n", with(row.clone(), own)), *millis);
            }
        }

        /// Writes the task's file, and gives the rows of the call that has done so.
        fn task(&self, millis: i64, id: &str, status: &str) -> [(i64, Value); 2] {
            let task = json!({"id": id, "subject": id, "description": "", "status": status, "blocks": [], "blockedBy": []});
            self.write(
                &self.team.files.tasks.join(format!("{id}.json")),
                &task.to_string(),
                millis + 1,
            );
            match status {
                "pending" => {
                    calling(millis, "TaskCreate", json!({"subject": id}), json!({"task": task}))
                }
                _ => calling(
                    millis,
                    "TaskUpdate",
                    json!({"taskId": id, "status": status}),
                    json!({"updatedFields": ["status"]}),
                ),
            }
        }

        fn inbox(&self, millis: i64, member: &str, rows: &[(i64, &str)]) {
            let row = |(millis, text): &(i64, &str)| json!({"from": "user", "text": text, "timestamp": at(*millis), "read": false});
            let text = Value::from_iter(rows.iter().map(row)).to_string();
            self.write(&self.team.files.inbox(member), &text, millis);
        }

        fn look(&mut self, millis: i64) {
            self.follower.scan(self.team.store.begin(), at(millis)).unwrap();
            self.take_entries(millis);
        }

        fn take_entries(&mut self, millis: i64) {
            self.follower.note_attention(at(millis));
            self.follower.log.commit(self.team.store.begin()).unwrap();
            for entry in self.follower.log.take_entries().unwrap() {
                self.entries.push(match entry.kind {
                    EntryKind::TaskAdded { task, .. } | EntryKind::TaskChanged { task, .. } => {
                        format!("{} {}", task.id, task.status)
                    }
                    EntryKind::Message { message } => message.text,
                    EntryKind::TurnEnded { text, .. } => format!("end {text}"),
                    EntryKind::ToolStarted { tool, .. } if tool == "SendMessage" => tool,
                    _ => continue,
                });
            }
        }
    }

    fn calling(millis: i64, tool: &str, input: Value, details: Value) -> [(i64, Value); 2] {
        let call =
            json!({"type": "tool_use", "id": millis.to_string(), "name": tool, "input": input});
        let result = user(json!([{"type": "tool_result", "tool_use_id": millis.to_string()}]));
        [
            (millis, response(call, None)),
            (millis + 2, with(result, json!({"toolUseResult": details}))),
        ]
    }

    fn shown(sender: &str, text: &str) -> Value {
        user(format!("<teammate-message teammate_id=\"{sender}\">\n{text}\n</teammate-message>"))
    }

    #[test]
    fn every_call_is_given_in_order_whenever_the_file_and_the_rows_are_read() {
        // The bits say after which calls it looks. Only `early` rows are there for the next look.
        for (looks, early) in (0..8).flat_map(|looks| (0..6).map(move |early| (looks, early))) {
            let (mut scene, mut rows) = (Scene::new(), Vec::new());
            for (number, status) in (0..).zip(["pending", "in_progress", "completed"]) {
                rows.extend(scene.task(number * 20, "1", status));
                if looks & (1 << number) != 0 {
                    scene.look(number * 20 + 10);
                }
            }
            scene.rows("bob", &rows[..early]);
            scene.look(100);
            scene.rows("bob", &rows[early..]);
            scene.look(200);
            scene.look(1000);
            assert_eq!(
                scene.entries,
                ["1 pending", "1 in_progress", "1 completed"],
                "{looks:03b} {early}"
            );
        }
    }

    #[test]
    fn one_members_call_does_not_let_a_file_pass_the_calls_of_another() {
        let mut scene = Scene::new();
        let bobs = [scene.task(0, "1", "pending"), scene.task(20, "1", "completed")].concat();
        scene.rows("lead", &scene.task(60, "2", "pending"));
        scene.look(100);
        scene.rows("bob", &[bobs, vec![(90, row("text"))]].concat());
        scene.look(200);
        assert_eq!(scene.entries, ["1 pending", "1 completed", "2 pending"]);
    }

    #[test]
    fn a_tasks_file_waits_for_the_transcripts_only_as_long_as_a_client_may_take() {
        let mut scene = Scene::new();
        scene.task(0, "1", "pending");
        scene.look(300);
        assert!(scene.entries.is_empty());
        scene.look(320);
        assert_eq!(scene.entries, ["1 pending"]);
    }

    #[test]
    fn a_message_follows_its_call_although_its_frame_is_written_first() {
        let mut scene = Scene::new();
        let input = json!({"to": "team-lead", "message": "Hello"});
        let sending = calling(
            0,
            "SendMessage",
            input,
            json!({"success": true, "routing": {"sender": "bob", "target": "@team-lead"}}),
        );
        scene.rows("lead", &[(10, shown("bob", "Hello"))]);
        scene.look(20);
        scene.rows("bob", &sending);
        scene.look(200);
        assert_eq!(scene.entries, ["SendMessage", "Hello"]);
    }

    #[test]
    fn mail_waits_for_earlier_mail_that_a_busy_client_may_have_taken_unseen() {
        let mut scene = Scene::new();
        scene.rows("bob", &[(0, row("prompt"))]);
        scene.look(5);
        scene.inbox(10, "bob", &[(10, "a")]);
        scene.look(20);
        // It has taken "a", and then "b", which no look has seen.
        scene.inbox(900, "bob", &[(900, "c")]);
        scene.look(910);
        scene.inbox(1900, "bob", &[]);
        scene.look(9000);
        assert_eq!(scene.entries, ["a"]);
        scene.rows("bob", &[(9100, row("answer"))]);
        scene.rows(
            "bob",
            &[(9101, shown("user", "a")), (9102, shown("user", "b")), (9103, shown("user", "c"))],
        );
        scene.look(9500);
        assert_eq!(scene.entries, ["a", "b", "c", "end Done"]);
    }

    #[test]
    fn a_look_reads_the_transcript_before_it_believes_in_a_silence() {
        let mut scene = Scene::new();
        scene.rows("bob", &[(0, row("prompt")), (10, row("empty"))]);
        scene.look(20);
        scene.rows("bob", &[(100, row("go_on")), (110, row("answer"))]);
        let no_paths = &BTreeSet::new();
        assert!(scene.follower.look_at(scene.team.store.begin(), no_paths, at(5000)).unwrap());
        scene.take_entries(5000);
        assert_eq!(scene.entries, ["end Done"]);
    }
}
