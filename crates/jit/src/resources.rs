//! The memory that a kernel can name, and what of the bound resources its code is specialised on.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::SmallVec;
use spirkit_ir::{AtomicOp, Binding, Global, Op, Shader, Space, Type};
use spirkit_runtime::{Bindings, ImageState, Memory, Span};

/// Memory with bounds of its own.
#[derive(Debug)]
pub enum Slot {
    Empty,
    /// The only kind that may have more than one element.
    Descriptors(Binding),
    PushConstants,
    /// The [`records`](spirkit_runtime::DescriptorArray::records) of a binding.
    Records(Binding),
    /// A constant array that the shader indexes.
    Table(Memory),
    Workgroup {
        offset: u32,
        size: u32,
    },
    Tally(Tally),
}

/// A thread's own stand-in for a buffer that is only accumulated into.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    pub binding: Binding,
    /// What adds one of its words to the buffer's.
    pub join: AtomicOp,
    /// Among all the tallies.
    pub offset: u32,
    pub size: u32,
}

impl Tally {
    /// `None` unless the order of such atomics makes no difference.
    pub fn join_of(op: AtomicOp) -> Option<AtomicOp> {
        use AtomicOp::*;
        match op {
            Add | Sub => Some(Add),
            And | Or | Xor | UMin | UMax | SMin | SMax => Some(op),
            Load | Store | Exchange | CompareExchange | FAdd | FMin | FMax => None,
        }
    }

    /// What its words start as: the value that changes nothing when it is joined.
    pub fn identity(self) -> u32 {
        match self.join {
            AtomicOp::And | AtomicOp::UMin => u32::MAX,
            AtomicOp::SMin => i32::MAX as u32,
            AtomicOp::SMax => i32::MIN as u32,
            _ => 0,
        }
    }
}

const USUAL_LAST_GROUP: u32 = (1 << 20) - 1;
const GUESSED_TRIPS: u64 = 16;

impl Slot {
    /// The size of its first element.
    pub fn size(&self, bindings: &Bindings) -> u32 {
        match self {
            Slot::Descriptors(binding) | Slot::Tally(Tally { binding, .. }) => {
                bindings.get(*binding, 0).span().len() as u32
            }
            Slot::PushConstants => bindings.push_constants().len() as u32,
            Slot::Records(binding) => bindings.tables(*binding).map_or(0, |array| size_of_val(array.records()) as u32),
            Slot::Empty | Slot::Table(_) | Slot::Workgroup { .. } => self.fixed_size().unwrap_or(0),
        }
    }

    /// An integer of up to four bytes, from memory that comes with the dispatch. `None` if it is out of bounds.
    pub fn read(&self, bindings: &Bindings, offset: u32, bytes: u8) -> Option<u32> {
        let mut range = offset as usize..offset as usize + usize::from(bytes);
        let append = |word: u32, byte: u8| word << 8 | u32::from(byte);
        match self {
            Slot::Descriptors(binding) | Slot::Tally(Tally { binding, .. }) => {
                Some(bindings.get(*binding, 0).span().load(offset.into(), bytes.into())? as u32)
            }
            Slot::PushConstants => Some(bindings.push_constants().get(range)?.iter().copied().rfold(0, append)),
            Slot::Records(binding) => {
                let records = bindings.tables(*binding)?.records();
                range.try_rfold(0, |word, at| Some(append(word, records.get(at / 4)?.to_le_bytes()[at % 4])))
            }
            Slot::Empty | Slot::Table(_) | Slot::Workgroup { .. } => None,
        }
    }

    pub fn fixed_size(&self) -> Option<u32> {
        match self {
            Slot::Empty => Some(0),
            Slot::Table(memory) => Some(memory.len() as u32),
            Slot::Workgroup { size, .. } | Slot::Tally(Tally { size, .. }) => Some(*size),
            Slot::Descriptors(_) | Slot::PushConstants | Slot::Records(_) => None,
        }
    }
}

/// An access names its memory by a *selector*: the number of a slot, above the index of one of its elements.
#[derive(Debug, Default)]
pub struct Slots {
    slots: Vec<Slot>,
    /// How many low bits of a selector are the index. Without arrays of descriptors there are none.
    pub element_bits: u32,
    pub workgroup_bytes: u32,
    pub tally_bytes: u32,
}

