//! What instructions do. Operands are listed in brackets.
//!
//! **Addresses.** Indices are signed, and an address is the exact sum of its base and each index times its stride,
//! in 64 bits. Each scalar of an access is checked alone against its variable, its bound range or its allocation:
//! outside, a read or an atomic gives zero and a write is dropped. An index past its own array that stays inside
//! those bounds is only a finding of the checker. A descriptor index out of range names an empty resource.
//!
//! **Order.** Lanes that run one store or atomic together take effect in the order of their invocation indices.

use spirkit_spirv::MemorySemantics;

use crate::{BlockId, Case, DebugBinding, FunctionId, ImageOp, Intrinsic, OpaqueOp, Pure};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Arithmetic on scalars, vectors and matrices.
    Pure(Pure),
    /// \[condition, if true, if false\], of any type. A vector condition selects by component.
    Select,
    /// \[parts...\]. A vector may be made of smaller vectors.
    Construct,
    /// \[composite\]
    Extract(Vec<u32>),
    /// \[composite, part\]
    Insert(Vec<u32>),
    /// \[vector, index\]. Out of range it gives zero.
    ExtractDynamic,
    /// \[vector, component, index\]. Out of range it changes nothing.
    InsertDynamic,
    /// \[vector, vector\]. `None` is an undefined component, which runs as zero.
    Shuffle(Vec<Option<u8>>),
    /// \[value\], as another struct or array type with the same scalars in the same order.
    Recast,

    /// \[pointer, indices...\]. An index into a struct is a constant.
    Access,
    /// \[pointer, index\]: the pointer moved by `index * stride` bytes. Once cooperative matrices are lowered, the
    /// result may point to a scalar of another type.
    Offset {
        stride: u32,
    },
    /// \[descriptors, index\]
    Descriptor {
        non_uniform: bool,
    },
    /// \[pointer\]
    Load(MemoryAccess),
    /// \[pointer, value\]
    Store(MemoryAccess),
    /// \[pointer to a block\]: how many whole elements of its last member lie in the bound range.
    ArrayLength,
    /// \[pointer\] as a 64-bit unsigned integer. Only differences mean anything for other than physical pointers.
    PointerToInt,
    /// \[64-bit integer\] as a physical pointer.
    IntToPointer,
    /// \[pointer\], \[pointer, value\] or \[pointer, value, comparator\]. All but a store give the old value.
    Atomic {
        op: AtomicOp,
        order: MemoryOrder,
        unequal: MemorySemantics,
    },
    /// With `execution` it waits for the invocations of that scope that have not finished; without, it only orders memory.
    Barrier {
        execution: Option<Scope>,
        order: MemoryOrder,
    },

    /// \[image, sampler\]
    CombineSampler,
    /// \[sampled image\]
    ImageOf,
    Image(ImageOp),
    Subgroup(SubgroupOp),
    Cooperative(CooperativeOp),
    Graphics(GraphicsOp),
    /// \[values...\]: `debugPrintf` with this format.
    Print(String),
    /// \[condition\], which must be true.
    Assume(Promise),
    /// A 64-bit unsigned count that never goes back, as seen by the invocations of this scope.
    Clock(Scope),
    /// \[pointer or value\]: from here on, where a variable of the source is. It does nothing, and is only in a shader
    /// that was lifted with [`debug_variables`](crate::LiftOptions::debug_variables).
    Debug(DebugBinding),
    /// \[its operands that are values...\]. Unless its opcode is known to say otherwise, it may do anything.
    Opaque(Box<OpaqueOp>),
    Intrinsic(Intrinsic),

    /// \[arguments...\]
    Call(FunctionId),
    /// \[condition\]
    If {
        then: BlockId,
        otherwise: BlockId,
    },
    /// \[selector\]. The cases are in fall-through order.
    Switch(Vec<Case>),
    /// \[first values of the body's parameters...\]
    Loop {
        body: BlockId,
        continuing: BlockId,
    },
}

