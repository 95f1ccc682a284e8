//! Finds the private arrays that only ever hold one constant, and puts them in read-only memory.
//!
//! To index a constant array, glslang copies all of it into a variable first, each time.

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{
    self as ir, BlockId, ConstantId, ConstantValue, Function, LayoutId, LayoutShape, Shader, Terminator, ValueDef,
};
use spirkit_runtime::{Memory, Span};

use super::Flattener;
use crate::resources::Slot;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Holder {
    Global(ir::GlobalId),
    Local(ir::FunctionId, ir::LocalId),
}

#[derive(Default)]
pub struct ConstantTables {
    contents: FxHashMap<Holder, ConstantId>,
    slots: FxHashMap<(ConstantId, LayoutId), u32>,
}

struct Search<'a> {
    shader: &'a Shader,
    contents: FxHashMap<Holder, ConstantId>,
    /// Those that hold their constant at the point reached.
    filled: FxHashSet<Holder>,
    spoiled: FxHashSet<Holder>,
}

impl ConstantTables {
    pub fn find(shader: &Shader) -> Self {
        let (contents, filled, spoiled) = Default::default();
        let mut search = Search { shader, contents, filled, spoiled };
        for (id, global) in shader.globals.iter() {
            if let Some(constant) = global.initializer {
                search.fill(Holder::Global(id), constant);
            }
        }
        for (id, function) in shader.functions.iter() {
            for (local, info) in function.locals.iter() {
                if let Some(constant) = info.initializer {
                    search.fill(Holder::Local(id, local), constant);
                }
            }
            search.block(id, function, function.body);
        }
        search.contents.retain(|holder, _| !search.spoiled.contains(holder));
        Self { contents: search.contents, slots: FxHashMap::default() }
    }
}

impl Search<'_> {
    fn fill(&mut self, holder: Holder, constant: ConstantId) {
        let is_array = matches!(self.shader.types[self.shader.constants[constant].ty], ir::Type::Array { .. });
        if !is_array || self.contents.insert(holder, constant).is_some_and(|other| other != constant) {
            self.spoiled.insert(holder);
        }
        self.filled.insert(holder);
    }

    fn block(&mut self, id: ir::FunctionId, function: &Function, block: BlockId) {
        let holder = |mut pointer: ir::Value| loop {
            match function.values[pointer].def {
                ValueDef::Global(global) => return Some(Holder::Global(global)),
                ValueDef::Local(local) => return Some(Holder::Local(id, local)),
                ValueDef::Result(inst) if function.insts[inst].op == ir::Op::Access => {
                    pointer = function.insts[inst].args[0]
                }
                _ => return None,
            }
        };
        let mut filled_here = Vec::new();
        for inst in function.blocks[block].insts.iter().map(|&inst| &function.insts[inst]) {
            let def = |at: usize| function.values[inst.args[at]].def;
            match inst.op {
                ir::Op::Access => {}
                ir::Op::Load(_) => {
                    if let Some(holder) = holder(inst.args[0])
                        && !self.filled.contains(&holder)
                    {
                        self.spoiled.insert(holder);
                    }
                }
                ir::Op::Store(_) if let (ValueDef::Local(local), ValueDef::Constant(constant)) = (def(0), def(1)) => {
                    let holder = Holder::Local(id, local);
                    if !self.filled.contains(&holder) {
                        filled_here.push(holder);
                    }
                    self.fill(holder, constant);
                }
                _ => self.spoiled.extend(inst.args.iter().filter_map(|&arg| holder(arg))),
            }
            inst.op.blocks().for_each(|inner| self.block(id, function, inner));
        }
        match &function.blocks[block].terminator {
            Terminator::Jump { values, .. } => self.spoiled.extend(values.iter().filter_map(|&value| holder(value))),
            Terminator::Return(value) => self.spoiled.extend(value.and_then(holder)),
            Terminator::Discard | Terminator::Unreachable => {}
        }
        filled_here.iter().for_each(|holder| _ = self.filled.remove(holder));
    }
}

impl Flattener<'_> {
    pub(super) fn table_slot(&mut self, holder: Holder, layout: LayoutId) -> Option<u32> {
        let key = (*self.tables.contents.get(&holder)?, layout);
        if let Some(&slot) = self.tables.slots.get(&key) {
            return Some(slot);
        }
        let memory = Memory::new(self.shader.layouts[layout].size.into()).ok()?;
        write_constant(self.shader, memory.span(), 0, layout, key.0);
        let slot = self.builder.kernel.tables.slots.push(Slot::Table(memory));
        self.tables.slots.insert(key, slot);
        Some(slot)
    }
}

fn write_constant(shader: &Shader, span: Span<'_>, offset: u64, layout: LayoutId, constant: ConstantId) {
    let layout = &shader.layouts[layout];
    match (&shader.constants[constant].value, &layout.shape) {
        (ConstantValue::Scalar(bits), _) => _ = span.store(offset, layout.size as usize, *bits),
        (ConstantValue::Composite(parts), LayoutShape::Repeated { element, stride, .. }) => {
            for (&part, index) in parts.iter().zip(0..) {
                write_constant(shader, span, offset + index * u64::from(*stride), *element, part);
            }
        }
        (ConstantValue::Composite(parts), LayoutShape::Struct { members, .. }) => {
            for (&part, member) in parts.iter().zip(members) {
                write_constant(shader, span, offset + u64::from(member.offset), member.layout, part);
            }
        }
        _ => {}
    }
}
