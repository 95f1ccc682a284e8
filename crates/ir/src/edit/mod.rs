//! Building and rewriting functions.
//!
//! An [`Editor`] adds instructions at the end of one block. [`Editor::rewrite`] empties each block and puts its
//! instructions back one by one, so that whatever a pass adds stands before the instruction that it is looking at.

mod constructs;
mod instructions;
mod values;

use std::collections::VecDeque;
use std::convert::Infallible;

use spirkit_spirv::Decoration;

use crate::{BlockId, Function, FunctionId, Inst, InstId, Origin, Shader, Value, ValueDef};

/// What becomes of an instruction in [`Editor::rewrite`].
pub enum Edit {
    Keep,
    Remove,
    /// It is removed, and this value takes the place of its result.
    Replace(Value),
}

impl Edit {
    /// For an instruction that has been done another way, which gave this result, if it has one.
    pub fn done(result: Option<Value>) -> Self {
        result.map_or(Self::Remove, Self::Replace)
    }
}

pub struct Editor<'a> {
    /// The function that is being edited is empty in it.
    pub shader: &'a mut Shader,
    pub function: &'a mut Function,
    /// Where new instructions go.
    pub block: BlockId,
    /// Where they are said to come from.
    pub origin: Origin,
    substitutes: Substitutes,
}

/// What has taken the place of each value, by its index. It is empty while nothing has.
#[derive(Default)]
struct Substitutes(Vec<Option<Value>>);

impl Substitutes {
    fn insert(&mut self, old: Value, new: Value) {
        if self.0.len() <= old.index() {
            self.0.resize(old.index() + 1, None);
        }
        self.0[old.index()] = Some(new);
    }

    fn apply(&self, values: &mut [Value]) {
        for value in values {
            while let Some(&Some(next)) = self.0.get(value.index()) {
                *value = next;
            }
        }
    }
}

impl Shader {
    /// Lends out a function, with an editor at the end of its body.
    pub fn edit<T>(&mut self, id: FunctionId, pass: impl FnOnce(&mut Editor) -> T) -> T {
        self.edit_in(&mut Function::new(None, None), id, pass)
    }

    /// `spare` is an empty function, which stands in for the one that is lent.
    fn edit_in<T>(&mut self, spare: &mut Function, id: FunctionId, pass: impl FnOnce(&mut Editor) -> T) -> T {
        std::mem::swap(&mut self.functions[id], spare);
        let (body, origin) = (spare.body, spare.blocks[spare.body].origin);
        let result = {
            let mut editor = Editor::new(self, spare, body, origin);
            let result = pass(&mut editor);
            editor.substitute_everywhere();
            result
        };
        std::mem::swap(&mut self.functions[id], spare);
        result
    }

    /// Runs a pass on each function, those that it adds included.
    pub fn edit_each(&mut self, mut pass: impl FnMut(&mut Editor)) {
        let Ok(()) = self.try_edit_each(|editor| {
            pass(editor);
            Ok::<_, Infallible>(())
        });
    }

    pub fn try_edit_each<E>(&mut self, mut pass: impl FnMut(&mut Editor) -> Result<(), E>) -> Result<(), E> {
        let (mut spare, mut index) = (Function::new(None, None), 0);
        while index < self.functions.len() {
            self.edit_in(&mut spare, FunctionId::from_index(index), &mut pass)?;
            index += 1;
        }
        Ok(())
    }

    /// [`Editor::rewrite`] for every function.
    pub fn rewrite(&mut self, mut visit: impl FnMut(&mut Editor, InstId, &Inst) -> Edit) {
        self.edit_each(|editor| editor.rewrite(&mut visit));
    }

    /// [`Editor::rewrite_where`] for every function.
    pub fn rewrite_where(
        &mut self,
        wanted: impl Fn(&Editor, &Inst) -> bool,
        mut visit: impl FnMut(&mut Editor, InstId, &Inst) -> Edit,
    ) {
        self.edit_each(|editor| editor.rewrite_where(&wanted, &mut visit));
    }
}

impl<'a> Editor<'a> {
    pub fn new(shader: &'a mut Shader, function: &'a mut Function, block: BlockId, origin: Origin) -> Self {
        Self { shader, function, block, origin, substitutes: Substitutes::default() }
    }

    /// Visits every instruction after those that give its operands, which it sees already replaced.
    pub fn rewrite(&mut self, visit: impl FnMut(&mut Self, InstId, &Inst) -> Edit) {
        self.rewrite_where(|_, _| true, visit);
    }

    pub fn try_rewrite<E>(&mut self, visit: impl FnMut(&mut Self, InstId, &Inst) -> Result<Edit, E>) -> Result<(), E> {
        self.try_rewrite_where(|_, _| true, visit)
    }

    /// Visits only the instructions that are `wanted`, which is far cheaper than to keep the others one by one.
    /// That is also asked of those that have been dropped.
    pub fn rewrite_where(
        &mut self,
        wanted: impl Fn(&Self, &Inst) -> bool,
        mut visit: impl FnMut(&mut Self, InstId, &Inst) -> Edit,
    ) {
        let Ok(()) = self.try_rewrite_where(wanted, |editor, id, inst| Ok::<_, Infallible>(visit(editor, id, inst)));
    }

    pub fn try_rewrite_where<E>(
        &mut self,
        wanted: impl Fn(&Self, &Inst) -> bool,
        mut visit: impl FnMut(&mut Self, InstId, &Inst) -> Result<Edit, E>,
    ) -> Result<(), E> {
        if self.substitutes.0.is_empty() && !self.function.may_have(|inst| wanted(self, inst)) {
            return Ok(());
        }
        let mut pending = Vec::new();
        for block in self.function.live_blocks() {
            self.block = block;
            pending.append(&mut self.function.blocks[block].insts);
            for id in pending.drain(..) {
                self.offer(id, &wanted, &mut visit)?;
            }
        }
        self.substitute_everywhere();
        Ok(())
    }

