//! A client's process: the lines to and from it, and the control requests that await its answer.

use std::{
    collections::{BTreeMap, VecDeque},
    mem,
    path::PathBuf,
    process::Command,
    sync::mpsc::{self, Receiver, Sender},
    time::Duration,
};

use jiff::Timestamp;
use serde_json::Value;

#[cfg(feature = "testing")]
use super::stand_in::start_process;
use super::{command::Invocation, runner::Call};
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    format::{
        hook::STOP,
        stream::{
            control::ControlAnswer,
            input::{Author, Control, Introduction, refusal_line, response_line, turn_line},
            output::ClientOutput,
            result::{TurnEnding, TurnResult},
            server::ServerMessage,
        },
    },
    json::Object,
    limits::Limits,
    model::{HookOutcome, Tool},
    store::{
        Operation,
        child::{Backlog, BacklogShare, ChildProcess, OutputLine, OutputTail},
    },
};

/// How often it is asked whether the process has exited. Its output can stay open after that.
pub(crate) const TICK: Duration = Duration::from_millis(20);

/// A client that never answers must not fill the table. The oldest request is forgotten first.
const MOST_OPEN_REQUESTS: usize = 1000;

/// Marks the error of a client that has crashed before it was ready, and so may start another time.
pub(crate) struct KilledAtStart;

/// What its owner's thread has to act on.
pub(super) enum Input {
    /// With the time at which it was read.
    Output(ClientOutput, Timestamp),
    Unreadable(Error),
    Call(Call),
    Answer(FunctionAnswer),
}

/// What a function of this program's has given in its call of that number.
pub(super) enum FunctionAnswer {
    Tool(u64, Result<Value, String>),
    Gate(u64, Result<HookOutcome, String>),
}

/// A call waits for its answer, so only the client's output needs a share of the backlog.
type QueuedInput = (Input, Option<BacklogShare>);

/// Puts what other threads have to say in line with the client's output.
#[derive(Clone)]
pub(crate) struct Caller(Sender<QueuedInput>);

impl Caller {
    /// False if the connection is gone.
    pub(super) fn send(&self, call: Call) -> bool {
        self.0.send((Input::Call(call), None)).is_ok()
    }

    /// Once the connection is gone, nobody waits for it.
    pub(super) fn answer(&self, answer: FunctionAnswer) {
        drop(self.0.send((Input::Answer(answer), None)));
    }

    /// Starts a process whose output comes in this line, and counts against that backlog.
    fn start_process(
        &self,
        op: Operation<'_>,
        (name, command): (&str, Command),
        marker: &str,
        backlog: &Backlog,
    ) -> Result<ChildProcess> {
        let (outputs, waiting, limits) = (self.0.clone(), backlog.clone(), *op.limits());
        // Sending fails only once the connection has been dropped.
        let send =
            move |input, bytes| drop(outputs.send((input, Some(waiting.wait_to_add(bytes)))));
        // Pieces of text are many and small, so those that were read together are sent together.
        let (mut pieces, mut piece_bytes) = (Vec::new(), 0);
        let process = start_process(op, name, command, marker, move |line, tail| {
            match read_line(line, tail, &limits) {
                Some((Input::Output(ClientOutput::TextDeltas(more), _), bytes)) => {
                    pieces.extend(more);
                    piece_bytes += bytes;
                }
                other => {
                    if !pieces.is_empty() {
                        let text = ClientOutput::TextDeltas(mem::take(&mut pieces));
                        send(Input::Output(text, clock::now()), mem::take(&mut piece_bytes));
                    }
                    other.into_iter().for_each(|(input, bytes)| send(input, bytes));
                }
            }
        });
        process.map_err(|error| {
            error.with_remedy("Check that Claude Code is installed, or name it with `program`")
        })
    }
}

pub(crate) struct ClientConnection {
    pub(crate) process: ChildProcess,
    pub(super) caller: Caller,
    /// Its output that has not been dealt with. While that is full, the client is not read.
    pub(crate) backlog: Backlog,
    /// This program's, which the client can ask for before it is ready.
    pub(super) tools: Vec<Tool>,
    pub(super) limits: Limits,
    inputs: Receiver<QueuedInput>,
    /// What came while another answer was awaited.
    early: VecDeque<QueuedInput>,
    /// The subtype of each request that it has yet to answer, by the request's id.
    open_requests: BTreeMap<u64, &'static str>,
    last_request: u64,
    name: String,
    program: PathBuf,
}

