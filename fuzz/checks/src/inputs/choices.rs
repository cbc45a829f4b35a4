//! A fuzzer's bytes, read as a series of choices.

/// When the bytes run out, every choice is the first, so that should be the plainest.
pub(crate) struct Choices<'a>(&'a [u8]);

impl<'a> Choices<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// That many bytes, or all that are left.
    pub(crate) fn bytes(&mut self, count: usize) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(count.min(self.0.len()));
        taken
    }

    pub(crate) fn number(&mut self, bytes: usize) -> u64 {
        self.bytes(bytes).iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
    }

    pub(crate) fn below(&mut self, end: usize) -> usize {
        self.number(if end <= 256 { 1 } else { 3 }) as usize % end
    }

    pub(crate) fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    pub(crate) fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// Mostly small, and sometimes at the edge of a type.
    pub(crate) fn count(&mut self) -> u64 {
        match self.one_in(8) {
            true => self.pick(&[u32::MAX.into(), 1 << 32, 1 << 53, i64::MAX as u64, u64::MAX]),
            false => self.number(1),
        }
    }

    /// Any finite one but minus zero, which JavaScript writes as zero.
    pub(crate) fn float(&mut self) -> f64 {
        Some(f64::from_bits(self.number(8))).filter(|it| it.is_finite()).unwrap_or(0.1) + 0.0
    }
}
