//! The options of the test kit.

use super::reflect::*;
use crate::json::Object;

builder! {
    /// The details of a fake agent's tool call.
    #[derive(Default)]
    pub struct FakeCallOptions {
        /// The tool's input.
        input: Object,
        /// What the tool gives back. The default is an empty text.
        result: Option<String>,
        /// Whether that result is an error.
        is_error: bool,
        /// Whether it asks its lead first, and waits for the answer.
        needs_permission: bool,
        /// What the client's safety check objects to. A spawned agent then asks its lead, with that warning.
        safety_warning: Option<String>,
    }
}

builder! {
    /// What one response of a fake agent spends.
    #[derive(Copy, Default)]
    pub struct FakeSpend {
        /// The default is 100.
        input_tokens: Option<u64>,
        /// The default is 10.
        output_tokens: Option<u64>,
        /// What a spawned agent's client says that it cost. The default is 0.
        dollars: Option<f64>,
    }
}

impl FakeSpend {
    /// The input and the output.
    pub(crate) fn tokens(&self) -> [u64; 2] {
        [self.input_tokens.unwrap_or(100), self.output_tokens.unwrap_or(10)]
    }
}
