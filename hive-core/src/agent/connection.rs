//! A client's process: the lines to and from it, and the control requests that await its answer.

use std::{
    collections::{BTreeMap, VecDeque},
    path::PathBuf,
    process::Command,
    sync::mpsc::{self, Receiver, Sender},
    time::Duration,
};

use jiff::Timestamp;

#[cfg(feature = "testing")]
use super::stand_in::start_process;
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    format::stream::{
        control::ControlAnswer,
        input::{Author, Control, turn_line},
        output::ClientOutput,
        result::{TurnEnding, TurnResult},
    },
    limits::Limits,
    store::{
        Operation,
        child::{Backlog, BacklogShare, ChildProcess, OutputLine, OutputTail},
    },
};

/// How often it is asked whether the process has exited. Its output can stay open after that.
pub(crate) const TICK: Duration = Duration::from_millis(20);

/// A client that never answers must not fill the table. The oldest request is forgotten first.
const MOST_OPEN_REQUESTS: usize = 1000;

/// What its owner's thread has to act on. `C` is a call from another thread.
pub(super) enum Input<C> {
    /// With the time at which it was read.
    Output(ClientOutput, Timestamp),
    Unreadable(Error),
    Call(C),
}

/// A call waits for its answer, so only the client's output needs a share of the backlog.
type QueuedInput<C> = (Input<C>, Option<BacklogShare>);

/// Puts calls in line with the client's output.
pub(crate) struct Caller<C>(Sender<QueuedInput<C>>);

impl<C> Caller<C> {
    /// False if the connection is gone.
    pub(crate) fn send(&self, call: C) -> bool {
        self.0.send((Input::Call(call), None)).is_ok()
    }
}

impl<C> Clone for Caller<C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

pub(crate) struct ClientConnection<C> {
    pub(crate) process: ChildProcess,
    pub(crate) caller: Caller<C>,
    /// Its output that has not been dealt with. While that is full, the client is not read.
    pub(crate) backlog: Backlog,
    inputs: Receiver<QueuedInput<C>>,
    /// What came while another answer was awaited.
    early: VecDeque<QueuedInput<C>>,
    /// The subtype of each request that it has yet to answer, by the request's id.
    open_requests: BTreeMap<u64, &'static str>,
    last_request: u64,
    program: PathBuf,
}

impl<C: Send + 'static> ClientConnection<C> {
    /// Starts it, and waits until it answers.
    pub(super) fn start(
        op: Operation<'_>,
        command: Command,
        marker: &str,
    ) -> Result<(Self, ControlAnswer)> {
        let (program, limits) = (PathBuf::from(command.get_program()), *op.limits());
        let (sender, inputs) = mpsc::channel();
        let backlog = Backlog::default();
        let (outputs, waiting) = (sender.clone(), backlog.clone());
        let process = start_process(op, command, marker, move |line, tail| {
            if let Some((input, bytes)) = read_line(line, tail, &limits) {
                // Sending fails only once the connection has been dropped.
                drop(outputs.send((input, Some(waiting.wait_to_add(bytes)))));
            }
        });
        let process = process.map_err(|error| {
            error.with_remedy("Check that Claude Code is installed, or name it with `program`")
        })?;
        let mut client = Self {
            process,
            caller: Caller(sender),
            backlog,
            inputs,
            early: VecDeque::new(),
            open_requests: BTreeMap::new(),
            last_request: 0,
            program,
        };
        let answer = client.ask(op, Control::Initialize)?;
        let answer = answer.map_err(|words| client.refusal("refused to start", &words))?;
        Ok((client, answer))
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
        self.early.truncate(earlier);
        match result.ending {
            TurnEnding::Completed => Ok(()),
            _ => Err(self.refusal("cannot reach a model", &result.text).with_remedy(
                "Log in with the same root and environment, or give it a key through `env`",
            )),
        }
    }

    /// The next input, waiting up to `patience` for one.
    pub(super) fn next(&mut self, patience: Duration) -> Option<Input<C>> {
        let queued = self.early.pop_front().or_else(|| self.inputs.recv_timeout(patience).ok());
        queued.map(|(input, _)| input)
    }

    /// Ends the process and its descendants, and waits for the rest of its output.
    pub(crate) fn end(&mut self) -> Result<()> {
        let ended = self.process.end();
        self.backlog.lift_limit();
        self.process.wait_for_output();
        ended
    }

    /// Such as "exited with code 1".
    pub(crate) fn how_it_ended(&self) -> String {
        match self.process.outcome() {
            (Some(code), _) => format!("exited with code {code}"),
            (_, Some(signal)) => format!("was killed by signal {signal}"),
            _ => "exited".to_owned(),
        }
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
        let what = format!("{} before it was ready", self.how_it_ended());
        self.refusal(&what, words.unwrap_or_default())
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
fn read_line<C>(
    line: OutputLine<'_>,
    tail: &OutputTail,
    limits: &Limits,
) -> Option<(Input<C>, usize)> {
    let passed_over = |kind, cause: &str, remedy: &'static str| {
        let reason = format!("a line of the client's output {cause}, and was passed over");
        Some((Input::Unreadable(Error::new(kind, reason, remedy)), 0))
    };
    let OutputLine::Whole(line) = line else {
        let remedy = "Raise `max_file_bytes`, and interrupt the agent if it waits";
        return passed_over(ErrorKind::TooLarge, "was over the file limit", remedy);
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
    command: Command,
    marker: &str,
    on_line: impl FnMut(OutputLine<'_>, &OutputTail) + Send + 'static,
) -> Result<ChildProcess> {
    ChildProcess::start(command, marker, op.limits().file_bytes, on_line)
}
