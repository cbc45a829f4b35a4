//! Repairing findings. Each fix reads its file again, under the writer lock, before it changes it.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    examine::{Case, examine},
    lists::Edge,
};
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    format::{
        config::ConfigFile,
        high_water_mark::{self, HighWaterMark},
        inbox::InboxIndex,
        names, salvage,
        task::TaskFile,
    },
    layout::{BACKUPS, documents::Unparsed},
    model::{FindingKind, Repair, RepairOptions, RepairReport, Task, TaskUpdate},
    session::{links, peer_files},
    store::{Document, FileSnapshot, Operation, Plan, Store, Write, writer_lock_for},
    team::{
        files::{TeamFiles, is_unknown_owner},
        tasks::{TaskList, board::TaskBoard, release},
    },
};

/// A mended file can show findings that its damage hid, and their repair can show more.
const PASSES: usize = 3;

/// What to do to a finding's path.
#[derive(Clone)]
pub(super) enum Fix {
    Inbox,
    Config(Arc<TeamFiles>),
    Task(TaskList),
    HighWaterMark(TaskList),
    Mirror(TaskList, Edge),
    Unlink(TaskList, Edge),
    Release(Arc<TeamFiles>),
    StaleLock { writer_lock: PathBuf },
    Jam { writer_lock: PathBuf },
    MoveAway,
    DeadPeer { record: PathBuf },
    UnusedLink,
}

impl Fix {
    /// Completes "Repair …".
    pub(super) fn description(&self) -> &'static str {
        match self {
            Self::Inbox => "keeps a copy, and rewrites the file with every whole message in it",
            Self::Config(_) => {
                "keeps a copy, and rewrites the file with every whole key and member in it"
            }
            Self::Task(_) => "keeps a copy, and rewrites the file with every whole key in it",
            Self::HighWaterMark(_) => {
                "keeps a copy, and writes the highest id that the list knows of"
            }
            Self::Mirror(..) => "adds the missing side",
            Self::Unlink(..) => "removes the dependency",
            Self::Release(_) => "makes the task pending and unowned",
            Self::StaleLock { .. } | Self::DeadPeer { .. } | Self::UnusedLink => "removes it",
            Self::Jam { .. } | Self::MoveAway => "moves it to the backups",
        }
    }
}

pub(crate) fn repair(store: &Store, options: RepairOptions) -> Result<RepairReport> {
    let mut cases = examine(store)?;
    let mut report = RepairReport::default();
    if options.dry_run == Some(true) {
        for Case { finding, fix } in cases {
            match fix {
                Some(_) => report.repairs.push(Repair { finding, backup: None, error: None }),
                None => report.remaining.push(finding),
            }
        }
        return Ok(report);
    }

    let started = clock::unique_now().strftime("%Y%m%dT%H%M%S%.3fZ");
    let folder = store.root().join(BACKUPS).join(format!("{started}-{}", std::process::id()));
    let mut backups = Backups { folder, kept: HashMap::new() };
    let op = store.begin();
    let (mut tried, mut rebuilt_rosters) = (HashSet::new(), HashSet::new());
    for _ in 0..PASSES {
        let before = report.repairs.len();
        for Case { finding, fix } in &cases {
            let Some(fix) = fix else { continue };
            if !tried.insert(finding.clone()) {
                continue;
            }
            match fix {
                Fix::Config(team) if finding.kind == FindingKind::DamagedFile => {
                    rebuilt_rosters.insert(team.folder.clone());
                }
                // The task's owner may still be working, and missing from the roster only because
                // the config was damaged.
                Fix::Release(team) if rebuilt_rosters.contains(&team.folder) => continue,
                _ => {}
            }
            let error = match (fix, report.repairs[before..].last()) {
                // One rewrite mends all of an inbox's rows.
                (Fix::Inbox, Some(last)) if last.finding.path == finding.path => last.error.clone(),
                _ => backups.apply(op.renewed(), fix, &finding.path).err(),
            };
            let backup = backups.kept.get(&finding.path).map(|(first, _)| first.clone());
            report.repairs.push(Repair { finding: finding.clone(), backup, error });
        }
        if report.repairs.len() == before {
            break;
        }
        cases = examine(store).map_err(Error::after_write)?;
    }
    report.remaining = cases.into_iter().map(|case| case.finding).collect();
    Ok(report)
}

/// One run's copies, laid out like the root.
struct Backups {
    folder: PathBuf,
    /// For each path, its first copy and how many there are.
    kept: HashMap<PathBuf, (PathBuf, usize)>,
}

impl Backups {
    /// Applies the fix with a new place for its copy, and notes whether it has kept one.
    fn apply(&mut self, op: Operation<'_>, fix: &Fix, path: &Path) -> Result<()> {
        let mut copy = self.folder.join(path.strip_prefix(op.root()).unwrap_or(Path::new("file")));
        if let Some((_, count)) = self.kept.get(path) {
            copy.as_mut_os_string().push(format!(".{}", count + 1));
        }
        let outcome = FileRepair { op, path, copy: &copy }.apply(fix);
        if op.exists(&copy)? {
            let (_, count) = self.kept.entry(path.to_owned()).or_insert((copy, 0));
            *count += 1;
        }
        outcome
    }
}

