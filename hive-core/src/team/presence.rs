//! Who in a team is working, and whether its lead is running.

use super::Team;
use crate::{
    error::Result,
    model::{Presence, PresenceOptions},
    presence,
    presence::FutureTimes,
};

impl Team {
    /// Each member's presence, in roster order, from the inboxes and the transcripts.
    pub fn presence(&self) -> Result<Vec<Presence>> {
        self.presence_with(PresenceOptions::new())
    }

    /// [`presence`](Self::presence), with options.
    pub fn presence_with(&self, options: PresenceOptions) -> Result<Vec<Presence>> {
        presence::read(
            self.store.begin(),
            &self.files,
            &self.transcripts,
            options,
            &mut FutureTimes::default(),
        )
    }

    /// Whether the lead's process is running. `None` where the config does not say enough, or the
    /// process is on another machine or in another container.
    pub fn is_lead_alive(&self) -> Result<Option<bool>> {
        self.config()?.map_or(Ok(None), |config| presence::is_lead_alive(&config))
    }
}