impl Op {
    /// The blocks that it owns, in order.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = BlockId> {
        (0..).map_while(move |at| match self {
            Op::If { then: first, otherwise: second } | Op::Loop { body: first, continuing: second } => {
                [*first, *second].get(at).copied()
            }
            Op::Switch(cases) => cases.get(at).map(|case| case.block),
            _ => None,
        })
    }
}

/// Why the condition of an [`Op::Assume`] must be true. Only the checker looks at it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Promise {
    /// The shader says so.
    #[default]
    Stated,
    /// The whole subgroup runs an operation on cooperative matrices.
    MatrixWholeSubgroup,
    /// Its invocations all give that operation the same operands.
    MatrixSameOperands,
    /// The pointer and the stride of a cooperative matrix are aligned.
    MatrixAligned,
}

/// From the narrowest to the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    Invocation,
    Subgroup,
    Workgroup,
    QueueFamily,
    Device,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryOrder {
    pub scope: Scope,
    pub semantics: MemorySemantics,
}

/// `Volatile` and `Coherent` decorations along the pointer's way are folded in here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MemoryAccess {
    pub volatile: bool,
    pub non_private: bool,
    /// The scope at which a write is made available, or a read visible.
    pub coherent: Option<Scope>,
    pub alignment: Option<u32>,
}

/// Increments and decrements lift to `Add` and `Sub` of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Load,
    Store,
    Exchange,
    CompareExchange,
    Add,
    Sub,
    SMin,
    UMin,
    SMax,
    UMax,
    And,
    Or,
    Xor,
    FAdd,
    FMin,
    FMax,
}

/// Operands are SPIR-V's, less the scope. A value read from an inactive or missing lane is undefined and runs as zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubgroupOp {
    Elect,
    All,
    Any,
    AllEqual,
    Broadcast,
    BroadcastFirst,
    Ballot,
    InverseBallot,
    BallotBitExtract,
    BallotBitCount(Scan),
    BallotFindLsb,
    BallotFindMsb,
    Shuffle,
    ShuffleXor,
    ShuffleUp,
    ShuffleDown,
    Rotate {
        cluster: Option<u32>,
    },
    Arithmetic(Reduction, Scan),
    /// \[value\]: a ballot of the lanes that hold an equal one, the lane itself always among them.
    Partition,
    /// \[value, ballot\]: as `Arithmetic` without clusters, over the lanes of each one's own ballot.
    Partitioned(Reduction, Scan),
    QuadBroadcast,
    /// With the lane whose index differs by these bits: 1 horizontal, 2 vertical, 3 diagonal.
    QuadSwap(u8),
    QuadAll,
    QuadAny,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scan {
    Reduce,
    Inclusive,
    Exclusive,
    Clustered(u32),
}

/// `And`, `Or` and `Xor` take bools as well as integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    IAdd,
    FAdd,
    IMul,
    FMul,
    SMin,
    UMin,
    FMin,
    SMax,
    UMax,
    FMax,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CooperativeOp {
    /// \[pointer, stride\]. The stride counts steps of `element_stride` bytes.
    Load { column_major: bool, element_stride: u32, access: MemoryAccess },
    /// \[pointer, matrix, stride\]
    Store { column_major: bool, element_stride: u32, access: MemoryAccess },
    /// \[a, b, c\]. `signed` is for a, b, c and the result.
    MulAdd { signed: [bool; 4], saturating: bool },
    /// How many components of a matrix of this size each invocation holds.
    Length { rows: u32, columns: u32 },
}

/// No engine meets these: `prepare` lowers those that a compute shader may use. Operands are SPIR-V's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GraphicsOp {
    DPdx,
    DPdy,
    Fwidth,
    DPdxFine,
    DPdyFine,
    FwidthFine,
    DPdxCoarse,
    DPdyCoarse,
    FwidthCoarse,
    InterpolateAtCentroid,
    InterpolateAtSample,
    InterpolateAtOffset,
    Demote,
    IsHelperInvocation,
    BeginInterlock,
    EndInterlock,
    /// \[texel\]: the code that a sparse image instruction gives beside that texel.
    ResidencyCode,
    /// \[code\]
    IsResident,
}
