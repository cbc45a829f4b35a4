//! The calls of `Watcher`.

use hive_core::Watcher;

use crate::args::Wait;

calls! {
    call(watcher: &Watcher) {
        snapshot() => watcher.try_snapshot()?,
        poll(timeout: Wait) => watcher.poll(timeout.0)?,
        is_polling() => watcher.is_polling(),
        is_closed() => watcher.is_closed(),
        close() => watcher.close(),
    }
}
