//! A team's config and its members.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

use jiff::Timestamp;

use super::reflect::*;
use crate::json::Object;

record! {
    /// A team's config. Old and foreign configs may lack anything but the members.
    #[derive(Default, Eq, Hash)]
    pub struct TeamConfig {
        /// The team's name as it was given.
        pub name: Option<String>,
        /// What the team is for.
        pub description: Option<String>,
        /// When it was created.
        pub created_at: Option<Timestamp>,
        /// The lead's agent id.
        pub lead_agent_id: Option<String>,
        /// The lead's session, which names its transcript.
        pub lead_session_id: Option<String>,
        /// The roster, lead included.
        pub members: Vec<Member>,
        /// Its other keys.
        pub extra: Object,
    }
}

impl TeamConfig {
    /// The member that `leadAgentId` names, else the one whose type or name says that it leads.
    pub(crate) fn lead(&self) -> Option<&Member> {
        let has_lead_id = |it: &&Member| it.agent_id.is_some() && it.agent_id == self.lead_agent_id;
        let has_lead_type =
            |it: &&Member| matches!(it.agent_type.as_deref(), Some(LEAD | "leader"));
        let by_id = self.members.iter().find(has_lead_id);
        by_id.or_else(|| self.members.iter().find(has_lead_type)).or_else(|| self.member(LEAD))
    }

    pub(crate) fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }

    /// Where the team works: its lead's folder, else any member's. Empty if none has one.
    pub(crate) fn cwd(&self) -> Cow<'_, str> {
        let cwd = self.lead().into_iter().chain(&self.members).find_map(|it| it.cwd.as_deref());
        cwd.map(Path::to_string_lossy).unwrap_or_default()
    }

    /// Everyone but the lead.
    pub(crate) fn teammates(&self) -> impl Iterator<Item = &Member> {
        let lead = self.lead().map(|lead| &lead.name);
        self.members.iter().filter(move |member| Some(&member.name) != lead)
    }
}

record! {
    /// A member of a team.
    #[derive(Default, Eq, Hash)]
    pub struct Member {
        /// The name that mail is addressed to.
        pub name: String,
        /// Usually `name@team`.
        pub agent_id: Option<String>,
        /// Its role, such as `general-purpose`.
        pub agent_type: Option<String>,
        /// The model that it runs on.
        pub model: Option<String>,
        /// The prompt that it was started with.
        pub prompt: Option<String>,
        /// Its colour in the client.
        pub color: Option<String>,
        /// Whether it needs a plan approved before it acts.
        pub plan_mode_required: bool,
        /// When it joined.
        pub joined_at: Option<Timestamp>,
        /// Its terminal pane.
        pub tmux_pane_id: Option<String>,
        /// Its working directory.
        pub cwd: Option<PathBuf>,
        /// How it runs, such as `in-process` or `tmux`.
        pub backend_type: Option<String>,
        /// Whether it is in a turn. This does not say whether it is alive.
        pub is_active: Option<bool>,
        /// Its other keys.
        pub extra: Object,
    }
}

impl Member {
    pub(crate) fn is_in_process(&self) -> bool {
        self.backend_type.as_deref() == Some("in-process")
    }

    /// Whether a task's `owner` means this member.
    pub(crate) fn answers_to(&self, owner: &str) -> bool {
        self.name == owner || self.agent_id.as_deref() == Some(owner)
    }
}

builder! {
    /// The details of a new team, or the changes to an existing one.
    #[derive(Default)]
    pub struct TeamOptions {
        /// What the team is for.
        description: Option<String>,
        /// The lead's session. A new team otherwise gets a random UUID.
        lead_session_id: Option<String>,
        /// The lead's working directory. A new team otherwise gets this process's.
        cwd: Option<PathBuf>,
        /// Other keys, as they are spelled in the file. A key that is set to null is removed.
        extra: Object,
    }
}

builder! {
    /// The details of a new member, or the changes to an existing one.
    #[derive(Default)]
    pub struct MemberOptions {
        /// Its role, such as `general-purpose`.
        agent_type: Option<String>,
        /// The model that it runs on.
        model: Option<String>,
        /// The prompt that it was started with.
        prompt: Option<String>,
        /// Its colour. A new member otherwise gets the first one that is free.
        color: Option<String>,
        /// Whether it needs a plan approved before it acts.
        plan_mode_required: Option<bool>,
        /// Its working directory. A new member otherwise gets the lead's.
        cwd: Option<PathBuf>,
        /// Whether it is in a turn.
        is_active: Option<bool>,
        /// Other keys, as they are spelled in the file. A key that is set to null is removed.
        extra: Object,
    }
}

/// The lead's name in every team that the client or Hive creates.
pub(crate) const LEAD: &str = "team-lead";

/// The person at the keyboard, who can be written to without being a member.
pub(crate) const USER: &str = "user";
