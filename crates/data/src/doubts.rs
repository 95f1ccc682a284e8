//! Warnings about a value that could be read, but may not be as it was meant.

use spirkit_ir::Scalar;

use crate::{Number, ScalarExt};

#[derive(Debug, Default)]
pub struct Doubts {
    messages: Vec<String>,
    /// The first number that rounding spoilt, and how many there were.
    spoilt: Option<(String, u64)>,
}

impl Doubts {
    pub fn add(&mut self, message: impl Into<String>) {
        self.messages.push(message.into());
    }

    /// Notes it if `number`, in becoming `bits`, turned into another integer or into zero.
    pub fn weigh_rounding(&mut self, number: Number, scalar: Scalar, bits: u64, place: impl FnOnce() -> String) {
        if number.is_spoilt_as(scalar, bits) {
            // All its digits, since the shortest that stand for it may be those of `number`.
            let became = Number::from_bits(scalar, bits).to_f64();
            let describe = || format!("{number} became {became:.1} in the {} at {}", scalar.name(), place());
            self.spoilt.get_or_insert_with(|| (describe(), 0)).1 += 1;
        }
    }

    pub fn into_messages(mut self) -> Vec<String> {
        match self.spoilt {
            Some((first, 1)) => self.messages.push(first),
            Some((first, count)) => self.messages.push(format!("{first}, and {} more change likewise", count - 1)),
            None => {}
        }
        self.messages.dedup();
        self.messages
    }
}
