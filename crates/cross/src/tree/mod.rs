//! A function as the statements that a person would write.
//!
//! [`inline`] decides which instructions are statements at all. They are then put in a tree, [`declarations`] gives
//! each variable the smallest scope that holds it, and [`loops`] finds each loop's condition and step.

mod declarations;
pub mod inline;
mod loops;

use spirkit_ir::{BlockId, Function, InstId, LocalId, Op, Target, Terminator, Value};

use self::inline::Inlining;

/// What the form of a target's statements depends on.
#[derive(Clone, Copy, Default)]
pub struct Syntax {
    /// A loop may end in a `continuing` block, and a `for` takes only one step.
    pub has_continuing: bool,
    /// An aggregate's parts can be listed only where it is declared.
    pub lists_only_in_declarations: bool,
    /// A method that stores a vector may evaluate its operands again after each word, as in glslang's HLSL.
    pub splits_vector_stores: bool,
}

#[derive(Debug)]
pub enum Stmt {
    /// An instruction, whose result is given a name if anything uses it.
    Do(InstId),
    Declare(LocalId, Option<Value>),
    If(Condition, Vec<Stmt>, Vec<Stmt>),
    Switch(Value, Vec<Case>),
    Loop(Box<Loop>),
    Break,
    Continue,
    Return(Option<Value>),
    Discard,
}

#[derive(Clone, Copy, Debug)]
pub struct Condition {
    pub value: Value,
    pub negated: bool,
}

impl std::ops::Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Self { negated: !self.negated, ..self }
    }
}

#[derive(Debug)]
pub struct Case {
    pub selectors: Vec<u64>,
    pub is_default: bool,
    /// Unless it ends in a jump, it falls through.
    pub body: Vec<Stmt>,
}

/// The statement that a loop is written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopKind {
    /// `for` or `while`.
    For,
    Do,
    Continuing,
    /// None will do, until the pass [`gate_steps`](crate::passes::loops::gate_steps) has run.
    Unfit,
}

#[derive(Debug)]
pub struct Loop {
    pub id: InstId,
    pub kind: LoopKind,
    /// A declaration whose scope is the loop.
    pub first: Option<Stmt>,
    /// Tested before the body.
    pub condition: Option<Condition>,
    pub body: Vec<Stmt>,
    /// Run after the body and after each `continue`.
    pub step: Vec<Stmt>,
    /// Tested after the step, and ends the loop if it holds.
    pub until: Option<Condition>,
}

impl Stmt {
    /// The lists of statements directly inside it.
    pub fn lists(&self) -> Vec<&Vec<Stmt>> {
        match self {
            Stmt::If(_, then, otherwise) => vec![then, otherwise],
            Stmt::Switch(_, cases) => cases.iter().map(|case| &case.body).collect(),
            Stmt::Loop(it) => vec![&it.body, &it.step],
            _ => Vec::new(),
        }
    }

    fn lists_mut(&mut self) -> Vec<&mut Vec<Stmt>> {
        match self {
            Stmt::If(_, then, otherwise) => vec![then, otherwise],
            Stmt::Switch(_, cases) => cases.iter_mut().map(|case| &mut case.body).collect(),
            Stmt::Loop(it) => vec![&mut it.body, &mut it.step],
            _ => Vec::new(),
        }
    }
}

/// Whether control can reach the end of a list, as far as every target's compiler can tell.
pub fn can_finish(list: &[Stmt]) -> bool {
    match list.last() {
        Some(Stmt::Break | Stmt::Continue | Stmt::Return(_)) => false,
        Some(Stmt::If(_, then, otherwise)) => can_finish(then) || can_finish(otherwise),
        _ => true,
    }
}

/// Whether a list can leave the loop or switch that it is directly in.
pub fn breaks(list: &[Stmt]) -> bool {
    list.iter().any(|stmt| match stmt {
        Stmt::If(_, then, otherwise) => breaks(then) || breaks(otherwise),
        _ => matches!(stmt, Stmt::Break),
    })
}

pub fn returns(list: &[Stmt]) -> bool {
    list.iter().any(|stmt| matches!(stmt, Stmt::Return(_)) || stmt.lists().into_iter().any(|list| returns(list)))
}

