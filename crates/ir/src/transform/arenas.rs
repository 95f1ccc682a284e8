//! Reordering and removing functions and globals, with the handles that name them.

use crate::{FunctionId, GlobalId, Op, Shader, ValueDef};

impl Shader {
    /// The functions that these reach, each after its callees and otherwise in the order of the calls.
    pub fn call_order(&self, roots: impl DoubleEndedIterator<Item = FunctionId>) -> Vec<FunctionId> {
        let (mut order, mut is_seen) = (Vec::new(), vec![false; self.functions.len()]);
        let mut stack: Vec<_> = roots.rev().map(|root| (root, false)).collect();
        while let Some((id, is_finished)) = stack.pop() {
            if is_finished {
                order.push(id);
            } else if !std::mem::replace(&mut is_seen[id.index()], true) {
                stack.push((id, true));
                let (function, start) = (&self.functions[id], stack.len());
                if !function.may_have(|inst| matches!(inst.op, Op::Call(_))) {
                    continue;
                }
                for inst in function.live_insts() {
                    if let Op::Call(callee) = function.insts[inst].op {
                        stack.push((callee, false));
                    }
                }
                stack[start..].reverse();
            }
        }
        order
    }

    /// Puts callees before their callers again, after a pass has added functions.
    pub fn order_functions(&mut self) {
        let mut ranks = vec![0; self.functions.len()];
        for (rank, id) in self.call_order(self.functions.handles()).into_iter().enumerate() {
            ranks[id.index()] = rank;
        }
        let moved = self.functions.sort_by_key(|id, _| ranks[id.index()]);
        let entries = std::iter::once(&mut self.entry).chain(&mut self.other_entries).map(|entry| &mut entry.function);
        entries.chain(&mut self.exports).for_each(|id| *id = moved[id.index()]);
        for inst in self.functions.values_mut().flat_map(|function| function.insts.values_mut()) {
            // An instruction that has been dropped may call a function that is gone.
            if let Op::Call(callee) = &mut inst.op
                && let Some(&new) = moved.get(callee.index())
            {
                *callee = new;
            }
        }
    }

    /// Leaves only these globals, in this order. No instruction may name another.
    pub fn retain_globals(&mut self, kept: &[GlobalId]) {
        let old = std::mem::take(&mut self.globals);
        let mut moved = vec![None; old.len()];
        for &global in kept {
            moved[global.index()] = Some(self.globals.push(old[global].clone()));
        }
        for value in self.functions.values_mut().flat_map(|function| function.values.values_mut()) {
            if let ValueDef::Global(global) = &mut value.def
                && let Some(&Some(new)) = moved.get(global.index())
            {
                *global = new;
            }
        }
    }

    /// Sets each global's [`used`](crate::Global::used) by the instructions that are left.
    pub fn note_used_globals(&mut self) {
        self.globals.values_mut().for_each(|global| global.used = false);
        for (_, function) in self.functions.iter() {
            for (value, count) in function.values.handles().zip(function.use_counts()) {
                if let (Some(global), 1..) = (function.as_global(value), count) {
                    self.globals[global].used = true;
                }
            }
        }
    }
}
