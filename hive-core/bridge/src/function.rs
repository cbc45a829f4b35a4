//! A function of the host's, which a call runs as often as it needs.

use std::cell::Cell;

use hive_core::{CancelToken, Task, Value};

use crate::{
    args::{Args, Argument, Callback},
    failure::Failure,
    reply::Viewable,
    table::{Adapter, Group, Param, Passed, Type},
};

pub(crate) struct Function {
    callback: Option<Callback>,
    cancel: CancelToken,
    has_failed: Cell<bool>,
}

impl Function {
    pub(crate) fn of(args: &Args) -> Self {
        let (callback, cancel) = (args.callback.clone(), args.cancel.clone());
        Self { callback, cancel, has_failed: false.into() }
    }

    /// If the function raises, the call is cancelled, and the host raises that error instead.
    pub(crate) fn call(&self, value: impl Viewable + 'static) -> Option<Value> {
        let callback = self.callback.as_ref().filter(|_| !self.cancel.is_cancelled());
        let answer = callback.and_then(|callback| callback(Box::new(value)));
        if answer.is_none() {
            self.cancel.cancel();
            self.has_failed.set(true);
        }
        answer
    }

    /// The result of the core's call, unless the function failed during it. The core takes such a
    /// failure for "no change" or "no task", which must not pass for success.
    pub(crate) fn unless_failed<T>(&self, result: hive_core::Result<T>) -> Result<T, Failure> {
        let value = result?;
        if self.has_failed.get() { Err(Failure::cancelled()) } else { Ok(value) }
    }
}

/// The `where` option, which chooses among tasks.
pub(crate) struct Filter(Function);

impl Filter {
    /// Runs `filtered` with the host's function if it gave one, and otherwise `plain`.
    pub(crate) fn either<T>(
        &self,
        plain: impl FnOnce() -> hive_core::Result<T>,
        filtered: impl FnOnce(&dyn Fn(&Task) -> bool) -> hive_core::Result<T>,
    ) -> Result<T, Failure> {
        let accepts = |task: &Task| self.0.call(task.clone()) == Some(true.into());
        self.0.unless_failed(if self.0.callback.is_some() { filtered(&accepts) } else { plain() })
    }
}

impl Argument for Filter {
    fn params(_: &'static str) -> Vec<Param> {
        let of = Type::Written {
            python: "Callable[[Task], object]",
            typescript: "(task: Task) => unknown",
        };
        let docs = &[" A choice among tasks. Its function may be async."];
        vec![Param {
            docs: &[" Which tasks count. It runs while no lock is held."],
            group: Some(Group { name: "TaskFilter", docs, has_call_options: false }),
            adapter: Some(Adapter::Filter),
            ..Param::new("where", of, Passed::Named)
        }]
    }

    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        Ok(Self(Function::of(args)))
    }
}
