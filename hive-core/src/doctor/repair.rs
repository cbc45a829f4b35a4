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
        tasks::{TaskList, release},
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
        let (repairable, remaining): (Vec<_>, _) =
            cases.into_iter().map(|case| case.finding).partition(|found| found.repairable);
        report.repairs = repairable
            .into_iter()
            .map(|finding| Repair { finding, backup: None, error: None })
            .collect();
        return Ok(RepairReport { remaining, ..report });
    }

    let run =
        format!("{}-{}", clock::unique_now().strftime("%Y%m%dT%H%M%S%.3fZ"), std::process::id());
    let mut backups =
        Backups { folder: store.root().join(BACKUPS).join(run), kept: HashMap::new() };
    let op = store.begin();
    let (mut tried, mut rebuilt_rosters) = (HashSet::new(), HashSet::new());
    for _ in 0..PASSES {
        let before = report.repairs.len();
        for Case { finding, fix } in &cases {
            let Some(fix) = fix.as_ref().filter(|_| tried.insert(finding.clone())) else {
                continue;
            };
            match fix {
                Fix::Config(team) if finding.kind == FindingKind::DamagedFile => {
                    _ = rebuilt_rosters.insert(team.folder.clone())
                }
                // The task's owner may still be working, and missing from the roster only because
                // the config was damaged.
                Fix::Release(team) if rebuilt_rosters.contains(&team.folder) => continue,
                _ => {}
            }
            // One rewrite mends all of an inbox's rows.
            let shared = report.repairs[before..]
                .last()
                .filter(|last| matches!(fix, Fix::Inbox) && last.finding.path == finding.path);
            let error = shared.map(|last| last.error.clone()).unwrap_or_else(|| {
                FileRepair { op: op.renewed(), path: &finding.path, backups: &mut backups }
                    .apply(fix)
                    .err()
            });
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
    fn next_for(&self, root: &Path, path: &Path) -> PathBuf {
        let mut copy =
            self.folder.join(path.strip_prefix(root).unwrap_or(Path::new("file"))).into_os_string();
        if let Some((_, count)) = self.kept.get(path) {
            copy.push(format!(".{}", count + 1));
        }
        copy.into()
    }
}

/// One fix of one path.
struct FileRepair<'a> {
    op: Operation<'a>,
    path: &'a Path,
    backups: &'a mut Backups,
}

impl FileRepair<'_> {
    fn apply(self, fix: &Fix) -> Result<()> {
        let copy = self.backups.next_for(self.op.root(), self.path);
        let outcome = self.run(fix, &copy);
        if self.op.exists(&copy)? {
            self.backups.kept.entry(self.path.to_owned()).or_insert((copy, 0)).1 += 1;
        }
        outcome
    }

    fn run(&self, fix: &Fix, copy: &Path) -> Result<()> {
        let (op, path, limits) = (self.op, self.path, self.op.limits());
        let own_writer_lock = writer_lock_for(path);
        match fix {
            Fix::StaleLock { writer_lock } => op.clear_stale_lock(writer_lock, path),
            Fix::Jam { writer_lock } => op.clear_jam(writer_lock, path, copy),
            Fix::DeadPeer { record } => peer_files::remove_dead_peer(op, record),
            Fix::UnusedLink => links::remove(self.op, self.path),
            Fix::MoveAway => op.move_away(path, copy),
            Fix::Inbox => self.rewrite::<InboxIndex>(&own_writer_lock, path, copy, |_, bytes| {
                Ok(salvage::inbox(bytes, clock::now(), limits))
            }),
            Fix::Config(team) => {
                self.rewrite::<ConfigFile>(&own_writer_lock, path, copy, |plan, bytes| {
                    if let Some(whole) = team.restored_text(plan.op(), bytes)? {
                        return Ok(whole);
                    }
                    let split = team.as_split(plan.op())?;
                    let files = split.as_ref().unwrap_or(team);
                    salvage::config(
                        bytes,
                        &files.name,
                        &files.inbox_names(plan.op())?,
                        clock::now(),
                        limits,
                    )
                })
            }
            Fix::Task(list) => {
                self.rewrite::<TaskFile>(&list.list_lock(), path, copy, |_, bytes| {
                    salvage::task(&self.id(), bytes, limits)
                })
            }
            Fix::HighWaterMark(list) => self.rewrite::<HighWaterMark>(
                &list.list_lock(),
                &list.list_lock(),
                copy,
                |plan, bytes| {
                    let board = list.whole_board(plan)?;
                    let named =
                        board.tasks().flat_map(|task| task.blocks.iter().chain(&task.blocked_by));
                    let highest = board
                        .ids()
                        .chain(named.map(String::as_str))
                        .filter_map(high_water_mark::id_number)
                        .max();
                    Ok(HighWaterMark::parse(bytes)
                        .0
                        .max(highest.unwrap_or(0))
                        .to_string()
                        .into_bytes())
                },
            ),
            Fix::Mirror(list, edge) => {
                self.update(list, copy, &edge.mirrored().addition(), |plan, _| {
                    let other = plan.load::<TaskFile>(&list.file_of(&edge.from))?;
                    Ok(other.content.as_ref().is_some_and(|other| edge.is_in(&other.task)))
                })
            }
            Fix::Unlink(list, edge) => self.update(list, copy, &edge.removal(), |plan, _| {
                Ok(!names::is_literal(&edge.to)
                    || !plan.load::<Unparsed>(&list.file_of(&edge.to))?.file.exists())
            }),
            Fix::Release(team) => self.update(
                &TaskList::of_team(op.store().clone(), team),
                copy,
                &release(),
                |plan, task| {
                    team.assume_alive(plan)?;
                    let everyone = team.everyone(plan.op())?;
                    Ok(task.is_unfinished()
                        && task
                            .owner
                            .as_ref()
                            .is_some_and(|it| is_unknown_owner(everyone.as_deref(), it)))
                },
            ),
        }
    }

    /// Updates the task alone, without its neighbours, if the update is `still_due`.
    fn update(
        &self,
        list: &TaskList,
        copy: &Path,
        update: &TaskUpdate,
        still_due: impl Fn(&mut Plan<'_>, &Task) -> Result<bool>,
    ) -> Result<()> {
        self.rewrite::<TaskFile>(&list.list_lock(), self.path, copy, |plan, bytes| {
            let file = TaskFile::parse(&self.id(), bytes, self.op.limits())?;
            let updated = if still_due(plan, &file.task)? { file.updated(update) } else { None };
            Ok(updated.unwrap_or_else(|| bytes.to_vec()))
        })
    }

    /// Replaces the file, under the client's lock on `guard`, in the commit that also keeps its copy.
    fn rewrite<T: Document>(
        &self,
        writer_lock: &Path,
        guard: &Path,
        copy: &Path,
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
                self.op.make_private_folders(copy)?;
                plan.put(&FileSnapshot::absent(copy), &[file.bytes()])?;
                plan.put(&file, &[repaired])?;
            }
            Ok(())
        })
    }

    fn id(&self) -> std::borrow::Cow<'_, str> {
        self.path.file_stem().unwrap_or_default().to_string_lossy()
    }
}
