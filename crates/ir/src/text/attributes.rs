//! The bracketed attributes of operations and declarations. One description of each serves writing and reading.

use std::fmt;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use spirkit_spirv::{
    self as spirv, BuiltIn, CooperativeMatrixUse, Decoration, Dim, Enumeration, ExecutionMode, ExecutionModel, ExtSet,
    Id, ImageFormat, MemorySemantics, StorageClass,
};

use crate::{
    AtomicOp, Binding, CooperativeOp, Decorations, Effect, EntryPoint, Global, GraphicsOp, Hint, ImageOp, ImageOpKind,
    ImageOperand, ImageType, Layout, LayoutShape, MemoryAccess, MemoryOrder, Notation, Op, OpaqueOp, OpaqueOperand,
    Promise, Pure, Reduction, Scalar, ScalarKind, Scan, Scope, Space, SubgroupOp,
};

/// Something that is written as one word.
pub(super) trait Word: Sized {
    fn write(&self) -> String;
    fn read(word: &str) -> Option<Self>;
}

macro_rules! words {
    (displayed: $($ty:ty)+) => {$(
        impl Word for $ty {
            fn write(&self) -> String { self.to_string() }
            fn read(word: &str) -> Option<Self> { word.parse().ok() }
        }
    )+};
    (enumerants: $($ty:ident)+) => {$(
        impl Word for $ty {
            fn write(&self) -> String { self.to_string() }
            fn read(word: &str) -> Option<Self> {
                let bit = |name: &str| Self::KIND.enumerant_named(name).map(|it| it.value).or(name.parse().ok());
                word.split('|').try_fold(0, |all, name| Some(all | bit(name)?)).map(Self)
            }
        }
    )+};
    ($ty:ident: $($variant:ident)+) => {
        impl Word for $ty {
            fn write(&self) -> String {
                match self { $(Self::$variant => stringify!($variant).into(),)+ }
            }
            fn read(word: &str) -> Option<Self> {
                match word { $(stringify!($variant) => Some(Self::$variant),)+ _ => None }
            }
        }
    };
}

words!(displayed: bool u8 u32 u64);
words!(enumerants: BuiltIn CooperativeMatrixUse Decoration Dim ExecutionMode ExecutionModel ImageFormat MemorySemantics StorageClass);
words!(Scope: Invocation Subgroup Workgroup QueueFamily Device);
words!(Hint: None Expand Keep);
words!(Promise: Stated MatrixWholeSubgroup MatrixSameOperands MatrixAligned);
words!(Effect: None Convergent Reads Writes Synchronizes Waits);
words!(Notation:
    Call GenericCall Sum Method GenericMethod Field Subscript SubscriptStore SwizzleStore Word Conversion Splat Implicit Address
);
words!(Reduction: IAdd FAdd IMul FMul SMin UMin FMin SMax UMax FMax And Or Xor);
words!(ImageOperand: Coordinate Texel DepthReference Component Bias Lod GradX GradY Offset Offsets Sample MinLod);

impl Word for Space {
    fn write(&self) -> String {
        if let Space::Other(class) = self { format!("Other.{class}") } else { format!("{self:?}") }
    }

    fn read(word: &str) -> Option<Self> {
        use Space::*;
        let named = [Function, Private, Input, Output, Workgroup, Uniform, Storage, PushConstant, Physical, Image];
        match word.strip_prefix("Other.") {
            Some(class) => StorageClass::read(class).map(Other),
            None => named.into_iter().find(|space| space.write() == word),
        }
    }
}

impl Word for spirv::Op {
    fn write(&self) -> String {
        self.name().into()
    }

    fn read(word: &str) -> Option<Self> {
        Self::from_name(word)
    }
}

/// The name of a set, which a version may have to follow.
impl Word for ExtSet {
    fn write(&self) -> String {
        self.name().into()
    }

    fn read(word: &str) -> Option<Self> {
        Self::from_name(word).or_else(|| Self::from_name(&format!("{word}.")))
    }
}

impl Word for Id {
    fn write(&self) -> String {
        format!("id{}", self.0)
    }

    fn read(word: &str) -> Option<Self> {
        u32::read(word.strip_prefix("id")?).map(Id)
    }
}

impl Word for OpaqueOperand {
    fn write(&self) -> String {
        match self {
            Self::Value => "value".into(),
            Self::Word(word) => word.write(),
            Self::Id(id) => id.write(),
        }
    }

