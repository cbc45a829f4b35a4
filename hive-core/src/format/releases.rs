//! Where the client's releases differ. No other file in the library names a release.
//!
//! A quirk that comes down to a value or a test is an item below. The others shape a whole
//! algorithm, and the code that handles one refers to it by its name in this table.
//!
//! | Quirk | Seen in | What the client does | Handled in |
//! |---|---|---|---|
//! | emptied config | 2.1.47 | It writes the config in place and unlocked, so it can leave it empty or torn. | `team::files::restore` |
//! | rows without ids | 2.1.47 | Its inbox rows have no `messageId`. | `team::files::new_members` |
//! | a file for each turn | 2.1.47 | It starts a transcript for each turn of a teammate in its process. | `session::attribution` |
//! | late rows | 2.1.47, 2.1.150, 2.1.280 | It can write a turn's prompt, or a call and its result, after the quick response to them, a call after its result, or a prompt before the row that it follows, and so can a fork its copies. | `session::conversation::{order, early_results}` |
//! | no stop reason | 2.1.47 | No row says that a response has ended its turn. | `session::conversation::turns` |
//! | shown twice | 2.1.47 | It shows a row again until it has marked it read, and at times afterwards. | `team::mail::ledger::pairing` |
//! | queued start | 2.1.47 | It records a background task's start as a queued turn. | `format::transcript::task_event` |
//! | named teams | 2.1.150 | Its rows name their team, and nothing else links a session to the one before a clear. | `session::lineage` |
//! | repeated rows | 2.1.150 | Each turn's file of a teammate in its process repeats the earlier rows. | `session::token_counts` |
//! | early duration | 2.1.150 | A lead notes a turn's duration when its last teammate ends, even in mid-turn. | `session::conversation::turns` |
//! | early notice | 2.1.47, 2.1.150 | A teammate sends its idle notice while its stop hooks still run. | `session::conversation::turns` |
//! | no version | before 2.1.119 | A headless one refuses to name its release before a turn, and ignores the tools of an agent definition. | `agent::limits` |
//! | no ending | 2.1.47, 2.1.150 | A headless one calls a turn a success although a hook has ended it. | `session::conversation::turns` |
//! | plugins of added folders | 2.1.47, 2.1.150 | It loads the plugins that an `--add-dir` folder's settings name, whatever its setting sources. | `agent::instructions` |
//! | no running cost | 2.1.47 | A headless one tells its cost only as a turn ends. | `agent::client::start` |
//! | late subagent | 2.1.47 | A headless one can tell of a subagent's start only once its turn has been interrupted. | `agent::client` |
//! | unnamed opener | before 2.1.206 | A headless one does not say which line of mail has started a turn. | `agent::client` |
//! | open gate | before 2.1.317 | A headless one can run a tool although its program's hook has failed, and does not say `hook_on_failure_supported`. | `agent::client::start` |
//! | held result | before 2.1.179 | While a background subagent runs, a headless one tells of no turn's end, and an interrupt does not reach the subagent. | `agent::client` |
//! | no status | before 2.1.269 | A headless one's record in the registry does not say whether it is busy, and it writes the row of its stop hooks only with the next turn. | `peer::question` |
//! | early command | 2.1.203 to 2.1.319 | It writes a typed `/compact` as a prompt, goes on from the row before that, and then writes it as a command. | `format::transcript::row` |
//! | no delivery | before 2.1.354 | Under an agent definition with `tools`, it takes a schema but offers no tool for the value. | `agent::runner::jobs` |
//! | early end | 2.1.280 | It can queue the end of a quick background command before it records the start. | `timeline::background` |
//! | unmarked block | 2.1.280 | Only the words of a row say that a hook has blocked a prompt. | `format::transcript::item` |
//! | carried totals | 2.1.358 | A resumed session's totals go on from those of its last clean exit. | `agent::spend` |
//! | empty response | 2.1.358 | It asks a model that has said nothing to go on, once, within the same turn. | `session::conversation::turns` |
//! | copied requests | 2.1.358 | It also logs bare copies of its requests' messages, at times before the real rows. | `format::transcript::row` |
//!
//! These differences need no rule of their own, or only a small one.
//!
//! - In transcripts, 2.1.358 gives a main agent's responses `session_id`, the id that its process
//!   started with. It marks a fork's copies with `requestSessionId` or `forkedFrom`, and notes a
//!   leaf of zeros after a rewind. On 2.1.47 and 2.1.150, a file after a clear has `teamName` from
//!   its first row.
//! - In public sessions of 2.1.59 to 2.1.70, `progress` rows copy each response of a subagent into
//!   its parent's file. In those of 2.1.62 to 2.1.70, an automatic compaction can name a row that
//!   was never written.
//! - Headless 2.1.47 does not start one turn with all the lines that wait, ignores `"priority":
//!   "later"`, and records a prompt only with its first response.
//! - Headless 2.1.358 runs a subagent in the background unless its model says otherwise, and turns
//!   an image that it cannot read into a note in the line's echo.
//! - Of two `--settings`, 2.1.47 and 2.1.150 take the first and 2.1.358 the last. An
//!   `apply_flag_settings` request outranks both.
//! - On 2.1.150, a folder's trust also covers other repositories inside it, and a running client
//!   takes any word as a permission mode.
//! - A hook gets `CLAUDE_PROJECT_DIR`, `CLAUDE_CODE_SESSION_ID` except on 2.1.47, and `CLAUDE_PID`
//!   on 2.1.358. 2.1.47 takes no answers to a question from `PreToolUse`.

