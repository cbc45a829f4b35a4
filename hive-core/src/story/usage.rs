//! Token spend, by member and by model.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{ledger::ACTIVITIES, owners::Owner, reader::Reader, source::Source};
use crate::{Error, ErrorKind, Problem, Result, Team, store::Operation};

/// What a whole team has spent.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct UsageReport {
    /// Everyone on the roster or with a transcript, the lead included.
    pub members: BTreeMap<String, Usage>,
    /// The helpers that members started, together. They are not counted under the members.
    pub subagents: Usage,
    /// The transcripts of teammates who could not be identified.
    pub unattributed: Usage,
    /// All of the above.
    pub total: Usage,
    /// What could not be read or attributed.
    pub problems: Vec<Problem>,
}

/// What one agent, or a group of them, has spent and done.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Usage {
    /// Responses received.
    pub requests: u64,
    /// Input that no cache held.
    pub input_tokens: u64,
    /// Output.
    pub output_tokens: u64,
    /// Input written to the cache.
    pub cache_creation_input_tokens: u64,
    /// Input read from the cache.
    pub cache_read_input_tokens: u64,
    /// The same counters, by model.
    pub models: BTreeMap<String, ModelUsage>,
    /// The latest input, cached or not, plus all output: the client's figure, which is not spend.
    pub progress_tokens: u64,
    /// Tools called.
    pub tool_uses: u64,
    /// The last five of those calls, oldest first.
    pub activities: Vec<Activity>,
}

/// What was spent on one model.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct ModelUsage {
    /// Responses received.
    pub requests: u64,
    /// Input that no cache held.
    pub input_tokens: u64,
    /// Output.
    pub output_tokens: u64,
    /// Input written to the cache.
    pub cache_creation_input_tokens: u64,
    /// Input read from the cache.
    pub cache_read_input_tokens: u64,
}

/// One tool call.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Activity {
    /// The tool's name.
    pub tool: String,
    /// The first line of its description, command, file, pattern, address, query or recipient.
    pub subject: Option<String>,
    /// When it was called.
    pub timestamp: Option<Timestamp>,
}

/// What a million tokens of one model cost, in any currency.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Price {
    /// Input that no cache held.
    pub input: f64,
    /// Output.
    pub output: f64,
    /// Input written to the cache.
    pub cache_creation: f64,
    /// Input read from the cache.
    pub cache_read: f64,
}

impl Price {
    /// The four prices.
    pub fn new(input: f64, output: f64, cache_creation: f64, cache_read: f64) -> Self {
        Self { input, output, cache_creation, cache_read }
    }
}

/// Prices by model. Hive knows none itself.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Prices(BTreeMap<String, Price>);

impl Prices {
    /// No prices.
    pub fn new() -> Self {
        Self::default()
    }

    /// The price of that model, and of its dated releases such as `<name>-20250929`.
    pub fn model(mut self, name: impl Into<String>, price: Price) -> Self {
        self.0.insert(name.into(), price);
        self
    }

    fn of(&self, model: &str) -> Result<Price> {
        let is_date =
            |text: &str| text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_digit());
        let undated = model.rsplit_once('-').filter(|(_, date)| is_date(date));
        let price = self.0.get(model).or_else(|| self.0.get(undated?.0)).ok_or_else(|| {
            let reason = format!("there is no price for the model {model:?}");
            Error::new(ErrorKind::NotFound, reason, "Add one to the prices")
        })?;
        let parts = [price.input, price.output, price.cache_creation, price.cache_read];
        if parts.iter().all(|part| part.is_finite() && *part >= 0.0) {
            return Ok(*price);
        }
        let reason = format!("a price for the model {model:?} is negative or not a number");
        Err(Error::invalid(reason, "Give what a million tokens cost"))
    }
}

impl ModelUsage {
    /// What it cost at that price.
    pub fn cost(&self, price: &Price) -> f64 {
        let cost = self.input_tokens as f64 * price.input
            + self.output_tokens as f64 * price.output
            + self.cache_creation_input_tokens as f64 * price.cache_creation
            + self.cache_read_input_tokens as f64 * price.cache_read;
        cost / 1e6
    }
}

