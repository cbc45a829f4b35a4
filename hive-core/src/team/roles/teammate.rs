//! A program as a full member of a team.

use std::{ops::Deref, time::Duration};

use super::participant::{Participant, not_a};
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    format::{config::ConfigFile, names},
    model::{
        Draft, IdleNotification, MemberOptions, Message, Payload, PlanApprovalRequest,
        PlanApprovalResponse, Receipt, ShutdownApproved, ShutdownRejected, Task, TaskStatus,
        TaskUpdate, TeamConfig, USER, Wake,
    },
    store::Operation,
    team::{Team, tasks::check_completable},
};

/// An outside member of a team. It sends, receives and asks through [`Participant`].
///
/// Dropping it does not leave the team: a restarted program joins again and finds its mail. Until
/// then, no other process can join under its name.
///
/// ```
/// use hive_core::{Hive, Payload, Wake};
/// use std::time::Duration;
///
/// # let root = tempfile::tempdir()?;
/// # let team = Hive::open(&root)?.create_team("review")?;
/// # team.tasks().create("Lint")?;
/// let me = team.join("linter")?;
/// # let lead = team.as_lead()?;
/// # let lead = std::thread::spawn(move || {
/// #     lead.wait_until_done(Duration::MAX)?;
/// #     lead.request_shutdown("linter", None, Duration::MAX)
/// # });
/// loop {
///     match me.wait(Duration::MAX)? {
///         Some(Wake::Task(_)) => {
///             if let Some(task) = me.claim_next()? {
///                 me.complete(&task.id)?;
///             }
///         }
///         Some(Wake::Mail(mail)) => match &mail[0].payload {
///             Some(Payload::ShutdownRequest(_)) => me.approve_shutdown(&mail[0])?,
///             _ => drop(me.reply(&mail[0], "I only lint")?),
///         },
///         _ => break,
///     }
/// }
/// # assert!(lead.join().unwrap()?.approved);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Teammate {
    me: Participant,
}

impl Team {
    /// Joins as an outside member. If it is in the roster already, it takes up its mail and tasks.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// let me = team.join("linter")?;
    /// me.send("team-lead", "Ready to lint")?;
    /// me.leave()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `already_exists` if the name is the lead's, or that of an agent that the client started.
    /// `conflict` if another process has joined under it, and is still there.
    pub fn join(&self, name: &str) -> Result<Teammate> {
        self.join_with(name, MemberOptions::new())
    }

    /// [`join`](Self::join), with details.
    pub fn join_with(&self, name: &str, options: MemberOptions) -> Result<Teammate> {
        let op = self.store.begin();
        if name == USER {
            let reason = "recent clients refuse to write to `user`";
            return Err(Error::invalid(reason, "Join under another name"));
        }
        options.check(op.limits())?;
        let is_in = || -> Result<bool> {
            Ok(self.files.load(op)?.config().is_some_and(|it| it.member(name).is_some()))
        };
        // Another thread can join under this name at any moment.
        let is_new = |result: Result<()>| match result {
            Err(error) if error.kind() == ErrorKind::AlreadyExists && is_in()? => Ok(false),
            other => other.map(|()| true),
        };
        if let Some(config) = self.files.load(op)?.config().filter(|it| it.member(name).is_some()) {
            self.check_is_no_client(config, name, &options)?;
        } else {
            is_new(self.check_new_member(op, name, &options))?;
        }
        let mut me = Participant::new(self, name);
        me.receiver(op)?.hold(op, &self.files, name)?;
        if is_in()? || !is_new(self.add_member_in(op, name, &options).map(drop))? {
            self.rejoin(op, name, &options)?;
        }
        me.joined_at = me.config(op)?.member(name).and_then(|member| member.joined_at);
        Ok(Teammate { me })
    }

    fn check_is_no_client(
        &self,
        config: &TeamConfig,
        name: &str,
        options: &MemberOptions,
    ) -> Result<()> {
        let member = self.files.find_member(config, name)?;
        // A client in a terminal sets that key with its first turn.
        let has_had_turns = member.is_active.is_some() && options.is_active.is_none();
        if member.is_client() || has_had_turns || config.lead() == Some(&member) {
            return Err(names::collision("member", name, name)
                .with_remedy("It is an agent of the client's. Join under another name")
                .at(&self.files.config));
        }
        Ok(())
    }

    fn rejoin(&self, op: Operation<'_>, name: &str, options: &MemberOptions) -> Result<()> {
        self.inbox(name)?.create(op)?;
        // A new time of joining is what revives a member that had shut down.
        let options = options.clone().extra("joinedAt", clock::now().as_millisecond());
        let rejoined = |file: &ConfigFile| {
            self.check_is_no_client(&file.config, name, &options)?;
            Ok(file.with_member_updated(name, &options))
        };
        self.files.edit_config(op, rejoined).map(drop)
    }
}

impl Deref for Teammate {
    type Target = Participant;

    fn deref(&self) -> &Participant {
        &self.me
    }
}

impl Teammate {
    wait_controls!(me.team.store);

    /// Waits for the end, mail or a claimable task, in that order. `None` at the deadline.
    pub fn wait(&self, timeout: Duration) -> Result<Option<Wake>> {
        self.wait_where(timeout, |_| true)
    }

