//! Declares each variable in the innermost list that holds all of its uses, just before the first.
//!
//! Inside a loop that is right only if the variable is then set before it is read, since otherwise it may carry a
//! value from one iteration to the next. Such a variable is declared before the outermost loop.

use rustc_hash::FxHashMap;
use spirkit_ir::{LocalId, Op, Value};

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
    let mut survey = Survey { builder, lists: Vec::new(), spots: FxHashMap::default() };
    survey.visit(List { stmts: body, parent: (0, 0), depth: 0, outermost_loop: None });
    let mut declared: FxHashMap<Spot, Vec<(LocalId, Option<Value>)>> = FxHashMap::default();
    for (local, spot) in builder.function.locals.handles().filter_map(|local| Some((local, *survey.spots.get(&local)?)))
    {
        let list = &survey.lists[spot.0];
        let stmt = &list.stmts[spot.1];
        let spot = list.outermost_loop.filter(|_| !sets_first(builder, stmt, local)).unwrap_or(spot);
        let stmt = &survey.lists[spot.0].stmts[spot.1];
        declared.entry(spot).or_default().push((local, stored_value(builder, stmt, local)));
    }
    place(body, &mut 0, &mut declared);
}

struct Survey<'t> {
    builder: &'t Builder<'t>,
    lists: Vec<List<'t>>,
    /// For each variable, the first statement that uses it in the innermost list that holds all uses so far.
    spots: FxHashMap<LocalId, Spot>,
}

impl<'t> Survey<'t> {
    fn visit(&mut self, list: List<'t>) {
        let (id, stmts, depth, outermost_loop) = (self.lists.len(), list.stmts, list.depth, list.outermost_loop);
        self.lists.push(list);
        for (at, stmt) in stmts.iter().enumerate() {
            let builder = self.builder;
            builder.mentions(stmt, &mut |value| {
                if let Some(local) = builder.local(value) {
                    let spot = self.spots.get(&local).map_or((id, at), |&first| self.common(first, (id, at)));
                    self.spots.insert(local, spot);
                }
            });
            let outermost_loop = outermost_loop.or(matches!(stmt, Stmt::Loop(_)).then_some((id, at)));
            for stmts in stmt.lists() {
                self.visit(List { stmts, parent: (id, at), depth: depth + 1, outermost_loop });
            }
        }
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
    if !matches!(inst.op, Op::Store(_)) || builder.local(inst.args[0]) != Some(local) {
        return None;
    }
    let mut is_read = false;
    builder.leaves(inst.args[1], &mut |value| is_read |= builder.local(value) == Some(local));
    (!is_read).then_some(inst.args[1])
}

fn mentions(builder: &Builder, stmt: &Stmt, local: LocalId) -> bool {
    let mut found = false;
    builder.mentions(stmt, &mut |value| found |= builder.local(value) == Some(local));
    found
}

fn is_used_within(builder: &Builder, stmt: &Stmt, local: LocalId) -> bool {
    mentions(builder, stmt, local)
        || stmt.lists().into_iter().flatten().any(|stmt| is_used_within(builder, stmt, local))
}

/// Whether a statement sets a variable before reading it, on every path that goes on to the next statement.
fn sets_first(builder: &Builder, stmt: &Stmt, local: LocalId) -> bool {
    let sets = |list: &Vec<Stmt>| match list.iter().find(|stmt| is_used_within(builder, stmt, local)) {
        Some(first) => sets_first(builder, first, local),
        None => !can_finish(list),
    };
    match stmt {
        Stmt::If(_, then, otherwise) => !mentions(builder, stmt, local) && sets(then) && sets(otherwise),
        _ => stored_value(builder, stmt, local).is_some(),
    }
}

fn place(list: &mut Vec<Stmt>, next_id: &mut usize, declared: &mut FxHashMap<Spot, Vec<(LocalId, Option<Value>)>>) {
    let id = std::mem::replace(next_id, *next_id + 1);
    for (at, mut stmt) in std::mem::take(list).into_iter().enumerate() {
        stmt.lists_mut().into_iter().for_each(|inner| place(inner, next_id, declared));
        let mut here = declared.remove(&(id, at)).unwrap_or_default();
        here.sort_by_key(|(_, value)| value.is_some());
        let is_replaced = here.last().is_some_and(|(_, value)| value.is_some());
        // A loop's counter stays next to it.
        let counter = list.pop_if(|last| matches!((&stmt, last), (Stmt::Loop(_), Stmt::Declare(_, Some(_)))));
        list.extend(here.into_iter().map(|(local, value)| Stmt::Declare(local, value)).chain(counter));
        list.extend((!is_replaced).then_some(stmt));
    }
}
