//! One scripted conversation, as each release recorded it.

use std::fs;

use hive_core::{ErrorKind, Payload, TranscriptRole, Value};

use crate::support::*;

fn script(release: &str) -> Vec<&'static str> {
    let mut script = vec!["team-lead>bob: @@bob@@ work"];
    // The newest release refuses an unknown recipient, and only the oldest can broadcast.
    script.extend((release != "2.1.358").then_some("team-lead>nobody: lost"));
    script.extend(["team-lead>bob: same", "team-lead>bob: same", "team-lead>dan: to dan"]);
    if release == "2.1.47" {
        script.extend([
            "team-lead>bob: all hands",
            "team-lead>dan: all hands",
            "team-lead>ext: all hands",
        ]);
    }
    script.extend([
        "ext>bob: from outside",
        "bob>dan: peer </teammate-message> quote",
        "bob>team-lead: done",
        "dan>team-lead: dan here",
        "team-lead>bob: shutdown_request",
        "team-lead>dan: shutdown_request",
        "dan>team-lead: shutdown_rejected",
        "dan>team-lead: shutdown_approved",
        "bob>team-lead: shutdown_approved",
    ]);
    script
}

fn scripted(mut entries: Vec<hive_core::HistoryEntry>) -> Vec<String> {
    entries.retain(|entry| {
        !matches!(
            entry.payload,
            Some(Payload::IdleNotification(_) | Payload::TeammateTerminated(_))
        )
    });
    told(&entries)
}

#[test]
fn the_history_is_the_scripted_conversation() {
    for release in RELEASES {
        let history = World::recorded(release).team.history().unwrap();
        assert_eq!(history.problems(), [], "{release}");
        assert_eq!(scripted(history.into_vec()), script(release), "{release}");
    }
}

#[test]
fn the_session_tells_the_same_after_the_team_is_gone() {
    for release in RELEASES {
        let world = World::recorded(release);
        let id = world.team.config().unwrap().unwrap().lead_session_id.unwrap();
        let (mut before, usage) =
            (told(&world.team.history().unwrap()), world.team.usage_report().unwrap());
        fs::remove_dir_all(world.root.path().join("teams")).unwrap();
        assert_eq!(world.team.history().unwrap_err().kind(), ErrorKind::NotFound);

        let session = world.hive.session(&id).unwrap();
        let mut after = told(&session.history().unwrap());
        before.sort();
        after.sort();
        assert_eq!(after, before, "{release}");
        assert_eq!(session.usage_report().unwrap().total, usage.total, "{release}");
    }
}

#[test]
fn usage_is_what_the_model_served() {
    for release in RELEASES {
        let served = fs::read(fixtures(release).join("served.json")).unwrap();
        let served: Value = serde_json::from_slice(&served).unwrap();
        let usage = World::recorded(release).team.usage_report().unwrap();
        for (member, name) in [("team-lead", "lead"), ("bob", "bob")] {
            let (used, counters) = (&usage.members[member], &served[name][1]);
            assert_eq!(served[name][0], used.requests, "{release} {member}");
            assert_eq!(counters["input_tokens"], used.input_tokens);
            assert_eq!(counters["cache_creation_input_tokens"], used.cache_creation_input_tokens);
            assert_eq!(counters["cache_read_input_tokens"], used.cache_read_input_tokens);
            // 2.1.47 writes a nested agent's row before the output count is known.
            if (release, member) != ("2.1.47", "bob") {
                assert_eq!(counters["output_tokens"], used.output_tokens);
            }
        }
        // His process exited before it wrote the response that followed his approval.
        assert_eq!(served["dan"][0], usage.members["dan"].requests + 1, "{release}");
    }
}

#[test]
fn every_transcript_is_attributed() {
    for (release, files_of_bob) in RELEASES.into_iter().zip([6, 5, 1]) {
        let transcripts = World::recorded(release).team.transcripts().unwrap();
        let of = |name| transcripts.iter().filter(move |file| file.member.as_deref() == Some(name));
        assert_eq!(transcripts[0].role, TranscriptRole::Lead);
        assert_eq!(of("bob").filter(|file| file.agent_id.is_some()).count(), files_of_bob);
        assert_eq!(of("dan").filter(|file| file.agent_id.is_none()).count(), 1);
        assert_eq!(transcripts.len(), files_of_bob + 2, "{release}");
    }
}
