//! Drops unused arithmetic and lets values share registers, which keeps a batch in the cache.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{CELL, RegisterKind};
use crate::program::{Operation, Program, Reg, Step};

pub(super) fn allocate(program: &mut Program, kinds: &[RegisterKind], cells: u32) {
    drop_unused(program, kinds.len());
    let ends = lifetimes(program, kinds.len());

    let mut count = cells;
    let mut fresh = || {
        count += 1;
        Reg(count - 1)
    };
    let mut assigned: Vec<Option<Reg>> = vec![None; kinds.len()];
    for (value, kind) in kinds.iter().enumerate().filter(|&(value, _)| ends[value] > 0) {
        match *kind {
            RegisterKind::Constant(bits) => program.constants.push((*assigned[value].insert(fresh()), bits)),
            RegisterKind::Undefined => assigned[value] = Some(*program.undefined.get_or_insert_with(&mut fresh)),
            RegisterKind::Temporary => {}
        }
    }
    let (mut busy, mut free) = (BinaryHeap::new(), Vec::new());
    walk(program, |event| {
        let Event::Use(now, register) = event else { return };
        if register.0 & CELL != 0 {
            return register.0 &= !CELL;
        }
        let value = register.index();
        *register = *assigned[value].get_or_insert_with(|| {
            while let Some(&Reverse((_, ended))) = busy.peek().filter(|&&Reverse((end, _))| end < now) {
                free.push(Reg(ended));
                busy.pop();
            }
            let register = free.pop().unwrap_or_else(&mut fresh);
            busy.push(Reverse((ends[value], register.0)));
            register
        });
    });
    program.registers = count;
    for step in &mut program.steps {
        if let Step::Compute { calcs, .. } = step {
            calcs.retain(|calc| calc.op != Operation::Declare);
        }
    }
}

fn drop_unused(program: &mut Program, values: usize) {
    let mut used = vec![false; values];
    let mark = |used: &mut [bool], register: &mut Reg| {
        // The cells of variables lie past the values.
        if let Some(used) = used.get_mut(register.index()) {
            *used = true;
        }
    };
    for step in program.steps.iter_mut().rev() {
        let Step::Compute { calcs, .. } = step else {
            step.visit(&mut |register| mark(&mut used, register));
            continue;
        };
        calcs.reverse();
        calcs.retain_mut(|calc| {
            let is_needed = calc.op == Operation::Merge || used[calc.result.index()];
            if is_needed {
                calc.visit(&mut |register| mark(&mut used, register));
            }
            is_needed
        });
        calcs.reverse();
    }
}

/// Each comes with its time, which counts steps and calculations from 1.
enum Event<'a> {
    Use(usize, &'a mut Reg),
    LoopStart(usize),
    LoopEnd(usize),
}

fn walk(program: &mut Program, mut see: impl FnMut(Event<'_>)) {
    let mut now = 0;
    for step in &mut program.steps {
        now += 1;
        match step {
            Step::Compute { calcs, .. } => {
                for calc in calcs {
                    now += 1;
                    calc.visit(&mut |register| see(Event::Use(now, register)));
                }
            }
            Step::Enter(_) => see(Event::LoopStart(now)),
            Step::Repeat { .. } => see(Event::LoopEnd(now)),
            _ => step.visit(&mut |register| see(Event::Use(now, register))),
        }
    }
}

/// The time until which each value is needed, or zero. One from outside a loop is needed to the loop's end.
fn lifetimes(program: &mut Program, values: usize) -> Vec<usize> {
    let (mut starts, mut ends) = (vec![0; values], vec![0; values]);
    let mut open: Vec<(usize, Vec<usize>)> = Vec::new();
    walk(program, |event| match event {
        Event::Use(_, register) if register.0 & CELL != 0 => {}
        Event::Use(now, register) => {
            let value = register.index();
            if starts[value] == 0 {
                starts[value] = now;
            }
            ends[value] = now;
            let outermost = open.partition_point(|&(start, _)| start < starts[value]);
            if let Some((_, held)) = open.get_mut(outermost) {
                held.push(value);
            }
        }
        Event::LoopStart(now) => open.push((now, Vec::new())),
        Event::LoopEnd(now) => open.pop().into_iter().flat_map(|(_, held)| held).for_each(|value| ends[value] = now),
    });
    ends
}
