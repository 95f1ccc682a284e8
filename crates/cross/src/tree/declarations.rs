//! Declares each variable in the innermost list that holds all of its uses, just before the first.
//!
//! Inside a loop that is right only if the variable is then set before it is read, since otherwise it may carry a
//! value from one iteration to the next. Such a variable is declared before the outermost loop.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use spirkit_ir::{Function, InstId, LocalId, Notation, Op, Value};

use super::inline::Inlining;
use super::{Builder, Stmt, can_finish};

/// A statement: its list, numbered in the order of the text, and its position there.
type Spot = (usize, usize);

struct List<'t> {
    stmts: &'t [Stmt],
    parent: Spot,
    depth: usize,
    outermost_loop: Option<Spot>,
}

/// Where each variable is used last, and where each loop ends, counting statements in the order of the text.
pub struct LastUses {
    by_local: Vec<u32>,
    loop_ends: FxHashMap<InstId, u32>,
}

impl LastUses {
    pub fn is_after(&self, local: LocalId, the_loop: InstId) -> bool {
        self.by_local[local.index()] > self.loop_ends[&the_loop]
    }
}

/// A variable's declaration, with its first value if that takes the place of the statement.
type Declaration = (Spot, LocalId, Option<Value>);

pub fn insert(builder: &Builder, body: &mut Vec<Stmt>) -> LastUses {
    let ((lists, firsts, arms, loop_ends), count) = (Default::default(), builder.function.locals.len());
    let last_uses = LastUses { by_local: vec![0; count], loop_ends };
    let mut survey = Survey { builder, lists, spots: vec![None; count], firsts, arms, last_uses, now: 0 };
    survey.visit(List { stmts: body, parent: (0, 0), depth: 0, outermost_loop: None });
    let mut declarations = Vec::new();
    for local in builder.function.locals.handles() {
        let Some(spot) = survey.spots[local.index()] else { continue };
        let spot = match survey.lists[spot.0].outermost_loop {
            Some(outermost) if !survey.sets_first(spot, local) => outermost,
            _ => spot,
        };
        declarations.push((spot, local, stored_value(builder, survey.stmt(spot), local)));
    }
    declarations.sort_by_key(|&(spot, _, value)| (spot, value.is_some()));
    let last_uses = survey.last_uses;
    place(body, &mut 0, &mut &declarations[..]);
    last_uses
}

struct Survey<'t> {
    builder: &'t Builder<'t>,
    lists: Vec<List<'t>>,
    /// For each variable, the first statement that uses it in the innermost list that holds all uses so far.
    spots: Vec<Option<Spot>>,
    /// For each list and variable, the position of the first statement that uses it or holds a use.
    firsts: FxHashMap<(usize, LocalId), usize>,
    /// The lists of each `if`.
    arms: FxHashMap<Spot, [usize; 2]>,
    last_uses: LastUses,
    now: u32,
}

impl<'t> Survey<'t> {
    fn visit(&mut self, list: List<'t>) -> usize {
        let (id, stmts, depth, outermost_loop) = (self.lists.len(), list.stmts, list.depth, list.outermost_loop);
        self.lists.push(list);
        for (at, stmt) in stmts.iter().enumerate() {
            let builder = self.builder;
            self.now += 1;
            builder.variables(stmt, &mut |local| self.note(local, (id, at)));
            let outermost_loop = outermost_loop.or(matches!(stmt, Stmt::Loop(_)).then_some((id, at)));
            let mut visit = |stmts| self.visit(List { stmts, parent: (id, at), depth: depth + 1, outermost_loop });
            if let Stmt::If(_, then, otherwise) = stmt {
                let arms = [visit(then), visit(otherwise)];
                self.arms.insert((id, at), arms);
            } else {
                stmt.lists().for_each(|stmts| _ = visit(stmts));
            }
            if let Stmt::Loop(it) = stmt {
                self.last_uses.loop_ends.insert(it.id, self.now);
            }
        }
        id
    }

