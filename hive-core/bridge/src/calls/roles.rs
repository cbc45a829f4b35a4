//! The calls of `Teammate`, `Lead` and `Relay`.

use hive_core::{
    Agent, AskOptions, Batch, Budget, Draft, Launch, LaunchOptions, Lead, Listing, Message, Object,
    Participant, PlanApprovalResponse, Receipt, Relay, RunReport, RunTasksOptions, ShutdownAnswer,
    SpawnOptions, Task, Team, Teammate, Wake,
};

use super::TYPED_AGENT;
use crate::{
    args::{Deadline, Next},
    failure::Failure,
    function::Filter,
    options::ADDRESSING,
    returned::Messages,
};

const REPR: Option<&str> = Some("<{type(self).__name__} {self.name!r} of {self.team.name!r}>");

calls! {
    /// What a teammate and a lead both do. Once dropped from the team, their calls fail as
    /// `not_found`.
    PARTICIPANT = Participant(me: &Participant) [is_abstract: true, python_repr: REPR] {
        /// The member's name.
        Property name() -> String => me.name().into(),
        /// Its team.
        Parent team() -> Team => me.team().clone(),
        /// The unread mail, waiting for some. It is delivered again until it is acknowledged. It fails
        /// as `conflict` if another process receives it, or a running client does as the lead.
        Wait receive(timeout: Deadline) -> Listing<Message> => me.receive(timeout.0)?,
        /// Marks those messages as dealt with, and says how many that changed. Older mail that has been
        /// dealt with leaves the inbox, and stays in the history.
        Io acknowledge(messages: Messages) -> usize => me.acknowledge(&messages.0)?,
        /// `Team.send`, from this member.
        Io send(to: String, text: Draft) -> Receipt
            [lane: Some("this.team.inbox(to).path"), hides: &["sender"]] => me.send(&to, text)?,
        /// Sends to a message's sender, and then acknowledges that message.
        Io reply(message: Message, text: Draft) -> Receipt
            [lane: Some("this.team.inbox(message?.sender).path"), hides: ADDRESSING]
            => me.reply(&message, text)?,
        /// Sends a question, and gives its answer. It fails as `timeout` if none comes, and as
        /// `conflict` if the turn that took the question fails.
        ///
        /// An agent's answer is the first prose that it sends once it has been shown the question, or
        /// else the final text of that turn. A program answers with `reply`.
        ///
        /// Asks to one member run one at a time. Other mail, and a late answer, stay unread.
        Wait ask(to: String, text: Draft, options: AskOptions, timeout: Deadline) -> Message
            [hides: ADDRESSING] => me.ask_with(&to, text, timeout.0, options)?,
    }
}

calls! {
    /// An outside member of a team. It leaves at the end of a block that manages it.
    TEAMMATE = Teammate(me: &Teammate) extends PARTICIPANT {
        /// Waits for the end, mail or a claimable task, in that order. `None` at the deadline.
        Wait wait(timeout: Deadline, filter: Filter) -> Option<Wake>
            => filter.either(|| me.wait(timeout.0), |it| me.wait_where(timeout.0, it))?,
        /// Claims the lowest task that is pending, unblocked, and unowned or already its own.
        Io claim_next(filter: Filter) -> Option<Task> [lane: Some("this.team.tasks.path")]
            => filter.either(|| me.claim_next(), |it| me.claim_next_where(it))?,
        /// Marks a task completed. It fails as `conflict` if the task has gone to another member.
        Io complete(id: String) -> Task => me.complete(&id)?,
        /// Tells the lead that its turn has ended, with the summary of a last message to a peer.
        Io notify_idle() -> Receipt => me.notify_idle()?,
        /// Asks the lead to approve a plan, and gives its answer.
        Wait request_plan_approval(plan: String, timeout: Deadline) -> PlanApprovalResponse
            => me.request_plan_approval(&plan, timeout.0)?,
        /// Agrees to a shutdown request: leaves, and tells whoever asked.
        Io approve_shutdown(request: Message) -> () => me.approve_shutdown(&request)?,
        /// Refuses a shutdown request, and acknowledges it.
        Io reject_shutdown(request: Message, reason: String) -> Receipt
            => me.reject_shutdown(&request, &reason)?,
        /// Leaves the roster and frees its unfinished tasks, which it gives. Twice is no error.
        Io leave() -> Vec<Task> [closes: true] => me.leave()?,
    }
}

