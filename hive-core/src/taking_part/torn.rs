//! Mending a config that 2.1.47 left empty, or wrote in place twice at once.

use crate::{
    Result, Team,
    documents::Unparsed,
    format::json::Scanner,
    store::{Operation, Write},
};

/// The texts differ only in a few keys such as `isActive`. Anything longer may be worth keeping.
const LONGEST_LEFTOVER: usize = 128;

impl Team {
    /// Puts `last` in the place of an empty config. From a torn one, cuts off the end of the longer
    /// text, where it shows behind the whole of the shorter one.
    pub(super) fn mend_config(&self, op: Operation<'_>, last: &[u8]) -> Result<()> {
        op.write(Write::synced(&self.home.config_turn()), |plan| {
            plan.lock(&self.home.config);
            let file = &plan.load::<Unparsed>(&self.home.config)?.file;
            let is_empty = file.exists() && file.bytes().is_empty();
            let mended = if is_empty { Some(last) } else { whole_part(file.bytes()) };
            mended.map_or(Ok(()), |text| plan.put(file, &[text]))
        })
    }
}

fn whole_part(text: &[u8]) -> Option<&[u8]> {
    let first = Scanner::new(text, usize::MAX).value().ok()?;
    let (whole, rest) = text.split_at(first.span().end);
    let is_leftover = rest.len() <= LONGEST_LEFTOVER && rest.ends_with(b"}");
    (is_leftover && first.get("members").is_some()).then_some(whole)
}
