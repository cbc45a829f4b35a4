//! The core's values as records.

use hive_core::{Delivery, Event, Problem, Repair, Wake};

use crate::{Data, Failure};

records! {
    TeamConfig { name, description, created_at, lead_agent_id, lead_session_id, members, extra }
    Member {
        name, agent_id, agent_type, model, prompt, color, plan_mode_required, joined_at,
        tmux_pane_id, cwd, backend_type, is_active, extra
    }
    Message { id, sender, text, summary, timestamp, color, read, payload, extra; is_control() }
    Receipt { id, recipient, sender, text, timestamp, request_id, duplicate }
    Task {
        id, subject, description, active_form, status, owner, blocks, blocked_by, metadata, extra,
        revision; is_internal()
    }

    Snapshot { teams, task_lists, problems }
    TeamSnapshot { members, presence, inboxes, tasks }
    Presence { name, state, evidence, since }
    Hook {
        event, session_id, transcript_path, cwd, teammate_name, team_name, task_id, task_subject,
        task_description, input
    }
    HookResponse { exit_code, stdout, stderr }

    Finding { kind, path, row, reason, remedy, repairable }
    RepairReport { repairs, remaining }

    Launch { member, command, env }
    ShutdownAnswer { approved, reason }
    Batch { line, messages, control }

    HistoryEntry { id, sender, recipient, text, summary, color, timestamp, payload, state, cursor }
    Transcript { path, role, member, session_id, agent_id }
    TranscriptRows { rows, next_offset, restarted, problems }
    UsageReport { members, subagents, unattributed, total, problems }
    Usage {
        requests, input_tokens, output_tokens, cache_creation_input_tokens, cache_read_input_tokens,
        models, progress_tokens, tool_uses, activities
    }
    ModelUsage {
        requests, input_tokens, output_tokens, cache_creation_input_tokens, cache_read_input_tokens
    }
    Activity { tool, subject, timestamp }
    BackgroundTask {
        id, run_id, kind, state, description, tool_use_id, started_at, ended_at, progress_tokens,
        tool_uses, duration_ms, activity, output_file, summary, result; has_ended()
    }
    BackgroundOutput { text, next_offset, finished }
    TaskNotification {
        task_id, state, summary, tool_use_id, output_file, result, progress_tokens, tool_uses,
        duration_ms
    }
}

names!(TaskStatus, PresenceState, Evidence, HookEvent, FindingKind);
names!(MessageState, TranscriptRole, BackgroundKind, BackgroundState);

impl From<Problem> for Data {
    fn from(Problem { kind, path, row, reason, remedy, .. }: Problem) -> Self {
        record!(Problem { code: kind.code(), path, row, reason, remedy })
    }
}

impl From<Delivery> for Data {
    fn from(Delivery { recipient, result, .. }: Delivery) -> Self {
        record!(Delivery {
            recipient,
            receipt: result.clone().ok(),
            error: result.err().map(Failure::from)
        })
    }
}

impl From<Repair> for Data {
    fn from(Repair { finding, backup, error, .. }: Repair) -> Self {
        record!(Repair { finding, backup, error: error.map(Failure::from) })
    }
}

impl From<Wake> for Data {
    fn from(wake: Wake) -> Self {
        let (kind, messages, task) = match wake {
            Wake::Mail(messages) => ("mail", messages, None),
            Wake::Task(task) => ("task", Vec::new(), Some(task)),
            Wake::Removed => ("removed", Vec::new(), None),
            Wake::TeamEnded => ("team_ended", Vec::new(), None),
            _ => return Failure::internal("an unknown wake").into(),
        };
        record!(Wake { kind, messages, task })
    }
}

macro_rules! events {
    ($($name:ident as $record:ident { $($field:ident),* })*) => {
        impl From<Event> for Data {
            fn from(event: Event) -> Self {
                let kind = event.kind();
                match event {
                    $(Event::$name { $($field,)* .. } => record!($record { kind, $($field),* }),)*
                    _ => Failure::internal(kind).into(),
                }
            }
        }
    };
}

events! {
    TeamAdded as TeamAdded { team }
    TeamRemoved as TeamRemoved { team }
    MemberAdded as MemberAdded { team, member }
    MemberChanged as MemberChanged { team, member, before }
    MemberRemoved as MemberRemoved { team, member }
    MessageAdded as MessageAdded { team, inbox, message }
    MessageRead as MessageRead { team, inbox, message }
    MessageTaken as MessageTaken { team, inbox, message }
    TaskAdded as TaskAdded { team, task_list, task }
    TaskChanged as TaskChanged { team, task_list, task, before }
    TaskRemoved as TaskRemoved { team, task_list, task }
    PresenceChanged as PresenceChanged { team, presence, before }
    Problem as ProblemFound { team, problem }
}
