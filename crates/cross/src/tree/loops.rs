//! Finds the parts of `for`, `while` and `do` loops.
//!
//! A leading `if (c) break` becomes the condition, and a trailing one the final test. The last assignment to a variable
//! of the condition becomes the step, and that variable's declaration the loop's own if nothing later uses it.

use rustc_hash::FxHashSet;
use spirkit_ir::{Intrinsic, LocalId, Notation, Op, Value, ValueDef};

use super::declarations::LastUses;
use super::{Builder, Condition, Loop, LoopKind, Stmt, breaks, returns};

pub fn recover(builder: &Builder, last_uses: &LastUses, list: &mut Vec<Stmt>) {
    list.iter_mut().for_each(|stmt| stmt.edit_lists(|inner| recover(builder, last_uses, inner)));
    if !list.iter().any(|stmt| matches!(stmt, Stmt::Loop(_))) {
        return;
    }
    for mut stmt in std::mem::replace(list, Vec::with_capacity(list.len())) {
        if let Stmt::Loop(it) = &mut stmt {
            find_clauses(builder, it);
            let mut stepped = it.step.iter().filter_map(|step| assigned(builder, step));
            let counter = stepped.clone().find(|&local| it.tests(builder, local)).or(stepped.next());
            it.kind = kind(builder, it);
            if it.kind == LoopKind::For && it.has_simple_step(builder) {
                let own = counter.filter(|&counter| !last_uses.is_after(counter, it.id));
                it.first = own.and_then(|counter| take_declaration(builder, list, counter));
            }
        }
        list.push(stmt);
    }
}

/// Takes a variable's declaration from among those that end a list, if it can come after the others.
fn take_declaration(builder: &Builder, list: &mut Vec<Stmt>, counter: LocalId) -> Option<Stmt> {
    let at = list.iter().rposition(|stmt| !matches!(stmt, Stmt::Declare(local, _) if *local != counter))?;
    let Stmt::Declare(_, Some(first)) = list[at] else { return None };
    let is_constant = |value| builder.function.as_constant(value).is_some();
    let mut can_move = true;
    for later in &list[at + 1..] {
        can_move &= is_constant(first) || matches!(*later, Stmt::Declare(_, value) if value.is_none_or(is_constant));
        builder.variables(later, &mut |local| can_move &= local != counter);
    }
    if can_move { Some(list.remove(at)) } else { None }
}

impl Loop {
    fn tests(&self, builder: &Builder, local: LocalId) -> bool {
        self.condition.is_some_and(|condition| reads(builder, condition.value, local))
    }

    fn has_simple_step(&self, builder: &Builder) -> bool {
        self.step.iter().all(|stmt| assigned(builder, stmt).is_some())
    }
}

fn reads(builder: &Builder, value: Value, local: LocalId) -> bool {
    let mut is_read = false;
    builder.leaves(value, &mut |leaf| is_read |= builder.function.as_local(leaf) == Some(local));
    is_read
}

/// The variable that a statement assigns to, and the value.
fn assignment(builder: &Builder, stmt: &Stmt) -> Option<(LocalId, Value)> {
    let Stmt::Do(inst) = stmt else { return None };
    let inst = &builder.function.insts[*inst];
    if let Op::Store(_) = inst.op { Some((builder.function.as_local(inst.args[0])?, inst.args[1])) } else { None }
}

/// The variable alone.
fn assigned(builder: &Builder, stmt: &Stmt) -> Option<LocalId> {
    Some(assignment(builder, stmt)?.0)
}

fn exit_test(stmt: Option<&Stmt>) -> Option<Condition> {
    match stmt? {
        Stmt::If(condition, then, otherwise) if matches!(then[..], [Stmt::Break]) && otherwise.is_empty() => {
            Some(*condition)
        }
        _ => None,
    }
}

fn continues(list: &[Stmt]) -> bool {
    list.iter().any(|stmt| match stmt {
        Stmt::Loop(_) => false,
        _ => matches!(stmt, Stmt::Continue) || stmt.lists().any(|list| continues(list)),
    })
}

/// Whether the last statement of a list could stand outside it.
fn last_is_free(builder: &Builder, list: &[Stmt]) -> bool {
    let declared = list.iter().filter_map(|stmt| match stmt {
        Stmt::Do(inst) => Some(ValueDef::Result(*inst)),
        Stmt::Declare(local, _) => Some(ValueDef::Local(*local)),
        _ => None,
    });
    let (declared, mut is_free) = (declared.collect::<FxHashSet<_>>(), true);
    if let Some(last) = list.last() {
        builder.mentions(last, &mut |value| is_free &= !declared.contains(&builder.function.values[value].def));
    }
    is_free
}

fn kind(builder: &Builder, it: &Loop) -> LoopKind {
    let is_assignment = |stmt: &Stmt| {
        let &Stmt::Do(inst) = stmt else { return false };
        matches!(
            builder.function.insts[inst].op,
            Op::Store(_) | Op::Intrinsic(Intrinsic { notation: Notation::SwizzleStore, .. })
        )
    };
    let has_continuing = builder.syntax.has_continuing;
    if it.until.is_none() && it.step.iter().all(is_assignment) && !(has_continuing && it.step.len() > 1) {
        LoopKind::For
    } else if has_continuing && !breaks(&it.step) && !returns(&it.step) {
        LoopKind::Continuing
    } else if it.step.is_empty() {
        LoopKind::Do
    } else {
        LoopKind::Unfit
    }
}

fn find_clauses(builder: &Builder, it: &mut Loop) {
    if let Some(test) = exit_test(it.step.last())
        && !breaks(&it.step[..it.step.len() - 1])
    {
        it.step.pop();
        it.until = Some(test);
    }
    if it.until.is_some() || !it.has_simple_step(builder) {
        return;
    }
    let is_free = |body: &[Stmt], step: &[Stmt]| step.is_empty() && !continues(body) && last_is_free(builder, body);
    let Some(test) = exit_test(it.body.first()) else {
        if let Some(test) = exit_test(it.body.last())
            && is_free(&it.body, &it.step)
        {
            it.body.pop();
            it.until = Some(test);
        }
        return;
    };
    it.body.remove(0);
    it.condition = Some(!test);
    if let Some(at) = find_step(builder, it)
        && it.body.len() > 1
        && it.step.is_empty()
        && !continues(&it.body)
        && last_is_free(builder, &it.body[..=at])
    {
        it.step.push(it.body.remove(at));
    }
}

/// The last assignment to a variable of the condition, if only assignments follow it that could as well come before.
fn find_step(builder: &Builder, it: &Loop) -> Option<usize> {
    const MOST_FOLLOWING: usize = 8;
    let last = it.body.iter().rev().take(MOST_FOLLOWING).map_while(|stmt| assignment(builder, stmt));
    let last: Vec<_> = last.collect();
    let following = last.iter().position(|&(local, _)| it.tests(builder, local))?;
    let (counter, step) = last[following];
    let commutes = |&(other, value): &(LocalId, Value)| {
        let is_fragile = builder.inlining.is_fragile(value) || builder.inlining.is_fragile(step);
        !(is_fragile || reads(builder, value, counter) || reads(builder, step, other))
    };
    last[..following].iter().all(commutes).then_some(it.body.len() - 1 - following)
}