impl ClientConnection {
    pub(super) fn start(op: Operation<'_>, invocation: &Invocation, marker: &str) -> Result<Self> {
        let (name, command) = (invocation.name.clone(), invocation.command());
        let ((sender, inputs), backlog) = (mpsc::channel(), Backlog::default());
        let (caller, program) = (Caller(sender), PathBuf::from(command.get_program()));
        Ok(Self {
            process: caller.start_process(op, (&name, command), marker, &backlog)?,
            caller,
            backlog,
            tools: invocation.functions.tools.clone(),
            limits: *op.limits(),
            inputs,
            early: VecDeque::new(),
            open_requests: BTreeMap::new(),
            last_request: 0,
            name,
            program,
        })
    }

    /// Replaces its process. The calls that wait are kept for the new one.
    pub(super) fn start_again(
        &mut self,
        op: Operation<'_>,
        command: Command,
        marker: &str,
    ) -> Result<()> {
        self.end()?;
        self.early.extend(self.inputs.try_iter());
        self.early.retain(|(input, _)| !matches!(input, Input::Output(..)));
        self.open_requests.clear();
        self.backlog = Backlog::default();
        self.process =
            self.caller.start_process(op, (&self.name, command), marker, &self.backlog)?;
        Ok(())
    }

    /// Waits until a new process answers.
    pub(super) fn greet(
        &mut self,
        op: Operation<'_>,
        introduction: &Introduction,
    ) -> Result<ControlAnswer> {
        let answer = self.ask(op, Control::Initialize(introduction))?;
        answer.map_err(|words| self.refusal("refused to start", &words))
    }

    /// What its session has cost so far. `None` if it cannot say.
    pub(super) fn cost(&mut self, op: Operation<'_>) -> Result<Option<f64>> {
        Ok(self.ask(op, Control::SessionCost)?.ok().and_then(|answer| answer.dollars))
    }

    /// A client without a login says so only in a turn, which then reaches no model.
    pub(super) fn check_login(&mut self, op: Operation<'_>) -> Result<()> {
        self.process.write(turn_line("Answer only: ok", Author::Program, None));
        let earlier = self.early.len();
        let result = self.wait_for(op, |output| match output {
            ClientOutput::TurnEnded(result) => Ok(result),
            other => Err(other.into()),
        })?;
        let later = self.early.split_off(earlier).into_iter();
        self.early.extend(later.filter(|(input, _)| !matches!(input, Input::Output(..))));
        match result.ending {
            TurnEnding::Completed => Ok(()),
            _ => Err(self.refusal("cannot reach a model", &result.text).with_remedy(
                "Log in with the same root and environment, or give it a key through `env`",
            )),
        }
    }

    /// The next input, waiting up to `patience` for one.
    pub(super) fn next(&mut self, patience: Duration) -> Option<Input> {
        let queued = self.early.pop_front().or_else(|| self.inputs.recv_timeout(patience).ok());
        queued.map(|(input, _)| input)
    }

    /// Ends the process and its descendants, and waits for the rest of its output.
    pub(super) fn end(&mut self) -> Result<()> {
        let ended = self.process.end();
        self.backlog.lift_limit();
        self.process.wait_for_output();
        ended
    }

    /// Writes the request, and gives its id.
    pub(crate) fn request(&mut self, request: Control<'_>) -> u64 {
        if self.open_requests.len() == MOST_OPEN_REQUESTS {
            self.open_requests.pop_first();
        }
        self.last_request += 1;
        self.open_requests.insert(self.last_request, request.subtype());
        self.process.write(request.line(self.last_request));
        self.last_request
    }

