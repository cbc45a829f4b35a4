//! From a caller's options to an agent's record, and from that record to a client that is ready.

use std::path::{Path, PathBuf};

use super::{
    client::Client,
    command::Invocation,
    slot::patient,
    spend::{Allowance, RecordedTokens},
};
use crate::{
    clock,
    error::{Error, ErrorKind, Result, list_or_none},
    format::{
        agents::{AgentRecord, AgentSettings, WorkSettings},
        launch::DEFAULT_PROGRAM,
        names,
        releases::NO_CONVERSATION,
    },
    layout::PROJECTS,
    model::{AgentFunctions, AgentState, Budget, ResumeOptions, SpawnOptions, Variables},
    session::{Index, registry},
    store::{Operation, child::ChildProcess, real_path::absolute},
};

impl AgentRecord {
    /// The record of a new agent. It also settles `options.cwd`, if that follows from the options.
    pub(crate) fn new(
        op: Operation<'_>,
        transcripts: &Index,
        name: &str,
        options: &mut SpawnOptions,
    ) -> Result<Self> {
        let id = uuid::Uuid::new_v4().to_string();
        let mut record = Self {
            name: name.to_owned(),
            session: id.clone(),
            id,
            settings: AgentSettings::new(options)?,
            state: AgentState::Starting,
            ..Self::default()
        };
        options.cwd = options.cwd.as_deref().map(absolute).transpose()?;
        let Some(past) = options.resume.clone() else {
            let alone = Error::invalid("`fork` needs a session", "Name it as `resume`");
            return if options.fork { Err(alone) } else { Ok(record) };
        };
        names::check("session id", &past)?;
        transcripts.check_has_session(op, &past)?;
        if options.cwd.is_none() {
            options.cwd = transcripts.folder_of(op, &past)?;
        }
        if options.fork {
            record.fork_of = Some(past);
        } else if registry::live_records(op)?.iter().any(|it| it.session_id == past) {
            // Two clients would write one transcript, and neither would see the other's turns.
            let reason = format!("the session {past} is running");
            return Err(Error::conflict(reason, "End it first, or give `fork` too"));
        } else {
            record.inherited_tokens = RecordedTokens::new(transcripts, &past, 0).in_session(op)?;
            (record.session, record.has_context) = (past, true);
        }
        Ok(record)
    }

    /// Readies it for a further start. `known` is what this program has been given for it so far.
    pub(crate) fn prepare_resume(
        &mut self,
        options: &ResumeOptions,
        known: (Option<Variables>, AgentFunctions),
    ) -> Result<(Variables, AgentFunctions)> {
        self.settings.apply(options);
        self.renew_empty_session();
        let (env, functions) =
            (options.env.clone().or(known.0), known.1.updated(&options.functions));
        let AgentSettings { env_names, work, .. } = &self.settings;
        // Without these it could use another account or act unchecked, and nobody would know.
        let (lacking, remedy) = if env.is_none() && !env_names.is_empty() {
            let names = list_or_none(env_names);
            (
                format!("the values of {}'s variables: {names}", self.name),
                "Give them again as `env`",
            )
        } else if work.has_gate && functions.gate.is_none() {
            (format!("{}'s gate", self.name), "Give it again as `gate`")
        } else if !work.tool_names.is_empty() && functions.tools.is_empty() {
            let names = list_or_none(&work.tool_names);
            (format!("{}'s tools: {names}", self.name), "Give them again as `tools`")
        } else {
            self.settings.work.note(&functions);
            return Ok((env.unwrap_or_default(), functions));
        };
        Err(Error::invalid(format!("Hive has not stored {lacking}"), remedy))
    }

    /// The client can neither resume a session without a conversation, nor start it again.
    pub(crate) fn renew_empty_session(&mut self) {
        if !self.has_context {
            self.session = uuid::Uuid::new_v4().to_string();
        }
    }

    /// Also brings the record of an earlier run up to date.
    pub(crate) fn recorded_tokens(
        &mut self,
        op: Operation<'_>,
        transcripts: &Index,
    ) -> Result<RecordedTokens> {
        let mut recorded = RecordedTokens::new(transcripts, &self.session, self.tokens);
        recorded.inherited = self.inherited_tokens;
        if self.has_context {
            recorded.catch_up(op)?;
            self.tokens = recorded.total;
        }
        Ok(recorded)
    }

    pub(crate) fn allowance(&self) -> Allowance {
        let budget =
            Budget { tokens: self.settings.token_budget, dollars: self.settings.dollar_budget };
        Allowance { whose: "its", budget, tokens: self.tokens, dollars: self.dollars }
    }

