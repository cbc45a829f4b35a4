//! Every call that the hosts can make.

mod agent;
mod functions;
mod hive;
mod peer;
mod roles;
mod tasks;
mod team;
mod testing;
mod timeline;
mod transcripts;
mod watch;

use std::{collections::HashSet, time::Duration};

use crate::{
    args::Args,
    failure::Failure,
    handle::{Handle, Target},
    language::Language,
    reply::Reply,
    table::{Call, Class, Kind},
};

/// The lane of a write to the handle's own file or folder.
const OWN_PATH: Option<&str> = Some("this.path");

/// What a job gives in TypeScript, where its value has the type of its schema.
const TYPED_RESULT: Option<&str> = Some("TypedResult<T>");
const TYPED_AGENT: Option<&str> = Some("Agent<T>");

const PLACE_REPR: Option<&str> = Some("<{type(self).__name__} {self.name!r} at {self.path}>");

/// Ties each handle of the core to its table.
macro_rules! targets {
    ($($type:ident => $table:expr,)*) => {
        const CLASSES: &[&Class] = &[$($table.class),*];

        $(impl Target for hive_core::$type {
            const CLASS: &str = stringify!($type);

            fn is_brief(call: &str) -> bool {
                $table.class.find(call).is_some_and(|call| call.is_brief)
            }

            fn call(&self, name: &str, args: &mut Args, usual: Option<Duration>) -> Result<Reply, Failure> {
                let call = $table.class.find(name);
                args.hidden = call.map_or(&[], |call| call.hides);
                // A wait takes its `timeout` as an argument of its own.
                let is_io = call.is_some_and(|call| call.kind == Kind::Io);
                let timeout: Option<Duration> = if is_io { args.value("timeout")? } else { None };
                let bounded = self.with_timeout(timeout.or(usual)).with_cancel(&args.cancel);
                ($table.run)(&bounded, name, args).map_err(|failure| failure.after(args.deadline))
            }
        })*
    };
}

targets! {
    Hive => hive::HIVE,
    Team => team::TEAM,
    Inbox => team::INBOX,
    TaskList => tasks::TASK_LIST,
    Watcher => watch::WATCHER,
    Timeline => timeline::TIMELINE,
    Teammate => roles::TEAMMATE,
    Lead => roles::LEAD,
    Agent => agent::AGENT,
    JobStream => agent::JOB_STREAM,
    Relay => roles::RELAY,
    Peer => peer::PEER,
    Session => transcripts::SESSION,
    BackgroundTracker => transcripts::BACKGROUND_TRACKER,
    ScratchRoot => testing::SCRATCH_ROOT,
    FakeAgent => testing::FAKE_AGENT,
}

/// The packages' classes. Each base is there once, before its subclasses.
pub fn classes() -> Vec<&'static Class> {
    let mut names = HashSet::new();
    let with_bases = CLASSES.iter().flat_map(|class| class.base.into_iter().chain([*class]));
    with_bases.filter(|class| names.insert(class.name)).collect()
}

/// The calls that belong to no handle.
pub const FUNCTIONS: &Class = functions::MODULE.class;

struct Module;

impl Target for Module {
    const CLASS: &str = "Module";

    fn call(&self, name: &str, args: &mut Args, _: Option<Duration>) -> Result<Reply, Failure> {
        (functions::MODULE.run)(&(), name, args)
    }
}

/// The handle whose calls are the [`FUNCTIONS`].
pub fn module() -> Handle {
    Handle::new(Module)
}

/// The core's advice, with the calls and options in it as that language spells them.
pub fn spell_names(language: Language, remedy: &str) -> String {
    language.spell_in(remedy, |name| {
        let has_it =
            |call: &Call| call.name == name || (call.params)().iter().any(|it| it.name == name);
        classes().into_iter().chain([FUNCTIONS]).flat_map(|class| class.calls).any(has_it)
    })
}
