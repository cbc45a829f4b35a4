//! Creating and deleting teams.

use std::{env, path::Path};

use super::{Home, Team, list_or_none, recovery};
use crate::{
    Error, Result, TeamConfig, TeamOptions, clock,
    format::{last_config::LastConfig, names},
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
        // A process whose folder has been removed works nowhere.
        let cwd = env::current_dir().unwrap_or_default();
        let session = uuid::Uuid::new_v4().to_string();
        let config = options.new_config(name, now, &session, &cwd.to_string_lossy());
        let fits = store.limits().check_file_size(config.len());
        fits.map_err(|error| error.at(&folder.join("config.json")))?;
        let lead_inbox = Path::new("inboxes").join(names::LEAD).with_extension("json");
        let files: [(&Path, &[u8]); 3] = [
            (Path::new("config.json"), &config),
            (Path::new(recovery::COPY), &LastConfig::text(&config, &[])),
            (&lead_inbox, b"[]"),
        ];
        if !op.publish_folder(&folder, &files)? {
            return Err(names::collision("team", name, name).at(&folder));
        }
        Ok(Self::new(store.clone(), Home::created(op, name, now).map_err(Error::after_write)?))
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
        home.write(self.store.begin(), Write::synced(&home.config_turn()), |plan| {
            plan.lock(&home.config);
            match home.assume_alive(plan) {
                Ok(loaded) if !force => {
                    refuse_teammates(loaded.config()).map_err(|e| e.at(&home.config))?
                }
                Ok(_) => {}
                // What is left of the config may show that it is a successor's.
                Err(error) if force && error.is_damage() => drop(home.as_if_mended(plan.op())?),
                Err(error) => return Err(error),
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