impl Usage {
    /// What it cost at those prices.
    ///
    /// # Errors
    ///
    /// `not_found`, naming the model, if one that was used has no price. `invalid_input` if its
    /// price is negative or not a number.
    pub fn cost(&self, prices: &Prices) -> Result<f64> {
        self.models
            .iter()
            .try_fold(0.0, |sum, (model, used)| Ok(sum + used.cost(&prices.of(model)?)))
    }

    fn add_tokens(&mut self, model: &str, more: &ModelUsage) {
        let of_model = self.models.entry(model.to_owned()).or_default();
        macro_rules! add {
            ($($counter:ident),*) => {$(
                self.$counter += more.$counter;
                of_model.$counter += more.$counter;
            )*};
        }
        add!(requests, input_tokens, output_tokens);
        add!(cache_creation_input_tokens, cache_read_input_tokens);
        self.progress_tokens += more.output_tokens;
    }

    fn add_tools<'a>(&mut self, count: u64, latest: impl Iterator<Item = &'a Activity>) {
        self.tool_uses += count;
        self.activities.extend(latest.cloned());
        self.activities.sort_by_key(|activity| activity.timestamp);
        self.activities.drain(..self.activities.len().saturating_sub(ACTIVITIES));
    }
}

impl UsageReport {
    pub(super) fn read(source: Source<'_>, op: Operation<'_>) -> Result<Self> {
        Ok(Self::of(&source.refresh(op, false)?.reader))
    }

    /// The members' part alone, which has no place for problems.
    pub(super) fn of_members(
        source: Source<'_>,
        op: Operation<'_>,
    ) -> Result<BTreeMap<String, Usage>> {
        let reader = &source.refresh(op, false)?.reader;
        reader.check_readable().map(|()| Self::of(reader).members)
    }

    fn of(reader: &Reader) -> Self {
        let roster = reader.scope.roster.iter().map(|name| (name.clone(), Usage::default()));
        let mut team =
            Self { members: roster.collect(), problems: reader.problems(), ..Self::default() };
        for (_, file) in reader.own_files() {
            let tools = &file.notes.tools;
            team.change(&file.owner, |usage| usage.add_tools(tools.count, tools.latest.iter()));
        }
        // A member has one latest input, however many files. Any other file is an agent of its own.
        let mut latest = BTreeMap::new();
        for account in &reader.shared.ledger.accounts {
            let owner = &reader.files[account.file].owner;
            team.change(owner, |usage| usage.add_tokens(&account.model, &account.usage));
            let agent = owner.name().ok_or(account.file);
            let (_, input) = latest.entry(agent).or_insert((owner, account.latest));
            *input = account.latest.max(*input);
        }
        for (owner, (_, input)) in latest.into_values() {
            team.change(owner, |usage| usage.progress_tokens += input);
        }
        team
    }

    /// Changes the owner's usage and the total.
    fn change(&mut self, owner: &Owner, change: impl Fn(&mut Usage)) {
        change(match owner {
            Owner::Member(name) => self.members.entry(name.clone()).or_default(),
            Owner::Subagent => &mut self.subagents,
            Owner::Unknown => &mut self.unattributed,
            Owner::OtherTeam => return,
        });
        change(&mut self.total);
    }
}

impl Team {
    /// What each member has spent, by the transcripts. A later call reads only what is new.
    ///
    /// # Errors
    ///
    /// `not_found` if the team has ended: use [`Hive::session`](crate::Hive::session) then.
    pub fn usage(&self) -> Result<BTreeMap<String, Usage>> {
        UsageReport::of_members(Source::Team(self), self.store.begin())
    }

    /// [`usage`](Self::usage), with the subagents', the total, and what could not be attributed.
    pub fn usage_report(&self) -> Result<UsageReport> {
        UsageReport::read(Source::Team(self), self.store.begin())
    }
}
