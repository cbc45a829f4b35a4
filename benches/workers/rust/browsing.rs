//! Reading a root's sessions.

use std::time::Duration;

use hive_core::{
    ConversationQuery, Hive, SearchQuery, SessionQuery, Timeline, TimelineOptions, UsageGroup,
    UsageKey,
};

use crate::{Request, Result};

pub fn run(hive: &Hive, feed: &mut Option<Timeline>, request: &Request) -> Result<Vec<String>> {
    let text = &*request.text;
    let counts = match &*request.op {
        "sessions" => {
            let sessions = hive.sessions_with(SessionQuery::new().limit(text.parse()?))?;
            vec![sessions.iter().filter(|session| session.title.is_some()).count()]
        }
        "last_page" => {
            vec![hive.session(text)?.conversation(ConversationQuery::new().last(20))?.len()]
        }
        "conversations" => {
            let (mut calls, mut prompts) = (0, 0);
            for id in text.split(' ') {
                for turn in &hive.session(id)?.conversation(())? {
                    let count =
                        |kind| turn.items.iter().filter(|it| it.kind.as_str() == kind).count();
                    calls += count("tool");
                    prompts += count("prompt") + usize::from(turn.prompt.is_some());
                }
            }
            vec![calls, prompts]
        }
        "search" => vec![hive.search(text)?.len()],
        "first_hits" => vec![hive.search(SearchQuery::new(text).limit(20))?.len()],
        "usage_by_day" => {
            let days = hive.usage([UsageKey::Day])?;
            let sum = |of: fn(&UsageGroup) -> u64| days.iter().map(of).sum::<u64>() as usize;
            vec![
                sum(|day| day.input_tokens),
                sum(|day| day.output_tokens),
                sum(|day| day.cache_creation_input_tokens),
                sum(|day| day.cache_read_input_tokens),
            ]
        }
        "open_feed" => {
            let feed = feed.insert(hive.timeline(TimelineOptions::new().from_now(text == "now"))?);
            let mut count = 0;
            while let more @ 1.. = feed.poll(Duration::ZERO)?.len() {
                count += more;
            }
            vec![count]
        }
        "await_feed" => {
            let feed = feed.as_ref().ok_or("no feed is open")?;
            vec![feed.poll(Duration::from_secs_f64(text.parse()?))?.len()]
        }
        other => return Err(format!("Hive has no work named {other}").into()),
    };
    Ok(counts.iter().map(usize::to_string).collect())
}