calls! {
    /// The lead of a team. Its waits answer no requests, so receive and answer alongside them. It
    /// stops its agents at the end of a block that manages it.
    LEAD = Lead(lead: &Lead) extends PARTICIPANT {
        /// Starts a real client with no terminal as a new member, and returns when it is ready. If
        /// it cannot start, the error has its own words, and nobody is added. Under the lead's own
        /// name, it starts a headless lead. By default, it waits for a minute.
        ///
        /// A name that is taken is `already_exists`: resume an agent of an earlier run instead.
        /// Once a headless lead is stopped, the program gets all the mail again. A teammate that
        /// its model shuts down stays in the roster until you remove it.
        Io spawn(name: String, options: SpawnOptions) -> Agent [is_adapted: true, generic: TYPED_AGENT]
            => lead.spawn(&name, options)?,
        /// Runs the team's task list to its end, with a fresh agent for each task.
        ///
        /// In a git repository each task has a worktree, and its change lands on the run's own branch
        /// once it passes the check together with that. The user's checkout is never touched. However a
        /// call ends, the same call goes on from there.
        ///
        /// A task that fails is in the report, and is no error. The call fails as `conflict` if the
        /// team's tasks are being run already, and as `job_failed` if the key is refused or a budget
        /// is passed.
        Wait run_tasks(options: RunTasksOptions, timeout: Deadline) -> RunReport [is_adapted: true]
            => lead.run_tasks(options.timeout(timeout.0))?,
        /// The handle of a member that was spawned, in this run of the program or an earlier one.
        Io agent(name: String) -> Agent => lead.agent(&name)?,
        /// Limits what the team's agents spend together, those who have left included. Once it is
        /// spent, each agent is stopped. It replaces the earlier budget, and is stored with the team.
        Io set_budget(budget: Budget) -> () => lead.set_budget(budget)?,
        /// Stops every agent of this team that this program runs, and frees their tasks. Another
        /// process can then receive the lead's mail.
        Io close() -> () [closes: true] => lead.close()?,
        /// Adds a member, and gives the command that starts a real teammate as it, in a terminal.
        /// A prompt becomes its first message. A value that starts with `-` or holds a control
        /// character is refused.
        Io register(name: String, options: LaunchOptions) -> Launch [lane: Some("this.team.path")]
            => lead.register(&name, options)?,
        /// Lets a permission request's tool call run, with `input` as its arguments if that is given.
        /// With `always`, it also applies the request's suggestions, so that such a call needs no
        /// further answer.
        Io allow(request: Message, input: Option<Object>, always: Option<bool>) -> Receipt
            => match (input, always.unwrap_or_default()) {
                (None, false) => lead.allow(&request)?,
                (Some(input), false) => lead.allow_with(&request, input)?,
                (None, true) => lead.allow_always(&request)?,
                (Some(_), true) => {
                    let message = "`always` would allow the call as it was asked, not with `input`";
                    return Err(Failure::invalid(message.into()));
                }
            },
        /// Refuses a permission request. The model is told the reason. If this handle's last answer
        /// allowed the request and is still unread, that is taken back.
        Io deny(request: Message, reason: String) -> Receipt => lead.deny(&request, &reason)?,
        /// Approves a plan. The teammate goes on in that permission mode, or else in `default`.
        Io approve_plan(request: Message, permission_mode: Option<String>) -> Receipt
            => lead.approve_plan(&request, permission_mode.as_deref())?,
        /// Sends a plan back with feedback.
        Io reject_plan(request: Message, feedback: String) -> Receipt
            => lead.reject_plan(&request, &feedback)?,
        /// Asks a member to shut down, and waits for its answer. One that agrees is removed. It fails as
        /// `conflict` if the member is a spawned agent that has crashed.
        Wait request_shutdown(name: String, reason: Option<String>, timeout: Deadline) -> ShutdownAnswer
            => lead.request_shutdown(&name, reason.as_deref(), timeout.0)?,
        /// Waits until every teammate has shut down, or gone idle since it was last written to.
        Wait wait_until_idle(timeout: Deadline) -> () => lead.wait_until_idle(timeout.0)?,
        /// Waits until the tasks with those `ids`, or all, are completed or deleted. It fails as `conflict`
        /// as soon as one has failed, or only a crashed agent could finish it.
        Wait wait_until_done(ids: Next<Vec<String>>, timeout: Deadline) -> () => match ids.0 {
            Some(ids) => lead.wait_until_done_with(ids, timeout.0)?,
            None => lead.wait_until_done(timeout.0)?,
        },
        /// Frees the unfinished tasks of owners who have left or shut down, and gives them. For a
        /// process that died without a word, remove its member.
        Io reclaim_tasks() -> Vec<Task> => lead.reclaim_tasks()?,
    }
}

calls! {
    /// The one relay of a team's lead. The caller writes its lines to the lead's standard input.
    RELAY = Relay(relay: &Relay) {
        /// The oldest unread mail, waiting for some. It comes again until it is acknowledged.
        Wait next_batch(timeout: Deadline) -> Option<Batch> => relay.next_batch(timeout.0)?,
        /// Keeps the batch's prose in `sentMessages.json`, and marks all of it read.
        Io acknowledge(batch: Batch) -> () => relay.acknowledge(&batch)?,
        /// Keeps the user's own words in `sentMessages.json`, and gives the line that says them.
        Io say(text: Draft) -> String [hides: ADDRESSING] => relay.say(text)?,
        /// Lets another relay take over. Its waits end as `cancelled`.
        Now close() -> () [closes: true] => relay.close(),
    }
}
