//! Copies a kernel through the builder, which folds whatever has become constant. On the way it keeps the promoted
//! variables' cells as SSA values, and repeats the bodies of the loops chosen for unrolling.

use spirkit_ir::Handle;

use super::promote::Cells;
use super::unroll::Unroller;
use crate::kernel::{Block, Builder, End, Kernel, Label, Loop, Op, Stmt, Value};

pub struct Rewriter<'a> {
    pub old: &'a Kernel,
    pub new: Builder,
    values: Vec<Value>,
    labels: Vec<Label>,
    cells: Cells,
    unroller: Option<Unroller>,
}

pub fn rewrite(mut old: Kernel, cells: Cells, unroller: Option<Unroller>) -> Kernel {
    // The old kernel's accesses keep their handles, so they are looked up in the new one from here on.
    let new = Builder::new(std::mem::take(&mut old.tables), old.nodes.len());
    let values = vec![Handle::from_index(0); old.nodes.len()];
    let labels = vec![new.kernel.exit; old.scopes.len()];
    let mut rewriter = Rewriter { old: &old, new, values, labels, cells, unroller };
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
            End::Repeat | End::Unreachable => {}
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

    fn looped(&mut self, looped: &Loop) {
        let mut first = self.values(&looped.first);
        let mut unroller = self.unroller.take();
        let copies = match looped.body.end {
            End::Repeat => unroller.as_mut().map_or(0, |unroller| unroller.copies(self, looped)),
            _ => 1,
        };
        self.unroller = unroller;
        for _ in 0..copies {
            self.bind(&looped.params, &first);
            self.block(&looped.body);
            if self.new.has_ended() {
                return;
            }
            first = self.values(&looped.next);
        }

        let carrier = Carrier::of_loop(looped);
        self.cells.append_carried(&mut self.new, carrier, &mut first);
        let (opened, params) = self.new.open_loop(first.len());
        self.bind_with_cells(&looped.params, &params, carrier);
        self.block(&looped.body);
        let next = if self.new.has_ended() { Vec::new() } else { self.values_with_cells(&looped.next, carrier) };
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
