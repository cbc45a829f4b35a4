//! A client's process, and the first exchanges with it.

use std::{
    collections::VecDeque,
    path::PathBuf,
    process::Command,
    sync::mpsc::{self, Receiver, Sender},
    time::Duration,
};

#[cfg(feature = "testing")]
use super::stand_in::start_process;
use crate::{
    error::{Error, ErrorKind, Result},
    format::stream::{
        input::{Author, Control, turn_line},
        output::{ClientOutput, ControlAnswer, TurnEnding, TurnResult},
    },
    model::Task,
    store::{
        Operation,
        child::{ChildProcess, OutputLine},
    },
};

/// How often it is asked whether the process has exited. Its output can stay open after that.
pub(super) const TICK: Duration = Duration::from_millis(20);

/// What a supervisor has to act on.
pub(super) enum Input {
    Output(ClientOutput),
    Unreadable(Error),
    Interrupt(Sender<bool>),
    Say(String, Sender<()>),
    Stop(Sender<Result<Vec<Task>>>),
}

pub(super) struct Client {
    pub(super) process: ChildProcess,
    pub(super) sender: Sender<Input>,
    inputs: Receiver<Input>,
    /// What came while another answer was awaited.
    early: VecDeque<Input>,
    program: PathBuf,
}

impl Client {
    /// Starts it, and waits until it answers.
    pub(super) fn start(
        op: Operation<'_>,
        command: Command,
        marker: &str,
    ) -> Result<(Self, ControlAnswer)> {
        let (program, limits) = (PathBuf::from(command.get_program()), *op.limits());
        let (sender, inputs) = mpsc::channel();
        let outputs = sender.clone();
        let process = start_process(op, command, marker, move |line, tail| {
            let input = match line {
                OutputLine::Whole(line) => match ClientOutput::parse(line, &limits) {
                    Ok(output) => output.map(Input::Output),
                    // A wrapper, or a client that cannot start, can say why on either stream.
                    Err(_) => return tail.add(line),
                },
                OutputLine::TooLong => Some(Input::Unreadable(Error::new(
                    ErrorKind::TooLarge,
                    "a line of the client's output was over the file limit, and was passed over",
                    "Raise `max_file_bytes`, and interrupt the agent if it waits",
                ))),
            };
            // Sending fails only once the supervisor has ended.
            input.into_iter().for_each(|input| drop(outputs.send(input)));
        });
        let process = process.map_err(|error| {
            error.with_remedy("Check that Claude Code is installed, or name it with `program`")
        })?;
        let mut client = Self { process, sender, inputs, early: VecDeque::new(), program };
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
    pub(super) fn next(&mut self, patience: Duration) -> Option<Input> {
        self.early.pop_front().or_else(|| self.inputs.recv_timeout(patience).ok())
    }

    /// Such as "exited with code 1".
    pub(super) fn how_it_ended(&self) -> String {
        match self.process.outcome() {
            (Some(code), _) => format!("exited with code {code}"),
            (_, Some(signal)) => format!("was killed by signal {signal}"),
            _ => "exited".to_owned(),
        }
    }

    fn ask(
        &mut self,
        op: Operation<'_>,
        request: Control<'_>,
    ) -> Result<Result<ControlAnswer, String>> {
        self.process.write(request.line());
        self.wait_for(op, |output| match output {
            ClientOutput::Answer { id, answer } if id == request.id() => Ok(answer),
            other => Err(other.into()),
        })
    }

    fn wait_for<T>(
        &mut self,
        op: Operation<'_>,
        pick: impl Fn(ClientOutput) -> Result<T, Box<ClientOutput>>,
    ) -> Result<T> {
        let mut has_exited = false;
        loop {
            match self.inputs.recv_timeout(if has_exited { Duration::ZERO } else { TICK }) {
                Ok(Input::Output(output)) => match pick(output) {
                    Ok(found) => return Ok(found),
                    Err(other) => self.early.push_back(Input::Output(*other)),
                },
                Ok(other) => self.early.push_back(other),
                Err(_) if has_exited => return Err(self.early_exit()),
                Err(_) if self.process.has_exited() => {
                    // This also waits for the rest of its output.
                    self.process.end()?;
                    has_exited = true;
                }
                Err(_) => {}
            }
            op.check_cancelled()?;
            if op.remaining().is_zero() && !has_exited {
                let what = format!("was not ready after {:?}", op.timeout());
                let error = self.failure(ErrorKind::Timeout, &what, "");
                return Err(error.with_remedy("Check that it is Claude Code, or wait longer"));
            }
        }
    }

    fn early_exit(&self) -> Error {
        let words = self.early.iter().rev().find_map(|input| match input {
            Input::Output(ClientOutput::TurnEnded(TurnResult { text, .. })) => Some(&**text),
            _ => None,
        });
        let what = format!("{} before it was ready", self.how_it_ended());
        self.refusal(&what, words.unwrap_or_default())
    }

    fn refusal(&self, what: &str, words: &str) -> Error {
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

#[cfg(not(feature = "testing"))]
fn start_process(
    op: Operation<'_>,
    command: Command,
    marker: &str,
    on_line: impl FnMut(OutputLine<'_>, &crate::store::child::OutputTail) + Send + 'static,
) -> Result<ChildProcess> {
    ChildProcess::start(command, marker, op.limits().file_bytes, on_line)
}
