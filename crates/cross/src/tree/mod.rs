//! A function as the statements that a person would write.
//!
//! [`inline`] decides which instructions are statements at all. They are then put in a tree, [`declarations`] gives
//! each variable the smallest scope that holds it, and [`loops`] finds each loop's condition and step.

mod declarations;
pub mod inline;
mod loops;

use rustc_hash::FxHashMap;
use spirkit_ir::effects::Summaries;
use spirkit_ir::{BlockId, Function, FunctionId, InstId, LocalId, Op, Shader, Target, Terminator, Value};

use self::inline::Inlining;

pub struct Tree {
    pub inlining: Inlining,
    pub body: Vec<Stmt>,
}

pub type Trees = FxHashMap<FunctionId, Tree>;

/// What the form of a target's statements depends on.
#[derive(Clone, Copy, Default)]
pub struct Syntax {
    /// A loop may end in a `continuing` block, and a `for` takes only one step.
    pub has_continuing: bool,
    /// An aggregate's parts can be listed only where it is declared.
    pub lists_only_in_declarations: bool,
    /// A method that stores a vector may evaluate its operands again after each word, as in glslang's HLSL.
    pub splits_vector_stores: bool,
    /// A variable can be `precise`.
    pub has_precise: bool,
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
    pub fn lists(&self) -> impl Iterator<Item = &Vec<Stmt>> {
        (0..).map_while(move |at| match (self, at) {
            (Stmt::If(_, list, _), 0) | (Stmt::If(_, _, list), 1) => Some(list),
            (Stmt::Switch(_, cases), _) => cases.get(at).map(|case| &case.body),
            (Stmt::Loop(it), _) => [&it.body, &it.step].get(at).copied(),
            _ => None,
        })
    }

    fn edit_lists(&mut self, mut edit: impl FnMut(&mut Vec<Stmt>)) {
        match self {
            Stmt::If(_, then, otherwise) => [then, otherwise].into_iter().for_each(edit),
            Stmt::Switch(_, cases) => cases.iter_mut().for_each(|case| edit(&mut case.body)),
            Stmt::Loop(it) => [&mut it.body, &mut it.step].into_iter().for_each(edit),
            _ => {}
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
    list.iter().any(|stmt| matches!(stmt, Stmt::Return(_)) || stmt.lists().any(|list| returns(list)))
}

impl Tree {
    pub fn new(shader: &Shader, summaries: &Summaries, id: FunctionId, syntax: &Syntax) -> Self {
        let function = &shader.functions[id];
        let mut inlining = Inlining::new(shader, summaries, function, syntax);
        let builder = Builder { function, inlining: &inlining, syntax };
        let mut body = builder.block(function.body, &|terminator| matches!(terminator, Terminator::Return(None)));
        let last_uses = declarations::insert(&builder, &mut body);
        declarations::absorb_lists(function, &mut inlining, &mut body);
        loops::recover(&Builder { function, inlining: &inlining, syntax }, &last_uses, &mut body);
        Self { inlining, body }
    }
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
    fn mentions(&self, stmt: &Stmt, visit: &mut impl FnMut(Value)) {
        let leaves = |value| self.leaves(value, visit);
        match stmt {
            Stmt::Do(inst) => inline::for_each_operand(self.function, *inst, leaves),
            Stmt::If(Condition { value, .. }, ..) | Stmt::Switch(value, _) => self.leaves(*value, visit),
            Stmt::Declare(_, value) | Stmt::Return(value) => value.iter().copied().for_each(leaves),
            Stmt::Loop(it) => [it.condition, it.until].into_iter().flatten().map(|it| it.value).for_each(leaves),
            _ => {}
        }
    }

    /// The same, for the variables alone.
    fn variables(&self, stmt: &Stmt, visit: &mut impl FnMut(LocalId)) {
        self.mentions(stmt, &mut |value| self.function.as_local(value).into_iter().for_each(&mut *visit));
    }

    fn leaves(&self, value: Value, visit: &mut impl FnMut(Value)) {
        match self.inlining.inlined(self.function, value) {
            Some(inst) => inline::for_each_operand(self.function, inst, |operand| self.leaves(operand, visit)),
            None => visit(value),
        }
    }
}