    fn read(word: &str) -> Option<Self> {
        match word {
            "value" => Some(Self::Value),
            _ => u32::read(word).map(Self::Word).or(Id::read(word).map(Self::Id)),
        }
    }
}

impl Word for Scalar {
    fn write(&self) -> String {
        self.to_string()
    }

    fn read(word: &str) -> Option<Self> {
        let kind = match word.split_at_checked(1)? {
            ("b", "ool") => return Some(Scalar::BOOL),
            ("i", "8" | "16" | "32" | "64") => ScalarKind::Signed,
            ("u", "8" | "16" | "32" | "64") => ScalarKind::Unsigned,
            ("f", "16" | "32" | "64") => ScalarKind::Float,
            _ => return None,
        };
        Some(Scalar { kind, bits: word[1..].parse().ok()? })
    }
}

impl Word for Scan {
    fn write(&self) -> String {
        if let Scan::Clustered(size) = self { size.write() } else { format!("{self:?}") }
    }

    fn read(word: &str) -> Option<Self> {
        let named = [Scan::Reduce, Scan::Inclusive, Scan::Exclusive].into_iter().find(|scan| scan.write() == word);
        named.or(u32::read(word).map(Scan::Clustered))
    }
}

impl Word for Binding {
    fn write(&self) -> String {
        [self.set, self.binding].write()
    }

    fn read(word: &str) -> Option<Self> {
        Word::read(word).map(|[set, binding]: [u32; 2]| Self { set, binding })
    }
}

impl<T: Word> Word for Option<T> {
    fn write(&self) -> String {
        self.as_ref().map_or("_".into(), T::write)
    }

    fn read(word: &str) -> Option<Self> {
        if word == "_" { Some(None) } else { T::read(word).map(Some) }
    }
}

impl<T: Word> Word for Vec<T> {
    fn write(&self) -> String {
        self.iter().map(T::write).collect::<Vec<_>>().join(".")
    }

    fn read(word: &str) -> Option<Self> {
        word.split('.').map(T::read).collect()
    }
}

impl<T: Word + Clone, const N: usize> Word for [T; N] {
    fn write(&self) -> String {
        self.to_vec().write()
    }

    fn read(word: &str) -> Option<Self> {
        Vec::read(word)?.try_into().ok()
    }
}

/// Keys with their words. A key alone stands for `true`.
#[derive(Default)]
pub(super) struct Attributes {
    items: Vec<(String, Option<String>)>,
    is_reading: bool,
}

impl fmt::Display for Attributes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let item =
            |(key, word): &(String, Option<String>)| word.as_ref().map_or(key.clone(), |word| format!("{key}={word}"));
        let items: Vec<_> = self.items.iter().map(item).collect();
        if items.is_empty() { Ok(()) } else { write!(f, "[{}]", items.join(", ")) }
    }
}

impl Attributes {
    pub fn to_read(items: Vec<(String, Option<String>)>) -> Self {
        Self { items, is_reading: true }
    }

    /// After reading: a key that was unknown, or whose word did not fit it.
    pub fn unread(&self) -> Option<&str> {
        self.items.first().map(|(key, _)| &**key)
    }

    pub fn field<T: Word + PartialEq>(&mut self, key: &str, value: &mut T, default: T) {
        if self.is_reading {
            *value = default;
            self.items.retain(|(found, word)| {
                match T::read(word.as_deref().unwrap_or("true")) {
                    Some(read) if found == key => *value = read,
                    _ => return true,
                }
                false
            });
        } else if *value != default {
            self.items.push((key.into(), Some(value.write()).filter(|word| word != "true")));
        }
    }

    pub fn optional<T: Word + PartialEq + Default>(&mut self, key: &str, value: &mut T) {
        self.field(key, value, T::default());
    }

    /// A list whose keys are enumerants.
    fn keyed<K: Word, T: Word + PartialEq + Default>(&mut self, list: &mut Vec<(K, T)>) {
        if self.is_reading {
            self.items.retain(|(key, word)| {
                let value = word.as_deref().map_or(Some(T::default()), T::read);
                K::read(key).zip(value).map(|item| list.push(item)).is_none()
            });
        } else {
            for (key, value) in list.iter() {
                let word = if *value == T::default() { None } else { Some(value.write()) };
                self.items.push((key.write(), word));
            }
        }
    }

    pub fn decorations(&mut self, decorations: &mut Decorations) {
        self.keyed(&mut decorations.0);
    }

