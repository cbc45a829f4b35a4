//! How a headless client's turn has ended, and what it has spent.

use super::{flag, text};
use crate::{
    format::transcript::{
        item::CUT_RESPONSES,
        spend::{Tokens, session_tokens},
    },
    json::{self, Raw},
};

#[derive(Debug, PartialEq)]
pub(crate) struct TurnResult {
    pub(crate) ending: TurnEnding,
    /// The turn's last words, or the error.
    pub(crate) text: String,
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
    pub(super) fn read(subtype: &str, row: Raw<'_>) -> Self {
        let ending = match subtype {
            "success" if flag(row, "is_error") != Some(true) => {
                let halt = text(row, "terminal_reason").filter(|reason| reason != "completed");
                let limit = text(row, "stop_reason").filter(|it| CUT_RESPONSES.contains(&&**it));
                halt.or(limit).map_or(TurnEnding::Completed, TurnEnding::Halted)
            }
            "error_during_execution" => TurnEnding::CutShort,
            "error_max_budget_usd" => TurnEnding::OverBudget,
            _ => TurnEnding::Failed,
        };
        let errors =
            row.get("errors").into_iter().flat_map(|it| it.items()).filter_map(Raw::string);
        let errors = Some(Vec::from_iter(errors).join("\n")).filter(|it| !it.is_empty());
        let dollars = row.get("total_cost_usd").and_then(|it| it.as_number::<f64>());
        let value = || {
            Some(json::compact(
                &row.get("structured_output").filter(|it| !it.is_null())?.to_value(),
            ))
        };
        let words = text(row, "result").filter(|it| !it.is_empty()).or_else(value).or(errors);
        Self {
            ending,
            text: words.unwrap_or_else(|| {
                if subtype == "success" { String::new() } else { subtype.to_owned() }
            }),
            turn_tokens: Tokens::in_usage_of(row).usage().total(),
            tokens: session_tokens(row),
            dollars: dollars.filter(|it| it.is_finite()).unwrap_or_default(),
        }
    }
}
