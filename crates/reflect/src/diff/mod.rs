//! What differs between two modules, whatever their ids and the order of their declarations, functions and blocks.
//!
//! First the ids of one are *paired* with those of the other:
//!
//! 1. Declarations that have the same content, where each module has just one such.
//! 2. Entry points, by stage and name. The bodies of paired functions are aligned as lines of text are, with all but
//!    declared ids blanked, and aligned instructions pair their results and operands. That reaches callees, and tells
//!    two variables of one type apart by their uses.
//! 3. What is left, in order.
//!
//! Then the instructions are compared under that pairing. It is one to one, so however well it was guessed, modules
//! that show no difference are the same. Names play no part, nor does any other debug information.

mod outline;

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline, group_diff_ops};
use spirkit_spirv::{Class, Decoration, Id, Inst, Module, Op};

use self::outline::{Outline, ids, words};

/// Past this, what is left of long and unlike functions is shown as replaced whole.
const PATIENCE: Duration = Duration::from_secs(5);
const CONTEXT_LINES: usize = 2;

#[derive(Clone, Copy, Debug)]
pub enum Change<'m> {
    /// In both; this is the old module's.
    Kept(Inst<'m>),
    Removed(Inst<'m>),
    Added(Inst<'m>),
}

/// Changes that lie near each other.
#[derive(Debug)]
pub struct Hunk<'m> {
    /// The `OpFunction` that they are in; `None` for declarations.
    pub function: Option<Inst<'m>>,
    pub changes: Vec<Change<'m>>,
}

pub fn diff<'m>(old: &'m Module, new: &'m Module) -> Vec<Hunk<'m>> {
    let (old, new) = (&Outline::new(old), &Outline::new(new));
    let mut pairing = Pairing {
        old,
        new,
        old_of: HashMap::new(),
        paired: HashSet::new(),
        pending: VecDeque::new(),
        deadline: Instant::now() + PATIENCE,
    };
    pairing.pair_all();
    pairing.hunks()
}

struct Pairing<'a, 'm> {
    old: &'a Outline<'m>,
    new: &'a Outline<'m>,
    old_of: HashMap<Id, Id>,
    /// The old ids that are taken.
    paired: HashSet<Id>,
    /// Pairs whose operands or bodies are still to be paired.
    pending: VecDeque<(Inst<'m>, Inst<'m>)>,
    deadline: Instant,
}

impl<'m> Pairing<'_, 'm> {
    fn pair_all(&mut self) {
        let (old, new) = (self.old, self.new);
        let (mut old_groups, new_groups) = (by_content(old), by_content(new));
        let declared = || new.declarations.iter().filter_map(|inst| inst.result());
        for id in declared() {
            let content = &new.contents[&id];
            if let (Some(alike), 1) = (old_groups.get(content), new_groups[content].len())
                && alike.len() == 1
            {
                self.pair(alike[0], id);
            }
        }
        let key = |entry: Inst<'_>| (entry.literal(0), entry.string(2));
        let entries: HashMap<_, _> = old.module.entry_points().map(|entry| (key(entry), entry)).collect();
        for entry in new.module.entry_points() {
            if let Some(old_entry) = entries.get(&key(entry)) {
                self.pair(old_entry.id(1), entry.id(1));
            }
        }
        self.follow();

        let mut old_functions = old.functions.iter();
        for &id in &new.functions {
            if !self.old_of.contains_key(&id)
                && let Some(&other) = old_functions.find(|it| !self.paired.contains(it))
            {
                self.pair(other, id);
                self.follow();
            }
        }
        for id in declared() {
            let Some(alike) = old_groups.get_mut(&new.contents[&id]) else { continue };
            while !self.old_of.contains_key(&id)
                && let Some(other) = alike.pop_front()
            {
                self.pair(other, id);
            }
        }
    }

    /// Unless one is taken, or they are too unlike. Another number is another constant, and not a changed one.
    fn pair(&mut self, old_id: Id, new_id: Id) {
        let (Some(old), Some(new)) = (self.old.module.def(old_id), self.new.module.def(new_id)) else { return };
        let may_change = matches!(
            old.op(),
            Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray | Op::TypePointer | Op::TypeFunction | Op::Variable
        ) || old.op().class() == Class::ConstantCreation
            && old.module().decoration(old_id, Decoration::SpecId).is_some();
        let is_alike = match (self.old.contents.get(&old_id), self.new.contents.get(&new_id)) {
            (None, None) => (old.op() == Op::Function) == (new.op() == Op::Function),
            (Some(one), Some(other)) => one == other || may_change && old.op() == new.op(),
            _ => false,
        };
        if is_alike && !self.old_of.contains_key(&new_id) && self.paired.insert(old_id) {
            self.old_of.insert(new_id, old_id);
            if old.op() == Op::Function || self.old.contents.contains_key(&old_id) {
                self.pending.push_back((old, new));
            }
        }
    }

    fn follow(&mut self) {
        while let Some((old, new)) = self.pending.pop_front() {
            let bodies = old
                .result()
                .and_then(|id| self.old.bodies.get(&id))
                .zip(new.result().and_then(|id| self.new.bodies.get(&id)));
            let aligned = bodies.map_or(vec![(old, new)], |(old, new)| self.align(old, new));
            // Results go first, since an operand that was changed must not take another's partner.
            for (old, new) in aligned.iter().filter_map(|(old, new)| old.result().zip(new.result())) {
                self.pair(old, new);
            }
            for (old, new) in aligned.into_iter().filter(|(old, new)| old.op() == new.op()) {
                ids(old).zip(ids(new)).for_each(|(old, new)| self.pair(old, new));
            }
        }
    }

    /// Equal instructions, and those that take each other's place.
    fn align(&self, old: &[Inst<'m>], new: &[Inst<'m>]) -> Vec<(Inst<'m>, Inst<'m>)> {
        let blanked = |outline: &Outline<'_>, body: &[Inst<'_>]| -> Vec<_> {
            body.iter().map(|&inst| words(inst, |id| outline.contents.get(&id).copied().unwrap_or(0))).collect()
        };
        let mut aligned = Vec::new();
        for (_, old_range, new_range) in
            self.edits(&blanked(self.old, old), &blanked(self.new, new)).iter().map(DiffOp::as_tag_tuple)
        {
            let is_one_for_one = old_range.len() == new_range.len();
            let pairs = old[old_range].iter().copied().zip(new[new_range].iter().copied());
            aligned.extend(pairs.filter(|(old, new)| is_one_for_one || old.op() == new.op()));
        }
        aligned
    }

    fn edits(&self, old: &[Vec<u64>], new: &[Vec<u64>]) -> Vec<DiffOp> {
        capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(self.deadline))
    }

    fn hunks(&self) -> Vec<Hunk<'m>> {
        let old_words =
            |insts: &[Inst<'_>]| -> Vec<_> { insts.iter().map(|&it| words(it, |id| id.0.into())).collect() };
        let renamed = |id: Id| self.old_of.get(&id).map_or(1 << 32 | u64::from(id.0), |old| old.0.into());
        let new_words = |insts: &[Inst<'_>]| -> Vec<_> { insts.iter().map(|&it| words(it, renamed)).collect() };

        let (old, new) = (&self.old.declarations, &self.new.declarations);
        let (before, after) = (old_words(old), new_words(new));
        let mut changes: Vec<_> = missing(old, &before, &after).map(Change::Removed).collect();
        changes.extend(missing(new, &after, &before).map(Change::Added));
        let mut hunks = vec![Hunk { function: None, changes }];

        for id in &self.new.functions {
            let new = &self.new.bodies[id][..];
            let old = self.old_of.get(id).and_then(|old| self.old.bodies.get(old)).map_or(&[][..], Vec::as_slice);
            for group in group_diff_ops(self.edits(&old_words(old), &new_words(new)), CONTEXT_LINES) {
                let mut changes = Vec::new();
                for (tag, old_range, new_range) in group.iter().map(DiffOp::as_tag_tuple) {
                    if tag == DiffTag::Equal {
                        changes.extend(old[old_range].iter().copied().map(Change::Kept));
                    } else {
                        changes.extend(old[old_range].iter().copied().map(Change::Removed));
                        changes.extend(new[new_range].iter().copied().map(Change::Added));
                    }
                }
                hunks.push(Hunk { function: Some(new[0]), changes });
            }
        }
        for body in self.old.functions.iter().filter(|id| !self.paired.contains(id)).map(|id| &self.old.bodies[id]) {
            hunks.push(Hunk { function: Some(body[0]), changes: body.iter().copied().map(Change::Removed).collect() });
        }
        hunks.retain(|hunk| !hunk.changes.is_empty());
        hunks
    }
}

fn by_content(outline: &Outline<'_>) -> HashMap<u64, VecDeque<Id>> {
    let mut groups = HashMap::<_, VecDeque<_>>::new();
    for id in outline.declarations.iter().filter_map(|inst| inst.result()) {
        groups.entry(outline.contents[&id]).or_default().push_back(id);
    }
    groups
}

/// Those of `insts`, whose words are `own`, that are not among `others`.
fn missing<'m>(insts: &[Inst<'m>], own: &[Vec<u64>], others: &[Vec<u64>]) -> impl Iterator<Item = Inst<'m>> {
    let others: HashSet<_> = others.iter().collect();
    insts.iter().zip(own).filter(move |(_, words)| !others.contains(words)).map(|(&inst, _)| inst)
}
