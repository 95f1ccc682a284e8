//! What the IR carries without knowing its meaning.
//!
//! Only a shader that was lifted with [`carry_unknown`](crate::LiftOptions::carry_unknown) holds any of it, so no engine
//! meets it. Ids are those of the module that was lifted.

use spirkit_spirv::{self as spirv, ExtSet, Id};

/// An instruction as the module has it. One that ends a block is followed by [`Unreachable`](crate::Terminator).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OpaqueOp {
    pub op: spirv::Op,
    /// For `OpExtInst`, whose first operands are the set's import and a number: the set, if it has a grammar.
    pub set: Option<ExtSet>,
    /// One for each word after the result.
    pub operands: Vec<OpaqueOperand>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OpaqueOperand {
    /// The next of the instruction's arguments.
    Value,
    /// A literal or an enumerant.
    Word(u32),
    /// Something that is no value: a type, a string, a function or an import.
    Id(Id),
}

impl OpaqueOp {
    /// For an instruction of an extended set: the set, and its number there.
    pub fn extended(&self) -> Option<(ExtSet, u32)> {
        match self.operands.get(1)? {
            &OpaqueOperand::Word(number) => Some((self.set?, number)),
            _ => None,
        }
    }

    /// Its name in the specification.
    pub fn name(&self) -> &'static str {
        let extended = self.extended().and_then(|(set, number)| set.instruction(number));
        extended.map_or(self.op.name(), |info| info.name())
    }
}
