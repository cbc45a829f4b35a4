//! Inputs with structure, built from a fuzzer's bytes. Raw bytes would hardly ever pass the first parser.

mod choices;
mod root;
pub(crate) mod rows;
pub(crate) mod texts;

pub(crate) use self::{choices::Choices, root::Root};