/// One fix of one path.
struct FileRepair<'a> {
    op: Operation<'a>,
    path: &'a Path,
    /// Where to keep what is there now.
    copy: &'a Path,
}

impl FileRepair<'_> {
    fn apply(&self, fix: &Fix) -> Result<()> {
        let Self { op, path, copy } = *self;
        let own_lock = writer_lock_for(path);
        match fix {
            Fix::StaleLock { writer_lock } => op.clear_stale_lock(writer_lock, path),
            Fix::Jam { writer_lock } => op.clear_jam(writer_lock, path, copy),
            Fix::DeadPeer { record } => peer_files::remove_dead_peer(op, record),
            Fix::UnusedLink => links::remove(op, path),
            Fix::MoveAway => op.move_away(path, copy),
            Fix::Inbox => self.rewrite::<InboxIndex>(&own_lock, path, |_, bytes| {
                Ok(salvage::inbox(bytes, clock::now(), op.limits()))
            }),
            Fix::Config(team) => self.rewrite::<ConfigFile>(&own_lock, path, |plan, bytes| {
                repaired_config(plan.op(), team, bytes)
            }),
            Fix::Task(list) => self.rewrite::<TaskFile>(&list.list_lock(), path, |_, bytes| {
                salvage::task(&self.id(), bytes, op.limits())
            }),
            Fix::HighWaterMark(list) => {
                let lock = list.list_lock();
                self.rewrite::<HighWaterMark>(&lock, &lock, |plan, bytes| {
                    let highest = highest_id(&list.whole_board(plan)?);
                    Ok(HighWaterMark::parse(bytes).0.max(highest).to_string().into_bytes())
                })
            }
            Fix::Mirror(list, edge) => self.update(list, &edge.mirrored().addition(), |plan, _| {
                let other = plan.load::<TaskFile>(&list.file_of(&edge.from))?;
                Ok(other.content.as_ref().is_some_and(|other| edge.is_in(&other.task)))
            }),
            Fix::Unlink(list, edge) => self.update(list, &edge.removal(), |plan, _| {
                Ok(!names::is_literal(&edge.to)
                    || !plan.load::<Unparsed>(&list.file_of(&edge.to))?.file.exists())
            }),
            Fix::Release(team) => {
                let list = TaskList::of_team(op.store().clone(), team);
                self.update(&list, &release(), |plan, task| {
                    team.assume_alive(plan)?;
                    let everyone = team.everyone(plan.op())?;
                    let is_unknown = |owner| is_unknown_owner(everyone.as_deref(), owner);
                    Ok(task.holder().is_some_and(is_unknown))
                })
            }
        }
    }

    /// Updates the task alone, without its neighbours, if the update `is_needed` still.
    fn update(
        &self,
        list: &TaskList,
        update: &TaskUpdate,
        is_needed: impl Fn(&mut Plan<'_>, &Task) -> Result<bool>,
    ) -> Result<()> {
        self.rewrite::<TaskFile>(&list.list_lock(), self.path, |plan, bytes| {
            let file = TaskFile::parse(&self.id(), bytes, self.op.limits())?;
            let updated = if is_needed(plan, &file.task)? { file.updated(update) } else { None };
            Ok(updated.unwrap_or_else(|| bytes.to_vec()))
        })
    }

    /// Replaces the file, under the client's lock on `guard`, in the commit that also keeps its copy.
    fn rewrite<T: Document>(
        &self,
        writer_lock: &Path,
        guard: &Path,
        repair_text: impl Fn(&mut Plan<'_>, &[u8]) -> Result<Vec<u8>>,
    ) -> Result<()> {
        self.op.write(Write::synced(writer_lock), |plan| {
            plan.lock(guard);
            // Parse it first, because that read waits for a writer that has not finished.
            let file = match plan.op().load::<T>(self.path) {
                Err(error) if error.kind() == ErrorKind::Corrupt => {
                    plan.op().load::<Unparsed>(self.path)?.file.clone()
                }
                loaded => loaded?.file.clone(),
            };
            if !file.exists() {
                return Ok(());
            }
            plan.assume(&file);
            let repaired = repair_text(plan, file.bytes())?;
            if repaired != file.bytes() {
                self.op.make_private_folders(self.copy)?;
                plan.put(&FileSnapshot::absent(self.copy), &[file.bytes()])?;
                plan.put(&file, &[repaired])?;
            }
            Ok(())
        })
    }

    fn id(&self) -> std::borrow::Cow<'_, str> {
        self.path.file_stem().unwrap_or_default().to_string_lossy()
    }
}

/// The config as it last was, if that can be told, and otherwise whatever is whole in it.
fn repaired_config(op: Operation<'_>, team: &TeamFiles, damaged: &[u8]) -> Result<Vec<u8>> {
    if let Some(whole) = team.restored_text(op, damaged)? {
        return Ok(whole);
    }
    let split = team.as_split(op)?;
    let files = split.as_ref().unwrap_or(team);
    salvage::config(damaged, &files.name, &files.inbox_names(op)?, clock::now(), op.limits())
}

/// The highest id that a task has, or names in a dependency.
fn highest_id(board: &TaskBoard) -> u64 {
    let named = board.tasks().flat_map(|task| task.blocks.iter().chain(&task.blocked_by));
    let ids = board.ids().chain(named.map(String::as_str));
    ids.filter_map(high_water_mark::id_number).max().unwrap_or(0)
}
