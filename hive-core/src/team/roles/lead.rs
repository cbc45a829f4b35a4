//! A program as the lead of real agents.

use std::ops::Deref;

use super::participant::Participant;
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    model::{Draft, Launch, LaunchOptions, PresenceState, Task, TeamConfig},
    store::Operation,
    team::{Team, files::is_unknown_owner},
};

/// The lead of a team. It sends, receives and asks through [`Participant`].
///
/// Its waits answer no requests, so a teammate that needs a permission holds them up: answer from
/// another thread. One process at a time can receive its mail, and none while a running client leads
/// the team.
///
/// A request is answered once: a second answer, from any handle or process, is `conflict`.
#[derive(Clone, Debug)]
pub struct Lead {
    me: Participant,
}

impl Team {
    /// Acts as this team's lead.
    ///
    /// # Errors
    ///
    /// `not_found` if the config shows no lead.
    pub fn as_lead(&self) -> Result<Lead> {
        let (me, op) = (Participant::new(self, &self.lead_name_or_error()?), self.store.begin());
        // If a file is at fault, `receive` lists that problem later.
        me.announce_ended_agents(op, &*me.config(op)?)?;
        Ok(Lead { me })
    }

    pub(super) fn lead_name_or_error(&self) -> Result<String> {
        let remedy = "Use a team that Hive or the client created";
        let no_lead = || Error::new(ErrorKind::NotFound, "the team has no lead", remedy);
        Ok(self.lead()?.ok_or_else(|| no_lead().at(&self.files.config))?.name)
    }
}

impl Deref for Lead {
    type Target = Participant;

    fn deref(&self) -> &Participant {
        &self.me
    }
}

impl Lead {
    wait_controls!(me.team.store);

    /// Adds a member, and gives the command that starts a real teammate as it. The caller starts it.
    ///
    /// ```
    /// use hive_core::{LaunchOptions, MemberOptions};
    ///
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// let options = LaunchOptions::new().member(MemberOptions::new().prompt("Take task 1"));
    /// let launch = team.as_lead()?.register("bob", options.program("/opt/claude"))?;
    /// assert_eq!(launch.command[0], "/opt/claude"); // `launch.to_command()` is ready to spawn
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `invalid_input` for a value that the client would take for a flag, or a prompt that it would
    /// obey as a control message. Nobody is added then.
    pub fn register(&self, name: &str, options: LaunchOptions) -> Result<Launch> {
        let (team, op) = (&self.team, self.team.store.begin());
        let (config, details) = (self.config(op)?, &options.member);
        let launch = |member| Launch::new(team, &config, member, &options);
        team.inbox(name)?;
        details.check(op.limits())?;
        let preview = launch(details.preview(name, team.name(), clock::now()))?.member;
        let prompt = self.checked_prompt(op, &config, name, preview.prompt)?;

        let member = team.add_member_in(op, name, details)?;
        let sent = prompt.map(|prompt| self.send(name, prompt)).transpose();
        sent.and_then(|_| launch(member)).map_err(Error::after_write)
    }

    /// A member's first message. It fails now if it could not be sent once the member is added.
    pub(super) fn checked_prompt(
        &self,
        op: Operation<'_>,
        config: &TeamConfig,
        name: &str,
        prompt: Option<String>,
    ) -> Result<Option<Draft>> {
        let Some(prompt) = prompt else { return Ok(None) };
        let (prompt, inbox) = (Draft::new(prompt).sender(self.name()), self.team.inbox(name)?);
        inbox.check_room(op, Some(config), &prompt).map(|()| Some(prompt))
    }

    /// Frees the unfinished tasks of owners who have left the roster or shut down, and gives them.
    ///
    /// For a process that died without a word, use [`Team::remove_member`].
    pub fn reclaim_tasks(&self) -> Result<Vec<Task>> {
        let op = self.team.store.begin();
        let mut terminated = self.team.presence()?;
        terminated.retain(|presence| presence.state == PresenceState::Terminated);
        // The roster is read after each task, since its owner may have joined just now.
        self.team.tasks().release_owned(op, &|op, owner| {
            Ok(terminated.iter().any(|presence| presence.name == owner)
                || (is_unknown_owner(Some(&self.config(op)?.members), owner)
                    && is_unknown_owner(self.team.files.everyone(op)?.as_deref(), owner)))
        })
    }
}
