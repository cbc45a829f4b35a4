//! The calls of `Session` and `BackgroundTracker`.

use hive_core::{BackgroundTracker, HistoryQuery, Session};

use crate::args::Wait;

calls! {
    call_session(session: &Session) {
        id() => session.id(),
        history(query: HistoryQuery) => session.history_with(query)?,
        usage() => session.usage()?,
        usage_report() => session.usage_report()?,
        transcripts() => session.transcripts()?,
        background_tracker() => session.background_tracker(),
    }
}

calls! {
    call_tracker(tracker: &BackgroundTracker) {
        feed(lines: String) => tracker.feed(&lines),
        tasks() => tracker.tasks()?,
        get(id: String) => tracker.get(&id)?,
        poll(timeout: Wait) => tracker.poll(timeout.0)?,
        wait(id: String, timeout: Wait) => tracker.wait(&id, timeout.0)?,
        output(id: String, offset: Option<u64>) => tracker.output(&id, offset.unwrap_or(0))?,
        scratchpad() => tracker.scratchpad()?,
    }
}
