//! Where a function uses each of its variables, in the order of its text.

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

pub struct Mentions {
    /// By variable. `None` for one that is left out, or whose address is used as a value, so that there may be mentions
    /// beyond the known ones.
    by_local: Vec<Option<Vec<Mention>>>,
    /// By block, the time of the last instruction in it or its nested ones.
    ends: Vec<u32>,
    construct_times: Vec<u32>,
    now: u32,
}

impl Mentions {
    pub fn new(function: &Function) -> Self {
        Self::of_locals(function, |_| true)
    }

    /// Of the variables that are `wanted`. If none is, the function is not walked.
    pub fn of_locals(function: &Function, wanted: impl Fn(LocalId) -> bool) -> Self {
        let by_local = function.locals.handles().map(|local| wanted(local).then(Vec::new)).collect();
        let mut mentions = Self { by_local, ends: Vec::new(), construct_times: Vec::new(), now: 0 };
        if mentions.by_local.iter().any(Option::is_some) {
            mentions.ends.resize(function.blocks.len(), 0);
            mentions.visit(function, function.body, None, false);
        }
        mentions
    }

    /// All the mentions of a variable, unless its address escapes.
    pub fn of(&self, local: LocalId) -> Option<&[Mention]> {
        self.by_local[local.index()].as_deref()
    }

    /// The variables that are used, and whose mentions are all known.
    pub fn iter(&self) -> impl Iterator<Item = (LocalId, &[Mention])> {
        let locals = (0..self.by_local.len()).map(LocalId::from_index);
        locals.filter_map(|local| Some((local, self.of(local).filter(|all| !all.is_empty())?)))
    }

    /// Whether `first` has run on every path that reaches `later`.
    pub fn dominates(&self, first: &Mention, later: &Mention) -> bool {
        (first.time..=self.ends[first.block.index()]).contains(&later.time)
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
                let Some(all) = &mut self.by_local[local.index()] else { continue };
                let kind = match (&inst.op, at) {
                    (Op::Load(_), _) => Use::Load,
                    (Op::Store(_), 0) => Use::Store,
                    (Op::Call(_), _) => Use::Call,
                    _ => {
                        self.by_local[local.index()] = None;
                        continue;
                    }
                };
                let is_whole = function.as_local(arg).is_some();
                all.push(Mention { kind, is_whole, inst: id, block, outermost, is_in_loop, time: self.now });
            }
            if inst.op.is_construct() {
                self.construct_times.push(self.now);
                for inner in inst.op.blocks() {
                    self.visit(function, inner, Some(outermost), is_in_loop || matches!(inst.op, Op::Loop { .. }));
                }
            }
        }
        for escaped in function.blocks[block].terminator.values().iter().filter_map(|&value| local(value)) {
            self.by_local[escaped.index()] = None;
        }
        self.ends[block.index()] = self.now;
    }
}

impl Mention {
    /// Whether it is this use of all the variable.
    pub fn covers(&self, kind: Use) -> bool {
        self.is_whole && self.kind == kind
    }
}
