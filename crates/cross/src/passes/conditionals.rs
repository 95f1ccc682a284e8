//! Finds the `If`s that can be written as `a && b`, `a || b` or `c ? a : b`.
//!
//! In a target with no `?:`, a short `If` whose arms can both be evaluated without harm becomes a `Select`.

use rustc_hash::FxHashMap;
use spirkit_ir::effects::{Region, Summaries, region};
use spirkit_ir::{
    BlockId, Editor, Effect, InstId, Intrinsic, Notation, Op, Pure, Scalar, Target, Terminator, Type, Value,
};

/// The most instructions in the arms of a conditional expression, nested ones included.
const LONGEST: usize = 20;
/// The same for a `Select`.
const LONGEST_EAGER: usize = 8;

/// What the target has for choosing between two values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    /// A `?:` that evaluates only the arm that it takes.
    Lazy,
    /// One that may evaluate both, as before HLSL 2021, so that a call which should be skipped might not return.
    Eager,
    /// Only `&&`, `||` and a function.
    Select,
}

/// The `If`s that stay as expressions, with their sizes.
pub type Conditionals = FxHashMap<InstId, usize>;

struct Finder<'a> {
    summaries: &'a Summaries,
    choice: Choice,
    uses: Vec<u32>,
    found: Conditionals,
}

pub fn find(editor: &mut Editor, summaries: &Summaries, choice: Choice) -> Conditionals {
    let mut finder = Finder { summaries, choice, uses: editor.function.use_counts(), found: Conditionals::default() };
    for block in editor.function.live_blocks().into_iter().rev() {
        let insts = editor.function.take_insts(block);
        editor.append(block, |editor| {
            for inst in insts {
                finder.consider(editor, inst);
                editor.place(inst);
            }
        });
    }
    finder.found
}

impl Finder<'_> {
    fn consider(&mut self, editor: &mut Editor, id: InstId) {
        let inst = &editor.function.insts[id];
        let (&Op::If { then, otherwise }, &[result]) = (&inst.op, &inst.results[..]) else { return };
        let arms = [then, otherwise];
        if self.uses[result.index()] == 0 || editor.type_of(result).components().is_none() {
            return;
        }
        let sizes = arms.iter().map(|&arm| self.size(editor, id, arm));
        let Some(size) = sizes.sum::<Option<usize>>().filter(|&size| size <= LONGEST) else { return };
        if simplify_logic(editor, id, arms) || self.choice != Choice::Select {
            self.found.insert(id, size + 1);
        } else if size <= LONGEST_EAGER && arms.iter().all(|&arm| is_harmless(editor, arm)) {
            for arm in arms {
                std::mem::take(&mut editor.function.blocks[arm].insts).into_iter().for_each(|inst| editor.place(inst));
                let value = editor.function.blocks[arm].terminator.values()[0];
                editor.function.insts[id].args.push(value);
            }
            editor.function.insts[id].op = Op::Select;
        }
    }

    /// The size of an arm that is one expression.
    fn size(&self, editor: &Editor, branch: InstId, arm: BlockId) -> Option<usize> {
        let arm = &editor.function.blocks[arm];
        if arm.terminator.target() != Some(Target::Exit(branch)) {
            return None;
        }
        let size = |&inst| {
            if self.can_be_inlined(editor, inst) { Some(self.found.get(&inst).copied().unwrap_or(1)) } else { None }
        };
        arm.insts.iter().map(size).sum()
    }

    fn can_be_inlined(&self, editor: &Editor, id: InstId) -> bool {
        let (function, inst) = (&*editor.function, &editor.function.insts[id]);
        let &[result] = &inst.results[..] else { return false };
        let is_anonymous = function.values[result].name.is_none();
        let is_single = is_anonymous && self.uses[result.index()] == 1 && !inst.precise;
        match &inst.op {
            Op::Load(access) => is_anonymous && !access.volatile,
            Op::If { .. } => is_single && self.found.contains_key(&id),
            Op::Intrinsic(Intrinsic { notation: Notation::Word, effect: Effect::None, .. }) => true,
            Op::Intrinsic(Intrinsic { effect: Effect::Reads, .. }) => is_single,
            Op::Call(_) if self.choice != Choice::Eager => {
                let effects = self.summaries.of(editor.shader, function, inst);
                is_single && effects.writes.is_empty() && !effects.convergent
            }
            op if op.only_computes() => is_single && !editor.shader.is_aggregate(editor.ty(result)),
            op => op.derives_reference(),
        }
    }
}

/// Makes a constant of an arm's value that the condition decides. Gives whether the `If` is then a `&&` or a `||`.
fn simplify_logic(editor: &mut Editor, id: InstId, arms: [BlockId; 2]) -> bool {
    let condition = editor.function.insts[id].args[0];
    let negated =
        editor.function.source(condition).filter(|it| it.op == Op::Pure(Pure::LogicalNot)).map(|it| it.args[0]);
    let mut is_logical = false;
    for (arm, taken) in arms.into_iter().zip([true, false]) {
        let value = editor.function.blocks[arm].terminator.values()[0];
        let known = if value == condition {
            Some(taken)
        } else if Some(value) == negated {
            Some(!taken)
        } else {
            None
        };
        if let Some(known) = known {
            editor.function.blocks[arm].terminator = Terminator::jump(Target::Exit(id), &[editor.boolean(known)]);
        }
        is_logical |=
            known.is_some() || *editor.type_of(value) == Type::Scalar(Scalar::BOOL) && editor.bits(value).is_some();
    }
    is_logical
}

/// Whether an arm neither calls, nor divides, nor reads what the condition may be guarding.
fn is_harmless(editor: &Editor, arm: BlockId) -> bool {
    let function = &*editor.function;
    let is_fixed = |&index: &Value| editor.bits(index).is_some();
    function.blocks[arm].insts.iter().map(|&inst| &function.insts[inst]).all(|inst| match &inst.op {
        Op::Load(_) => {
            !matches!(region(editor.shader, function, inst.args[0]), Region::Workgroup | Region::Device)
                && function.path(inst.args[0]).1.iter().all(is_fixed)
        }
        Op::Pure(Pure::UDiv | Pure::SDiv | Pure::UMod | Pure::SRem)
        | Op::ExtractDynamic
        | Op::Intrinsic(Intrinsic { notation: Notation::Subscript, .. }) => false,
        op => op.only_computes() || *op == Op::Access,
    })
}
