//! Finds the bytes that a fault can reach, so that it excuses a difference only there.
//!
//! This is a forward slice. The faulty instructions are *tainted*, and so is whatever takes a tainted value, reads
//! tainted memory, or runs only as a tainted branch decides. What such an instruction writes is tainted memory. In
//!
//! ```text
//! sums[i] = a[i] + b[i];
//! last = i;               // a race
//! if (last == 3) hits++;
//! ```
//!
//! the race taints `last`, and through the branch `hits`, but not `sums`. Memory is told apart by variable and by the
//! constant indices at the start of an access chain; the order of execution is ignored. Both err towards tainting.

use std::collections::{HashMap, HashSet};
use std::ops::{Range, RangeInclusive};

use spirkit_ir::Binding;
use spirkit_spirv::{BuiltIn, Decoration, Id, Inst, InstIndex, Module, Op, StorageClass, layout};

const WHOLE: Range<u64> = 0..u64::MAX;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    /// Variables that share a binding share their memory.
    Binding(Binding),
    /// The outputs at these locations. Built-ins count as being at the last one that there could be.
    Output(RangeInclusive<u32>),
    /// Any other variable, or a parameter.
    Variable(Id),
    /// Through a device address or a pointer that was chosen or loaded: it may be anything.
    Unknown,
}

/// The memory that a pointer or an image stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    pub base: Base,
    pub bytes: Range<u64>,
}

impl Extent {
    fn overlaps(&self, other: &Self) -> bool {
        let same_bytes = self.bytes.start < other.bytes.end && other.bytes.start < self.bytes.end;
        self.base == Base::Unknown || other.base == Base::Unknown || self.base == other.base && same_bytes
    }
}

pub fn tainted_memory(module: &Module, faults: &HashSet<InstIndex>) -> HashSet<Extent> {
    let mut slice = Slice::new(module);
    // An output that is left unset is blamed itself.
    for fault in faults.iter().map(|&index| module.inst(index)).filter(|inst| inst.op() == Op::Variable) {
        fault.result().into_iter().for_each(|variable| slice.taint_memory(variable));
    }
    loop {
        let before = slice.size();
        let (mut function, mut block) = (Id(0), Id(0));
        for inst in module.instructions().skip_while(|inst| inst.op() != Op::Function) {
            match (inst.op(), inst.result()) {
                (Op::Function, Some(id)) => function = id,
                (Op::Label, Some(id)) => block = id,
                _ => slice.visit(inst, function, block, faults.contains(&inst.index())),
            }
        }
        if slice.size() == before {
            return slice.memory;
        }
    }
}

/// The atomics whose effect depends on which invocation gets there first.
pub fn ordered_atomics(module: &Module) -> Vec<InstIndex> {
    let code = module.instructions().skip_while(|inst| inst.op() != Op::Function);
    let used: HashSet<Id> = code.clone().flat_map(|inst| inst.ids_from(0)).collect();
    let is_ordered = |inst: &Inst<'_>| match inst.op() {
        Op::AtomicStore | Op::AtomicExchange | Op::AtomicCompareExchange | Op::AtomicFAddEXT => true,
        op => op.to_string().starts_with("OpAtomic") && inst.result().is_some_and(|old| used.contains(&old)),
    };
    code.filter(is_ordered).map(Inst::index).collect()
}

/// The variables for a fragment's place in its point. What is drawn is a triangle, so they hold nothing.
pub fn point_coordinates(module: &Module) -> impl Iterator<Item = InstIndex> {
    let built_in = |id| module.decoration(id, Decoration::BuiltIn).map(|it| BuiltIn(it.literal()));
    module
        .instructions()
        .filter(move |inst| inst.result().and_then(built_in) == Some(BuiltIn::PointCoord))
        .map(Inst::index)
}

struct Slice<'m> {
    module: &'m Module,
    extents: HashMap<Id, Extent>,
    /// Each block's last instruction.
    terminators: HashMap<Id, Inst<'m>>,
    /// Values; and the blocks and functions that run only as a tainted branch decides.
    tainted: HashSet<Id>,
    /// The functions whose result is tainted.
    returning: HashSet<Id>,
    /// The blocks whose tainted branch has been followed.
    followed: HashSet<Id>,
    memory: HashSet<Extent>,
}

