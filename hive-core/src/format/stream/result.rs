//! How a headless client's turn has ended, and what it has spent.

use serde_json::Value;

use super::control::denial;
use crate::{
    format::transcript::{
        item::CUT_RESPONSES,
        spend::{Tokens, session_tokens},
    },
    json::{self, Raw},
    model::Denial,
};

#[derive(Debug, PartialEq)]
pub(crate) struct TurnResult {
    pub(crate) ending: TurnEnding,
    /// The turn's last words, or the error.
    pub(crate) text: String,
    /// What the model has delivered for the schema.
    pub(crate) value: Option<Value>,
    pub(crate) denials: Vec<Denial>,
    /// What the turn's own responses have spent.
    pub(crate) turn_tokens: u64,
    /// The session's totals, with its subagents and side requests. Some releases carry them across
    /// a resume, and some across a clear.
    pub(crate) tokens: u64,
    pub(crate) dollars: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TurnEnding {
    Completed,
    /// Only the program knows whether it asked for that.
    CutShort,
    Failed,
    /// The client calls it a success, but a hook or a limit has ended it, as that word says.
    Halted(String),
    OverBudget,
}

impl TurnResult {
    /// For a turn that has ended with those words, and has got no result.
    pub(crate) fn of_words(text: String) -> Self {
        let (value, denials, turn_tokens, tokens, dollars) = Default::default();
        Self { ending: TurnEnding::Completed, text, value, denials, turn_tokens, tokens, dollars }
    }

    pub(super) fn read(subtype: &str, row: Raw<'_>) -> Self {
        let ending = match subtype {
            "success" if !row.is_true_at("is_error") => {
                let halt = row.string_at("terminal_reason").filter(|reason| reason != "completed");
                let is_cut = |reason: &String| CUT_RESPONSES.contains(&reason.as_str());
                let limit = row.string_at("stop_reason").filter(is_cut);
                halt.or(limit).map_or(TurnEnding::Completed, TurnEnding::Halted)
            }
            "error_during_execution" => TurnEnding::CutShort,
            "error_max_budget_usd" => TurnEnding::OverBudget,
            _ => TurnEnding::Failed,
        };
        let dollars = row.number_at("total_cost_usd").filter(|it: &f64| it.is_finite());
        let unexplained = if subtype == "success" { "" } else { subtype };
        let value = row.get("structured_output").filter(|it| !it.is_null()).map(Raw::to_value);
        Self {
            ending,
            text: last_words(row, value.as_ref()).unwrap_or_else(|| unexplained.to_owned()),
            value,
            denials: row.items_at("permission_denials").map(denial).collect(),
            turn_tokens: Tokens::in_usage_of(row).usage().total(),
            tokens: session_tokens(row),
            dollars: dollars.unwrap_or_default(),
        }
    }
}

/// The model's text, or else its structured output, or else the errors.
fn last_words(row: Raw<'_>, value: Option<&Value>) -> Option<String> {
    let errors = Vec::from_iter(row.items_at("errors").filter_map(Raw::string)).join("\n");
    let words = row.text_at("result").or_else(|| value.map(json::compact));
    words.or(Some(errors).filter(|errors| !errors.is_empty()))
}
