//! What a timeline gives: one entry for each thing that happened.

use std::{path::PathBuf, time::Duration};

use jiff::Timestamp;

use super::{
    background::BackgroundTask,
    listing::Problem,
    mail::MessageState,
    payload::{Payload, control_type},
    presence::Presence,
    reflect::*,
    task::Task,
    team::{Member, TeamConfig},
    transcripts::MessageRoute,
    usage::ModelUsage,
};
use crate::{
    error::{Error, Result},
    json::Object,
};

record_with_kinds! {
    /// One thing that happened. Its `kind` says which fields it has.
    pub struct TimelineEntry as "Entry" {
        /// Its place. The first entry has 1, and each later one has one more.
        seq: u64,
        /// When it happened, or when Hive noticed it if nothing records that.
        timestamp: Timestamp,
        /// Who did it, or whom it is about.
        member: Option<String>,
        /// The id of the agent that did it, if that is not known to be a member.
        subagent: Option<String>,
    }
    added {
        /// The session whose transcript tells of it. In the root's timeline, only a problem with
        /// a folder has none. In a team's, nor has what the team's own files tell of.
        session_id: Option<String>,
    }

    /// What an entry of a timeline tells.
    pub enum EntryKind;

    /// A message was sent, by any route. `member` is its sender.
    "message" => Message {
        /// The message.
        message: TimelineMessage,
    }
    /// A message was taken or seen. `member` is its recipient.
    "message_state_changed" => MessageStateChanged {
        /// The `seq` of the message's entry. Unlike an id, no other message has it.
        message_seq: u64,
        /// The message's id.
        message_id: String,
        /// How far it has come now.
        state: MessageState,
    }
    /// The user typed something to `member`.
    "user_prompt" => UserPrompt {
        /// The words, or the command.
        text: String,
    }
    /// An agent said something in its own conversation.
    "agent_text" => AgentText {
        /// What it said.
        text: String,
    }
    /// The next piece of what an agent is saying. Only a job's stream has these.
    "text_delta" => TextDelta {
        /// The piece.
        text: String,
    }
    /// An agent called a tool, which the client or the API then runs.
    "tool_started" => ToolStarted {
        /// The call's id.
        tool_use_id: String,
        /// The tool's name.
        tool: String,
        /// The first line of its description, command, file, pattern, address, query or recipient.
        subject: Option<String>,
        /// Its arguments, with each text cut at 16 KiB and the whole at 64 KiB.
        input: Object,
        /// Whether some of the input was cut off.
        is_cut: bool,
    }
    /// A tool call returned.
    "tool_ended" => ToolEnded {
        /// The call's id.
        tool_use_id: String,
        /// The tool's name.
        tool: String,
        /// What the model was told, cut at 16 KiB.
        result: String,
        /// Whether some of the result was cut off.
        is_cut: bool,
        /// Whether the call failed or was refused.
        is_error: bool,
        /// The files that it wrote or edited. What a command changes is not recorded.
        changed_files: Vec<PathBuf>,
    }
    /// An agent asked for permission to use a tool.
    "permission_requested" => PermissionRequested {
        /// The call's id.
        tool_use_id: String,
        /// The request's id, if it came as a message.
        request_id: Option<String>,
        /// The tool's name.
        tool: String,
        /// Its arguments, cut as those of the call are.
        input: Object,
    }
    /// A request for permission was answered. `member` is who asked.
    "permission_answered" => PermissionAnswered {
        /// The call's id, unless the request left no trace.
        tool_use_id: Option<String>,
        /// The request's id, if the answer came as a message.
        request_id: Option<String>,
        /// Whether the tool may run.
        allowed: bool,
        /// Why not, if the answer says.
        reason: Option<String>,
    }
    /// An agent's turn ended. Every turn has one such entry.
    "turn_ended" => TurnEnded {
        /// How it ended.
        outcome: TurnOutcome,
        /// Its final text. It is empty if the turn had none, or did not complete.
        text: String,
        /// The error, the hook's words or the limit that ended it.
        error: Option<String>,
    }
    /// A conversation went back to an earlier point. The client records that only with the next prompt.
    "rewound" => Rewound {
        /// The first place that is no longer on its live branch.
        cursor: String,
    }
    /// A summary replaced an agent's conversation so far in its model's context.
    "compacted" => Compacted {
        /// Whether the client did so unasked, since the context was full.
        is_automatic: bool,
        /// How many tokens the context had.
        tokens_before: Option<u64>,
    }
    /// An agent spent tokens. These entries add up to its usage.
    "spend" => Spend {
        /// The model.
        model: String,
        /// What was spent since the last such entry.
        usage: ModelUsage,
        /// Whether the response ran in fast mode.
        fast: bool,
        /// Whether it had to run in the United States.
        us_only: bool,
        /// It had more input than this, in steps of 100,000 tokens.
        input_above: u64,
    }
    /// A background command or agent started.
    "background_started" => BackgroundStarted {
        /// The run.
        task: BackgroundTask,
    }
    /// A background command or agent ended.
    "background_ended" => BackgroundEnded {
        /// The run.
        task: BackgroundTask,
    }
    /// A task was created, or was there at the start. `member` is its owner.
    "task_added" => TaskAdded {
        /// The task. Its `revision` is empty if a tool call told of it, and not its file.
        task: Task,
    }
    /// A task changed. `member` is its owner.
    "task_changed" => TaskChanged {
        /// The task. Its `revision` is empty if a tool call told of it, and not its file.
        task: Task,
        /// What it was before.
        before: Task,
    }
    /// A task was deleted. `member` was its owner.
    "task_removed" => TaskRemoved {
        /// The task as it last was.
        task: Task,
    }
    /// A member joined, or was there at the start. It counts as idle until it is heard from.
    "member_added" => MemberAdded {
        /// Its entry in the roster.
        details: Member,
    }
    /// A member's entry in the roster changed.
    "member_changed" => MemberChanged {
        /// That entry.
        details: Member,
        /// What it was before.
        before: Member,
    }
    /// A member left the roster.
    "member_removed" => MemberRemoved {
        /// Its entry as it last was.
        details: Member,
    }
    /// A member's state, or the reason for it, changed.
    "presence_changed" => PresenceChanged {
        /// Its presence now.
        presence: Presence,
    }
    /// The team was made.
    "team_started" => TeamStarted {
        /// Its name.
        team: String,
        /// Its config when the timeline first read it, if it had one.
        config: Option<TeamConfig>,
    }
    /// The config changed in something other than its members.
    "config_changed" => ConfigChanged {
        /// The config now.
        config: TeamConfig,
    }
    /// The team's folder is gone, or is another team's. If nobody saw that happen, its time is the
    /// last at which the team is known to have run.
    "team_ended" => TeamEnded {}
    /// Something could not be read, so entries may be missing. Each problem is told once.
    "problem" => Problem {
        /// What, and why.
        problem: Problem,
    }
}

