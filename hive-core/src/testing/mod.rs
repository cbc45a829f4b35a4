//! The test kit: a scratch root, and fake agents that stand in for the client.
//!
//! A `fake_agent` fills a `script`. A `run` plays that on a thread, uses the `tools` and writes the
//! `transcript`. Its `host` is how it meets the world: `headless`, in a `terminal` or as a `session`.
//! A headless one keeps to its `rules`, and asks its `program`.

mod fake_agent;
mod headless;
mod host;
mod program;
mod rules;
mod run;
mod script;
mod session;
mod terminal;
mod tools;
mod transcript;

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fmt, fs,
    path::Path,
    process::Command,
    sync::{Arc, Weak},
};

pub use self::fake_agent::FakeAgent;
use self::{headless::HeadlessHost, script::FakeScript};
use crate::{
    agent::{ClientStdout, set_stand_in},
    error::{Error, Result},
    format::names,
    hive::Hive,
    layout::SCRATCH_MARK,
    logging,
    model::{Durability, Options},
    store::{
        Store,
        child::Placeholder,
        fork::{ForkSafeMutex, Origin},
    },
};

/// A temporary root for a test, in which fake agents stand in for the client.
///
/// Under it, [`Hive::run`], [`Hive::spawn`] and [`Lead::spawn`](crate::Lead::spawn) start the fake agent
/// of the agent's name, whatever its `program` says. Dropping the last clone closes it.
///
/// Other processes can write to its fakes and follow them, but a spawn there is `conflict`.
///
/// ```
/// use hive_core::{Hive, ScratchRoot, SpawnOptions};
/// use std::time::Duration;
///
/// let scratch = ScratchRoot::new()?;
/// scratch.fake_agent("bob")?.say("The tests pass");
///
/// let lead = Hive::open(&scratch)?.create_team("ops")?.as_lead()?;
/// lead.spawn("bob", SpawnOptions::new().prompt("Run the tests"))?;
/// assert!(lead.receive(Duration::from_secs(60))?[0].text.contains("The tests pass"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct ScratchRoot {
    store: Store,
    shared: Arc<SharedScratch>,
}

struct SharedScratch {
    hive: Hive,
    /// It has no cancel token, since the fakes outlive the calls that start them.
    store: Store,
    origin: Origin,
    /// `None` once it is closed.
    fakes: ForkSafeMutex<Option<OpenFakes>>,
}

#[derive(Default)]
struct OpenFakes {
    scripts: BTreeMap<String, Arc<FakeScript>>,
    /// The teams in which some have been spawned.
    teams: BTreeSet<String>,
}

impl ScratchRoot {
    /// Makes an empty root in the system's temporary folder.
    pub fn new() -> Result<Self> {
        // Short, since a socket's whole path must fit in about a hundred bytes.
        let name = format!("hive-test-{:.6}", uuid::Uuid::new_v4().simple().to_string());
        let options = Options::new().durability(Durability::Off);
        let hive = Hive::open_with(env::temp_dir().join(name), options.clone())?;
        let store = Store::new(hive.root().to_owned(), options);
        store.begin().make_own_folder(store.root())?;

        let fakes = ForkSafeMutex::new(Some(OpenFakes::default()));
        let shared = SharedScratch { hive, store: store.clone(), origin: Origin::here(), fakes };
        let shared = Arc::new(shared);
        store.begin().replace_file(&store.root().join(SCRATCH_MARK), b"")?;
        let weak = Arc::downgrade(&shared);
        let spawn = move |name: &str, command: &Command, process, stdout| {
            spawn(&weak, name, command, process, stdout)
        };
        set_stand_in(store.root(), Some(Arc::new(spawn)))?;
        Ok(Self { store, shared })
    }

    wait_controls!(store);

    /// The folder, which any `Hive` can open.
    pub fn path(&self) -> &Path {
        self.store.root()
    }

    /// The fake agent of that name. Asking again gives the same one.
    pub fn fake_agent(&self, name: &str) -> Result<FakeAgent> {
        names::check("agent's name", name)?;
        Ok(FakeAgent::new(&self.store, &self.shared.hive, self.shared.script(name)?))
    }

    /// Stops its fake agents, and removes the folder. Closing twice is no error.
    pub fn close(&self) -> Result<()> {
        self.shared.close()
    }
}

fn spawn(
    scratch: &Weak<SharedScratch>,
    name: &str,
    command: &Command,
    process: Placeholder,
    stdout: ClientStdout,
) -> Result<()> {
    let scratch = scratch.upgrade().ok_or_else(closed)?;
    let (host, identity) = HeadlessHost::new(&scratch.hive, name, command, process, stdout)?;
    let team = identity.team.iter().map(|team| team.name().to_owned());
    scratch.fakes.lock()?.as_mut().ok_or_else(closed)?.teams.extend(team);
    scratch.script(&identity.name)?.start(scratch.store.begin(), || Ok((host, identity)))
}

impl SharedScratch {
    fn script(&self, name: &str) -> Result<Arc<FakeScript>> {
        self.origin.check("scratch root")?;
        let mut fakes = self.fakes.lock()?;
        let script = fakes.as_mut().ok_or_else(closed)?.scripts.entry(name.to_owned());
        Ok(Arc::clone(script.or_insert_with(|| FakeScript::new(name, &self.store))))
    }

    /// In a forked child it does nothing, since the folder is the parent's.
    fn close(&self) -> Result<()> {
        if !self.origin.is_here() {
            return Ok(());
        }
        let Some(fakes) = self.fakes.lock()?.take() else { return Ok(()) };
        let root = self.store.root();
        let mut results = vec![set_stand_in(root, None)];
        // A supervisor would take its fake's end for a crash, and write of that.
        for team in &fakes.teams {
            let closed = self.hive.team(team).and_then(|team| team.as_lead()?.close());
            results.push(Error::unless_damaged(Error::unless_not_found(closed)).map(drop));
        }
        results.extend(fakes.scripts.values().map(|script| script.close(self.store.begin())));
        let removed = fs::remove_dir_all(root).map_err(|error| Error::io("remove it", root, error));
        results.into_iter().chain([Error::unless_not_found(removed).map(drop)]).collect()
    }
}

fn closed() -> Error {
    Error::conflict("the scratch root is closed", "Keep it open until the test ends")
}

impl Drop for SharedScratch {
    fn drop(&mut self) {
        if let Err(error) = self.close() {
            logging::agent_problem("a scratch root", error);
        }
    }
}

impl AsRef<Path> for ScratchRoot {
    fn as_ref(&self) -> &Path {
        self.path()
    }
}

impl fmt::Debug for ScratchRoot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ScratchRoot").field(&self.path()).finish()
    }
}
