//! Telling of each token once. A response has several rows, and their copies in other files can have
//! higher counts and be read first.

use std::collections::HashMap;

use crate::{
    format::journal::SourceKey,
    model::{EntryKind, ModelUsage},
    transcripts::index::responses::{Response, Spend},
};

#[derive(Default)]
pub(super) struct SpendChanges {
    responses: HashMap<u64, CountedResponse>,
    /// What an earlier reader has told of the responses that this one has not come to.
    told_earlier: HashMap<SourceKey, ModelUsage>,
}

struct CountedResponse {
    /// That of its first row, since a response's own key holds only within one build of Hive.
    key: Option<SourceKey>,
    spend: Spend,
    told: ModelUsage,
}

impl SpendChanges {
    pub(super) fn restore(&mut self, key: SourceKey, usage: ModelUsage) {
        let told = self.told_earlier.entry(key).or_default();
        *told = told.zip(usage, u64::saturating_add);
    }

    /// Notes a response that counts for another session.
    pub(super) fn pass_over(&mut self, response: &Response) {
        let known = merge(&mut self.responses, response);
        known.told = known.told.zip(known.spend.usage(), u64::max);
    }

    /// The entry for what is new in that row of the response, with the response's key.
    pub(super) fn take(
        &mut self,
        row: SourceKey,
        response: &Response,
    ) -> Option<(SourceKey, EntryKind)> {
        let known = merge(&mut self.responses, response);
        let key = *known.key.get_or_insert(row);
        let earlier = self.told_earlier.remove(&key).unwrap_or_default();
        let (told, total) = (known.told.zip(earlier, u64::saturating_add), known.spend.usage());
        known.told = told.zip(total, u64::max);
        let usage = total.zip(told, u64::saturating_sub);
        let (model, fast, us_only, input_above) = known.spend.tier();
        (usage != ModelUsage::default()).then(|| {
            (key, EntryKind::Spend { model: model.to_owned(), usage, fast, us_only, input_above })
        })
    }
}

fn merge<'a>(
    responses: &'a mut HashMap<u64, CountedResponse>,
    response: &Response,
) -> &'a mut CountedResponse {
    let new = || CountedResponse {
        key: None,
        spend: response.spend.clone(),
        told: ModelUsage::default(),
    };
    let known = responses.entry(response.key).or_insert_with(new);
    known.spend.merge(&response.spend);
    known
}
