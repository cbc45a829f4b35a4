//! An agent without a team.
//!
//! Nothing but its handles reaches it, so it stops with the last of those.

use std::{
    env, mem,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError, mpsc},
    thread,
};

use super::{
    client::ClientEvent,
    command::{ClientSetup, Invocation},
    connection::TICK,
    handle::{Agent, AgentOwner},
    instructions::INSTRUCTIONS_FILE,
    job::QueuedJob,
    runner::{AgentDriver, Call, Runner},
    slot::AgentSlot,
};
#[cfg(unix)]
use crate::store::child::watchdog::Watchdog;
use crate::{
    clock,
    error::{Error, Result},
    format::{
        agents::AgentRecord,
        launch::{solo_flags, solo_variables},
        names,
    },
    model::{
        AgentFunctions, AgentState, Job, Problem, ResumeOptions, RunResult, SpawnOptions, Task,
        TurnOutcome, Variables,
    },
    session::Index,
    store::{Operation, Store, real_path::absolute},
};

const DEFAULT_NAME: &str = "agent";

/// Only the handles hold it, so that dropping the last of them stops the agent.
struct SoloOwner {
    slot: Arc<AgentSlot>,
    transcripts: Index,
    details: Arc<SoloDetails>,
}

/// What a member has in its entry in the roster.
struct SoloDetails {
    cwd: PathBuf,
    definition: Option<String>,
    model: Mutex<Option<String>>,
    /// Where the instructions of a folder that is not trusted are kept while it runs.
    instructions: PathBuf,
    #[cfg(unix)]
    remover: Mutex<Option<Watchdog>>,
}

struct SoloDriver {
    runner: Runner,
    details: Arc<SoloDetails>,
}

pub(crate) fn spawn(
    store: &Store,
    transcripts: &Index,
    mut options: SpawnOptions,
) -> Result<Agent> {
    let op = store.begin();
    if options.prompt.is_some() || options.plan_mode_required || options.resume_on_mail {
        let reason = "`prompt`, `plan_mode_required` and `resume_on_mail` are for a team's members";
        return Err(Error::invalid(reason, "Leave them out, and give the agent jobs with `run`"));
    }
    let name = options.name.take().unwrap_or(DEFAULT_NAME.into());
    names::check("agent's name", &name)?;
    let record = AgentRecord::new(op, transcripts, &name, &mut options)?;
    let details = SoloDetails {
        cwd: options.cwd.map_or_else(|| absolute(".".as_ref()), Ok)?,
        definition: options.agent_type,
        model: Mutex::new(options.model),
        instructions: absolute(&env::temp_dir())?.join(format!("hive-instructions-{}", record.id)),
        #[cfg(unix)]
        remover: Mutex::default(),
    };
    let slot = Arc::new(AgentSlot::new(record.clone()));
    let owner = SoloOwner {
        slot: Arc::clone(&slot),
        transcripts: transcripts.clone(),
        details: details.into(),
    };
    owner.start(op, record, options.env.unwrap_or_default(), options.functions)?;
    Ok(Agent::new(store, &slot, Arc::new(owner)))
}

/// Starts an agent for that one job, and stops it whatever comes of the job.
pub(crate) fn run(
    store: &Store,
    transcripts: &Index,
    job: Job,
    mut options: SpawnOptions,
) -> Result<RunResult> {
    // With its schema from the start, the client need not be started twice.
    options.schema = job.schema.clone().or(options.schema);
    let mut store = store.clone();
    if let Some(timeout) = job.timeout {
        store.options.timeout = Some(super::patient(store.begin()).timeout().min(timeout));
    }
    let name = options.name.as_deref().unwrap_or(DEFAULT_NAME);
    let mut job = QueuedJob::new(store.begin(), name, job, false)?;
    job.is_only = true;
    let agent = spawn(&store, transcripts, options)?;
    let end = agent.submit(job).and_then(|job| job.result());

    let mut patient = agent.clone();
    patient.store = store.detached();
    if let Err(error) = patient.stop() {
        agent.slot.add_problem(Problem::new(&error, None));
    }
    let with_problems = |result: RunResult| RunResult { problems: agent.problems(), ..result };
    end.map(with_problems).map_err(|error| match error.result().cloned() {
        Some(result) => error.carrying(with_problems(result)),
        None => error,
    })
}

impl SoloOwner {
    fn start(
        &self,
        op: Operation<'_>,
        mut record: AgentRecord,
        env: Variables,
        functions: AgentFunctions,
    ) -> Result<()> {
        let (details, given) = (Arc::clone(&self.details), (env.clone(), functions.clone()));
        let launcher = move |op: Operation<'_>, record: &AgentRecord| {
            details.invocation(op, record, &given.0, &given.1)
        };
        let before =
            self.slot.with(|it| mem::replace(&mut it.record.state, AgentState::Starting))?;
        let started = launcher(op, &record).and_then(|invocation| {
            let client = record.start_client(op, &self.transcripts, &invocation, |_| Ok(None))?;
            let (slot, place) = (&self.slot, &self.details.cwd);
            let runner = Runner::new(op, slot, place, client, &invocation, Box::new(launcher));
            slot.with(|state| {
                (state.record, state.env, state.functions) = (record, Some(env), functions);
                (state.inputs, state.is_ending) = (Some(runner.caller()), false);
            })?;
            let driver = SoloDriver { runner, details: Arc::clone(&self.details) };
            let thread = thread::Builder::new().name("hive-agent".into()).spawn(|| driver.run());
            thread.map(drop).map_err(|error| Error::io("start a thread", place, error))
        });
        if started.is_err() {
            self.slot.with(|state| (state.record.state, state.inputs) = (before, None))?;
            self.details.remove_instructions(op)?;
        }
        started
    }
}

