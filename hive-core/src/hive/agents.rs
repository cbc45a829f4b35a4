//! The calls that run an agent without a team.

use super::Hive;
use crate::{
    agent::{Agent, solo},
    error::Result,
    model::{Job, RunResult, SpawnOptions},
};

impl Hive {
    /// Starts a real client, runs one job as [`Agent::run`] does, and leaves no process behind. The
    /// job lasts until its subagents have ended, and its result is that of the last turn.
    ///
    /// ```no_run
    /// use hive_core::SpawnOptions;
    ///
    /// # let root = tempfile::tempdir()?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// let options = SpawnOptions::new().program("/opt/claude").allow(["Bash(cargo test:*)"]);
    /// let result = hive.run("Do the tests pass?", options)?;
    /// println!("{} (${:.2})", result.text, result.dollars.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`spawn`](Self::spawn) and of [`Agent::run`].
    pub fn run(&self, job: impl Into<Job>, options: impl Into<SpawnOptions>) -> Result<RunResult> {
        solo::run(&self.store, &self.transcripts, job.into(), options.into())
    }

    /// [`run`](Self::run), with the schema of that type, and the value as one.
    #[cfg(feature = "schemars")]
    pub fn run_as<T: serde::de::DeserializeOwned + schemars::JsonSchema>(
        &self,
        job: impl Into<Job>,
        options: impl Into<SpawnOptions>,
    ) -> Result<crate::model::TypedResult<T>> {
        crate::agent::typed::run_as(job.into(), |job| self.run(job, options))
    }

    /// Starts a real client in no team, for several jobs, and returns when it is ready.
    ///
    /// # Errors
    ///
    /// `not_found` if the program, the folder, the agent definition or the session to resume is missing.
    /// `unsupported` if the release could not keep to an option. `conflict` if that session is running,
    /// or, with the client's own words, if it exits or is not logged in. `timeout` after the handle's
    /// timeout, or else after 60 s.
    pub fn spawn(&self, options: impl Into<SpawnOptions>) -> Result<Agent> {
        solo::spawn(&self.store, &self.transcripts, options.into())
    }
}
