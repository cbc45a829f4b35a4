//! The calls of `Hive`.

use std::path::PathBuf;

use hive_core::{Hive, RepairOptions, TeamOptions, WatchOptions};

calls! {
    call(hive: &Hive) {
        root() => hive.root(),
        teams() => hive.teams()?,
        team(name: String) => hive.team(&name)?,
        create_team(name: String, options: TeamOptions) => hive.create_team_with(&name, options)?,
        team_for_directory(directory: PathBuf) => hive.team_for_directory(directory)?,
        team_for_session(session_id: String) => hive.team_for_session(&session_id)?,
        task_lists() => hive.task_lists()?,
        task_list(name: String) => hive.task_list(&name)?,
        watch(options: WatchOptions) => hive.watch_with(options)?,
        session(id: String) => hive.session(&id)?,
        read_transcript(path: PathBuf, offset: Option<u64>) => hive.read_transcript(path, offset.unwrap_or(0))?,
        background_tracker() => hive.background_tracker(),
        doctor() => hive.doctor()?,
        repair(dry_run: Option<bool>) => hive.repair_with(RepairOptions::new().dry_run(dry_run == Some(true)))?,
    }
}
