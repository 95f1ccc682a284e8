//! Gives each variable its memory: a slot, or cells of the invocation's own.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirkit_ir::scalar::{Alu, Num, Prim, expand_built_in};
use spirkit_ir::{self as ir, ConstantId, Global, GlobalId, Inst, LayoutId, Space, Type, WorkgroupLayout};

use super::memory::{Pointer, Root};
use super::tables::Holder;
use super::{Flattener, Frame, Item, Result};
use crate::kernel::{Bits, Op, Stability, Value, Variable};
use crate::resources::{BoundArray, Slot};

#[derive(Default)]
pub struct Globals {
    items: Vec<Option<Item>>,
    /// The array of the variant that a selector is known to lie in, or else to be zero.
    pub homes: FxHashMap<Value, usize>,
    /// The selectors below this one are those that a variable pointer may name.
    pub addressable: u32,
    /// The selector of the first array's records. Those of the others follow.
    pub records: Option<u32>,
}

impl Globals {
    pub fn item(&self, global: GlobalId) -> Item {
        self.items[global.index()].clone().expect("the verifier checks that `used` is set on every global in use")
    }
}

impl<'a> Flattener<'a> {
    pub(super) fn declare_globals(&mut self) -> Result<()> {
        let slots = &mut self.builder.kernel.tables.slots;
        slots.push(Slot::Empty);
        slots.element_bits = self.variant.element_bits();
        for array in &self.variant.arrays {
            let selector = slots.push(Slot::Descriptors(array.binding));
            if array.is_unaliased {
                self.builder.kernel.tables.unaliased.push(selector);
            }
        }
        let workgroup = WorkgroupLayout::of(self.shader);
        slots.workgroup_bytes = workgroup.bytes as u32;
        self.globals.items.resize(self.shader.globals.len(), None);
        for (id, global) in self.shader.globals.iter().filter(|(_, global)| global.used) {
            self.origin = global.origin;
            self.globals.items[id.index()] = Some(self.declare_global(id, global, &workgroup)?);
        }
        self.globals.addressable = self.builder.kernel.tables.slots.end() as u32;
        Ok(())
    }

    /// The slots of the variant's arrays follow the empty one.
    pub(super) fn first_selector(&mut self, array: usize) -> Value {
        self.builder.word((1 + array as u32) << self.builder.kernel.tables.slots.element_bits)
    }

    pub(super) fn home(&self, selector: Value) -> Option<&'a BoundArray> {
        self.globals.homes.get(&selector).map(|&array| &self.variant.arrays[array])
    }

    fn declare_global(&mut self, id: GlobalId, global: &Global, workgroup: &WorkgroupLayout) -> Result<Item> {
        if let Some(array) = global.binding.and_then(|binding| self.variant.position(binding)) {
            let first = self.first_selector(array);
            self.globals.homes.insert(first, array);
            return Ok(match self.shader.types[global.ty] {
                Type::Descriptors { count, .. } => {
                    let count = count.unwrap_or(u32::MAX).min(self.variant.arrays[array].count);
                    Item::Scalars(smallvec![Bits { low: first, high: self.builder.word(count) }])
                }
                ref ty => resource(ty, first),
            });
        }
        let Some((space, layout)) = self.shader.pointee(global.ty) else {
            return self.refuse("a resource with no binding");
        };
        let (size, slots) = (self.shader.layouts[layout].size, &mut self.builder.kernel.tables.slots);
        let slot = match space {
            Space::PushConstant => slots.push(Slot::PushConstants),
            Space::Workgroup => slots.push(Slot::Workgroup { offset: workgroup.variables[&id].start as u32, size }),
            _ if space.is_per_invocation() => {
                let pointer = self.declare_private(Holder::Global(id), layout, global.initializer)?;
                if let Some(built_in) = global.built_in {
                    let scalars = expand_built_in(&mut self.builder, built_in, &self.shader.entry, self.subgroup_size);
                    self.write(&pointer, layout, &scalars, Stability::Plain);
                }
                return Ok(Item::Pointer(pointer));
            }
            _ => return self.refuse("a resource with no binding"),
        };
        Ok(Item::Pointer(Pointer::to(Root::Slot(self.builder.word(slot)))))
    }

    pub(super) fn declare_local(&mut self, function: ir::FunctionId, id: ir::LocalId) -> Result<Item> {
        let local = &self.shader.functions[function].locals[id];
        let Some((_, layout)) = self.shader.pointee(local.ty) else {
            return self.refuse("a variable that is no pointer");
        };
        self.declare_private(Holder::Local(function, id), layout, local.initializer).map(Item::Pointer)
    }

    fn declare_private(
        &mut self,
        holder: Holder,
        layout: LayoutId,
        initializer: Option<ConstantId>,
    ) -> Result<Pointer> {
        if let Some(slot) = self.table_slot(holder, layout) {
            return Ok(Pointer::to(Root::Table(self.builder.word(slot))));
        }
        let granule = self.flat.granule(layout).min(4);
        let cells = self.shader.layouts[layout].size.div_ceil(granule);
        let mut innermost = &self.shader.layouts[layout];
        while let ir::LayoutShape::Repeated { element, .. } = innermost.shape {
            innermost = &self.shader.layouts[element];
        }
        let is_all_bools = self.shader.types[innermost.ty].scalar() == Some(ir::Scalar::BOOL);
        let variable = self.builder.kernel.tables.variables.push(Variable { cells, granule, is_all_bools });
        self.builder.emit(Op::Declare(variable), SmallVec::new());
        let pointer = Pointer::to(Root::Private(variable));
        if let Some(constant) = initializer.filter(|&constant| !self.shader.runs_as_zero(constant)) {
            let scalars = self.constant(constant);
            self.write(&pointer, layout, &scalars, Stability::Plain);
        }
        Ok(pointer)
    }

    pub(super) fn descriptor(&mut self, frame: &Frame<'a>, inst: &Inst) -> Item {
        let (array, index) = (self.scalar(frame, inst.args[0]), self.scalar(frame, inst.args[1]));
        let index = self.index(index, self.type_of(frame, inst.args[1]));
        let in_range = self.builder.int(Prim::ULt, index, array.high);
        let (slot, empty) = (self.builder.int(Prim::Add, array.low, index), self.builder.constant(Num::I32, 0).low);
        let slot = self.builder.select(in_range, slot, empty);
        if slot != empty
            && let Some(&home) = self.globals.homes.get(&array.low)
        {
            self.globals.homes.insert(slot, home);
        }
        let slot = self.known_slot(slot);
        resource(self.type_of(frame, inst.results[0]), slot)
    }

    /// `slot`, or zero if it came through memory or control flow and names nothing.
    pub(super) fn known_slot(&mut self, slot: Value) -> Value {
        if self.globals.homes.contains_key(&slot) {
            return slot;
        }
        let (exists, empty) = (self.builder.int_by(Prim::ULt, slot, self.globals.addressable), self.builder.word(0));
        self.builder.select(exists, slot, empty)
    }
}

/// A pointer to the block in `slot`, or a handle: the slot of its image, and that of its sampler.
fn resource(ty: &Type, slot: Value) -> Item {
    match ty {
        Type::Pointer { .. } => Item::Pointer(Pointer::to(Root::Slot(slot))),
        _ => Item::Scalars(smallvec![Bits { low: slot, high: slot }]),
    }
}
