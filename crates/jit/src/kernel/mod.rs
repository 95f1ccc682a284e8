//! The kernel IR: what one invocation does, inlined and reduced to 32-bit scalars.
//!
//! A value is a word of bits. A bool is zero or all ones, narrow types are zero-extended, and 64-bit ones are two
//! words, except that the operands and results of `f64` arithmetic are joined by [`Op::Pack`].
//!
//! Control has three forms: a scope, which jumps leave; a conditional block, which always ends in a jump; and a loop,
//! which is left only by a jump to a scope around it. Lanes reconverge at the end of a scope and nowhere else.

mod address;
mod builder;
mod counting;
mod divide;
mod legalize;
mod parameters;
mod print;
mod range;
mod simplify;
mod subgroup;
mod trips;
mod verify;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirkit_ir::scalar::{Num, Prim};
use spirkit_ir::{Arena, AtomicOp, Handle, Interner, Origin, Scalar};

pub use address::MAX_NEAR_OFFSET;
pub use builder::{Builder, Opened};
pub use counting::Counting;
pub use legalize::Bits;
pub use parameters::{MAX_PACKED_LANES, MAX_PACKED_ROW, Parameter};
pub use simplify::{evaluate, is_comparison};

use crate::resources::Slots;

pub type Value = Handle<Node>;
pub type Label = Handle<Scope>;
pub type JumpId = Handle<Jump>;
pub type AccessId = Handle<Access>;
pub type VariableId = Handle<Variable>;
pub type Args = SmallVec<[Value; 4]>;

pub struct Kernel {
    pub nodes: Arena<Node>,
    /// For each value, an unsigned bound that holds in every lane, active or not. That of a loop's [counter](Counting)
    /// may hold only past the loop's first test.
    pub bounds: Vec<u32>,
    pub scopes: Arena<Scope>,
    pub jumps: Arena<Jump>,
    /// Ends by jumping to `exit`, a scope that nothing follows.
    pub body: Block,
    pub exit: Label,
    pub tables: Tables,
}

/// How much compile time the code's speed is worth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effort {
    /// A narrow gang and no unrolling, for code that may hardly run.
    Quick,
    #[default]
    Thorough,
}

/// What passes from one rewrite of a kernel to the next unchanged.
#[derive(Default)]
pub struct Tables {
    pub accesses: Interner<Access>,
    pub variables: Arena<Variable>,
    /// For each lane of a subgroup, the lane that it reads.
    pub permutations: Interner<Vec<u8>>,
    pub prints: Arena<Print>,
    pub slots: Slots,
    /// The selectors of the buffers that the shader writes, and that no other binding overlaps.
    pub unaliased: Vec<u32>,
    /// In invocations.
    pub workgroup: u32,
    /// The workgroup's size along x.
    pub workgroup_width: u32,
    pub subgroup: u32,
    /// A bound on workgroup ids along any axis.
    pub last_group: u32,
    /// The values that the code need only be right for. Each copy through a [`Builder`] makes constants of them.
    pub assumed: FxHashMap<Parameter, u32>,
    pub effort: Effort,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub args: Args,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Constants and inputs stand in no block, and are in scope everywhere.
    Const(u32),
    Input(Input),
    /// A scope's result or a loop's parameter.
    Param,
    /// On `I32`, `F32` or `F64`; on `F16` only to convert.
    Prim(Prim, Num),
    /// \[low, high\] as an `f64`.
    Pack,
    /// One word of an `f64`, a load, an atomic or a clock. All but the first also stand for their own first word.
    Word(u8),
    Active,
    /// \[bool\]: one word of the subgroup's ballot.
    Ballot(u8),
    /// \[value, source lane\]
    Shuffle,
    Permute(Handle<Vec<u8>>),
    /// \[selector, indices...\]
    Load(AccessId),
    /// \[selector, indices..., words...\]
    Store(AccessId),
    /// \[selector, indices..., the value's words..., the comparator's words...\]
    Atomic(AccessId, AtomicOp),
    /// \[slot\]: its size in bytes.
    Size,
    /// Begins a variable's life, as zeros. Every use follows it within the same construct.
    Declare(VariableId),
    /// Waits for the workgroup.
    Barrier,
    /// Keeps memory accesses from moving across, as the invocations of this scope see them.
    Fence(spirkit_ir::Scope),
    /// \[two words for each scalar...\]
    Print(Handle<Print>),
    /// The time, in two words.
    Clock,
}

impl Op {
    /// Whether it must run even if nothing uses its result.
    pub fn has_effect(self) -> bool {
        use Op::*;
        matches!(self, Store(_) | Atomic(..) | Declare(_) | Barrier | Fence(_) | Print(_) | Clock)
    }

    pub fn crosses_lanes(self) -> bool {
        matches!(self, Op::Active | Op::Ballot(_) | Op::Shuffle | Op::Permute(_))
    }

