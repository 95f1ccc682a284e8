//! The state of a program while it is written: its text, its blocks and its variables.

use std::collections::HashSet;
use std::fmt::Display;

use super::dice::Dice;
use super::plan::{Plan, Ty, U32};

/// An id, with its `%`.
pub type Id = String;

/// How the program's variables are written. Both styles must compute the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Memory,
    Phis,
}

#[derive(Clone)]
pub struct Variable {
    pub ty: Ty,
    /// Whether it is the same throughout a workgroup.
    pub uniform: bool,
    /// Loops' counters are not.
    pub assignable: bool,
    /// Its current value, or in memory style its pointer.
    pub id: Id,
}

/// A branch to a block that is yet to be written.
pub struct Edge {
    from: Id,
    variables: Vec<Id>,
    cursor: Option<Id>,
}

/// A block that is yet to be written.
pub struct Target {
    pub label: Id,
    pub edges: Vec<Edge>,
}

pub struct Writer<'a> {
    pub plan: &'a Plan,
    pub style: Style,
    /// The parts to leave out, and those that were written.
    pub omitted: &'a HashSet<u64>,
    pub parts: Vec<u64>,
    pub lines: Vec<String>,
    /// The current function's `OpVariable`s.
    pub locals: Vec<String>,
    pub variables: Vec<Variable>,
    /// The invocation's number in the whole dispatch.
    pub invocation: Id,
    /// A pointer to the current function's array.
    pub array: Id,
    /// A pointer to one of the invocation's own words, made at some earlier point that dominates this one.
    pub cursor: Option<Id>,
    /// The current block, unless it has ended.
    pub block: Option<Id>,
    pub targets: Vec<Target>,
    /// The helper functions that are called.
    pub called: Vec<u32>,
    count: u32,
}

impl<'a> Writer<'a> {
    pub fn new(plan: &'a Plan, style: Style, omitted: &'a HashSet<u64>) -> Self {
        let (parts, lines, locals, variables, invocation, array, cursor, block, targets, called, count) =
            Default::default();
        Self {
            plan,
            style,
            omitted,
            parts,
            lines,
            locals,
            variables,
            invocation,
            array,
            cursor,
            block,
            targets,
            called,
            count,
        }
    }

    /// Dice for a part of the program, unless it is left out.
    pub fn part(&mut self, parent: &mut Dice) -> Option<Dice> {
        let dice = Some(parent.fork()).filter(|dice| !self.omitted.contains(&dice.seed))?;
        self.parts.push(dice.seed);
        Some(dice)
    }

    pub fn fresh(&mut self) -> Id {
        self.count += 1;
        format!("%t{}", self.count)
    }

    pub fn line(&mut self, line: impl Display) {
        self.lines.push(line.to_string());
    }

    pub fn op(&mut self, opcode: &str, ty: impl Display, operands: impl Display) -> Id {
        let id = self.fresh();
        self.line(format_args!("{id} = Op{opcode} %{ty} {operands}"));
        id
    }

    pub fn glsl(&mut self, name: &str, ty: impl Display, operands: impl Display) -> Id {
        self.op("ExtInst", ty, format_args!("%glsl {name} {operands}"))
    }

    /// An operation on a word and a constant.
    pub fn with(&mut self, opcode: &str, word: &str, constant: u32) -> Id {
        self.op(opcode, U32, format_args!("{word} %u32_{constant}"))
    }

    pub fn local(&mut self, ty: impl Display) -> Id {
        let id = self.fresh();
        self.locals.push(format!("{id} = OpVariable %Function_{ty} Function %null_{ty}"));
        id
    }

    pub fn declare(&mut self, ty: Ty, uniform: bool, assignable: bool, value: Id) -> usize {
        let id = if self.style == Style::Memory { self.local(ty) } else { Id::new() };
        self.variables.push(Variable { ty, uniform, assignable, id });
        self.assign(self.variables.len() - 1, value);
        self.variables.len() - 1
    }

    pub fn read(&mut self, variable: usize) -> Id {
        let Variable { ty, id, .. } = self.variables[variable].clone();
        if self.style == Style::Memory { self.op("Load", ty, id) } else { id }
    }

    pub fn assign(&mut self, variable: usize, value: Id) {
        // A product that went through memory is never fused, so neither may one that did not.
        if self.lines.last().is_some_and(|line| line.starts_with(&format!("{value} = OpFMul"))) {
            self.line(format_args!("OpDecorate {value} NoContraction"));
        }
        match self.style {
            Style::Memory => self.line(format!("OpStore {} {value}", self.variables[variable].id)),
            Style::Phis => self.variables[variable].id = value,
        }
    }

    pub fn target(&mut self) -> usize {
        let label = self.fresh();
        self.targets.push(Target { label, edges: Vec::new() });
        self.targets.len() - 1
    }

    pub fn label(&self, target: usize) -> Id {
        self.targets[target].label.clone()
    }

    /// Ends the block with an instruction that names these targets.
    pub fn end(&mut self, terminator: impl Display, targets: &[usize]) {
        let Some(from) = self.block.take() else { return };
        self.line(terminator);
        for &target in targets {
            let variables = self.variables.iter().map(|variable| variable.id.clone()).collect();
            self.targets[target].edges.push(Edge { from: from.clone(), variables, cursor: self.cursor.clone() });
        }
    }

    pub fn branch(&mut self, target: usize) {
        self.end(format!("OpBranch {}", self.label(target)), &[target]);
    }

    pub fn branch_if(&mut self, condition: &str, targets: [usize; 2]) {
        let [then, otherwise] = targets.map(|target| self.label(target));
        self.end(format_args!("OpBranchConditional {condition} {then} {otherwise}"), &targets);
    }

    /// Starts a block, with a phi for each variable that differs among its edges. Returns whether there are any edges.
    pub fn enter(&mut self, target: usize) -> bool {
        let (label, edges) = (self.label(target), std::mem::take(&mut self.targets[target].edges));
        self.line(format_args!("{label} = OpLabel"));
        self.block = Some(label);
        let Some(first) = edges.first() else { return false };
        self.cursor = if edges.iter().all(|edge| edge.cursor == first.cursor) { first.cursor.clone() } else { None };
        for index in 0..self.variables.len() {
            let is_settled = edges.iter().all(|edge| edge.variables[index] == first.variables[index]);
            self.variables[index].id = match is_settled {
                true => first.variables[index].clone(),
                false => self.op("Phi", self.variables[index].ty, incoming(&edges, index)),
            };
        }
        true
    }

    pub fn enter_merge(&mut self, target: usize) {
        if !self.enter(target) {
            self.end("OpUnreachable", &[]);
        }
    }

    /// Starts a loop's header. Returns the lines of its phis, for [`close_header`](Self::close_header).
    pub fn enter_header(&mut self, header: usize) -> std::ops::Range<usize> {
        self.branch(header);
        self.block = Some(self.label(header));
        self.line(format!("{} = OpLabel", self.label(header)));
        let first = self.lines.len();
        if self.style == Style::Phis {
            for index in 0..self.variables.len() {
                self.variables[index].id = self.op("Phi", self.variables[index].ty, "");
            }
        }
        first..self.lines.len()
    }

    pub fn close_header(&mut self, header: usize, phis: std::ops::Range<usize>) {
        for (index, line) in phis.enumerate() {
            self.lines[line] += &incoming(&self.targets[header].edges, index);
        }
    }
}

fn incoming(edges: &[Edge], variable: usize) -> String {
    edges.iter().map(|edge| format!("{} {}", edge.variables[variable], edge.from)).collect::<Vec<_>>().join(" ")
}
