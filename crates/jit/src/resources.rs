//! The memory that a kernel can name, and what of the bound resources its code is specialised on.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::SmallVec;
use spirkit_ir::{Binding, Global, Op, Shader, Space, Type};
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
}

const USUAL_LAST_GROUP: u32 = (1 << 20) - 1;

impl Slot {
    pub fn fixed_size(&self) -> Option<u32> {
        match self {
            Slot::Empty => Some(0),
            Slot::Table(memory) => Some(memory.len() as u32),
            Slot::Workgroup { size, .. } => Some(*size),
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
}

impl Slots {
    /// Gives the selector of its first element.
    pub fn push(&mut self, slot: Slot) -> u32 {
        let selector = self.end() as u32;
        self.slots.push(slot);
        selector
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
        Self { bindings, writes_through_addresses: writes_through_addresses(shader) }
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
            BoundArray { binding, count, is_invariant: usage.is_read_only && !overlaps && !may_overlap, image_states }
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
    pub arrays: Vec<BoundArray>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BoundArray {
    pub binding: Binding,
    pub count: u32,
    /// Whether nothing writes its memory during the dispatch, through this binding or any other.
    pub is_invariant: bool,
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
