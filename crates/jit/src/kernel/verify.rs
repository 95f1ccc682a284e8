//! Checks what every pass may assume of a kernel. Debug builds run it after each one.
//!
//! - A value is defined once, and used only where it is in scope.
//! - An instruction has the operands that its operation takes, each a word or an `f64` as it should be.
//! - A private variable is declared before it is used, and a constant selector names a slot.
//! - A jump goes to a scope around it that lists it, with a value for each result.
//! - Only a loop's own body repeats, with a value for each parameter.

use spirkit_ir::AtomicOp;
use spirkit_ir::scalar::{Num, Prim};

use super::{Block, End, Kernel, Label, Node, Op, Region, Stmt, Value};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Undefined,
    InScope,
    OutOfScope,
}

struct Verifier<'a> {
    kernel: &'a Kernel,
    values: Vec<State>,
    is_open: Vec<bool>,
    is_declared: Vec<bool>,
}

type Result = std::result::Result<(), String>;

fn require(holds: bool, what: impl FnOnce() -> String) -> Result {
    if holds { Ok(()) } else { Err(what()) }
}

impl Kernel {
    pub fn verify(&self) -> Result {
        require(self.bounds.len() == self.nodes.len(), || "not every value has a bound".into())?;
        let state = |node: &Node| {
            if matches!(node.op, Op::Const(_) | Op::Input(_)) { State::InScope } else { State::Undefined }
        };
        let mut verifier = Verifier {
            kernel: self,
            values: self.nodes.iter().map(|(_, node)| state(node)).collect(),
            is_open: vec![false; self.scopes.len()],
            is_declared: vec![false; self.tables.variables.len()],
        };
        verifier.scope(self.exit, &self.body)
    }

    fn is_double(&self, value: Value) -> bool {
        match self.nodes[value].op {
            Op::Prim(prim, ty) => prim.result(ty) == Num::F64,
            op => op == Op::Pack,
        }
    }

    /// How many words [`Op::Word`] may take of a value.
    fn word_count(&self, value: Value) -> usize {
        match self.nodes[value].op {
            Op::Load(access) | Op::Atomic(access, _) => self.access(access).words(),
            op if op == Op::Clock || self.is_double(value) => 2,
            _ => 0,
        }
    }
}

