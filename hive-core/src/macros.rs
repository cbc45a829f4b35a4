//! Methods that many types share.

/// `with_timeout` and `with_cancel`, for a handle whose store is at those fields.
macro_rules! wait_controls {
    ($($field:ident).+) => {
        /// The same handle, but its calls wait at most this long for locks. `None` is the default.
        #[must_use]
        pub fn with_timeout(&self, timeout: impl Into<Option<std::time::Duration>>) -> Self {
            let mut handle = self.clone();
            handle.$($field).+.options.timeout = timeout.into();
            handle
        }

        /// The same handle, but its waits end as `cancelled` once the token is cancelled.
        #[must_use]
        pub fn with_cancel(&self, token: &$crate::CancelToken) -> Self {
            let mut handle = self.clone();
            handle.$($field).+.cancel = Some(token.clone());
            handle
        }
    };
}
