//! What is kept of one transcript's rows.

use std::collections::{BTreeSet, HashMap, HashSet};

use jiff::Timestamp;

use super::{
    fingerprint,
    source::TranscriptScope,
    token_counts::{TokenCounts, Tools},
};
use crate::{
    format::{
        releases, short_digest,
        transcript::{
            frame,
            frame::Frame,
            meta::Spawn,
            row::{Block, Kind, Row},
            send,
            send::{SendBody, SendCall, SendOutcome},
        },
    },
    json::Raw,
    model::{Payload, USER},
};

#[derive(Default)]
pub(super) struct FileSummary {
    /// The time of the first turn.
    pub(super) started: Option<Timestamp>,
    pub(super) last_activity: Option<Timestamp>,
    /// The time of its last row, if that ended a turn.
    pub(super) turn_ended: Option<Timestamp>,
    pub(super) shutdown_approved: Option<Timestamp>,
    /// The name that its rows, or the results of its sends, give their writer.
    pub(super) name: Option<String>,
    pub(super) teams: BTreeSet<String>,
    /// The row, in another file, that the first turn follows.
    pub(super) continues: Option<u64>,
    pub(super) opening: Option<Opening>,
    pub(super) tools: Tools,
    pub(super) sent: Vec<Sent>,
    pub(super) seen: Vec<Seen>,
    phase: Phase,
    sending: HashMap<u64, (SendCall, Option<Timestamp>)>,
    spawning: HashSet<u64>,
}

/// How a transcript starts.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Opening {
    /// With a frame, as a teammate's does. This is the fingerprint of its text.
    Mail(u64),
    Prompt,
}

#[derive(Clone, Copy, Default, Eq, PartialEq)]
enum Phase {
    #[default]
    Working,
    /// A shutdown was approved, and the rest of that turn only winds it up.
    WindingUp,
    /// A turn came after that. It shows life only if the model answers.
    Prompted,
}

/// A `SendMessage` call that succeeded.
pub(super) struct Sent {
    pub(super) id: String,
    pub(super) call: SendCall,
    pub(super) outcome: SendOutcome,
    pub(super) called: Option<Timestamp>,
    pub(super) returned: Option<Timestamp>,
}

/// A frame that a model was shown.
pub(super) struct Seen {
    pub(super) id: String,
    pub(super) frame: Frame,
    pub(super) time: Option<Timestamp>,
    /// Its row had left the inbox by then.
    pub(super) drained: bool,
    /// It had no tag around it, so it may be the client's own words. It can confirm a known
    /// message, but is not an entry by itself.
    pub(super) bare: bool,
}

/// What spans the files, since a client can copy a row into several.
#[derive(Default)]
pub(super) struct CrossFileIndex {
    pub(super) with_mail: bool,
    pub(super) token_counts: TokenCounts,
    pub(super) spawns: Vec<Spawned>,
    /// The approvals that were shown to someone, by who approved.
    pub(super) approvals: HashMap<String, Timestamp>,
    /// The same for idle notifications.
    pub(super) idle_notices: HashMap<String, Timestamp>,
    /// The file of each row that a teammate's next file could follow.
    pub(super) rows: HashMap<u64, usize>,
    mail_ids: HashSet<u64>,
}

pub(super) struct Spawned {
    pub(super) name: String,
    pub(super) prompt: u64,
}

impl FileSummary {
    pub(super) fn take(
        &mut self,
        row: &Row<'_>,
        file: usize,
        index: &mut CrossFileIndex,
        scope: &TranscriptScope,
    ) {
        // A turn can end with a row of any kind, such as a hook's progress.
        let could_be_teammate = self.opening != Some(Opening::Prompt) || self.continues.is_some();
        if let Some(uuid) = row.uuid.filter(|_| could_be_teammate && row.is_nested()) {
            index.rows.insert(fingerprint(uuid.bytes()), file);
        }
        if !matches!(row.kind, Kind::User | Kind::Assistant | Kind::Attachment) {
            return;
        }
        let time = row.time();
        let frames = row.delivered(frame::NAME);
        let frames: Vec<Frame> = frames.iter().flat_map(|turn| frame::parse(turn)).collect();
        self.identify(row, &frames);
        let team = row.team.and_then(|team| team.as_str());
        if let Some(team) = team.as_deref().filter(|team| !self.teams.contains(*team)) {
            self.teams.insert(team.to_owned());
        }
        // One session can lead several teams, one after another.
        if team.zip(scope.team.as_deref()).is_some_and(|(named, own)| named != own) {
            return;
        }
        if row.kind != Kind::Attachment {
            self.started = self.started.or(time);
            self.note_activity(row, time);
        }
        if row.kind == Kind::Assistant {
            index.token_counts.take(row, file, time);
        }
        for block in &row.blocks {
            match block {
                Block::Call { id, tool, input } if row.kind == Kind::Assistant => {
                    let id = fingerprint(id.bytes());
                    if index.token_counts.is_new_call(id) {
                        self.tools.take(tool, *input, time);
                    }
                    self.call(id, tool, *input, time, index);
                }
                Block::Result { id, content, failed } => {
                    self.result(row, *id, *content, *failed, time, index);
                }
                _ => {}
            }
        }
        self.shown(row, frames, time, index);
    }