    /// [`wait`](Self::wait), counting only the tasks that `filter` accepts.
    pub fn wait_where(
        &self,
        timeout: Duration,
        mut filter: impl FnMut(&Task) -> bool,
    ) -> Result<Option<Wake>> {
        let (inbox, tasks) = (self.inbox(), self.team.tasks());
        let paths = [&self.team.files.config, inbox.path(), tasks.path()];
        self.team.store.begin_for(timeout).wait_on(&paths, |op| {
            let Some(config) = Error::unless_not_found(self.config(op))? else {
                return self.stop_receiving().map(|()| Some(Wake::TeamEnded));
            };
            if self.check_membership(&config).is_err() {
                return self.stop_receiving().map(|()| Some(Wake::Removed));
            }
            let mail = self.unread(op, &config)?;
            if !mail.is_empty() {
                return Ok(Some(Wake::Mail(mail.into_vec())));
            }
            let board = tasks.board(op)?;
            match board.claimable_by(self.name()).find(|task| filter(task)) {
                Some(task) => Ok(Some(Wake::Task(task.clone()))),
                None => board.check_readable().map(|_| None),
            }
        })
    }

    /// [`TaskList::claim_next`](crate::TaskList::claim_next), for this member.
    pub fn claim_next(&self) -> Result<Option<Task>> {
        self.config_as_member(self.team.store.begin())?;
        self.team.tasks().claim_next(self.name())
    }

    /// [`claim_next`](Self::claim_next), among the tasks that `filter` accepts.
    pub fn claim_next_where(&self, filter: impl FnMut(&Task) -> bool) -> Result<Option<Task>> {
        self.config_as_member(self.team.store.begin())?;
        self.team.tasks().claim_next_where(self.name(), filter)
    }

    /// Marks a task completed.
    ///
    /// # Errors
    ///
    /// `conflict` if it has gone to another member meanwhile, is marked deleted, or is the client's
    /// bookkeeping.
    pub fn complete(&self, id: &str) -> Result<Task> {
        self.config_as_member(self.team.store.begin())?;
        let done = TaskUpdate::new().owner(self.name()).status(TaskStatus::Completed);
        self.team.tasks().update_if(self.team.store.begin(), id, &done, |_, task| {
            check_completable(task, self.name())
        })
    }

    /// Tells the lead that its turn has ended. If its last message went to a peer, the notice
    /// carries that message's summary, as a real teammate's does.
    pub fn notify_idle(&self) -> Result<Receipt> {
        let lead = self.lead_name()?;
        let mut notice = IdleNotification::new().idle_reason("available");
        let last =
            self.recent_sends()?.last_prose.clone().filter(|(to, _)| *to != lead && to != USER);
        notice.summary = last.map(|(peer, gist)| format!("[to {peer}] {gist}"));
        let receipt = self.send(&lead, Draft::payload(notice))?;
        self.recent_sends()?.last_prose = None;
        Ok(receipt)
    }

    /// Asks the lead to approve a plan, and gives its answer. No other member's answer counts.
    ///
    /// # Errors
    ///
    /// `timeout` if no answer came.
    pub fn request_plan_approval(
        &self,
        plan: &str,
        timeout: Duration,
    ) -> Result<PlanApprovalResponse> {
        let (lead, request) = (self.lead_name()?, Draft::payload(PlanApprovalRequest::new(plan)));
        let is_verdict =
            |it: &Message| matches!(it.payload, Some(Payload::PlanApprovalResponse(_)));
        let is_answer = |message: &Message, receipt: &Receipt| {
            message.payload.as_ref().and_then(Payload::request_id) == receipt.request_id.as_deref()
        };
        let wait = self.team.store.begin_for(timeout);
        let exchange = self.send_request(wait, &lead, request, is_verdict)?;
        let answer =
            exchange.wait(wait, |_| Ok(()), |op, exchange| exchange.first(op, is_answer))?;
        match answer.payload {
            Some(Payload::PlanApprovalResponse(response)) => Ok(response),
            _ => Err(not_a("plan_approval_response", &answer)),
        }
    }

    /// Agrees to a shutdown request: [leaves](Self::leave), and tells whoever asked.
    ///
    /// # Errors
    ///
    /// `conflict` if the request has been answered.
    pub fn approve_shutdown(&self, request: &Message) -> Result<()> {
        let approval =
            Draft::payload(ShutdownApproved::new(shutdown_id(request)?)).sender(self.name());
        // Leaving comes first, since a lead that hears the approval may delete the team at once.
        let told = self.answer(request, approval, |op, approval| {
            self.leave()?;
            self.team.send_in(op.renewed(), &request.sender, approval).map_err(Error::after_write)
        });
        match told {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    /// Refuses a shutdown request, and acknowledges it.
    pub fn reject_shutdown(&self, request: &Message, reason: &str) -> Result<Receipt> {
        self.reply(request, Draft::payload(ShutdownRejected::new(shutdown_id(request)?, reason)))
    }

    /// Leaves the roster and frees its unfinished tasks, which it gives. Leaving twice, or after
    /// the team's end, is no error.
    pub fn leave(&self) -> Result<Vec<Task>> {
        let config = Error::unless_not_found(self.config(self.team.store.begin()))?;
        if config.map_or(Ok(false), |config| self.is_replaced(&config))? {
            return Ok(Vec::new());
        }
        let removed = Error::unless_not_found(self.team.remove_member(self.name()))?;
        self.stop_receiving()?;
        if let Some(freed) = removed {
            return Ok(freed);
        }
        // A client's lead that drops a member may leave its tasks with it.
        Ok(Error::unless_not_found(self.team.tasks().release_all(self.name()))?.unwrap_or_default())
    }

    fn lead_name(&self) -> Result<String> {
        Ok(self.config_as_member(self.team.store.begin())?.lead_name().to_owned())
    }
}

fn shutdown_id(request: &Message) -> Result<&str> {
    match &request.payload {
        Some(Payload::ShutdownRequest(request)) => Ok(&request.request_id),
        _ => Err(not_a("shutdown_request", request)),
    }
}