    pub fn access(self) -> Option<AccessId> {
        match self {
            Op::Load(access) | Op::Store(access) | Op::Atomic(access, _) => Some(access),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    LocalIndex,
    /// The position in the gang. Unlike the local index, it tells apart the lanes that no invocation fills.
    Lane,
    Group(u8),
    GroupCount(u8),
    /// How many entries the table of device addresses has.
    Allocations,
}

/// `count` adjacent elements at `offset` plus each signed index times its stride, each checked alone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub region: Region,
    pub strides: SmallVec<[u32; 4]>,
    pub offset: i64,
    /// In bytes.
    pub element: u8,
    pub count: u8,
    /// A hint for where to keep a uniform result.
    pub float: bool,
    pub stability: Stability,
}

impl Access {
    pub fn bytes(&self) -> u32 {
        u32::from(self.element) * u32::from(self.count)
    }

    pub fn words(&self) -> usize {
        self.bytes().div_ceil(4) as usize
    }

    /// Splits an instruction's operands into its selector, its indices and its data.
    pub fn split<'a>(&self, args: &'a [Value]) -> (Value, &'a [Value], &'a [Value]) {
        let (indices, data) = args[1..].split_at(self.strides.len());
        (args[0], indices, data)
    }
}

/// What an access's selector chooses from. It is always in range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    Slots,
    Allocations,
    /// Offsets and strides count cells, and there is no selector to speak of.
    Private(VariableId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stability {
    /// Nothing writes it during the dispatch.
    Invariant,
    Plain,
    /// Another invocation may be about to write it.
    Volatile,
}

/// An invocation's own memory: a word for each `granule` bytes of the shader's variable.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub cells: u32,
    pub granule: u32,
    /// If so, no stray index can read one of them as a number.
    pub is_all_bools: bool,
}

#[derive(Clone, Debug)]
pub struct Print {
    pub format: String,
    pub scalars: Vec<Scalar>,
}

#[derive(Default)]
pub struct Scope {
    pub results: Vec<Value>,
    pub jumps: Vec<JumpId>,
}

pub struct Jump {
    pub label: Label,
    pub values: Vec<Value>,
}

pub struct Block {
    pub stmts: Vec<Stmt>,
    pub end: End,
}

pub enum Stmt {
    Inst(Value),
    When(Value, Box<Block>),
    Scope(Label, Box<Block>),
}

pub enum End {
    Jump(JumpId),
    Loop(Box<Loop>),
    /// Only ever ends a loop's own body.
    Repeat,
    /// Stands in while the block is being built.
    Open,
}

pub struct Loop {
    pub params: Vec<Value>,
    pub first: Vec<Value>,
    /// Empty if the body does not end in [`End::Repeat`].
    pub next: Vec<Value>,
    pub body: Block,
    pub origin: Origin,
}

impl Kernel {
    pub fn constant(&self, value: Value) -> Option<u32> {
        match self.nodes[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn bound(&self, value: Value) -> u32 {
        self.bounds[value.index()]
    }

    pub fn access(&self, id: AccessId) -> &Access {
        &self.tables.accesses[id]
    }

    /// Whether its result depends on its operands alone, so that it may be shared, moved or run needlessly.
    pub fn is_pure(&self, op: Op) -> bool {
        match op {
            Op::Const(_) | Op::Input(_) | Op::Prim(..) | Op::Pack | Op::Word(_) | Op::Size => true,
            Op::Shuffle | Op::Permute(_) => true,
            Op::Load(access) => self.access(access).stability == Stability::Invariant,
            _ => false,
        }
    }
}

impl Block {
    /// The blocks directly inside.
    pub fn children(&self) -> impl Iterator<Item = &Block> {
        let nested = self.stmts.iter().filter_map(|stmt| match stmt {
            Stmt::Inst(_) => None,
            Stmt::When(_, block) | Stmt::Scope(_, block) => Some(&**block),
        });
        nested.chain(self.as_loop().map(|looped| &looped.body))
    }

    pub fn children_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        let nested = self.stmts.iter_mut().filter_map(|stmt| match stmt {
            Stmt::Inst(_) => None,
            Stmt::When(_, block) | Stmt::Scope(_, block) => Some(&mut **block),
        });
        nested.chain(if let End::Loop(looped) = &mut self.end { Some(&mut looped.body) } else { None })
    }

    /// The loop that it ends with.
    pub fn as_loop(&self) -> Option<&Loop> {
        if let End::Loop(looped) = &self.end { Some(looped) } else { None }
    }

    /// Its own instructions, without those of nested blocks.
    pub fn insts(&self) -> impl Iterator<Item = Value> {
        self.stmts.iter().filter_map(|stmt| if let Stmt::Inst(value) = stmt { Some(*value) } else { None })
    }

    /// Visits this block and every one inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Block)) {
        visit(self);
        self.children().for_each(|child| child.walk(visit));
    }

    /// Visits the instructions of this block and of every one inside it.
    pub fn walk_insts(&self, mut visit: impl FnMut(Value)) {
        self.walk(&mut |block| block.insts().for_each(&mut visit));
    }

    pub fn has_loop(&self) -> bool {
        self.as_loop().is_some() || self.children().any(Block::has_loop)
    }
}
