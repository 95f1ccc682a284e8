//! The decorations that the IR has no field for.

use spirkit_spirv::{Decoration, binary};

/// Each, such as `NonWritable` or `Location`, with the words of all its operands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Decorations(pub Vec<(Decoration, Vec<u32>)>);

impl Decorations {
    pub fn has(&self, decoration: Decoration) -> bool {
        self.operands(decoration).is_some()
    }

    pub fn operands(&self, decoration: Decoration) -> Option<&[u32]> {
        self.0.iter().find(|(found, _)| *found == decoration).map(|(_, operands)| &operands[..])
    }

    /// Its first operand, as a number.
    pub fn value(&self, decoration: Decoration) -> Option<u32> {
        self.operands(decoration)?.first().copied()
    }

    /// Its first operand, as a string: that of `UserSemantic`, say.
    pub fn string(&self, decoration: Decoration) -> Option<String> {
        self.operands(decoration).map(binary::string_from_words)
    }

    pub fn push(&mut self, decoration: Decoration, operands: &[u32]) {
        self.0.push((decoration, operands.to_vec()));
    }
}
