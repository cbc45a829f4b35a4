//! The fold ends each turn once, and what it gives does not depend on how the file was cut into reads.

use std::collections::HashSet;

use hive_core::{EntryKind, Session, TimelineOptions};

use crate::{
    format::transcript::line,
    inputs::{Choices, Root, rows},
    session::conversation::{
        Conversation, Detail,
        records::{EndPosition, StepKind},
        turns::{ProcessSign, TurnSigns},
    },
};

pub fn check(bytes: &[u8]) {
    let choices = &mut Choices::new(bytes);
    let cuts = [(); 3].map(|()| choices.number(2) as usize);
    let transcript = if choices.one_in(4) {
        let (transcript, outcomes) = rows::orderly(choices);
        check_outcomes(&transcript, &outcomes);
        transcript
    } else {
        rows::wild(choices)
    };
    check_ends(&transcript);
    check_cuts(&transcript, cuts);
}

/// All of it, after its process has exited.
fn folded(transcript: &[u8]) -> Conversation {
    let mut fold = Conversation::new("file", Detail::Everything);
    for (text, offset) in rows::lines(transcript) {
        line::for_each_row(text, offset, |row, offset| fold.take(row, offset, super::NOW));
    }
    settle(&mut fold);
    fold
}

fn settle(fold: &mut Conversation) {
    let signs = TurnSigns { process: ProcessSign::Exited, is_last: true, ..TurnSigns::default() };
    assert_eq!(fold.settle(&signs, super::NOW), None);
    assert!(!fold.is_unsettled());
}

fn ends(fold: &Conversation) -> impl Iterator<Item = EndPosition> {
    let steps = fold.records.steps.iter();
    steps.filter_map(|step| if let StepKind::End(end) = step.kind { Some(end) } else { None })
}

/// The fold, browsing and the timeline all find the turns that were written.
fn check_outcomes(transcript: &[u8], outcomes: &[&str]) {
    assert_eq!(Vec::from_iter(ends(&folded(transcript)).map(|it| it.outcome.as_str())), outcomes);
    let root = Root::with_transcript(transcript);
    let turns = root.session().conversation(()).unwrap();
    assert_eq!(Vec::from_iter(turns.iter().map(|it| it.outcome.unwrap().as_str())), outcomes);
    let timeline = root.session().timeline_with(TimelineOptions::new().polling(true)).unwrap();
    let ended = super::entries(&timeline).into_iter().filter_map(|it| match it.kind {
        EntryKind::TurnEnded { outcome, .. } => Some(outcome.as_str()),
        _ => None,
    });
    assert_eq!(Vec::from_iter(ended), outcomes);
}

fn check_ends(transcript: &[u8]) {
    let mut fold = folded(transcript);
    let steps = fold.records.steps.len();
    settle(&mut fold);
    assert_eq!(fold.records.steps.len(), steps);

    let (mut last_rows, mut given) = (HashSet::new(), HashSet::new());
    for step in &fold.records.steps {
        match step.kind {
            StepKind::End(_) => assert!(last_rows.insert(step.offset), "a row ends two turns"),
            StepKind::Content | StepKind::Response(_) => {
                assert!(given.insert(step.offset), "a row is given twice")
            }
            _ => {}
        }
    }
    for response in fold.records.responses.iter().filter(|it| !it.is_subagents && !it.is_side_step)
    {
        let mut steps = fold.records.steps.iter();
        assert!(steps.any(|it| matches!(it.kind, StepKind::Response(key) if key == response.key)));
    }
}

fn check_cuts(transcript: &[u8], cuts: [usize; 3]) {
    let mut cuts = cuts.map(|cut| cut % transcript.len());
    cuts.sort();
    let root = Root::with_transcript(b"");
    // The first only counts, and so leaves lines unparsed.
    let (counter, follower, mut written) = (root.session(), root.session(), 0);
    let views = |session: &Session| {
        let history = session.history().unwrap().into_vec();
        (history, session.usage().unwrap(), session.conversation(()).unwrap().into_vec())
    };
    for cut in cuts {
        // A file that has long ended in a whole row without a newline counts as complete.
        let start =
            transcript[..cut].iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        let is_whole_row = transcript[start..cut].trim_ascii_end().ends_with(b"}");
        if is_whole_row && transcript[cut] != b'\n' {
            continue;
        }
        root.append(&transcript[written..cut]);
        written = cut;
        drop((counter.usage().unwrap(), views(&follower)));
    }
    root.append(&transcript[written..]);
    let at_once = views(&root.session());
    assert_eq!(views(&follower), at_once);
    let (mut counted, mut read) = (counter.usage().unwrap(), at_once.1);
    // It need not notice the damage in a line that has no spend.
    for (member, usage) in &mut read {
        let noticed = &counted.entry(member.clone()).or_default().problems;
        usage.problems.retain(|problem| noticed.contains(problem));
    }
    assert_eq!(counted, read);
}
