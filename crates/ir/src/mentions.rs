//! Where a function uses each of its variables, in the order of its text.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{BlockId, Function, InstId, LocalId, Op, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Load,
    Store,
    /// Its address is passed to a function.
    Call,
}

#[derive(Clone, Copy)]
pub struct Mention {
    pub kind: Use,
    /// Whether it is of all the variable, rather than a part.
    pub is_whole: bool,
    pub inst: InstId,
    pub block: BlockId,
    /// The instruction of the function's body that is or holds `inst`.
    pub outermost: InstId,
    pub is_in_loop: bool,
    /// Counts instructions through the function's text.
    pub time: u32,
}

#[derive(Default)]
pub struct Mentions {
    by_local: BTreeMap<LocalId, Vec<Mention>>,
    /// Those whose address is used as a value, so that there may be mentions beyond the known ones.
    escaped: FxHashSet<LocalId>,
    /// The time of the last instruction in each block or its nested ones.
    ends: FxHashMap<BlockId, u32>,
    construct_times: Vec<u32>,
    now: u32,
}

impl Mentions {
    pub fn new(function: &Function) -> Self {
        let mut mentions = Self::default();
        mentions.visit(function, function.body, None, false);
        mentions
    }

    /// All the mentions of a variable, unless its address escapes.
    pub fn of(&self, local: LocalId) -> Option<&[Mention]> {
        if self.escaped.contains(&local) {
            return None;
        }
        Some(self.by_local.get(&local).map_or(&[], Vec::as_slice))
    }

    /// The variables that are used, and whose mentions are all known.
    pub fn iter(&self) -> impl Iterator<Item = (LocalId, &[Mention])> {
        self.by_local.keys().filter_map(|&local| Some((local, self.of(local)?)))
    }

    /// Whether `first` has run on every path that reaches `later`.
    pub fn dominates(&self, first: &Mention, later: &Mention) -> bool {
        (first.time..=self.ends[&first.block]).contains(&later.time)
    }

    /// Whether a construct starts between two mentions.
    pub fn are_apart(&self, first: &Mention, later: &Mention) -> bool {
        let constructs_before = |it: &Mention| self.construct_times.partition_point(|&time| time < it.time);
        first.block != later.block || constructs_before(first) != constructs_before(later)
    }

    fn visit(&mut self, function: &Function, block: BlockId, outermost: Option<InstId>, is_in_loop: bool) {
        let local = |pointer: Value| function.as_local(function.root(pointer));
        for &id in &function.blocks[block].insts {
            let (inst, outermost) = (&function.insts[id], outermost.unwrap_or(id));
            self.now += 1;
            if inst.op.derives_reference() {
                continue;
            }
            for (at, &arg) in inst.args.iter().enumerate() {
                let Some(local) = local(arg) else { continue };
                let kind = match (&inst.op, at) {
                    (Op::Load(_), _) => Use::Load,
                    (Op::Store(_), 0) => Use::Store,
                    (Op::Call(_), _) => Use::Call,
                    _ => {
                        self.escaped.insert(local);
                        continue;
                    }
                };
                let is_whole = function.as_local(arg).is_some();
                let mention = Mention { kind, is_whole, inst: id, block, outermost, is_in_loop, time: self.now };
                self.by_local.entry(local).or_default().push(mention);
            }
            if function.is_construct(id) {
                self.construct_times.push(self.now);
            }
            for inner in inst.op.blocks() {
                self.visit(function, inner, Some(outermost), is_in_loop || matches!(inst.op, Op::Loop { .. }));
            }
        }
        self.escaped.extend(function.blocks[block].terminator.values().iter().filter_map(|&value| local(value)));
        self.ends.insert(block, self.now);
    }
}

impl Mention {
    /// Whether it is this use of all the variable.
    pub fn covers(&self, kind: Use) -> bool {
        self.is_whole && self.kind == kind
    }
}
