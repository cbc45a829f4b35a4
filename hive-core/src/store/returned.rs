//! Items that a poll has found and its caller has not had.

use std::{collections::VecDeque, sync::Arc};

use super::{fork::ForkSafeMutex, operation::Operation};
use crate::error::Result;

/// A poll gives each item once. Those that an interrupted call or a dropped iterator has left wait
/// here, and the next poll gives them first.
#[derive(Clone)]
pub(crate) struct ReturnedItems<T>(Arc<ForkSafeMutex<VecDeque<T>>>);

impl<T: Clone + Send + 'static> ReturnedItems<T> {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.lock().is_ok_and(|items| items.is_empty())
    }

    /// All that have been returned. `None` if there are none.
    pub(crate) fn take(&self) -> Result<Option<Vec<T>>> {
        let mut items = self.0.lock()?;
        Ok((!items.is_empty()).then(|| std::mem::take(&mut *items).into()))
    }

    /// Passes on a poll's result, which comes back here if that call is abandoned.
    pub(crate) fn hand_out(&self, op: Operation<'_>, items: Vec<T>) -> Vec<T> {
        if !items.is_empty() {
            op.if_abandoned(|| {
                let (returned, items) = (self.clone(), items.clone());
                move |_: &_| returned.put_back(items)
            });
        }
        items
    }

    /// The oldest item, polling if there is none. The rest of a poll waits here, so an iterator
    /// holds nothing that could be dropped with it. `None` if the poll gives nothing.
    pub(crate) fn next(&self, poll: impl FnOnce() -> Result<Vec<T>>) -> Result<Option<T>> {
        if let Some(item) = self.0.lock()?.pop_front() {
            return Ok(Some(item));
        }
        let mut items = poll()?.into_iter();
        let first = items.next();
        self.put_back(items.collect()).map(|()| first)
    }

    fn put_back(&self, items: Vec<T>) -> Result<()> {
        let mut waiting = self.0.lock()?;
        for item in items.into_iter().rev() {
            waiting.push_front(item);
        }
        Ok(())
    }
}

impl<T> Default for ReturnedItems<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}
