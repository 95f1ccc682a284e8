//! Builds a kernel, folding constants, sharing equal values and dissolving needless control flow as it goes.

use rustc_hash::FxHashMap;
use smallvec::smallvec;
use spirkit_ir::scalar::{Num, Prim};
use spirkit_ir::{Arena, Origin};

use super::{Args, Block, End, Jump, Kernel, Label, Loop, Node, Op, Scope, Stmt, Tables, Value};

/// A conditional with at most this many pure instructions in its arms becomes selects.
const MAX_SPECULATED: usize = 16;

pub struct Builder {
    pub kernel: Kernel,
    shared: FxHashMap<Node, Value>,
    /// Whether each value is in scope.
    visible: Vec<bool>,
    /// Of all the open blocks, outermost first.
    stmts: Vec<Stmt>,
    /// How the current block ended, once it has.
    end: Option<End>,
    /// The active lanes, if they were asked for since control last changed.
    active: Option<Value>,
}

/// Where an open construct's statements start.
#[must_use]
pub struct Opened(usize);

impl Builder {
    pub fn new(tables: Tables, expected_values: usize) -> Self {
        let mut scopes = Arena::default();
        let exit = scopes.push(Scope::default());
        let body = Block { stmts: Vec::new(), end: End::Open };
        let (nodes, jumps) = (Arena::default(), Arena::default());
        Self {
            kernel: Kernel { nodes, bounds: Vec::new(), scopes, jumps, body, exit, tables },
            shared: FxHashMap::with_capacity_and_hasher(expected_values, Default::default()),
            visible: Vec::new(),
            stmts: Vec::new(),
            end: None,
            active: None,
        }
    }

    pub fn finish(mut self) -> Kernel {
        self.jump(self.kernel.exit, Vec::new());
        self.kernel.body = self.take_block(0);
        self.kernel
    }

    /// Whether the current block has ended, so that nothing more may be added to it.
    pub fn has_ended(&self) -> bool {
        self.end.is_some()
    }

    fn define(&mut self, node: Node) -> Value {
        self.kernel.bounds.push(super::range::bound(&self.kernel, &node));
        self.visible.push(true);
        self.kernel.nodes.push(node)
    }

    fn param(&mut self) -> Value {
        self.define(Node { op: Op::Param, args: Args::new() })
    }

    pub fn emit(&mut self, op: Op, args: Args) -> Value {
        if op == Op::Active {
            return self.active.unwrap_or_else(|| {
                let value = self.define(Node { op, args });
                self.stmts.push(Stmt::Inst(value));
                *self.active.insert(value)
            });
        }
        let mut node = Node { op, args };
        if let Some(value) = self.simplify(&mut node) {
            return value;
        }
        let pure = self.kernel.is_pure(node.op);
        if pure
            && let Some(&value) = self.shared.get(&node)
            && self.visible[value.index()]
        {
            return value;
        }
        let value = self.kernel.nodes.next_handle();
        if !matches!(node.op, Op::Const(_) | Op::Input(_)) {
            self.stmts.push(Stmt::Inst(value));
        }
        if pure {
            self.shared.insert(node.clone(), value);
        }
        self.define(node)
    }

    pub fn word(&mut self, bits: u32) -> Value {
        self.emit(Op::Const(bits), Args::new())
    }

    pub fn int(&mut self, prim: Prim, a: Value, b: Value) -> Value {
        self.emit(Op::Prim(prim, Num::I32), smallvec![a, b])
    }

    pub fn int_by(&mut self, prim: Prim, a: Value, b: u32) -> Value {
        let b = self.word(b);
        self.int(prim, a, b)
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.int_by(Prim::Xor, value, !0)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(Op::Prim(Prim::Select, Num::I32), smallvec![condition, a, b])
    }

    /// Does nothing if the block has already ended.
    pub fn jump(&mut self, label: Label, values: Vec<Value>) {
        if self.end.is_none() {
            let jump = self.kernel.jumps.push(Jump { label, values });
            self.kernel.scopes[label].jumps.push(jump);
            self.end = Some(End::Jump(jump));
        }
    }

    /// Ends the block that starts at `start`, and takes what it defines out of scope.
    fn take_block(&mut self, start: usize) -> Block {
        self.active = None;
        let block = Block { stmts: self.stmts.split_off(start), end: self.end.take().unwrap_or(End::Open) };
        for stmt in &block.stmts {
            match stmt {
                Stmt::Inst(value) => self.visible[value.index()] = false,
                Stmt::Scope(label, _) => {
                    self.kernel.scopes[*label].results.iter().for_each(|result| self.visible[result.index()] = false);
                }
                Stmt::When(..) => {}
            }
        }
        block
    }

    /// Opens a block that runs if `condition` holds; `None` if it never does.
    pub fn open_when(&mut self, condition: Value) -> Option<Opened> {
        self.active = None;
        (self.kernel.constant(condition) != Some(0)).then_some(Opened(self.stmts.len()))
    }