pub fn build(function: &Function, inlining: &mut Inlining, syntax: &Syntax) -> Vec<Stmt> {
    let builder = Builder { function, inlining, syntax };
    let mut body = builder.block(function.body, &|terminator| *terminator == Terminator::Return(None));
    declarations::insert(&builder, &mut body);
    declarations::absorb_lists(function, inlining, &mut body);
    loops::recover(&Builder { function, inlining, syntax }, &mut body);
    body
}

struct Builder<'a> {
    function: &'a Function,
    inlining: &'a Inlining,
    syntax: &'a Syntax,
}

impl Builder<'_> {
    /// `is_implied` tells the jump that reaching the block's end makes by itself.
    fn block(&self, block: BlockId, is_implied: &dyn Fn(&Terminator) -> bool) -> Vec<Stmt> {
        let block = &self.function.blocks[block];
        let insts = block.insts.iter().filter(|&&inst| !self.inlining.is_inline(inst));
        let mut list: Vec<_> = insts.filter_map(|&inst| self.inst(inst)).collect();
        if !is_implied(&block.terminator) && can_finish(&list) {
            list.extend(match block.terminator {
                Terminator::Jump { target: Target::Exit(_), .. } => Some(Stmt::Break),
                Terminator::Jump { .. } => Some(Stmt::Continue),
                Terminator::Return(value) => Some(Stmt::Return(value)),
                Terminator::Discard => Some(Stmt::Discard),
                Terminator::Unreachable => None,
            });
        }
        list
    }

    fn inst(&self, id: InstId) -> Option<Stmt> {
        let inst = &self.function.insts[id];
        let until = |block, target| self.block(block, &|it| it.target() == Some(target));
        Some(match inst.op {
            Op::If { then, otherwise } if inst.results.is_empty() => {
                let condition = Condition { value: inst.args[0], negated: false };
                match [then, otherwise].map(|arm| until(arm, Target::Exit(id))) {
                    [then, otherwise]
                        if then.is_empty() && otherwise.is_empty() && !self.inlining.is_fragile(condition.value) =>
                    {
                        return None;
                    }
                    [then, otherwise] if then.is_empty() && !otherwise.is_empty() => {
                        Stmt::If(!condition, otherwise, then)
                    }
                    [then, otherwise] => Stmt::If(condition, then, otherwise),
                }
            }
            Op::Switch(ref cases) => {
                let case = |case: &spirkit_ir::Case| {
                    let mut body = until(case.block, Target::FallThrough(id));
                    let is_open = matches!(
                        self.function.blocks[case.block].terminator,
                        Terminator::Unreachable | Terminator::Discard
                    );
                    if is_open && can_finish(&body) {
                        body.push(Stmt::Break);
                    }
                    Case { selectors: case.selectors.clone(), is_default: case.is_default, body }
                };
                Stmt::Switch(inst.args[0], cases.iter().map(case).collect())
            }
            Op::Loop { body, continuing } => {
                let (body, step) = (until(body, Target::Continue(id)), until(continuing, Target::Repeat(id)));
                Stmt::Loop(Box::new(Loop {
                    id,
                    kind: LoopKind::Unfit,
                    first: None,
                    condition: None,
                    body,
                    step,
                    until: None,
                }))
            }
            _ => Stmt::Do(id),
        })
    }

    /// Visits the variables and named values in a statement's own expressions.
    fn mentions(&self, stmt: &Stmt, visit: &mut dyn FnMut(Value)) {
        let values = match stmt {
            Stmt::Do(inst) => inline::operands(self.function, *inst),
            Stmt::If(Condition { value, .. }, ..) | Stmt::Switch(value, _) => vec![*value],
            Stmt::Declare(_, value) | Stmt::Return(value) => value.iter().copied().collect(),
            Stmt::Loop(it) => [it.condition, it.until].into_iter().flatten().map(|condition| condition.value).collect(),
            _ => Vec::new(),
        };
        values.into_iter().for_each(|value| self.leaves(value, visit));
    }

    /// The same, for the variables alone.
    fn variables(&self, stmt: &Stmt, visit: &mut dyn FnMut(LocalId)) {
        self.mentions(stmt, &mut |value| self.function.as_local(value).into_iter().for_each(&mut *visit));
    }

    fn leaves(&self, value: Value, visit: &mut dyn FnMut(Value)) {
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            match self.inlining.inlined(self.function, value) {
                Some(inst) => pending.extend(inline::operands(self.function, inst)),
                None => visit(value),
            }
        }
    }
}
