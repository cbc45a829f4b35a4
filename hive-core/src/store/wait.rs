//! Waiting for a state of the files.

use std::time::{Duration, Instant};

use super::operation::Operation;
use crate::error::{Error, ErrorKind, Result};

const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// Long enough for a half-written config to be judged, so that a wait of no length gets its answer.
const SHORTEST_LOOK: Duration = Duration::from_millis(1200);

impl Operation<'_> {
    /// The clock for one look of this wait, which a busy file must not hold far past the deadline.
    pub(crate) fn one_look(self) -> Self {
        self.restarted(self.remaining().max(SHORTEST_LOOK))
    }

    /// Looks until `look` finds something, or gives `None` at the deadline.
    ///
    /// Each look is at the state itself, not at a change of it, so no wake-up can be lost.
    pub(crate) fn wait_for<T>(
        &self,
        mut look: impl FnMut(Self) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        self.check_cancelled()?;
        let mut pause = SHORTEST_PAUSE;
        loop {
            let started = Instant::now();
            if let Some(found) = look(self.one_look())? {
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
