//! Finds the `If`s that can be written as `a && b`, `a || b` or `c ? a : b`.
//!
//! WGSL has no `?:`. There a short `If` whose arms can both be evaluated without harm becomes a `Select`.

use rustc_hash::FxHashMap;
use spirkit_ir::{BlockId, InstId, Op, Pure, Scalar, Target, Type, Value};

use crate::Language;
use crate::edit::{Editor, jump};
use crate::effects::{Region, Summaries, region};
use crate::walk::{derives_reference, jump_target, only_computes};

/// The most instructions in the arms of a conditional expression, nested ones included.
const LONGEST: usize = 20;
/// The same for a `Select`.
const LONGEST_EAGER: usize = 8;

/// The `If`s that stay as expressions, with their sizes.
pub type Conditionals = FxHashMap<InstId, usize>;

struct Finder<'a> {
    summaries: &'a Summaries,
    uses: Vec<u32>,
    found: Conditionals,
}

pub fn find(editor: &mut Editor, summaries: &Summaries) -> Conditionals {
    let mut finder = Finder { summaries, uses: editor.function.use_counts(), found: Conditionals::default() };
    for block in editor.function.live_blocks().into_iter().rev() {
        let insts = std::mem::take(&mut editor.function.blocks[block].insts);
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
        let is_wanted = self.uses[result.index()] > 0 && editor.shape(result).components().is_some();
        let sizes = arms.iter().map(|&arm| self.size(editor, id, arm).filter(|_| is_wanted));
        let Some(size) = sizes.sum::<Option<usize>>().filter(|&size| size <= LONGEST) else { return };
        if simplify_logic(editor, id, arms) || editor.language() != Language::Wgsl {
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
        if jump_target(&arm.terminator) != Some(Target::Exit(branch)) {
            return None;
        }
        let size = |&inst| self.can_be_inlined(editor, inst).then(|| self.found.get(&inst).copied().unwrap_or(1));
        arm.insts.iter().map(size).sum()
    }

    fn can_be_inlined(&self, editor: &Editor, id: InstId) -> bool {
        let (function, inst) = (&editor.function, &editor.function.insts[id]);
        let &[result] = &inst.results[..] else { return false };
        let is_anonymous = function.values[result].name.is_none();
        let is_single = is_anonymous && self.uses[result.index()] == 1 && !inst.precise;
        match &inst.op {
            Op::Load(access) => is_anonymous && !access.volatile,
            Op::If { .. } => is_single && self.found.contains_key(&id),
            // Before HLSL 2021 both arms are evaluated, and a call that should have been skipped might not return.
            Op::Call(_) if editor.language() != Language::Hlsl => {
                let effects = self.summaries.of(editor.program, function, inst);
                is_single && effects.writes.is_empty() && !effects.convergent
            }
            op if only_computes(op) => is_single && !editor.program.is_aggregate(editor.ty(result)),
            op => derives_reference(op),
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
        let known = if value == condition { Some(taken) } else { (Some(value) == negated).then_some(!taken) };
        if let Some(known) = known {
            editor.function.blocks[arm].terminator = jump(Target::Exit(id), &[editor.boolean(known)]);
        }
        is_logical |=
            known.is_some() || *editor.shape(value) == Type::Scalar(Scalar::BOOL) && editor.bits(value).is_some();
    }
    is_logical
}

/// Whether an arm neither calls, nor divides, nor reads what the condition may be guarding.
fn is_harmless(editor: &Editor, arm: BlockId) -> bool {
    let function = &editor.function;
    let is_fixed = |&index: &Value| editor.bits(index).is_some();
    function.blocks[arm].insts.iter().map(|&inst| &function.insts[inst]).all(|inst| match &inst.op {
        Op::Load(_) => {
            !matches!(region(editor.program, function, inst.args[0]), Region::Workgroup | Region::Device)
                && function.path(inst.args[0]).1.iter().all(is_fixed)
        }
        Op::Pure(Pure::UDiv | Pure::SDiv | Pure::UMod | Pure::SRem) | Op::ExtractDynamic => false,
        op => only_computes(op) || *op == Op::Access,
    })
}
