//! A program as the lead of real agents.

use std::{
    cell::OnceCell,
    collections::HashSet,
    ops::Deref,
    time::{Duration, Instant},
};

use super::participant::{Participant, not_a};
use crate::{
    clock,
    error::{Error, ErrorKind, Result, list_or_none},
    format::releases,
    json::Object,
    model::{
        Draft, Evidence, Launch, LaunchOptions, Member, Message, Payload, PermissionRequest,
        PermissionResponse, PlanApprovalResponse, Presence, PresenceOptions, PresenceState,
        Receipt, ShutdownAnswer, ShutdownRequest, Task, TeamConfig,
    },
    presence,
    presence::FutureTimes,
    store::{Operation, timed_out},
    task_board::TaskBoard,
    team::Team,
    team_files::is_unknown_owner,
};

/// An outside member leaves first and approves afterwards, so its approval gets this long to come.
const APPROVAL_GRACE: Duration = Duration::from_secs(1);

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
        let (me, op) = (Participant::new(self, &self.lead_or_error()?.name), self.store.begin());
        // A problem with that is left for `receive` to list.
        me.announce_ended_agents(op, &*me.config(op)?)?;
        Ok(Lead { me })
    }

    pub(super) fn lead_or_error(&self) -> Result<Member> {
        self.lead()?.ok_or_else(|| {
            Error::new(
                ErrorKind::NotFound,
                "the team has no lead",
                "Use a team that Hive or the client created",
            )
            .at(&self.files.config)
        })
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

    /// Lets the tool call of a permission request run, and acknowledges the request.
    ///
    /// ```
    /// use hive_core::Payload;
    ///
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # let (me, lead) = (team.join("linter")?, team.as_lead()?);
    /// # use std::time::Duration;
    /// # me.send("team-lead", hive_core::Draft::payload(hive_core::PermissionRequest::new("Read")))?;
    /// for message in &lead.receive(Duration::from_secs(60))? {
    ///     match &message.payload {
    ///         Some(Payload::PermissionRequest(it)) if it.tool_name == "Read" => lead.allow(message)?,
    ///         Some(Payload::PermissionRequest(_)) => lead.deny(message, "Only read")?,
    ///         _ => continue,
    ///     };
    /// }
    /// # assert_eq!(me.receive(Duration::ZERO)?.len(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn allow(&self, request: &Message) -> Result<Receipt> {
        self.reply(request, Draft::payload(allowance(request)?))
    }

    /// [`allow`](Self::allow), but with other arguments for the tool.
    pub fn allow_with(&self, request: &Message, input: Object) -> Result<Receipt> {
        self.reply(request, Draft::payload(allowance(request)?.updated_input(input)))
    }

    /// [`allow`](Self::allow), and applies the request's `permission_suggestions`, so that the
    /// teammate does not ask again for such a call. Some of them change the project's settings. A
    /// request without any is allowed once, and so is one for which the client advises against a rule.
    pub fn allow_always(&self, request: &Message) -> Result<Receipt> {
        let asked = permission(request)?;
        let mut rules = asked.permission_suggestions.clone();
        rules.retain(|_| asked.suppress_always_allow_rule != Some(true));
        self.reply(request, Draft::payload(allowance(request)?.permission_updates(rules)))
    }

    /// Refuses a permission request, and acknowledges it. The model is told the reason.
    ///
    /// If this handle's last answer allowed the request and is still unread, that is taken back.
    pub fn deny(&self, request: &Message, reason: &str) -> Result<Receipt> {
        let response =
            PermissionResponse::new(&permission(request)?.request_id, false).error(reason);
        self.reply(request, Draft::payload(response))
    }

    /// Approves a plan and acknowledges the request. The teammate goes on in that permission mode,
    /// or else in `default`.
    pub fn approve_plan(
        &self,
        request: &Message,
        permission_mode: Option<&str>,
    ) -> Result<Receipt> {
        let response = PlanApprovalResponse::new(plan_id(request)?, true)
            .permission_mode(permission_mode.unwrap_or("default"));
        self.reply(request, Draft::payload(response))
    }

    /// Sends a plan back with feedback, and acknowledges the request.
    pub fn reject_plan(&self, request: &Message, feedback: &str) -> Result<Receipt> {
        self.reply(
            request,
            Draft::payload(PlanApprovalResponse::new(plan_id(request)?, false).feedback(feedback)),
        )
    }

    /// Asks a member to shut down, and waits for its answer. One that agrees is removed from the
    /// roster, and its unfinished tasks are freed.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # let (me, lead) = (team.join("linter")?, team.as_lead()?);
    /// # use std::time::Duration;
    /// let linter = std::thread::spawn(move || me.approve_shutdown(&me.receive(Duration::MAX)?[0]));
    /// assert!(lead.request_shutdown("linter", Some("All done"), Duration::from_secs(60))?.approved);
    /// # linter.join().unwrap()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `timeout` if no answer came, and `conflict` if it is a spawned agent that has crashed.
    pub fn request_shutdown(
        &self,
        name: &str,
        reason: Option<&str>,
        timeout: Duration,
    ) -> Result<ShutdownAnswer> {
        if name == self.name() {
            return Err(Error::invalid(
                "the lead cannot shut itself down",
                "Delete the team instead",
            ));
        }
        let mut request = ShutdownRequest::new();
        request.reason = reason.map(str::to_owned);
        // A model copies the id by hand and the client never checks it, so any approval counts.
        let is_answer = |message: &Message| match &message.payload {
            Some(Payload::ShutdownRejected(_)) => true,
            other => other.as_ref().is_some_and(Payload::approves_shutdown),
        };
        let (has_left, asked) = (OnceCell::new(), clock::now());
        let wait = self.team.store.begin_for(timeout);
        let check_not_crashed =
            |config: &TeamConfig| self.team.check_not_crashed(wait.one_look(), config, name);
        let may_come = |config: &TeamConfig| {
            check_not_crashed(config)?;
            let is_there = match self.team.check_may_answer(wait.one_look(), config, name, asked) {
                Err(error) if error.kind() != ErrorKind::Conflict => return Err(error),
                running => running.and(self.team.files.find_member(config, name)),
            };
            match is_there {
                Err(gone) if has_left.get_or_init(Instant::now).elapsed() > APPROVAL_GRACE => {
                    Err(gone)
                }
                _ => Ok(()),
            }
        };
        let is_down = |presence: &Presence| {
            presence.name == name && presence.state == PresenceState::Terminated
        };
        let is_down = self.team.presence()?.iter().any(is_down);
        let config = self.config(wait.one_look())?;
        check_not_crashed(&config)?;
        // Mail resumes one that has crashed, and its model then answers.
        if !is_down || self.team.crash_of(wait.one_look(), &config, name)?.is_some() {
            let exchange = self.send_request(wait, name, Draft::payload(request), is_answer)?;
            match exchange.wait(wait, may_come, |op, exchange| exchange.first(op, |_, _| true)) {
                Ok(Message { payload: Some(Payload::ShutdownRejected(rejected)), .. }) => {
                    return Ok(ShutdownAnswer { approved: false, reason: Some(rejected.reason) });
                }
                Err(error) if has_left.get().is_none() || error.kind() == ErrorKind::Cancelled => {
                    return Err(error);
                }
                Err(error) if self.team.crash_of(wait.one_look(), &config, name)?.is_some() => {
                    return Err(error);
                }
                _ => {}
            }
        }
        self.dismiss(name).map_err(Error::after_write)?;
        Ok(ShutdownAnswer { approved: true, reason: None })
    }

    /// Waits until every teammate has shut down, or has said that it is idle since it was last
    /// written to. A spawned agent counts once it has no turn to run, or its process has ended.
    ///
    /// # Errors
    ///
    /// `timeout`, naming those that are still busy.
    pub fn wait_until_idle(&self, timeout: Duration) -> Result<()> {
        let mut future = FutureTimes::default();
        self.wait_until_none(timeout, "teammates are still busy", |op| {
            let mut busy = Vec::new();
            let Team { files, transcripts, .. } = &self.team;
            for presence in
                presence::read(op, files, transcripts, PresenceOptions::new(), &mut future)?
            {
                if presence.name != self.name() && !self.is_at_rest(op, &presence)? {
                    busy.push(presence.name);
                }
            }
            Ok(busy)
        })
    }

    /// Waits until no task is unfinished. One that the client has deleted counts as done, and one
    /// that cannot be read does not.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # let (me, lead) = (team.join("linter")?, team.as_lead()?);
    /// # use std::time::Duration;
    /// let task = team.tasks().create("Lint")?;
    /// let linter = std::thread::spawn(move || me.complete(&task.id));
    /// lead.wait_until_done(Duration::from_secs(60))?;
    /// # linter.join().unwrap()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `timeout`, naming the open tasks. `conflict` as soon as one of them, or a task that one waits
    /// for, belongs to a spawned agent that has crashed.
    pub fn wait_until_done(&self, timeout: Duration) -> Result<()> {
        self.wait_for_tasks(timeout, |_| true)
    }

    /// [`wait_until_done`](Self::wait_until_done), for those tasks alone.
    pub fn wait_until_done_with(
        &self,
        ids: impl IntoIterator<Item: AsRef<str>>,
        timeout: Duration,
    ) -> Result<()> {
        let ids: HashSet<String> = ids.into_iter().map(|id| id.as_ref().to_owned()).collect();
        self.wait_for_tasks(timeout, |id| ids.contains(id))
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

    fn dismiss(&self, name: &str) -> Result<()> {
        #[cfg(feature = "processes")]
        self.release_agent(name)?;
        let store = &self.team.store;
        // Only a real client sets `isActive`. It may write the config as it exits, so the member
        // is removed again for as long as that can happen.
        let is_client =
            self.config(store.begin())?.member(name).is_some_and(|it| it.is_active.is_some());
        let remove = |op| -> Result<()> {
            if self.config(op)?.member(name).is_some() {
                Error::unless_not_found(self.team.remove_member(name))?;
            }
            Ok(())
        };
        store
            .begin_for(if is_client {
                releases::CONFIG_WRITES_AFTER_SHUTDOWN
            } else {
                Duration::ZERO
            })
            .wait_for(|_| match remove(store.begin().polling()) {
                Err(error) if error.kind() != ErrorKind::Corrupt => Err(error),
                _ => Ok(None::<()>),
            })?;
        remove(store.begin())?;
        self.team.tasks().release_all(name).map(drop)
    }

    fn is_at_rest(&self, op: Operation<'_>, presence: &Presence) -> Result<bool> {
        let config = self.config(op)?;
        if config.member(&presence.name).is_some_and(|it| it.agent_record_id().is_some()) {
            // Its mail is read first, since its record says that it works before that is marked.
            let unread = self.team.inbox(&presence.name)?.unread_in(op)?;
            if let Some(agent) = self.team.known_agent(op, &config, &presence.name)? {
                return Ok(agent.is_at_rest(&unread));
            }
        }
        if presence.evidence != Evidence::IdleNotification {
            return Ok(presence.state == PresenceState::Terminated);
        }
        let last_sent = self.recent_sends()?.last_sent.get(&presence.name).copied();
        let is_news = |message: &Message| {
            let is_work = !message.is_control()
                || matches!(message.payload, Some(Payload::TaskAssignment(_)));
            !message.read || (is_work && message.timestamp > presence.since)
        };
        Ok(last_sent <= presence.since
            && !self.team.inbox(&presence.name)?.messages_in(op)?.iter().any(is_news))
    }

    fn wait_for_tasks(&self, timeout: Duration, counts: impl Fn(&String) -> bool) -> Result<()> {
        self.wait_until_none(timeout, "tasks are still open", |op| {
            let board = self.team.tasks().board(op)?;
            let open = Vec::from_iter(board.open_ids().filter(|id| counts(id)).cloned());
            self.check_owners(op, &board, &open)?;
            Ok(open)
        })
    }

    /// Fails if only a crashed agent could finish one of those tasks, or one that they wait for.
    fn check_owners(&self, op: Operation<'_>, board: &TaskBoard, ids: &[String]) -> Result<()> {
        let config = self.config(op)?;
        if config.members.iter().all(|member| member.agent_record_id().is_none()) {
            return Ok(());
        }
        let (mut left, mut seen) = (Vec::from_iter(ids), HashSet::new());
        let mut checked_owners = HashSet::new();
        while let Some(id) = left.pop() {
            let Some(task) = board.task(id).filter(|it| it.is_unfinished() && seen.insert(id))
            else {
                continue;
            };
            left.extend(&task.blocked_by);
            let Some(owner) = task.owner.as_ref().filter(|it| checked_owners.insert(*it)) else {
                continue;
            };
            for member in config.members.iter().filter(|member| member.answers_to(owner)) {
                let checked = self.team.check_not_crashed(op, &config, &member.name);
                checked.map_err(|error| match error.kind() {
                    ErrorKind::Conflict => {
                        let reason = format!("task {id} cannot be done, since {}", error.reason());
                        Error::conflict(reason, "Resume its owner, or `stop` it to free its tasks")
                    }
                    _ => error,
                })?;
            }
        }
        Ok(())
    }

    fn wait_until_none(
        &self,
        timeout: Duration,
        what: &str,
        mut left: impl FnMut(Operation<'_>) -> Result<Vec<String>>,
    ) -> Result<()> {
        let mut names = Vec::new();
        let done = self.team.store.begin_for(timeout).wait_for(|op| {
            names = left(op)?;
            // Check the team after reading, so that a deleted team's missing tasks do not count as
            // done.
            self.follow_config(op)?;
            Ok(names.is_empty().then_some(()))
        })?;
        done.ok_or_else(|| {
            timed_out(format!("{what}: {}", list_or_none(&names))).at(self.team.path())
        })
    }
}

fn permission(request: &Message) -> Result<&PermissionRequest> {
    match &request.payload {
        Some(Payload::PermissionRequest(request)) => Ok(request),
        _ => Err(not_a("permission_request", request)),
    }
}

fn allowance(request: &Message) -> Result<PermissionResponse> {
    let request = permission(request)?;
    // An empty input stands for the one that was asked for.
    Ok(PermissionResponse::new(&request.request_id, true).updated_input(Object::new()))
}

fn plan_id(request: &Message) -> Result<&str> {
    match &request.payload {
        Some(Payload::PlanApprovalRequest(request)) => Ok(&request.request_id),
        _ => Err(not_a("plan_approval_request", request)),
    }
}