impl Slots {
    /// Gives the selector of its first element.
    pub fn push(&mut self, slot: Slot) -> u32 {
        let selector = self.end() as u32;
        self.slots.push(slot);
        selector
    }

    /// Puts a tally in the place of a buffer of `size` bytes.
    pub fn keep_tally(&mut self, selector: u32, join: AtomicOp, size: u32) {
        let slot = &mut self.slots[(selector >> self.element_bits) as usize];
        if let Slot::Descriptors(binding) = *slot {
            *slot = Slot::Tally(Tally { binding, join, offset: self.tally_bytes, size });
            self.tally_bytes += size.next_multiple_of(64);
        }
    }

    pub fn tallies(&self) -> impl Iterator<Item = Tally> {
        self.slots.iter().filter_map(|slot| if let Slot::Tally(tally) = slot { Some(*tally) } else { None })
    }

    /// The selector that the next slot would get.
    pub fn end(&self) -> u64 {
        u64::from(self.len()) << self.element_bits
    }

    pub fn element_mask(&self) -> u32 {
        (1 << self.element_bits) - 1
    }

    /// The slot whose first element `selector` names.
    pub fn get(&self, selector: u32) -> Option<&Slot> {
        if selector & self.element_mask() != 0 {
            return None;
        }
        self.slots.get((selector >> self.element_bits) as usize)
    }

    pub fn len(&self) -> u32 {
        self.slots.len() as u32
    }

    pub fn iter(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter()
    }
}

/// How a shader uses its bindings.
#[derive(Debug)]
pub struct Interface {
    bindings: BTreeMap<Binding, Usage>,
    writes_through_addresses: bool,
    has_atomics: bool,
    /// Its invocations, times a guess at how often the deepest loop repeats.
    pub steps_of_a_workgroup: u64,
}

#[derive(Debug)]
struct Usage {
    /// How many of the binding's descriptors the shader can reach.
    reach: u32,
    is_read_only: bool,
    /// Whether Vulkan lets reads through it see what the same dispatch wrote. Those of a uniform buffer need not.
    is_storage: bool,
}

impl Interface {
    pub fn of(shader: &Shader) -> Self {
        let mut bindings = BTreeMap::new();
        for (_, global) in shader.globals.iter().filter(|(_, global)| global.used) {
            let Some(binding) = global.binding else { continue };
            let usage = bindings.entry(binding).or_insert(Usage { reach: 1, is_read_only: true, is_storage: false });
            if let Type::Descriptors { count, .. } = shader.types[global.ty] {
                usage.reach = usage.reach.max(count.unwrap_or(u32::MAX));
            }
            usage.is_read_only &= shader.is_read_only(global);
            usage.is_storage |= is_storage(shader, global);
        }
        let invocations: u64 = shader.entry.workgroup_size.iter().map(|&size| u64::from(size)).product();
        let steps_of_a_workgroup = invocations * GUESSED_TRIPS.pow(loop_depth(shader).min(3));
        let mut insts = shader.functions.iter().flat_map(|(_, function)| function.insts.iter());
        let has_atomics = insts.any(|(_, inst)| matches!(inst.op, Op::Atomic { .. }));
        Self { bindings, has_atomics, writes_through_addresses: writes_through_addresses(shader), steps_of_a_workgroup }
    }

