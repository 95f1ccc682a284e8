//! Changes that respect an input's structure, so that most get past its reader.
//!
//! Each kind of damage gives `None` for some share of its throws, which are left to changes of single bytes.

mod module;
mod text;

pub use self::module::module;
pub use self::text::text;
use super::properties::read_module;

/// Seeded choices.
pub struct Dice(u64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    /// Zero if `limit` is.
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit.max(1)
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let choices: Vec<T> = choices.into_iter().collect();
        let at = self.below(choices.len());
        choices.into_iter().nth(at)
    }
}
