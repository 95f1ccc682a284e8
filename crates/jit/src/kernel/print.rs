//! The kernel IR as text, for `--emit` and for tests. Values and labels are numbered in order of appearance.

use std::fmt::{self, Formatter};

use rustc_hash::FxHashMap;
use spirkit_ir::scalar::Num;

use super::{Block, End, Kernel, Label, Op, Region, Stmt, Value};

struct Printer<'a> {
    kernel: &'a Kernel,
    note: &'a dyn Fn(Value) -> String,
    values: FxHashMap<Value, usize>,
    labels: FxHashMap<Label, usize>,
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.annotated(&|_| String::new()).fmt(f)
    }
}

impl Kernel {
    /// The text, with what `note` says of each result.
    pub fn annotated<'a>(&'a self, note: &'a dyn Fn(Value) -> String) -> impl fmt::Display + 'a {
        fmt::from_fn(move |f| {
            Printer { kernel: self, note, values: FxHashMap::default(), labels: FxHashMap::default() }
                .block(f, &self.body, 0)
        })
    }
}

impl Printer<'_> {
    fn value(&mut self, value: Value) -> String {
        match self.kernel.nodes[value].op {
            Op::Const(bits) if (bits as i32).unsigned_abs() < 1 << 16 => (bits as i32).to_string(),
            Op::Const(bits) => format!("{bits:#x}"),
            Op::Input(input) => format!("{input:?}"),
            _ => {
                let next = self.values.len();
                format!("v{}", self.values.entry(value).or_insert(next))
            }
        }
    }

    fn list(&mut self, values: &[Value]) -> String {
        values.iter().map(|&value| self.value(value)).collect::<Vec<_>>().join(", ")
    }

    fn label(&mut self, label: Label) -> String {
        let next = self.labels.len();
        format!("s{}", self.labels.entry(label).or_insert(next))
    }

    fn block(&mut self, f: &mut Formatter<'_>, block: &Block, depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        for stmt in &block.stmts {
            let (header, inner) = match stmt {
                Stmt::Inst(value) => (self.inst(*value), None),
                Stmt::When(condition, inner) => (format!("when {}:", self.value(*condition)), Some(inner)),
                Stmt::Scope(label, inner) => (
                    format!("scope {}({}):", self.label(*label), self.list(&self.kernel.scopes[*label].results)),
                    Some(inner),
                ),
            };
            let note = match stmt {
                Stmt::Inst(value) if !self.kernel.nodes[*value].op.has_effect() => (self.note)(*value),
                _ => String::new(),
            };
            writeln!(f, "{indent}{header}{}{note}", if note.is_empty() { "" } else { "  ; " })?;
            inner.map_or(Ok(()), |inner| self.block(f, inner, depth + 1))?;
        }
        match &block.end {
            End::Jump(jump) => match &self.kernel.jumps[*jump] {
                jump if jump.label == self.kernel.exit => writeln!(f, "{indent}return"),
                jump => writeln!(f, "{indent}jump {}({})", self.label(jump.label), self.list(&jump.values)),
            },
            End::Loop(looped) => {
                writeln!(f, "{indent}loop({}) from ({}):", self.list(&looped.params), self.list(&looped.first))?;
                self.block(f, &looped.body, depth + 1)?;
                match looped.body.end {
                    End::Repeat => writeln!(f, "{indent}  repeat({})", self.list(&looped.next)),
                    _ => Ok(()),
                }
            }
            End::Repeat => Ok(()),
            End::Open => writeln!(f, "{indent}unreachable"),
        }
    }

    fn inst(&mut self, value: Value) -> String {
        let node = &self.kernel.nodes[value];
        let has_result = !node.op.has_effect() || matches!(node.op, Op::Atomic(..));
        let result = if has_result { format!("{} = ", self.value(value)) } else { String::new() };
        let name = match node.op {
            Op::Prim(prim, Num::I32 | Num::F32) => format!("{prim:?}"),
            Op::Prim(prim, ty) => format!("{prim:?}.{ty:?}"),
            Op::Load(_) => "Load".into(),
            Op::Store(_) => "Store".into(),
            Op::Atomic(_, op) => format!("Atomic{op:?}"),
            op => format!("{op:?}"),
        };
        let Some(access) = node.op.access().map(|access| self.kernel.access(access)) else {
            return format!("{result}{name} {}", self.list(&node.args)).trim_end().into();
        };
        let (selector, indices, data) = access.split(&node.args);
        let region = match access.region {
            Region::Slots => format!("slot {}", self.value(selector)),
            Region::Allocations => format!("allocation {}", self.value(selector)),
            Region::Private(variable) => format!("variable {}", variable.index()),
        };
        let terms =
            indices.iter().zip(&access.strides).map(|(&index, stride)| format!("{} * {stride} + ", self.value(index)));
        let terms: String = terms.collect();
        let (count, element, offset) = (access.count, access.element, access.offset);
        format!("{result}{name} {count}x{element} {region} [{terms}{offset}] {}", self.list(data)).trim_end().into()
    }
}