    /// As [`try_rewrite_where`](Self::try_rewrite_where), but what is built in an instruction's stead is visited too. So
    /// one operation may be written in terms of others that must be replaced as well, as long as none leads back to it.
    pub fn expand<E>(
        &mut self,
        wanted: impl Fn(&Self, &Inst) -> bool,
        mut visit: impl FnMut(&mut Self, InstId, &Inst) -> Result<Edit, E>,
    ) -> Result<(), E> {
        let (mut blocks, mut pending) = (VecDeque::from([self.function.body]), Vec::new());
        while let Some(block) = blocks.pop_front() {
            self.block = block;
            pending.extend(self.function.blocks[block].insts.drain(..).rev());
            while let Some(id) = pending.pop() {
                let start = self.function.blocks[block].insts.len();
                if !self.offer(id, &wanted, &mut visit)? {
                    pending.extend(self.function.blocks[block].insts.drain(start..).rev());
                } else if self.function.is_construct(id) {
                    blocks.extend(self.function.insts[id].op.blocks());
                }
            }
        }
        self.substitute_everywhere();
        Ok(())
    }

    /// Gives whether the instruction was kept.
    #[inline]
    fn offer<E>(
        &mut self,
        id: InstId,
        wanted: &impl Fn(&Self, &Inst) -> bool,
        visit: &mut impl FnMut(&mut Self, InstId, &Inst) -> Result<Edit, E>,
    ) -> Result<bool, E> {
        if !self.substitutes.0.is_empty() {
            self.substitutes.apply(&mut self.function.insts[id].args);
        }
        if !wanted(self, &self.function.insts[id]) {
            self.place(id);
            return Ok(true);
        }
        let inst = self.function.insts[id].clone();
        self.origin = inst.origin;
        let edit = visit(self, id, &inst)?;
        match edit {
            Edit::Keep => self.place(id),
            Edit::Remove => {}
            Edit::Replace(value) => self.replace(inst.results[0], value),
        }
        Ok(matches!(edit, Edit::Keep))
    }

    /// Makes every use of `old` one of `new`, which inherits its name and decorations if it was just made.
    pub fn replace(&mut self, old: Value, new: Value) {
        let values = &mut self.function.values;
        if new > old && values[new].name.is_none() && matches!(values[new].def, ValueDef::Result(_)) {
            values[new].name = values[old].name.take();
            if values[new].decorations.0.is_empty() {
                values[new].decorations = values[old].decorations.clone();
            }
        }
        self.substitutes.insert(old, new);
    }

    /// Makes every use of `old` one of a value that has uses of its own. It inherits only `NonUniform`, which is true
    /// of it if it was of `old`.
    pub fn alias(&mut self, old: Value, existing: Value) {
        let (existing, values) = (self.substitute(existing), &mut self.function.values);
        if values[old].decorations.has(Decoration::NonUniform)
            && !values[existing].decorations.has(Decoration::NonUniform)
            && matches!(values[existing].def, ValueDef::Result(_) | ValueDef::Param(_))
        {
            values[existing].decorations.push(Decoration::NonUniform, &[]);
        }
        self.substitutes.insert(old, existing);
    }

    /// What a value has been replaced by, or else itself.
    pub fn substitute(&self, mut value: Value) -> Value {
        self.substitutes.apply(std::slice::from_mut(&mut value));
        value
    }

    #[inline]
    pub fn substitute_everywhere(&mut self) {
        if !self.substitutes.0.is_empty() {
            self.apply_substitutes();
        }
    }

    fn apply_substitutes(&mut self) {
        let (mut pending, Function { blocks, insts, .. }) = (vec![self.function.body], &mut *self.function);
        while let Some(block) = pending.pop() {
            for &inst in &blocks[block].insts {
                let inst = &mut insts[inst];
                self.substitutes.apply(&mut inst.args);
                if inst.op.is_construct() {
                    pending.extend(inst.op.blocks());
                }
            }
            self.substitutes.apply(blocks[block].terminator.values_mut());
        }
        self.substitutes.0.clear();
    }

    /// Maps the operands of a block's own instructions and terminator.
    pub fn map_operands(&mut self, block: BlockId, map: impl Fn(&Self, Value) -> Value) {
        for at in 0..self.function.blocks[block].insts.len() {
            let inst = self.function.blocks[block].insts[at];
            for at in 0..self.function.insts[inst].args.len() {
                self.function.insts[inst].args[at] = map(self, self.function.insts[inst].args[at]);
            }
        }
        for at in 0..self.function.blocks[block].terminator.values().len() {
            let mapped = map(self, self.function.blocks[block].terminator.values()[at]);
            self.function.blocks[block].terminator.values_mut()[at] = mapped;
        }
    }

    /// Builds at the end of a block.
    pub fn append<T>(&mut self, block: BlockId, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.block, block);
        let result = build(self);
        self.block = outer;
        result
    }

    /// Builds at the start of a block.
    pub fn prepend<T>(&mut self, block: BlockId, build: impl FnOnce(&mut Self) -> T) -> T {
        let rest = std::mem::take(&mut self.function.blocks[block].insts);
        let result = self.append(block, build);
        self.function.blocks[block].insts.extend(rest);
        result
    }

    /// Adds an instruction that exists already, and is in no block.
    #[inline]
    pub fn place(&mut self, inst: InstId) {
        self.function.blocks[self.block].insts.push(inst);
    }
}