    fn note(&mut self, local: LocalId, mut spot: Spot) {
        self.last_uses.by_local[local.index()] = self.now;
        self.spots[local.index()] = Some(self.spots[local.index()].map_or(spot, |first| self.common(first, spot)));
        while let Entry::Vacant(first) = self.firsts.entry((spot.0, local)) {
            first.insert(spot.1);
            spot = self.lists[spot.0].parent;
        }
    }

    fn stmt(&self, (list, at): Spot) -> &Stmt {
        &self.lists[list].stmts[at]
    }

    /// Whether a statement sets a variable before reading it, on every path that goes on to the next statement.
    fn sets_first(&self, spot: Spot, local: LocalId) -> bool {
        let stmt @ Stmt::If(..) = self.stmt(spot) else {
            return stored_value(self.builder, self.stmt(spot), local).is_some()
                || self.is_output(self.stmt(spot), local);
        };
        let mut is_tested = false;
        self.builder.variables(stmt, &mut |tested| is_tested |= tested == local);
        !is_tested
            && self.arms[&spot].iter().all(|&arm| match self.firsts.get(&(arm, local)) {
                Some(&at) => self.sets_first((arm, at), local),
                None => !can_finish(self.lists[arm].stmts),
            })
    }

    /// Whether an intrinsic is given a variable to fill.
    fn is_output(&self, stmt: &Stmt, local: LocalId) -> bool {
        let (&Stmt::Do(inst), function) = (stmt, self.builder.function) else { return false };
        matches!(&function.insts[inst].op, Op::Intrinsic(it) if it.notation != Notation::SwizzleStore)
            && function.insts[inst].args.iter().any(|&arg| function.as_local(arg) == Some(local))
    }

    fn common(&self, mut first: Spot, mut other: Spot) -> Spot {
        while first.0 != other.0 {
            let deeper = if self.lists[first.0].depth >= self.lists[other.0].depth { &mut first } else { &mut other };
            *deeper = self.lists[deeper.0].parent;
        }
        first
    }
}

/// What a statement stores to all of a variable, if it does not also read it.
fn stored_value(builder: &Builder, stmt: &Stmt, local: LocalId) -> Option<Value> {
    let Stmt::Do(inst) = stmt else { return None };
    let inst = &builder.function.insts[*inst];
    if !matches!(inst.op, Op::Store(_)) || builder.function.as_local(inst.args[0]) != Some(local) {
        return None;
    }
    let mut is_read = false;
    builder.leaves(inst.args[1], &mut |value| is_read |= builder.function.as_local(value) == Some(local));
    if is_read { None } else { Some(inst.args[1]) }
}

/// `rest` are the declarations of this list and of the later ones, in order.
fn place(list: &mut Vec<Stmt>, next_id: &mut usize, rest: &mut &[Declaration]) {
    let id = std::mem::replace(next_id, *next_id + 1);
    let (mut own, later) = rest.split_at(rest.iter().take_while(|it| it.0.0 == id).count());
    *rest = later;
    list.iter_mut().for_each(|stmt| stmt.edit_lists(|inner| place(inner, next_id, rest)));
    if own.is_empty() {
        return;
    }
    for (at, stmt) in std::mem::replace(list, Vec::with_capacity(list.len() + own.len())).into_iter().enumerate() {
        let (here, later) = own.split_at(own.iter().take_while(|it| it.0.1 == at).count());
        own = later;
        list.extend(here.iter().map(|&(_, local, value)| Stmt::Declare(local, value)));
        if here.last().is_none_or(|(_, _, value)| value.is_none()) {
            list.push(stmt);
        }
    }
}

/// Moves each list of parts that is only there to initialise the next declaration into it.
pub fn absorb_lists(function: &Function, inlining: &mut Inlining, list: &mut Vec<Stmt>) {
    list.iter_mut().for_each(|stmt| stmt.edit_lists(|inner| absorb_lists(function, inlining, inner)));
    list.dedup_by(|next, last| {
        let is_absorbed = matches!((&*last, &*next), (&Stmt::Do(inst), &Stmt::Declare(_, Some(value))) if inlining.initialize_with(function, inst, value));
        if is_absorbed {
            std::mem::swap(last, next);
        }
        is_absorbed
    });
}
