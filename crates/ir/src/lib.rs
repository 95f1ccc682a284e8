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
mod debug;
mod decorations;
mod edit;
pub mod effects;
mod error;
mod flat;
pub mod function;
mod image;
mod intrinsic;
mod layout;
mod lift;
mod lower;
pub mod mentions;
pub mod op;
mod opaque;
pub mod optimize;
mod passes;
mod pure;
mod query;
pub mod scalar;
mod shader;
mod stack;
mod text;
pub mod transform;
mod types;
mod verify;
mod walk;

pub use arena::{Arena, Handle, Interner};
pub use constant::{Constant, ConstantId, ConstantValue, Symbol};
pub use debug::{
    CallSiteId, DebugBinding, Origin, SourceFile, SourceFileId, SourceLine, SourceVariable, SourceVariableId,
};
pub use decorations::Decorations;
pub use edit::{Edit, Editor};
pub use error::UNSUPPORTED;
pub use flat::{Flat, Leaf};
pub use function::{
    Block, BlockId, Case, Function, FunctionId, Hint, Inst, InstId, Local, LocalId, Role, Target, Terminator, Value,
    ValueDef, ValueInfo,
};
pub use image::{ImageOp, ImageOpKind, ImageOperand, ImageType};
pub use intrinsic::{Effect, Intrinsic, Notation};
pub use layout::{Layout, LayoutId, LayoutShape, MemberLayout};
pub use lift::{
    EntryPointInfo, LiftOptions, SpecConstantInfo, Specialization, WholeModule, entry_points, lift, spec_constants,
};
pub use op::{
    AtomicOp, CooperativeOp, GraphicsOp, MemoryAccess, MemoryOrder, Op, Promise, Reduction, Scan, Scope, SubgroupOp,
};
pub use opaque::{OpaqueOp, OpaqueOperand};
pub use passes::{WorkgroupLayout, compute_built_in_size, prepare};
pub use pure::Pure;
pub use shader::{EntryPoint, FloatMode, FloatModes, Global, GlobalId, Shader};
pub use spirkit_spirv::bindings::Binding;
pub use stack::with_stack;
pub use text::parse;
pub use types::{Member, Scalar, ScalarKind, Space, Type, TypeId};
pub use verify::verify;