    fn identify(&mut self, row: &Row<'_>, frames: &[Frame]) {
        // The first row may not be the turn's start (see "late prompt" in `releases`).
        let precedes = |parent| row.uuid.is_some_and(|uuid| fingerprint(uuid.bytes()) == parent);
        if (self.opening.is_none() || self.continues.is_some_and(precedes))
            && row.kind != Kind::Attachment
        {
            let first = frames.first().map(|frame| fingerprint(frame::canonical(&frame.text)));
            self.opening = Some(first.map_or(Opening::Prompt, Opening::Mail));
            self.continues = row.parent.map(|parent| fingerprint(parent.bytes()));
        }
        if self.name.is_none() {
            self.name = row.team.and(row.agent).and_then(Raw::string);
        }
    }

    fn note_activity(&mut self, row: &Row<'_>, time: Option<Timestamp>) {
        let is_prompt = |block: &Block<'_>| matches!(block, Block::Text(text) if !text.bytes().starts_with(b"\"[Request interrupted"));
        self.phase = match (self.phase, row.kind) {
            (Phase::WindingUp, Kind::User) if row.blocks.iter().all(is_prompt) => Phase::Prompted,
            (Phase::Prompted, Kind::Assistant) if row.counters().is_some() => Phase::Working,
            (phase, _) => phase,
        };
        if self.phase == Phase::Working {
            self.last_activity = self.last_activity.max(time);
            self.turn_ended = time.filter(|_| row.ends_turn);
        }
    }

    fn call(
        &mut self,
        id: u64,
        tool: &str,
        input: Raw<'_>,
        time: Option<Timestamp>,
        index: &CrossFileIndex,
    ) {
        if matches!(tool, "Agent" | "Task") {
            self.spawning.insert(id);
        }
        let Some(mut call) = (tool == send::TOOL).then(|| SendCall::read(input)).flatten() else {
            return;
        };
        // Go by the tool call and not its result, since the process can exit before it writes the
        // result.
        if call.approves_shutdown() {
            (self.shutdown_approved, self.phase) = (time, Phase::WindingUp);
        }
        if let (false, SendBody::Prose(text)) = (index.with_mail, &mut call.body) {
            *text = String::new();
        }
        self.sending.insert(id, (call, time));
    }

    fn result(
        &mut self,
        row: &Row<'_>,
        id: Raw<'_>,
        content: Option<Raw<'_>>,
        failed: bool,
        time: Option<Timestamp>,
        index: &mut CrossFileIndex,
    ) {
        let key = fingerprint(id.bytes());
        if self.spawning.remove(&key)
            && let Some(Spawn { name, team, prompt }) = row.tool_result.and_then(Spawn::read)
        {
            self.teams.extend(team);
            index.spawns.push(Spawned { name, prompt: fingerprint(frame::canonical(&prompt)) });
        }
        let Some((call, called)) = self.sending.remove(&key) else { return };
        let Some(outcome) = SendOutcome::read(row.tool_result, content).filter(|_| !failed) else {
            if call.approves_shutdown() {
                (self.shutdown_approved, self.phase) = (None, Phase::Working);
            }
            return;
        };
        self.name = self.name.take().or_else(|| outcome.sender.clone());
        if index.with_mail && index.mail_ids.insert(key) {
            let id = format!("sent-{}", short_digest(&[id.bytes()]));
            self.sent.push(Sent { id, call, outcome, called, returned: time });
        }
    }

    fn shown(
        &mut self,
        row: &Row<'_>,
        mut frames: Vec<Frame>,
        time: Option<Timestamp>,
        index: &mut CrossFileIndex,
    ) {
        let bare = frames.is_empty();
        if let Some(text) = (bare && index.with_mail).then(|| row.bare_turn()).flatten() {
            frames.push(Frame { sender: USER.to_owned(), text, ..Frame::default() });
        }
        let is_copy = index.with_mail
            && !frames.is_empty()
            && row.uuid.is_some_and(|uuid| !index.mail_ids.insert(fingerprint(uuid.bytes())));
        for mut frame in frames {
            releases::drop_shutdown_instructions(&mut frame.text);
            let sign = match Payload::parse(&frame.text) {
                Some(Payload::ShutdownApproved(approval)) => {
                    Some((&mut index.approvals, approval.timestamp))
                }
                Some(Payload::IdleNotification(notice)) => {
                    Some((&mut index.idle_notices, notice.timestamp))
                }
                _ => None,
            };
            if let Some((signs, own_time)) = sign
                && let Some(time) = own_time.or(time)
            {
                let latest = signs.entry(frame.sender.clone()).or_insert(time);
                *latest = time.max(*latest);
            }
            if index.with_mail && !is_copy {
                let uuid = row.uuid.map(|uuid| uuid.bytes()).unwrap_or_default();
                let id = short_digest(&[uuid, self.seen.len().to_string().as_bytes()]);
                let drained = row.is_from_draining_client();
                self.seen.push(Seen { id: format!("seen-{id}"), frame, time, drained, bare });
            }
        }
    }
}
