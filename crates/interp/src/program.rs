//! What the interpreter runs: one flat list of steps over registers, each of which holds a scalar for every lane.
//!
//! Calls are laid out in place, and nothing else is rearranged. Control flow is masks: lanes that take a jump are
//! parked, and resume where the jump leads. Arithmetic may also write inactive lanes, which never read those results.

use spirkit_ir::scalar::{Num, Prim};
use spirkit_ir::{AtomicOp, GlobalId, MemoryAccess, MemoryOrder, Origin, Scalar, Scope, SourceLine, Space};
use spirkit_runtime::image::ImageAccess;
use spirkit_spirv::{ImageFormat, MemorySemantics};

use crate::probe::{Path, Probe, SourceId, Test, UndefinedSource};
use crate::source_map::{SourceMap, StatementId};

#[derive(Debug, Default)]
pub(crate) struct Program {
    pub steps: Vec<Step>,
    /// The private variables' come first, then the constants', then those of all other values.
    pub registers: u32,
    pub constants: Vec<(Reg, u64)>,
    /// Holds the zero that undefined constants run as.
    pub undefined: Option<Reg>,
    pub parking_places: usize,
    pub loops: Vec<Loop>,
    pub loop_depth: usize,
    /// What pointers and handles name by number, from 1. The elements of descriptor arrays are numbered after them.
    pub variables: Vec<Variable>,
    pub workgroup_bytes: u64,
    pub sites: Vec<Site>,
    pub sources: Vec<UndefinedSource>,
    /// The `LocalInvocationId` of each invocation.
    pub local_ids: Vec<[u32; 3]>,
    pub workgroup_size: [u32; 3],
    pub subgroup_size: u32,
    /// Whether a loop may be waiting for a write, by any kind of read that could see one.
    pub polls: bool,
    /// Whether a loop may be waiting for a write, by the atomic, volatile or coherent reads that are meant for that.
    pub awaits: bool,
    /// Whether one workgroup can learn what another has done, other than by a race on plain memory.
    pub communicates: bool,
    /// Each line of source, with a step that runs whenever it does.
    pub lines: Vec<(SourceLine, usize)>,
    /// Empty unless it is for the stepper.
    pub map: SourceMap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reg(pub u32);

impl Reg {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Holds the lanes that wait for one jump target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Parking(pub usize);

impl Parking {
    /// Where the entry point returns to.
    pub const FINISHED: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LoopId(pub usize);

#[derive(Debug)]
pub(crate) struct Loop {
    pub origin: Origin,
    pub parent: Option<LoopId>,
    pub depth: usize,
}

#[derive(Debug)]
pub(crate) enum Step {
    /// With `whole_subgroups`, inactive lanes of subgroups that have active ones must compute too.
    Compute {
        calcs: Vec<Calc>,
        whole_subgroups: bool,
    },
    /// Zeroes the variable with this number.
    Clear {
        variable: usize,
    },
    Input {
        result: Reg,
        input: Input,
    },
    Exchange {
        result: Reg,
        value: Reg,
        exchange: Exchange,
    },
    Access(Box<Access>),
    Image(Box<ImageStep>),
    /// The size in bytes of a region.
    Measure {
        result: Reg,
        region: Region,
    },
    Print {
        format: String,
        values: Vec<(Scalar, Reg)>,
    },
    Barrier(Barrier),
    /// Parks the active lanes in which the condition holds.
    Divert {
        condition: Reg,
        to: Parking,
        origin: Origin,
    },
    /// Parks every active lane.
    Park(Parking),
    /// Makes parked lanes active. If there are none, it goes on at step `skip`.
    Resume {
        from: Parking,
        skip: usize,
    },
    Enter(LoopId),
    /// Goes back to step `head` with the parked lanes, if there are any.
    Repeat {
        from: Parking,
        head: usize,
        of: LoopId,
    },
    /// Means something only to observers.
    Probe(Box<Probe>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Calc {
    pub op: Operation,
    pub result: Reg,
    /// Those that the operation lacks repeat the first.
    pub args: [Reg; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Prim(Prim, Num),
    /// \[offset, index, stride\]: the offset moved by a signed index of this type, in 64 bits.
    Index(Num),
    Copy,
    /// A copy that spares the inactive lanes.
    Merge,
    /// Reserves the result, which later merges fill. It is gone once registers are allocated.
    Declare,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Input {
    Constant(u64),
    Active,
    Clock,
    /// A clock that reads the same in every run: the workgroup's index above its work.
    Work,
    /// Of the invocation, among the lanes of its workgroup.
    Position,
    WorkgroupId(usize),
    WorkgroupCount(usize),
    /// For the descriptor array with this variable's number: its first region number, under its count in the upper half.
    Descriptors(usize),
}

/// Moves values within each subgroup.
#[derive(Debug)]
pub(crate) enum Exchange {
    Ballot,
    Shuffle(Reg),
    Permute(Vec<u8>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Barrier {
    pub execution: Option<Scope>,
    pub order: MemoryOrder,
    pub within: Option<LoopId>,
    pub origin: Origin,
}

#[derive(Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub storage: Storage,
    /// Why its first contents are undefined, if they are.
    pub unset: Option<SourceId>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Storage {
    Private(Cells),
    Workgroup { start: u64, len: u64 },
    PushConstants,
    Bound(GlobalId),
}

/// The registers of a private variable. Each holds `1 << shift` of its bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cells {
    pub first: Reg,
    pub count: u32,
    pub shift: u32,
}

impl Cells {
    /// The registers that hold a scalar, if it lies inside.
    #[inline]
    pub fn locate(self, offset: u64, size: u8) -> Option<impl ExactSizeIterator<Item = Reg>> {
        let (at, count) = (offset >> self.shift, u32::from(size) >> self.shift);
        let whole = (offset | u64::from(size)) & ((1 << self.shift) - 1) == 0;
        let start = self.first.0.wrapping_add(at as u32);
        let is_inside = at < self.count.into() && at as u32 + count <= self.count;
        if whole && is_inside { Some((start..start + count).map(Reg)) } else { None }
    }

    pub fn bytes(self) -> u64 {
        u64::from(self.count) << self.shift
    }
}

/// Which memory a pointer is into.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Region {
    /// The variable with this number.
    Known(usize),
    Numbered(Reg),
    /// By the allocation number of a device address.
    Allocation(Reg),
}

#[derive(Debug)]
pub(crate) struct Access {
    pub site: SiteId,
    pub region: Region,
    pub offset: Reg,
    pub parts: Vec<Part>,
    pub path: Path,
}

/// One scalar of an access.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    /// From the access's offset.
    pub at: u64,
    pub size: u8,
    pub action: Action,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Action {
    Load { result: Reg },
    Store { value: Reg },
    Atomic { op: AtomicOp, ty: Num, result: Reg, value: Reg, comparator: Reg },
}

#[derive(Debug)]
pub(crate) struct ImageStep {
    pub site: SiteId,
    pub access: ImageAccess,
    /// The image's region number, under the sampler's in the upper half.
    pub handle: Reg,
    pub operands: Vec<Reg>,
    pub results: Vec<Reg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct SiteId(pub u32);

/// What is static about an instruction that touches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub origin: Origin,
    pub space: Space,
    /// The number of the variable, or of the descriptor array, that it touches, where that is known.
    pub variable: Option<usize>,
    pub writes: bool,
    pub access: MemoryAccess,
    pub atomic: Option<AtomicSite>,
    pub image: Option<ImageSite>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AtomicSite {
    pub op: AtomicOp,
    pub order: MemoryOrder,
    /// The semantics of a comparison that fails.
    pub unequal: MemorySemantics,
    pub size: u8,
    /// Whether it folds a value into the old one, as a sum does. `atomicOr(flag, 0)` only reads.
    pub accumulates: bool,
    /// Whether the shader uses the old value.
    pub is_observed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ImageSite {
    pub declared_format: ImageFormat,
    /// Whether a sample follows its coordinates.
    pub names_sample: bool,
    /// Whether a level comes last.
    pub names_level: bool,
    /// Whether it only makes a pointer, for an atomic.
    pub is_pointer: bool,
}

impl Site {
    pub fn reads(&self) -> bool {
        self.atomic.map_or(!self.writes, |atomic| atomic.op != AtomicOp::Store)
    }

    /// Whether other workgroups can reach its memory.
    pub fn is_device_memory(&self) -> bool {
        matches!(self.space, Space::Storage | Space::Physical | Space::Image)
    }

    pub fn is_device_atomic(&self) -> bool {
        self.atomic.is_some() && self.is_device_memory()
    }

    /// Whether it tells the shader what other invocations are doing meanwhile.
    pub fn observes(&self) -> bool {
        self.atomic.map_or(self.access.volatile && !self.writes, |atomic| atomic.is_observed)
    }
}

impl Program {
    pub fn site(&self, site: SiteId) -> &Site {
        &self.sites[site.0 as usize]
    }

    pub fn variable(&self, number: usize) -> &Variable {
        &self.variables[number - 1]
    }

    pub fn invocations(&self) -> usize {
        self.local_ids.len()
    }

    /// The `GlobalInvocationId` of an invocation, given its workgroup's id and its index there.
    pub fn global_id(&self, group: [u32; 3], invocation: usize) -> [u32; 3] {
        let corner = |axis: usize| group[axis].wrapping_mul(self.workgroup_size[axis]);
        std::array::from_fn(|axis| corner(axis).wrapping_add(self.local_ids[invocation][axis]))
    }

    /// The scope and the semantics of every barrier and atomic.
    pub fn memory_orders(&self) -> impl Iterator<Item = MemoryOrder> {
        let barriers = self.steps.iter().filter_map(|step| match step {
            Step::Barrier(barrier) => Some(barrier.order),
            _ => None,
        });
        barriers.chain(self.sites.iter().filter_map(|site| Some(site.atomic?.order)))
    }

    /// A loop and those around it.
    pub fn nest(&self, innermost: Option<LoopId>) -> impl Iterator<Item = &Loop> {
        let get = |id: LoopId| &self.loops[id.0];
        std::iter::successors(innermost.map(get), move |found| found.parent.map(get))
    }
}

impl Region {
    pub fn register(&mut self) -> Option<&mut Reg> {
        match self {
            Region::Known(_) => None,
            Region::Numbered(reg) | Region::Allocation(reg) => Some(reg),
        }
    }
}

impl Calc {
    pub fn new(op: Operation, result: Reg, args: &[Reg]) -> Self {
        Self { op, result, args: std::array::from_fn(|at| *args.get(at).unwrap_or(&args[0])) }
    }

    pub fn visit(&mut self, visit: &mut dyn FnMut(&mut Reg)) {
        self.args.iter_mut().chain([&mut self.result]).for_each(visit);
    }
}

impl Step {
    /// The statement that it marks the start of.
    pub fn statement(&self) -> Option<StatementId> {
        match self {
            Step::Probe(probe) if let Test::Statement(statement) = probe.test => Some(statement),
            _ => None,
        }
    }

    /// Visits every register that it reads or writes.
    pub fn visit(&mut self, visit: &mut dyn FnMut(&mut Reg)) {
        match self {
            Step::Compute { calcs, .. } => calcs.iter_mut().for_each(|calc| calc.visit(visit)),
            Step::Input { result: reg, .. } | Step::Divert { condition: reg, .. } => visit(reg),
            Step::Exchange { result, value, exchange } => {
                let source = if let Exchange::Shuffle(source) = exchange { Some(source) } else { None };
                [result, value].into_iter().chain(source).for_each(visit);
            }
            Step::Access(access) => {
                access.region.register().into_iter().chain([&mut access.offset]).for_each(&mut *visit);
                access.path.visit(visit);
                for part in &mut access.parts {
                    match &mut part.action {
                        Action::Load { result: reg } | Action::Store { value: reg } => visit(reg),
                        Action::Atomic { result, value, comparator, .. } => {
                            [result, value, comparator].into_iter().for_each(&mut *visit);
                        }
                    }
                }
            }
            Step::Image(image) => {
                image.operands.iter_mut().chain(&mut image.results).chain([&mut image.handle]).for_each(visit);
            }
            Step::Measure { result, region } => region.register().into_iter().chain([result]).for_each(visit),
            Step::Print { values, .. } => values.iter_mut().for_each(|(_, reg)| visit(reg)),
            Step::Probe(probe) => probe.visit(visit),
            Step::Clear { .. } | Step::Barrier(_) | Step::Park(_) => {}
            Step::Resume { .. } | Step::Enter(_) | Step::Repeat { .. } => {}
        }
    }
}
