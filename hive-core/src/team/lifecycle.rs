//! Creating and deleting teams.

use std::path::Path;

use super::{Home, Team, list_or_none, own_cwd};
use crate::{
    Error, ErrorKind, Result, TeamConfig, TeamOptions, clock,
    format::names,
    store::{Store, Write},
};

impl Team {
    pub(crate) fn create(store: &Store, name: &str, options: &TeamOptions) -> Result<Self> {
        let (op, teams) = (store.begin(), store.root().join("teams"));
        names::check("team name", name)?;
        let folder = names::config_folder(name);
        let existing = op.folders_in(&teams)?;
        if let Some(taken) = existing.iter().find(|other| names::config_folder(other) == folder) {
            return Err(names::collision("team", name, taken).at(&teams.join(taken)));
        }
        names::check_new_team(name)?;
        options.check(store.limits())?;

        let now = clock::unique_now();
        let folder = teams.join(name);
        let config = options.new_config(name, now, &uuid::Uuid::new_v4().to_string(), &own_cwd());
        let lead_inbox = Path::new("inboxes").join(names::LEAD).with_extension("json");
        if !op
            .publish_folder(&folder, &[(Path::new("config.json"), &config), (&lead_inbox, b"[]")])?
        {
            return Err(names::collision("team", name, name).at(&folder));
        }
        Ok(Self::new(store.clone(), Home::created(op, name, now)))
    }

    /// Deletes the team's folders and its task list.
    ///
    /// # Errors
    ///
    /// `conflict`, naming them, while there are members other than the lead.
    pub fn delete(&self) -> Result<()> {
        self.remove_folders(false)
    }

    /// [`delete`](Self::delete), even with teammates in the roster or a damaged config.
    pub fn force_delete(&self) -> Result<()> {
        self.remove_folders(true)
    }

    fn remove_folders(&self, force: bool) -> Result<()> {
        let home = &self.home;
        self.store.begin().write(Write::synced(&home.config_turn()), |plan| {
            plan.lock(&home.config);
            match home.assume_alive(plan) {
                Ok(loaded) if !force => {
                    refuse_teammates(loaded.config()).map_err(|e| e.at(&home.config))?
                }
                Err(error)
                    if !(force
                        && matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::TooLarge)) =>
                {
                    return Err(error);
                }
                _ => {}
            }
            // The config goes first, which ends the team for every other writer.
            plan.remove(&home.folder);
            if home.is_split() && !plan.op().exists(&home.mail_folder.join("config.json"))? {
                plan.remove(&home.mail_folder);
                plan.remove(
                    &home.tasks.with_file_name(home.mail_folder.file_name().unwrap_or_default()),
                );
            }
            plan.remove(&home.tasks);
            Ok(())
        })
    }
}

fn refuse_teammates(config: Option<&TeamConfig>) -> Result<()> {
    let teammates: Vec<_> =
        config.into_iter().flat_map(TeamConfig::teammates).map(|member| &member.name).collect();
    if teammates.is_empty() {
        return Ok(());
    }
    let reason = format!("the team still has teammates: {}", list_or_none(teammates));
    Err(Error::conflict(reason, "Shut them down and remove them first, or force the deletion"))
}