    pub fn image_type(&mut self, image: &mut ImageType) {
        self.field("dim", &mut image.dim, Dim::Dim2D);
        self.optional("arrayed", &mut image.arrayed);
        self.optional("multisampled", &mut image.multisampled);
        self.optional("depth", &mut image.depth);
        self.optional("storage", &mut image.storage);
        self.field("format", &mut image.format, ImageFormat::Unknown);
    }

    pub fn layout(&mut self, layout: &mut Layout) {
        self.optional("size", &mut layout.size);
        self.field("alignment", &mut layout.alignment, 4);
        self.optional("explicit", &mut layout.explicit);
        match &mut layout.shape {
            LayoutShape::Leaf => {}
            LayoutShape::Repeated { stride, .. } => self.optional("stride", stride),
            LayoutShape::Struct { decorations, .. } => self.decorations(decorations),
        }
    }

    pub fn global(&mut self, global: &mut Global) {
        self.optional("binding", &mut global.binding);
        self.optional("built_in", &mut global.built_in);
        self.field("used", &mut global.used, true);
        self.decorations(&mut global.decorations);
    }

    pub fn entry(&mut self, entry: &mut EntryPoint) {
        self.field("stage", &mut entry.stage, ExecutionModel::GLCompute);
        self.field("size", &mut entry.workgroup_size, [1; 3]);
        self.optional("vulkan_memory_model", &mut entry.vulkan_memory_model);
        for (mode, bits) in entry.float_modes.0.iter_mut().zip([16, 32, 64]) {
            self.optional(&format!("flush_f{bits}"), &mut mode.flush_denormals);
            self.optional(&format!("toward_zero_f{bits}"), &mut mode.round_toward_zero);
        }
        self.keyed(&mut entry.modes);
    }

    fn access(&mut self, access: &mut MemoryAccess) {
        self.optional("volatile", &mut access.volatile);
        self.optional("non_private", &mut access.non_private);
        self.optional("coherent", &mut access.coherent);
        self.optional("alignment", &mut access.alignment);
    }

    fn order(&mut self, order: &mut MemoryOrder) {
        self.field("scope", &mut order.scope, RELAXED.scope);
        self.field("semantics", &mut order.semantics, RELAXED.semantics);
    }

    pub fn op(&mut self, op: &mut Op) {
        match op {
            Op::Extract(path) | Op::Insert(path) => self.optional("path", path),
            Op::Shuffle(picks) => self.optional("picks", picks),
            Op::Offset { stride } => self.optional("stride", stride),
            Op::Descriptor { non_uniform } => self.optional("non_uniform", non_uniform),
            Op::Load(access) | Op::Store(access) => self.access(access),
            Op::Atomic { order, unequal, .. } => {
                self.order(order);
                self.field("unequal", unequal, RELAXED.semantics);
            }
            Op::Barrier { execution, order } => {
                self.optional("execution", execution);
                self.order(order);
            }
            Op::Image(ImageOp { kind, operands, access, signed }) => {
                if let ImageOpKind::Sample { projective } = kind {
                    self.optional("projective", projective);
                }
                self.optional("operands", operands);
                self.optional("signed", signed);
                self.access(access);
            }
            Op::Subgroup(SubgroupOp::BallotBitCount(scan)) => self.field("scan", scan, Scan::Reduce),
            Op::Subgroup(SubgroupOp::Rotate { cluster }) => self.optional("cluster", cluster),
            Op::Subgroup(SubgroupOp::QuadSwap(flip)) => self.optional("flip", flip),
            Op::Subgroup(SubgroupOp::Arithmetic(reduction, scan) | SubgroupOp::Partitioned(reduction, scan)) => {
                self.field("by", reduction, Reduction::IAdd);
                self.field("scan", scan, Scan::Reduce);
            }
            Op::Clock(scope) => self.field("scope", scope, Scope::Device),
            Op::Cooperative(op) => self.cooperative(op),
            Op::Assume(promise) => self.optional("promise", promise),
            Op::Intrinsic(intrinsic) => {
                self.optional("notation", &mut intrinsic.notation);
                self.optional("effect", &mut intrinsic.effect);
            }
            Op::Debug(binding) => {
                self.optional("in_memory", &mut binding.in_memory);
                self.optional("path", &mut binding.path);
            }
            Op::Opaque(opaque) => {
                self.field("op", &mut opaque.op, spirv::Op::ExtInst);
                self.optional("set", &mut opaque.set);
                self.optional("operands", &mut opaque.operands);
            }
            _ => {}
        }
    }

