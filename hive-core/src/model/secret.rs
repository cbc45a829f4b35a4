//! Options that can hold a key or a token, and so show no value in `Debug` output.

use std::{collections::BTreeMap, fmt};

use super::reflect::*;

/// A text that can be a secret.
#[derive(Clone, PartialEq, serde::Deserialize)]
#[serde(transparent)]
pub(crate) struct Secret(pub(crate) String);

reflect!(Secret: Shape::Text, |secret| View::Text(&secret.0));

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>")
    }
}

/// Variables for an environment. `Debug` shows their names.
#[derive(Clone, Default, serde::Deserialize)]
#[serde(transparent)]
pub(crate) struct Variables(pub(crate) BTreeMap<String, String>);

reflect!(Variables: Shape::Map(&String::SHAPE), |variables| variables.0.view());

impl fmt::Debug for Variables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
