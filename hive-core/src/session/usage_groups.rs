//! The root's spend by day, folder, model or session.

use std::{
    collections::{BTreeMap, HashSet},
    path::Path,
};

use jiff::{Timestamp, civil::Date, fmt::temporal::DateTimeParser, tz::TimeZone};

use super::index::Index;
use crate::{
    clock,
    error::{Error, Result},
    model::{Listing, Usage, UsageGroup, UsageKey, UsageQuery, UsageTier},
    store::Operation,
};

/// One of the things that a group's responses have in common.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum KeyValue<'a> {
    Day(Option<Date>),
    Folder(Option<&'a Path>),
    Model(&'a str),
    Session(&'a str),
}

impl Index {
    pub(crate) fn usage_groups(
        &self,
        op: Operation<'_>,
        query: &UsageQuery,
    ) -> Result<Listing<UsageGroup>> {
        let zone = time_zone(query)?;
        let reader = &mut *self.read_all(op)?;
        let problems =
            reader.usage_by_session().into_values().flat_map(|usage| usage.problems).collect();
        let mut groups = BTreeMap::<Vec<KeyValue<'_>>, Usage>::new();
        let (mut values, mut tier) = (Vec::new(), UsageTier::default());
        let mut keys = HashSet::new();
        let by = Vec::from_iter(query.by.iter().filter(|key| keys.insert(*key)));
        if by.is_empty() {
            groups.insert(Vec::new(), Usage::default());
        }
        for (number, response) in reader.counts.responses() {
            let time = (response.millis != 0).then(|| clock::from_millisecond(response.millis));
            let is_before = |until: Timestamp| time.is_some_and(|time| time < until);
            if time < query.since || !query.until.is_none_or(is_before) {
                continue;
            }
            let file = &reader.files[number];
            let main =
                reader.main_of(&file.session).filter(|main| main.view.is_there()).unwrap_or(file);
            values.clear();
            values.extend(by.iter().map(|key| match key {
                UsageKey::Day => KeyValue::Day(time.map(|time| zone.to_datetime(time).date())),
                UsageKey::Folder => KeyValue::Folder(main.view.facts.head.cwd.as_deref()),
                UsageKey::Model => KeyValue::Model(&response.model),
                UsageKey::Session => KeyValue::Session(file.session_id()),
            }));
            tier.model.replace_range(.., &response.model);
            ((tier.fast, tier.us_only, tier.input_above), tier.usage) =
                (response.tokens.tier(), response.tokens.usage());
            match groups.get_mut(&values) {
                Some(usage) => usage.add(&tier),
                None => groups.entry(values.clone()).or_default().add(&tier),
            }
        }
        let entries =
            groups.into_iter().map(|(values, usage)| group(&values, usage, query)).collect();
        Ok(Listing { entries, problems })
    }
}

fn time_zone(query: &UsageQuery) -> Result<TimeZone> {
    let zone = match &query.time_zone {
        Some(name) => DateTimeParser::new().parse_time_zone(name),
        None if query.by.contains(&UsageKey::Day) => Ok(TimeZone::system()),
        None => Ok(TimeZone::UTC),
    };
    zone.map_err(|error| {
        let reason = format!("the time zone cannot be used: {:.300}", error.to_string());
        Error::invalid(reason, "Give a name such as Europe/Oslo, or an offset such as +05:30")
    })
}

fn group(values: &[KeyValue<'_>], usage: Usage, query: &UsageQuery) -> UsageGroup {
    let (cost, unpriced) = query
        .prices
        .as_ref()
        .map(|it| usage.cost_report(it))
        .map(|it| (it.total, it.unpriced))
        .unzip();
    let mut group = UsageGroup {
        requests: usage.requests,
        input_tokens: usage.input_tokens,
        output_tokens: usage.output_tokens,
        cache_creation_input_tokens: usage.cache_creation_input_tokens,
        cache_read_input_tokens: usage.cache_read_input_tokens,
        total_tokens: usage.models.values().map(|it| it.total()).sum(),
        models: usage.models,
        cost,
        unpriced: unpriced.unwrap_or_default(),
        ..UsageGroup::default()
    };
    for value in values {
        match *value {
            KeyValue::Day(day) => group.day = day.map(|day| day.to_string()),
            KeyValue::Folder(folder) => group.folder = folder.map(Into::into),
            KeyValue::Model(model) => group.model = Some(model.into()),
            KeyValue::Session(id) => group.session_id = Some(id.into()),
        }
    }
    group
}
