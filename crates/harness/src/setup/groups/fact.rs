//! What is known of a value of any type.

use spirkit_ir::{FunctionId, GlobalId, LocalId};
use spirkit_job::MemoryId;

use super::estimate::Estimate;

/// Further parts of a vector, struct or array are not followed.
pub const MOST_PARTS: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    /// Also stands for each part of a composite.
    Number(Estimate),
    Parts(Vec<Fact>),
    /// A pointer into a variable. An index is `None` where it is not constant.
    Variable(Variable, Vec<Option<usize>>),
    /// A pointer into a buffer, or an image. Indices that are not constant count as zero, and make it inexact.
    Memory {
        memory: MemoryId,
        offset: u64,
        is_exact: bool,
    },
    Descriptors(GlobalId),
}

/// There is no recursion, so a function has one set of locals at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variable {
    Local(FunctionId, LocalId),
    Global(GlobalId),
}

impl Fact {
    pub const UNKNOWN: Self = Self::Number(Estimate::UNKNOWN);

    pub fn start_of(memory: MemoryId) -> Self {
        Self::Memory { memory, offset: 0, is_exact: true }
    }

    /// Of a composite, what any function of its parts would be.
    pub fn estimate(&self) -> Estimate {
        match self {
            Self::Number(estimate) => *estimate,
            Self::Parts(parts) => Self::mixed(parts),
            _ => Estimate::UNKNOWN,
        }
    }

    pub fn mixed(facts: &[Self]) -> Estimate {
        facts.iter().map(Self::estimate).fold(Estimate::UNKNOWN, Estimate::mixed)
    }

    pub fn as_index(&self) -> Option<usize> {
        self.estimate().as_constant().filter(|&index| index >= 0.0).map(|index| index as usize)
    }

    pub fn part(&self, index: Option<usize>) -> Self {
        match (self, index) {
            (Self::Parts(parts), Some(index)) => parts.get(index).cloned().unwrap_or(Self::UNKNOWN),
            _ => Self::Number(self.estimate()),
        }
    }

    pub fn set_part(&mut self, path: &[Option<usize>], value: Self) {
        match *path {
            [] => *self = value,
            [Some(index @ ..MOST_PARTS), ref rest @ ..] => {
                let mut parts = match std::mem::replace(self, Self::UNKNOWN) {
                    Self::Parts(parts) => parts,
                    each => vec![each; 4],
                };
                parts.resize(parts.len().max(index + 1), Self::UNKNOWN);
                parts[index].set_part(rest, value);
                *self = Self::Parts(parts);
            }
            _ => *self = Self::Number(self.estimate().mixed(value.estimate())),
        }
    }

    /// Part by part, where a number meets each part of a composite.
    pub fn zip(&self, other: &Self, combine: &impl Fn(Estimate, Estimate) -> Estimate) -> Self {
        let count = |fact: &Self| if let Self::Parts(parts) = fact { parts.len() } else { 0 };
        match (self, other, count(self).max(count(other))) {
            (Self::Number(left), Self::Number(right), _) => Self::Number(combine(*left, *right)),
            (_, _, 0) if self == other => self.clone(),
            (_, _, 0) => Self::UNKNOWN,
            (_, _, count) => {
                Self::Parts((0..count).map(|at| self.part(Some(at)).zip(&other.part(Some(at)), combine)).collect())
            }
        }
    }
}