use std::time::Duration;

use crate::{
    json::Raw,
    model::{Member, TeamConfig},
};

/// How long after approving a shutdown a client may still write the config. In that time 2.1.47
/// can empty it, or write an old roster back.
pub(crate) const CONFIG_WRITES_AFTER_SHUTDOWN: Duration = Duration::from_millis(500);

/// How long after an event its row can still be missing from the transcript. The client was seen
/// to take about a third of this.
pub(crate) const TRANSCRIPT_DELAY: Duration = Duration::from_millis(300);

/// How long a client gets to be ready, unless the caller says otherwise. It first starts its servers.
pub(crate) const LONGEST_START: Duration = Duration::from_secs(60);

/// How long the client lets a hook run, unless its settings say otherwise.
pub(crate) const LONGEST_HOOK: Duration = Duration::from_secs(600);

/// How many messages in a row a session takes from one sender's address, and how often it then
/// takes another. It drops the rest.
pub(crate) const SOCKET_BURST: u32 = 30;
pub(crate) const SOCKET_INTERVAL: Duration = Duration::from_secs(2);

/// For how long a session drops a message with the same text as that sender's last one.
pub(crate) const REPEAT_WINDOW: Duration = Duration::from_secs(30);

/// How many messages wait for a busy session before it drops the next.
#[cfg(feature = "testing")]
pub(crate) const MOST_QUEUED: usize = 50;

/// How often in a row a stop hook can have a turn go on. The client then calls it a success.
#[cfg(feature = "testing")]
pub(crate) const MOST_STOP_BLOCKS: u32 = 8;

/// The release that a fake agent behaves as, and says that it is.
#[cfg(feature = "testing")]
pub(crate) const IMITATED: &str = "2.1.358";

/// A session drops a longer line, counted in UTF-16 units, and sends no notice of that.
pub(crate) const LONGEST_SOCKET_LINE: usize = 1 << 20;

/// How recent releases word a `plan_approval_response` for the model.
pub(crate) const PLAN_VERDICTS: [&str; 2] = ["[Plan Approved]", "[Plan Rejected]"];

/// Whether that release removes a message from its inbox as it takes it. Earlier ones mark it read.
pub(crate) fn drains_inbox(version: &str) -> bool {
    numbers(version).ge([2, 1, 160])
}

/// Whether that release puts a frame around mail from `user` to a teammate that runs inside it.
pub(crate) fn frames_users_mail(version: &str) -> bool {
    numbers(version).ge([2, 1, 198])
}

/// Whether that release gives a main agent's responses their whole count but a null `stop_reason`.
pub(crate) fn omits_stop_reason(version: &str) -> bool {
    is_before(version, [2, 1, 59])
}

/// Whether a session of that release has a record in the registry for as long as it runs.
pub(crate) fn keeps_a_record(version: &str) -> bool {
    !is_before(version, [2, 1, 75])
}

/// Whether that release can link an automatic compaction to a row that it never writes.
pub(crate) fn loses_compaction_links(version: &str) -> bool {
    is_before(version, [2, 1, 71])
}

/// Whether that release writes a typed `/compact` as a prompt before it runs (see "early command").
pub(crate) fn records_compact_early(version: &str) -> bool {
    !is_before(version, [2, 1, 203]) && is_before(version, [2, 1, 321])
}

/// Whether that release leaves a line that joined a running turn out of its transcript.
pub(crate) fn forgets_mid_turn_lines(version: &str) -> bool {
    is_before(version, [2, 1, 97])
}

/// Whether a headless client of that release tells of no turn's end while a subagent runs.
pub(crate) fn holds_results(version: &str) -> bool {
    is_before(version, [2, 1, 179])
}

