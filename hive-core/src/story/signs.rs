//! What the transcripts say about who is still there.

use std::collections::HashMap;

use jiff::Timestamp;

use super::source::Source;
use crate::{Result, Team, store::Operation};

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) struct Signs {
    /// Never later than `shutdown_approved`, unless the member's model answered a later turn.
    pub(crate) last_activity: Option<Timestamp>,
    /// Equal to `last_activity` if that ended a turn.
    pub(crate) turn_ended: Option<Timestamp>,
    pub(crate) shutdown_approved: Option<Timestamp>,
    /// Its latest idle notification that was shown to someone.
    pub(crate) idle: Option<Timestamp>,
}

impl Team {
    /// The signs of each member that has any, by name.
    pub(crate) fn transcript_signs(&self, op: Operation<'_>) -> Result<HashMap<String, Signs>> {
        let known = Source::Team(self).refresh(op, false)?;
        known.reader.check_readable()?;
        let mut all: HashMap<String, Signs> = HashMap::new();
        for (name, time) in &known.reader.shared.approvals {
            all.entry(name.clone()).or_default().shutdown_approved = Some(*time);
        }
        for (name, time) in &known.reader.shared.idle_notices {
            all.entry(name.clone()).or_default().idle = Some(*time);
        }
        for (_, file) in known.reader.own_files() {
            let Some(name) = file.owner.name() else { continue };
            let signs = all.entry(name.to_owned()).or_default();
            signs.last_activity = signs.last_activity.max(file.notes.last_activity);
            signs.turn_ended = signs.turn_ended.max(file.notes.turn_ended);
            signs.shutdown_approved = signs.shutdown_approved.max(file.notes.shutdown_approved);
        }
        Ok(all)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::{Value, json};

    use super::*;
    use crate::{Hive, TeamOptions};

    fn at(second: i64) -> Option<Timestamp> {
        Timestamp::from_second(4_000_000_000 + second).ok()
    }

    /// The signs after those rows, written a second apart.
    fn signs(rows: &[(&str, Value)]) -> HashMap<String, Signs> {
        let root = tempfile::tempdir().unwrap();
        let options = TeamOptions::new().lead_session_id("s");
        let team = Hive::open(&root).unwrap().create_team_with("t", options).unwrap();
        let lines = rows.iter().zip(0..).map(|((kind, content), second)| {
            let message = json!({"content": content, "usage": {}});
            let time = at(second).unwrap().to_string();
            json!({"type": kind, "timestamp": time, "message": message}).to_string() + "\n"
        });
        fs::create_dir_all(root.path().join("projects/p")).unwrap();
        fs::write(root.path().join("projects/p/s.jsonl"), lines.collect::<String>()).unwrap();
        team.transcript_signs(team.store.begin()).unwrap()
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
            signs(&rows)["team-lead"],
            Signs { last_activity: at(0), shutdown_approved: at(0), ..Signs::default() }
        );
        rows.push(("assistant", json!("Yes")));
        assert_eq!(signs(&rows)["team-lead"].last_activity, at(4));
    }

    #[test]
    fn an_approval_that_failed_is_none() {
        let expected = Signs { last_activity: at(3), shutdown_approved: None, ..Signs::default() };
        assert_eq!(signs(&approval(false))["team-lead"], expected);
    }

    #[test]
    fn an_approval_shown_to_the_lead_counts_for_its_sender() {
        let payload = r#"{"type":"shutdown_approved","requestId":"r"}"#;
        let turn =
            format!("<teammate-message teammate_id=\"ext\">\n{payload}\n</teammate-message>");
        assert_eq!(signs(&[("user", json!(turn))])["ext"].shutdown_approved, at(0));
    }
}
