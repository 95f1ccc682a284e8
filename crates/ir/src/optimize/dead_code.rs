//! Removes all that no effect depends on: instructions, whole constructs, carried values, and stores to locals that are
//! never read.
//!
//! Everything starts dead, and what has an effect is marked. A marked instruction marks its operands and the construct
//! around it. A marked construct marks the constructs that its jumps come from, since those decide where control goes.

use rustc_hash::FxHashMap;

use super::purity::{Purity, purity};
use crate::{BlockId, Editor, Function, InstId, Op, Target, Terminator, Value, ValueDef};

struct Marker<'a> {
    function: &'a Function,
    jumps: &'a FxHashMap<Target, Vec<BlockId>>,
    incoming: FxHashMap<Value, Vec<Value>>,
    /// By block and by instruction: the construct around it.
    block_owners: Vec<Option<InstId>>,
    owners: Vec<Option<InstId>>,
    /// By local: the stores and debug bindings that count once it is read.
    stores: Vec<Vec<InstId>>,
    is_live_inst: Vec<bool>,
    is_live_value: Vec<bool>,
    pending_insts: Vec<InstId>,
    pending_values: Vec<Value>,
}

/// `has_effects` is by function, as for [`purity`].
pub(crate) fn remove_dead_code(editor: &mut Editor, has_effects: &[bool]) {
    let jumps = editor.function.jumps();
    let mut marker = Marker::new(editor.function, &jumps);
    marker.mark_roots(has_effects);
    marker.spread();
    let Marker { is_live_inst, is_live_value, .. } = marker;
    sweep(editor, &jumps, &is_live_inst, &is_live_value);
}

impl<'a> Marker<'a> {
    fn new(function: &'a Function, jumps: &'a FxHashMap<Target, Vec<BlockId>>) -> Self {
        Self {
            function,
            jumps,
            incoming: function.carried_values(),
            block_owners: vec![None; function.blocks.len()],
            owners: vec![None; function.insts.len()],
            stores: vec![Vec::new(); function.locals.len()],
            is_live_inst: vec![false; function.insts.len()],
            is_live_value: vec![false; function.values.len()],
            pending_insts: Vec::new(),
            pending_values: Vec::new(),
        }
    }

    fn mark_roots(&mut self, has_effects: &[bool]) {
        let function = self.function;
        for block in function.live_blocks() {
            let owner = self.block_owners[block.index()];
            for &id in &function.blocks[block].insts {
                let inst = &function.insts[id];
                self.owners[id.index()] = owner;
                inst.op.blocks().for_each(|inner| self.block_owners[inner.index()] = Some(id));
                let is_root = match &inst.op {
                    // A construct that has no exit is what keeps control from the code after it.
                    Op::If { .. } | Op::Switch(_) | Op::Loop { .. } => !self.jumps.contains_key(&Target::Exit(id)),
                    Op::Debug(_) => false,
                    Op::Store(access) => match function.as_local(function.root(inst.args[0])) {
                        Some(local) if !access.volatile => {
                            self.stores[local.index()].push(id);
                            false
                        }
                        _ => true,
                    },
                    op => purity(op, has_effects) == Purity::Effects,
                };
                if is_root {
                    self.pending_insts.push(id);
                }
            }
            if let end @ (Terminator::Return(_) | Terminator::Discard) = &function.blocks[block].terminator {
                self.pending_values.extend(end.values());
                self.pending_insts.extend(owner);
            }
        }
    }

    fn spread(&mut self) {
        loop {
            if let Some(value) = self.pending_values.pop() {
                self.mark_value(value);
            } else if let Some(inst) = self.pending_insts.pop() {
                self.mark_inst(inst);
            } else {
                return;
            }
        }
    }

