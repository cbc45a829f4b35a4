//! What the transcripts say about who is still there.

use std::collections::HashMap;

use jiff::Timestamp;

use super::source::TranscriptSource;
use crate::{error::Result, store::Operation};

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) struct MemberActivity {
    /// Never later than `shutdown_approved`, unless the member's model answered a later turn.
    pub(crate) last_activity: Option<Timestamp>,
    /// Equal to `last_activity` if that ended a turn.
    pub(crate) turn_ended: Option<Timestamp>,
    pub(crate) shutdown_approved: Option<Timestamp>,
    /// Its latest idle notification that was shown to someone.
    pub(crate) idle: Option<Timestamp>,
}

impl TranscriptSource {
    /// The activity of each member that has any, by name.
    pub(crate) fn activity(&self, op: Operation<'_>) -> Result<HashMap<String, MemberActivity>> {
        let known = self.refresh(op, false)?;
        known.reader.check_readable()?;
        let mut all: HashMap<String, MemberActivity> = HashMap::new();
        for (name, time) in &known.reader.index.approvals {
            all.entry(name.clone()).or_default().shutdown_approved = Some(*time);
        }
        for (name, time) in &known.reader.index.idle_notices {
            all.entry(name.clone()).or_default().idle = Some(*time);
        }
        for (_, file) in known.reader.own_files() {
            let Some(name) = file.owner.name() else { continue };
            let activity = all.entry(name.to_owned()).or_default();
            activity.last_activity = activity.last_activity.max(file.summary.last_activity);
            activity.turn_ended = activity.turn_ended.max(file.summary.turn_ended);
            activity.shutdown_approved =
                activity.shutdown_approved.max(file.summary.shutdown_approved);
        }
        Ok(all)
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, sync::Arc};

    use serde_json::{Value, json};

    use super::*;
    use crate::{Hive, Options, TeamOptions, store::Store, team_files::TeamFiles};

    fn at(second: i64) -> Option<Timestamp> {
        Timestamp::from_second(4_000_000_000 + second).ok()
    }

    /// The activity after those rows, written a second apart.
    fn activity(rows: &[(&str, Value)]) -> HashMap<String, MemberActivity> {
        let root = tempfile::tempdir().unwrap();
        let options = TeamOptions::new().lead_session_id("s");
        Hive::open(&root).unwrap().create_team_with("t", options).unwrap();
        let lines = rows.iter().zip(0..).map(|((kind, content), second)| {
            let message = json!({"content": content, "usage": {}});
            let time = at(second).unwrap().to_string();
            json!({"type": kind, "timestamp": time, "message": message}).to_string() + "\n"
        });
        fs::create_dir_all(root.path().join("projects/p")).unwrap();
        fs::write(root.path().join("projects/p/s.jsonl"), lines.collect::<String>()).unwrap();
        let store = Store::new(root.path().to_owned(), Options::new());
        let files = TeamFiles::at(store.begin(), "t").unwrap().unwrap();
        TranscriptSource::of_team(&Arc::new(files)).activity(store.begin()).unwrap()
    }

    fn approval(success: bool) -> Vec<(&'static str, Value)> {
        let input = json!({"message": {"type": "shutdown_response", "approve": true}});
        let result = json!({"success": success}).to_string();
        vec![
            (
                "assistant",
                json!([{"type": "tool_use", "id": "1", "name": "SendMessage", "input": input}]),
            ),
            ("user", json!([{"type": "tool_result", "tool_use_id": "1", "content": result}])),
            ("assistant", json!("Goodbye")),
            ("user", json!("Are you there?")),
        ]
    }

    #[test]
    fn winding_up_is_not_activity_but_answering_a_later_turn_is() {
        let mut rows = approval(true);
        assert_eq!(
            activity(&rows)["team-lead"],
            MemberActivity {
                last_activity: at(0),
                shutdown_approved: at(0),
                ..MemberActivity::default()
            }
        );
        rows.push(("assistant", json!("Yes")));
        assert_eq!(activity(&rows)["team-lead"].last_activity, at(4));
    }

    #[test]
    fn an_approval_that_failed_is_none() {
        let expected = MemberActivity {
            last_activity: at(3),
            shutdown_approved: None,
            ..MemberActivity::default()
        };
        assert_eq!(activity(&approval(false))["team-lead"], expected);
    }

    #[test]
    fn an_approval_shown_to_the_lead_counts_for_its_sender() {
        let payload = r#"{"type":"shutdown_approved","requestId":"r"}"#;
        let turn =
            format!("<teammate-message teammate_id=\"ext\">\n{payload}\n</teammate-message>");
        assert_eq!(activity(&[("user", json!(turn))])["ext"].shutdown_approved, at(0));
    }
}
