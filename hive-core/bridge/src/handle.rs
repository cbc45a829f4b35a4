//! The objects that calls are made on.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Duration,
};

use crate::{Data, Failure, Request, args::Args, calls};

/// What a handle stands for.
pub(crate) trait Target: Send + Sync + 'static {
    /// `timeout` is the handle's own limit on waiting for locks.
    fn call(&self, name: &str, args: &mut Args, timeout: Duration) -> Result<Data, Failure>;
}

/// An object of the core, as the host holds it.
#[derive(Clone)]
pub struct Handle {
    target: Arc<dyn Target>,
    /// The root's timeout. The core's handle may carry that of the call which made it.
    timeout: Option<Duration>,
}

impl Handle {
    /// The handle whose calls are the module's own functions.
    pub fn module() -> Self {
        Self::new(calls::Module)
    }

    pub(crate) fn new(target: impl Target) -> Self {
        Self { target: Arc::new(target), timeout: None }
    }

    pub(crate) fn with_timeout(self, timeout: Option<Duration>) -> Self {
        Self { timeout, ..self }
    }

    /// How long its calls wait for locks unless they say otherwise.
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(hive_core::Options::DEFAULT_TIMEOUT)
    }

    /// Runs a call to its end on this thread. A panic comes back as a failure.
    pub fn call(&self, mut request: Request) -> Result<Data, Failure> {
        let name = std::mem::take(&mut request.name);
        let run = || self.target.call(&name, &mut Args::new(request), self.timeout());
        match catch_unwind(AssertUnwindSafe(run)) {
            Ok(Ok(Data::Handle(made))) => {
                Ok(Data::Handle(Self { timeout: made.timeout.or(self.timeout), ..made }))
            }
            Ok(result) => result,
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                Err(Failure::internal(
                    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic"),
                ))
            }
        }
    }
}

/// Makes handles of the core into targets. Each row: the type, its table of calls, and which of
/// them are waits. A call's `timeout` bounds its locks, but a wait takes it as its own argument.
macro_rules! targets {
    ($($type:ty => $calls:path $(, waits [$($wait:ident),*])?;)*) => {$(
        impl $crate::handle::Target for $type {
            fn call(
                &self,
                name: &str,
                args: &mut $crate::args::Args,
                default: std::time::Duration,
            ) -> Result<$crate::Data, $crate::Failure> {
                let is_wait = [$($(stringify!($wait)),*)?].contains(&name);
                let timeout: Option<_> = if is_wait { None } else { args.take("timeout")? };
                let bounded = self.with_timeout(timeout.unwrap_or(default)).with_cancel(&args.cancel);
                $calls(&bounded, name, args)
            }
        }

        impl From<$type> for $crate::Data {
            fn from(target: $type) -> Self {
                Self::Handle($crate::Handle::new(target))
            }
        }
    )*};
}

pub(crate) use targets;
