//! Counting each response and each tool call once, however many rows and files repeat it.

use std::collections::{HashMap, HashSet, VecDeque};

use jiff::Timestamp;

use super::fingerprint;
use crate::{
    format::transcript::{row, row::Row},
    json::Raw,
    model::{Activity, ModelUsage},
};

pub(super) const ACTIVITIES: usize = 5;

#[derive(Default)]
pub(super) struct TokenCounts {
    pub(super) by_file_and_model: Vec<ModelCounts>,
    positions: HashMap<(usize, u64), u32>,
    /// Each response's account, and the largest counters seen for it.
    responses: HashMap<u64, (u32, [u32; 4])>,
    calls: HashSet<u64>,
}

/// The responses of one model that were first found in one file.
pub(super) struct ModelCounts {
    pub(super) file: usize,
    pub(super) model: String,
    pub(super) usage: ModelUsage,
    /// When the latest response came, and the whole input that it had.
    pub(super) latest: (Option<Timestamp>, u64),
}

impl TokenCounts {
    pub(super) fn take(&mut self, row: &Row<'_>, file: usize, time: Option<Timestamp>) {
        let Some((counters, id)) = row.counters().zip(row.response_id.or(row.uuid)) else { return };
        let (number, largest) =
            self.responses.entry(fingerprint(id.bytes())).or_insert_with(|| {
                let key = (file, fingerprint(row.model.map(|model| model.bytes())));
                let number = *self.positions.entry(key).or_insert_with(|| {
                    let model =
                        row.model.and_then(Raw::string).unwrap_or_else(|| "unknown".to_owned());
                    let usage = ModelUsage::default();
                    self.by_file_and_model.push(ModelCounts {
                        file,
                        model,
                        usage,
                        latest: (None, 0),
                    });
                    (self.by_file_and_model.len() - 1) as u32
                });
                self.by_file_and_model[number as usize].usage.requests += 1;
                (number, [0; 4])
            });
        let counts = &mut self.by_file_and_model[*number as usize];
        let sums = [
            &mut counts.usage.input_tokens,
            &mut counts.usage.output_tokens,
            &mut counts.usage.cache_creation_input_tokens,
            &mut counts.usage.cache_read_input_tokens,
        ];
        for ((sum, largest), counter) in sums.into_iter().zip(&mut *largest).zip(counters) {
            *sum += u64::from(counter.saturating_sub(*largest));
            *largest = counter.max(*largest);
        }
        if time >= counts.latest.0 {
            let [input, _, cache_creation, cache_read] = largest.map(u64::from);
            counts.latest = (time, input + cache_creation + cache_read);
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