    /// Starts its client, and notes that it is idle. `shared` is a further budget that it counts against.
    pub(crate) fn start_client(
        &mut self,
        op: Operation<'_>,
        transcripts: &Index,
        invocation: &Invocation,
        shared: impl FnOnce(&Self) -> Result<Option<Allowance>>,
    ) -> Result<Client> {
        let recorded = self.recorded_tokens(op, transcripts)?;
        let allowances = Vec::from_iter([self.allowance()].into_iter().chain(shared(self)?));
        if let Some(overrun) = allowances.iter().find_map(Allowance::overrun) {
            let reason = format!("{} cannot start, since {overrun}", self.name);
            return Err(Error::conflict(reason, "Raise that budget"));
        }
        let dollars_left = allowances.iter().filter_map(Allowance::dollars_left).reduce(f64::min);
        let (marker, spent) = (ChildProcess::new_marker(), (recorded, self.dollars));
        let client = Client::start(patient(op), invocation, &marker, spent, dollars_left)
            .map_err(|error| self.explain_failed_start(op, transcripts, error))?;
        (self.state, self.since) = (AgentState::Idle, clock::now());
        (self.pid, self.marker) = (Some(client.connection.process.pid().into()), Some(marker));
        Ok(client)
    }

    /// A client that cannot resume its session says only that it has found no conversation.
    fn explain_failed_start(&self, op: Operation<'_>, transcripts: &Index, error: Error) -> Error {
        let past = if self.has_context { Some(&self.session) } else { self.fork_of.as_ref() };
        let Some(past) = past.filter(|_| error.kind() == ErrorKind::Conflict) else { return error };
        let is_gone = || {
            let session = transcripts.check_has_session(op, past);
            session.is_err_and(|error| error.kind() == ErrorKind::NotFound)
        };
        if !(error.reason().contains(NO_CONVERSATION) || is_gone()) {
            return error;
        }
        let reason = format!(
            "{} cannot be resumed, since the transcript of its session {past} is gone or empty ({})",
            self.name,
            error.reason()
        );
        let remedy = "Put the transcript back, or spawn a new agent in its place";
        Error::new(ErrorKind::NotFound, reason, remedy).at(&op.root().join(PROJECTS))
    }
}

impl AgentSettings {
    pub(crate) fn new(options: &SpawnOptions) -> Result<Self> {
        let it = options.clone();
        Budget::check_dollars(it.dollar_budget)?;
        if it.max_turns == Some(0) {
            return Err(Error::invalid("`max_turns` is 0", "Give 1 or more, or leave it out"));
        }
        let mut work = WorkSettings {
            system_prompt: it.system_prompt,
            append_system_prompt: it.append_system_prompt,
            allow: it.allow,
            deny: it.deny,
            builtin_tools: it.builtin_tools,
            max_turns: it.max_turns,
            silence_timeout: it.silence_timeout,
            gate_timeout: it.gate_timeout,
            schema: it.schema,
            ..WorkSettings::default()
        };
        work.note(&it.functions);
        Ok(Self {
            program: locate(it.program.as_deref().unwrap_or(DEFAULT_PROGRAM.as_ref()))?,
            args: it.args.into_iter().map(|arg| arg.0).collect(),
            env_names: it.env.unwrap_or_default().0.into_keys().collect(),
            permission_mode: it.permission_mode,
            token_budget: it.token_budget,
            dollar_budget: it.dollar_budget,
            resume_on_mail: it.resume_on_mail,
            trust_folder: it.trust_folder,
            work,
            is_for_task: it.functions.guard.is_some(),
        })
    }

    pub(super) fn apply(&mut self, options: &ResumeOptions) {
        self.trust_folder = options.trust_folder.unwrap_or(self.trust_folder);
        self.token_budget = options.token_budget.or(self.token_budget);
        self.dollar_budget = options.dollar_budget.or(self.dollar_budget);
        if let Some(env) = &options.env {
            self.env_names = env.0.keys().cloned().collect();
        }
    }
}

impl WorkSettings {
    pub(super) fn lacks(&self, functions: &AgentFunctions) -> bool {
        (functions.gate.is_some() && !self.has_gate)
            || functions.tools.iter().any(|tool| !self.tool_names.contains(&tool.name))
    }

    fn note(&mut self, functions: &AgentFunctions) {
        self.tool_names = functions.tools.iter().map(|tool| tool.name.clone()).collect();
        self.has_gate = functions.gate.is_some();
    }
}

/// A bare name is looked up on the `PATH`. A path must not depend on the folder of a later start.
fn locate(program: &Path) -> Result<PathBuf> {
    match program.components().count() {
        0 => Err(Error::invalid("the program's name is empty", "Name it, or leave it out")),
        1 => Ok(program.to_owned()),
        _ => absolute(program),
    }
}
