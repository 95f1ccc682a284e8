//! The memory that a kernel can name, and what of the bound resources its code is specialised on.

use std::collections::BTreeMap;

use spirkit_ir::{Binding, Shader, Type};
use spirkit_runtime::image::{ImageKey, ImageRecord, Sampler};
use spirkit_runtime::{Bindings, Descriptor, Memory};

/// A run of bytes with bounds of its own. Generated code finds each by its number, in a table of spans.
#[derive(Debug)]
pub enum Slot {
    Empty,
    Descriptor(Binding, u32),
    PushConstants,
    /// For each slot up to the last descriptor: its image record, then the number of its [`Look`].
    Records,
    /// A constant array that the shader indexes.
    Table(Memory),
    Workgroup {
        offset: u32,
        size: u32,
    },
}

const USUAL_LAST_GROUP: u32 = (1 << 20) - 1;
pub const RECORD_BYTES: u32 = (LOOK_WORD + 1) * 4;
pub const LOOK_WORD: u32 = ImageRecord::WORDS as u32;

impl Slot {
    pub fn fixed_size(&self) -> Option<u32> {
        match self {
            Slot::Empty => Some(0),
            Slot::Table(memory) => Some(memory.len() as u32),
            Slot::Workgroup { size, .. } => Some(*size),
            _ => None,
        }
    }
}

#[derive(Debug, Default)]
pub struct Slots {
    slots: Vec<Slot>,
    pub workgroup_bytes: u32,
}

impl Slots {
    pub fn push(&mut self, slot: Slot) -> u32 {
        self.slots.push(slot);
        self.len() - 1
    }

    pub fn get(&self, number: u32) -> &Slot {
        self.slots.get(number as usize).unwrap_or(&Slot::Empty)
    }

    pub fn len(&self) -> u32 {
        self.slots.len() as u32
    }

    pub fn iter(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter()
    }
}

/// What an image instruction needs to know of a descriptor when it is compiled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Look {
    pub image: ImageKey,
    pub sampler: Option<Sampler>,
}

impl Look {
    pub const NULL: Self = Self { image: ImageKey::NULL, sampler: None };

    pub fn of(descriptor: &Descriptor) -> Self {
        Self { image: descriptor.image_key(), sampler: descriptor.sampler() }
    }
}

/// The bindings that a shader uses, each with how many of its descriptors the shader can reach.
#[derive(Debug)]
pub struct Interface(BTreeMap<Binding, u32>);

impl Interface {
    pub fn of(shader: &Shader) -> Self {
        let mut reach = BTreeMap::new();
        for (_, global) in shader.globals.iter().filter(|(_, global)| global.used) {
            let Some(binding) = global.binding else { continue };
            let count = match shader.types[global.ty] {
                Type::Descriptors { count, .. } => count.unwrap_or(u32::MAX),
                _ => 1,
            };
            reach.entry(binding).and_modify(|most: &mut u32| *most = count.max(*most)).or_insert(count);
        }
        Self(reach)
    }

    /// `group_end` is past every workgroup id of the dispatch, along any axis.
    pub fn variant(&self, bindings: &Bindings, group_end: u64) -> Variant {
        // A packed gang's last lanes may lie up to a gang beyond the end.
        let last_group = if group_end + 64 <= USUAL_LAST_GROUP.into() { USUAL_LAST_GROUP } else { u32::MAX };
        let mut variant = Variant { last_group, arrays: Vec::with_capacity(self.0.len()), looks: vec![Look::NULL] };
        for (&binding, &reach) in &self.0 {
            let count = reach.min(bindings.array(binding).len() as u32).max(1);
            let mut looks = Vec::new();
            for index in 0..count as usize {
                let look = Look::of(bindings.get(binding, index));
                let number = variant.number_of(look).unwrap_or(variant.looks.len() as u32);
                variant.looks.extend((number as usize == variant.looks.len()).then_some(look));
                looks.extend((!looks.contains(&number)).then_some(number));
            }
            variant.arrays.push(BoundArray { binding, count, looks });
        }
        variant
    }
}

/// Bindings with equal variants run the same code.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    /// A bound on workgroup ids. The usual one keeps global ids below 2^31, where unsigned operations are cheaper.
    pub last_group: u32,
    /// Sorted by binding.
    pub arrays: Vec<BoundArray>,
    /// Starts with [`Look::NULL`].
    pub looks: Vec<Look>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BoundArray {
    pub binding: Binding,
    pub count: u32,
    /// The numbers of the looks that occur in it.
    pub looks: Vec<u32>,
}

impl Variant {
    pub fn number_of(&self, look: Look) -> Option<u32> {
        self.looks.iter().position(|&known| known == look).map(|number| number as u32)
    }

    pub fn position(&self, binding: Binding) -> Option<usize> {
        self.arrays.binary_search_by_key(&binding, |array| array.binding).ok()
    }
}
