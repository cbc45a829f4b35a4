//! `members.meta.json`: the roster that desktop apps keep, of members whom the config may lack.

use super::encoding;
use crate::{
    error::{Error, Result},
    json,
    limits::Limits,
    model::Member,
};

/// The members that the app has not removed.
#[derive(Clone, Default)]
pub(crate) struct AppRoster(pub(crate) Vec<Member>);

impl AppRoster {
    pub(crate) fn parse(bytes: &[u8], limits: &Limits) -> Result<Self> {
        let text = encoding::decode(bytes)?;
        let members = json::parse(&text, limits.depth)?.get("members").filter(|it| it.is_array());
        let members = members.ok_or_else(|| Error::corrupt("it has no `members` array"))?;
        let present =
            members.items().filter(|it| it.get("removedAt").is_none_or(|at| at.is_null()));
        Ok(Self(present.filter_map(Member::decode).collect()))
    }
}
