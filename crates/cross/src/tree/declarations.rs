//! Declares each variable in the innermost list that holds all of its uses, just before the first.
//!
//! Inside a loop that is right only if the variable is then set before it is read, since otherwise it may carry a
//! value from one iteration to the next. Such a variable is declared before the outermost loop.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use spirkit_ir::{Function, LocalId, Notation, Op, Value};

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

pub fn insert(builder: &Builder, body: &mut Vec<Stmt>) {
    let (lists, spots, firsts, arms) = Default::default();
    let mut survey = Survey { builder, lists, spots, firsts, arms };
    survey.visit(List { stmts: body, parent: (0, 0), depth: 0, outermost_loop: None });
    let mut declared: FxHashMap<Spot, Vec<(LocalId, Option<Value>)>> = FxHashMap::default();
    for local in builder.function.locals.handles() {
        let Some(&spot) = survey.spots.get(&local) else { continue };
        let spot = match survey.lists[spot.0].outermost_loop {
            Some(outermost) if !survey.sets_first(spot, local) => outermost,
            _ => spot,
        };
        declared.entry(spot).or_default().push((local, stored_value(builder, survey.stmt(spot), local)));
    }
    place(body, &mut 0, &mut declared);
}

struct Survey<'t> {
    builder: &'t Builder<'t>,
    lists: Vec<List<'t>>,
    /// For each variable, the first statement that uses it in the innermost list that holds all uses so far.
    spots: FxHashMap<LocalId, Spot>,
    /// For each list and variable, the position of the first statement that uses it or holds a use.
    firsts: FxHashMap<(usize, LocalId), usize>,
    /// The lists directly inside each statement.
    arms: FxHashMap<Spot, Vec<usize>>,
}

impl<'t> Survey<'t> {
    fn visit(&mut self, list: List<'t>) {
        let (id, stmts, depth, outermost_loop) = (self.lists.len(), list.stmts, list.depth, list.outermost_loop);
        self.lists.push(list);
        for (at, stmt) in stmts.iter().enumerate() {
            let builder = self.builder;
            builder.variables(stmt, &mut |local| self.note(local, (id, at)));
            let outermost_loop = match stmt {
                Stmt::Loop(_) => outermost_loop.or(Some((id, at))),
                _ => outermost_loop,
            };
            for stmts in stmt.lists() {
                self.arms.entry((id, at)).or_default().push(self.lists.len());
                self.visit(List { stmts, parent: (id, at), depth: depth + 1, outermost_loop });
            }
        }
    }

    fn note(&mut self, local: LocalId, mut spot: Spot) {
        let common = self.spots.get(&local).map_or(spot, |&first| self.common(first, spot));
        self.spots.insert(local, common);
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

fn place(list: &mut Vec<Stmt>, next_id: &mut usize, declared: &mut FxHashMap<Spot, Vec<(LocalId, Option<Value>)>>) {
    let id = std::mem::replace(next_id, *next_id + 1);
    for (at, mut stmt) in std::mem::take(list).into_iter().enumerate() {
        stmt.lists_mut().into_iter().for_each(|inner| place(inner, next_id, declared));
        let mut here = declared.remove(&(id, at)).unwrap_or_default();
        here.sort_by_key(|(_, value)| value.is_some());
        let is_replaced = here.last().is_some_and(|(_, value)| value.is_some());
        list.extend(here.into_iter().map(|(local, value)| Stmt::Declare(local, value)));
        if !is_replaced {
            list.push(stmt);
        }
    }
}

/// Moves each list of parts that is only there to initialise the next declaration into it.
pub fn absorb_lists(function: &Function, inlining: &mut Inlining, list: &mut Vec<Stmt>) {
    for mut stmt in std::mem::take(list) {
        stmt.lists_mut().into_iter().for_each(|inner| absorb_lists(function, inlining, inner));
        if let Stmt::Declare(_, Some(value)) = stmt {
            list.pop_if(|last| matches!(*last, Stmt::Do(inst) if inlining.initialize_with(function, inst, value)));
        }
        list.push(stmt);
    }
}
