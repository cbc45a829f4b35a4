//! Giving a client its jobs, one at a time and each with its schema.
//!
//! A member's mail waits for a job, since mail that joined the turn could become what its last
//! words are about. The lead gets no idle notice for a job.

use std::time::{Duration, Instant};

use super::{Runner, running::RunningJob};
use crate::{
    agent::{job::QueuedJob, slot::patient},
    error::{Error, ErrorKind, Result},
    format::{
        releases,
        stream::schema::{DELIVERY_TOOL, ResultSchema},
        transcript::markup::{could_be_expanded, escape_mentions},
    },
    model::AgentExit,
};

/// How long a job waits behind a request to the lead, who may be the very caller that waits for the job.
const LONGEST_BLOCKAGE: Duration = Duration::from_secs(5);

impl Runner {
    /// Whether mail must wait, so that it is no part of a job's turn. If both wait, they take turns.
    pub(crate) fn is_busy_with_jobs(&self) -> bool {
        self.job.is_some() || !(self.waiting_jobs.is_empty() || self.was_last_turn_a_job)
    }

    /// Puts the agent's own schema back after a job's. No other turn may start before that has worked.
    pub(crate) fn restore_schema(&mut self) -> Result<()> {
        self.change_schema(self.schema.clone())
    }

    pub(super) fn attend_to_jobs(&mut self, is_waiting: bool) {
        if let Some(job) = &mut self.job {
            job.attend(&self.client);
            if job.has_ended() {
                job.unfinished_work(&self.client).inspect(|error| self.report(error));
                // The next one starts only after its owner has had a look at the mail.
                return self.finish_job(None);
            } else if let Some(error) = job.queued.abandonment().filter(|_| job.abort.is_none()) {
                let cause = job.abort.insert(error).reason().to_owned();
                self.force_end(&cause);
            }
        }
        self.blocked_since = (is_waiting && !self.waiting_jobs.is_empty())
            .then(|| self.blocked_since.unwrap_or_else(Instant::now));
        let blockage = self.blocked_since.filter(|it| it.elapsed() > LONGEST_BLOCKAGE).map(|_| {
            let reason = format!("{} waits for its lead to answer a request", self.slot.name);
            Error::conflict(reason, "Answer that or `interrupt` it, and give it the job again")
        });
        self.waiting_jobs.retain(|job| {
            let error = job.abandonment().or(blockage.clone());
            error.map(|error| job.progress.finish(Err(error))).is_none()
        });
        self.start_next_job();
    }

    pub(super) fn start_next_job(&mut self) {
        while self.job.is_none()
            && self.client.is_free()
            && let Some(mut job) = self.waiting_jobs.pop_front()
        {
            match job.abandonment().map_or_else(|| self.prepare_for(&mut job), Err) {
                Ok(()) => {
                    let images = std::mem::take(&mut job.images);
                    let line = self.client.write_job(&job.prompt, images, job.is_streamed);
                    self.job = Some(RunningJob::new(job, line, &self.client));
                    self.update_record(false);
                }
                Err(error) => job.progress.finish(Err(error)),
            }
        }
    }

    /// Gives the running job its result. `exit` is how the agent has ended, if it has.
    pub(super) fn finish_job(&mut self, exit: Option<&AgentExit>) {
        if let Some(job) = self.job.take() {
            job.finish(&self.client, exit);
            self.client.forget_job();
        }
    }

    /// See "no delivery" in `releases`. The client shows that only as a turn starts.
    pub(super) fn refuse_schema(&mut self) {
        let reason = format!("the client has not offered its model the tool {DELIVERY_TOOL}");
        let remedy = "Update the client, or check `deny` and the `tools` of its agent definition";
        let error = Error::new(ErrorKind::Unsupported, reason.clone(), remedy);
        match self.job.as_mut().filter(|job| !job.has_ended()) {
            Some(job) => {
                job.abort.get_or_insert(error);
                self.force_end(&reason);
            }
            None => self.report(&error),
        }
    }

    fn prepare_for(&mut self, job: &mut QueuedJob) -> Result<()> {
        let store = self.store.clone();
        if could_be_expanded(&job.prompt)
            && releases::expands_every_prompt(self.client.release(store.begin())?)
        {
            if !job.may_be_escaped {
                let reason = "this release would attach a file for `@`, or run a command for `/`";
                let remedy = "Update the client, or put a backslash before that sign in the prompt";
                return Err(Error::new(ErrorKind::Unsupported, reason, remedy));
            }
            job.prompt = escape_mentions(&job.prompt);
        }
        self.change_schema(job.schema.clone().or(self.schema.clone()))
    }

    fn change_schema(&mut self, wanted: Option<ResultSchema>) -> Result<()> {
        if wanted == self.client.schema {
            return Ok(());
        }
        let (store, before) = (self.store.clone(), self.client.schema.clone());
        self.client.check_takes_schemas(store.begin())?;
        if !self.client.can_restart() {
            let reason =
                "a change of its schema needs a new process, which would end its background work";
            return Err(Error::conflict(reason, "Wait for that work, or `stop` and `resume` it"));
        }
        // A schema that the client refuses must not cost the agent its process.
        let restarted = self.restart(wanted).inspect_err(|_| {
            self.restart(before).err().inspect(|error| self.report(error));
        });
        for (query, reply) in std::mem::take(&mut self.queries).into_values() {
            self.ask(query, reply);
        }
        restarted
    }

    /// A client's schema is fixed when it starts.
    fn restart(&mut self, schema: Option<ResultSchema>) -> Result<()> {
        let store = self.store.clone();
        self.update_record(false);
        let mut record = self.slot.with(|state| state.record.clone())?;
        record.renew_empty_session();
        let mut invocation = (self.launcher)(store.begin(), &record)?;
        invocation.schema = schema;
        let marker = record.marker.as_deref().unwrap_or_default();
        self.client.restart(patient(store.begin()), &invocation, marker, &record.session)?;
        let pid = Some(self.client.connection.process.pid().into());
        self.slot.with(|state| (state.record.pid, state.record.session) = (pid, record.session))
    }
}
