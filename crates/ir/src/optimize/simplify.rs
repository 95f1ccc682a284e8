//! One walk in program order that folds each instruction, shares equal ones, and forwards loads.
//!
//! An instruction is looked up in a table of those that are in scope, by its operation and its operands. A load is looked
//! up the same way, with the [version](super::memory) of its memory as one more operand, and a store enters the load
//! that would give its value back. Constructs are `branches`' work.

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Facts;
use super::fold::{Folded, fold};
use super::memory::{Sharing, Versions};
use super::purity::{Purity, purity};
use crate::stack::deeper;
use crate::{BlockId, Decorations, Editor, InstId, MemoryAccess, Op, Target, TypeId, Value, ValueDef};

/// How often one instruction is rewritten before it is left for the next round.
const MOST_REWRITES: usize = 8;

#[derive(PartialEq, Eq, Hash)]
struct Key {
    op: Op,
    args: SmallVec<[Value; 3]>,
    ty: TypeId,
    decorations: Decorations,
    precise: bool,
    version: u32,
}

pub(super) struct Simplifier<'a> {
    pub facts: &'a Facts<'a>,
    pub versions: Versions<'a>,
    /// How many jumps to each target have been met.
    pub jump_counts: FxHashMap<Target, u32>,
    /// By block: whether its values are in scope. With it, the blocks that were spliced into the open ones.
    pub is_open: Vec<bool>,
    pub spliced: Vec<BlockId>,
    /// Each with the block that defines it.
    available: FxHashMap<Key, (Value, BlockId)>,
    /// One value for each constant and variable, so that equal operands are equal handles.
    canonical: FxHashMap<ValueDef, Value>,
    /// How many times memory may have been read, and by pointer the last store with that count at its time.
    reads: u32,
    stores: FxHashMap<Value, (InstId, u32)>,
    overwritten: FxHashSet<InstId>,
}

pub(super) fn simplify(editor: &mut Editor, facts: &Facts<'_>) {
    let mut simplifier = Simplifier {
        facts,
        versions: Versions::new(&facts.sharing),
        jump_counts: FxHashMap::default(),
        is_open: vec![false; editor.function.blocks.len()],
        spliced: Vec::new(),
        available: FxHashMap::with_capacity_and_hasher(editor.function.insts.len() / 2, FxBuildHasher),
        canonical: FxHashMap::default(),
        reads: 0,
        stores: FxHashMap::default(),
        overwritten: FxHashSet::default(),
    };
    let body = editor.function.body;
    simplifier.block(editor, body);
    editor.substitute_everywhere();
}

impl Simplifier<'_> {
    pub fn resolve(&mut self, editor: &Editor, value: Value) -> Value {
        let value = editor.substitute(value);
        match editor.function.values[value].def {
            ValueDef::Param(_) | ValueDef::Result(_) => value,
            def => *self.canonical.entry(def).or_insert(value),
        }
    }

    fn resolve_operands(&mut self, editor: &mut Editor, id: InstId) {
        for at in 0..editor.function.insts[id].args.len() {
            editor.function.insts[id].args[at] = self.resolve(editor, editor.function.insts[id].args[at]);
        }
    }

    pub fn block(&mut self, editor: &mut Editor, block: BlockId) {
        let (insts, spliced) = (editor.function.take_insts(block), self.spliced.len());
        self.is_open[block.index()] = true;
        self.reads += 1;
        let ended = editor.append(block, |editor| {
            insts.into_iter().find_map(|id| {
                editor.origin = editor.function.insts[id].origin;
                self.resolve_operands(editor, id);
                if !editor.function.is_construct(id) {
                    self.instruction(editor, id);
                    return None;
                }
                let end = deeper(|| self.construct(editor, id));
                self.reads += 1;
                end
            })
        });
        let terminator = ended.unwrap_or_else(|| {
            let mut terminator = editor.function.blocks[block].terminator.clone();
            terminator.values_mut().iter_mut().for_each(|value| *value = self.resolve(editor, *value));
            if let Some(target) = terminator.target() {
                *self.jump_counts.entry(target).or_default() += 1;
            }
            terminator
        });
        let done = &mut editor.function.blocks[block];
        done.terminator = terminator;
        done.insts.retain(|inst| !self.overwritten.contains(inst));
        self.spliced.drain(spliced..).chain([block]).for_each(|closed| self.is_open[closed.index()] = false);
    }

    /// Puts an instruction in the current block, unless something can stand for it.
    pub fn instruction(&mut self, editor: &mut Editor, id: InstId) {
        for _ in 0..MOST_REWRITES {
            match fold(editor, self.facts, id) {
                Folded::Unchanged => break,
                Folded::Rewritten => self.resolve_operands(editor, id),
                Folded::Value(value) => return editor.alias(editor.function.insts[id].results[0], value),
            }
        }
        let op = &editor.function.insts[id].op;
        let version = match op {
            Op::Debug(_) => None,
            Op::Store(access) if *access == MemoryAccess::default() => return self.store(editor, id),
            Op::Load(access) if *access == MemoryAccess::default() => self.versions.of(self.versions.classify(
                editor.shader,
                editor.function,
                editor.function.insts[id].args[0],
            )),
            _ => match purity(op, &self.facts.has_effects) {
                Purity::Pure => Some(0),
                Purity::Reads => None,
                Purity::Effects => {
                    self.versions.write_anything();
                    None
                }
            },
        };
        let inst = &editor.function.insts[id];
        if let (Some(version), Some(&result)) = (version, inst.results.first()) {
            let info = &editor.function.values[result];
            let (op, args, mut decorations) =
                (inst.op.clone(), SmallVec::from_slice(&inst.args), info.decorations.clone());
            // A load is as precise as its variable, whatever it says itself.
            if matches!(op, Op::Load(_)) {
                decorations.0.retain(|(decoration, _)| *decoration != spirkit_spirv::Decoration::RelaxedPrecision);
            }
            let key = Key { op, args, ty: info.ty, decorations, precise: inst.precise, version };
            if let Some(earlier) = self.find(&key) {
                return editor.alias(result, earlier);
            }
            self.available.insert(key, (result, editor.block));
        }
        if !matches!(inst.op, Op::Debug(_)) && purity(&inst.op, &self.facts.has_effects) != Purity::Pure {
            self.reads += 1;
        }
        editor.place(id);
    }

    fn find(&self, key: &Key) -> Option<Value> {
        self.available.get(key).filter(|(_, block)| self.is_open[block.index()]).map(|&(value, _)| value)
    }

    fn store(&mut self, editor: &mut Editor, id: InstId) {
        let (pointer, value) = (editor.function.insts[id].args[0], editor.function.insts[id].args[1]);
        let place = self.versions.classify(editor.shader, editor.function, pointer);
        // What an invocation stores in shared memory is not what it loads there, if another stores too.
        let load = |versions: &Versions<'_>| {
            let (op, args) = (Op::Load(MemoryAccess::default()), [pointer].into_iter().collect());
            let version = if place.0 == Sharing::Own { versions.of(place)? } else { return None };
            Some(Key { op, args, ty: editor.ty(value), decorations: Decorations::default(), precise: false, version })
        };
        if load(&self.versions).is_some_and(|key| self.find(&key) == Some(value)) {
            return;
        }
        self.versions.write(place);
        self.available.extend(load(&self.versions).map(|key| (key, (value, editor.block))));
        if place.0 != Sharing::Volatile
            && let Some((earlier, reads)) = self.stores.insert(pointer, (id, self.reads))
            && reads == self.reads
        {
            self.overwritten.insert(earlier);
        }
        editor.place(id);
    }
}