    /// `group_end` is past every workgroup id of the dispatch, along any axis.
    pub fn variant(&self, bindings: &Bindings, group_end: u64) -> Variant {
        // A packed gang's last lanes may lie up to a gang beyond the end.
        let last_group = if group_end + 256 <= USUAL_LAST_GROUP.into() { USUAL_LAST_GROUP } else { u32::MAX };
        let count = |binding: Binding, usage: &Usage| usage.reach.min(bindings.array(binding).len() as u32).max(1);
        let first_range = |binding: Binding| addresses(bindings.get(binding, 0).span());

        let mut written: SmallVec<[Range<usize>; 8]> = SmallVec::new();
        let mut writes_elsewhere = self.writes_through_addresses;
        for (&binding, usage) in self.bindings.iter().filter(|(_, usage)| !usage.is_read_only) {
            written.push(first_range(binding));
            writes_elsewhere |= count(binding, usage) > 1;
        }
        let bound_array = |(&binding, usage): (&Binding, &Usage)| {
            let (count, read) = (count(binding, usage), first_range(binding));
            let overlaps = written.iter().any(|written| written.start < read.end && read.start < written.end);
            // Arrays and addresses are not searched, since a dispatch would then cost what they hold.
            let may_overlap = usage.is_storage && (writes_elsewhere || count > 1 && !written.is_empty());
            let image_states = match bindings.tables(binding) {
                Some(array) if !array.is_empty() => array.image_states().collect(),
                _ => smallvec::smallvec![(0, ImageState::NULL)],
            };
            let is_apart = |(&other, usage): (&Binding, &Usage)| {
                let range = first_range(other);
                usage.reach == 1 && (other == binding || range.end <= read.start || read.end <= range.start)
            };
            let is_unaliased = self.has_atomics && !usage.is_read_only && self.bindings.iter().all(is_apart);
            BoundArray {
                binding,
                count,
                is_unaliased,
                is_invariant: usage.is_read_only && !overlaps && !may_overlap,
                image_states,
            }
        };
        Variant { last_group, arrays: self.bindings.iter().map(bound_array).collect() }
    }
}

fn addresses(span: Span<'_>) -> Range<usize> {
    span.as_ptr().addr()..span.as_ptr().addr() + span.len() as usize
}

fn is_storage(shader: &Shader, global: &Global) -> bool {
    let ty = if let Type::Descriptors { element, .. } = shader.types[global.ty] { element } else { global.ty };
    match &shader.types[ty] {
        Type::Image(image) => image.storage,
        ty => matches!(ty, Type::Pointer { space: Space::Storage, .. }),
    }
}

/// How deep loops nest once every call is inlined. A function comes after those that it calls.
fn loop_depth(shader: &Shader) -> u32 {
    let mut depths: Vec<u32> = Vec::new();
    for (_, function) in shader.functions.iter() {
        let (mut deepest, mut blocks) = (0, vec![(function.body, 0)]);
        while let Some((block, depth)) = blocks.pop() {
            deepest = deepest.max(depth);
            for op in function.blocks[block].insts.iter().map(|&inst| &function.insts[inst].op) {
                blocks.extend(op.blocks().map(|inner| (inner, depth + u32::from(matches!(op, Op::Loop { .. })))));
                if let Op::Call(callee) = op {
                    deepest = deepest.max(depth + depths.get(callee.index()).unwrap_or(&0));
                }
            }
        }
        depths.push(deepest);
    }
    depths.into_iter().max().unwrap_or(0)
}

fn writes_through_addresses(shader: &Shader) -> bool {
    shader.functions.iter().any(|(_, function)| {
        let mut writes = function.insts.iter().filter(|(_, inst)| matches!(inst.op, Op::Store(_) | Op::Atomic { .. }));
        writes.any(|(_, inst)| {
            let pointee = inst.args.first().and_then(|&pointer| shader.pointee(function.values[pointer].ty));
            matches!(pointee, Some((Space::Physical, _)))
        })
    })
}

/// Bindings with equal variants run the same code.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    /// A bound on workgroup ids. The usual one keeps global ids below 2^31, where unsigned operations are cheaper.
    pub last_group: u32,
    /// Sorted by binding.
    pub arrays: SmallVec<[BoundArray; 8]>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BoundArray {
    pub binding: Binding,
    pub count: u32,
    /// Whether nothing writes its memory during the dispatch, through this binding or any other.
    pub is_invariant: bool,
    /// Whether the shader has atomics and may write it, and no other binding reaches its memory.
    pub is_unaliased: bool,
    /// Those that occur in it, each after its number.
    pub image_states: SmallVec<[(u32, ImageState); 1]>,
}

impl Variant {
    pub fn position(&self, binding: Binding) -> Option<usize> {
        self.arrays.binary_search_by_key(&binding, |array| array.binding).ok()
    }

    /// How many bits the index of any descriptor fits in.
    pub fn element_bits(&self) -> u32 {
        self.arrays.iter().map(|array| array.count.next_power_of_two().ilog2()).max().unwrap_or(0)
    }
}