record! {
    /// One message to one recipient, as a timeline first learned of it.
    #[derive(Eq, Hash)]
    pub struct TimelineMessage {
        /// The id that its sender gave it, or a derived one if no trace of the message has that. If
        /// equal texts from one outside sender were removed while nobody was polling, a later one's
        /// id can go to an earlier one.
        pub id: String,
        /// Who sent it.
        pub sender: String,
        /// Who it was for.
        pub recipient: String,
        /// Prose, or a payload's JSON.
        pub text: String,
        /// A few words that the client shows as a preview.
        pub summary: Option<String>,
        /// The sender's colour.
        pub color: Option<String>,
        /// The typed form of the text, if that is a JSON object with a `type`.
        pub payload: Option<Payload>,
        /// The way that it took.
        pub route: MessageRoute,
        /// `queued` or `taken`. Later entries tell how it goes on.
        pub state: MessageState,
        /// The keys that its sender added to its row.
        pub extra: Object,
    }
    computed {
        /// Whether the client would act on it, rather than show it to a model as prose.
        is_control: bool,
    }
}

impl EntryKind {
    /// The entry for a task that was and is so, with the member whose entry that is.
    pub(crate) fn of_task(
        before: Option<Task>,
        now: Option<Task>,
    ) -> Option<(Option<String>, Self)> {
        let owner = now.as_ref().or(before.as_ref())?.owner.clone();
        let kind = match (before, now) {
            (Some(before), Some(task)) => Self::TaskChanged { task, before },
            (None, now) => Self::TaskAdded { task: now? },
            (Some(task), None) => Self::TaskRemoved { task },
        };
        Some((owner, kind))
    }
}

impl TimelineMessage {
    /// Whether the client would act on it, rather than show it to a model as prose.
    pub fn is_control(&self) -> bool {
        control_type(&self.text).is_some()
    }
}

words! {
    /// How a turn ended.
    pub enum TurnOutcome {
        /// The model had finished.
        Completed = "completed",
        /// An error of the API ended it.
        Failed = "failed",
        /// Its user cut it short.
        Interrupted = "interrupted",
        /// A hook or a limit ended it.
        Halted = "halted",
        /// Its client exited or was killed, or went on to another turn, and recorded no end.
        CutOff = "cut_off",
    }
    /// The word for it, in `snake_case`.
    pub fn as_str(self: Self);
}

builder! {
    /// Where a timeline is kept, and how it looks.
    #[derive(Default)]
    pub struct TimelineOptions {
        /// A file to keep the entries in. One that has some already is carried on. It is `conflict`
        /// if it has a writer, or is another or an earlier team's.
        journal: Option<PathBuf>,
        /// Gives only what follows the entry with this `seq`. It needs a `journal`.
        after: Option<u64>,
        /// For the root's timeline: whether to leave out what has happened so far. A journal keeps
        /// the choice that it was started with.
        from_now: Option<bool>,
        /// Whether to poll even where the system has notifications, as network folders need.
        polling: Option<bool>,
        /// The time between looks when polling. The default is 100 ms.
        poll_interval: Option<Duration>,
        /// How lately a member must have been heard from to be active. The default is 5 minutes.
        active_within: Option<Duration>,
    }
}

impl From<()> for TimelineOptions {
    fn from((): ()) -> Self {
        Self::new()
    }
}
