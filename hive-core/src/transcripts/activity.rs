//! What the transcripts say about who is still there.

use std::collections::HashMap;

use jiff::Timestamp;

use super::{
    index::{Index, turns::Turn},
    reader::{Place, Reader},
    source::TranscriptSource,
};
use crate::{
    error::Result, format::registry::SessionRecord, model::Activity, registry, store::Operation,
    team_files::KnownAgent,
};

#[derive(Default)]
pub(crate) struct TeamActivity {
    /// Each member that has any, by name.
    pub(crate) members: HashMap<String, MemberActivity>,
    /// The tool calls that have no result yet, each with its member if it is no subagent's.
    pub(crate) pending_calls: Vec<(Option<String>, Activity)>,
    pub(crate) lead: LeadStatus,
    /// The members that Hive runs. The transcripts do not tell these, so the caller fills them in.
    pub(crate) agents: Vec<KnownAgent>,
}

#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub(crate) struct MemberActivity {
    /// Never later than `shutdown_approved`, unless the member's model answered a later turn.
    pub(crate) last_activity: Option<Timestamp>,
    pub(crate) turn: Turn,
    /// That last activity was inside another agent's process.
    pub(crate) is_nested: bool,
    /// When the client left the session of that last activity.
    pub(crate) closed: Option<Timestamp>,
    pub(crate) shutdown_approved: Option<Timestamp>,
    /// Its latest idle notification that was shown to someone.
    pub(crate) idle: Option<(Timestamp, Turn)>,
}

/// The lead's process, as the registry and the system show it.
#[derive(Default)]
pub(crate) struct LeadStatus {
    pub(crate) name: String,
    pub(crate) record: Option<SessionRecord>,
    pub(crate) is_alive: Option<bool>,
}

impl LeadStatus {
    /// Whether its process is dead, or has left the last session and cannot have gone on in another.
    pub(super) fn has_exited(op: Operation<'_>, index: &Index, reader: &Reader) -> Result<bool> {
        if let Some(is_alive) = Self::of(op, index, reader)?.is_alive {
            return Ok(!is_alive);
        }
        let leads = reader.files.iter().filter(|file| file.place == Place::Lead);
        let last = leads.map(|file| &file.view.facts).max_by_key(|facts| facts.last_activity());
        let Some(last) = last.filter(|facts| facts.is_closed) else { return Ok(false) };
        // A clear looks the same until its first response, so any older process could be this one.
        for record in
            index.registry(op)?.iter().filter(|it| it.process.ran_at <= last.last_activity())
        {
            if registry::is_alive(Some(&record.process))? != Some(false) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) fn of(op: Operation<'_>, index: &Index, reader: &Reader) -> Result<Self> {
        let (name, is_alive) =
            (reader.scope.lead.clone(), registry::is_alive(reader.scope.process.as_ref())?);
        if reader.scope.process.is_some() && is_alive != Some(false) {
            return Ok(Self { name, record: reader.lead_record.clone(), is_alive });
        }
        // An older config names no process, and another process can have resumed the session.
        let is_leads = |id: &str| {
            let followed = reader.files.iter().filter(|file| file.place == Place::Lead);
            followed.map(|file| &*file.session.id).chain(reader.lead_ids()).any(|own| own == id)
        };
        Ok(match registry::latest_in(&index.registry(op)?, is_leads).cloned() {
            Some(record) => Self {
                name,
                is_alive: registry::is_alive(Some(&record.process))?,
                record: Some(record),
            },
            None => Self { name, record: None, is_alive },
        })
    }
}

impl TranscriptSource {
    pub(crate) fn activity(&self, op: Operation<'_>) -> Result<TeamActivity> {
        let reader = &self.refresh(op)?.reader;
        reader.check_readable()?;
        TeamActivity::of(op, self.index(), reader)
    }
}

impl TeamActivity {
    pub(super) fn of(op: Operation<'_>, index: &Index, reader: &Reader) -> Result<Self> {
        let mut team = Self { lead: LeadStatus::of(op, index, reader)?, ..Self::default() };
        for (_, file) in reader.own_files() {
            let facts = &file.view.facts;
            for turns in facts.turns(reader.team_tag()) {
                for (name, time) in &turns.approvals {
                    let approved =
                        &mut team.members.entry(name.clone()).or_default().shutdown_approved;
                    *approved = Some(*time).max(*approved);
                }
                for (name, notice) in &turns.idle_notices {
                    let idle = &mut team.members.entry(name.clone()).or_default().idle;
                    *idle = idle
                        .take()
                        .filter(|(time, _)| *time > notice.0)
                        .or_else(|| Some(notice.clone()));
                }
                let name = file.owner.name();
                let pending = turns.pending_calls.iter().filter(|_| !facts.is_closed);
                team.pending_calls
                    .extend(pending.map(|(_, call)| (name.map(str::to_owned), call.clone())));
                let Some(member) =
                    name.map(|name| team.members.entry(name.to_owned()).or_default())
                else {
                    continue;
                };
                member.shutdown_approved = member.shutdown_approved.max(turns.shutdown_approved);
                if turns.last_activity >= member.last_activity {
                    let written = file.view.dates.and_then(|dates| dates.modified.try_into().ok());
                    member.is_nested = file.place == Place::Nested;
                    member.closed = written.max(turns.last_activity).filter(|_| facts.is_closed);
                    (member.last_activity, member.turn) = (turns.last_activity, turns.last.clone());
                }
            }
        }
        Ok(team)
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
        let source = TranscriptSource::of_team(&Default::default(), &Arc::new(files));
        source.activity(store.begin()).unwrap().members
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
