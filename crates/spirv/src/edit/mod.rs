//! Rewrites that need no more than a module's own instructions.

mod prune;
mod specialize;

use std::collections::HashMap;

pub use prune::{Strip, prune};
pub use specialize::{freeze, set_defaults};

use crate::{Id, Inst, InstIndex, Module, Op, binary};

/// Collects new instructions and changed operands, then writes the module out once.
#[derive(Debug)]
pub struct Editor<'m> {
    module: &'m Module,
    bound: u32,
    globals: Vec<u32>,
    before: HashMap<InstIndex, Vec<u32>>,
    changed: HashMap<InstIndex, Vec<u32>>,
}

impl<'m> Editor<'m> {
    /// An editor that has changed nothing.
    pub fn new(module: &'m Module) -> Self {
        Self { module, bound: module.bound(), globals: Vec::new(), before: HashMap::new(), changed: HashMap::new() }
    }

    /// Adds a type or a constant after the module's own.
    pub fn global(&mut self, op: Op, ty: Option<Id>, args: &[u32]) -> Id {
        define(&mut self.globals, &mut self.bound, op, ty, args)
    }

    /// Adds a value just before `inst`, after any that were added there earlier.
    pub fn before(&mut self, inst: Inst<'_>, op: Op, ty: Id, args: &[u32]) -> Id {
        define(self.before.entry(inst.index()).or_default(), &mut self.bound, op, Some(ty), args)
    }

    /// Adds an instruction with no result just before `inst`, after any that were added there earlier.
    pub fn insert(&mut self, inst: Inst<'_>, op: Op, operands: &[u32]) {
        binary::push_instruction(self.before.entry(inst.index()).or_default(), op, operands);
    }

    /// Gives `inst` one more operand, at its end.
    pub fn push_argument(&mut self, inst: Inst<'_>, id: Id) {
        let words = self.changed.entry(inst.index()).or_insert_with(|| inst.words().to_vec());
        words[0] = words[0].wrapping_add(1 << 16);
        words.push(id.0);
    }

    /// Replaces word `n` of [`Inst::args`].
    pub fn replace_argument(&mut self, inst: Inst<'_>, n: usize, id: Id) {
        let words = self.changed.entry(inst.index()).or_insert_with(|| inst.words().to_vec());
        words[inst.words().len() - inst.args().len() + n] = id.0;
    }

    /// The words of the edited module.
    pub fn finish(mut self) -> Vec<u32> {
        let mut words = self.module.words()[..binary::HEADER_WORDS].to_vec();
        words[binary::BOUND_WORD] = self.bound;
        for inst in self.module.instructions() {
            if inst.op() == Op::Function {
                words.append(&mut self.globals);
            }
            words.extend(self.before.get(&inst.index()).into_iter().flatten());
            words.extend(self.changed.get(&inst.index()).map_or(inst.words(), Vec::as_slice));
        }
        words
    }
}

fn define(words: &mut Vec<u32>, bound: &mut u32, op: Op, ty: Option<Id>, args: &[u32]) -> Id {
    let id = Id(*bound);
    *bound = bound.wrapping_add(1);
    let operands: Vec<u32> = ty.into_iter().chain([id]).map(|id| id.0).chain(args.iter().copied()).collect();
    binary::push_instruction(words, op, &operands);
    id
}
