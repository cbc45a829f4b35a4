//! Counting each response and each tool call once, however many rows and files repeat it.

use std::collections::{HashMap, HashSet, VecDeque};

use jiff::Timestamp;

use super::{Activity, ModelUsage, fingerprint};
use crate::format::{
    json::Raw,
    transcript::row::{self, Row},
};

pub(super) const ACTIVITIES: usize = 5;

#[derive(Default)]
pub(super) struct Ledger {
    pub(super) accounts: Vec<Account>,
    account_of: HashMap<(usize, u64), u32>,
    /// Each response's account, and the largest counters seen for it.
    responses: HashMap<u64, (u32, [u32; 4])>,
    calls: HashSet<u64>,
}

/// The responses of one model that were first found in one file.
pub(super) struct Account {
    pub(super) file: usize,
    pub(super) model: String,
    pub(super) usage: ModelUsage,
    /// When the latest response came, and the whole input that it had.
    pub(super) latest: (Option<Timestamp>, u64),
}

impl Ledger {
    pub(super) fn take(&mut self, row: &Row<'_>, file: usize, time: Option<Timestamp>) {
        let Some((counters, id)) = row.counters().zip(row.response_id.or(row.uuid)) else { return };
        let (number, largest) =
            self.responses.entry(fingerprint(id.bytes())).or_insert_with(|| {
                let key = (file, fingerprint(row.model.map(|model| model.bytes())));
                let number = *self.account_of.entry(key).or_insert_with(|| {
                    let model =
                        row.model.and_then(Raw::string).unwrap_or_else(|| "unknown".to_owned());
                    let usage = ModelUsage::default();
                    self.accounts.push(Account { file, model, usage, latest: (None, 0) });
                    (self.accounts.len() - 1) as u32
                });
                self.accounts[number as usize].usage.requests += 1;
                (number, [0; 4])
            });
        let account = &mut self.accounts[*number as usize];
        let sums = [
            &mut account.usage.input_tokens,
            &mut account.usage.output_tokens,
            &mut account.usage.cache_creation_input_tokens,
            &mut account.usage.cache_read_input_tokens,
        ];
        for ((sum, largest), counter) in sums.into_iter().zip(&mut *largest).zip(counters) {
            *sum += u64::from(counter.saturating_sub(*largest));
            *largest = counter.max(*largest);
        }
        if time >= account.latest.0 {
            let [input, _, cache_creation, cache_read] = largest.map(u64::from);
            account.latest = (time, input + cache_creation + cache_read);
        }
    }

    pub(super) fn is_new_call(&mut self, id: u64) -> bool {
        self.calls.insert(id)
    }
}

/// The tool calls that were first found in one file.
#[derive(Default)]
pub(super) struct Tools {
    pub(super) count: u64,
    pub(super) latest: VecDeque<Activity>,
}

impl Tools {
    pub(super) fn take(&mut self, tool: &str, input: Raw<'_>, timestamp: Option<Timestamp>) {
        self.count += 1;
        if self.latest.len() == ACTIVITIES {
            self.latest.pop_front();
        }
        let activity = Activity { tool: tool.to_owned(), subject: row::subject(input), timestamp };
        self.latest.push_back(activity);
    }
}