    fn cooperative(&mut self, op: &mut CooperativeOp) {
        match op {
            CooperativeOp::Load { column_major, element_stride, access }
            | CooperativeOp::Store { column_major, element_stride, access } => {
                self.optional("column_major", column_major);
                self.optional("element_stride", element_stride);
                self.access(access);
            }
            CooperativeOp::MulAdd { signed, saturating } => {
                self.optional("signed", signed);
                self.optional("saturating", saturating);
            }
            CooperativeOp::Length { rows, columns } => {
                self.optional("rows", rows);
                self.optional("columns", columns);
            }
        }
    }
}

const RELAXED: MemoryOrder = MemoryOrder { scope: Scope::Device, semantics: MemorySemantics::None };

/// The operation of this name, its attributes yet to be read. Calls and constructs are not among these.
pub(super) fn op_named(name: &str) -> Option<Op> {
    static BY_NAME: LazyLock<FxHashMap<String, Op>> = LazyLock::new(|| every_op().map(|op| (op.name(), op)).collect());
    BY_NAME.get(name).cloned()
}

#[rustfmt::skip]
fn every_op() -> impl Iterator<Item = Op> {
    let access = MemoryAccess::default();
    let simple = [
        Op::Select, Op::Construct, Op::Extract(Vec::new()), Op::Insert(Vec::new()), Op::ExtractDynamic, Op::InsertDynamic,
        Op::Shuffle(Vec::new()), Op::Recast, Op::Access, Op::Offset { stride: 0 }, Op::Descriptor { non_uniform: false },
        Op::Load(access), Op::Store(access), Op::ArrayLength, Op::PointerToInt, Op::IntToPointer,
        Op::Barrier { execution: None, order: RELAXED }, Op::CombineSampler, Op::ImageOf, Op::Print(String::new()), Op::Assume(Promise::Stated),
        Op::Clock(Scope::Device), Op::Opaque(Box::new(OpaqueOp { op: spirv::Op::Nop, set: None, operands: Vec::new() })),
    ];
    let atomics = {
        use AtomicOp::*;
        [Load, Store, Exchange, CompareExchange, Add, Sub, SMin, UMin, SMax, UMax, And, Or, Xor, FAdd, FMin, FMax]
    };
    let images = {
        use ImageOpKind::*;
        [Sample { projective: false }, Gather, Fetch, Read, Write, TexelPointer, QuerySize, QueryLevels, QuerySamples, QueryLod]
    };
    let subgroups = {
        use SubgroupOp::*;
        [
            Elect, All, Any, AllEqual, Broadcast, BroadcastFirst, Ballot, InverseBallot, BallotBitExtract,
            BallotBitCount(Scan::Reduce), BallotFindLsb, BallotFindMsb, Shuffle, ShuffleXor, ShuffleUp, ShuffleDown,
            Rotate { cluster: None }, Arithmetic(Reduction::IAdd, Scan::Reduce), QuadBroadcast, QuadSwap(0), QuadAll, QuadAny,
            Partition, Partitioned(Reduction::IAdd, Scan::Reduce),
        ]
    };
    let cooperatives = {
        use CooperativeOp::*;
        [
            Load { column_major: false, element_stride: 0, access }, Store { column_major: false, element_stride: 0, access },
            MulAdd { signed: [false; 4], saturating: false }, Length { rows: 0, columns: 0 },
        ]
    };
    let graphics = {
        use GraphicsOp::*;
        [
            DPdx, DPdy, Fwidth, DPdxFine, DPdyFine, FwidthFine, DPdxCoarse, DPdyCoarse, FwidthCoarse, InterpolateAtCentroid,
            InterpolateAtSample, InterpolateAtOffset, Demote, IsHelperInvocation, BeginInterlock, EndInterlock,
            ResidencyCode, IsResident,
        ]
    };
    (Pure::ALL.iter().copied().map(Op::Pure))
        .chain(simple)
        .chain(atomics.map(|op| Op::Atomic { op, order: RELAXED, unequal: RELAXED.semantics }))
        .chain(images.map(|kind| Op::Image(ImageOp { kind, operands: Vec::new(), access, signed: None })))
        .chain(subgroups.map(Op::Subgroup))
        .chain(cooperatives.map(Op::Cooperative))
        .chain(graphics.map(Op::Graphics))
}