    /// The block must have ended. If the condition always holds, so has the block around it.
    pub fn close_when(&mut self, opened: Opened, condition: Value) {
        if self.kernel.constant(condition).is_none() {
            let block = self.take_block(opened.0);
            self.stmts.push(Stmt::When(condition, Box::new(block)));
        }
    }

    pub fn open_scope(&mut self) -> (Opened, Label) {
        (Opened(self.stmts.len()), self.kernel.scopes.push(Scope::default()))
    }

    /// The block must have ended. Gives the scope's results, or `None` if control never gets past it.
    pub fn close_scope(&mut self, opened: Opened, label: Label) -> Option<Vec<Value>> {
        let jumps = std::mem::take(&mut self.kernel.scopes[label].jumps);
        let first = *jumps.first()?;
        let ends_here = matches!(self.end, Some(End::Jump(last)) if self.kernel.jumps[last].label == label);
        if ends_here && jumps.len() == 1 {
            self.end = None;
            return Some(std::mem::take(&mut self.kernel.jumps[first].values));
        }
        // What cannot jump to the scope's end stays in front of it, and in scope afterwards. So does a loop's test.
        let stays_outside = |stmt: &&Stmt| match stmt {
            Stmt::Inst(_) => true,
            Stmt::When(_, arm) => {
                arm.stmts.is_empty() && matches!(arm.end, End::Jump(jump) if self.kernel.jumps[jump].label != label)
            }
            Stmt::Scope(..) => false,
        };
        let plain = self.stmts[opened.0..].iter().take_while(stays_outside).count();
        let start = opened.0 + plain;
        if ends_here
            && let [a, b] = jumps[..]
            && let Some(condition) = self.speculate(start, a)
        {
            let [a, b] = [a, b].map(|jump| std::mem::take(&mut self.kernel.jumps[jump].values));
            return Some(a.into_iter().zip(b).map(|(a, b)| self.select(condition, a, b)).collect());
        }

        let block = self.take_block(start);
        let mut values = self.kernel.jumps[first].values.clone();
        let merged: Vec<bool> = (values.iter().enumerate())
            .map(|(at, value)| {
                !self.visible[value.index()] || jumps.iter().any(|&jump| self.kernel.jumps[jump].values[at] != *value)
            })
            .collect();
        for &jump in &jumps {
            let mut merged = merged.iter();
            self.kernel.jumps[jump].values.retain(|_| merged.next() == Some(&true));
        }
        let mut results = Vec::new();
        for (value, _) in values.iter_mut().zip(merged).filter(|(_, merged)| *merged) {
            *value = self.param();
            results.push(*value);
        }
        self.kernel.scopes[label] = Scope { results, jumps };
        self.stmts.push(Stmt::Scope(label, Box::new(block)));
        Some(values)
    }

    /// If the statements from `start` are a short, pure if-else whose first arm ends in `jump`, runs both arms and
    /// gives the condition.
    fn speculate(&mut self, start: usize, jump: super::JumpId) -> Option<Value> {
        let [Stmt::When(condition, arm), rest @ ..] = &self.stmts[start..] else { return None };
        let is_cheap = |stmt: &Stmt| match stmt {
            Stmt::Inst(value) => match self.kernel.nodes[*value].op {
                // An index that the condition guards would send the load down its slow path.
                op @ Op::Load(access) => self.kernel.is_pure(op) && self.kernel.access(access).strides.is_empty(),
                op => self.kernel.is_pure(op),
            },
            _ => false,
        };
        let fits = matches!(arm.end, End::Jump(end) if end == jump)
            && arm.stmts.len() + rest.len() <= MAX_SPECULATED
            && arm.stmts.iter().chain(rest).all(is_cheap);
        let condition = fits.then_some(*condition)?;
        if let Stmt::When(_, arm) = self.stmts.remove(start) {
            arm.insts().for_each(|value| self.visible[value.index()] = true);
            self.stmts.splice(start..start, arm.stmts);
        }
        self.end = None;
        Some(condition)
    }

    pub fn open_loop(&mut self, count: usize) -> (Opened, Vec<Value>) {
        self.active = None;
        (Opened(self.stmts.len()), (0..count).map(|_| self.param()).collect())
    }

    /// Repeats with `next`, unless the body has ended. The block around the loop ends with it.
    pub fn close_loop(&mut self, opened: Opened, [params, first, mut next]: [Vec<Value>; 3], origin: Origin) {
        if self.end.is_some() {
            next.clear();
        }
        self.end.get_or_insert(End::Repeat);
        let body = self.take_block(opened.0);
        params.iter().for_each(|param| self.visible[param.index()] = false);
        self.end = Some(End::Loop(Box::new(Loop { params, first, next, body, origin })));
    }
}
