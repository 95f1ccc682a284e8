//! Rewriting a function.
//!
//! The IR's own builder appends to one block, and knows only the shader. An [`Editor`] also knows the target, folds
//! what it can, and builds constructs, in the three modules below.

mod constructs;
mod instructions;
mod values;

use rustc_hash::FxHashMap;
use spirkit_ir::{BlockId, Function, FunctionId, Inst, InstId, Origin, Target, Terminator, Value, ValueDef};
use spirkit_spirv::limits::MAX_TRANSLATED_INSTRUCTIONS;

use crate::program::{Program, Result, refuse};

/// What becomes of an instruction in [`Editor::rewrite`].
pub enum Edit {
    Keep,
    Remove,
    /// It is removed, and this value takes the place of its result.
    Replace(Value),
}

/// Holds a function while it is changed. New instructions go before the one being rewritten.
pub struct Editor<'p> {
    pub program: &'p mut Program,
    pub id: FunctionId,
    pub function: Function,
    pub origin: Origin,
    emitted: Vec<InstId>,
    substitutes: FxHashMap<Value, Value>,
}

/// Runs a pass on each function, those that it adds included.
pub fn each_function(program: &mut Program, mut pass: impl FnMut(&mut Editor) -> Result<()>) -> Result<()> {
    let mut index = 0;
    while index < program.shader.functions.len() {
        edit(program, FunctionId::from_index(index), &mut pass)?;
        index += 1;
    }
    Ok(())
}

pub fn edit<T>(program: &mut Program, id: FunctionId, pass: impl FnOnce(&mut Editor) -> T) -> T {
    let function = std::mem::replace(&mut program.shader.functions[id], Function::new(None, None));
    let origin = function.blocks[function.body].origin;
    let mut editor = Editor { program, id, function, origin, emitted: Vec::new(), substitutes: FxHashMap::default() };
    let result = pass(&mut editor);
    editor.substitute_everywhere();
    editor.program.shader.functions[id] = editor.function;
    result
}

pub fn jump(target: Target, values: &[Value]) -> Terminator {
    Terminator::Jump { target, values: values.to_vec() }
}

impl Editor<'_> {
    /// Visits every instruction after those that give its operands.
    pub fn rewrite(&mut self, mut visit: impl FnMut(&mut Self, InstId, &Inst) -> Result<Edit>) -> Result<()> {
        for block in self.function.live_blocks() {
            for id in std::mem::take(&mut self.function.blocks[block].insts) {
                self.substitute_in(id);
                let inst = self.function.insts[id].clone();
                self.origin = inst.origin;
                match visit(self, id, &inst)? {
                    Edit::Keep => self.emitted.push(id),
                    Edit::Remove => {}
                    Edit::Replace(value) => self.replace(inst.results[0], value),
                }
                self.check_size()?;
            }
            self.function.blocks[block].insts = std::mem::take(&mut self.emitted);
        }
        self.substitute_everywhere();
        Ok(())
    }

    pub fn check_size(&self) -> Result<()> {
        if self.function.insts.len() > MAX_TRANSLATED_INSTRUCTIONS {
            return refuse(format!("this in under {MAX_TRANSLATED_INSTRUCTIONS} operations"), self.origin);
        }
        Ok(())
    }

    /// Makes every use of `old` one of `new`, which inherits its name if it was just made.
    pub fn replace(&mut self, old: Value, new: Value) {
        let values = &mut self.function.values;
        if new > old && values[new].name.is_none() && matches!(values[new].def, ValueDef::Result(_)) {
            values[new].name = values[old].name.take();
        }
        self.substitutes.insert(old, new);
    }

    pub fn substitute(&self, mut value: Value) -> Value {
        while let Some(&next) = self.substitutes.get(&value) {
            value = next;
        }
        value
    }

    fn substitute_in(&mut self, inst: InstId) {
        for at in 0..self.function.insts[inst].args.len() {
            self.function.insts[inst].args[at] = self.substitute(self.function.insts[inst].args[at]);
        }
    }

    pub fn substitute_everywhere(&mut self) {
        if !self.substitutes.is_empty() {
            for block in self.function.live_blocks() {
                self.map_operands(block, Self::substitute);
            }
            self.substitutes.clear();
        }
    }

    /// Maps the operands of a block's own instructions and terminator.
    pub fn map_operands(&mut self, block: BlockId, map: impl Fn(&Self, Value) -> Value) {
        for at in 0..self.function.blocks[block].insts.len() {
            let inst = self.function.blocks[block].insts[at];
            self.function.insts[inst].args = self.function.insts[inst].args.iter().map(|&arg| map(self, arg)).collect();
        }
        let mapped: Vec<_> = self.function.blocks[block].terminator.values().iter().map(|&it| map(self, it)).collect();
        self.function.blocks[block].terminator.values_mut().copy_from_slice(&mapped);
    }

    /// The instructions that `build` emits, which then belong to no block.
    pub fn capture<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> (Vec<InstId>, T) {
        let outer = std::mem::take(&mut self.emitted);
        let result = build(self);
        (std::mem::replace(&mut self.emitted, outer), result)
    }

    pub fn prepend<T>(&mut self, block: BlockId, build: impl FnOnce(&mut Self) -> T) -> T {
        let (insts, result) = self.capture(build);
        self.function.blocks[block].insts.splice(..0, insts);
        result
    }

    pub fn append<T>(&mut self, block: BlockId, build: impl FnOnce(&mut Self) -> T) -> T {
        let (insts, result) = self.capture(build);
        self.function.blocks[block].insts.extend(insts);
        result
    }

    /// Emits an instruction that exists already.
    pub fn place(&mut self, inst: InstId) {
        self.emitted.push(inst);
    }
}
