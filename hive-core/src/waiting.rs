//! Waiting for a state of the files.

use std::time::{Duration, Instant};

use crate::{Error, ErrorKind, Result, store::Operation};

const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

impl Operation<'_> {
    /// Looks until `look` finds something, or gives `None` at the deadline.
    ///
    /// Each look is at the state itself, not at a change of it, so no wake-up can be lost.
    pub(crate) fn wait_for<T>(
        &self,
        mut look: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        self.check_cancelled()?;
        let mut pause = SHORTEST_PAUSE;
        loop {
            let started = Instant::now();
            if let Some(found) = look()? {
                return Ok(Some(found));
            }
            // A large team is looked at less often, so that waiting stays cheap.
            let fair = (started.elapsed() * 20).min(LONGEST_PAUSE * 10);
            if !self.pause(pause.max(fair))? {
                return Ok(None);
            }
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }
}

pub(crate) fn timed_out(reason: String) -> Error {
    Error::new(ErrorKind::Timeout, reason, "Wait longer, or check that the member is running")
}