/// What stands for the release of a client that refuses to name it (see "no version").
pub(crate) const UNNAMED: &str = "0";

/// Whether that release attaches files and runs commands for a prompt, even if it is told not to.
pub(crate) fn expands_every_prompt(version: &str) -> bool {
    is_before(version, [2, 1, 248])
}

/// Whether that release may drop a result's schema in silence, if it is bad or has a `format`.
pub(crate) fn can_ignore_a_schema(version: &str) -> bool {
    is_before(version, [2, 1, 205])
}

/// Whether a running client of that release would take that word for a permission mode, though it is none.
pub(crate) fn takes_unknown_mode(version: &str, mode: &str) -> bool {
    let known = ["acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "plan"];
    is_before(version, [2, 1, 213]) && !known.contains(&mode)
}

/// Whether that release records a call that was interrupted just as one that its user refused.
pub(crate) fn hides_interrupted_calls(version: &str) -> bool {
    is_before(version, [2, 1, 339])
}

/// Whether a record's `waitingFor` means a permission. Around 2.1.120 it is like `approve Bash`.
pub(crate) fn is_permission_dialog(waiting_for: &str) -> bool {
    waiting_for.contains("permission") || waiting_for.starts_with("approve ")
}

/// Whether a record's `waitingFor` can mean a dialog that its user has opened, as for `/rewind`.
pub(crate) fn is_own_dialog(waiting_for: &str) -> bool {
    waiting_for == "dialog open"
}

/// Whether a client's refusal of a control request says that it does not know the request.
pub(crate) fn is_unknown_request(refusal: &str) -> bool {
    refusal.starts_with("Unsupported control request")
}

/// How a client starts to say that it cannot resume a session.
pub(crate) const NO_CONVERSATION: &str = "No conversation found";

/// Without this variable, 2.1.47 gives a headless session no task tools.
pub(crate) const HEADLESS_TASK_TOOLS: &str = "CLAUDE_CODE_ENABLE_TASKS";

/// A client that names no release is taken for a recent one.
fn is_before(version: &str, release: [u32; 3]) -> bool {
    !version.is_empty() && numbers(version).lt(release)
}

fn numbers(version: &str) -> impl Iterator<Item = u32> {
    version.split('.').map_while(|part| part.parse().ok())
}

/// The name that recent releases give the team of that session.
pub(crate) fn implicit_team(session: &str) -> String {
    format!("session-{}", session.get(..8).unwrap_or(session))
}

/// The lead's name, if it reads no mail. The lead of an implicit team does only while it has a
/// teammate that it spawned, and only a client gives a member a backend.
pub(crate) fn lead_without_mail(config: &TeamConfig) -> Option<&str> {
    let names = config.lead_session_id.as_deref().map(implicit_team).zip(config.name.as_ref());
    let is_implicit = config.extra.contains_key("leadProcess")
        || names.is_some_and(|(implicit, own)| implicit == *own);
    let lead = config.lead().filter(|_| is_implicit)?;
    let is_spawned = |member: &Member| member.backend_type.is_some() && member.name != lead.name;
    (!config.members.iter().any(is_spawned)).then_some(&lead.name)
}

/// The cause and the remedy for mail to such a lead.
pub(crate) const LONE_LEAD: (&str, &str) = (
    "the lead reads no mail while it has no teammate that it spawned",
    "Send to the team's `live_session` from a `peer` instead, or have the lead spawn a teammate",
);

/// The turn without its first line, if that is the one that recent releases put before a lead's
/// mail. They also put a warning after the mail.
pub(crate) fn after_mail_introduction(turn: &str) -> Option<&str> {
    let (first, rest) = turn.split_once('\n')?;
    (first.starts_with("Another Claude session") && first.ends_with(':')).then_some(rest)
}

/// Recent releases show the model a placeholder for a request id that is not of their own shape.
pub(crate) fn shows_request_id(request_id: &str) -> bool {
    let mut parts = request_id.split('@').next().unwrap_or_default().split('-');
    let (kind, time) = (parts.next(), parts.next().and_then(|time| time.parse::<u64>().ok()));
    time.is_some() && (kind == Some("perm") || (parts.next().is_none() && request_id.contains('@')))
}

/// Recent releases follow a shutdown request with a paragraph on how to answer it.
pub(crate) fn drop_shutdown_instructions(text: &mut String) {
    if text.starts_with("{\"type\":\"shutdown_request\"")
        && let Some(payload) = Raw::leading(text.as_bytes())
    {
        let end = payload.span().end;
        if text[end..].starts_with("\n\nThis is a shutdown request") {
            text.truncate(end);
        }
    }
}