impl<'m> Slice<'m> {
    fn new(module: &'m Module) -> Self {
        let (mut terminators, mut block) = (HashMap::new(), Id(0));
        for inst in module.instructions() {
            match (inst.op(), inst.result()) {
                (Op::Label, Some(label)) => block = label,
                (Op::Function | Op::FunctionEnd, _) => block = Id(0),
                (Op::Line | Op::NoLine, _) => {}
                _ => _ = terminators.insert(block, inst),
            }
        }
        Self {
            module,
            extents: extents(module),
            terminators,
            tainted: HashSet::new(),
            returning: HashSet::new(),
            followed: HashSet::new(),
            memory: HashSet::new(),
        }
    }

    fn size(&self) -> usize {
        self.tainted.len() + self.returning.len() + self.memory.len()
    }

    fn holds_taint(&self, pointer: Id) -> bool {
        self.extents.get(&pointer).is_some_and(|extent| self.memory.iter().any(|other| extent.overlaps(other)))
    }

    fn taint_memory(&mut self, pointer: Id) {
        self.memory.extend(self.extents.get(&pointer).cloned());
    }

    fn visit(&mut self, inst: Inst<'_>, function: Id, block: Id, is_fault: bool) {
        let op = inst.op();
        let is_decided = is_fault || self.tainted.contains(&function) || self.tainted.contains(&block);
        let (operands, read): (Vec<Id>, Vec<Id>) = match op {
            Op::FunctionCall => return self.call(inst, is_decided),
            Op::BranchConditional | Op::Switch | Op::ReturnValue => (vec![inst.id(0)], Vec::new()),
            Op::Store | Op::ImageWrite | Op::AccessChain | Op::InBoundsAccessChain | Op::ArrayLength => {
                (inst.ids_from(0).collect(), Vec::new())
            }
            _ => (inst.ids_from(0).collect(), inst.ids_from(0).collect()),
        };
        let takes_taint = operands.iter().any(|id| self.tainted.contains(id));
        if !is_decided && !takes_taint && !read.into_iter().any(|pointer| self.holds_taint(pointer)) {
            return;
        }
        self.tainted.extend(inst.result());
        match op {
            Op::BranchConditional | Op::Switch => self.branch(block, inst),
            Op::ReturnValue => _ = self.returning.insert(function),
            // A barrier that only some reach leaves all that it should have ordered open.
            Op::ControlBarrier if is_fault => _ = self.memory.insert(Extent { base: Base::Unknown, bytes: WHOLE }),
            Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation => {
                self.memory.insert(Extent { base: Base::Unknown, bytes: WHOLE });
            }
            Op::Store | Op::ImageWrite | Op::CopyMemory | Op::CooperativeMatrixStoreKHR => {
                self.taint_memory(inst.id(0));
            }
            Op::AtomicLoad => {}
            _ if op == Op::ExtInst || op.to_string().starts_with("OpAtomic") => {
                operands.into_iter().for_each(|pointer| self.taint_memory(pointer));
            }
            _ => {}
        }
    }

    fn call(&mut self, call: Inst<'_>, is_decided: bool) {
        let callee = call.id(0);
        if is_decided {
            self.tainted.insert(callee);
        }
        if self.returning.contains(&callee) {
            self.tainted.extend(call.result());
        }
        let start = self.module.def(callee).map_or(0, |function| function.index().index());
        let head = self.module.instructions().skip(start).take_while(|inst| inst.op() != Op::Label);
        let parameters = head.filter(|inst| inst.op() == Op::FunctionParameter).filter_map(Inst::result);
        for (parameter, argument) in parameters.zip(call.ids_from(1)) {
            if self.tainted.contains(&argument) {
                self.tainted.insert(parameter);
            }
            if self.holds_taint(parameter) || self.holds_taint(argument) {
                self.taint_memory(parameter);
                self.taint_memory(argument);
            }
        }
    }

    /// Taints the blocks up to the branch's merge; or all that follow, if an arm may never get there.
    fn branch(&mut self, block: Id, branch: Inst<'_>) {
        if !self.followed.insert(block) {
            return;
        }
        let header = self.module.inst(InstIndex(branch.index().0 - 1));
        let merge = (header.op() == Op::SelectionMerge).then(|| header.id(0));
        let mut blocks = self.blocks_after(block, merge);
        if blocks.iter().any(|&block| self.successors(block).is_empty()) {
            blocks = self.blocks_after(block, None);
        }
        self.tainted.extend(blocks);
    }