    /// Takes the request that has been answered out of the table, and gives its subtype.
    pub(super) fn close_request(&mut self, id: &str) -> Option<&'static str> {
        self.open_requests.remove(&id.parse().ok()?)
    }

    /// Writes the request, and waits for its answer or for the client's words of refusal.
    pub(super) fn ask(
        &mut self,
        op: Operation<'_>,
        request: Control<'_>,
    ) -> Result<Result<ControlAnswer, String>> {
        let asked = self.request(request).to_string();
        let answer = self.wait_for(op, |output| match output {
            ClientOutput::Answer { id, answer } if id == asked => Ok(answer),
            other => Err(other.into()),
        });
        self.close_request(&asked);
        answer
    }

    /// Writes a refusal, unless the client asks and never reads, which would have those pile up.
    pub(crate) fn refuse(&self, line: String) {
        if !self.process.is_behind() {
            self.process.write(line);
        }
    }

    /// Those words, and the end of what it has written to its standard error.
    pub(crate) fn with_stderr(&self, words: &str) -> String {
        match &*self.process.stderr() {
            "" => words.to_owned(),
            stderr => format!("{words}\nIts standard error ends:\n{stderr}"),
        }
    }

    fn wait_for<T>(
        &mut self,
        op: Operation<'_>,
        pick: impl Fn(ClientOutput) -> Result<T, Box<ClientOutput>>,
    ) -> Result<T> {
        let mut has_exited = false;
        loop {
            match self.inputs.recv_timeout(if has_exited { Duration::ZERO } else { TICK }) {
                // The client can wait for these answers before it gives its own.
                Ok((Input::Output(ClientOutput::Server(request, message), _), _))
                    if !matches!(
                        message,
                        ServerMessage::Call { .. } | ServerMessage::Cancel(_)
                    ) =>
                {
                    self.refuse(request.answer_line(&message, &self.tools));
                }
                // Only the turn that checks its login can bring these. It may end, and do nothing else.
                Ok((Input::Output(ClientOutput::Hook { id, input, .. }, _), _)) => {
                    self.refuse(match input.get("hook_event_name").is_some_and(|it| it == STOP) {
                        true => response_line(&id, Object::new().into()),
                        false => refusal_line(&id, "The agent is not ready"),
                    });
                }
                Ok((Input::Output(output, time), share)) => match pick(output) {
                    Ok(found) => return Ok(found),
                    Err(other) => self.early.push_back((Input::Output(*other, time), share)),
                },
                Ok(other) => self.early.push_back(other),
                Err(_) if has_exited => return Err(self.early_exit()),
                Err(_) if self.process.has_exited() => {
                    self.end()?;
                    has_exited = true;
                }
                Err(_) => {}
            }
            op.check_cancelled().inspect_err(|_| self.process.skip_grace())?;
            if op.remaining().is_zero() && !has_exited {
                self.process.skip_grace();
                let what = format!("was not ready after {:?}", op.timeout());
                let error = self.failure(ErrorKind::Timeout, &what, "");
                return Err(error.with_remedy("Check that it is Claude Code, or wait longer"));
            }
        }
    }

    fn early_exit(&self) -> Error {
        let words = self.early.iter().rev().find_map(|(input, _)| match input {
            Input::Output(ClientOutput::TurnEnded(TurnResult { text, .. }), _) => Some(&**text),
            _ => None,
        });
        let what = format!("{} before it was ready", self.process.how_it_ended());
        let error = self.refusal(&what, words.unwrap_or_default());
        let (_, signal) = self.process.outcome();
        if signal.is_some() { error.carrying(KilledAtStart) } else { error }
    }

    pub(super) fn refusal(&self, what: &str, words: &str) -> Error {
        self.failure(ErrorKind::Conflict, what, words)
    }

    /// An error in the client's own words: those given, and those on its standard error.
    fn failure(&self, kind: ErrorKind, what: &str, words: &str) -> Error {
        let stderr = self.process.stderr();
        let words = if stderr.contains(words) { stderr } else { format!("{words}\n{stderr}") };
        let reason = match words.trim().trim_end_matches('.') {
            "" => format!("the client {what}, and said nothing"),
            words => format!("the client {what}: {words}"),
        };
        Error::new(kind, reason, "Check its arguments, folder and settings").at(&self.program)
    }
}

/// The input that a line of the client's output gives, if any, and about how large that is.
fn read_line(line: OutputLine<'_>, tail: &OutputTail, limits: &Limits) -> Option<(Input, usize)> {
    let passed_over = |kind, cause: &str, remedy: &'static str| {
        let reason = format!("a line of the client's output {cause}, and was passed over");
        Some((Input::Unreadable(Error::new(kind, reason, remedy)), 0))
    };
    let line = match line {
        OutputLine::Whole(line) => line,
        OutputLine::Pause => return None,
        OutputLine::TooLong => {
            let remedy = "Raise `max_file_bytes`, and interrupt the agent if it waits";
            return passed_over(ErrorKind::TooLarge, "was over the file limit", remedy);
        }
    };
    match ClientOutput::parse(line, limits) {
        Ok(output) => Some((Input::Output(output?, clock::now()), line.len())),
        Err(_) if memchr::memmem::find(line, br#""type":"#).is_some() => {
            let remedy = "Keep other output off its stream, and interrupt the agent if it waits";
            passed_over(ErrorKind::Corrupt, "held a broken row", remedy)
        }
        // A wrapper, or a client that cannot start, can say why on either stream.
        Err(_) => {
            tail.add(line);
            None
        }
    }
}

#[cfg(not(feature = "testing"))]
fn start_process(
    op: Operation<'_>,
    _name: &str,
    command: Command,
    marker: &str,
    on_line: impl FnMut(OutputLine<'_>, &OutputTail) + Send + 'static,
) -> Result<ChildProcess> {
    ChildProcess::start(command, marker, op.limits().file_bytes, on_line)
}
