//! Creating and deleting teams.

use std::{env, path::Path};

use super::Team;
use crate::{
    clock,
    error::{Error, ErrorKind, Result, list_or_none},
    format::{last_config::LastConfig, names},
    layout::{CONFIG, CONFIG_COPY, INBOXES, TASKS, TEAMS, task_id_of},
    model::{LEAD, TeamConfig, TeamOptions},
    session::{Index, links},
    store::{Operation, Store, Write},
    team::files::TeamFiles,
};

impl Team {
    pub(crate) fn create(
        store: &Store,
        root: &Index,
        name: &str,
        options: &TeamOptions,
    ) -> Result<Self> {
        let (op, teams) = (store.begin(), store.root().join(TEAMS));
        names::check("team name", name)?;
        let folder = names::config_folder(name);
        let existing = op.folders_in(&teams)?;
        if let Some(taken) = existing.iter().find(|other| names::config_folder(other) == folder) {
            return Err(names::collision("team", name, taken).at(&teams.join(taken)));
        }
        names::check_new_team(name)?;
        options.check(store.limits())?;
        refuse_old_tasks(op, name)?;

        let now = clock::unique_now();
        let folder = teams.join(name);
        // A process whose folder has been removed works nowhere.
        let cwd = env::current_dir().unwrap_or_default();
        let session = uuid::Uuid::new_v4().to_string();
        let config = options.new_config(name, now, &session, &cwd.to_string_lossy());
        let fits = store.limits().check_file_size(config.len());
        fits.map_err(|error| error.at(&folder.join(CONFIG)))?;
        let lead_inbox = Path::new(INBOXES).join(LEAD).with_extension("json");
        let files: [(&Path, &[u8]); 3] = [
            (Path::new(CONFIG), &config),
            (Path::new(CONFIG_COPY), &LastConfig::text(&config, &[])),
            (&lead_inbox, b"[]"),
        ];
        if !op.publish_folder(&folder, &files)? {
            return Err(names::collision("team", name, name).at(&folder));
        }
        let files = TeamFiles::created(op, name, now).map_err(Error::after_write)?;
        Ok(Self::new(store.clone(), root, files))
    }

    /// Deletes the team's folders and its task list.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # team.add_member("bob")?;
    /// assert_eq!(team.delete().unwrap_err().kind(), hive_core::ErrorKind::Conflict);
    /// team.remove_member("bob")?;
    /// team.delete()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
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
        let files = &self.files;
        files.write(self.store.begin(), Write::synced(&files.config_writer_lock()), |plan| {
            plan.lock(&files.config);
            match files.assume_alive(plan) {
                Ok(loaded) if !force => refuse_teammates(loaded.config(), &files.config)?,
                Ok(_) => {}
                // A damaged config may still show that it belongs to a later team of the same name.
                Err(error) if force && error.is_damage() => drop(files.as_if_restored(plan.op())?),
                Err(error) => return Err(error),
            }
            // The config goes first, which ends the team for every other writer.
            plan.remove(&files.folder);
            if files.is_split() && !plan.op().exists(&files.mail_folder.join(CONFIG))? {
                plan.remove(&files.mail_folder);
                let second_name = files.mail_folder.file_name().unwrap_or_default();
                plan.remove(&files.tasks.with_file_name(second_name));
            }
            plan.remove(&files.tasks);
            Ok(())
        })?;
        links::tidy(self.store.begin());
        Ok(())
    }
}

/// Tasks under the new team's name can be an earlier team's, or those of a running session.
fn refuse_old_tasks(op: Operation<'_>, name: &str) -> Result<()> {
    let list = op.root().join(TASKS).join(name);
    if op.names_in(&list)?.iter().all(|file| task_id_of(file).is_none()) {
        return Ok(());
    }
    let reason = format!("the task list {name:?} has tasks, which a new team would inherit");
    let remedy = "Choose another name, or get the `task_list` and `clear` it";
    Err(Error::new(ErrorKind::AlreadyExists, reason, remedy).at(&list))
}

fn refuse_teammates(config: Option<&TeamConfig>, path: &Path) -> Result<()> {
    let teammates: Vec<_> =
        config.into_iter().flat_map(TeamConfig::teammates).map(|member| &member.name).collect();
    if teammates.is_empty() {
        return Ok(());
    }
    let reason = format!("the team still has teammates: {}", list_or_none(teammates));
    let remedy = "Shut them down and remove them first, or force the deletion";
    Err(Error::conflict(reason, remedy).at(path))
}
