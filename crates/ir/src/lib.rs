//! The shader IR: one entry point of a SPIR-V module as typed SSA with structured control flow.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! It is all that the printers, the interpreter and the JIT read. [`Shader`] is the root, [`function`] says how
//! control flows and where a value is in scope, [`op`] what each instruction means, and [`scalar`] gives the
//! arithmetic that both engines share.

mod arena;
mod build;
mod constant;
mod error;
mod flat;
pub mod function;
mod image;
mod layout;
mod lift;
pub mod op;
mod passes;
mod pure;
pub mod scalar;
mod shader;
mod stack;
mod text;
mod types;
mod verify;

pub use arena::{Arena, Handle, Interner};
pub use build::{Builder, Rewrite};
pub use constant::{Constant, ConstantId, ConstantValue, Symbol};
pub use error::UNSUPPORTED;
pub use flat::{Flat, Leaf};
pub use function::{
    Block, BlockId, Case, Function, FunctionId, Inst, InstId, Local, LocalId, Origin, SourceLine, Target, Terminator,
    Value, ValueDef, ValueInfo,
};
pub use image::{ImageOp, ImageOpKind, ImageOperand, ImageType};
pub use layout::{Layout, LayoutId, MemberLayout, Shape};
pub use lift::{EntryPointInfo, LiftOptions, SpecConstantInfo, Specialization, entry_points, lift, spec_constants};
pub use op::{AtomicOp, CooperativeOp, GraphicsOp, MemoryAccess, MemoryOrder, Op, Reduction, Scan, Scope, SubgroupOp};
pub use passes::{compute_built_in_size, prepare};
pub use pure::Pure;
pub use shader::{
    Binding, Decorations, EntryPoint, FloatMode, FloatModes, Global, GlobalId, Shader, SourceFile, SourceFileId,
};
pub use stack::with_stack;
pub use text::parse;
pub use types::{Member, Scalar, ScalarKind, Space, Type, TypeId};
pub use verify::verify;