    fn mark_value(&mut self, value: Value) {
        if std::mem::replace(&mut self.is_live_value[value.index()], true) {
            return;
        }
        self.pending_values.extend(self.incoming.get(&value).into_iter().flatten());
        match self.function.values[value].def {
            ValueDef::Result(inst) => self.pending_insts.push(inst),
            ValueDef::Local(local) => self.pending_insts.append(&mut self.stores[local.index()]),
            ValueDef::Param(_) | ValueDef::Constant(_) | ValueDef::Global(_) => {}
        }
    }

    fn mark_inst(&mut self, id: InstId) {
        if std::mem::replace(&mut self.is_live_inst[id.index()], true) {
            return;
        }
        let inst = &self.function.insts[id];
        self.pending_insts.extend(self.owners[id.index()]);
        // A loop's operands are what its parameters are first given.
        if !matches!(inst.op, Op::Loop { .. }) {
            self.pending_values.extend(&inst.args);
        }
        if self.function.is_construct(id) {
            for target in [Target::Exit(id), Target::Continue(id), Target::Repeat(id), Target::FallThrough(id)] {
                let sources = self.jumps.get(&target).into_iter().flatten();
                self.pending_insts.extend(sources.filter_map(|block| self.block_owners[block.index()]));
            }
        }
    }
}

fn sweep(editor: &mut Editor, jumps: &FxHashMap<Target, Vec<BlockId>>, is_live_inst: &[bool], is_live_value: &[bool]) {
    let mut pending = vec![editor.function.body];
    while let Some(block) = pending.pop() {
        let mut insts = std::mem::take(&mut editor.function.blocks[block].insts);
        insts.retain(|&id| is_live_inst[id.index()] || keep_binding(editor, id, is_live_value));
        for &id in &insts {
            let function = &mut *editor.function;
            if function.is_construct(id) {
                pending.extend(function.insts[id].op.blocks());
                for target in [Target::Exit(id), Target::Continue(id), Target::Repeat(id)] {
                    drop_unused(function, target, jumps.get(&target).map_or(&[], Vec::as_slice), is_live_value);
                }
            }
        }
        editor.function.blocks[block].insts = insts;
    }
}

/// A debug binding keeps nothing alive. One to a value that is gone says so, lest a debugger show an older one.
fn keep_binding(editor: &mut Editor, id: InstId, is_live_value: &[bool]) -> bool {
    let inst = &editor.function.insts[id];
    let Op::Debug(binding) = &inst.op else { return false };
    let (operand, in_memory) = (inst.args[0], binding.in_memory);
    let is_there = match editor.function.values[operand].def {
        ValueDef::Constant(_) | ValueDef::Global(_) => true,
        ValueDef::Param(block) if block == editor.function.body => true,
        _ => is_live_value[operand.index()],
    };
    if !is_there && !in_memory {
        editor.function.insts[id].args[0] = editor.undefined(editor.ty(operand));
    }
    is_there || !in_memory
}

/// Removes the dead among the values that jumps to `target` give.
fn drop_unused(function: &mut Function, target: Target, sources: &[BlockId], is_live_value: &[bool]) {
    let kept: Vec<bool> = function.receivers(target).iter().map(|value| is_live_value[value.index()]).collect();
    if !kept.contains(&false) {
        return;
    }
    let filtered = |values: &[Value]| {
        values.iter().zip(&kept).filter(|(_, kept)| **kept).map(|(&value, _)| value).collect::<Vec<_>>()
    };
    for &source in sources {
        let end = &mut function.blocks[source].terminator;
        *end = Terminator::jump(target, &filtered(end.values()));
    }
    let (inst, receivers) = (target.construct(), filtered(function.receivers(target)));
    match (target, &function.insts[inst].op) {
        (Target::Continue(_), &Op::Loop { continuing, .. }) => function.blocks[continuing].params = receivers,
        (Target::Repeat(_), &Op::Loop { body, .. }) => {
            function.blocks[body].params = receivers;
            function.insts[inst].args = filtered(&function.insts[inst].args).into();
        }
        _ => function.insts[inst].results = receivers.into(),
    }
}
