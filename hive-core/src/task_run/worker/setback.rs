//! What the failure of an agent's job means for its task, and for the run.

use jiff::Timestamp;

use super::Halt;
use crate::{
    agent::KilledAtStart,
    error::{Error, ErrorKind},
    model::{ApiFailure, ExitReason},
};

/// Why an agent is to be started again.
pub(super) enum Setback {
    /// With the time of its reset, if that is known.
    RateLimit(Option<Timestamp>),
    Unavailable(Error),
    /// Or a silence.
    Crash(Error),
    /// A crash or a silence before it was ready. That is no fault of its task.
    FailedStart(Error),
}

impl Setback {
    /// A client that refuses to start would only refuse again.
    pub(super) fn of_start(error: Error) -> Result<Self, Halt> {
        let may_pass =
            error.kind() == ErrorKind::Timeout || error.carried::<KilledAtStart>().is_some();
        if may_pass { Ok(Self::FailedStart(error)) } else { Err(error.into()) }
    }

    /// `exit` is how the agent has ended by itself, and `reset` is that of a limit that it has met.
    pub(super) fn of(
        error: Error,
        exit: Option<ExitReason>,
        reset: Option<Timestamp>,
    ) -> Result<Self, Halt> {
        let remedy = match (error.kind(), exit, error.result().and_then(|it| it.api_failure)) {
            (ErrorKind::Cancelled, ..) => return Err(error.into()),
            (_, Some(ExitReason::Budget), _) => "Raise that budget, and repeat the call",
            (_, _, Some(ApiFailure::Account)) => "Mend the account, and repeat the call",
            (_, Some(ExitReason::Stopped), _) => "Repeat the call to go on",
            (_, Some(_), _) => return Ok(Self::Crash(error)),
            (_, _, Some(ApiFailure::RateLimit)) => return Ok(Self::RateLimit(reset)),
            (_, _, Some(ApiFailure::Unavailable)) => return Ok(Self::Unavailable(error)),
            // A client that waits for a limit's reset is silent.
            (ErrorKind::Timeout, ..) if reset.is_some() => return Ok(Self::RateLimit(reset)),
            (ErrorKind::Timeout, ..) => return Ok(Self::Crash(error)),
            (ErrorKind::JobFailed, ..) => return Err(Halt::Failed(error.reason().to_owned())),
            _ => return Err(error.into()),
        };
        Err(Halt::Paused(error.with_remedy(remedy)))
    }
}
