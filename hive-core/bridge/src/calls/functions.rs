//! The calls that belong to no handle.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use hive_core::{
    BackgroundKind, CostReport, Hive, Hook, HookOutcome, HookResponse, LiveSession, ModelUsage,
    OnCrash, Payload, Price, Prices, RunReport, RunResult, ScratchRoot, Task, TaskNotification,
    Team, TimelineReport, Usage,
};

use crate::{
    args::{ClientText, Next, UsedPrices},
    handle::Handle,
    options::HiveOptions,
    reply::{Output, Reply},
    table::Type,
};

/// A `Hive`, with the timeout that every handle made from it inherits.
struct Root(Hive, Option<Duration>);

impl Output<Handle> for Root {
    const TYPE: Type = <Hive as Output<_>>::TYPE;

    fn reply(self) -> Reply {
        Reply::Handle(Handle::new(self.0).with_timeout(self.1))
    }
}

calls! {
    MODULE = Module(_module: &()) {
        /// Opens `root`, else `CLAUDE_CONFIG_DIR`, else `~/.claude`.
        Constructor open(root: Next<PathBuf>, options: HiveOptions) -> Root => match root.0 {
            Some(root) => Root(Hive::open_with(root, options.core)?, options.timeout),
            None => Root(Hive::discover_with(options.core)?, options.timeout),
        },
        /// Makes an empty root in the system's temporary folder.
        Constructor make_scratch_root() -> ScratchRoot => ScratchRoot::new()?,
        Now version() -> String [is_private: true] => env!("CARGO_PKG_VERSION").into(),

        Now refuse_value(result: RunResult, cause: String) -> () [is_private: true]
            => Err(result.with_wrong_value(&cause))?,

        /// Reads a message's text. `None` unless it is a JSON object with a `type`.
        Now parse_payload(text: String) -> Option<Payload>
            [method: Some(("Payload", "parse"))] => Payload::parse(&text),
        /// The compact JSON that goes in a message's text.
        Now payload_to_text(payload: Payload) -> String
            [method: Some(("Payload", "to_text"))] => payload.to_text(),
        /// One turn for a client that runs with `--input-format stream-json`, with its newline.
        ///
        /// `@path` in it attaches that file without asking, so give it only the user's own words.
        Now user_line(text: String) -> String => hive_core::user_line(&text),

        /// Reads what the client wrote to a hook's standard input.
        Now parse_hook(input: ClientText) -> Hook
            [method: Some(("Hook", "parse")), is_private: true] => Hook::parse(input.0)?,
        Now hook_input_limit() -> usize [is_private: true] => Hook::MAX_INPUT_BYTES,
        /// The root of the client that ran the hook.
        Now hook_hive(hook: Hook) -> Hive
            [method: Some(("Hook", "hive")), is_private: true] => hook.hive()?,
        /// The team that it refers to. `None` for a session that is in no team.
        Io hook_team(hook: Hook) -> Option<Team>
            [method: Some(("Hook", "team")), is_private: true] => hook.team()?,
        /// The task that it refers to, as it is in its file now.
        Io hook_task(hook: Hook) -> Option<Task>
            [method: Some(("Hook", "task")), is_private: true] => hook.task()?,
        /// The running session that ran the hook. `None` if it has no record.
        Io hook_live_session(hook: Hook) -> Option<LiveSession>
            [method: Some(("Hook", "live_session")), is_private: true] => hook.live_session()?,
        /// How the client must be told of that verdict on this input. An approval that leaves a
        /// question unanswered is a failure of the hook, which leaves the dialog to the user.
        Now hook_response_to(hook: Hook, outcome: HookOutcome) -> HookResponse
            [method: Some(("Hook", "response")), is_private: true] => hook.response(&outcome),
        /// Gives the user's permission, so that no dialog stays up. If the call asks questions,
        /// `answers` has an option's label or any text for each.
        Now approve(answers: Next<BTreeMap<String, String>>) -> HookOutcome
            [method: Some(("HookOutcome", "approve")), is_private: true]
            => HookOutcome::Approve(answers.0.unwrap_or_default()),
        /// Raises no objection. If the client would ask its user for permission, it still does.
        Now allow() -> HookOutcome
            [method: Some(("HookOutcome", "allow")), is_private: true] => HookOutcome::Allow,
        /// Refuses the task event or the tool call, or keeps the teammate working, and says why.
        Now block(feedback: String) -> HookOutcome
            [method: Some(("HookOutcome", "block")), is_private: true] => HookOutcome::Block(feedback),
        /// Lets the teammate's turn end. A task event or a tool call is blocked.
        Now stop(reason: String) -> HookOutcome
            [method: Some(("HookOutcome", "stop")), is_private: true] => HookOutcome::Stop(reason),
        /// How the client must be told of the verdict, in answer to that event. To approve a question
        /// or a plan, use the hook's own `response`, which has the call's input.
        Now hook_response(outcome: HookOutcome, event: String) -> HookResponse
            [method: Some(("HookOutcome", "response"))] => outcome.response(&(*event).into()),
        Now crash_response(on_crash: String, event: String, failure: String) -> HookResponse
            [is_private: true] => {
            // A gate with a misspelt option is one more broken gate, so it blocks.
            on_crash.parse().unwrap_or(OnCrash::Block).response_to(&(*event).into(), &failure)
        },

        /// What the usage cost. A model's price also holds for its dated releases.
        Now cost(usage: Usage, prices: UsedPrices) -> f64
            [method: Some(("Usage", "cost"))] => usage.cost(&prices.0)?,
        /// What each model cost, and which of them could not be priced in full.
        Now cost_report(usage: Usage, prices: UsedPrices) -> CostReport
            [method: Some(("Usage", "cost_report"))] => usage.cost_report(&prices.0),
        Now price_names(models: Vec<String>) -> Vec<String> [is_private: true]
            => models.iter().flat_map(|model| Prices::names_for(model)).map(String::from).collect(),
        /// The prices, in dollars, in the text of LiteLLM's `model_prices_and_context_window.json`.
        Now prices_from_litellm(table: ClientText) -> Prices => Prices::from_litellm(table.0)?,
        /// What the use of one model cost at that price's standard rates.
        Now model_cost(usage: ModelUsage, price: Price) -> f64
            [method: Some(("ModelUsage", "cost"))] => usage.cost(&price),
        /// A timeline's report as Markdown, in which no name, subject or path can become markup.
        Now report_to_markdown(report: TimelineReport) -> String
            [method: Some(("TimelineReport", "to_markdown"))] => report.to_markdown(),
        /// A run's report as Markdown with a Mermaid graph, in which no subject, result or reason can
        /// become markup.
        Now run_report_to_markdown(report: RunReport) -> String
            [method: Some(("RunReport", "to_markdown"))] => report.to_markdown(),
        /// The notifications in a text, in any release's spelling.
        Now parse_notifications(text: String) -> Vec<TaskNotification>
            [method: Some(("TaskNotification", "parse"))] => TaskNotification::parse(&text),
        /// The tag, escaped so that no field can close it or forge another.
        Now notification_to_text(notification: TaskNotification) -> String
            [method: Some(("TaskNotification", "to_text"))] => notification.to_text(),
        /// The kind that a background task's id stands for, such as `local_bash`.
        Now background_kind(id: String) -> BackgroundKind => BackgroundKind::of_id(&id),
    }
}
