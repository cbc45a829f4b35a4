//! What a timeline comes to: who did what, and what it cost.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;

use super::{cost::CostReport, listing::Problem, reflect::*, task::TaskStatus, usage::Usage};

record! {
    /// The sum of a timeline's entries.
    #[derive(Default)]
    pub struct TimelineReport {
        /// The team's name. A session's report has none.
        pub team: Option<String>,
        /// The time of the earliest entry.
        pub started_at: Option<Timestamp>,
        /// When the team ended, if it has.
        pub ended_at: Option<Timestamp>,
        /// Every task that there has been, deleted ones included, oldest first.
        pub tasks: Vec<TaskReport>,
        /// Everyone who was on the roster or has a transcript, by name.
        pub members: BTreeMap<String, WorkReport>,
        /// The agents that are not known to be members, together.
        pub subagents: WorkReport,
        /// All of the above. Its messages include those of senders who are no members, such as
        /// `user`.
        pub total: WorkReport,
        /// What could not be read, so that these figures may be too low.
        pub problems: Vec<Problem>,
    }
}

record! {
    /// Who did one task, and for how long.
    #[derive(Default, Eq, Hash)]
    pub struct TaskReport {
        /// Its id.
        pub id: String,
        /// What to do, in a line.
        pub subject: String,
        /// How far it came.
        pub status: TaskStatus,
        /// Its last owner.
        pub owner: Option<String>,
        /// When it was first seen in progress.
        pub started_at: Option<Timestamp>,
        /// When it was completed.
        pub completed_at: Option<Timestamp>,
        /// When it was deleted, unless that was by its team's end.
        pub removed_at: Option<Timestamp>,
        /// How long it was in progress, in milliseconds. `None` if it was never seen in progress.
        /// One that is still in progress counts until the latest entry.
        pub duration_ms: Option<u64>,
        /// The part of that time for which each owner had it.
        pub duration_ms_by_owner: BTreeMap<String, u64>,
    }
}

record! {
    /// What one agent, or a group of them, did and spent.
    #[derive(Default)]
    pub struct WorkReport {
        /// Turns that ended, in any way.
        pub turns: u64,
        /// The turns that an error ended.
        pub failed_turns: u64,
        /// Messages sent, without control messages.
        pub messages: u64,
        /// How often each tool was called.
        pub tools: BTreeMap<String, u64>,
        /// The calls that failed or were refused.
        pub failed_tool_uses: u64,
        /// The files that its tools wrote or edited, sorted.
        pub changed_files: Vec<PathBuf>,
        /// Its tokens, and its number of tool calls.
        pub usage: Usage,
        /// What those tokens cost, if prices were given.
        pub cost: Option<CostReport>,
    }
}
