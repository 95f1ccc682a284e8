//! Copies a kernel through the builder, which folds whatever has become constant. On the way it keeps the promoted
//! variables' cells as SSA values, and repeats the bodies of the loops chosen for unrolling.

use rustc_hash::FxHashMap;
use spirkit_ir::Handle;

use super::promote::Cells;
use super::unroll::Unroller;
use crate::kernel::{Block, Builder, Counting, End, Kernel, Label, Loop, Op, Stmt, Value};

pub struct Rewriter<'a> {
    pub old: &'a Kernel,
    pub new: Builder,
    values: Vec<Value>,
    labels: Vec<Label>,
    cells: Cells,
    repetition: Repetition,
    /// The bounds that the parameters of the loop just opened have after its first test.
    past_test: Vec<(Value, u32)>,
}

#[derive(Default)]
pub enum Repetition {
    #[default]
    None,
    /// Bodies are copied in front of their loops, until those are gone.
    Complete(Unroller),
    /// These loops' bodies are copied this many times inside them.
    Partial(FxHashMap<Carrier, u32>),
}

pub fn rewrite(mut old: Kernel, cells: Cells, repetition: Repetition) -> Kernel {
    // The old kernel's accesses keep their handles, so they are looked up in the new one from here on.
    let new = Builder::new(std::mem::take(&mut old.tables), old.nodes.len());
    let values = vec![Handle::from_index(0); old.nodes.len()];
    let labels = vec![new.kernel.exit; old.scopes.len()];
    let mut rewriter = Rewriter { old: &old, new, values, labels, cells, repetition, past_test: Vec::new() };
    rewriter.block(&old.body);
    rewriter.new.finish()
}

impl Rewriter<'_> {
    pub fn value(&mut self, old: Value) -> Value {
        match self.old.nodes[old].op {
            op @ (Op::Const(_) | Op::Input(_)) => self.new.emit(op, Default::default()),
            _ => self.values[old.index()],
        }
    }

    fn values(&mut self, old: &[Value]) -> Vec<Value> {
        old.iter().map(|&value| self.value(value)).collect()
    }

    fn bind(&mut self, old: &[Value], new: &[Value]) {
        old.iter().zip(new).for_each(|(old, new)| self.values[old.index()] = *new);
    }

    fn block(&mut self, block: &Block) {
        for stmt in &block.stmts {
            match stmt {
                Stmt::Inst(value) => {
                    let node = &self.old.nodes[*value];
                    let args = node.args.iter().map(|&arg| self.value(arg)).collect();
                    self.values[value.index()] = self.cells.emit(&mut self.new, node.op, args);
                }
                Stmt::When(condition, inner) => {
                    let condition = self.value(*condition);
                    if let Some(opened) = self.new.open_when(condition) {
                        let before = self.cells.checkpoint();
                        self.block(inner);
                        self.cells.roll_back(before);
                        self.new.close_when(opened, condition);
                    }
                    for (param, bound) in self.past_test.drain(..) {
                        self.new.kernel.bounds[param.index()] = bound;
                    }
                }
                Stmt::Scope(label, inner) => {
                    let (opened, new_label) = self.new.open_scope();
                    self.labels[label.index()] = new_label;
                    self.block(inner);
                    if let Some(results) = self.new.close_scope(opened, new_label) {
                        self.bind_with_cells(&self.old.scopes[*label].results, &results, Carrier::Scope(*label));
                    }
                }
            }
            if self.new.has_ended() {
                return;
            }
        }
        match &block.end {
            End::Jump(jump) => {
                let jump = &self.old.jumps[*jump];
                let values = self.values_with_cells(&jump.values, Carrier::Scope(jump.label));
                self.new.jump(self.labels[jump.label.index()], values);
            }
            End::Loop(looped) => self.looped(looped),
            End::Repeat | End::Open => {}
        }
    }

    fn values_with_cells(&mut self, old: &[Value], carrier: Carrier) -> Vec<Value> {
        let mut values = self.values(old);
        self.cells.append_carried(&mut self.new, carrier, &mut values);
        values
    }

    fn bind_with_cells(&mut self, old: &[Value], new: &[Value], carrier: Carrier) {
        self.bind(old, new);
        self.cells.set_carried(carrier, &new[old.len()..]);
    }

    /// Runs the body once from `values`, and replaces them by the next ones. Says whether it may go on.
    fn iterate(&mut self, looped: &Loop, values: &mut Vec<Value>) -> bool {
        self.bind(&looped.params, values);
        self.block(&looped.body);
        *values = if self.new.has_ended() { Vec::new() } else { self.values(&looped.next) };
        !self.new.has_ended()
    }

    /// `params` and `first` are those of the loop's copy.
    fn bound_counters(&mut self, looped: &Loop, params: &[Value], first: &[Value]) {
        let old = self.old;
        // What comes before the loop has been copied, and may have a better bound by now.
        let bound = |value: Value| match looped.params.first() {
            Some(&param) if value < param => {
                let new = self.value(value);
                self.new.kernel.bound(new)
            }
            _ => old.bound(value),
        };
        let Some(Counting { trips, is_tested_first }) = old.counting(looped, bound) else { return };
        for at in 0..looped.params.len() {
            let Some(step) = old.step_of(looped, at) else { continue };
            let start = self.new.kernel.bound(first[at]);
            let Some(last) = step.checked_mul(trips).and_then(|distance| distance.checked_add(start)) else { continue };
            self.new.kernel.bounds[params[at].index()] = last;
            if is_tested_first && trips > 0 && self.new.kernel.is_non_negative(params[at]) {
                self.past_test.push((params[at], last - step));
            }
        }
    }

    fn looped(&mut self, looped: &Loop) {
        let (carrier, mut first) = (Carrier::of_loop(looped), self.values(&looped.first));
        let mut repetition = std::mem::take(&mut self.repetition);
        let (in_front, inside) = match &mut repetition {
            _ if !matches!(looped.body.end, End::Repeat) => (1, 1),
            Repetition::None => (0, 1),
            Repetition::Complete(unroller) => (unroller.copies(self, looped), 1),
            Repetition::Partial(copies) => (0, copies.get(&carrier).copied().unwrap_or(1)),
        };
        self.repetition = repetition;
        if !(0..in_front).all(|_| self.iterate(looped, &mut first)) {
            return;
        }

        self.cells.append_carried(&mut self.new, carrier, &mut first);
        let (opened, params) = self.new.open_loop(first.len());
        self.bound_counters(looped, &params, &first);
        self.bind_with_cells(&looped.params, &params, carrier);
        let mut next = params.clone();
        if (0..inside).all(|_| self.iterate(looped, &mut next)) {
            self.cells.append_carried(&mut self.new, carrier, &mut next);
        }
        self.new.close_loop(opened, [params, first, next], looped.origin);
    }
}

/// A place where control merges, and so where cells become parameters.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Carrier {
    Scope(Label),
    /// Told apart by its address, which is fixed while the old kernel is read.
    Loop(usize),
}

impl Carrier {
    pub fn of_loop(looped: &Loop) -> Self {
        Carrier::Loop(std::ptr::from_ref(looped).addr())
    }
}