impl Verifier<'_> {
    fn define(&mut self, values: &[Value]) -> Result {
        for value in values {
            let before = std::mem::replace(&mut self.values[value.index()], State::InScope);
            require(before == State::Undefined, || format!("{value:?} is defined twice"))?;
        }
        Ok(())
    }

    fn forget(&mut self, values: &[Value]) {
        values.iter().for_each(|value| self.values[value.index()] = State::OutOfScope);
    }

    fn read(&self, values: &[Value], are_doubles: bool) -> Result {
        for &value in values {
            require(self.values[value.index()] == State::InScope, || format!("{value:?} is not in scope"))?;
            require(self.kernel.is_double(value) == are_doubles, || format!("{value:?} has the wrong width"))?;
        }
        Ok(())
    }

    fn pass(&self, values: &[Value], params: &[Value]) -> Result {
        require(values.len() == params.len(), || format!("{values:?} are passed for {params:?}"))?;
        let are_params = params.iter().all(|&param| self.kernel.nodes[param].op == Op::Param);
        require(are_params, || format!("{params:?} are not all parameters"))?;
        self.read(values, false)
    }

    fn scope(&mut self, label: Label, block: &Block) -> Result {
        self.is_open[label.index()] = true;
        self.block(block, None)?;
        self.is_open[label.index()] = false;
        Ok(())
    }

    /// `repeats` is the next values and the parameters of the loop whose body it is.
    fn block(&mut self, block: &Block, repeats: Option<[&[Value]; 2]>) -> Result {
        let kernel = self.kernel;
        for stmt in &block.stmts {
            match stmt {
                Stmt::Inst(value) => {
                    let node = &kernel.nodes[*value];
                    self.inst(node).map_err(|error| format!("{error}, in {value:?} = {node:?}"))?;
                    self.define(&[*value])?;
                }
                Stmt::When(condition, inner) => {
                    self.read(&[*condition], false)?;
                    self.block(inner, None)?;
                }
                Stmt::Scope(label, inner) => {
                    self.scope(*label, inner)?;
                    self.define(&kernel.scopes[*label].results)?;
                }
            }
        }
        match &block.end {
            End::Jump(id) => {
                let (jump, scope) = (&kernel.jumps[*id], &kernel.scopes[kernel.jumps[*id].label]);
                let is_known = self.is_open[jump.label.index()] && scope.jumps.binary_search(id).is_ok();
                require(is_known, || format!("{id:?} is no jump of a scope around it"))?;
                self.pass(&jump.values, &scope.results)?;
            }
            End::Loop(looped) => {
                self.pass(&looped.first, &looped.params)?;
                self.define(&looped.params)?;
                self.block(&looped.body, Some([&looped.next, &looped.params]))?;
                self.forget(&looped.params);
            }
            End::Repeat => {
                let [next, params] = repeats.ok_or("a block repeats that is no loop's body")?;
                self.pass(next, params)?;
            }
            End::Open => return Err("a block has no end".into()),
        }
        for stmt in &block.stmts {
            match stmt {
                Stmt::Inst(value) => self.forget(&[*value]),
                Stmt::Scope(label, _) => self.forget(&kernel.scopes[*label].results),
                Stmt::When(..) => {}
            }
        }
        Ok(())
    }

    fn inst(&mut self, node: &Node) -> Result {
        let kernel = self.kernel;
        let with_data = |access, values: usize| {
            let access = kernel.access(access);
            1 + access.strides.len() + values * access.words()
        };
        let (count, are_doubles) = match node.op {
            Op::Const(_) | Op::Input(_) | Op::Param => return Err("it may stand in no block".into()),
            Op::Prim(prim, ty) => {
                let is_legal = match ty {
                    Num::I32 => !matches!(prim, Prim::Resize(_) | Prim::SignExtend(_)),
                    Num::F32 | Num::F64 => prim != Prim::Select,
                    Num::F16 => prim == Prim::FConvert(Num::F32),
                    Num::Bool | Num::I8 | Num::I16 | Num::I64 => false,
                };
                require(is_legal, || "it is no operation on words".into())?;
                (prim.arity(), ty == Num::F64)
            }
            Op::Word(word) => {
                let whole = *node.args.first().ok_or("it has no operand")?;
                require(usize::from(word) < kernel.word_count(whole), || "there is no such word".into())?;
                (1, kernel.is_double(whole))
            }
            Op::Declare(variable) => {
                self.is_declared[variable.index()] = true;
                (0, false)
            }
            Op::Active | Op::Barrier | Op::Fence(_) | Op::Clock => (0, false),
            Op::Ballot(_) | Op::Permute(_) | Op::Size => (1, false),
            Op::Pack | Op::Shuffle => (2, false),
            Op::Load(access) | Op::Atomic(access, AtomicOp::Load) => (with_data(access, 0), false),
            Op::Atomic(access, AtomicOp::CompareExchange) => (with_data(access, 2), false),
            Op::Store(access) | Op::Atomic(access, _) => (with_data(access, 1), false),
            Op::Print(print) => (2 * kernel.tables.prints[print].scalars.len(), false),
        };
        require(node.args.len() == count, || format!("it takes {count} operands"))?;
        match node.op.access().map(|access| kernel.access(access).region) {
            Some(Region::Private(variable)) => {
                require(self.is_declared[variable.index()], || "its variable is not declared".into())?;
            }
            Some(Region::Slots) => {
                let selector = kernel.constant(node.args[0]).unwrap_or(0);
                require(u64::from(selector) < kernel.tables.slots.end(), || "there is no such slot".into())?;
            }
            Some(Region::Allocations) | None => {}
        }
        self.read(&node.args, are_doubles)
    }
}
