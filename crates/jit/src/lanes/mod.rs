//! The lane IR: scalars, vectors and masks in SSA form, in the order in which they will run.
//!
//! It names no instruction set: a [`Machine`] says how wide its vectors are, and which of the optional operations may
//! be used.
//!
//! A function is one list of instructions. A block starts at a label and is entered only by edges, which carry its
//! parameters; a branch may leave it in the middle. Every edge goes forwards, except those that repeat a loop, whose
//! instructions lie between its header's label and its [`Op::EndLoop`].

mod builder;
mod fields;
mod fuse;
mod machine;
mod op;
mod order;
mod print;
mod prune;
mod simplify;
mod verify;

use smallvec::SmallVec;
use spirkit_ir::{Arena, Handle};

pub use builder::{Address, Builder, Merge, Test};
pub use machine::{BLOCK, MAX_LANES, Machine};
pub use op::*;
pub use order::order;

pub type Reg = Handle<RegInfo>;
pub type BlockId = Handle<Block>;
pub type EdgeId = Handle<Edge>;
pub type ConstantId = Handle<Lanes>;
/// A word for each lane of a vector. Past the machine's lanes, they repeat.
pub type Lanes = [u32; MAX_LANES];

/// An absent operand or result, or a parameter's value where it does not matter.
pub const NONE: Reg = Reg::from_index(0);
/// The address of the worker's [`Context`](crate::context).
pub const CONTEXT: Reg = Reg::from_index(1);
/// The address of the gang's frame.
pub const FRAME: Reg = Reg::from_index(2);

pub struct Function {
    pub machine: Machine,
    pub insts: Vec<Inst>,
    pub regs: Arena<RegInfo>,
    pub blocks: Arena<Block>,
    pub edges: Arena<Edge>,
    pub constants: Arena<Lanes>,
    /// What a frame holds before its spill slots.
    pub frame_bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// 64 bits. A 32-bit value is zero-extended.
    Scalar,
    Vector,
    /// A bit for each lane.
    Mask,
}

#[derive(Clone, Copy, Debug)]
pub struct RegInfo {
    pub class: Class,
    pub source: Source,
    /// The part of the gang that it was made for: a hint for ordering.
    pub part: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// An instruction's result or a block's parameter.
    Computed,
    /// A scalar, or the bits of a mask.
    Immediate(i64),
    Constant(ConstantId),
    /// [`NONE`], [`CONTEXT`] or [`FRAME`].
    Fixed,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub params: Vec<Reg>,
    /// Rarely run, and so placed out of the way.
    pub cold: bool,
    pub heads: Option<LoopKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopKind {
    /// Worth rearranging the registers for.
    Major,
    /// A few instructions, a few times.
    Minor,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub target: BlockId,
    pub args: SmallVec<[Reg; 4]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub result: Reg,
    pub args: [Reg; 4],
}

impl Function {
    pub fn edge(&self, inst: &Inst) -> Option<&Edge> {
        let (Op::Jump(edge) | Op::Branch(_, _, edge)) = inst.op else { return None };
        Some(&self.edges[edge])
    }

    /// The registers that an instruction reads, its edge's among them.
    pub fn uses<'a>(&'a self, inst: &'a Inst) -> impl Iterator<Item = Reg> + 'a {
        let carried = self.edge(inst).map_or(&[][..], |edge| &edge.args);
        inst.args.iter().chain(carried).copied().filter(|&reg| reg > FRAME)
    }

    /// Its result, or the parameters of the block that it starts.
    pub fn definitions<'a>(&'a self, inst: &'a Inst) -> &'a [Reg] {
        match inst.op {
            Op::Label(block) => &self.blocks[block].params,
            _ if inst.result == NONE => &[],
            _ => std::slice::from_ref(&inst.result),
        }
    }
}