    fn blocks_after(&self, start: Id, stop: Option<Id>) -> HashSet<Id> {
        let (mut found, mut pending) = (HashSet::new(), self.successors(start));
        while let Some(block) = pending.pop() {
            if Some(block) != stop && found.insert(block) {
                pending.extend(self.successors(block));
            }
        }
        found
    }

    fn successors(&self, block: Id) -> Vec<Id> {
        let operands = self.terminators.get(&block).into_iter().flat_map(|terminator| terminator.ids_from(0));
        operands.filter(|id| self.terminators.contains_key(id)).collect()
    }
}

/// The extent of each pointer and image.
fn extents(module: &Module) -> HashMap<Id, Extent> {
    let mut extents = HashMap::<Id, Extent>::new();
    // The pointee of each pointer whose extent starts exactly where it points.
    let mut exact = HashMap::<Id, Id>::new();
    for inst in module.instructions() {
        let (Some(id), Some(ty)) = (inst.result(), inst.result_type().and_then(|ty| module.def(ty))) else { continue };
        if !matches!(ty.op(), Op::TypePointer | Op::TypeUntypedPointerKHR | Op::TypeImage | Op::TypeSampledImage) {
            continue;
        }
        let whole = |base| Extent { base, bytes: WHOLE };
        let inherited = || extents.get(&inst.id(0)).cloned().unwrap_or(whole(Base::Unknown));
        let extent = match inst.op() {
            Op::Variable if is_output(inst) => whole(Base::Output(output_locations(module, id))),
            Op::Variable => {
                exact.insert(id, ty.id(1));
                let number = |decoration| module.decoration(id, decoration).map(|it| it.literal());
                let set = number(Decoration::DescriptorSet).unwrap_or(0);
                let binding = number(Decoration::Binding).map(|binding| Binding { set, binding });
                whole(binding.map_or(Base::Variable(id), Base::Binding))
            }
            Op::FunctionParameter => whole(Base::Variable(id)),
            Op::AccessChain | Op::InBoundsAccessChain => {
                let (mut extent, mut pointee) = (inherited(), exact.get(&inst.id(0)).copied());
                for index in inst.ids_from(1) {
                    pointee = pointee.and_then(|ty| narrow(module, &mut extent.bytes, ty, index));
                }
                exact.extend(pointee.map(|pointee| (id, pointee)));
                extent
            }
            Op::CopyObject | Op::ImageTexelPointer | Op::SampledImage | Op::Image => inherited(),
            Op::Load if matches!(ty.op(), Op::TypeImage | Op::TypeSampledImage) => inherited(),
            _ => whole(Base::Unknown),
        };
        extents.insert(id, extent);
    }
    extents
}

fn is_output(inst: Inst<'_>) -> bool {
    inst.op() == Op::Variable && inst.value::<StorageClass>(0) == StorageClass::Output
}

/// From an output's own location up to the next output's; all of them if it has none.
fn output_locations(module: &Module, variable: Id) -> RangeInclusive<u32> {
    let location = |id| module.decoration(id, Decoration::Location).map(|it| it.literal());
    let Some(first) = location(variable) else { return 0..=u32::MAX };
    let others = module.instructions().filter(|&inst| is_output(inst)).filter_map(|inst| location(inst.result()?));
    first..=others.filter(|&other| other > first).min().unwrap_or(u32::MAX) - 1
}

/// Narrows the bytes of a `ty` to those of one member or element, and gives its type. `None` if that is not known.
fn narrow(module: &Module, bytes: &mut Range<u64>, ty: Id, index: Id) -> Option<Id> {
    let (index, start) = (module.constant_bits(index)?, bytes.start);
    if let Some(stride) = layout::array_stride(module, ty) {
        let first = start.checked_add(index.checked_mul(stride.into())?)?;
        *bytes = first..first.checked_add(stride.into())?;
        return Some(module.def(ty)?.id(0));
    }
    let member = layout::members(module, ty).find(|member| u64::from(member.index) == index)?;
    let next = layout::members(module, ty).map(|it| it.offset).filter(|&offset| offset > member.offset).min().flatten();
    let at = |offset: u32| start.saturating_add(offset.into());
    *bytes = at(member.offset?)..next.map_or(bytes.end, at);
    Some(member.ty)
}