impl AgentOwner for SoloOwner {
    fn stop(&self, op: Operation<'_>) -> Result<Vec<Task>> {
        match self.slot.request(op, Call::Stop, "stop")? {
            Some(stopped) => stopped,
            None => self.slot.with(|state| {
                state.record.set_state(AgentState::Stopped, clock::now());
                Vec::new()
            }),
        }
    }

    fn resume(&self, op: Operation<'_>, options: &ResumeOptions) -> Result<()> {
        if self.slot.resume_running(op, options)? {
            return Ok(());
        }
        let (mut record, known) =
            self.slot.with(|it| (it.record.clone(), (it.env.clone(), it.functions.clone())))?;
        let (env, functions) = record.prepare_resume(options, known)?;
        self.start(op, record, env, functions)
    }

    fn store_model(&self, _: Operation<'_>, model: &str) -> Result<()> {
        *self.details.model.lock().unwrap_or_else(PoisonError::into_inner) = Some(model.into());
        Ok(())
    }
}

impl Drop for SoloOwner {
    fn drop(&mut self) {
        // It fails only in a forked child, where the agent is the parent's.
        drop(self.slot.send(Call::Stop(mpsc::channel().0)));
    }
}

impl SoloDetails {
    fn invocation(
        &self,
        op: Operation<'_>,
        record: &AgentRecord,
        env: &Variables,
        functions: &AgentFunctions,
    ) -> Result<Invocation> {
        let model = self.model.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let (definition, mode) = (self.definition.as_deref(), &record.settings.permission_mode);
        let setup = ClientSetup {
            record,
            cwd: Some(&self.cwd),
            env,
            functions,
            flags: solo_flags(definition, model.as_deref(), mode.as_deref())?,
            variables: solo_variables(env),
            definition,
            must_plan: false,
            is_member: false,
            store_instructions: &|text| self.store_instructions(op, text),
        };
        Invocation::new(op, &setup)
    }

    fn store_instructions(&self, op: Operation<'_>, text: &str) -> Result<PathBuf> {
        let file = self.instructions.join(INSTRUCTIONS_FILE);
        #[cfg(unix)]
        self.remover
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .replace(Watchdog::removing(&file)?);
        op.replace_file(&file, text.as_bytes()).map(|()| self.instructions.clone())
    }

    fn remove_instructions(&self, op: Operation<'_>) -> Result<()> {
        #[cfg(unix)]
        self.remover.lock().unwrap_or_else(PoisonError::into_inner).take();
        op.remove_file(&self.instructions.join(INSTRUCTIONS_FILE))?;
        op.remove_empty_folder(&self.instructions)
    }
}

impl SoloDriver {
    fn run(mut self) {
        let store = self.runner.store.clone();
        while self.runner.ending.is_none() {
            self.take_inputs(TICK);
            let runner = &mut self.runner;
            let counted = runner.refresh_spend(store.begin().polling(), false);
            for error in [counted, runner.note_descendants()].into_iter().filter_map(Result::err) {
                runner.report(&error);
            }
            runner.update_record(false);
            runner.check_budget();
            runner.attend(false);
        }
        let ended = self.end_process();
        let (exit, runner) = (self.runner.exit(false), &mut self.runner);
        let counted = runner.count_last_spend(store.begin(), exit.reason);
        let removed = self.details.remove_instructions(store.begin());
        for error in [&ended, &counted, &removed].into_iter().filter_map(|it| it.as_ref().err()) {
            runner.report(error);
        }
        runner.update_record(false);
        runner.slot.update(|state| state.record.end(exit.clone(), clock::now()));
        runner.slot.update(|state| state.inputs = None);
        runner.answer_callers(&exit, ended.map(|()| Vec::new()));
    }
}

impl AgentDriver for SoloDriver {
    fn runner(&mut self) -> &mut Runner {
        &mut self.runner
    }

    fn take_event(&mut self, event: ClientEvent) {
        let runner = &mut self.runner;
        match event {
            ClientEvent::Call(Call::Interrupt(reply)) => runner.interrupt(reply),
            ClientEvent::Call(Call::Say(text, reply)) => {
                drop(reply.send(runner.say(&text).map(drop)))
            }
            ClientEvent::Permission(id, request) => {
                let reason =
                    format!("its call of {} was denied, outside any job", request.tool_name);
                runner.report(&Error::conflict(reason, "Allow it with a rule or a `gate`"));
                runner.client.deny_unasked(&id, *request);
            }
            // No caller waits for such a turn, so nobody else would hear of its failure.
            ClientEvent::TurnEnded(turn)
                if !turn.is_job && turn.outcome != TurnOutcome::Completed =>
            {
                if let Some(cause) = turn.error {
                    let reason = format!("a turn outside any job has failed: {cause}");
                    runner.report(&Error::conflict(reason, "Look at its session"));
                }
            }
            _ => {}
        }
    }
}
